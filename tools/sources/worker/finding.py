"""Which of a module's values are tools."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import reduce
from pathlib import Path
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any

from .frameworks import reader_for
from .functions import Found, from_definition, from_function, underlying
from .imports import is_own

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


class NoSuchName(Exception):
    pass


class NotInPython(Exception):
    """The function is compiled, so it has no annotations to read."""


class Finder:
    def __init__(self, module: ModuleType, wait: Callable[[Awaitable[Any]], Any]) -> None:
        self._module, self._wait = module, wait
        self._scope = dict(vars(module))

    def named(self, name: str) -> list[Found]:
        """What FILE:NAME means."""
        try:
            value = reduce(getattr, name.split("."), self._module)
        except AttributeError:
            raise NoSuchName from None
        if isinstance(value, BuiltinFunctionType):
            raise NotInPython
        return _distinct(self._read(value, name.rpartition(".")[2]))

    def everything(self) -> list[Found]:
        """The tools that the module declares as such. If it declares none, its functions."""
        exported = self._scope.get("__all__")
        if exported is None:
            public = {name: value for name, value in self._scope.items() if not name.startswith("_")}
        else:
            public = {name: getattr(self._module, name) for name in exported if hasattr(self._module, name)}
        # An agent comes first, and then a list, because they know the order in which the tools are sent.
        values = sorted(public.values(), key=lambda v: (not reader_for(v, True), type(v) not in (list, tuple)))
        declared = [found for value in values if _declares(value) for found in self._read(value)]
        return _distinct(declared) or [
            from_function(name, value)
            for name, value in public.items()
            if underlying(value) and (exported is not None or self._is_its_own(value))
        ]

    def _is_its_own(self, value: Any) -> bool:
        """Defined here, re-exported by its package, or a method of one of the user's own objects."""
        function, name = underlying(value), self._module.__name__
        if function.__module__ == name or str(function.__module__).startswith(f"{name}."):
            return type(value).__module__ != "functools" or hasattr(value, "__wrapped__")  # a partial is a helper
        return isinstance(value, MethodType) and is_own(Path(function.__code__.co_filename))

    def _read(self, value: Any, name: str = "") -> list[Found]:
        if reader := reader_for(value):
            tools: list[Found] = self._wait(reader(value))
            for found in tools:
                found.code = found.code or self._scope.get(found.name)
            return tools
        if _is_definition(value):
            return [from_definition(value, self._functions())]
        if type(value) in (list, tuple):
            return [found for item in value for found in self._read(item)]
        if type(value) is dict:
            return [found for key, item in value.items() for found in self._read(item, str(key))]
        if function := underlying(value):
            return [from_function(name or getattr(value, "__name__", function.__name__), value)]
        return []

    def _functions(self) -> dict[str, Any]:
        """By name. A script's own table of them, such as `available_functions`, outranks the module's names."""
        tables = [value for name, value in self._scope.items() if type(value) is dict and not name.startswith("__")]
        return self._scope | {key: item for table in tables for key, item in table.items() if underlying(item)}


def _declares(value: Any) -> bool:
    items = value if type(value) in (list, tuple) else [value]
    return any(reader_for(item) or _is_definition(item) for item in items)


def _is_definition(value: Any) -> bool:
    if type(value) is not dict:
        return False
    fields = value.get("function", value)
    if not isinstance(fields, dict) or not isinstance(fields.get("name"), str) or "arguments" in fields:
        return False
    schemas = [fields[key] for key in _SCHEMA_KEYS if isinstance(fields.get(key), dict)]
    return value.get("type") == "function" or any("properties" in s or s.get("type") == "object" for s in schemas)


def _distinct(tools: list[Found]) -> list[Found]:
    """One tool is often met twice: by its own name, and in a list."""
    first: dict[str, Found] = {}
    for tool in tools:
        if tool.name not in first or (tool.run and not first[tool.name].run):
            first[tool.name] = tool
    return list(first.values())
