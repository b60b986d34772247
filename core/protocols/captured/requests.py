"""Finding the requests in what people hold: JSON, JSON Lines, a HAR file, a curl command, a log, a printed list.

Only a body is taken. Of its address, the host and path say which protocol and vendor it was for; it is never contacted.
Headers are read only to learn which keys to mask.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from ....base.catalogue import Phrase, phrase
from ....base.errors import InputError
from ....base.jsontext import Json, as_dict, as_str, dicts_in, loads
from ....base.redaction import Secrets, is_secret_header, secrets_in_query
from .. import CHAT, protocol_at, recognise
from ..protocol import Protocol
from .curl import Curl, curl_commands
from .foreign import GEMINI, foreign_form, foreign_in_print
from .printed import pieces, read_value

_MARK = re.compile(
    r"""["'](role|messages|input|contents|call_id|human|lc|part_kind)\\*["']|\b(role|messages|input|parts)="""
    r"|(Human|AI)Message\("
)
_SURE_MARK = re.compile(
    r"""\brole\\*["']?\s*[:=]\s*\\*["'](user|assistant|system|tool)\b|["'](messages|input)["']\s*:\s*\[\s*(\{|\Z)"""
)
_KEY = re.compile(r"(?i)(?:\bBearer |api[-_]key[\\'\"]*[:=] ?[\\'\"]*)([\w.~+/=-]{16,})")
_SDK_OPTIONS = ("api_key", "api_base", "base_url", "headers", "extra_headers", "extra_query", "extra_body", "timeout")
_ROW_BODIES = ("body", "params")  # in OpenAI's batches, and in Anthropic's
_MOST_QUOTINGS = 3  # JSON in a string in JSON, and so on


@dataclass(frozen=True)
class RequestFile:
    protocol: Protocol
    body: Json
    line: int = 1
    url: str = ""
    """With no user, password or query."""
    bare: bool = False
    """Whether it came as an array of messages alone."""
    row: Json | None = None
    """The batch row that holds it."""
    status: int = 0
    """That of its answer, where the file says."""

    def as_given(self, body: Json) -> object:
        """`body`, in what this request came in."""
        if self.row:
            return {key: body if key in _ROW_BODIES else value for key, value in self.row.items()}
        return body[self.protocol.history_field] if self.bare else body


@dataclass(frozen=True)
class Unreadable:
    line: int
    why: Exception
    parsed: bool = False
    """Whether it is the shape that is wrong, and not the syntax."""


@dataclass
class Requests:
    found: list[RequestFile] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    foreign: str | None = None
    """The first framework whose own form of a history was met."""
    keys: set[str] = field(default_factory=set, repr=False)
    """Those that came with them. The bodies have them masked already."""


def may_hold_request(text: str) -> bool:
    """A quick look, which most prompts fail."""
    return _MARK.search(text.replace("^", "")) is not None


def find_requests(text: str) -> Requests:
    reader = _Reader(text.replace("\r\n", "\n").replace("\r", "\n"))
    reader.read()
    return reader.requests


def why_no_request(requests: Requests, path: object) -> InputError | None:
    if requests.foreign:
        return InputError("reading.foreign", path=path, form=requests.foreign)
    if requests.unreadable:
        first = requests.unreadable[0]
        if first.parsed:
            return InputError("reading.misshapen", path=path, number=first.line, why=first.why)
        return InputError("reading.unreadable", path=path, number=first.line, why=first.why)
    return None


def choose_request(requests: Requests, path: object, number: int | None) -> tuple[RequestFile, Phrase | None]:
    """By default the first, and then with words about any others."""
    count = len(requests.found)
    if number is None:
        for at, request in enumerate(requests.found[1:], 2):
            if request.status >= 400 > requests.found[0].status:
                hint = phrase("reading.which-failed", path=path, count=count, number=at, status=request.status)
                return requests.found[0], hint
        return requests.found[0], phrase("reading.which", path=path, count=count) if count > 1 else None
    if number > count:
        raise InputError("reading.no-such-request", path=path, number=number, count=count)
    return requests.found[number - 1], None


def as_request(value: object, url: str = "") -> RequestFile | None:
    """A body, or a bare array made one, however broken its messages are."""
    if not isinstance(value, dict | list):
        return None
    protocol, body = recognise(value)
    addressed = protocol_at(url)
    if addressed and addressed.history_field in body:
        protocol = addressed
    messages = protocol.history_in(body)
    if not isinstance(messages, list) or len(dicts_in(messages)) != len(messages):
        return None
    return RequestFile(protocol, body | {protocol.history_field: messages}, url=url, bare=isinstance(value, list))


def _why_not_messages(value: object) -> InputError:
    messages = value.get("messages", value.get("input")) if isinstance(value, dict) else value
    for index, message in enumerate(messages if isinstance(messages, list) else ()):
        if isinstance(message, list):
            return InputError("reading.nested-list", index=index)
    return InputError("reading.not-messages")


def _is_history(value: object) -> bool:
    """Surely one: other JSON has lists with a "role" too."""
    return any(
        (message.get("role") in CHAT.roles and ("content" in message or "tool_calls" in message))
        or "call_id" in message
        for message in dicts_in(value)
    )


def _is_body(value: Json, url: str) -> bool:
    if _is_history(value.get("messages")) or _is_history(value.get("input")):
        return True
    if "model" not in value or "embed" in f"{url} {value['model']}":
        return False
    return bool(dicts_in(value.get("messages"))) or (isinstance(value.get("input"), str) and _may_be_chat(value, url))


def _may_be_chat(value: Json, url: str) -> bool:
    """Speech and moderation also take a model and a string."""
    return protocol_at(url) is not None or not value.keys().isdisjoint(("tools", "instructions", "reasoning"))


class _Reader:
    def __init__(self, text: str) -> None:
        self.requests = Requests()
        self._text = text
        self._breaks = [match.start() for match in re.finditer("\n", text)]
        self._line = 1
        self._keys: set[str] = set()
        self._lone_messages: list[Json] = []

    def read(self) -> None:
        try:
            whole = loads(self._text)
        except ValueError:
            self._read_text()
            return
        if entries := dicts_in(as_dict(as_dict(whole).get("log")).get("entries")):
            self._read_har(entries)
        else:
            self._move_to(len(self._text) - len(self._text.lstrip()))
            self._search(whole, "", 0, outermost=True)

    def _move_to(self, offset: int) -> None:
        self._line = bisect_left(self._breaks, offset) + 1
        self._keys = set()

    def _read_text(self) -> None:
        at = 0
        for curl in curl_commands(self._text):
            if self._is_quoted(at, curl.start):
                continue
            if not curl.data and not curl.fault:  # it sends no body, or is only a word in a sentence
                self._learn_keys(curl.url, curl.headers)
                continue
            self._read_pieces(at, curl.start)
            self._read_curl(curl)
            at = curl.end
        self._read_pieces(at, len(self._text))
        if not self.requests.found and len(self._lone_messages) > 1:  # a history, printed a message at a time
            self._add(self._lone_messages, "")

    def _is_quoted(self, start: int, offset: int) -> bool:
        """A message may talk about curl."""
        before = self._text[max(start, offset - 100_000) : offset].rpartition("\n")[2]
        return re.search(r"""["']\s*:\s*["'\[{]|=['"]""", before) is not None

    def _read_pieces(self, start: int, end: int) -> None:
        for offset, piece in pieces(self._text[start:end]):
            self._move_to(start + offset)
            self._read_piece(piece, "", 0)

    def _read_piece(self, piece: str, url: str, quotings: int) -> None:
        if not _MARK.search(piece):
            return
        if form := foreign_in_print(piece):
            self._meet(form)
            return
        try:
            value = read_value(piece)
        except ValueError as error:
            if not quotings and _SURE_MARK.search(piece):
                self._fail(error.args[0] if isinstance(error.args[0], InputError) else error, piece)
            return
        if not quotings and _is_history([value]):
            self._lone_messages.append(as_dict(value))
        self._search(value, url, quotings)

    def _read_curl(self, curl: Curl) -> None:
        self._move_to(curl.start)
        command = self._text[curl.start : curl.end]
        url = self._learn_keys(curl.url, curl.headers)
        if curl.fault and may_hold_request(command):
            self._fail(curl.fault, command)
        elif curl.data.startswith("@") and curl.data != "@-":
            self._fail(InputError("reading.curl-file", name=curl.data[1:]), command)
        elif curl.data != "@-" and (_MARK.search(curl.data) or (curl.data and protocol_at(url))):
            self._read_body(curl.data, url)

    def _read_har(self, entries: list[Json]) -> None:
        places = (match.start() for match in re.finditer(r'(?<!\\)"postData"\s*:', self._text))
        for entry in entries:
            request, status = as_dict(entry.get("request")), as_dict(entry.get("response")).get("status")
            headers = {as_str(h.get("name")): as_str(h.get("value")) for h in dicts_in(request.get("headers"))}
            if "postData" in request:
                self._move_to(next(places, 0))
            url = self._learn_keys(as_str(request.get("url")), headers)
            if _MARK.search(data := as_str(as_dict(request.get("postData")).get("text"))):
                before = len(self.requests.found)
                self._read_body(data, url, only_if_ours=True)
                self._amend(before, status=status if isinstance(status, int) else 0)

    def _amend(self, start: int, **facts: Any) -> None:
        """Adds what their surroundings say to the requests found from `start` on."""
        self.requests.found[start:] = [replace(request, **facts) for request in self.requests.found[start:]]

    def _read_body(self, data: str, url: str, only_if_ours: bool = False) -> None:
        """What was sent as it stands must be JSON."""
        try:
            self._search(loads(data), url, 0)
        except ValueError as error:
            if protocol_at(url) or not only_if_ours:
                self._fail(error, "")

    def _search(self, value: object, url: str, quotings: int, outermost: bool = False) -> None:
        """Log records and batch rows wrap a body in fields of their own."""
        if isinstance(value, str):
            if quotings < _MOST_QUOTINGS and _MARK.search(value):
                for _, piece in pieces(value):
                    self._read_piece(piece, url, quotings + 1)
        elif isinstance(value, list):
            if form := foreign_form(value):
                self._meet(form)
            elif _is_history(value):
                if any(message.get("role") != "assistant" for message in dicts_in(value)):  # or it is a reply's output
                    self._add(value, url)
            else:
                for item in value:
                    self._search(item, url, quotings)
        elif isinstance(value, dict):
            self._search_fields(value, url, quotings, outermost)

    def _search_fields(self, value: Json, url: str, quotings: int, outermost: bool) -> None:
        headers = as_dict(value.get("headers")) | as_dict(value.get("extra_headers")) | {"key": value.get("api_key")}
        url = self._learn_keys(as_str(value.get("url")), headers) or url
        if form := foreign_form(value.get("messages")):
            self._meet(form)
        elif any("parts" in content for content in dicts_in(value.get("contents"))):
            self._meet(GEMINI)
        elif _is_body(value, url):
            if outermost and "api_key" not in value and "extra_headers" not in value:
                self._add(value, url)
            else:  # an SDK's arguments
                body = {key: item for key, item in value.items() if key not in _SDK_OPTIONS}
                self._add(body | as_dict(value.get("extra_body")), url)
        elif isinstance(value.get("json_data"), dict):  # the debug log of OpenAI's and Anthropic's SDKs
            self._search(value["json_data"] | as_dict(value.get("extra_json")), url, quotings)
        elif "custom_id" in value and len(keys := value.keys() & _ROW_BODIES) == 1:
            before, key = len(self.requests.found), keys.pop()
            row = Secrets(self._keys).hide_in(value | {key: None})
            self._search(value[key], url, quotings, outermost=True)
            self._amend(before, row=row)
        elif "role" not in value:
            for item in value.values():
                self._search(item, url, quotings)

    def _learn_keys(self, url: str, headers: Mapping[str, object]) -> str:
        """Returns the URL without them."""
        keys = [as_str(value) for name, value in headers.items() if is_secret_header(name, as_str(value))]
        keys = [key.rpartition(" ")[2] for key in keys] + list(secrets_in_query(url))
        bare = ""
        with suppress(ValueError):
            parts = urlsplit(url)
            keys.append(parts.password or "")
            bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
        self._keys.update(key for key in keys if not key.startswith(("$", "%")))  # those are variables
        self.requests.keys |= self._keys
        return bare

    def _add(self, value: object, url: str) -> None:
        if request := as_request(value, url):
            self.requests.found.append(
                replace(request, body=Secrets(self._keys).hide_in(request.body), line=self._line)
            )
            self._keys = set()
        else:
            self.requests.unreadable.append(Unreadable(self._line, _why_not_messages(value), parsed=True))

    def _meet(self, form: str) -> None:
        self.requests.foreign = self.requests.foreign or form

    def _fail(self, why: Exception, text: str) -> None:
        self.requests.keys.update(_KEY.findall(text))
        self.requests.unreadable.append(Unreadable(self._line, why))
