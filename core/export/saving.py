"""An export as a file. Unasked, it replaces only an earlier export that is still as toolglass wrote it there."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

from ...base.errors import InputError
from ...base.files import MayReplace, decode, nothing, write_file
from ..config.home import Home
from ..recordings.file import is_recording

REMEMBERED = 200


def save_export(path: Path, text: str, home: Home, approved: MayReplace = nothing, in_use: Iterable[Path] = ()) -> None:
    save_exports({path: text}, home, approved, in_use)


def save_exports(
    texts: Mapping[Path, str], home: Home, approved: MayReplace = nothing, in_use: Iterable[Path] = ()
) -> None:
    """A recording, or a file that is `in_use`, is not replaced even if the user has `approved`."""
    earlier = known if isinstance(known := home.recall().get("exports"), list) else []
    written: list[str] = []

    def may_replace(path: Path, data: bytes, content: bytes) -> bool:
        if _holds_recording(content, path):
            raise InputError("export.is-recording", path=path)
        return content == data or _fingerprint(path, content) in earlier or approved(content)

    for path, other in product(texts, in_use):
        if _is_same_file(path, other):
            raise InputError("export.in-use", path=path)
    try:
        for path, text in texts.items():
            write_file(path, data := text.encode(), partial(may_replace, path, data))
            written.append(_fingerprint(path, data))
    finally:
        if written:  # JSON has no room for a mark of ours, so an export is known by its fingerprint
            home.remember(exports=list(dict.fromkeys([*written, *map(str, earlier)]))[: len(written) + REMEMBERED])


def _fingerprint(path: Path, content: bytes) -> str:
    """The place counts too: a copy that the user made is theirs."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path)) + b"\0" + content).hexdigest()[:32]


def _holds_recording(content: bytes, path: Path) -> bool:
    with suppress(InputError):
        return is_recording(content) or is_recording(decode(content, path).encode())
    return False


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:  # a recording's file is not made until there is something to save
        return os.path.realpath(one) == os.path.realpath(other)
