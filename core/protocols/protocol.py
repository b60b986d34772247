"""All that differs between model APIs. To add one, subclass Protocol and list it in `PROTOCOLS`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import urlsplit

from ...base.catalogue import Phrase
from ...base.jsontext import Json, as_str, dicts_in
from .offer import Offer
from .parts import Part, Result, Text, plain
from .reply import ReplyBuilder


@dataclass(eq=False, slots=True)
class RawCall:
    """A call as its message spells it, wrong types included."""

    id: str
    name: str
    arguments: object
    wire: Json
    free_text: bool = False
    """OpenAI's custom tools take any text, not JSON."""


@dataclass(eq=False, slots=True)
class RawResult:
    id: str
    content: object
    wire: Json


class ReasoningForm(StrEnum):
    """Where a history holds the model's reasoning."""

    FIELD = "field"
    ITEM = "item"
    BLOCK = "block"


class PairingRules(NamedTuple):
    """What a strict server demands of calls and their results."""

    reply_spans_messages: bool = False
    """The model's messages in a row count as one reply."""
    by_id_alone: bool = False
    """A result may come anywhere after its call."""
    results_in_user_message: bool = False
    """Results are blocks, and must lead a user message."""
    id_pattern: str | None = None
    """If set, an id must match it and be used once in the whole history, whoever the vendor is."""


class DefinitionRules(NamedTuple):
    """What a strict server demands of a tool's definition."""

    schema_key: str = "parameters"
    kind: str = "function"
    """The `type` of an ordinary tool."""
    kind_required: bool = True
    nested: bool = False
    """Whether the name and schema stand under "function"."""
    longest_name: int = 64
    schema_required: bool = False
    names_unique: bool = False
    strict_closes_objects: bool = True


class Protocol(ABC):
    name: str
    title: str
    path: str
    sdk = "openai"
    """The Python package that speaks it, which is also the name of the vendor that made it."""
    sdk_keywords: tuple[str, ...]
    """The request fields that this package surely takes as keywords."""

    history_field = "messages"
    system_field: str | None = None
    """None if the system prompt is the first message."""
    finish_field: str
    token_cap_field = "max_tokens"

    roles: tuple[str, ...] = ("system", "developer", "user", "assistant", "tool", "function")
    part_kinds: str
    """A pattern for the types of the parts that a message's content may have."""

    call_id_key = "id"
    result_id_key: str
    result_content_key = "content"
    arguments_type: type = str
    reasoning: ReasoningForm
    pairing = PairingRules()
    definitions = DefinitionRules()

    # The request

    def url(self, base: str) -> str:
        return endpoint(base, self.path)

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def write_body(self, model: str, system: str, messages: Sequence[Json], offer: Offer) -> Json:
        """Where the system prompt is a message, it must be among `messages` already."""
        body: Json = {"model": model}
        if self.system_field and system:
            body[self.system_field] = system
        body[self.history_field] = list(messages)
        if offer.definitions:
            body |= self.write_offer(offer)
        return body | self.required_fields() | {"stream": True}

    def required_fields(self) -> Json:
        return {}

    def usage_fields(self) -> Json:
        """What a request must hold for its stream to count tokens."""
        return {}

    @abstractmethod
    def write_offer(self, offer: Offer) -> Json:
        """The request fields for a non-empty offer."""

    @abstractmethod
    def read_offer(self, body: Json) -> Offer: ...

    def history_in(self, body: Json) -> object:
        """The body's history as a list, if it is in any form that this protocol allows."""
        return body.get(self.history_field)

    def continues_stored(self, body: Json) -> bool:
        """Whether earlier messages are kept on the vendor's side."""
        return False

    # The system prompt

    def system_message_of(self, messages: Sequence[Json]) -> str | None:
        """The system prompt, if it is the first message."""
        if messages and not self.system_field and messages[0].get("role") in ("system", "developer"):
            return plain(messages[0].get("content"))
        return None

    def with_system(self, messages: Sequence[Json], system: str) -> list[Json]:
        """The history under this system prompt. Where that is not a message, the history is the same."""
        present = self.system_message_of(messages)
        if self.system_field or present == system:
            return list(messages)
        rest = messages if present is None else messages[1:]
        return [*self.write([Text("system", system)] if system else []), *rest]

    # Messages. No reader raises, whatever a message holds.

    def author(self, message: Json) -> str:
        """The role, also of a message that has none: "assistant" for the model's, "tool" for a bare result."""
        return as_str(message.get("role"))

    def unknown_kinds(self, message: Json) -> list[str]:
        """The types in a message that this protocol is not known to have."""
        parts = [] if message.get("role") == "tool" else dicts_in(message.get("content"))
        kinds = (as_str(part.get("type")) for part in parts)
        return [kind for kind in kinds if kind and not re.fullmatch(self.part_kinds, kind)]

    @abstractmethod
    def raw_calls(self, message: Json) -> list[RawCall]: ...

    @abstractmethod
    def raw_results(self, message: Json) -> list[RawResult]: ...

    @abstractmethod
    def read(self, message: Json) -> list[Part]:
        """What a message says."""

    @abstractmethod
    def write(self, parts: Sequence[Part]) -> list[Json]:
        """Texts, calls and results as messages."""

    def lost_in_reading(self, messages: Sequence[Json]) -> list[Phrase]:
        """What only this protocol can say about these messages, beyond their Thought and Other parts."""
        return []

    def lost_in_writing(self, parts: Sequence[Part]) -> list[Phrase]:
        return []

    def refers_to_stored(self, message: Json) -> bool:
        """Whether it stands for messages on the vendor's side, which may be calls."""
        return False

    def stays_open(self, result: RawResult) -> bool:
        """Whether more results may follow for the same call."""
        return False

    @abstractmethod
    def without_reasoning(self, message: Json) -> Json | None:
        """The message with its reasoning taken out, or None if nothing else is left."""

    def with_ids(self, message: Json, renamed: Mapping[str, str]) -> Json:
        """The message with the ids of its calls and results replaced."""
        holders = [(call.wire, self.call_id_key, call.id) for call in self.raw_calls(message)]
        holders += [(result.wire, self.result_id_key, result.id) for result in self.raw_results(message)]
        swaps = [(wire, wire | {key: renamed[old]}) for wire, key, old in holders if old in renamed]
        return swapped(message, swaps) or message

    def with_parsable_arguments(self, message: Json) -> Json:
        """The message with {} in place of arguments that are not a JSON object."""
        return message

    def with_results(self, message: Json, change: Callable[[Result], Result | None]) -> Json | None:
        """The message with its results changed or, for None, dropped. None if nothing is left of it."""
        swaps: list[tuple[Json, Json | None]] = []
        results = [part for part in self.read(message) if isinstance(part, Result)]
        for raw, old in zip(self.raw_results(message), results, strict=False):
            if (new := change(old)) is None:
                swaps.append((raw.wire, None))
            elif new != old:
                kept = {key: value for key, value in raw.wire.items() if key != "status"}  # refused beside is_error
                swaps.append((raw.wire, kept | self.raw_results(self.write([new])[0])[0].wire))
        return swapped(message, swaps)

    # The reply

    @abstractmethod
    def reply_builder(self, tool_names: Collection[str] = ()) -> ReplyBuilder: ...

    def builder_for(self, body: Json) -> ReplyBuilder:
        return self.reply_builder({as_str(tool.get("name")) for tool in self.read_offer(body).definitions})


def endpoint(base: str, path: str) -> str:
    parts = urlsplit(base)
    return parts._replace(path=parts.path.rstrip("/") + path).geturl()


def swapped(message: Json, swaps: Sequence[tuple[Json, Json | None]]) -> Json | None:
    """A message in which objects (itself, or members of its lists) are replaced or, by None, taken out."""
    new = {id(old): replacement for old, replacement in swaps}
    if not new or id(message) in new:
        return new.get(id(message), message)
    copy = dict(message)
    for key, value in message.items():
        if isinstance(value, list) and any(id(member) in new for member in value):
            copy[key] = [kept for member in value if (kept := new.get(id(member), member)) is not None]
            if not copy[key]:
                return None
    return copy
