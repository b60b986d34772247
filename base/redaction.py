"""Knowing the user's keys, so that they can be found in what is sent and masked in what is shown."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote, unquote_plus

from .errors import InputError

MASK = "[key hidden]"
SHORTEST = 8
_ONLY_WORDS = re.compile(r"(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})(?:[-_ ](?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12}))*")
_SECRET_NAME = re.compile(
    r"(key|token|secret|passw(or)?d|auth|authorization|credential|cookie|signature|\bsig)s?$", re.IGNORECASE
)
_ABOUT_THE_MODEL = re.compile(r"cache|stop|(^|_)(eos|bos|pad)_", re.IGNORECASE)  # prompt_cache_key, eos_token
_RANDOM = re.compile(r"^sk-|^Bearer |(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20}")
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|signature", re.IGNORECASE)
_PUBLIC_HEADER = re.compile("(version|beta|referer|title|user-agent|accept|content-type)$", re.IGNORECASE)

T = TypeVar("T")


def is_placeholder(key: str) -> bool:
    """What people give a server that wants no key: "x", "lm-studio", "not-needed". It also occurs in ordinary text."""
    return len(key) < SHORTEST or key in "01234567890" or _ONLY_WORDS.fullmatch(key) is not None


def secrets_in_json(value: object, named_secret: bool = False) -> Iterator[str]:
    """The strings that their field's name, or their own look, gives away as credentials."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secrets_in_json(item, named_secret or _is_secret_name(name))
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in_json(item, named_secret)
    elif isinstance(value, str) and (named_secret or _RANDOM.search(value)):
        yield value.removeprefix("Bearer ")


def secrets_in_query(url: str) -> Iterator[str]:
    """Each as it is written, and as a server may read it and quote it back."""
    for pair in url.partition("?")[2].split("&"):
        name, _, value = pair.partition("=")
        if value and (_is_secret_name(name) or name.lower() == "code" or _RANDOM.search(value)):
            # A value that could be an ordinary word is known by the name before it.
            yield from [pair] if is_placeholder(value) else [value, unquote(value), unquote_plus(value)]


def secrets_in_headers(headers: Mapping[str, str]) -> Iterator[str]:
    """For the headers that a user set. A gateway can call its credential anything, so few names count as harmless."""
    for name, value in headers.items():
        if not is_public_header(name):
            yield value.rpartition(" ")[2]  # without a scheme such as Bearer


def is_secret_header(name: str, value: str) -> bool:
    """For any request's headers, most of which are harmless: by the name, or by the value's look."""
    return bool(_SECRET_HEADER.search(name) or _RANDOM.search(value))


def is_public_header(name: str) -> bool:
    return _PUBLIC_HEADER.search(name) is not None


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_THE_MODEL.search(name)


def home_spellings() -> list[str]:
    """The home folder, which often holds the user's name. JSON escapes its letters, and doubles its backslashes."""
    home = str(Path.home())
    plain = [home.replace("\\", separator) for separator in ("\\", "/")] if len(home) > 1 else []
    once = [json.dumps(each, ensure_ascii=only)[1:-1] for each in plain for only in (False, True)]
    return list(dict.fromkeys([*plain, *once, *(each.replace("\\", "\\\\") for each in once)]))


def without_home(text: str, spellings: Iterable[str], measure: Callable[[str], int] = len) -> str:
    """The mask is as long as what it hides, so that nothing shifts."""
    for spelling in spellings:
        text = text.replace(spelling, "~".rjust(measure(spelling), "•"))
    return text


def with_strings(value: T, change: Callable[[str], str]) -> T:
    """JSON, a phrase or a record, with each string changed. If none differs, the very same object."""
    changed: Any
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, dict):
        changed = {change(name): with_strings(item, change) for name, item in value.items()}
    elif isinstance(value, list):
        changed = [with_strings(item, change) for item in value]
    elif is_dataclass(value):
        members = {member.name: getattr(value, member.name) for member in fields(value)}
        changed = {name: with_strings(item, change) for name, item in members.items()}
        return cast(T, value if changed == members else cast(Any, type(value))(**changed))
    else:
        return value
    return cast(T, value if changed == value else changed)


class Secrets:
    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._keys: set[str] = set()
        self._spellings: list[str] = []
        for key in keys:
            self.add(key)

    def add(self, key: str) -> None:
        if not is_placeholder(key):
            self._keys.add(key)
            in_json = json.dumps(key, ensure_ascii=False)[1:-1]
            spellings = {key, in_json, in_json.replace("/", "\\/"), quote(key, safe="", errors="replace")}
            self._spellings = sorted({*self._spellings, *spellings}, key=len, reverse=True)

    def apart_from(self, keys: Iterable[str]) -> "Secrets":
        return Secrets(self._keys.difference(keys))

    def found_in(self, content: bytes) -> bool:
        return any(spelling.encode(errors="replace") in content for spelling in self._spellings)

    def hide(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def hide_in(self, value: T) -> T:
        """JSON, a phrase or a record, with no key in any string. If it holds none, the very same object."""
        return with_strings(value, self.hide) if self._spellings else value

    def refuse(self, value: object) -> None:
        """For what the user types: turned away at once, it can still be mended."""
        if self.hide_in(value) is not value:
            raise InputError("base.holds-key")

    def split(self, text: str) -> tuple[str, str]:
        """For streams: the part of `text` that is safe to pass on, and an ending that may be the start of a key."""
        text = self.hide(text)
        cut = len(text)
        for key in self._spellings:
            start = text.find(key[0], max(0, len(text) - len(key)))
            while start != -1 and not key.startswith(text[start:]):
                start = text.find(key[0], start + 1)
            cut = cut if start == -1 else min(cut, start)
        return text[:cut], text[cut:]
