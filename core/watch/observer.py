"""Turning what the relay passed into conversations. It works in the relay's quiet moments, and can never fail it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from ...base import limits
from ...base.catalogue import phrase, tr
from ...base.jsontext import Json, as_str
from ...base.redaction import secrets_in_query
from ..config.config import Config
from ..conversation.records import Noted, NoteKind, Record, now
from ..conversation.tree import Conversation
from ..doctor.live import add_reply, listen
from ..protocols import read_request
from ..protocols.protocol import Protocol
from ..vendors.tap import Sender, Tap
from ..vendors.vendor import CUSTOM, Vendor
from .attribution import vendor_of
from .flight import Answerer, Flight
from .history import catch_up, record_setup
from .matching import Matcher, Strand, prefixes
from .reading import ReplyReader

QUIET = 0.004
MOST_WAITING = 2000
OVERHEAD = 6000
"""Roughly the bytes of memory that a request takes beyond its own."""


@dataclass(eq=False)
class _Seen:
    """A flight that has been given its place."""

    strand: Strand
    request: tuple[Protocol, Json] | None
    said: list[int] = field(default_factory=list)
    tap: Tap | None = None
    reader: ReplyReader | None = None
    over: bool = False


class Observer:
    def __init__(self, config: Config, fail: Callable[[Exception], None], patience: float) -> None:
        """`fail` hears of our own bugs. After `patience` seconds a flight is read even if the relay is still busy."""
        self.strands: dict[int, Strand] = {}
        """By number, the longest idle first. Past the limit, those are dropped from memory."""
        self.begun: list[Callable[[Strand], None]] = []
        self.changed: list[Callable[[], None]] = []
        """Told of each new conversation, and of each request's start and end."""
        self.count = self.requests = self.errors = 0
        self._config, self._fail, self._patience = config, fail, patience
        self._matcher = Matcher()
        self._seen: WeakKeyDictionary[Flight, _Seen] = WeakKeyDictionary()
        self._waiting: dict[Flight, float] = {}
        self._keys: set[str] = set()
        self._size = 0
        self._last_heard = 0.0
        self._wake, self._working = asyncio.Event(), asyncio.Lock()

    # For the relay

    def learn_keys(self, flight: Flight) -> None:
        """The program's own key is masked like ours, wherever a server or the program may quote it."""
        for key in (flight.key, *secrets_in_query(flight.url)):
            if key not in self._keys:
                self._keys.add(key)
                self._config.secrets.add(key)

    def heard(self, flight: Flight) -> None:
        self._last_heard = time.monotonic()
        if not self._waiting:  # waking the observer at once would hold up the request
            asyncio.get_running_loop().call_later(QUIET, self._wake.set)
        self._waiting.setdefault(flight, self._last_heard)

    def abandoned(self, flight: Flight) -> None:
        """The program gave up while the request was held."""
        if seen := self._seen.get(flight):
            seen.strand.in_flight, seen.strand.failed = None, True
            seen.strand.conversation.note(NoteKind.INFO, phrase("watch.gave-up"))

    async def room(self) -> None:
        """Waits only while the backlog is so long that it would take all memory."""
        while len(self._waiting) > MOST_WAITING:
            await asyncio.sleep(QUIET)

    # Working through the backlog

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self._waiting:
                moment, oldest = time.monotonic(), next(iter(self._waiting.values()))
                pressing = moment - oldest > self._patience or len(self._waiting) > MOST_WAITING // 2
                if pressing or moment - self._last_heard >= QUIET:
                    await self._take_next()
                    await asyncio.sleep(0)
                else:
                    await asyncio.sleep(QUIET)

    async def drain(self) -> None:
        while self._waiting or self._working.locked():
            await self._take_next()

    async def show_held(self, flight: Flight) -> Strand | None:
        """Put a request's messages into its conversation before it is sent."""
        await self.drain()
        async with self._working:
            try:
                return (await self._place(flight)).strand
            except Exception as error:
                self._fail(error)
                return None

    async def _take_next(self) -> None:
        async with self._working:
            if self._waiting:
                del self._waiting[flight := next(iter(self._waiting))]
                try:
                    await self._advance(flight)
                except Exception as error:
                    flight.chunks.clear()
                    if seen := self._seen.get(flight):
                        seen.over, seen.strand.in_flight = True, None
                    self._fail(error)

    async def _advance(self, flight: Flight, answered: bool = False) -> None:
        """`answered`: the program has gone on from this reply, so it is whole if it has its finish reason."""
        seen = await self._place(flight)
        if seen.over:
            return
        reader = seen.reader or self._start(flight, seen)
        await reader.catch_up()
        if answered and reader.reply.finish and not reader.done:
            await reader.catch_up(stop=True)
        if reader.done:
            self._end(flight, seen, reader)

    # One flight

    async def _place(self, flight: Flight) -> _Seen:
        if flight in self._seen:
            return self._seen[flight]
        request = read_request(flight.url, flight.content) if flight.protocol and not flight.rest else None
        latest = next(reversed(self.strands.values()), None)
        if request is None:
            seen = self._seen[flight] = _Seen(latest or self._new_strand(), None)
            return seen
        protocol, body = request
        said = prefixes(protocol, body[protocol.history_field])
        for busy in self._matcher.busy_with_prefix(said):
            if isinstance(earlier := busy.in_flight, Flight) and self._seen[earlier].reader:
                await self._advance(earlier, answered=True)
        unused = latest if latest and not latest.conversation.path and not latest.in_flight else None
        strand = self._matcher.find(protocol, body, said) or unused or self._new_strand()
        seen = self._seen[flight] = _Seen(strand, request, said)
        strand.in_flight = flight
        self._matcher.sent(strand, said)
        record_setup(strand.conversation, protocol, body, self._vendor_name(flight), flight.started)
        catch_up(strand.conversation, protocol, body, flight.started)
        self._touch(strand)
        return seen

    def _start(self, flight: Flight, seen: _Seen) -> ReplyReader:
        conversation, vendor, content = seen.strand.conversation, self._vendor(flight), flight.content
        notes = list(flight.notes)
        if flight.edited_from is not None:
            notes.append(phrase("watch.you-edited"))
            if seen.request and (edited := read_request(flight.url, content)):
                seen.request = edited
                catch_up(conversation, *edited, flight.started, by_user=True)
        if flight.answer:
            notes.append(phrase(f"watch.answered-by-{flight.answer.by}"))
        if flight.rest:
            content = tr("watch.request-not-kept", mb=limits.FILE_BYTES // limits.MB).encode()
        traits = None
        if vendor and seen.request:
            traits = vendor.traits(as_str(seen.request[1].get("model")), seen.request[0].name)
        tap = seen.tap = Tap(conversation, self._config.secrets, partial(listen, conversation, traits))
        tap.at = flight.started
        sender = Sender(flight.answer.by if flight.answer else self._vendor_name(flight), flight.caller, notes)
        tap.start(flight.method, flight.url, dict(flight.headers), content, sender, seen.request)
        builder = seen.request[0].builder_for(seen.request[1]) if seen.request else None
        if builder:
            tap.show_growing(builder)
        self.requests += 1
        seen.reader = ReplyReader(flight, tap, builder)
        return seen.reader

    def _end(self, flight: Flight, seen: _Seen, reader: ReplyReader) -> None:
        assert seen.tap
        strand, reply = seen.strand, reader.reply
        seen.over = True
        reply.status, reply.error = flight.status, flight.error or reply.error
        if reader.too_large or flight.reply_bytes > limits.REPLY_BYTES:
            reply.error = phrase("watch.reply-not-kept", mb=limits.REPLY_BYTES // limits.MB)
        cancelled = flight.hung_up and not (reply.finish or flight.refused)
        if reader.builder:
            reader.builder.finish()
        seen.tap.at = flight.ended or now()
        seen.tap.end(reply, {name.lower(): value for name, value in flight.reply_headers}, cancelled)
        if flight.answer and flight.answer.by is Answerer.RELAY:
            self.errors += 1
        if seen.request:
            strand.in_flight, strand.failed = None, bool(reply.error)
            if not reply.error:
                add_reply(strand.conversation, reply)
                self._matcher.answered(strand, seen.said, seen.request[0], reply, reader.reply_id)
        size = OVERHEAD + 2 * reader.kept + max(0, 3 * len(flight.content) - strand.size)
        strand.size, self._size = strand.size + size, self._size + size
        seen.request = seen.reader = seen.tap = None
        self._touch(strand)
        self._make_room()

    def _vendor(self, flight: Flight) -> Vendor | None:
        return flight.vendor or vendor_of(flight, self._config.vendors.values())

    def _vendor_name(self, flight: Flight) -> str:
        return vendor.name if (vendor := self._vendor(flight)) else CUSTOM

    # The conversations

    def _new_strand(self) -> Strand:
        self.count += 1
        strand = self.strands[self.count] = Strand(self.count, Conversation(secrets=self._config.secrets))
        strand.conversation.listeners.append(self._count_error)
        for listener in self.begun:
            listener(strand)
        return strand

    def _count_error(self, record: Record) -> None:
        if isinstance(record, Noted) and record.kind is NoteKind.ERROR:
            self.errors += 1

    def _touch(self, strand: Strand) -> None:
        self.strands.pop(strand.number, None)
        self.strands[strand.number] = strand
        for listener in self.changed:
            listener()

    def _make_room(self) -> None:
        while self._size > limits.WATCHED_BYTES and len(self.strands) > 1:
            oldest = next(iter(self.strands.values()))
            if oldest.in_flight:
                return
            del self.strands[oldest.number]
            self._matcher.forget(oldest)
            self._size -= oldest.size
