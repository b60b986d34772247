"""Telling whether files have changed, without reading them."""

from collections.abc import Iterable
from pathlib import Path

Stamps = dict[Path, tuple[int, int] | None]


def stamps_of(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            status = path.stat()
            stamps[path] = (status.st_mtime_ns, status.st_size)
        except OSError:
            stamps[path] = None
    return stamps
