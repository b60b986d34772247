"""What changed between two values, and what an edit did to the history."""

from bisect import bisect
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import Enum

from ...base.jsontext import alike, dumps, encode, loads
from ...base.text import shorten
from .entries import Message, Note
from .glance import MOST_PARSED, Path
from .story import REWRITTEN
from .tree import Conversation

CONTEXT = 12


class Absent(Enum):
    """Stands for the side on which a member does not exist. None would be JSON's null."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT


@dataclass(frozen=True)
class Difference:
    path: Path
    old: object
    new: object

    @property
    def place(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path).removeprefix(".")

    def sides(self, length: int = 40) -> tuple[str, str]:
        """Before and after, or "" for an absent side. Two long texts are shown from where they part."""
        old, new = self.old, self.new
        if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > length:
            start = max(0, _shared_start(old, new) - min(CONTEXT, length // 3))
            return _excerpt(old, start, length), _excerpt(new, start, length)
        return _spelled(old, length), _spelled(new, length)

    def __str__(self) -> str:
        old, new = self.sides()
        change = f"{old} → {new}" if old and new else f"+ {new}" if new else f"− {old}"
        return f"{self.place}: {change}" if self.path else change


def _shared_start(old: str, new: str) -> int:
    """Found by halving, since a result can be megabytes long."""
    return bisect(range(min(len(old), len(new))), False, key=lambda at: old[: at + 1] != new[: at + 1])


def _excerpt(text: str, start: int, length: int) -> str:
    shown = text[start : start + length].replace("\n", "↵")
    return f"{'…' if start else ''}{shown}{'…' if start + length < len(text) else ''}" or '""'


def _spelled(value: object, length: int) -> str:
    if value is ABSENT:
        return ""
    return f'"{_excerpt(value, 0, length)}"' if isinstance(value, str) and value else shorten(dumps(value), length)


def differences(old: object, new: object, path: Path = ()) -> list[Difference]:
    """The smallest members that differ, in reading order; none only if the two are the same JSON text.

    Strings that both hold JSON, as arguments and results do, are compared by what they hold.
    """
    if old is ABSENT or new is ABSENT:
        return [Difference(path, old, new)]
    if alike(old, new):
        return []
    before, after = (held_in(old), held_in(new)) if isinstance(old, str) and isinstance(new, str) else (old, new)
    members: list[tuple[str | int, object, object]] = []
    if isinstance(before, dict) and isinstance(after, dict):
        if isinstance(old, str) and len(before) > 1 and after and before.keys().isdisjoint(after):
            return [Difference(path, before, after)]  # replaced whole, as a result is by an error
        members = [(key, before.get(key, ABSENT), after.get(key, ABSENT)) for key in before | after]
    elif isinstance(before, list) and isinstance(after, list):
        for a, b in _aligned(before, after):
            at = b if b is not None else a or 0
            members.append((at, ABSENT if a is None else before[a], ABSENT if b is None else after[b]))
    found = [difference for key, a, b in members for difference in differences(a, b, (*path, key))]
    return found or [Difference(path, old, new)]  # the same members, spelled or ordered otherwise


def held_in(text: str) -> object:
    """The object or list that a string spells, or None."""
    if len(text) > MOST_PARSED or not text[:40].lstrip().startswith(("{", "[")):
        return None
    try:
        return loads(text)
    except ValueError:
        return None


def _kind(value: object) -> Hashable:
    return (str(value.get("role")), str(value.get("type"))) if isinstance(value, dict) else None


def _aligned(old: Sequence[object], new: Sequence[object]) -> Iterator[tuple[int | None, int | None]]:
    """The indexes of each member before and after, in order. A changed member is paired with one of its kind."""
    matcher = SequenceMatcher(None, list(map(encode, old)), list(map(encode, new)))
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        for b in range(new_start, new_end):
            a = next((at for at in range(start, min(end, start + 20)) if _kind(old[at]) == _kind(new[b])), None)
            if a is not None:
                yield from ((gone, None) for gone in range(start, a))
                start = a + 1
            yield a, b
        yield from ((gone, None) for gone in range(start, end))


@dataclass(frozen=True)
class MessageChange:
    old: Message | None
    new: Message | None
    at: Message | Note
    """Its place on the new branch: the new message, or what a removed one would follow."""

    @property
    def differences(self) -> list[Difference]:
        return differences(self.old.record.message, self.new.record.message) if self.old and self.new else []


@dataclass(frozen=True)
class Edit:
    changes: list[MessageChange]
    left_behind: int = 0
    """How many later messages stay on the old branch, since the model is to answer afresh."""


def edit_of(conversation: Conversation, note: Note) -> Edit:
    """What the edit or mistake that this note opens did. Empty if the branch that it was made from is not at hand."""
    if note.record.source not in conversation.items:
        return Edit([])
    shared = set(conversation.path_to(note.record.parent))
    old = [item for item in conversation.path_to(note.record.source) if isinstance(item, Message)]
    old, new = [message for message in old if message not in shared], _written(conversation, note)
    changes: list[MessageChange] = []
    at: Message | Note = note
    for a, b in _aligned([m.record.message for m in old], [m.record.message for m in new]):
        at = at if b is None else new[b]
        if a is None or b is None or not alike(old[a].record.message, new[b].record.message):
            changes.append(MessageChange(None if a is None else old[a], None if b is None else new[b], at))
    # From the model's next reply on, what is gone from the end was not the edit itself, but follows from it.
    ends = (n for n, change in enumerate(changes) if n and change.at is at and not change.new)
    cut = next((n for n in ends if _follows_from_edit(changes[n], at)), len(changes))
    return Edit(changes[:cut], len(changes) - cut)


def _follows_from_edit(removal: MessageChange, last: Message | Note) -> bool:
    return bool(removal.old and removal.old.from_model) or (isinstance(last, Message) and last.from_model)


def _written(conversation: Conversation, note: Note) -> list[Message]:
    """A rewrite adds its messages in one go, so their ids follow the note's."""
    written: list[Message] = []
    key = note.record.id
    while isinstance(item := conversation.items.get(key + 1), Message) and item.record.parent == key:
        if item.record.origin not in REWRITTEN:
            break
        written.append(item)
        key += 1
    return written
