"""Keeping keys out of everything that is shown, stored or sent elsewhere."""

from collections.abc import Iterable
from typing import Any

MASK = "[key hidden]"
SHORTEST = 8  # anything shorter is a placeholder such as "x" or "EMPTY", and would match ordinary text


class Secrets:
    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._keys: list[str] = []
        for key in keys:
            self.add(key)

    def add(self, key: str) -> None:
        if len(key) >= SHORTEST:
            self._keys = sorted({*self._keys, key, key.replace("/", "\\/")}, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, MASK)
        return text

    def hide_in(self, value: Any) -> Any:
        """A copy of a JSON value with no key in any string."""
        if isinstance(value, dict):
            return {self.hide(key): self.hide_in(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_in(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value

    def split(self, text: str) -> tuple[str, str]:
        """For streams: the part of `text` that is safe to pass on, and an ending that may be the start of a key."""
        text = self.hide(text)
        cut = len(text)
        for key in self._keys:
            start = text.find(key[0], max(0, len(text) - len(key)))
            while start != -1 and not key.startswith(text[start:]):
                start = text.find(key[0], start + 1)
            cut = cut if start == -1 else min(cut, start)
        return text[:cut], text[cut:]
