"""A plain Python function as a tool: its type hints give the schema."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from .annotations import as_a_checker_sees, evaluated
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


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    options: Json = {}
    if sys.version_info >= (3, 14):  # there, asking for a signature evaluates its annotations
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF
    return list(inspect.signature(function, **options).parameters.values())


def _hint(parameter: inspect.Parameter, function: Any) -> Any:
    """An annotation that Python itself never evaluates must not stop the load: at worst, the parameter has no type."""
    if parameter.annotation is parameter.empty:
        return Any
    with suppress(Exception):
        return evaluated(parameter.annotation, function.__globals__)
    with suppress(Exception):
        hint = as_a_checker_sees(parameter.annotation, function.__globals__, function.__code__.co_filename)
        Shapes().of(hint)  # raises if JSON has no such type
        return hint
    return Any


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        every = _parameters(function)
        fixed = function.keywords if isinstance(function, partial) else {}
        named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in fixed]
        self._positional = [p for p in named if p.kind is p.POSITIONAL_ONLY]
        shapes = Shapes()
        self._fields = {p.name: shapes.field(_hint(p, underlying(function)), p.default) for p in named}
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
        code = underlying(function).__code__
        self.values = {"name": name, "file": code.co_filename, "line": code.co_firstlineno, "why": reason}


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
    parameters = _parameters(function)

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
