"""A plain Python function as a tool: its type hints give the schema."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from .hints import Json, Shapes, converted, object_schema


@dataclass
class Found:
    """One tool."""

    name: str
    told: Json
    """What toolglass is told: a `definition` to send as it is, or a `docstring` and a `schema` to make one from."""
    run: Callable[[Json], Any] | None
    code: object = None
    """The user's function, to say where it is."""


def underlying(value: Any) -> Any:
    """The `def` behind decorators, a bound method or a partial; None if there is none."""
    if not callable(value) or isinstance(value, type):
        return None
    try:
        value = inspect.unwrap(value.func if isinstance(value, partial) else value)
    except Exception:  # a proxy or a mock, which has every attribute or none
        return None
    value = value.__func__ if inspect.ismethod(value) else value
    return value if inspect.isfunction(value) else None


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        every = inspect.signature(function).parameters.values()
        fixed = function.keywords if isinstance(function, partial) else {}
        named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in fixed]
        self._positional = [p for p in named if p.kind is p.POSITIONAL_ONLY]
        written = {p.name: Any if p.annotation is p.empty else p.annotation for p in named}
        scope = underlying(function).__globals__
        hints = get_type_hints(SimpleNamespace(__annotations__=written), scope, include_extras=True)
        shapes = Shapes()
        self._fields = {p.name: shapes.field(hints[p.name], p.default) for p in named}
        self.schema = object_schema(self._fields, is_open=any(p.kind is p.VAR_KEYWORD for p in every))
        if shapes.definitions:
            self.schema["$defs"] = shapes.definitions

    def __call__(self, arguments: Json) -> Any:
        """Call the function with the types that it asks for: models, enums, dates."""
        values = converted(self._fields, arguments)
        positional = [values.pop(p.name, p.default) for p in self._positional]
        return self._function(*positional, **values)


class NoSchema(Exception):
    def __init__(self, name: str, function: Any, why: Exception) -> None:
        reason = str(why).partition("\n")[0].partition(". ")[0][:200]
        self.values = {"name": name, "line": underlying(function).__code__.co_firstlineno, "why": reason}


def from_function(name: str, function: Any) -> Found:
    try:
        run = Function(function)
    except Exception as error:
        raise NoSchema(name, function, error) from None
    docstring = inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
    return Found(name, {"docstring": docstring, "schema": run.schema}, run, function)


def from_definition(entry: Json, functions: Json) -> Found:
    """A definition that the script wrote by hand, bound to the function of the same name."""
    fields = entry.get("function") or entry
    name = fields["name"]
    function: Any = functions.get(name)
    if not underlying(function):
        return Found(name, {"entry": entry}, None)
    schema = fields.get("parameters") or fields.get("input_schema") or {}
    declared = schema.get("properties") or {} if isinstance(schema, dict) else {}
    parameters = list(inspect.signature(function).parameters.values())

    def run(arguments: Json) -> Any:
        only = parameters[0] if len(parameters) == 1 else None
        if (
            only
            and only.kind is only.POSITIONAL_OR_KEYWORD
            and only.default is only.empty
            and only.name not in declared
        ):
            return function(arguments)  # as in Qwen's guide: def get_weather(arguments)
        return function(**arguments)

    return Found(name, {"entry": entry}, run, function)
