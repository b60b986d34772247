"""A conversation on disk: one JSON record a line, appended as things happen."""

import os
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from io import BytesIO, FileIO
from pathlib import Path
from typing import TYPE_CHECKING

from ...base import limits
from ...base.errors import InputError
from ...base.files import decode, read_bytes, validated
from ...base.jsontext import as_str, encode, parse_object
from ..conversation.records import RECORD_TYPES, ChunkReceived, Entry, Record
from ..conversation.tree import Conversation

if TYPE_CHECKING:
    from pydantic import TypeAdapter

VERSION = 1
HEADER = encode({"type": "recording", "version": VERSION}) + b"\n"


def line_of(record: Record) -> bytes:
    return encode({"type": record.type, **vars(record)}) + b"\n"


def is_recording(data: bytes) -> bool:
    first = data[:4096].decode("utf-8-sig", "replace").lstrip().partition("\n")[0]
    return (parse_object(first) or {}).get("type") == "recording"


@cache
def _adapter(kind: str) -> "TypeAdapter[Record]":
    from pydantic import TypeAdapter

    return TypeAdapter(RECORD_TYPES[kind])


def _whole_length(data: bytes) -> int:
    """A crash can leave half of the last line. A whole one that only lacks its newline counts."""
    start = data.rfind(b"\n") + 1
    return start if parse_object(data[start:].decode("utf-8-sig", "replace")) is None else len(data)


def parse_recording(data: bytes, path: Path) -> Conversation:
    """Reading runs nothing. Record types from a later release are passed over, and stay in the file."""
    if not is_recording(data):
        raise InputError(f"{path} is not a toolglass recording. `toolglass open` with no file lists yours.")
    conversation, torn = Conversation(), _whole_length(data) < len(data)
    for number, line in enumerate(BytesIO(data), 1):
        if line.strip() and (line.endswith(b"\n") or not torn):
            try:
                if record := _parse_line(line, path, number):
                    conversation.apply(record)
            except KeyError as missing:
                fault = f"refers to {missing}, which does not fit the lines above"
                raise InputError(f"{path}, line {number} {fault}. Restore them, or cut the file there.") from None
    return conversation


def _parse_line(line: bytes, path: Path, number: int) -> Record | None:
    if line.startswith(b'{"type":"chunk",'):  # nine lines in ten, so they take the short way if they can
        with suppress(ValueError):
            return _adapter("chunk").validate_json(line)
    fields, place = parse_object(decode(line, path)), f"{path}, line {number}"
    if fields is None:
        raise InputError(f"{place} is not a JSON object. Mend that line, or delete it and all after it.")
    kind, version = as_str(fields.get("type")), fields.get("version")
    if kind == "recording" and version != VERSION:
        raise InputError(f"{path} has format version {version}, and this toolglass reads {VERSION}. Upgrade toolglass.")
    return validated(_adapter(kind), fields, place) if kind in RECORD_TYPES else None


def read_recording(path: Path) -> Conversation:
    return parse_recording(read_bytes(path, limits.RECORDING_BYTES), path)


def write_records(records: Iterable[Record]) -> str:
    """The text of a whole recording."""
    return (HEADER + b"".join(map(line_of, records))).decode()


def new_path(folder: Path) -> Path:
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"


class Recorder:
    """Appends records to a file. What the disk refuses is kept in memory, and written once it takes data again."""

    def __init__(
        self, path: Path, report: Callable[[str], None], existing: bytes = b"", spare: Path | None = None
    ) -> None:
        """To continue a file, pass its bytes as `existing`, and as `spare` a folder for a copy, should it be in use."""
        self.path = path
        self._report = report
        self._existing = existing
        self._spare = spare
        self._pending = bytearray(b"" if existing else HEADER)
        self._file: FileIO | None = None
        self._worth_keeping = bool(existing)
        self.failing = False

    def __call__(self, record: Record) -> None:
        self._pending += line_of(record)
        self._worth_keeping |= isinstance(record, Entry)  # a chat that was never begun leaves no file
        if self._worth_keeping and not (self.failing and isinstance(record, ChunkReceived)):
            self.flush()

    def flush(self) -> None:
        try:
            self._file = self._file or self._open()
            while self._pending:
                del self._pending[: self._file.write(self._pending)]
        except OSError as error:
            if not self.failing:
                self._report(
                    f"This chat is not being saved: {error.strerror}. It goes on, and is saved once the disk allows."
                )
            self.failing = True
        else:
            self.failing = False

    def close(self) -> None:
        if self.failing:
            self.flush()
        if self._file:
            self._file.close()

    def _open(self) -> FileIO:
        if self._existing:
            existing, self._existing = self._existing, b""
            length = _whole_length(existing)
            ending = b"" if existing.endswith(b"\n", 0, length) else b"\n"
            try:
                file = claim(self.path, len(existing))
                file.truncate(length)
                self._pending[:0] = ending
                return file
            except OSError as error:
                if self._spare is None:
                    self._existing = existing
                    raise
                self._report(f"This recording cannot be added to ({error.strerror}), so the chat goes on in a copy.")
                self.path, self._pending[:0] = new_path(self._spare), existing[:length] + ending
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return claim(self.path, 0)


def claim(path: Path, size: int | None = None) -> FileIO:
    """Open a recording for appending, as its only writer. `size` is how long the caller believes it is."""
    import portalocker

    file = FileIO(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600))
    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        if size in (None, os.fstat(file.fileno()).st_size):
            return file
    except portalocker.LockException:
        pass
    file.close()
    raise OSError(0, "another toolglass is writing to it")
