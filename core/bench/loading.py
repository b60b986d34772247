"""From a file to a Suite. Code is loaded only on the user's word."""

import asyncio
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ...base.catalogue import Phrase, phrase, tr
from ...base.errors import InputError
from ...base.files import read_toml
from ...base.jsontext import Json, encode
from ...tools.tool import BUILT_IN, Tool
from ..conversation.settings import WHO_ANSWERS, SettingValues
from .bfcl import read_bfcl
from .case_file import read_case
from .cases_csv import read_cases_csv
from .context import BenchContext
from .suite import BASELINE, EXAMPLE, MOST_REQUESTS, Case, Suite, Variant
from .suite_file import SuiteFile, read_suite_file, read_variant, tool_named
from .suite_tools import CodeNotApproved as CodeNotApproved
from .suite_tools import beside, read_tools


async def load_suite(
    context: BenchContext,
    path: Path | str,
    *,
    flags: SettingValues | None = None,
    limit: int | None = None,
    load_code: bool = False,
    add_loaded_tools: bool = False,
) -> Suite:
    """A .toml suite, a .csv of cases, a BFCL .json file, or "example".

    `flags` are the settings that the user gave: they outrank the top of the suite, but not a variant.
    With `add_loaded_tools`, the user's own tools join the suite's, and replace those of the same name.
    """
    path, flags = EXAMPLE if str(path) == "example" else Path(path).expanduser(), flags or {}
    if path.suffix.lower() in (".json", ".jsonl"):
        variant = Variant(BASELINE, {} if "system" in flags else {"system": ""})  # BFCL sends no system prompt
        notes = [tr("suite.bfcl-own-tools")] if add_loaded_tools else []
        suite = Suite(path, [], [variant], await asyncio.to_thread(read_bfcl, path), notes=notes)
    else:
        data = {"cases_csv": path.name} if path.suffix.lower() in (".csv", ".tsv") else read_toml(path)
        suite = await build_suite(context, data, path, flags, load_code, add_loaded_tools)
    if not suite.cases:
        raise InputError("suite.no-cases", path=path)
    if limit is not None and limit < len(suite.cases):
        note = tr("suite.limited", limit=limit, total=len(suite.cases))
        return replace(suite, cases=suite.cases[:limit], notes=[*suite.notes, note])
    return suite


async def build_suite(
    context: BenchContext,
    data: Json,
    path: Path,
    flags: SettingValues,
    load_code: bool = False,
    add_loaded_tools: bool = False,
) -> Suite:
    file = read_suite_file(data, path)
    toolbox = await read_tools(context, file, path, load_code)
    tools = {key: replace(tool, name=key) for key, tool in toolbox.tools.items()}
    if add_loaded_tools:
        tools |= {name: tool for name, tool in context.toolbox.originals.items() if tool.source != BUILT_IN}
    if not tools:
        raise InputError("suite.no-tools", path=path)
    off = {tool_named(name, tools, phrase("suite.tools-off", path=path)).name for name in file.tools_off}
    tools |= {name: replace(tools[name], enabled=False) for name in off}

    outranked = {*flags, *(WHO_ANSWERS if flags.keys() & {"vendor", "offline"} else ())}
    shared = {name: value for name, value in file.settings.items() if name not in outranked}
    variants = [
        read_variant(table, phrase("suite.variant", path=path, number=number), shared, tools)
        for number, table in enumerate(file.variants or [{"name": BASELINE}], 1)
    ]
    if (most := Counter(variant.name for variant in variants).most_common(1)[0])[1] > 1:
        raise InputError("suite.two-variants", path=path, name=most[0])
    for key, tool in toolbox.tools.items():
        if tool.name != key:  # by a file of saved edits. Cases keep the original name, so each variant renames it.
            for variant in variants:
                variant.edits.setdefault(key, {}).setdefault("name", tool.name)
    notes: list[str] = []
    cases = await asyncio.to_thread(_cases, file, path, tools, variants, notes)
    off -= {key for variant in variants for key, edit in variant.edits.items() if edit.get("enabled")}
    if hopeless := off.intersection(name for case in cases for name in case.expected_tools):
        raise InputError("suite.expects-tool-off", path=path, name=min(hopeless))
    return Suite(path, list(tools.values()), variants, cases, file.repeats, notes)


def _cases(
    file: SuiteFile, path: Path, tools: dict[str, Tool], variants: list[Variant], notes: list[str]
) -> list[Case]:
    tables = [(phrase("suite.case", path=path, number=number), table) for number, table in enumerate(file.cases, 1)]
    for name in file.cases_csv:
        tables += read_cases_csv(beside(path, name), notes)
    if len(tables) > MOST_REQUESTS:
        raise InputError("suite.too-many-cases", path=path, limit=MOST_REQUESTS)
    # A case given twice would count as two pieces of evidence.
    found: dict[bytes, tuple[Phrase, Case]] = {}
    for number, (place, table) in enumerate(tables, 1):
        case = read_case(table, place, tools, variants)
        first_place, first = found.setdefault(encode(case.messages), (place, replace(case, id=case.id or str(number))))
        if first.steps != case.steps:
            raise InputError("suite.contradiction", first=first_place, second=place)
    if repeated := len(tables) - len(found):
        notes.append(tr("suite.repeated", count=repeated))
    groups = {case.group for _, case in found.values()}
    return [replace(case, group=case.own_group) if case.own_group in groups else case for _, case in found.values()]


def only_variant(suite: Suite, name: str) -> Suite:
    if not (chosen := [variant for variant in suite.variants if variant.name == name]):
        raise InputError("suite.no-variant", path=suite.path, name=name, names=[v.name for v in suite.variants])
    return replace(suite, variants=chosen)
