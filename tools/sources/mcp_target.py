"""What follows --mcp: a command line or a URL, and the tokens that it may hold."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from ...base.errors import InputError
from ...base.redaction import MASK, secrets_in_query

_NAMES_A_SECRET = re.compile(
    r"(?:token|key|secret|pass(?:word|wd|phrase)?|pwd|auth(?:orization)?|bearer|credentials?|cookie|sig(?:nature)?"
    r"|(?<![a-z])(?:pat|code))(?:[-_]?\d+)?$",
    re.IGNORECASE,
)
_NAMES_AN_ID = re.compile(r"(?:id|ref|sha|commit|model|version)$", re.IGNORECASE)
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12}")
_TOKEN_SHAPED = re.compile(r"[\w.+=~-]{16,}", re.ASCII)
_URL = re.compile(r"[a-z][\w+.-]*://(?:(?P<login>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<path>[^?#]*).*", re.I)
_NAMED_VALUE = re.compile(r"""([\w-]+)["']?\s*[:=]\s*["']?(?:(?i:bearer|basic|token) )?([^\s"',;]+)""")
_SHORTEST = 4


class McpTarget:
    def __init__(
        self, given: str | list[str], env: dict[str, str] | None = None, headers: dict[str, str] | None = None
    ) -> None:
        """`given` is a URL, a command line, or a command's words."""
        self.url = ""
        self.command: list[str] = []
        self.env, self.headers = env or {}, headers or {}
        self.folder: str | None = None
        self.uses_sse = False
        self.named_by_user = False
        if isinstance(given, str) and given.strip().lower().startswith(("http://", "https://")):
            self.url = given.strip()
            self.name = self.url.split("/")[2].partition("?")[0].rpartition("@")[2]
        else:
            words = self._read_command(given) if isinstance(given, str) else given
            self.command = [os.path.expanduser(word) for word in words]  # noqa: PTH111 (Path would rewrite URLs)
            self.name = Path(self.command[0]).name
        named = [*self.env.items(), *self.headers.items(), ("", self.url), *_named_arguments(self.command[1:])]
        self.tokens = {token for name, value in named for token in _tokens(name, value) if len(token) >= _SHORTEST}

    def _read_command(self, text: str) -> list[str]:
        reader = shlex.shlex(text, posix=True)
        reader.whitespace_split, reader.commenters = True, ""
        if sys.platform == "win32":
            reader.escape = ""  # there, a backslash parts folders
        try:
            words = list(reader)
        except ValueError as error:
            raise InputError("tools.mcp-quotes", why=error) from None
        while words and (setting := words[0].partition("="))[1] and setting[0].isidentifier():
            self.env[setting[0]] = words.pop(0).partition("=")[2]
        if not words:
            raise InputError("tools.mcp-empty")
        return words

    def hide(self, complaint: str) -> str:
        """For the server's errors. There, even a password that is too short or too plain to mask everywhere goes."""
        for token in sorted(self.tokens, key=len, reverse=True):
            complaint = re.sub(rf"(?<![A-Za-z0-9]){re.escape(token)}(?![A-Za-z0-9])", MASK, complaint)
        return complaint


def _named_arguments(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each argument, with the name that it has in `--name value`, `--name=value` or `NAME=value`."""
    flag = ""
    for word in words:
        if setting := re.fullmatch(r"([\w-]+)=(.+)", word, re.DOTALL):
            yield setting[1], setting[2]
        elif not word.startswith("--"):
            yield flag, word
        flag = word if word.startswith("-") and not setting else ""


def _tokens(name: str, value: str) -> Iterator[str]:
    """A value is a token if its name says so, or if it looks random. Masking a folder or an id would spoil results."""
    if url := _URL.fullmatch(value):
        yield from _tokens_in_url(url)
    elif os.path.exists(value):  # noqa: PTH110 (Path raises for a name that is too long)
        return
    elif _NAMES_A_SECRET.search(name):
        yield from (value, re.sub(r"(?i)^(?:bearer|basic|token) +", "", value))
    elif _TOKEN_SHAPED.fullmatch(value):
        if _RANDOM_RUN.search(value) and not _NAMES_AN_ID.search(name):
            yield value
    else:  # a header, a connection string or some JSON
        for inner_name, inner in _NAMED_VALUE.findall(value):
            yield from _tokens(inner_name, inner)


def _tokens_in_url(url: re.Match[str]) -> Iterator[str]:
    user, colon, password = (url["login"] or "").partition(":")
    found: list[str] = [password] if colon else list(_tokens("", user))
    for segment in url["path"].split("/"):
        found += _tokens("", segment)
    for token in found:
        yield from (token, unquote(token))
    yield from secrets_in_query(url[0])
