"""Tool definitions as people have them: OpenAI Chat and Responses, Anthropic, MCP, and legacy `functions`."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain

from ..base.errors import InputError
from ..base.jsontext import Json, as_dict, as_str, dumps
from .schemas.structure import walk
from .schemas.validate import schema_fault
from .tool import Tool, ToolAddress

OUR_KEY = "toolglass"
"""Holds what no API has a field for: whether a tool is on, and where its code is."""
SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_ENTRY_KEYS = (*SCHEMA_KEYS, "type", "function", "name", "description", "result", OUR_KEY)
_OTHER_KEYS = ("outputSchema", "output_schema", "annotations", "_meta", "cache_control", "response", "returns")


def read_definitions(data: object, source: str) -> list[Tool]:
    """The functions in a list, one definition, a request body or an MCP listing. None of them has code."""
    tools: dict[str, Tool] = {}
    for number, entry in enumerate(chain.from_iterable(entry_lists(data, source)), 1):
        try:
            tool = read_entry(entry, source)
        except InputError as error:
            name = as_str(as_dict(as_dict(entry).get("function", entry)).get("name"))
            raise InputError("tools.in-entry", source=source, tool=name or number, error=error) from None
        if tool and tools.setdefault(tool.name, tool) is not tool:
            raise InputError("tools.twice", source=source, name=tool.name)
    return list(tools.values())


def entry_lists(data: object, source: str) -> list[list[object]]:
    """The lists within `data` that hold definitions."""
    if isinstance(data, list):
        return [data]
    if not isinstance(data, dict):
        raise InputError("tools.no-definitions", source=source)
    if "jsonrpc" in data:
        return entry_lists(data.get("result"), source)
    if not data.keys().isdisjoint(("tools", "functions", "messages", "input")):
        lists = [data.get(key) or [] for key in ("tools", "functions")]
        if not all(isinstance(entries, list) for entries in lists):
            raise InputError("tools.not-lists", source=source)
        return lists
    return [[data]]


def read_entry(entry: object, source: str) -> Tool | None:
    """None for what is no function."""
    if not isinstance(entry, dict):
        raise InputError("tools.not-an-object")
    if not _is_function(entry):
        return None
    fields = entry | as_dict(entry.get("function"))
    _check_spelling(fields, _ENTRY_KEYS, _OTHER_KEYS)
    name, description = fields.get("name"), fields.get("description")
    if not isinstance(name, str) or not name.strip():
        raise InputError("tools.no-name")
    if not isinstance(description, str | None):
        raise InputError("tools.description-type")
    canned = None
    if "result" in fields:
        canned = result if isinstance(result := fields["result"], str) else dumps(result)
    ours = as_dict(entry.get(OUR_KEY))
    return Tool(
        name,
        description or "",
        _read_schema(fields),
        source=source,
        canned=canned,
        enabled=ours.get("enabled") is not False,
        read_only=ours.get("read_only") is not False,
        stands_for=ToolAddress.of(as_str(ours["source"]), as_str(ours.get("tool")) or name)
        if "source" in ours
        else None,
        copied=tuple(as_str(ours.get("copied")).split()),
    )


def _is_function(entry: Json) -> bool:
    """Not so for a vendor's own tools, such as web search, or for OpenAI's free-text custom ones."""
    kind = as_str(entry.get("type")).lower()
    has_schema = "name" in entry and bool(_near(entry, SCHEMA_KEYS))
    return kind in ("", "object") or "function" in entry or has_schema or bool(_near([kind], ["function"]))


def _read_schema(fields: Json) -> Json:
    given = [fields[key] for key in SCHEMA_KEYS if fields.get(key) is not None]
    if not given:
        for key, value in fields.items():
            if key not in _ENTRY_KEYS + _OTHER_KEYS and value and isinstance(value, dict | list):
                raise InputError("tools.no-parameters", key=key)
        return {"type": "object", "properties": {}}
    if fault := schema_fault(given[0]):
        raise InputError("tools.bad-schema", fault=fault)
    schema = as_dict(given[0])
    for _, node in walk(schema):
        _check_spelling(node, ("properties", "required"), ("minProperties", "maxProperties", "propertyNames"))
    shaped = not schema or not schema.keys().isdisjoint(("type", "properties", "$ref", "anyOf", "oneOf", "allOf"))
    if not shaped or schema.get("type", "object") != "object":
        raise InputError("tools.schema-form")
    return schema


def _near(words: Iterable[str], known: Iterable[str]) -> list[tuple[str, str]]:
    """Each word that is, or nearly is, a known one, with that one."""
    return [(word, match) for word in words for match in get_close_matches(word.lower()[:40], known, 1, 0.8)]


def _check_spelling(fields: Json, known: tuple[str, ...], others: tuple[str, ...]) -> None:
    """An unknown key is legal, so a misspelt one would silently leave the model with less than was meant."""
    for word, meant in _near((key for key in fields if key not in known + others), known):
        if meant not in fields:
            raise InputError("tools.misspelt", word=word, meant=meant)
