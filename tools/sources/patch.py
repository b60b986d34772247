"""Edits, as a patch to the files that the tools came from.

A change goes into the patch only if the patched source, loaded as usual, gives exactly the edited definition and
leaves every other tool as it was. Whatever else is left to the user, with a place and the new text.
"""

import io
import tokenize
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.files import WouldReplace, decode, encode_like, encoding_of, read_raw, unchanged, write_file
from ...base.jsontext import Json, alike, dumps
from ..tool import BUILT_IN, OPENED, PROGRAM, Tool
from .patch_data import JsonPatcher, SuitePatcher
from .patch_literals import Change
from .patch_python import PythonPatcher, Texts
from .python_target import read_target

_MOST_GUESSES = 6
"""Each one that is tried in a Python file costs a load of it."""
_UNREADABLE = (InputError, SyntaxError, ValueError, LookupError, RecursionError)
_Patcher = PythonPatcher | JsonPatcher


@dataclass
class _File:
    path: Path
    raw: bytes
    before: str
    after: str
    """In both, a file whose lines all end in CRLF has LF."""

    @classmethod
    def read(cls, path: Path) -> "_File":
        text = decode(raw := read_raw(path), path)
        text = text.replace("\r\n", "\n") if _all_crlf(text) else text
        return cls(path, raw, text, text)

    @property
    def encoding(self) -> str:
        if self.path.suffix.lower() == ".py":
            with suppress(SyntaxError, UnicodeError):
                declared, _ = tokenize.detect_encoding(io.BytesIO(self.raw).readline)
                if self.raw.decode(declared) == decode(self.raw, self.path):
                    return declared
        return encoding_of(self.raw)

    def encoded(self, text: str) -> bytes | None:
        """None if the file's encoding cannot hold the text."""
        original = decode(self.raw, self.path)
        text = text.replace("\n", "\r\n") if _all_crlf(original) else text
        data = encode_like(self.raw, text)
        if encode_like(self.raw, original) != self.raw or _is_utf8(data) != _is_utf8(self.raw):
            return None
        # Python goes by the coding line, where we go by the bytes.
        return data if data.decode(self.encoding, "replace") == text else None


@dataclass
class Patch:
    patched: dict[str, Tool] = field(default_factory=dict)
    """Each tool that it changes, by its name now, as the source will give it."""
    notes: list[Phrase] = field(default_factory=list)
    """What it leaves to the user, and why."""
    _files: dict[Path, _File] = field(default_factory=dict)

    @property
    def paths(self) -> list[Path]:
        return [_shown(file.path) for file in self._changed()]

    @property
    def diff(self) -> list[str]:
        lines: list[str] = []
        for file in self._changed():
            name = _shown(file.path).as_posix()
            before, after = (text.removesuffix("\n").split("\n") for text in (file.before, file.after))
            lines += (line.removesuffix("\r") for line in unified_diff(before, after, name, name, lineterm=""))
        return lines

    def apply(self) -> None:
        """All files or none. Nothing is written if any of them has changed since it was read."""
        for file in self._changed():
            if read_raw(file.path) != file.raw:
                raise InputError("patch.changed-meanwhile", path=_shown(file.path))
        with ExitStack() as undo:
            for file in self._changed():
                data = file.encoded(file.after)
                assert data is not None
                try:
                    write_file(file.path, data, unchanged(file.raw))
                except WouldReplace:
                    raise InputError("patch.changed-meanwhile", path=_shown(file.path)) from None
                undo.callback(write_file, file.path, file.raw, unchanged(data))
            undo.pop_all()

    def _changed(self) -> list[_File]:
        return [file for file in self._files.values() if file.after != file.before]


async def plan_patch(edits: Iterable[tuple[Tool, Tool]], python: str | None = None) -> Patch:
    """From each tool as its source gave it, and as it should be. `python` is the one that the user has chosen."""
    patch, by_source = Patch(), dict[str, list[tuple[Tool, Tool]]]()
    for original, wanted in edits:
        by_source.setdefault(original.source, []).append((original, wanted))
    for source, pairs in by_source.items():
        names = [wanted.name for _, wanted in pairs]
        if source == BUILT_IN:
            patch.notes.append(phrase("patch.built-in", names=names))
        elif source.startswith("MCP "):
            spelled = (_spelled(old, change) for old, new in pairs for change in _changes(old, new))
            changes = [phrase("patch.set", field=name, text=text) for name, text in spelled]
            patch.notes.append(phrase("patch.mcp", server=source, changes=changes))
        elif patcher := _patcher(pairs[0][0], python):
            try:
                await _plan_source(patch, patcher, pairs)
            except InputError as error:
                patch.notes.append(phrase("patch.unreadable", names=names, error=error))
        elif source in (OPENED, PROGRAM, ""):
            patch.notes.append(phrase("patch.not-loaded", names=names))
        else:
            patch.notes.append(phrase("patch.recorded-from", names=names, source=source))
    return patch


def says_the_same(one: Tool, other: Tool) -> bool:
    """Whether the definitions are alike, but for where a description stands among the keys beside it."""
    return alike(_descriptions_last(one.definition), _descriptions_last(other.definition))


def _patcher(tool: Tool, python: str | None) -> _Patcher | None:
    if tool.version:  # only code that the user has loaded has one: a file that a recording names is never run
        return PythonPatcher(read_target(Path(tool.source), Path(tool.module_root)), python)
    kind = {".json": JsonPatcher, ".toml": SuitePatcher}.get(Path(tool.source).suffix.lower())
    return kind(Path(tool.source)) if kind else None


async def _plan_source(patch: Patch, patcher: _Patcher, pairs: list[tuple[Tool, Tool]]) -> None:
    files = {path: patch._files.get(path) or _File.read(path) for path in await patcher.files()}
    if not files:
        raise InputError("patch.installed", source=pairs[0][0].source)
    patch._files |= files
    texts = {path: file.after for path, file in files.items()}
    loaded = tools = await patcher.read(texts, changed=any(file.after != file.before for file in files.values()))
    places = {tool.name: at for at, tool in enumerate(loaded)}
    wishes: list[tuple[int, Change]] = []
    for original, wanted in pairs:
        at = places.get(original.name_at_source or original.name)
        if at is None or not says_the_same(replace(loaded[at], name=original.name), original):
            patch.notes.append(phrase("patch.out-of-date", name=original.name, source=original.source))
        else:
            wishes += [(at, change) for change in _changes(original, wanted)]

    def drafts(texts: Texts, at: int, change: Change) -> Iterator[Texts]:
        seen = set[tuple[Path, str]]()
        with suppress(*_UNREADABLE):
            for path, text in patcher.guesses(texts, loaded[at], change):
                if (path, text) not in seen and files[path].encoded(text) is not None:
                    seen.add((path, text))
                    yield texts | {path: text}
                if len(seen) == _MOST_GUESSES:
                    return

    async def gives(draft: Texts, expected: list[Tool]) -> bool:
        with suppress(*_UNREADABLE):
            pairs = zip(await patcher.read(draft), expected, strict=True)
            return all(says_the_same(got, tool) and bool(got.run) == bool(tool.run) for got, tool in pairs)
        return False

    # The first guess is nearly always right, and then one load settles them all.
    hopeful, expected = texts, tools
    for at, change in wishes:
        hopeful, expected = next(drafts(hopeful, at, change), hopeful), _with(expected, at, change)
    if hopeful is not texts and await gives(hopeful, expected):
        texts, tools, wishes = hopeful, expected, []
    for at, change in wishes:
        for draft in drafts(texts, at, change):
            if await gives(draft, expected := _with(tools, at, change)):
                texts, tools = draft, expected
                break
        else:
            path, line = patcher.place(loaded[at], change)
            place, file = f"{_shown(path)}:{line}", files.get(path)
            name, text = _spelled(loaded[at], change)
            if file and file.encoded(file.after + dumps(change.new)) is None:
                patch.notes.append(phrase("patch.encoding", place=place, field=name, text=text, encoding=file.encoding))
            else:
                patch.notes.append(phrase("patch.by-hand", place=place, field=name, text=text))
    for path, text in texts.items():
        files[path].after = text
    patch.patched |= {old.name: new for old, new in zip(loaded, tools, strict=True) if new is not old}


def _changes(original: Tool, wanted: Tool) -> list[Change]:
    """A new name comes last, since the others are found by the old one."""
    changes = _differences(original.definition, wanted.definition, ())
    return sorted(changes, key=lambda change: change.path == ("name",))


def _differences(old: object, new: object, path: tuple[str, ...]) -> Iterator[Change]:
    """Down to single values, as long as keys are only added at the end. Else the whole object is one change."""
    if alike(old, new):
        return
    if not (isinstance(old, dict) and isinstance(new, dict) and _only_grows(old, new)):
        yield Change(path, old, new)
        return
    for key, value in new.items():
        yield from _differences(old[key], value, (*path, key)) if key in old else [Change((*path, key), None, value)]


def _only_grows(old: Json, new: Json) -> bool:
    before, after = ([key for key in keys if key != "description"] for keys in (old, new))
    return old.keys() <= new.keys() and after[: len(before)] == before


def _with(tools: list[Tool], at: int, change: Change) -> list[Tool]:
    definition = holder = deepcopy(tools[at].definition)
    for key in change.path[:-1]:
        holder = holder[key]
    holder[change.path[-1]] = change.new
    return [*tools[:at], replace(tools[at], **definition), *tools[at + 1 :]]


def _descriptions_last(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {key: _descriptions_last(value[key]) for key in sorted(value, key=lambda key: key == "description")}


def _spelled(tool: Tool, change: Change) -> tuple[str, str]:
    """The field and its new value, for someone to set by hand."""
    path = change.path[2:] if change.path[:2] == ("parameters", "properties") and change.path[2:] else change.path
    text = change.new if isinstance(change.new, str) and change.new.strip() == change.new != "" else dumps(change.new)
    return ".".join((tool.name, *path)), text


def _shown(path: Path) -> Path:
    return path.relative_to(here) if path.is_relative_to(here := Path.cwd().resolve()) else path


def _all_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
