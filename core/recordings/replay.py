"""Playing a recording back, beat by beat. It applies records and nothing else: no network, no key, no tool."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...base.errors import InputError
from ...base.files import nothing, write_file
from ..conversation.beats import Beat, BeatKind, beats_of
from ..conversation.entries import Exchange, Message, SideRequest
from ..conversation.patches import Patch, text_of
from ..conversation.records import (
    Captioned,
    ChunkReceived,
    Entry,
    ExchangeEnded,
    ExchangeStarted,
    HeadMoved,
    Noted,
    Origin,
    Record,
    ToolEnded,
)
from ..conversation.story import step_of
from ..conversation.tree import Conversation
from ..protocols.framing import VendorError, read_reply
from .file import choose_conversation, read_conversations, write_records
from .library import append_record
from .recorder import new_path

DEMO = Path(__file__).with_name("demo.jsonl")
LONGEST_PAUSE = 2.0  # before a reply's first chunk, and wherever the speaker stopped to think
TYPING_SECONDS = 0.04


class Replay:
    def __init__(self, path: Path, number: int | None = None) -> None:
        self.path = DEMO if str(path) == "demo" and not path.is_file() else path
        conversations = read_conversations(self.path)
        self.recorded, self.others = choose_conversation(conversations, path, number)
        self._in_place = self.path != DEMO and not self.recorded.watched
        self._script = list(_good_run(self.recorded))
        whole = Conversation(self._script)
        self.beats = beats_of(map(step_of, whole.items.values()))
        if not self.beats:
            raise InputError("recording.empty", path=path)
        self._ends = self._find_ends()
        self.speed = 1.0
        self.seek(0)

    @property
    def beat(self) -> Beat | None:
        return self.beats[self.position - 1] if self.position else None

    @property
    def caption(self) -> str:
        captions = self.recorded.captions
        return self.beat.caption(captions) if self.beat else captions.get("0", "")

    def seek(self, position: int) -> None:
        """Show the first `position` beats at once."""
        self.position = max(0, min(position, len(self.beats)))
        self.conversation = Conversation(self._script[: self._ends[self.position]])

    def start_of(self, turn: int) -> int:
        """The position at which the turn's prompt has just been shown."""
        return next(at for at, beat in enumerate(self.beats, 1) if beat.turn >= turn)

    async def advance(self, typed: Callable[[str], None]) -> None:
        """Play the next beat with its recorded timing. If this is cancelled, the beat is completed at once."""
        if self.position == len(self.beats):
            return
        self.position += 1
        beat, conversation = self.beats[self.position - 1], self.conversation
        try:
            prompt = "".join(i.text for i in beat.items if isinstance(i, Message) and i.record.origin is Origin.USER)
            stride = len(prompt) // 50 + 1
            for length in range(stride, len(prompt) + stride, stride):
                typed(prompt[:length])
                await asyncio.sleep(TYPING_SECONDS / self.speed)
            exchange = conversation.exchanges[-1] if conversation.exchanges else None
            chunks = self._chunks()
            if exchange and not exchange.ended:
                builder = exchange.protocol.builder_for(exchange.fields)
                exchange.streaming = builder.messages
                with suppress(VendorError):
                    await read_reply(chunks, builder)
            async for _ in chunks:
                pass
        finally:
            typed("")
            for record in self._script[len(conversation.records) : self._ends[self.position]]:
                conversation.apply(record)

    async def _chunks(self) -> AsyncIterator[str]:
        """Apply the beat's records on time, and yield the text of those that are chunks."""
        conversation, clock = self.conversation, asyncio.get_running_loop().time
        due = clock()
        records = self._script[len(conversation.records) : self._ends[self.position]]
        for before, record in zip(records[:1] + records, records, strict=False):
            gap = max(0.0, record.at - before.at)
            due += (
                gap
                if isinstance(before, ChunkReceived) and isinstance(record, ChunkReceived)
                else min(gap, LONGEST_PAUSE)
            ) / self.speed
            await asyncio.sleep(max(0.0, due - clock()))
            conversation.apply(record)
            if isinstance(record, ChunkReceived):
                yield record.text

    def fork(self) -> Conversation:
        """The conversation so far, to go on with live. A request still on its way is left for the live vendor."""
        records = self._script[: self._ends[self.position]]
        unanswered = {exchange.record.id for exchange in self.conversation.exchanges if not exchange.ended}
        cut = (at for at, record in enumerate(records) if isinstance(record, Entry) and record.id in unanswered)
        return Conversation(records[: next(cut, len(records))])

    def set_caption(self, text: str, spare: Path) -> None:
        """Saved in the recording. The demo, or a watched conversation, is first copied to the folder `spare`."""
        record = Captioned(beat=self.beat.key if self.beat else "0", text=text)
        if not self._in_place:
            self.path, self._in_place = new_path(spare), True
            write_file(self.path, write_records(self.recorded.records), nothing, private=True)
        append_record(self.path, record)
        self.recorded.apply(record)

    def _find_ends(self) -> list[int]:
        """For each position, how many records are applied. A reply's beat starts with its first chunk."""
        place = {record.id: at for at, record in enumerate(self._script) if isinstance(record, Entry)}
        starts = [place[beat.items[0].record.id] for beat in self.beats]
        for at, beat in enumerate(self.beats[1:], 1):
            if beat.kind.is_reply and self.beats[at - 1].kind is BeatKind.REQUEST:
                starts[at] = starts[at - 1] + 1
        return [*starts, len(self._script)]


def _good_run(recorded: Conversation) -> Iterator[Record]:
    """The records of the last branch, and of those that it was edited or converted from. Retried takes are left out."""
    kept: set[int] = set()
    tips = [recorded.head]
    while tips:
        fresh = [item.record for item in recorded.path_to(tips.pop()) if item.record.id not in kept]
        kept |= {record.id for record in fresh}
        tips += [record.source for record in fresh if isinstance(record, Noted) and record.source in recorded.items]
    entries = set(kept)
    kept |= {key for key, request in recorded.requests.items() if isinstance(request, SideRequest)}
    for record in recorded.records:
        if isinstance(record, ExchangeStarted) and record.id in kept:
            exchange = recorded.items[record.id]
            assert isinstance(exchange, Exchange)
            if exchange.previous and exchange.previous.record.id not in kept:  # its body is told against that one
                whole: Patch | None = None if record.content is None else [text_of(exchange.content)]
                record = replace(record, changed=exchange.fields, keep=0, added=exchange.messages, content=whole)
            yield record
        elif isinstance(record, Entry | ChunkReceived | ExchangeEnded | ToolEnded):
            owner = (
                record.id
                if isinstance(record, Entry)
                else record.run
                if isinstance(record, ToolEnded)
                else record.exchange
            )
            if owner in kept:
                yield record
        elif not isinstance(record, HeadMoved):
            yield record
    if entries and recorded.head != max(entries):
        yield HeadMoved(head=recorded.head)
