"""Reading what follows a command's name."""

import re
import shlex
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...base.errors import InputError
from ...base.text import printable
from .completion import half_width

SWITCH_WORDS = {"开": "on", "开启": "on", "打开": "on", "关": "off", "关闭": "off"}
"""The Chinese bar shows these, so people type them."""


def one_of(word: str, choices: Collection[str]) -> str:
    if word.lower() not in choices:
        raise InputError("dialog.not-one-of", word=word, choices=list(choices))
    return word.lower()


def switch(word: str, current: bool) -> bool:
    """On or off; with no word, the opposite of what it is."""
    word = SWITCH_WORDS.get(word, word)
    return one_of(word, ("on", "off")) == "on" if word else not current


def whole_number(word: str, low: int, high: int) -> int:
    if not (word.isdecimal() and len(word) < 10 and low <= int(word) <= high):
        raise InputError("dialog.give-number", low=low, high=high)
    return int(word)


def first_word(text: str) -> tuple[str, str]:
    """The word, in ordinary characters, and the rest as it was typed: a path may hold spaces."""
    word, rest = [*text.split(maxsplit=1), "", ""][:2]
    return half_width(word), rest


def file_path(word: str) -> Path:
    """As typed, or as a terminal quotes a dropped file."""
    name = _unquoted(word.strip())
    if name in ("", "-") or len(name) > 1000 or printable(name) != name:
        raise InputError("dialog.give-file")
    return Path(Path.home(), name[2:]) if name.startswith(("~/", "~\\")) else Path(name)


def _unquoted(word: str) -> str:
    if word.startswith("& '"):  # PowerShell, which doubles a quote inside quotes
        return word[3:].removesuffix("'").replace("''", "'")
    if word.startswith("file://"):
        from urllib.request import url2pathname

        return url2pathname(word.removeprefix("file://").removeprefix("localhost"))
    if sys.platform != "win32" and re.search(r"\\[^\w.]", word):  # any other backslash parts folders, as on Windows
        with suppress(ValueError):  # an open quote, or several words: no shell wrote this
            (word,) = shlex.split(word)
    return word.strip("'\"“”‘’「」")
