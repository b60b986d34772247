"""Changing a definition in a JSON file, or in a suite's own `[[tools]]` table."""

import ast
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...base.files import parse_json, parse_toml
from ...base.jsontext import Json, as_dict, dumps, loads
from ..definitions import SCHEMA_KEYS, read_definitions
from ..tool import Tool
from .patch_literals import Change, Code, Spelling, entries_named, locate, value_splice
from .patch_python import Texts


class JsonPatcher:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._original = ""

    async def files(self) -> list[Path]:
        return [self._path]

    async def read(self, texts: Texts, changed: bool = True) -> list[Tool]:
        self._original = self._original or texts[self._path]
        return read_definitions(self._entries(texts[self._path]), str(self._path))

    def guesses(self, texts: Texts, tool: Tool, change: Change) -> Iterator[tuple[Path, str]]:
        code = _as_code(texts[self._path])
        for entry in entries_named(code, tool.name):
            for splice in value_splice(code, entry, change.path, change.new, _spelling_of(code.text)):
                yield self._path, code.spliced(splice)[1:-1]

    def place(self, tool: Tool, change: Change) -> tuple[Path, int]:
        named = re.search(rf"""name["']?\s*[:=]\s*["']{re.escape(tool.name)}["']""", self._original)
        return self._path, self._original.count("\n", 0, named.start() if named else 0) + 1

    def _entries(self, text: str) -> object:
        return parse_json(text, self._path)


class SuitePatcher(JsonPatcher):
    def guesses(self, texts: Texts, tool: Tool, change: Change) -> Iterator[tuple[Path, str]]:
        import tomlkit

        if change.path == ("name",):  # the cases and variants go by it
            return
        document: Any = tomlkit.parse(texts[self._path])
        for entry in _tables(document):
            table, path = as_dict(entry.get("function")) or entry, change.path
            if table.get("name") != tool.name:
                continue
            if path[0] == "parameters":
                path = (next((key for key in SCHEMA_KEYS if key in table), path[0]), *path[1:])
            if isinstance(schema := table.get(path[0]), str) and change.path[0] == "parameters":  # given as JSON text
                table[path[0]] = tomlkit.value(_in_quotes_of(schema, _set_in_json(str(schema), path[1:], change.new)))
            else:
                for key in path[:-1]:
                    table = table[key]
                table[path[-1]] = tomlkit.value(_as_toml(change.new))
            text = document.as_string()
            if _without_tools(text) == _without_tools(texts[self._path]):
                yield self._path, text

    def _entries(self, text: str) -> object:
        tables = _tables(parse_toml(text, self._path))
        return [
            t | {"parameters": loads(t["parameters"])} if isinstance(t.get("parameters"), str) else t for t in tables
        ]


def _as_code(json_text: str) -> Code:
    return Code(f"({json_text})")  # in brackets, so that it may begin with blank lines or an indent


def _spelling_of(json_text: str) -> Spelling:
    """A file that writes Chinese as escapes goes on doing so."""
    if json_text.isascii() and "\\u" in json_text:
        return lambda value, indent: json.dumps(value, indent=indent)
    return dumps


def _set_in_json(text: str, path: tuple[str, ...], new: object) -> str:
    code = _as_code(text)
    whole = code.tree.body[0]
    assert isinstance(whole, ast.Expr)
    holder, _ = locate(whole.value, path[:-1])
    [splice] = value_splice(code, holder, path[-1:], new, dumps)
    return code.spliced(splice)[1:-1]


def _in_quotes_of(old: Any, text: str) -> str:
    """JSON text as a TOML string. Between single quotes TOML has no escapes, so JSON's own stand in."""
    opening = re.match(r"'''\n?|'|", old.as_string())
    if not opening or not (quote := opening[0].strip()):
        return _as_toml(text)
    return opening[0] + text.replace(quote, f"{quote[1:]}\\u0027") + quote


def _as_toml(value: object) -> str:
    """TOML has no null, so a value that holds one does not parse, and is left to the user."""
    if isinstance(value, dict):
        pairs = (f"{k if k.isascii() and k.isidentifier() else dumps(k)} = {_as_toml(v)}" for k, v in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return f"[{', '.join(map(_as_toml, value))}]" if isinstance(value, list) else dumps(value)


def _tables(suite: Json) -> list[Json]:
    tools = suite.get("tools")
    return [table for table in (tools if isinstance(tools, list) else [tools]) if isinstance(table, dict)]


def _without_tools(text: str) -> Json:
    return tomllib.loads(text) | {"tools": None}
