"""A reply, and what it takes to build one from the events of a stream."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, as_dict, as_str, dumps, parse_object
from .parts import Call, Part, Text, new_call_id

CUT_SHORT = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")


@dataclass
class Reply:
    messages: list[Json] = field(default_factory=list)
    """Ready to join the history, unless there is an error."""
    calls: list[Call] = field(default_factory=list)
    text: str = ""
    finish: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    error: Words | None = None
    repairs: list[Words] = field(default_factory=list)
    status: int | None = None
    unparsed: dict[str, str] = field(default_factory=dict)
    """Arguments, by call id, that the messages have no place for because they are not JSON."""
    adaptations: list[Phrase] = field(default_factory=list)
    """How the messages were changed so that the vendor takes them back."""

    @property
    def blank(self) -> bool:
        """No words and no calls. Some vendors refuse a history that holds such a reply."""
        return not self.calls and not self.text.strip()


class Pieces(list[str]):
    """A string that is still arriving."""


def extend(target: Json, key: str, piece: object) -> None:
    if isinstance(piece, str):
        if not isinstance(target.get(key), Pieces):
            target[key] = Pieces([as_str(target.get(key))])
        target[key].append(piece)


def joined(value: Any) -> Any:
    """A copy of `value` in which every Pieces is a string."""
    if isinstance(value, Pieces):
        # An emoji can be split between two chunks; half of one on its own becomes U+FFFD.
        return "".join(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {key: joined(item) for key, item in value.items()}
    return [joined(item) for item in value] if isinstance(value, list) else value


def error_words(body: object) -> str:
    """The vendor's own message, from any of the error shapes in use."""
    if isinstance(body, list):  # Gemini sends a list, FastAPI servers a list of details
        return "; ".join(filter(None, map(error_words, body)))
    if not isinstance(body, dict):
        return "" if body is None else str(body)
    words = next((body[key] for key in ("error", "message", "detail", "msg") if body.get(key)), None)
    message = error_words(words) or dumps(body)
    if raw := as_dict(body.get("metadata")).get("raw"):  # OpenRouter keeps the real cause here
        message += f": {error_words(parse_object(as_str(raw)) or raw)}"
    return message


class ReplyBuilder(ABC):
    """Gathers one reply. `messages` may be read at any moment, to show it growing."""

    def __init__(self, read: Callable[[Json], list[Part]], tool_names: Collection[str] = ()) -> None:
        self._read = read
        self.tool_names = tool_names
        self.reply = Reply()
        self.ended = False

    @abstractmethod
    def event(self, data: Json) -> None:
        """Take one streamed event."""

    @abstractmethod
    def whole(self, data: Json) -> None:
        """Take a reply that came as one JSON document."""

    @abstractmethod
    def messages(self) -> list[Json]:
        """The reply so far."""

    @abstractmethod
    def mend(self) -> None:
        """Make the finished reply fit to send back."""

    def repaired(self, what: Phrase) -> None:
        if what not in self.reply.repairs:
            self.reply.repairs.append(what)

    def count(self, usage: object, in_key: str = "input_tokens", out_key: str = "output_tokens") -> None:
        counts = as_dict(usage)
        if isinstance(counts.get(in_key), int):
            self.reply.tokens_in = counts[in_key]
        if isinstance(counts.get(out_key), int):
            self.reply.tokens_out = counts[out_key]

    def mend_ids(self, calls: Iterable[Json], key: str) -> None:
        seen = set()
        for call in calls:
            given = as_str(call.get(key))
            if not given.strip() or given in seen:
                call[key] = new_call_id()
                self.repaired(phrase("repair.repeated-id" if given.strip() else "repair.no-id", id=call[key]))
            seen.add(call[key])

    def finish(self) -> Reply:
        reply = self.reply
        if not reply.error and not reply.finish:
            if self.ended:
                self.repaired(phrase("repair.no-finish"))
            else:
                reply.error = phrase("reply.closed-early")
        if not reply.error:
            self.mend()
        reply.messages = self.messages()
        parts = [part for message in reply.messages for part in self._read(message)]
        reply.text = "".join(part.text for part in parts if isinstance(part, Text))
        calls = [Call(c.id, c.name, reply.unparsed.get(c.id, c.arguments)) for c in parts if isinstance(c, Call)]
        if not reply.error and reply.finish in CUT_SHORT and any(parse_object(c.arguments) is None for c in calls):
            reply.error = phrase("reply.arguments-cut")
        if not reply.error and not all(call.name for call in calls):
            reply.error = phrase("reply.nameless-call")
        reply.calls = [] if reply.error else calls
        return reply
