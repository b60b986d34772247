"""The things that a conversation is made of, each gathered from its records."""

from dataclasses import dataclass, field
from functools import cached_property

from ...base.jsontext import Json, encode
from ..protocols import PROTOCOLS
from ..protocols.parts import Call, Part, Result, Text
from ..protocols.protocol import Fold, Protocol
from .records import ChunkReceived, ExchangeEnded, ExchangeStarted, MessageAdded, Noted, ToolEnded, ToolStarted


@dataclass(eq=False)
class Message:
    record: MessageAdded
    index: int = 0
    """Its place in the messages array."""
    pairs: dict[str, "Pair"] = field(default_factory=dict)
    """By call id: the calls that it makes or answers."""

    @cached_property
    def parts(self) -> list[Part]:
        return PROTOCOLS[self.record.protocol].read(self.record.message)

    @cached_property
    def is_prompt(self) -> bool:
        return self.record.message.get("role") == "user" and not any(isinstance(p, Result) for p in self.parts)

    @property
    def from_model(self) -> bool:
        message = self.record.message
        return message.get("role") == "assistant" or message.get("type") in ("function_call", "reasoning")

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))


@dataclass(eq=False)
class Exchange:
    """One HTTP request and what came back."""

    record: ExchangeStarted
    number: int
    previous: "Exchange | None" = field(repr=False)
    fields: Json
    """The body without its history."""
    chunks: list[ChunkReceived] = field(default_factory=list)
    ended: ExchangeEnded | None = None
    fold: Fold | None = None
    """The reply while it streams."""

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
        return {key: self.messages if key == self.protocol.array else self.fields[key] for key in self.record.fields}

    @property
    def content(self) -> bytes:
        """The exact bytes that were sent."""
        return encode(self.body)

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
    run: Run | None = None
    result: Result | None = None


Item = Message | Exchange | Run | Note
