"""The one gate that bytes pass on their way to a vendor and back.

It refuses a request that holds someone else's key, masks keys in what is shown and stored, and records. It never
changes what is sent, or what a reply is built from.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, alike, as_str, encode
from ...base.redaction import Secrets, is_secret_header
from ..conversation.entries import Exchange
from ..conversation.patches import make_patch, text_of
from ..conversation.records import (
    ChunkReceived,
    ExchangeEnded,
    ExchangeOutcome,
    ExchangeStarted,
    SideRequestStarted,
    now,
)
from ..conversation.tree import Conversation
from ..protocols.protocol import Protocol
from ..protocols.reply import Reply, ReplyBuilder
from .request import Request

HIDDEN = "••••"
SHOWN_HEADERS = ("content-type", "retry-after", "x-request-id", "request-id", "x-ratelimit-", "location", "server")

Listener = Callable[[Exchange, Reply], None]


@dataclass(frozen=True)
class Sender:
    """What is known of another program's request besides its bytes."""

    vendor: str
    caller: str = ""
    notes: Sequence[Phrase] = ()


class Tap:
    """For one request: `start`, any number of `chunk`s, then `end`."""

    def __init__(self, conversation: Conversation, secrets: Secrets, listener: Listener | None = None) -> None:
        """`listener` hears of an exchange once it has ended."""
        self._conversation = conversation
        self._secrets = conversation.secrets = secrets
        self._listener = listener
        self.at: float | None = None
        """When the next thing really happened, if it is recorded later."""
        self._id = 0
        self._held = ""

    def start(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        content: bytes,
        sender: Sender,
        request: tuple[Protocol, Json] | None,
    ) -> None:
        """Another program's request: any bytes, to any path. `request` is what `read_request` makes of it."""
        conversation, text = self._conversation, self._secrets.hide(text_of(content))
        if request is None:
            record = SideRequestStarted(
                method=method, url=url, headers=_masked(headers), content=[text], at=self._now()
            )
            self._id = conversation.add_side_request(record)
            return
        started = self._started(sender.vendor, request[0], url, headers, request[1])
        started.caller, started.notes = sender.caller, list(sender.notes)
        if encode(request[1]) != content:
            started.content = make_patch(self._last_text(), text)
        self._id = conversation.append(started).record.id
        conversation.last_text = text

    def _last_text(self) -> str:
        conversation = self._conversation
        if conversation.last_text is None and conversation.exchanges:
            return text_of(conversation.exchanges[-1].content)
        return conversation.last_text or ""

    def _now(self) -> float:
        return self.at or now()

    def start_ours(self, request: Request, headers: Mapping[str, str], content: bytes, attempt: int = 1) -> None:
        """A request that toolglass built, where `content` is `encode(request.body)`."""
        self._refuse_foreign_key(request, content)
        started = self._started(request.vendor.name, request.protocol, request.url, headers, request.body)
        started.notes, started.adapted, started.attempt = list(request.notes), request.adapted, attempt
        self._id = self._conversation.append(started).record.id

    def start_aside(self, request: Request, headers: Mapping[str, str], content: bytes) -> None:
        """One of ours that is no part of the chat."""
        self._refuse_foreign_key(request, content)
        self.start("POST", request.url, headers, content, Sender(request.vendor.name), None)

    def _refuse_foreign_key(self, request: Request, content: bytes) -> None:
        foreign = self._secrets.apart_from(request.vendor.secrets)
        if foreign.found_in(content):
            raise InputError(
                "vendor.foreign-key", place=_place_of_key(request, foreign), vendor=request.vendor.title_words
            )

    def show_growing(self, builder: ReplyBuilder) -> None:
        """Let the views read the reply while it streams."""
        if isinstance(exchange := self._conversation.requests[self._id], Exchange):
            exchange.streaming = lambda: self._secrets.hide_in(builder.messages())

    def chunk(self, text: str) -> None:
        safe, self._held = self._secrets.split(self._held + text)
        self._record_chunk(safe)

    def end(
        self, reply: Reply, headers: Mapping[str, str], cancelled: bool = False, retry_in: float | None = None
    ) -> None:
        self._record_chunk(self._held)
        outcome = ExchangeOutcome.ERROR if reply.error else ExchangeOutcome.OK
        self._conversation.apply(
            ExchangeEnded(
                exchange=self._id,
                outcome=ExchangeOutcome.CANCELLED if cancelled else outcome,
                status=reply.status,
                headers={name: value for name, value in headers.items() if name.lower().startswith(SHOWN_HEADERS)},
                error=None if cancelled else reply.error,
                finish=reply.finish,
                tokens_in=reply.tokens_in,
                tokens_out=reply.tokens_out,
                repairs=reply.repairs,
                partial=reply.messages if reply.error or cancelled or reply.blank else [],
                retry_in=retry_in,
                at=self._now(),
            )
        )
        if self._listener and isinstance(exchange := self._conversation.requests[self._id], Exchange):
            self._listener(exchange, reply)

    def _record_chunk(self, text: str) -> None:
        if text:
            self._conversation.apply(ChunkReceived(exchange=self._id, text=text, at=self._now()))

    def _started(
        self, vendor: str, protocol: Protocol, url: str, headers: Mapping[str, str], body: Json
    ) -> ExchangeStarted:
        """Each request repeats the history, so only its difference from the previous request is stored."""
        conversation, messages = self._conversation, body[protocol.history_field]
        before = conversation.exchanges[-1].fields if conversation.exchanges else {}
        fields = self._secrets.hide_in({key: value for key, value in body.items() if key != protocol.history_field})
        keep = self._keep(messages)
        return ExchangeStarted(
            vendor=vendor,
            protocol=protocol.name,
            url=url,
            headers=_masked(headers),
            fields=list(body),
            changed={key: value for key, value in fields.items() if not (key in before and alike(before[key], value))},
            keep=keep,
            added=messages[keep:],
            at=self._now(),
        )

    def _keep(self, messages: list[Json]) -> int:
        """How many messages the previous request carried too."""
        sent = self._conversation.last_sent
        for at, (old, new) in enumerate(zip(sent, messages, strict=False)):
            if old is not new:
                if not alike(old, shown := self._secrets.hide_in(new)):
                    return at
                sent[at] = shown  # a reopened chat has copies, which are slow to compare
        return min(len(sent), len(messages))


def _masked(headers: Mapping[str, str]) -> dict[str, str]:
    """By name, since a key that we were never told of, or took for a placeholder, must not show either."""

    def hidden(value: str) -> str:
        return f"Bearer {HIDDEN}" if value.startswith("Bearer ") else HIDDEN

    return {name: hidden(value) if is_secret_header(name, value) else value for name, value in headers.items()}


def _place_of_key(request: Request, secrets: Secrets) -> Phrase:
    body, protocol = request.body, request.protocol
    for tool in protocol.read_offer(body).definitions:
        if secrets.found_in(encode(tool)):
            return phrase("vendor.place-tool", name=secrets.hide(as_str(tool.get("name"))))
    for index, message in enumerate(body.get(protocol.history_field, ())):
        if secrets.found_in(encode(message)):
            return phrase("vendor.place-message", index=index)
    name = next((key for key in body if secrets.found_in(encode({key: body[key]}))), "")
    return phrase("vendor.place-field", name=secrets.hide(name))
