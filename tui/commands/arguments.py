"""Reading what follows a command's name."""

from collections.abc import Collection
from pathlib import Path

from ...base.errors import InputError
from ...base.text import printable


def one_of(word: str, choices: Collection[str]) -> str:
    if word.lower() not in choices:
        raise InputError("dialog.not-one-of", word=word, choices=list(choices))
    return word.lower()


def switch(word: str, current: bool) -> bool:
    """On or off; with no word, the opposite of what it is."""
    return one_of(word, ("on", "off")) == "on" if word else not current


def whole_number(word: str, low: int, high: int) -> int:
    if not (word.isdecimal() and len(word) < 10 and low <= int(word) <= high):
        raise InputError("dialog.give-number", low=low, high=high)
    return int(word)


def file_path(word: str) -> Path:
    """As typed, or as a terminal quotes a dropped file."""
    name = word.strip("'\"")
    if name in ("", "-") or len(name) > 1000 or printable(name) != name:
        raise InputError("dialog.give-file")
    return Path(Path.home(), name[2:]) if name.startswith("~/") else Path(name)
