"""Playing a talk, beat by beat. It applies records and nothing else: no network, no key, no tool."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

from ..conversation.beats import BeatKind
from ..conversation.entries import Exchange, Message, Run
from ..conversation.records import (
    BeatsCut,
    ChunkReceived,
    Copied,
    Entry,
    ExchangeEnded,
    HeadMoved,
    Joined,
    Record,
    SettingsChanged,
    SideRequestStarted,
    Titled,
    ToolEnded,
)
from ..conversation.tree import Conversation
from ..protocols.framing import VendorError, read_reply
from .beats import Beat
from .talk import Talk, TalkFile

LONGEST_PAUSE = 2.0  # before a reply's first chunk, and wherever the speaker stopped to think
LONGEST_BEAT = 8.0  # a model on a laptop can take minutes over one reply
TYPING_SECONDS = 0.04


def waits_before(records: list[Record]) -> list[float]:
    """As recorded, but for long pauses. A beat that is still too long is quickened evenly."""
    waits = []
    for before, record in zip(records[:1] + records, records, strict=False):
        gap = max(0.0, record.at - before.at)
        streaming = isinstance(before, ChunkReceived) and isinstance(record, ChunkReceived)
        waits.append(gap if streaming else min(gap, LONGEST_PAUSE))
    haste = max(1.0, sum(waits) / LONGEST_BEAT)
    return [wait / haste for wait in waits]


class Replay:
    def __init__(self, path: Path, number: int | None = None) -> None:
        self.talk = TalkFile(path, number)
        self.speed = 1.0
        self.position = 0
        """How many beats have been shown."""
        self.recorded = self.talk.parts[0]
        """The whole of the part that is on screen."""
        self.conversation = Conversation()
        self.seek(0)

    @property
    def path(self) -> Path:
        return self.talk.path

    @property
    def beats(self) -> list[Beat]:
        return self.talk.beats

    @property
    def beat(self) -> Beat | None:
        position = min(self.position, len(self.beats))  # the editor may have cut some since the last seek
        return self.beats[position - 1] if position else None

    def seek(self, position: int, afresh: bool = False) -> None:
        """Show the first `position` beats at once. After an edit to the talk, do so `afresh`."""
        position = max(0, min(position, len(self.beats)))
        afresh = afresh or position < self.position
        self.position = position
        if self.beat:
            self._catch_up(self.beat.recorded, self.talk.span_of(self.beat)[1], afresh)
        elif self.beats:  # the settings and tools that it starts with
            part = self.beats[0].recorded
            script = enumerate(self.talk.script(part))
            self._catch_up(part, next((at for at, record in script if isinstance(record, Entry)), 0), afresh)
        else:
            self._catch_up(self.talk.parts[0], 0, afresh)

    def position_of(self, beat: Beat | None) -> int:
        """For a beat that is cut, that of the last one played before it."""
        if beat is None:
            return 0
        return sum(not each.cut for each in self.talk.all_beats[: self.talk.all_beats.index(beat) + 1])

    def start_of(self, turn: int) -> int:
        """The position at which the turn's prompt has just been shown."""
        return next((at for at, beat in enumerate(self.beats, 1) if beat.turn >= turn), len(self.beats))

    def _catch_up(self, part: Conversation, end: int, afresh: bool = False) -> None:
        if afresh or part is not self.recorded:
            self.recorded, self.conversation = part, Conversation()
        for record in self.talk.script(part)[len(self.conversation.records) : end]:
            self.conversation.apply(record)

    async def advance(self, typed: Callable[[str], None]) -> None:
        """Play the next beat with its recorded timing. If this is cancelled, the beat is completed at once."""
        if self.position == len(self.beats):
            return
        beat = self.beats[self.position]
        self.position += 1
        start, end = self.talk.span_of(beat)
        self._catch_up(beat.recorded, start)
        try:
            prompt = beat.question.text if beat.question and beat.kind is BeatKind.PROMPT else ""
            stride = len(prompt) // 50 + 1
            for length in range(stride, len(prompt) + stride, stride):
                typed(prompt[:length])
                await asyncio.sleep(TYPING_SECONDS / self.speed)
            exchange = self.conversation.exchanges[-1] if self.conversation.exchanges else None
            chunks = self._chunks(self.talk.script(beat.recorded)[start:end])
            if exchange and not exchange.ended:
                builder = exchange.protocol.builder_for(exchange.fields)
                exchange.streaming = builder.messages
                with suppress(VendorError):
                    await read_reply(chunks, builder)
            async for _ in chunks:
                pass
        finally:
            typed("")
            self._catch_up(beat.recorded, end)

    async def _chunks(self, records: list[Record]) -> AsyncIterator[str]:
        """Apply the records on time, and yield the text of those that are chunks."""
        conversation, clock = self.conversation, asyncio.get_running_loop().time
        due = clock()
        for wait, record in zip(waits_before(records), records, strict=True):
            due += wait / self.speed
            await asyncio.sleep(max(0.0, due - clock()))
            conversation.apply(record)
            if isinstance(record, ChunkReceived):
                yield record.text

    def fork(self) -> Conversation:
        """A copy of the conversation so far, with this beat's settings, to go on with live.

        It has the talk's cuts. A request still on its way is left for the live vendor.
        """
        copy, places = Conversation(), []
        unsent = self._unsent()
        for place, record in zip(self.talk.places(self.recorded), self.conversation.records, strict=False):
            # With the slip that it left gone, the jump to a corrected question goes nowhere.
            idle = isinstance(record, HeadMoved) and record.head == copy.head
            if not (idle or isinstance(record, BeatsCut | Joined) or _entry_of(record) in unsent):
                copy.apply(record)
                places.append(place)
        self._copy_cuts(copy, places)
        if copy.settings and copy.protocol not in (None, copy.settings.get("protocol")):  # after a return
            copy.apply(SettingsChanged(settings=copy.settings | {"protocol": copy.protocol}))
        copy.apply(Titled(title=self.talk.title))
        copy.apply(Copied())
        return copy

    def _unsent(self) -> set[int]:
        """A request that has no reply yet, what follows it, and the tries just before it that the talk leaves out."""
        waiting = next((each for each in self.conversation.exchanges if not each.ended), None)
        if waiting is None:
            return set()
        first = waiting.record.id
        left_out = {key for beat in self._beats_of_part if beat.cut for key in beat.entries}
        for item in reversed(self.conversation.path_to(waiting.record.parent)):
            if isinstance(item, Message | Run) or item.record.id not in left_out:
                break
            if isinstance(item, Exchange):
                first = item.record.id
        return {key for key in (*self.conversation.items, *self.conversation.requests) if key >= first}

    def _copy_cuts(self, copy: Conversation, places: list[int]) -> None:
        """Beats are matched by where their records are in the recording, since a key may differ in the copy."""
        originals = self._beats_of_part
        starts = [beat.start for beat in originals]
        keys: dict[bool, list[str]] = {True: [], False: []}
        for beat in Talk([copy]).all_beats:
            original = originals[max(0, bisect_right(starts, places[beat.start]) - 1)]
            if original.cut or beat.cut:
                keys[original.cut].append(beat.key)
        for cut, beats in keys.items():
            if beats:
                copy.apply(BeatsCut(beats=beats, cut=cut))

    @property
    def _beats_of_part(self) -> list[Beat]:
        return [beat for beat in self.talk.all_beats if beat.recorded is self.recorded]


def _entry_of(record: Record) -> int | None:
    """The id of the entry or side request that a record makes, or refers to."""
    match record:
        case Entry() | SideRequestStarted():
            return record.id
        case ChunkReceived() | ExchangeEnded():
            return record.exchange
        case ToolEnded():
            return record.run
        case HeadMoved():
            return record.head
    return None
