"""Saying the same conversation in another protocol."""

from collections import Counter
from collections.abc import Sequence

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json
from .parts import Other, Thought
from .protocol import Protocol


def convert(messages: Sequence[Json], source: Protocol, target: Protocol) -> tuple[list[Json], list[Phrase]]:
    """The new history, and what was lost on the way. The system prompt is the caller's to place."""
    parts = [part for message in messages for part in source.read(message)]
    kinds = Counter(_kind(part) for part in parts if isinstance(part, Thought | Other))
    lost = [phrase("history.lost", kind=kind, count=count) for kind, count in kinds.items()]
    return target.write(parts), lost + source.lost_in_reading(messages) + target.lost_in_writing(parts)


def _kind(part: Thought | Other) -> Words:
    return phrase("history.reasoning") if isinstance(part, Thought) else part.kind


def drop_reasoning(messages: Sequence[Json], protocol: Protocol) -> list[Json]:
    stripped = [(message, protocol.without_reasoning(message)) for message in messages]
    return [old if new == old else new for old, new in stripped if new is not None]
