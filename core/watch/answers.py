"""Replies that no vendor gave: from a recording, typed by the user, or the relay's own refusal."""

import difflib
import hashlib
import json
import re
from collections import Counter, defaultdict, deque
from urllib.parse import urlsplit

from ...base.catalogue import Words
from ...base.errors import InputError
from ...base.jsontext import Json, as_dict, as_str, dumps, encode, loads
from ...base.redaction import Secrets
from ..conversation.asides import ABOUT
from ..conversation.entries import Exchange, SideRequest
from ..conversation.patches import bytes_of, text_of
from ..conversation.records import ExchangeOutcome
from ..conversation.tree import Conversation
from ..practice import streams
from ..protocols import read_request
from ..protocols.parts import Call, plain
from ..protocols.protocol import Protocol
from .flight import Answer, Answerer, Flight

MOST_DIFFERENCE_LINES = 40
_LIKE_JSON = re.compile(r'\s*(\{|\[\s*[\[{"])')
"""Words may start with a bracket too: a link, or a footnote."""


def refusal(status: int, words: Words) -> Answer:
    """In a shape from which every SDK shows the message."""
    body = {"type": "error", "error": {"type": "toolglass_error", "message": f"toolglass: {words}"}}
    return Answer(Answerer.RELAY, status, "application/json", [encode(body)])


def typed_answer(flight: Flight, text: str) -> Answer:
    """`text` is the model's words, or its calls as {"name", "arguments"} objects."""
    request = read_request(flight.url, flight.content)
    if request is None:
        raise InputError("watch.not-for-a-model")
    protocol, body = request
    calls = [Call(streams.call_id(protocol.name, False), name, arguments) for name, arguments in _calls_in(text)]
    usage = bool(body.get("stream_options"))
    draft = streams.Draft(as_str(body.get("model")), "", "" if calls else text, calls, 0, 0, usage)
    whole, events = streams.WRITERS[protocol.name](draft)
    if body.get("stream") is True:
        return Answer(Answerer.YOU, 200, "text/event-stream", [streams.frame(event) for event in events])
    return Answer(Answerer.YOU, 200, "application/json", [encode(whole)])


def _calls_in(text: str) -> list[tuple[str, str]]:
    try:
        value = loads(text)
    except ValueError as error:
        if _LIKE_JSON.match(text):
            raise InputError("watch.broken-call", why=str(error)) from None
        return []
    given = value if isinstance(value, list) else [value]
    if not all(as_dict(call).keys() == {"name", "arguments"} for call in given):
        return []
    return [(plain(call["name"]), as_str(call["arguments"]) or dumps(call["arguments"])) for call in given]


class RecordedAnswers:
    """Matches by content, so the order in which concurrent requests arrive does not matter."""

    def __init__(self, conversations: list[Conversation], name: str, secrets: Secrets) -> None:
        self._name, self._secrets = name, secrets
        self._exchanges: list[Exchange] = []
        self._by_content: dict[bytes, deque[Exchange | SideRequest]] = defaultdict(deque)
        requests = (request for conversation in conversations for request in conversation.requests.values())
        for request in sorted(requests, key=lambda request: request.record.at):
            if not request.ended or not request.ended.status or request.ended.outcome is ExchangeOutcome.CANCELLED:
                continue
            if ABOUT in request.record.headers:  # ours, not the program's
                continue
            if isinstance(request, SideRequest):
                self._by_content[_digest(request.record.method, request.record.url, request.content)].append(request)
            elif request.record.vendor != Answerer.RELAY:
                self._exchanges.append(request)
                self._by_content[_digest_of(request.protocol, request.body)].append(request)
        if not self._by_content:
            raise InputError("watch.no-answers", name=name)
        self.unasked = {request for recorded in self._by_content.values() for request in recorded}
        """The recorded requests that the program has not made."""

    def answer(self, flight: Flight) -> Answer:
        """A request that was recorded several times gets those answers in turn, and then the last again."""
        content = bytes_of(self._secrets.hide(text_of(flight.content)))
        request = read_request(flight.url, content) if flight.protocol else None
        recorded = self._by_content.get(
            _digest_of(*request) if request else _digest(flight.method, flight.url, content)
        )
        if not recorded:
            raise self._mismatch(flight, request)
        found = recorded.popleft() if len(recorded) > 1 else recorded[0]
        self.unasked.discard(found)
        assert found.ended and found.ended.status
        content_type = found.ended.headers.get("content-type", "application/json")
        return Answer(Answerer.RECORDING, found.ended.status, content_type, [bytes_of(c.text) for c in found.chunks])

    def _mismatch(self, flight: Flight, request: tuple[Protocol, Json] | None) -> InputError:
        candidates = [exchange for exchange in self._exchanges if request and exchange.protocol is request[0]]
        if not request or not candidates:
            path = urlsplit(flight.url).path
            return InputError("watch.never-recorded", name=self._name, method=flight.method, path=path)
        new = _lines(request[1])
        wanted = Counter(new)

        def distance(exchange: Exchange) -> tuple[int, bool]:
            """The lines that only one of the two has. Of equals, one that is yet to be asked for is the likelier."""
            had = Counter(_lines(exchange.body))
            return (had - wanted).total() + (wanted - had).total(), exchange not in self.unasked

        old = _lines(min(candidates, key=distance).body)
        lines = list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]
        difference = [line[:300] for line in lines if not line.startswith("@@")][:MOST_DIFFERENCE_LINES]
        return InputError("watch.no-match", name=self._name, difference=difference)


def _lines(body: Json) -> list[str]:
    return json.dumps(body, indent=1, sort_keys=True, ensure_ascii=False).split("\n")


def _digest_of(protocol: Protocol, body: Json) -> bytes:
    return hashlib.sha256(f"{protocol.name} {json.dumps(body, sort_keys=True)}".encode()).digest()


def _digest(method: str, url: str, content: bytes) -> bytes:
    """By the path's last part alone, since the base URL may have changed."""
    return hashlib.sha256(encode([method, urlsplit(url).path.rpartition("/")[2]]) + content).digest()
