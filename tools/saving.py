"""The toolbox as a JSON file. An entry that came from a file is changed in place, so all else in it is kept."""

from collections.abc import Mapping
from copy import deepcopy
from itertools import chain
from pathlib import Path

from ..base.jsontext import Json, alike, as_dict, dumps, parse_object
from .definitions import OUR_KEY, SCHEMA_KEYS, entry_lists, read_entry
from .tool import FOLLOWS_CODE, Tool, ToolAddress
from .toolbox import Toolbox


def saved_form(toolbox: Toolbox, documents: Mapping[Path, object], path: Path, opened: Json | None = None) -> object:
    """What to write to `path`. `documents` holds the content of each loaded JSON file, and `opened` a request's."""
    unsaved = dict(toolbox.tools)
    if loaded := loaded_as(path, documents):
        document = _updated(documents[loaded], str(loaded), toolbox, unsaved)
        # An untouched tool with code comes back by itself, and the file may be one that the user's program reads.
        others = [key for key, tool in unsaved.items() if not tool.run or toolbox.edits.get(key)]
        files = set(map(str, documents))
        return _extended(document, [_new_entry(toolbox, key, unsaved[key].source in files) for key in others])
    entries: dict[str, object] = {}  # two files may speak of one tool
    for source, document in [("", _still_its_own(opened, toolbox)), *((str(p), d) for p, d in documents.items())]:
        for entry in chain.from_iterable(entry_lists(_updated(document, source, toolbox, unsaved), source)):
            function = read_entry(entry, source)
            entries[function.name if function else dumps(entry)] = entry
    return [*(_new_entry(toolbox, key) for key in unsaved), *entries.values()]


def loaded_as(path: Path, documents: Mapping[Path, object]) -> Path | None:
    """The path under which this file was loaded, if it was."""
    return next((known for known in documents if known.resolve() == path.resolve()), None)


def _still_its_own(request: Json | None, toolbox: Toolbox) -> list[object]:
    """An opened request's entries, but for those that gave way to a tool with code."""
    with_code = {key for key, tool in toolbox.tools.items() if tool.run}
    entries = chain.from_iterable(entry_lists(request or [], ""))
    return [entry for entry in entries if not ((tool := read_entry(entry, "")) and tool.name in with_code)]


def _updated(document: object, source: str, toolbox: Toolbox, unsaved: dict[str, Tool]) -> object:
    """A copy in which each function is as the toolbox has it now. Those are taken out of `unsaved`."""
    document = deepcopy(document)
    for listed in entry_lists(document, source):
        for entry in listed:
            if (written := read_entry(entry, source)) and (key := _key_of(written, toolbox)) in toolbox.tools:
                _update(as_dict(entry), written, toolbox.tools[key], toolbox.originals[key])
                unsaved.pop(key, None)
    return document


def _key_of(written: Tool, toolbox: Toolbox) -> str:
    origin = written.stands_for
    original = origin and toolbox.originals.get(origin.name)
    return original.name if original and original.origin == origin else written.name


def _update(entry: Json, written: Tool, tool: Tool, original: Tool) -> None:
    fields = as_dict(entry.get("function")) or entry
    if tool.name != written.name:
        fields["name"] = tool.name
    if tool.description != written.description:
        fields["description"] = tool.description
    if not alike(tool.parameters, written.parameters):
        fields[next((key for key in SCHEMA_KEYS if fields.get(key) is not None), "parameters")] = tool.parameters
    if tool.canned != written.canned:
        fields.pop("result", None)
        entry.pop("result", None)
        entry.update(_result_field(tool.canned))
    copied = _copied(tool, original) if written.stands_for == original.origin else written.copied
    if (tool.enabled, tool.read_only, copied) != (written.enabled, written.read_only, written.copied):
        entry.pop(OUR_KEY, None)
        entry.update(_our_field(tool, written.stands_for, copied))


def _copied(tool: Tool, original: Tool) -> tuple[str, ...]:
    return tuple(tool.checksum(field) for field in FOLLOWS_CODE if tool.checksum(field) == original.checksum(field))


def _new_entry(toolbox: Toolbox, key: str, has_own_file: bool = False) -> Json:
    tool = toolbox.tools[key]
    origin = toolbox.originals[key].origin if tool.run or has_own_file else None
    ours = _our_field(tool, origin, _copied(tool, toolbox.originals[key]) if origin else ())
    return {"type": "function", "function": tool.definition} | _result_field(tool.canned) | ours


def _result_field(canned: str | None) -> Json:
    if canned is None:
        return {}
    value = parse_object(canned)
    return {"result": value if value is not None and dumps(value) == canned else canned}


def _our_field(tool: Tool, origin: ToolAddress | None, copied: tuple[str, ...]) -> Json:
    ours: Json = {"source": origin.source, "tool": origin.name} if origin else {}
    if copied:
        ours["copied"] = " ".join(copied)
    if not tool.enabled:
        ours["enabled"] = False
    if not tool.read_only:
        ours["read_only"] = False
    return {OUR_KEY: ours} if ours else {}


def _extended(document: object, entries: list[Json]) -> object:
    if not entries:
        return document
    lists = entry_lists(document, "")
    if lists == [[document]]:  # it was one bare definition
        return [document, *entries]
    next(listed for listed in lists if listed).extend(entries)
    return document
