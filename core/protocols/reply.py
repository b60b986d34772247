"""A reply, and what it takes to build one from the events of a stream."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, as_dict, as_str, dumps, parse_object
from .parts import Call, Part, Text, new_call_id

# Vendors keep adding ways for a reply to fail, so calls run only after an ending that is known to be sound.
FINISHED = (
    *("stop", "tool_calls", "function_call"),  # Chat Completions
    "completed",  # Responses
    *("end_turn", "tool_use", "stop_sequence", "pause_turn"),  # Anthropic
    *("eos", "eos_token", "end", "tool_call", "complete", "finished", "normal"),  # other servers' words for the same
)
# The server's own trouble, so that the request is worth sending again.
BROKE_DOWN = ("error", "failed", "cancelled", "network_error", "insufficient_system_resource", "abort", "aborted")
# After these, not even the words are an answer.
FAILED = (
    *("content_filter", "function_call_filter", "sensitive", "safety", "recitation", "prohibited_content"),
    *BROKE_DOWN,
    *("repetition", "refusal", "schema_enforcement_failed", "model_context_window_exceeded", "model_length"),
)
AT_TOKEN_CAP = ("length", "max_tokens", "max_output_tokens")
CUT_SHORT = (*AT_TOKEN_CAP, "model_context_window_exceeded", "model_length")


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
    error_details: Json = field(default_factory=dict)
    """The vendor's error object, for its codes."""
    repairs: list[Words] = field(default_factory=list)
    status: int | None = None
    unparsed: dict[str, str] = field(default_factory=dict)
    """Arguments, by call id, that the messages have no place for because they are not JSON."""
    adaptations: list[Phrase] = field(default_factory=list)
    """How the messages were changed so that the vendor takes them back."""

    @property
    def ending(self) -> str:
        """The finish reason as the lists above spell it. Gemini adds a colon and a cause."""
        return (self.finish or "").partition(":")[0].lower()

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


def error_object(body: object) -> Json:
    """The object that holds the message and its codes."""
    outer = as_dict(body[0] if isinstance(body, list) and body else body)
    return as_dict(outer.get("error")) or outer


class ReplyBuilder(ABC):
    """Gathers one reply. `messages` may be read at any moment, to show it growing."""

    def __init__(self, read: Callable[[Json], list[Part]], tool_names: Collection[str] = ()) -> None:
        self._read = read
        self.tool_names = tool_names
        self.reply = Reply()
        self.ended = False
        self._finish_detail = ""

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

    def stopped(self, reason: object, detail: object = None) -> None:
        """Take a finish reason. Some gateways add a plain "stop" after the real one, which must not hide it."""
        if as_str(reason) not in ("", "null") and self._finished_normally:
            self.reply.finish, self._finish_detail = as_str(reason), as_str(detail)

    def failed(self, body: object) -> None:
        self.reply.error, self.reply.error_details = error_words(body)[:2000], error_object(body)

    def spoils_words(self) -> bool:
        """For an ending that is not normal. Words that only reached the request's own token cap still stand."""
        return self.reply.ending in FAILED

    @property
    def _finished_normally(self) -> bool:
        return self.reply.finish is None or self.reply.finish.lower() in FINISHED

    def _unfinished(self) -> Phrase:
        if self._finish_detail in ("", self.reply.finish):
            return phrase("reply.unfinished", finish=self.reply.finish)
        return phrase("reply.unfinished-because", finish=self.reply.finish, detail=self._finish_detail[:2000])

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
        # Mending would turn a filtered call's missing arguments into {}, which is not what arrived.
        if not reply.error and (self._finished_normally or reply.ending in CUT_SHORT):
            self.mend()
        reply.messages = self.messages()
        parts = [part for message in reply.messages for part in self._read(message)]
        reply.text = "".join(part.text for part in parts if isinstance(part, Text))
        calls = [Call(c.id, c.name, reply.unparsed.get(c.id, c.arguments)) for c in parts if isinstance(c, Call)]
        if not reply.error and not self._finished_normally:
            if reply.ending in CUT_SHORT and any(parse_object(call.arguments) is None for call in calls):
                reply.error = phrase("reply.arguments-cut")
            elif calls or not reply.text.strip() or self.spoils_words():
                reply.error = self._unfinished()
        if not reply.error and not all(call.name for call in calls):
            reply.error = phrase("reply.nameless-call")
        reply.calls = [] if reply.error else calls
        return reply
