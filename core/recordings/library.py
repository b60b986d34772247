"""The user's recordings as a collection: list, search, rename, delete."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...base import limits
from ...base.errors import InputError
from ...base.files import read_raw, read_utf8, unchanged, write_file
from ...base.jsontext import as_dict, as_str, parse_object
from ...base.text import shorten
from ..conversation.records import Origin, Record
from ..protocols import PROTOCOLS
from ..protocols.parts import Text
from .file import is_recording
from .recorder import Recorder, claim


@dataclass(frozen=True)
class Summary:
    path: Path
    title: str
    modified: float
    turns: int
    vendor: str
    text: str
    """All that was said, for searching."""
    copy: bool
    """Whether it went on from a replay."""


def summaries(folder: Path) -> list[Summary]:
    """Newest first. Only message, title and settings lines are parsed: most of a recording is chunks."""
    found = []
    for path in folder.glob("*.jsonl"):
        try:
            found.append(_summarise(path))
        except (InputError, OSError):
            continue
    return sorted(found, key=lambda summary: -summary.modified)


def _summarise(path: Path) -> Summary:
    title, vendor, prompts, texts = "", "", [], []
    data = read_utf8(path, limits.RECORDING_BYTES)
    for line in data.split(b"\n"):
        if not line.startswith((b'{"type":"message"', b'{"type":"title"', b'{"type":"settings"')):
            continue
        record = parse_object(line.decode("utf-8", "replace")) or {}
        if not record.get("conversation"):  # an appended recording does not rename the talk
            title = as_str(record.get("title")) or title
        vendor = as_str(as_dict(record.get("settings")).get("vendor")) or vendor
        if (protocol := PROTOCOLS.get(as_str(record.get("protocol")))) and record.get("origin") in (
            Origin.USER,
            Origin.MODEL,
            Origin.FILE,
        ):
            said = [part for part in protocol.read(as_dict(record.get("message"))) if isinstance(part, Text)]
            prompts += [part.text for part in said if part.role == "user"]
            texts += [part.text for part in said]
    title = title or shorten(prompts[0], 60) if prompts or title else path.stem
    copy = b'\n{"type":"copy","at"' in data
    return Summary(path, title, path.stat().st_mtime, len(prompts), vendor, "\n".join(texts), copy)


def recordings_in(folder: Path) -> list[Path]:
    """Any folder of the user's: other `.jsonl` files may be huge, so only the start of each is read."""
    found = []
    for path in sorted(filter(Path.is_file, folder.glob("*.jsonl"))):
        with suppress(OSError), path.open("rb") as file:
            if is_recording(file.read(4096)):
                found.append(path)
    return found


def append_records(path: Path, records: Iterable[Record], conversation: int = 0) -> None:
    """Add to a recording that no session has open."""
    raw, data = read_raw(path, limits.RECORDING_BYTES), read_utf8(path, limits.RECORDING_BYTES)
    if not is_recording(data):
        raise InputError("recorder.not-a-recording", name=path.name)
    if data != raw:  # lines in UTF-8 cannot follow lines in another encoding
        write_file(path, data, unchanged(raw))
    recorder = Recorder(path, lambda _: None, data)
    for record in records:
        recorder(record, conversation)
    recorder.close()
    if recorder.failing:
        raise InputError("recorder.cannot-append", name=path.name)


def delete(path: Path) -> None:
    try:
        claim(path, create=False).close()
        path.unlink()
    except OSError as error:
        raise InputError("recorder.cannot-delete", name=path.name, why=error.strerror) from None
