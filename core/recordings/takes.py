"""Which beats a talk leaves out by itself, and which records the others need."""

from collections.abc import Iterator
from dataclasses import replace

from ..conversation.beats import BeatKind
from ..conversation.entries import Exchange, Message, Note
from ..conversation.patches import Patch, text_of
from ..conversation.records import (
    ChunkReceived,
    Entry,
    ExchangeEnded,
    ExchangeStarted,
    HeadMoved,
    MessageAdded,
    Origin,
    Record,
    ToolEnded,
)
from ..conversation.story import Story
from ..conversation.tree import Conversation
from .beats import JUMPS, Beat


def fluffed(recorded: Conversation, beats: list[Beat]) -> set[Beat]:
    """Takes that were rerun or corrected, and requests that broke off and were sent again.

    A branch on which the history was edited or broken stays, with all that led to it: that was done to be shown.
    """
    if recorded.watched:
        return set()
    edits = [beat for beat in beats if beat.kind is BeatKind.EDIT and beat.left]
    tips = [recorded.head, *(beat.head for beat in edits)]
    on_purpose = {beat.head for beat in edits}
    tips += [beat.left for beat in beats if beat.kind in JUMPS and on_purpose.intersection(_abandoned(beat))]
    good = _with_what_led_there(recorded, tips, beats)
    left_out: set[Beat] = set()
    for at, beat in enumerate(beats):
        following = beats[at + 1] if at + 1 < len(beats) else None
        follows_fluff = at > 0 and beats[at - 1] in left_out
        if beat.kind is BeatKind.RERUN:
            is_fluff = follows_fluff or (following is not None and following.head not in good)
        elif beat.kind in (BeatKind.RETURN, BeatKind.LOOK):
            is_fluff = follows_fluff
        else:
            is_fluff = beat.head not in good
        if is_fluff:
            left_out.add(beat)
        if beat.kind is BeatKind.FAILURE and following and following.kind is BeatKind.REQUEST:
            left_out |= {beats[at - 1], beat}
    return left_out


def _abandoned(jump: Beat) -> Iterator[int]:
    """The entries that were on the branch before the jump, and are not after it."""
    items, old, new = jump.recorded.items, jump.left, jump.head
    while old is not None and old != new:
        if new is not None and new > old:
            new = items[new].record.parent
        else:
            yield old
            old = items[old].record.parent


def _with_what_led_there(recorded: Conversation, tips: list[int | None], beats: list[Beat]) -> set[int]:
    """These entries, the paths to them, and the branches that those were rewritten from, but for corrected slips."""
    corrections = {beat.entries[0] for beat in beats if beat.corrects}
    found: set[int] = set()
    while tips:
        key = tips.pop()
        if key is not None and key not in found and key in recorded.items:
            found.add(key)
            item = recorded.items[key]
            tips.append(item.record.parent)
            if isinstance(item, Note) and key not in corrections:
                tips.append(item.record.source)
    return found


def entries_of_cut_turns(recorded: Conversation, beats: list[Beat]) -> set[int]:
    """With the copies that a later conversion or edit made of them. The system prompt belongs to no turn."""
    played = {beat.turn for beat in beats if not beat.cut and beat.kind not in (BeatKind.LOOK, BeatKind.CONVERSION)}
    found: set[int] = set()
    story = Story(recorded.path_to)
    for beat in beats:
        if beat.turn not in played and beat.kind is not BeatKind.CONVERSION:
            others = (Origin.SYSTEM, Origin.COPY)
            found |= {i.record.id for i in beat.items if not (isinstance(i, Message) and i.record.origin in others)}
        if not (found and beat.left and beat.entries):
            continue
        in_cut_turn = False
        for step in story.of(recorded.path_to(beat.head)):
            if isinstance(message := step.item, Message):
                is_cut = not found.isdisjoint(step.ids)
                in_cut_turn = is_cut if message.is_prompt else in_cut_turn
                untraced = len(step.ids) == 1 and message.record.origin in (Origin.COPY, Origin.CONVERTED)
                if is_cut or (in_cut_turn and untraced):
                    found.add(message.record.id)
    return found


def script_of(recorded: Conversation, beats: list[Beat]) -> Iterator[tuple[int, Record]]:
    """The records to play, each with its index in the recording.

    What was cut stays if a later beat stands on it, so that every request has the history that it really carried.
    """
    kept = _with_what_led_there(recorded, [beat.head for beat in beats if not beat.cut], beats)
    # Where the slip is not played, the corrected question is simply the question, and hangs from the note's parent.
    slips: dict[int, int | None] = {}
    for beat in beats:
        if beat.corrects and beat.left not in kept:
            above = recorded.items[beat.entries[0]].record.parent
            slips[beat.entries[0]] = slips.get(above or 0, above)
    for at, record in enumerate(recorded.records):
        match record:
            case ChunkReceived(exchange=owner) | ExchangeEnded(exchange=owner) | ToolEnded(run=owner):
                if owner in kept or owner not in recorded.items:  # a side request is on no branch
                    yield at, record
            case Entry() if record.id not in kept or record.id in slips:
                pass
            case MessageAdded(parent=int(parent), origin=Origin.EDIT) if parent in slips:
                yield at, replace(record, parent=slips[parent], origin=Origin.USER)
            case ExchangeStarted():
                exchange = recorded.items[record.id]
                assert isinstance(exchange, Exchange)
                yield at, _told_against(exchange, kept)
            case HeadMoved(head=int(head)) if head not in kept or head in slips:
                pass
            case Entry(parent=int(parent)) if parent in slips:
                yield at, replace(record, parent=slips[parent])
            case _:
                yield at, record


def _told_against(exchange: Exchange, kept: set[int]) -> ExchangeStarted:
    """A body is stored as its difference from the request before, and that one may have been cut."""
    record, keep = exchange.record, exchange.record.keep
    previous: Exchange | None = exchange.previous
    if previous is None or previous.record.id in kept:
        return record
    while previous and previous.record.id not in kept:
        keep = min(keep, previous.record.keep)
        previous = previous.previous
    whole: Patch | None = None if record.content is None else [text_of(exchange.content)]
    added = exchange.messages[keep:]
    return replace(record, changed=exchange.fields, keep=keep, added=added, content=whole, number=exchange.number)
