"""Appending records to a file as they happen."""

import os
import stat
import time
from collections.abc import Callable
from io import FileIO
from pathlib import Path

from ...base.catalogue import Words, phrase
from ...base.files import lock
from ..conversation.records import (
    ChunkReceived,
    Entry,
    ExchangeEnded,
    MessageAdded,
    Origin,
    Record,
    SideRequestStarted,
    ToolEnded,
    ViewChanged,
)
from .file import HEADER, is_current, line_of, whole_length


def new_path(folder: Path) -> Path:
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.jsonl"


class Recorder:
    """Appends records to a file, and keeps them in memory too.

    What the disk refuses is written once it takes data again, and a file that is deleted or replaced is saved afresh.
    """

    def __init__(
        self, path: Path, report: Callable[[Words], None], existing: bytes = b"", spare: Path | None = None
    ) -> None:
        """To continue a file, pass its bytes as `existing`. A copy goes in the folder `spare`, if need be."""
        self.path = path
        self.failing = False
        self._report = report
        self._spare = spare
        self._continues = bool(existing)
        self._worth_writing = False
        self._file: FileIO | None = None
        self._saved = whole_length(existing)
        """How much of the content the file holds."""
        self._torn = existing[self._saved :]
        self._content = bytearray(existing[: self._saved])
        if self._content and not self._content.endswith(b"\n"):
            self._content += b"\n"
        if not is_current(existing):
            self._content += HEADER

    def __call__(self, record: Record, conversation: int = 0) -> None:
        self._content += line_of(record, conversation)
        if self._continues:  # a recording that was only looked at stays as it is
            self._worth_writing |= not (isinstance(record, ViewChanged) or _ends_unfinished(record))
        else:  # a chat that was never begun leaves no file
            self._worth_writing |= isinstance(record, Entry | SideRequestStarted)
        if self._worth_writing and not (self.failing and isinstance(record, ChunkReceived)):
            self.flush()

    def flush(self) -> None:
        try:
            if self._file and not self._is_at_path(self._file):
                lost, self._file = self._file, None
                lost.close()
            self._file = self._file or self._open()
            while self._saved < len(self._content):
                self._saved += self._file.write(self._content[self._saved :])
        except OSError as error:
            if not self.failing:
                self._report(phrase("recording.not-saved", why=error.strerror))
            self.failing = True
        else:
            self.failing = False

    def close(self) -> None:
        if self._file and self._file.closed:
            return
        if self._file or self.failing:
            self.flush()
        if self._file:
            self._file.close()

    def _is_at_path(self, file: FileIO) -> bool:
        ours = os.fstat(file.fileno())
        if not stat.S_ISREG(ours.st_mode):  # a pipe or a device
            return True
        try:
            return ours.st_size == self._saved and os.path.samestat(ours, self.path.stat())
        except OSError:
            return False

    def _open(self) -> FileIO:
        had_content = self._saved > 0
        try:
            file = self._take(self.path)
        except OSError as error:
            if self._spare is None or not had_content:
                raise
            file = self._take(copy := new_path(self._spare))
            self.path = copy
            self._report(phrase("recorder.in-a-copy", why=error.strerror, path=copy))
        else:
            if had_content and not self._saved:
                self._report(phrase("recorder.saved-afresh", path=self.path))
        return file

    def _take(self, path: Path) -> FileIO:
        """Open a file that holds just what was saved so far, or nothing. Any other content is not ours to touch."""
        size = path.stat().st_size if path.is_file() else 0
        expected = self._content[: self._saved] + self._torn
        if size and (size != len(expected) or path.read_bytes() != expected):
            raise OSError(0, phrase("recorder.changed"))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = claim(path, size)
        if size > self._saved:
            file.truncate(self._saved)
        self._saved, self._torn = min(size, self._saved), b""
        return file


def _ends_unfinished(record: Record) -> bool:
    """Whether it is of the kinds with which opening a recording ends the requests and calls that were left open."""
    is_result = isinstance(record, MessageAdded) and record.origin is Origin.TOOL
    return is_result or isinstance(record, ExchangeEnded | ToolEnded)


def claim(path: Path, size: int | None = None, create: bool = True) -> FileIO:
    """Open a recording for appending, as its only writer. `size` is how long the caller believes it is."""

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags if create else flags & ~os.O_CREAT, 0o600)

    file = FileIO(path, "ab", opener=opener)
    try:
        lock(file)
        if size in (None, os.fstat(file.fileno()).st_size):
            return file
    except OSError:
        pass
    file.close()
    raise OSError(0, phrase("recorder.in-use"))
