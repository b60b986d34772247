"""What a tool prints goes to toolglass as it is written, so it is there even if the call is then killed."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

_call: ContextVar[int | None] = ContextVar("call", default=None)


class Printing(io.RawIOBase):
    def __init__(self, send: Callable[[dict[str, Any]], None], limit: int) -> None:
        self._send, self._limit = send, limit
        self._written: dict[int, int] = {}
        """How many characters each running call has printed."""
        sys.stdout = sys.stderr = io.TextIOWrapper(self, "utf-8", "replace", "\n", write_through=True)
        if sys.platform == "win32":  # a Python that a tool starts has no console, and would fail to print ✅ in GBK
            os.environ.setdefault("PYTHONIOENCODING", ":backslashreplace")

    @contextmanager
    def during(self, call: int) -> Iterator[None]:
        _call.set(call)
        self._written[call] = 0
        try:
            yield
        finally:
            with suppress(Exception):  # a script may have put a stream of its own in front
                sys.stdout.flush()
            del self._written[call]

    def write(self, data: Any) -> int:
        running = self._written.copy()
        call = next(iter(running)) if len(running) == 1 else _call.get()  # a thread that a tool starts has no context
        if call in running and running[call] <= self._limit:
            text = bytes(data).decode(errors="replace")[: self._limit + 1]
            self._send({"id": call, "printed": text})
            with suppress(KeyError):
                self._written[call] += len(text)
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """A stream that a script has wrapped around this one would close it for all."""
