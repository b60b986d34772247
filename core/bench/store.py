"""A run on disk: one JSON line for each request, written as its reply comes, and a last line once all are answered."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from ...base.errors import InputError
from ...base.jsontext import Json, encode, parse_object
from ..recordings.recorder import claim, new_path

_FINISHED = b'{"finished":true}\n'


class Store:
    def __init__(self, folder: Path, fresh: bool = False) -> None:
        """`folder` holds the runs of one exact experiment. The latest is taken up again unless it finished."""
        self.path, self._size = new_path(folder), 0
        self._file: FileIO | None = None
        try:
            latest = max(folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns, default=None)
            if latest and not fresh:
                with claim(latest, create=False), latest.open("rb") as file:
                    size = file.seek(0, 2)
                    file.seek(max(0, size - len(_FINISHED)))
                    if file.read() != _FINISHED:
                        self.path, self._size = latest, size
        except OSError:
            pass  # another toolglass is running it, so this run gets a file of its own

    def rows(self) -> Iterator[tuple[int, Json]]:
        """What is stored already, each with its offset. A line that a crash tore is passed over."""
        if self._size:
            with self.path.open("rb") as file:
                offset = 0
                for line in file:
                    if row := parse_object(line.decode(errors="replace")):
                        yield offset, row
                    offset += len(line)

    def row_at(self, offset: int) -> Json:
        try:
            with self.path.open("rb") as file:
                file.seek(offset)
                return parse_object(file.readline().decode(errors="replace")) or {}
        except OSError as error:
            raise InputError("bench.cannot-read", path=self.path, why=error.strerror) from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            for folder in (self.path.parent.parent, self.path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = claim(self.path, self._size)
        except OSError as error:
            raise self._refusal(error) from None
        with self._file:
            if self._size:
                self._write(b"\n")  # ends a torn line
            yield

    def add(self, row: Json) -> int:
        offset = self._size
        self._write(encode(row) + b"\n")
        return offset

    def finish(self) -> None:
        self._write(_FINISHED)

    def _write(self, data: bytes) -> None:
        assert self._file
        try:
            while data:
                written = self._file.write(data)
                self._size, data = self._size + written, data[written:]
        except OSError as error:
            raise self._refusal(error) from None

    def _refusal(self, error: OSError) -> InputError:
        return InputError("bench.cannot-save", path=self.path, why=error.strerror)
