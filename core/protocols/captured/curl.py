"""curl commands, as a shell, cmd.exe or a browser's "Copy as cURL" writes them. Nothing is expanded, run or opened."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ....base import limits
from ....base.errors import InputError

_SINGLE, _ANSI, _DOUBLE = r"'[^']*+'", r"\$'(?:[^'\\]++|\\.)*+'", r'"(?:[^"\\]++|\\.)*+"'
_START = re.compile(r"(?<![^\s`:(])curl(?:\.exe)?[ \t]+(?=[-\\^`$\"']|https?:|localhost|\d)")
_FOR_SHELL = re.compile(rf"(?:{_ANSI}|{_SINGLE}|{_DOUBLE}|[\\`][ \t]*\n|\\.|[^\n'\"|;])*+", re.DOTALL)
_FOR_CMD = re.compile(r"(?:\^\n\n|\^.|[^\n])*+", re.DOTALL)
_QUOTED = re.compile(rf"(?P<joins>[\\`][ \t]*\n)|\\.|{_ANSI}|{_SINGLE}|{_DOUBLE}", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-3][0-7]{2}|.)", re.DOTALL)
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)")
_DATA = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json")
_CREDENTIALS = ("-u", "--user", "--oauth2-bearer", "-b", "--cookie")


@dataclass
class Curl:
    start: int
    end: int
    url: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    data: str = ""
    fault: InputError | None = None


def curl_commands(text: str) -> Iterator[Curl]:
    at = 0
    while found := _START.search(text, at):
        for_cmd = re.match(r'[^\n]{0,2000}?(\^"|\^\n)', text[found.start() : found.start() + 2100]) is not None
        extent = (_FOR_CMD if for_cmd else _FOR_SHELL).match(text, found.start())
        assert extent
        curl = Curl(*extent.span())
        command = re.sub(r"\^\n(\n?)|\^(.)", r"\1\2", extent[0]) if for_cmd else extent[0]
        try:
            if text[curl.end : curl.end + 1] in ("'", '"'):
                raise ValueError
            _take_words(curl, _split(command))
        except ValueError:
            if re.search(r"\s(-d|--data|--json)", command):
                curl.end, curl.fault = len(text), InputError("reading.curl-unreadable")
        if curl.data == "@-" and (heredoc := _HEREDOC.search(command)):
            ending = re.compile(rf"^\s*{heredoc[1]}$|\Z", re.MULTILINE).search(text, curl.end)
            assert ending
            curl.data, curl.end = text[curl.end : ending.start()], ending.end()
        at = curl.end
        yield curl


def _split(command: str) -> list[str]:
    """Quoted text is set aside while shlex splits the rest: it knows no $'...', and crawls through a long body."""
    aside: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        text = match[0]
        if match["joins"] or text.startswith("\\"):
            return " " if match["joins"] else text
        if text.startswith("$"):
            aside.append(_ESCAPE.sub(_unescaped, text[2:-1]))
        else:
            aside.append(text[1:-1] if text.startswith("'") else re.sub(r'\\([$`"\\])|\\\n', r"\1", text[1:-1]))
        return f"\0{len(aside) - 1}\0"

    rest = _QUOTED.sub(set_aside, command.replace("\0", ""))
    if len(rest) > limits.HEADER_BYTES:
        raise ValueError
    return [re.sub("\0(\\d+)\0", lambda match: aside[int(match[1])], word) for word in shlex.split(rest)]


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16) if code[0] in "ux" else int(code, 8))
    return {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}.get(code, match[0])


def _take_words(curl: Curl, words: list[str]) -> None:
    spread: list[str] = []
    for word in words:
        joined = re.fullmatch(r"(-[dHu])(.+)|(--[a-z0-9-]+)=(.*)", word, re.DOTALL)
        spread += [part for part in joined.groups() if part is not None] if joined else [word]
    for option, value in pairwise(spread):
        if option in _DATA or re.fullmatch(r"-[sSLkvfiN]+d", option):
            curl.data = value
        elif option in ("-H", "--header"):
            name, _, content = value.partition(":")
            curl.headers[name] = content.strip()
        elif option in _CREDENTIALS:
            curl.headers[f"auth{option}"] = value.rpartition(":")[2]
        elif option not in ("-x", "--proxy", "-e", "--referer") and re.match(r"https?://|localhost|\$\S+/", value):
            curl.url = value
