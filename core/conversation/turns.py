"""A turn or a branch in a few words, for comparing one with another."""

import json
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from ...base.catalogue import tr
from ...base.jsontext import parse_object
from ...base.text import shorten
from ..protocols.parts import Call
from .entries import Exchange, Item, Message, Note
from .records import NoteKind, Origin


def last_turn(path: Sequence[Item]) -> list[Item]:
    """From the last prompt to the end."""
    starts = (at for at in reversed(range(len(path))) if isinstance(item := path[at], Message) and item.is_prompt)
    return list(path[next(starts, len(path)) :])


def rest_of_turn(path: Sequence[Item], start: Item) -> list[Item]:
    """From `start` up to the next prompt."""
    rest = dropwhile(lambda item: item is not start, path)
    return list(takewhile(lambda item: not (isinstance(item, Message) and item.is_prompt), rest))


def last_asking(path: Sequence[Item]) -> Item | None:
    """Where the model was last asked afresh: at a prompt, or at the end of a history that was opened."""
    for at in reversed(range(len(path))):
        item = path[at]
        if isinstance(item, Message) and item.is_prompt:
            return item
        before = path[at - 1] if at else None
        after_file = isinstance(before, Message) and before.record.origin is Origin.FILE and not before.from_model
        if isinstance(item, Note) and item.record.kind is NoteKind.EDIT and not item.record.source and after_file:
            return item
    return None


def since_asked(path: Sequence[Item]) -> list[Item]:
    """The part of the last turn that a rerun does again."""
    start = last_asking(path)
    return list(dropwhile(lambda item: item is not start, path))


def spell(call: Call) -> str:
    """A call in one canonical line, so that two calls that mean the same read the same."""
    parsed = parse_object(call.arguments)
    return f"{call.name} {call.arguments if parsed is None else json.dumps(parsed, ensure_ascii=False, sort_keys=True)}"


def outcome_of(turn: Sequence[Item]) -> list[str]:
    """What the model did in a turn, in short lines."""
    lines = []
    for item in turn:
        if isinstance(item, Message) and item.from_model:
            lines += [shorten(spell(pair.call), 160) for pair in item.pairs.values()]
            if item.text.strip():
                lines.append(f"“{shorten(item.text, 160)}”")
        elif isinstance(item, Exchange) and item.ended and item.ended.error:
            lines.append(tr("talk.error", error=shorten(str(item.ended.error), 160)))
    return lines


def describe_branch(path: Sequence[Item]) -> str:
    turn = last_turn(path)
    changes = [str(item.record.text) for item in path if isinstance(item, Note) and item.record.kind is NoteKind.EDIT]
    prompt = turn[0].text if turn and isinstance(turn[0], Message) else ""
    return " → ".join(
        filter(None, [*(shorten(c, 40) for c in changes[-1:]), shorten(prompt, 40), *outcome_of(turn)[-1:]])
    )
