"""From a type hint to a JSON Schema, and from the model's JSON back to that type.

The standard library's types are written as pydantic writes them. Any other type is left to the project's pydantic.
"""

from __future__ import annotations

import dataclasses
import datetime
import enum
import inspect
import pathlib
import sys
import types
import typing
import uuid
from collections import abc
from contextlib import suppress
from typing import Annotated, Any, Callable, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from .annotations import evaluated
from .results import jsonable

Json = dict[str, Any]
EMPTY = inspect.Parameter.empty

_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_FORMATS: dict[object, tuple[str, Callable[[str], object]]] = {
    datetime.date: ("date", datetime.date.fromisoformat),
    datetime.datetime: ("date-time", lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))),
    datetime.time: ("time", lambda text: datetime.time.fromisoformat(text.replace("Z", "+00:00"))),
    uuid.UUID: ("uuid", uuid.UUID),
    pathlib.Path: ("path", pathlib.Path),
}


class Shape(NamedTuple):
    schema: Json
    convert: Callable[[Any], Any]
    default: Callable[[], Any] | None = None
    """Makes the value of a parameter that was left out, where Python's own default is only pydantic's `Field`."""


class Shapes:
    """The shapes within one schema, which share its `$defs`."""

    def __init__(self) -> None:
        self.definitions: Json = {}
        self._classes: dict[type, Shape] = {}

    def field(self, hint: Any, default: Any = EMPTY) -> tuple[Shape, bool]:
        """The shape of a parameter or an attribute, and whether it is required."""
        if _is_pydantics(default) or any(map(_is_pydantics, getattr(hint, "__metadata__", ()))):
            return self._by_pydantic(hint, default)
        shape = self.of(hint)
        if default is not EMPTY:
            with suppress(TypeError, ValueError):  # a default that is no JSON is not mentioned
                shape = _adding(shape, default=jsonable(default, strict=True))
        return shape, default is EMPTY

    def of(self, hint: Any) -> Shape:
        origin, args = get_origin(hint) or hint, get_args(hint)
        if hint is Any or hint is object:
            return Shape({}, lambda value: value)
        if origin is Annotated and not any(map(_is_pydantics, args[1:])):
            return _described(self.of(args[0]), hint)
        if _wrapper(hint):
            return self.of(args[0])
        if origin is Literal:
            values = jsonable(args)
            schema = {"const": values[0]} if len(values) == 1 else {"enum": values}
            return Shape(schema | _type_of(values), lambda value: args[values.index(value)])
        if origin is Union or origin is getattr(types, "UnionType", Union):
            return self._union(args)
        if origin in (list, set, frozenset, tuple, abc.Sequence):
            return self._array(origin, args)
        if origin in (dict, abc.Mapping) and (not args or args[0] in (str, Any)):
            item = self.of(args[1] if args else Any)
            schema = {"additionalProperties": item.schema or True, "type": "object"}
            return Shape(schema, lambda value: {key: item.convert(v) for key, v in _checked(value, dict).items()})
        if isinstance(hint, type):
            if hint in _PLAIN:
                return Shape({"type": _PLAIN[hint]}, lambda value: _checked(value, hint))
            if hint in _FORMATS:
                name, parse = _FORMATS[hint]
                return Shape({"format": name, "type": "string"}, lambda value: parse(_checked(value, str)))
            is_record = dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__")
            if issubclass(hint, enum.Enum) or (is_record and not any("pydantic" in name for name in vars(hint))):
                return self._class(hint)
        return self._by_pydantic(hint, EMPTY)[0]

    def _union(self, members: tuple[Any, ...]) -> Shape:
        shapes = {member: self.of(member) for member in sorted(members, key=lambda member: member is type(None))}

        def convert(value: Any) -> Any:
            if type(value) in _PLAIN and type(value) in members:
                return value
            faults = []
            for shape in shapes.values():
                try:
                    return shape.convert(value)
                except (TypeError, ValueError) as error:
                    faults.append(str(error))
            raise ValueError("; ".join(faults))

        return Shape({"anyOf": [shape.schema for shape in shapes.values()]}, convert)

    def _array(self, kind: Any, args: tuple[Any, ...]) -> Shape:
        if kind is tuple and args and args[-1] is not ...:
            items = [self.of(arg) for arg in args]
            fixed = {"maxItems": len(args), "minItems": len(args), "prefixItems": [item.schema for item in items]}
            return Shape(
                fixed | {"type": "array"},
                lambda value: tuple(item.convert(v) for item, v in zip(items, _checked(value, list))),
            )
        item, make = self.of(args[0] if args else Any), list if kind is abc.Sequence else kind
        schema: Json = {"items": item.schema, "type": "array"}
        if kind in (set, frozenset):
            schema["uniqueItems"] = True
        return Shape(schema, lambda value: make(map(item.convert, _checked(value, list))))

    def _class(self, kind: Any) -> Shape:
        """By reference, since a class may hold itself."""
        if kind not in self._classes:
            name = kind.__name__ + self._suffix([kind.__name__])
            self.definitions[name] = {}
            self._classes[kind] = Shape({"$ref": f"#/$defs/{name}"}, lambda value: whole.convert(value))
            if issubclass(kind, enum.Enum):
                values = jsonable([member.value for member in kind])
                whole = Shape({"enum": values} | _type_of(values), kind)
            else:
                whole = self._record(kind)
            doc = inspect.cleandoc(vars(kind).get("__doc__") or "")
            if doc and doc != "An enumeration." and not doc.startswith(f"{kind.__name__}("):  # Python writes those
                whole = _adding(whole, description=doc)
            self.definitions[name] = whole.schema
        return self._classes[kind]

    def _record(self, kind: Any) -> Shape:
        hints = _hints_of(kind)
        fields: dict[str, tuple[Shape, bool]] = {}
        if dataclasses.is_dataclass(kind):
            for one in filter(lambda one: one.init, dataclasses.fields(kind)):
                shape, needed = self.field(
                    hints[one.name], EMPTY if one.default is dataclasses.MISSING else one.default
                )
                fields[one.name] = shape, needed and one.default_factory is dataclasses.MISSING
        else:
            for name, hint in hints.items():  # __required_keys__ cannot see into a hint that is a string
                marked = _wrapper(hint)
                needed = marked == "Required" or (marked != "NotRequired" and name in kind.__required_keys__)
                fields[name] = self.of(hint), needed
        make: Any = kind
        return Shape(object_schema(fields), lambda value: make(**converted(fields, value)))

    def _by_pydantic(self, hint: Any, default: Any) -> tuple[Shape, bool]:
        try:
            from pydantic import Field, create_model
        except ImportError:
            raise TypeError(f"{getattr(hint, '__name__', hint)} is no type that JSON has") from None
        field: Any = (Annotated[hint, Field(alias="value")], ... if default is EMPTY else default)
        model = create_model("Holder", value=field)
        schema = model.model_json_schema()
        inner = schema.get("$defs", {})
        if suffix := self._suffix([name for name in inner if self.definitions.get(name) != inner[name]]):
            schema = model.model_json_schema(ref_template="#/$defs/{model}" + suffix)
        self.definitions.update({name + suffix: node for name, node in schema.get("$defs", {}).items()})
        [(key, node)] = schema["properties"].items()
        needed = "required" in schema
        shape = Shape(
            node,
            lambda value: vars(model.model_validate({key: value}))["value"],
            None if needed else lambda: vars(model())["value"],
        )
        return _described(shape, hint), needed

    def _suffix(self, names: list[str]) -> str:
        """Two classes may have one name."""
        return f"_{len(self.definitions)}" if self.definitions.keys() & names else ""


def _hints_of(kind: Any) -> Json:
    """A field whose annotation cannot be evaluated has no type."""
    with suppress(Exception):
        return get_type_hints(kind, include_extras=True)
    hints: Json = {}
    for base in reversed(kind.__mro__):
        for name, annotation in getattr(base, "__annotations__", {}).items():
            hints[name] = Any
            with suppress(Exception):
                hints[name] = evaluated(annotation, vars(sys.modules[base.__module__]))
    return hints


def object_schema(fields: dict[str, tuple[Shape, bool]], is_open: bool = False) -> Json:
    schema: Json = {"additionalProperties": is_open, "properties": {name: f[0].schema for name, f in fields.items()}}
    if required := [name for name, (_, needed) in fields.items() if needed]:
        schema["required"] = required
    return schema | {"type": "object"}


def converted(fields: dict[str, tuple[Shape, bool]], given: Any) -> Json:
    values = dict(_checked(given, dict))
    for name, (shape, needed) in fields.items():
        if name in values:
            try:
                values[name] = shape.convert(values[name])
            except (TypeError, ValueError) as error:
                raise ValueError(f"{name}: {error}") from None
        elif needed:
            raise ValueError(f"{name} is required")
        elif shape.default:
            values[name] = shape.default()
    return values


def _checked(value: Any, kind: type) -> Any:
    if kind in (int, float) and type(value) in (int, float) and (kind is float or value == int(value)):
        return kind(value)
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def _adding(shape: Shape, **keywords: object) -> Shape:
    return shape._replace(schema=dict(sorted((shape.schema | keywords).items())))


def _described(shape: Shape, hint: Any) -> Shape:
    texts = [note for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)]
    return _adding(shape, description=texts[-1]) if texts and "description" not in shape.schema else shape


def _type_of(values: list[Any]) -> Json:
    kinds = {_PLAIN.get(type(value)) for value in values}
    return {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}


def _wrapper(hint: Any) -> str:
    """By name, since before Python 3.11 these come from typing_extensions."""
    name = getattr(typing.get_origin(hint), "_name", "")
    return name if name in ("Required", "NotRequired", "ReadOnly") else ""


def _is_pydantics(value: object) -> bool:
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return not hasattr(value, "model_dump") and not packages.isdisjoint(("pydantic", "annotated_types"))
