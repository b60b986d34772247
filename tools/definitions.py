"""Tool definitions as people have them: OpenAI Chat and Responses, Anthropic, MCP, and legacy `functions`."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from ..base.errors import InputError
from ..base.files import MayReplace, nothing, write_file
from ..base.jsontext import Json, as_dict, as_str, dumps, parse_object
from .schemas.structure import walk
from .schemas.validate import schema_fault
from .tool import Tool

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_ENTRY_KEYS = (*_SCHEMA_KEYS, "type", "function", "name", "description", "result")
_OTHER_KEYS = ("outputSchema", "output_schema", "annotations", "_meta", "cache_control", "response", "returns")


def read_definitions(data: object, source: str) -> list[Tool]:
    """The functions in a list, one definition, a request body or an MCP listing. None of them has code."""
    tools: dict[str, Tool] = {}
    for number, entry in enumerate(_entries(data, source), 1):
        try:
            tool = _read_entry(entry, source)
        except InputError as error:
            name = as_str(as_dict(as_dict(entry).get("function", entry)).get("name"))
            raise InputError(f"{source}, tool {name or number}: {error}") from None
        if tool and tools.setdefault(tool.name, tool) is not tool:
            raise InputError(f"{source} has two tools named {tool.name}. Rename or remove one.")
    return list(tools.values())


def save_definitions(tools: Iterable[Tool], path: Path, may_replace: MayReplace = nothing) -> None:
    """Write the tools in OpenAI's Chat form, each with its canned result if it has one."""
    entries = []
    for tool in tools:
        entry: Json = {"type": "function", "function": tool.definition}
        if tool.canned is not None:
            value = parse_object(tool.canned)
            entry["result"] = value if value is not None and dumps(value) == tool.canned else tool.canned
        entries.append(entry)
    write_file(path, dumps(entries, indent=2) + "\n", may_replace)


def _entries(data: object, source: str) -> list[object]:
    if isinstance(data, list):
        return data
    if not isinstance(data, dict):
        raise InputError(f"{source} holds no tool definitions. Give a list of them, one of them, or a request body.")
    if "jsonrpc" in data:
        return _entries(data.get("result"), source)
    if not data.keys().isdisjoint(("tools", "functions", "messages", "input")):
        lists = [data.get(key) or [] for key in ("tools", "functions")]
        if not all(isinstance(entries, list) for entries in lists):
            raise InputError(f'{source}: "tools" and "functions" must be lists. Put the definitions in [ ].')
        return [entry for entries in lists for entry in entries]
    return [data]


def _read_entry(entry: object, source: str) -> Tool | None:
    if not isinstance(entry, dict):
        raise InputError('a definition must be an object with "name", "description" and "parameters".')
    if not _is_function(entry):
        return None
    fields = entry | as_dict(entry.get("function"))
    _check_spelling(fields, _ENTRY_KEYS, _OTHER_KEYS)
    name, description = fields.get("name"), fields.get("description")
    if not isinstance(name, str) or not name.strip():
        raise InputError('it has no "name". Give each tool a "name", a "description" and "parameters".')
    if not isinstance(description, str | None):
        raise InputError('"description" must be a string.')
    canned = None
    if "result" in fields:
        canned = result if isinstance(result := fields["result"], str) else dumps(result)
    return Tool(name, description or "", _read_schema(fields), source=source, canned=canned)


def _is_function(entry: Json) -> bool:
    """Not so for a vendor's own tools, such as web search, or for OpenAI's free-text custom ones."""
    kind = as_str(entry.get("type")).lower()
    has_schema = "name" in entry and bool(_near(entry, _SCHEMA_KEYS))
    return kind in ("", "object") or "function" in entry or has_schema or bool(_near([kind], ["function"]))


def _read_schema(fields: Json) -> Json:
    given = [fields[key] for key in _SCHEMA_KEYS if fields.get(key) is not None]
    if not given:
        for key, value in fields.items():
            if key not in _ENTRY_KEYS + _OTHER_KEYS and value and isinstance(value, dict | list):
                raise InputError(f'it has "{key}" but no "parameters". Put its JSON Schema under "parameters".')
        return {"type": "object", "properties": {}}
    if fault := schema_fault(given[0]):
        raise InputError(f"its parameters are not a valid JSON Schema: {fault}. Mend them and try again.")
    schema = as_dict(given[0])
    for _, node in walk(schema):
        _check_spelling(node, ("properties", "required"), ("minProperties", "maxProperties", "propertyNames"))
    shaped = not schema or not schema.keys().isdisjoint(("type", "properties", "$ref", "anyOf", "oneOf", "allOf"))
    if not shaped or schema.get("type", "object") != "object":
        raise InputError('its parameters must have the form {"type": "object", "properties": {...}}.')
    return schema


def _near(words: Iterable[str], known: Iterable[str]) -> list[tuple[str, str]]:
    """Each word that is, or nearly is, a known one, with that one."""
    return [(word, match) for word in words for match in get_close_matches(word.lower()[:40], known, 1, 0.8)]


def _check_spelling(fields: Json, known: tuple[str, ...], others: tuple[str, ...]) -> None:
    """An unknown key is legal, so a misspelt one would silently leave the model with less than was meant."""
    for word, meant in _near((key for key in fields if key not in known + others), known):
        if meant not in fields:
            raise InputError(f'"{word}" is not a known key. Did you mean "{meant}"?')
