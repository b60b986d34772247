"""The things that a conversation is made of, each gathered from its records."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, reduce

from ...base.jsontext import Json, encode
from ..protocols import PROTOCOLS
from ..protocols.parts import Call, Part, Result, Text
from ..protocols.protocol import Protocol
from .patches import apply_patch, bytes_of, text_of
from .records import (
    ChunkReceived,
    ExchangeEnded,
    ExchangeStarted,
    MessageAdded,
    Noted,
    SideRequestStarted,
    ToolEnded,
    ToolStarted,
)


@dataclass(eq=False)
class Message:
    record: MessageAdded
    unmasked: Json = field(repr=False)
    """What is sent. It differs from the record's message only where that hides a key."""
    index: int = 0
    """Its place in the messages array."""
    pairs: dict[str, "Pair"] = field(default_factory=dict)
    """By call id: the calls that it makes or answers."""

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.record.protocol]

    @cached_property
    def parts(self) -> list[Part]:
        return self.protocol.read(self.record.message)

    @cached_property
    def is_prompt(self) -> bool:
        return self.record.message.get("role") == "user" and not any(isinstance(p, Result) for p in self.parts)

    @cached_property
    def from_model(self) -> bool:
        return self.protocol.author(self.record.message) == "assistant"

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))


@dataclass(eq=False)
class Exchange:
    """One request to a model, and what came back."""

    record: ExchangeStarted
    number: int
    previous: "Exchange | None" = field(repr=False)
    fields: Json
    """The body without its history."""
    chunks: list[ChunkReceived] = field(default_factory=list)
    ended: ExchangeEnded | None = None
    streaming: Callable[[], list[Json]] | None = None
    """While the reply streams: its messages so far."""
    answered: bool = False
    """Whether its reply joined the history."""

    @property
    def arrived(self) -> list[Json]:
        """The reply while it streams, or as far as it got if it never joined the history."""
        if self.streaming:
            return self.streaming()
        return self.ended.partial if self.ended else []

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.record.protocol]

    @property
    def carried(self) -> int:
        return self.record.keep + len(self.record.added)

    @property
    def messages(self) -> list[Json]:
        runs, wanted = [], self.carried
        exchange: Exchange | None = self
        while exchange and wanted:
            if wanted > exchange.record.keep:
                runs.append(exchange.record.added[: wanted - exchange.record.keep])
                wanted = exchange.record.keep
            exchange = exchange.previous
        return [message for run in reversed(runs) for message in run]

    @property
    def body(self) -> Json:
        return {
            key: self.messages if key == self.protocol.history_field else self.fields[key] for key in self.record.fields
        }

    @property
    def content(self) -> bytes:
        """The exact bytes that were sent."""
        patches = []
        exchange: Exchange | None = self
        while exchange and exchange.record.content is not None:
            patches.append(exchange.record.content)
            exchange = exchange.previous
        content = encode(exchange.body) if exchange else b""
        return bytes_of(reduce(apply_patch, reversed(patches), text_of(content))) if patches else content

    @property
    def response(self) -> str:
        return "".join([chunk.text for chunk in self.chunks])

    @property
    def seconds(self) -> float:
        return self.ended.at - self.record.at if self.ended else 0.0


@dataclass(eq=False)
class SideRequest:
    record: SideRequestStarted
    chunks: list[ChunkReceived] = field(default_factory=list)
    ended: ExchangeEnded | None = None

    @property
    def content(self) -> bytes:
        return bytes_of(apply_patch("", self.record.content))

    @property
    def response(self) -> str:
        return "".join([chunk.text for chunk in self.chunks])

    @property
    def seconds(self) -> float:
        return self.ended.at - self.record.at if self.ended else 0.0


@dataclass(eq=False)
class Run:
    """One call being answered on this machine."""

    record: ToolStarted
    ended: ToolEnded | None = None
    pair: "Pair | None" = field(default=None, repr=False)

    @property
    def reached_tool(self) -> bool:
        """Whether the tool's code was started. Every view and export goes by this."""
        return self.ended is None or self.ended.status.reached_tool

    @property
    def seconds(self) -> float:
        return self.ended.at - self.record.at if self.ended else 0.0


@dataclass(eq=False)
class Note:
    record: Noted


@dataclass(eq=False)
class Pair:
    """A call with its run and its result. They share a number, counted from the start of the turn."""

    number: int
    call: Call
    unmasked: Call = field(repr=False)
    run: Run | None = None
    result: Result | None = None


Item = Message | Exchange | Run | Note
