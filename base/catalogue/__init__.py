"""Our words, in each language.

What toolglass has to say is a Phrase: a code and its values. It is stored as that, and worded only when it is shown.
The code `trace.retry` is the entry `retry` in `trace.toml`, beside this file. An entry has a template for each
language, and may have `one`, the English for a `count` of 1. Recordings hold codes, so a stored one is never renamed.
"""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "zh")
CAUSES = ("why", "fault")
"""The values that may be a library's English, which `glosses.py` translates."""
FOLDER = Path(__file__).parent

_language = LANGUAGES[0]


def use_language(lang: str) -> None:
    """Set the language of the person at the screen."""
    global _language
    _language = lang


def language() -> str:
    return _language


@contextmanager
def in_language(lang: str) -> Iterator[None]:
    before = language()
    use_language(lang)
    try:
        yield
    finally:
        use_language(before)


@dataclass(frozen=True)
class Phrase:
    code: str
    values: dict[str, Any] = field(default_factory=dict, hash=False)
    """Text, numbers, other phrases, and lists of those."""

    def __post_init__(self) -> None:
        for name, value in self.values.items():
            self.values[name] = _storable(value)

    def __str__(self) -> str:
        return self.text(_language)

    def text(self, lang: str) -> str:
        values = {name: _worded(value, lang) for name, value in self.values.items()}
        for name in CAUSES:
            if lang != LANGUAGES[0] and isinstance(cause := self.values.get(name), str):
                from .glosses import glossed

                values[name] = glossed(cause, lang)
        try:
            section, _, name = self.code.partition(".")
            entry = sections()[section]()[name]
            singular = lang == "en" and values.get("count") == 1 and "one" in entry
            return entry["one" if singular else lang].format_map(values)
        except (LookupError, ValueError, TypeError):  # a recording from a later release, or a damaged one
            return " ".join([self.code, *(f"{name}={value}" for name, value in values.items())])


Words = Phrase | str
"""A plain string is someone else's words, such as a vendor's error, and is shown as it is."""


def phrase(code: str, /, **values: object) -> Phrase:
    return Phrase(code, values)


def tr(code: str, /, **values: object) -> str:
    """The words, now, in the user's language."""
    return str(Phrase(code, values))


def is_code(code: str) -> bool:
    section, _, name = code.partition(".")
    return section in sections() and name in sections()[section]()


@cache
def sections() -> dict[str, Callable[[], dict[str, dict[str, str]]]]:
    """Each file is read on first use, to keep start-up quick."""
    return {path.stem: cache(partial(_read, path)) for path in FOLDER.glob("*.toml")}


def _read(path: Path) -> dict[str, dict[str, str]]:
    return tomllib.loads(path.read_text("utf-8"))


def _storable(value: object) -> object:
    match value:
        case {"code": str(code), "values": dict(values)}:  # as a recording holds a phrase within a phrase
            return Phrase(code, values)
        case list() | tuple():
            return [_storable(item) for item in value]
        case Exception(args=(Phrase() as said,)):
            return said
        case Phrase() | int() | float():
            return value
    return str(value)


class _Series(list[object]):
    """In a template, `{names}` joins a list with commas, and `{names:; }` with whatever follows the colon."""

    def __format__(self, separator: str) -> str:
        return (separator or ", ").join(map(str, self))


def _worded(value: object, lang: str) -> object:
    if isinstance(value, list):
        return _Series(_worded(item, lang) for item in value)
    return value.text(lang) if isinstance(value, Phrase) else value
