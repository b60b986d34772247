"""A conversation is its records, added up. Live, reopened or replayed, it is built by the same `apply`.

Messages, exchanges, tool runs and notes form one tree. The path to the head is the branch on screen, and the
messages on that path are the array that the next request carries. An edit starts a new branch; nothing is overwritten.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...base.catalogue import Words
from ...base.errors import InputError
from ...base.jsontext import Json, shared_length
from ...base.redaction import Secrets
from ...base.text import shorten
from ..protocols import PROTOCOLS
from ..protocols.parts import Call, Result
from .entries import Exchange, Item, Message, Note, Pair, Run, SideRequest
from .records import (
    Captioned,
    ChunkReceived,
    Entry,
    ExchangeEnded,
    ExchangeStarted,
    HeadMoved,
    MessageAdded,
    Noted,
    NoteKind,
    Origin,
    Record,
    RequestOpened,
    SettingsChanged,
    SideRequestStarted,
    Titled,
    ToolEnded,
    ToolsChanged,
    ToolStarted,
    ViewChanged,
)
from .settings import SettingValues
from .story import Step, Story


class Conversation:
    def __init__(self, records: Iterable[Record] = (), secrets: Secrets | None = None) -> None:
        self.secrets = secrets or Secrets()
        """Masked in every record as it is applied, so that nothing which reads a conversation can show one."""
        self.listeners: list[Callable[[Record], None]] = []
        self.records: list[Record] = []
        self.items: dict[int, Item] = {}
        self.exchanges: list[Exchange] = []
        """Of every branch, in the order sent."""
        self.requests: dict[int, Exchange | SideRequest] = {}
        """By id: the exchanges and the side requests."""
        self.last_sent: list[Json] = []
        """The history that the latest exchange carried."""
        self.last_text: str | None = None
        """Its bytes, if the tap has them at hand: working them out takes every patch before."""
        self.runs: list[Run] = []
        self.settings: SettingValues = {}
        self.tools: ToolsChanged | None = None
        self.opened: RequestOpened | None = None
        self.view = ViewChanged()
        self.number = 0
        """What tells it from the other conversations of its file."""
        self.title = ""
        self.captions: dict[str, str] = {}
        self.tokens = 0
        self.seconds = 0.0
        self._last_id = 0
        self._story = Story(self.path_to)
        self._walk_to(None)
        for record in records:
            self.apply(record)

    # Adding to it

    def append(self, entry: Entry) -> Item:
        """Hang a new entry under the head, and make it the head."""
        entry.id, entry.parent = self._last_id + 1, self.head
        self.apply(entry)
        return self.items[entry.id]

    def add_side_request(self, record: SideRequestStarted) -> int:
        record.id = self._last_id + 1
        self.apply(record)
        return record.id

    def add_messages(self, protocol: str, messages: Iterable[Json], origin: Origin) -> None:
        for message in messages:
            self.append(MessageAdded(protocol=protocol, message=message, origin=origin))

    def note(self, kind: NoteKind, text: Words, code: str = "") -> None:
        self.append(Noted(kind=kind, text=text, code=code))

    def move_to(self, head: int | None) -> None:
        if head != self.head:
            self.apply(HeadMoved(head=head))

    def rewrite(
        self, protocol: str, messages: list[Json], note: Noted, most: int | None = None, origin: Origin | None = None
    ) -> None:
        """Make `messages` the array, on a branch that shares all it can with this one, or at `most` so many.

        `origin` is that of the changed ones, if it is not the note's kind.
        """
        old = self.nodes
        shared = shared_length(self.unmasked_messages[:most], messages) if protocol == self.protocol else 0
        untouched = {id(node.unmasked): node.record for node in old[shared:]}
        note.source = self.head
        if shared < len(old):
            self.move_to(old[shared].record.parent)
        self.append(note)
        for message in messages[shared:]:
            if same := untouched.get(id(message)):
                self.append(replace(same, protocol=protocol, message=message, origin=Origin.COPY, at=note.at))
            else:
                self.add_messages(protocol, [message], origin or Origin(note.kind))

    def apply(self, given: Record) -> None:
        # The tap masks a stream, since a key can span its chunks.
        record = given if isinstance(given, ChunkReceived) else self.secrets.hide_in(given)
        match record:
            case ChunkReceived():
                self.requests[record.exchange].chunks.append(record)
            case Entry():
                self._enter(record, given)
            case SideRequestStarted():
                self._take_id(record.id)
                self.requests[record.id] = SideRequest(record)
            case ExchangeEnded():
                exchange = self.requests[record.exchange]
                exchange.ended = record
                if isinstance(exchange, Exchange):
                    exchange.streaming = None
                self.tokens += (record.tokens_in or 0) + (record.tokens_out or 0)
                self.seconds += exchange.seconds
            case ToolEnded():
                if not isinstance(run := self.items[record.run], Run):
                    raise KeyError(record.run)
                run.ended = record
            case HeadMoved():
                self._walk_to(record.head)
            case SettingsChanged():
                self.settings = record.settings
            case ToolsChanged():
                self.tools = record
            case RequestOpened():
                self.opened = record
            case ViewChanged():
                self.view = record
            case Titled():
                self.title = record.title
            case Captioned():
                self.captions[record.beat] = record.text
        self.records.append(record)
        for listener in self.listeners:
            listener(record)

    # Reading it

    @property
    def head(self) -> int | None:
        return self.path[-1].record.id if self.path else None

    @property
    def protocol(self) -> str | None:
        return self.nodes[-1].record.protocol if self.nodes else None

    @property
    def watched(self) -> bool:
        """Whether it is another program's."""
        return bool(self.exchanges) and self.exchanges[0].record.caller is not None

    @property
    def story(self) -> list[Step]:
        """Of this branch."""
        return self._story.of(self.path)

    @property
    def unmasked_messages(self) -> list[Json]:
        """For sending, never for showing."""
        return [node.unmasked for node in self.nodes]

    @property
    def last_exchange(self) -> Exchange | None:
        """On this branch."""
        return next((item for item in reversed(self.path) if isinstance(item, Exchange)), None)

    @property
    def mid_turn(self) -> bool:
        """Whether the model has already made a call since the last prompt."""
        return bool(self.turn_pairs)

    @property
    def open_calls(self) -> list[Pair]:
        """The calls at the end of the history that still wait for a result, unless the user removed it on purpose."""
        return [pair for pair in self._waiting if pair.result is None]

    @property
    def branches(self) -> list[Item]:
        """The last entry of each branch, oldest first."""
        parents = {item.record.parent for item in self.items.values()}
        return [item for key, item in self.items.items() if key not in parents]

    def exchange_numbered(self, number: int) -> Exchange:
        """A talk, and a copy of one, lacks the requests that it leaves out."""
        if found := next((exchange for exchange in self.exchanges if exchange.number == number), None):
            return found
        if 0 < number < self.last_number:
            raise InputError("talk.request-left-out", number=number)
        raise InputError("export.no-request", number=number, count=self.last_number)

    @property
    def last_number(self) -> int:
        return self.exchanges[-1].number if self.exchanges else 0

    def path_to(self, head: int | None) -> list[Item]:
        path = []
        while head is not None:
            path.append(self.items[head])
            head = path[-1].record.parent
        return path[::-1]

    # Keeping the branch's state

    def _take_id(self, key: int) -> None:
        if key <= self._last_id:
            raise KeyError(key)
        self._last_id = key

    def _enter(self, record: Entry, unmasked: Record) -> None:
        self._take_id(record.id)
        if record.parent != self.head:
            self._walk_to(record.parent)
        item: Item
        if isinstance(record, MessageAdded):
            assert isinstance(unmasked, MessageAdded)
            item = Message(record, unmasked.message)
            if record.origin is Origin.MODEL and (exchange := self.last_exchange):
                exchange.answered = True
            if not self.title and item.is_prompt:
                self.title = shorten(item.text, 60)
        elif isinstance(record, ExchangeStarted):
            previous = self.exchanges[-1] if self.exchanges else None
            known = (previous.fields if previous else {}) | record.changed
            fields = {key: known[key] for key in record.fields if key != PROTOCOLS[record.protocol].history_field}
            self.last_sent[record.keep :] = record.added
            self.last_text = None
            number = record.number or self.last_number + 1
            item = self.requests[record.id] = Exchange(record, number, previous, fields)
            self.exchanges.append(item)
        elif isinstance(record, ToolStarted):
            self.runs.append(item := Run(record))
        else:
            assert isinstance(record, Noted)
            item = Note(record)
        self.items[record.id] = item
        self._extend(item)

    def _walk_to(self, head: int | None) -> None:
        items = self.path_to(head)
        # New lists, so that a view can tell another branch from a longer one by identity.
        self.path: list[Item] = []
        self.nodes: list[Message] = []
        self.messages: list[Json] = []
        self.turn_pairs: list[Pair] = []
        self._by_id: dict[str, Pair] = {}
        self._waiting: list[Pair] = []
        for item in items:
            self._extend(item)

    def _extend(self, item: Item) -> None:
        self.path.append(item)
        if isinstance(item, Run):
            item.pair = self._by_id.get(item.record.call_id)
            if item.pair:
                item.pair.run = item
        elif isinstance(item, Note) and item.record.kind is NoteKind.EDIT:
            self._waiting = []
        elif isinstance(item, Message):
            if item.is_prompt:
                self.turn_pairs, self._waiting = [], []
            elif item.from_model and not (self.nodes and self.nodes[-1].from_model):
                self._waiting = []
            item.index, item.pairs = len(self.nodes), {}
            self.nodes.append(item)
            self.messages.append(item.record.message)
            self._pair_up(item)

    def _pair_up(self, message: Message) -> None:
        masked = message.unmasked is not message.record.message
        real = message.protocol.read(message.unmasked) if masked else message.parts
        for part, real_part in zip(message.parts, real, strict=False):
            if isinstance(part, Call) and isinstance(real_part, Call):
                if part.id in message.record.unparsed:
                    part = real_part = replace(part, arguments=message.record.unparsed[part.id])
                pair = message.pairs[part.id] = self._by_id[part.id] = Pair(len(self.turn_pairs) + 1, part, real_part)
                self.turn_pairs.append(pair)
                self._waiting.append(pair)
            elif isinstance(part, Result) and part.call_id in self._by_id:
                message.pairs[part.call_id] = self._by_id[part.call_id]
                message.pairs[part.call_id].result = part
