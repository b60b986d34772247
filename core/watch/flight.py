"""One request on its way through the relay, and what came back. The relay fills it in; the observer reads it later."""

from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from enum import StrEnum

from ...base.catalogue import Phrase, Words
from ..conversation.records import now
from ..protocols import protocol_at
from ..protocols.protocol import Protocol
from ..vendors.vendor import Vendor

Headers = list[tuple[str, str]]


class Answerer(StrEnum):
    """Stands where a vendor's name would, when no vendor was asked."""

    YOU = "you"
    RECORDING = "recording"
    RELAY = "toolglass"


@dataclass(frozen=True)
class Answer:
    """A reply that is given without asking a vendor."""

    by: Answerer
    status: int
    content_type: str
    chunks: list[bytes]


@dataclass(eq=False)
class Flight:
    method: str
    url: str
    headers: Headers
    content: bytes
    rest: AsyncIterator[bytes] | None = None
    """What follows `content`, in a body that is too large to keep."""
    caller: str = ""
    vendor: Vendor | None = None
    """The one that answers in place of the program's own."""
    proxy: str | None = None
    verify: bool | dict[str, str] = True
    answer: Answer | None = None
    notes: list[Phrase] = field(default_factory=list)
    edited_from: bytes | None = None
    """What the program sent, if the user then changed it."""

    started: float = field(default_factory=now)
    status: int | None = None
    reply_headers: Headers = field(default_factory=list)
    chunks: deque[tuple[float, bytes]] = field(default_factory=deque)
    """Those that the observer has not read yet, each with its time."""
    reply_bytes: int = 0
    ended: float | None = None
    error: Words | None = None
    hung_up: bool = False
    """Whether the program went away before the reply's end."""

    @property
    def protocol(self) -> Protocol | None:
        return protocol_at(self.url) if self.method == "POST" else None

    @property
    def refused(self) -> bool:
        return self.status is not None and self.status >= 400

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    @property
    def key(self) -> str:
        bearer = self.header("authorization").partition(" ")[2].strip()
        return bearer or self.header("x-api-key") or self.header("api-key")
