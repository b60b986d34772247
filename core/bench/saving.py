"""Adding to a suite file. The user's comments stay, and a change that would leave it unreadable is not made."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Item

from ...base.errors import InputError
from ...base.files import our_own, read_text, read_toml, write_file
from ...base.jsontext import Json, dumps
from ...tools.tool import Tool
from ...tools.toolbox import DEFINITION_FIELDS
from .context import BenchContext
from .loading import build_suite
from .suite import BASELINE, EXAMPLE, NO_CALL, Case, Suite

EDITED = "edited"
_OPENING = "# A toolglass suite. Run it with `toolglass bench` and this file's name, or with /bench.\n\n"


async def add_cases(context: BenchContext, path: Path, cases: Iterable[Case], load_code: bool = False) -> int:
    """Append the cases that the suite lacks, and say how many. A new file starts from the chat's tools and edits."""
    if path.suffix.lower() != ".toml" or path.resolve() == EXAMPLE.resolve():
        raise InputError(f"Cases cannot be added to {path}. Name a .toml suite of your own; it need not exist yet.")
    document = _read(path) if path.exists() else _new(context)
    suite = await _checked(context, document, path, load_code)
    known, tools = [(case.messages, case.expect) for case in suite.cases], {tool.name for tool in suite.tools}
    for case in cases:
        if (case.messages, case.expect) not in known:
            known.append((case.messages, case.expect))
            _append(document, "cases", _case_table(case))
        for name in sorted({call.tool for call in case.expect} & context.toolbox.originals.keys() - tools):
            if isinstance(document.get("tools"), AoT):  # a tool that was loaded after the suite was made
                _append(document, "tools", _tool_table(context.toolbox.originals[name]))
                tools.add(name)
    added = len((await _checked(context, document, path, load_code)).cases) - len(suite.cases)
    _write(path, document)
    return added


def sync_edits(context: BenchContext, suite: Suite) -> bool:
    """Bring the "edited" variant in line with the tools edited or reverted in this chat. True: load it again."""
    if suite.path.suffix.lower() != ".toml" or suite.path == EXAMPLE:
        return False
    document = _read(suite.path)
    before = document.unwrap()
    _sync(document, context, {tool.name for tool in suite.tools})
    if changed := document.unwrap() != before:
        _write(suite.path, document)
    return changed


def _new(context: BenchContext) -> tomlkit.TOMLDocument:
    toolbox, document = context.toolbox, tomlkit.parse(_OPENING)
    document["system"] = _value(context.settings.system)
    keys = [key for key, tool in toolbox.tools.items() if tool.enabled]
    for key in keys:
        _append(document, "tools", _tool_table(toolbox.originals[key]))
    _append(document, "variants", {"name": BASELINE})
    _sync(document, context, set(keys))
    return document


def _sync(document: tomlkit.TOMLDocument, context: BenchContext, names: set[str]) -> None:
    # A tool that this chat has not touched keeps what an earlier one saved.
    edits = {
        key: {field: new for field, new in edit.items() if field in DEFINITION_FIELDS}
        for key, edit in context.toolbox.edits.items()
        if key in names
    }
    variant: Any = next((table for table in document.get("variants", ()) if table.get("name") == EDITED), None)
    if variant is None:
        if any(edits.values()):
            if not document.get("variants"):
                _append(document, "variants", {"name": BASELINE})
            _append(document, "variants", {"name": EDITED})
            _sync(document, context, names)
        return
    for key, edit in edits.items():
        if edit:
            table = variant.setdefault("tools", {}).setdefault(key, {})
            for field in table.keys() - edit.keys() - {"enabled"}:
                del table[field]
            table.update({field: _value(new, as_text=field == "parameters") for field, new in edit.items()})
        elif key in variant.get("tools", ()):
            del variant["tools"][key]
    if not variant.get("tools") and variant.keys() <= {"name", "tools"}:
        del document["variants"][list(document["variants"]).index(variant)]


def _tool_table(tool: Tool) -> Json:
    return {field: _value(value, as_text=field == "parameters") for field, value in tool.definition.items()}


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


def _append(document: tomlkit.TOMLDocument, key: str, fields: Json) -> None:
    tables = document.setdefault(key, tomlkit.aot())
    tables.append(fields if isinstance(tables, AoT) else _inline(fields))


def _read(path: Path) -> tomlkit.TOMLDocument:
    read_toml(path)  # for its plain message about a file that is not TOML
    return tomlkit.parse(read_text(path).replace("\r\n", "\n").rstrip("\n") + "\n")


async def _checked(context: BenchContext, document: tomlkit.TOMLDocument, path: Path, load_code: bool) -> Suite:
    text = document.as_string()
    if context.config.secrets.hide(text) != text:
        raise InputError(f"{path} would hold one of your API keys, so it was not written. Take the key out.")
    return await build_suite(context, _data(text, path), path, {}, load_code)


def _data(text: str, path: Path) -> Json:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is laid out in a way that cannot be added to ({error}). Edit it yourself.") from None


def _write(path: Path, document: tomlkit.TOMLDocument) -> None:
    text, existing = document.as_string(), path.exists()
    _data(text, path)
    if existing and "\r\n" in read_text(path):
        text = text.replace("\n", "\r\n")
    write_file(path, text, our_own)
