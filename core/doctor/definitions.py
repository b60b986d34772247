"""The request's tool definitions. Server-side tools, custom tools and unknown fields are the vendor's own affair."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, loads
from ...tools.schemas.structure import walk
from ...tools.schemas.validate import SchemaFault, schema_fault
from ..protocols import CHAT, PROTOCOLS
from ..protocols.offer import MODES
from ..protocols.protocol import Protocol
from .finding import Finding, found, type_name

_SCHEMA_KEYS = {protocol.definitions.schema_key for protocol in PROTOCOLS.values()}
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_SHAPING = {"properties", "$ref", "anyOf", "oneOf", "allOf"}


def _bad(case: str, tolerated: bool = False, **details: object) -> Finding:
    return found("bad-tool-definition", case, None, tolerated=tolerated, **details)


def _fields(tool: Json) -> Json:
    return as_dict(tool.get("function") or tool.get("custom")) or tool


def declared_tools(body: Json, protocol: Protocol) -> dict[str, object]:
    """Each named tool's schema, or None."""
    tools = map(_fields, dicts_in(body.get("tools")) + dicts_in(body.get("functions")))
    return {as_str(tool.get("name")): tool.get(protocol.definitions.schema_key) for tool in tools}


def functions_in(body: Json) -> list[Json]:
    """The name, schema and other fields of each function."""
    return [_fields(tool) for tool in dicts_in(body.get("tools")) if _is_function(tool)] + dicts_in(
        body.get("functions")
    )


def examine_tools(body: Json, protocol: Protocol) -> Iterator[Finding]:
    tools = body.get("tools") or []
    if not isinstance(tools, list):
        yield _bad("not-list", kind=type_name(tools))
        return
    names = set()
    for at, tool in enumerate(
        [*tools, *({"type": "function", "function": f} for f in dicts_in(body.get("functions")))]
    ):
        name = as_str(_fields(as_dict(tool)).get("name"))
        label = name or f"tools[{at}]"
        if not isinstance(tool, dict):
            yield _bad("not-object", tool=label, kind=type_name(tool))
        elif _is_function(tool):
            yield from _examine_wrapping(tool, protocol, label)
            yield from _examine_function(tool, protocol, label)
            if name and name in names:
                yield _bad("twice", not protocol.definitions.names_unique, tool=label)
            names.add(name)


def examine_choice(body: Json, protocol: Protocol) -> Iterator[Finding]:
    choice = as_dict(body.get("tool_choice"))
    name = protocol.read_offer({"tool_choice": choice}).choice
    named = choice.get("type") in ("function", "tool") and name not in (None, *MODES)
    if named and name not in declared_tools(body, protocol) and _lists_every_tool(body):
        yield _bad("choice", tool=name)


def _lists_every_tool(body: Json) -> bool:
    """A namespace, a toolset or a stored prompt holds tools that the list does not name."""
    return all(map(_is_function, dicts_in(body.get("tools")))) and not body.get("prompt")


def _is_function(tool: Json) -> bool:
    kind = as_str(tool.get("type"))
    if kind == "custom":  # Anthropic's word for a function, and OpenAI's for a tool that takes free text
        return "input_schema" in tool
    return kind in ("", "function") or bool(tool.get("function")) or _misspelt([kind], "function") is not None


def _examine_wrapping(tool: Json, protocol: Protocol, label: str) -> Iterator[Finding]:
    rules, kind = protocol.definitions, tool.get("type")
    nested = isinstance(tool.get("function"), dict)
    known_kind = kind in (None, rules.kind) or (nested and kind == "builtin_function")
    if nested != rules.nested or not known_kind:
        yield _bad(f"shape-{protocol.name}", tool=label)
    elif kind is None and rules.kind_required:
        yield _bad("no-type", True, tool=label)


def _examine_function(tool: Json, protocol: Protocol, label: str) -> Iterator[Finding]:
    if tool.get("type") == "builtin_function":  # Kimi's server-side tools, such as $web_search
        return
    fields, key = _fields(tool), protocol.definitions.schema_key
    longest = protocol.definitions.longest_name
    if not re.fullmatch(f"[A-Za-z0-9_-]{{1,{longest}}}", as_str(fields.get("name"))):
        yield _bad("name", tool=label, longest=longest)
    if "description" not in fields and (word := _misspelt(fields, "description")):
        yield _bad("misspelt", True, tool=label, word=word, meant="description")
    if fields.get(key) is not None:
        yield from _examine_schema(fields[key], protocol, label, fields.get("strict") is True)
    elif word := _misplaced_schema(fields):
        yield _bad("misspelt", tool=label, word=word, meant=key)
    elif tool.get(key):
        yield _bad(f"shape-{CHAT.name}", tool=label)
    elif protocol.definitions.schema_required:
        yield _bad("not-object-schema", tool=label, key=key)


def _misplaced_schema(fields: Json) -> str | None:
    """The key that holds the schema, if it is another protocol's or misspelt."""
    given = [key for key, value in fields.items() if value is not None and not key.startswith("output")]
    return next((key for key in given for known in _SCHEMA_KEYS if _resembles(key[:40].lower(), known)), None)


def _examine_schema(schema: object, protocol: Protocol, label: str, strict: bool) -> Iterator[Finding]:
    key, fields = protocol.definitions.schema_key, as_dict(schema)
    if why := schema_problem(schema):
        # A pattern is written for JavaScript's engine, and ours refuses some that are sound.
        yield _bad("schema", why.in_pattern, tool=label, why=why)
        return
    if fields.get("type") != "object" and (fields or protocol.definitions.schema_required):
        implied = not protocol.definitions.schema_required and "type" not in fields and not _SHAPING.isdisjoint(fields)
        yield _bad("not-object-schema", implied, tool=label, key=key)
        return
    objects = [node for _, node in walk(fields) if node.get("type") == "object"]
    for node in objects:
        for meant in ("properties", "required"):
            if meant not in node and (word := _misspelt((k for k in node if not k.endswith("Properties")), meant)):
                yield _bad("misspelt", True, tool=label, word=word, meant=meant)
    if strict and protocol.definitions.strict_closes_objects and not all(map(_is_closed, objects)):
        yield _bad("strict", True, tool=label)


def _is_closed(node: Json) -> bool:
    required = node.get("required")
    listed = set(map(str, required)) if isinstance(required, list) else set()
    return node.get("additionalProperties") is False and listed >= as_dict(node.get("properties")).keys()


def _misspelt(words: Iterable[str], meant: str) -> str | None:
    return next((word for word in words if word != meant and _resembles(word[:40].lower(), meant)), None)


@lru_cache(1024)
def _resembles(word: str, meant: str) -> bool:
    return bool(get_close_matches(word, [meant], 1, 0.8))


def schema_problem(schema: object) -> SchemaFault | None:
    """`schema_fault`, without the cost of loading and running jsonschema for a schema that is plainly sound."""
    return None if _plainly_sound(schema) else _fault_in(dumps(schema))


@lru_cache(2048)
def _fault_in(text: str) -> SchemaFault | None:
    try:
        return schema_fault(loads(text))
    except ValueError as error:
        return SchemaFault(str(error))


def _plainly_sound(node: object) -> bool:
    return isinstance(node, dict) and all(_sound_keyword(key, value) for key, value in node.items())


def _sound_keyword(key: str, value: object) -> bool:
    match key:
        case "type":
            return value in _TYPES
        case "description" | "title" | "format":
            return isinstance(value, str)
        case "properties":
            return isinstance(value, dict) and all(map(_plainly_sound, value.values()))
        case "required":
            return isinstance(value, list) and len({name for name in value if isinstance(name, str)}) == len(value)
        case "enum":
            return isinstance(value, list)
        case "items" | "additionalProperties":
            return isinstance(value, bool) or _plainly_sound(value)
        case "anyOf":
            return isinstance(value, list) and bool(value) and all(map(_plainly_sound, value))
        case "minimum" | "maximum":
            return type(value) in (int, float)
    return key in ("default", "const")
