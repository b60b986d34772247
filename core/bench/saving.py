"""Adding to a suite file. What it held stays, and a change that would leave it unreadable is not made."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, Item

from ...base.catalogue import Phrase, Words, phrase, tr
from ...base.errors import InputError
from ...base.files import WouldReplace, decode, encode_like, parse_toml, read_raw, unchanged, write_file
from ...base.jsontext import Json, as_dict, dicts_in, dumps, merge
from ...base.text import printable, shorten
from ...tools.tool import Tool
from ..conversation.settings import Settings
from .case_file import read_case
from .context import BenchContext
from .edits import EDITED, definition_edits, free_name
from .loading import build_suite
from .references import References, references
from .suite import BASELINE, EXAMPLE, NO_CALL, Case, Expectation, Expected, Suite

_SAMPLING = ("temperature", "max_tokens", "thinking", "tool_choice", "parallel", "strict")


@dataclass(frozen=True)
class Added:
    count: int
    """Of the cases that the suite lacked."""
    notes: list[Phrase] = field(default_factory=list)
    merged: int = 0
    """Of those that it had, and that now also hold what the new one expects or forbids."""


class _File:
    """A suite of the user's, as it was when it was read."""

    def __init__(self, context: BenchContext, path: Path, load_code: bool) -> None:
        if path.suffix.lower() != ".toml" or path.resolve() == EXAMPLE.resolve():
            raise InputError("suite.not-yours", path=path)
        self._context, self._path, self._load_code = context, path, load_code
        self._original = read_raw(path) if path.exists() else b""
        self.text = decode(self._original, path) if path.exists() else None

    async def suite_in(self, text: str) -> Suite:
        if self._context.config.secrets.hide(text) != text:
            raise InputError("suite.would-hold-key", path=self._path)
        return await build_suite(self._context, parse_toml(text, self._path), self._path, {}, self._load_code)

    async def write(self, text: str) -> Suite:
        try:
            tomllib.loads(text)
        except ValueError as error:
            raise InputError("suite.cannot-add", path=self._path, why=error) from None
        suite = await self.suite_in(text)
        try:
            write_file(self._path, encode_like(self._original, text), unchanged(self._original))
        except WouldReplace:
            raise InputError("suite.changed-meanwhile", path=self._path) from None
        return suite


async def add_cases(context: BenchContext, path: Path, cases: Iterable[Case], load_code: bool = False) -> Added:
    """Append the cases that the suite lacks. A new file starts from the chat's settings, tools and edits."""
    file = _File(context, path, load_code)
    if file.text is None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)  # or a path that starts with .. would lead nowhere
        except OSError as error:
            raise InputError("suite.no-folder", path=path.parent, why=error.strerror) from None
    text, notes = _new(context, path) if file.text is None else (file.text, [])
    suite = await file.suite_in(text)
    known = {case.key: case for case in suite.cases}
    new_cases, merged = [], []
    for case in cases:
        if case.key not in known:
            new_cases.append(case)
        if (saved := known.setdefault(case.key, case)).steps != case.steps:
            text = _merged(text, suite, saved, case)
            merged.append(case)
    if not (new_cases or merged):
        return Added(0)
    named = {name for case in (*new_cases, *merged) for name in (*case.expected_tools, *case.never)}
    if lacking := named - {tool.name for tool in suite.tools}:  # they were loaded after the suite was made
        text, notes = _with_tools(context, text, lacking, path)
    if suite.variants[0].settings.get("system", context.settings.system) != context.settings.system:
        notes.append(phrase("suite.other-system"))
    notes += _other_sampling(context, suite)
    text = _with_tables(text, "cases", [_case_table(case) for case in new_cases], path)
    return Added(len((await file.write(text)).cases) - len(suite.cases), notes, len(merged))


def _merged(text: str, suite: Suite, saved: Case, new: Case) -> str:
    """A `never` can share a case with anything that does not expect that tool. Any other two are at odds."""
    document, tools = _layout(text, suite.path), {tool.name: tool for tool in suite.tools}
    place = phrase("suite.case", path=suite.path, number=saved.id)  # never shown: these tables have just been read
    written = dicts_in(parse_toml(text, suite.path).get("cases"))
    places = [at for at, each in enumerate(written) if read_case(each, place, tools, suite.variants).key == new.key]
    expected = {call.tool for case in (saved, new) for calls in case.steps[0].options for call in calls}
    never = {*saved.never, *new.never}
    if not (places and never) or never & expected or new.then:
        raise InputError("suite.has-this-prompt", path=suite.path)
    for at in places:
        table, before = cast(Any, document["cases"])[at], written[at].get("never", [])
        if new.never:
            names = [before] if isinstance(before, str) else before
            table["never"] = _inline(list(dict.fromkeys([*names, *new.never])))
        else:
            table.update(_step_table(new.steps[0]))
    text, had_crlf = document.as_string(), 0 < text.count("\r\n") == text.count("\n")
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if had_crlf else text


def _sampling(context: BenchContext) -> Json:
    """The chat's settings that are not the usual ones, as a suite spells them."""
    settings, plain = context.settings, Settings(context.settings.vendor)
    chosen = {name: getattr(settings, name) for name in _SAMPLING if getattr(settings, name) != getattr(plain, name)}
    if settings.tool_choice in context.toolbox.offered:
        chosen["tool_choice"] = context.toolbox.key_of(settings.tool_choice)
    return chosen


def _other_sampling(context: BenchContext, suite: Suite) -> list[Phrase]:
    ours, theirs, plain = _sampling(context), suite.variants[0].settings, vars(Settings(context.settings.vendor))
    names = [name for name in _SAMPLING if ours.get(name, plain[name]) != theirs.get(name, plain[name])]

    def spelled(values: Mapping[str, object]) -> list[Words]:
        return [f"{n} = {dumps(values[n])}" if n in values else phrase("suite.unset", name=n) for n in names]

    return [phrase("suite.other-sampling", ours=spelled(ours), theirs=spelled(theirs))] if names else []


async def add_variant(
    context: BenchContext, path: Path, name: str, tools: dict[str, Json], load_code: bool = False
) -> str:
    """Append the first variant with these keys laid over its tools'. Returns its name, numbered if `name` is taken."""
    file = _File(context, path, load_code)
    text = file.text or ""
    name = free_name(name, await file.suite_in(text))
    written = dicts_in(parse_toml(text, path).get("variants"))
    first = written[0] if written else {"name": BASELINE}
    edits = merge(as_dict(first.get("tools")), tools)
    settings = {key: _value(value) for key, value in first.items() if key != "tools"}
    table = settings | {"name": _value(name), "tools": {key: _definition_table(edit) for key, edit in edits.items()}}
    await file.write(_with_tables(text, "variants", [table] if written else [first, table], path))
    return name


def _new(context: BenchContext, path: Path) -> tuple[str, list[Phrase]]:
    """The baseline is the user's source as it stands. What they edited in the chat is a second variant."""
    toolbox, settings = context.toolbox, context.settings
    keys = [key for key, tool in toolbox.tools.items() if tool.enabled]
    found = references(context, keys, path)
    top = _sampling(context) | {
        name: value
        for name, value in {
            "builtin": found.builtin,
            "builtin_lang": found.builtin and settings.lang,
            "mcp": found.mcp,
            "root": found.root != "." and found.root,
            "tools_off": [key for key in dict.fromkeys(found.brought) if key not in keys],
        }.items()
        if value
    }
    document = {name: _value(value) for name, value in {"system": settings.system, **top}.items()}
    copies = [_tool_table(tool) for tool in found.copies]
    tools = _inline([*found.tools, *copies]) if found.tools or not copies else copies
    switched_on = {key: {"enabled": True} for key in keys if not toolbox.originals[key].enabled}
    variants: list[Json] = [{"name": BASELINE} | ({"tools": switched_on} if switched_on else {})]
    if edits := definition_edits(toolbox, keys):
        changes = {key: _definition_table(edit) for key, edit in edits.items()}
        variants.append({"name": EDITED, "tools": merge(switched_on, changes)})
    text = tomlkit.dumps(document | {"tools": tools, "variants": variants})
    notes = [*_about_copies(found.copies, as_tables=not found.tools), *found.notes]
    return "".join(f"# {shorten(str(line), 400)}\n" for line in (tr("suite.opening"), *notes)) + "\n" + text, notes


def _about_copies(copies: list[Tool], as_tables: bool) -> list[Phrase]:
    names = shorten(printable(", ".join(tool.name for tool in copies)), 80)
    steps = phrase("suite.follow-tables" if as_tables else "suite.follow-list")
    return [phrase("suite.copied", names=names, count=len(copies), steps=steps)] if copies else []


def _with_tools(context: BenchContext, text: str, keys: set[str], path: Path) -> tuple[str, list[Phrase]]:
    document, found = _layout(text, path), references(context, keys, path)
    in_another_root = found.root is not None and found.root != document.get("root", ".")
    if isinstance(document.get("tools"), AoT) or in_another_root:  # such a suite has no way to name the source
        copies = [tool for key, tool in context.toolbox.originals.items() if key in keys]
        found = References(copies=copies)
        if isinstance(document.get("tools"), AoT):
            return _with_tables(text, "tools", list(map(_tool_table, copies)), path), _about_copies(copies, True)
    switched_on = {key for key, tool in context.toolbox.tools.items() if tool.enabled}
    additions: dict[str, list[Any]] = {
        "tools": [*found.tools, *map(_tool_table, found.copies)],
        "builtin": found.builtin,
        "mcp": found.mcp,
        "tools_off": [key for key in found.brought if key not in switched_on],
    }
    for key, entries in additions.items():
        if entries:
            if not isinstance(document.get(key), Array):
                document[key] = _inline([document[key]] if key in document else [])
            cast(Array, document[key]).extend(map(_inline, entries))
    return document.as_string(), [*_about_copies(found.copies, False), *found.notes]


def _tool_table(tool: Tool) -> Json:
    return _definition_table(tool.definition)


def _definition_table(fields: Mapping[str, object]) -> Json:
    return {key: _value(value, as_text=key == "parameters") for key, value in fields.items()}


def _case_table(case: Case) -> Json:
    *history, last = case.messages
    simple = (
        last.keys() == {"role", "content"} and last["role"] == "user" and last["content"] == case.prompt.strip() != ""
    )
    table: Json = {"id": case.id, "group": case.group, "messages": history if simple else case.messages}
    table = {key: _value(value, as_text=key == "messages") for key, value in table.items() if value}
    table |= _step_table(replace(case.steps[0], prompt=case.prompt if simple else ""))
    if case.model_written:
        table["model_written"] = True
    return table | ({"then": list(map(_step_table, case.then))} if case.then else {})


def _step_table(step: Expectation) -> Json:
    table: Json = {"prompt": _value(step.prompt)} if step.prompt else {}
    options = [list(map(_call_table, calls)) for calls in step.options]
    match options:
        case []:
            return table | {"never": _inline(step.never)}
        case [[call]]:
            return table | {"expect": call.pop("tool"), **call}
        case [calls]:
            return table | {"expect": _inline(calls) if calls else NO_CALL}
    return table | {"either": _inline(options)}


def _call_table(call: Expected) -> Json:
    fields = {"tool": call.tool, "arguments": call.arguments or None, "result": call.result}
    return {key: _value(value) for key, value in fields.items() if value is not None}


def _value(value: Any, as_text: bool = False) -> Item:
    """The value in TOML. A schema or a history reads best as JSON text, and TOML has no other way to hold a null."""
    if isinstance(value, str):
        reads_better_literal = '"' in value and "'" not in value and value.isprintable()  # JSON, as most results are
        return tomlkit.string(value, literal=True) if reads_better_literal else _inline(value)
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
