"""Appending records to a file as they happen."""

import os
import secrets
import time
from collections.abc import Callable
from io import FileIO
from pathlib import Path

from ...base.catalogue import Words, phrase
from ..conversation.records import ChunkReceived, Entry, Record, SideRequestStarted
from .file import HEADER, is_current, line_of, whole_length


def new_path(folder: Path) -> Path:
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"


class Recorder:
    """Appends records to a file. What the disk refuses is kept in memory, and written once it takes data again."""

    def __init__(
        self, path: Path, report: Callable[[Words], None], existing: bytes = b"", spare: Path | None = None
    ) -> None:
        """To continue a file, pass its bytes as `existing`, and as `spare` a folder for a copy, should it be in use."""
        self.path = path
        self._report = report
        self._existing = existing
        self._spare = spare
        self._pending = bytearray(b"" if is_current(existing) else HEADER)
        self._file: FileIO | None = None
        self._worth_keeping = bool(existing)
        self.failing = False

    def __call__(self, record: Record, conversation: int = 0) -> None:
        self._pending += line_of(record, conversation)
        self._worth_keeping |= isinstance(
            record, Entry | SideRequestStarted
        )  # a chat that was never begun leaves no file
        if self._worth_keeping and not (self.failing and isinstance(record, ChunkReceived)):
            self.flush()

    def flush(self) -> None:
        try:
            self._file = self._file or self._open()
            while self._pending:
                del self._pending[: self._file.write(self._pending)]
        except OSError as error:
            if not self.failing:
                self._report(phrase("recording.not-saved", why=error.strerror))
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
            length = whole_length(existing)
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
                self._report(phrase("recording.in-a-copy", why=error.strerror))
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
