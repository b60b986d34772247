"""Adding to a suite file. What it held stays, and a change that would leave it unreadable is not made."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, Item

from ...base.errors import InputError
from ...base.files import WouldReplace, decode, encode_like, parse_toml, read_raw, unchanged, write_file
from ...base.jsontext import Json, dumps
from ...tools.tool import Tool
from .context import BenchContext
from .edits import EDITED, definition_edits
from .loading import build_suite
from .suite import BASELINE, EXAMPLE, NO_CALL, Case, Suite

_OPENING = "# A toolglass suite. Run it with `toolglass bench` and this file's name, or with /bench.\n\n"


async def add_cases(context: BenchContext, path: Path, cases: Iterable[Case], load_code: bool = False) -> int:
    """Append the cases that the suite lacks, and say how many. A new file starts from the chat's tools and edits."""
    if path.suffix.lower() != ".toml" or path.resolve() == EXAMPLE.resolve():
        raise InputError("suite.not-yours", path=path)
    original = read_raw(path) if path.exists() else None
    before = _new(context) if original is None else decode(original, path)
    suite = await _checked(context, before, parse_toml(before, path), path, load_code)

    known = [(case.messages, case.expect) for case in suite.cases]
    new_cases = []
    for case in cases:
        if any(old.messages == case.messages and old.expect != case.expect for old in suite.cases):
            raise InputError("suite.has-this-prompt", path=path)
        if (case.messages, case.expect) not in known:
            known.append((case.messages, case.expect))
            new_cases.append(case)
    if not new_cases:
        return 0
    text = before
    if isinstance(_layout(text, path).get("tools"), AoT):  # it may lack a tool that was loaded after it was made
        expected = {call.tool for case in new_cases for call in case.expect} - {tool.name for tool in suite.tools}
        tools = [tool for name, tool in context.toolbox.originals.items() if name in expected]
        text = _with_tables(text, "tools", [_tool_table(tool) for tool in tools], path)
    text = _with_tables(text, "cases", [_case_table(case) for case in new_cases], path)
    try:
        data = tomllib.loads(text)
    except ValueError as error:
        raise InputError("suite.cannot-add", path=path, why=error) from None
    added = len((await _checked(context, text, data, path, load_code)).cases) - len(suite.cases)
    try:
        write_file(path, encode_like(original or b"", text), unchanged(original or b""))
    except WouldReplace:
        raise InputError("suite.changed-meanwhile", path=path) from None
    return added


def _new(context: BenchContext) -> str:
    toolbox = context.toolbox
    keys = [key for key, tool in toolbox.tools.items() if tool.enabled]
    variants: list[Json] = [{"name": BASELINE}]
    if edits := definition_edits(toolbox, keys):
        variants.append({"name": EDITED, "tools": {key: _definition_table(edit) for key, edit in edits.items()}})
    tools = [_tool_table(toolbox.originals[key]) for key in keys]
    return _OPENING + tomlkit.dumps({"system": _value(context.settings.system), "tools": tools, "variants": variants})


def _tool_table(tool: Tool) -> Json:
    return _definition_table(tool.definition)


def _definition_table(fields: Mapping[str, object]) -> Json:
    return {field: _value(value, as_text=field == "parameters") for field, value in fields.items()}


def _case_table(case: Case) -> Json:
    *history, last = case.messages
    simple = (
        last.keys() == {"role", "content"} and last["role"] == "user" and last["content"] == case.prompt.strip() != ""
    )
    table: Json = {"id": case.id, "messages": history if simple else case.messages, "prompt": simple and case.prompt}
    table = {key: _value(value, as_text=key == "messages") for key, value in table.items() if value}
    calls = [{"tool": c.tool} | ({"arguments": _value(c.arguments)} if c.arguments else {}) for c in case.expect]
    if len(calls) == 1:
        table |= {"expect": calls[0].pop("tool"), **calls[0]}
    else:
        table["expect"] = _inline(calls) if calls else NO_CALL
    return table | ({"model_written": True} if case.model_written else {})


def _value(value: Any, as_text: bool = False) -> Item:
    """The value in TOML. A schema or a history reads best as JSON text, and TOML has no other way to hold a null."""
    if isinstance(value, str):
        return _inline(value)
    if not as_text and "null" not in dumps(value):
        return _inline(value)
    text = dumps(value, indent=2 if as_text else None).replace("'''", "''\\u0027").replace("\x7f", "\\u007f")
    return tomlkit.string(f"\n{text}\n" if as_text else text, literal=True, multiline=as_text or "'" in text)


def _inline(value: Any) -> Item:
    return tomlkit.value(_spelled(value))


def _spelled(value: Any) -> str:
    """Strings are spelled as JSON's: tomlkit's own escapes include some of TOML 1.1, which tomllib refuses."""
    if isinstance(value, Item):
        return value.as_string()
    if isinstance(value, dict):
        pairs = (f"{k if k.isascii() and k.isidentifier() else _spelled(k)} = {_spelled(v)}" for k, v in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    return dumps(value.encode(errors="replace").decode() if isinstance(value, str) else value).replace(
        "\x7f", "\\u007f"
    )


def _with_tables(text: str, key: str, tables: list[Json], path: Path) -> str:
    """The tables go at the very end, so that no line moves; or into the array, if that is written inline."""
    if not tables:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    document = _layout(text, path)
    if isinstance(array := document.get(key), Array):
        array.extend(map(_inline, tables))
        return document.as_string()
    gap = "\n" if text.endswith("\n") else "\n\n"
    return text + (gap + tomlkit.dumps({key: tables})).replace("\n", newline)


def _layout(text: str, path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise InputError("suite.cannot-add", path=path, why=error) from None


async def _checked(context: BenchContext, text: str, data: Json, path: Path, load_code: bool) -> Suite:
    if context.config.secrets.hide(text) != text:
        raise InputError("suite.would-hold-key", path=path)
    return await build_suite(context, data, path, {}, load_code)
