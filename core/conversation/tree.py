"""A conversation is its records, added up. Live, reopened or replayed, it is built by the same `apply`.

Messages, exchanges, tool runs and notes form one tree. The path to the head is the branch on screen, and the
messages on that path are the array that the next request carries. An edit starts a new branch; nothing is overwritten.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...base.jsontext import Json
from ..protocols import PROTOCOLS
from ..protocols.parts import Call, Result
from .entries import Exchange, Item, Message, Note, Pair, Run
from .records import (
    Captioned,
    ChunkReceived,
    Entry,
    ExchangeEnded,
    ExchangeStarted,
    HeadMoved,
    MessageAdded,
    Noted,
    Record,
    SettingsChanged,
    Titled,
    ToolEnded,
    ToolsChanged,
    ToolStarted,
)
from .summaries import shorten


class Conversation:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.listeners: list[Callable[[Record], None]] = []
        self.records: list[Record] = []
        self.items: dict[int, Item] = {}
        self.exchanges: list[Exchange] = []
        """Of every branch, in the order sent."""
        self.last_sent: list[Json] = []
        """The history that the latest exchange carried."""
        self.runs: list[Run] = []
        self.settings: Json = {}
        self.tools: ToolsChanged | None = None
        self.title = ""
        self.captions: dict[str, str] = {}
        self.tokens = 0
        self.seconds = 0.0
        self._last_id = 0
        self._walk_to(None)
        for record in records:
            self.apply(record)

    # Adding to it

    def append(self, entry: Entry) -> Item:
        """Hang a new entry under the head, and make it the head."""
        entry.id, entry.parent = self._last_id + 1, self.head
        self.apply(entry)
        return self.items[entry.id]

    def add_messages(self, protocol: str, messages: Iterable[Json], origin: str) -> None:
        for message in messages:
            self.append(MessageAdded(protocol=protocol, message=message, origin=origin))

    def note(self, kind: str, text: str, code: str = "") -> None:
        self.append(Noted(kind=kind, text=text, code=code))

    def move_to(self, head: int | None) -> None:
        if head != self.head:
            self.apply(HeadMoved(head=head))

    def rewrite(self, protocol: str, messages: list[Json], note: Noted) -> None:
        """Make `messages` the array, on a branch that shares all it can with the present one."""
        old, shared = self.nodes, 0
        if protocol == self.protocol:
            while shared < min(len(old), len(messages)) and old[shared].record.message == messages[shared]:
                shared += 1
        untouched = {id(node.record.message): node.record for node in old[shared:]}
        note.source = self.head
        if shared < len(old):
            self.move_to(old[shared].record.parent)
        self.append(note)
        for message in messages[shared:]:
            if same := untouched.get(id(message)):
                self.append(replace(same, protocol=protocol, origin="copy", at=note.at))
            else:
                self.add_messages(protocol, [message], note.kind)

    def apply(self, record: Record) -> None:
        match record:
            case ChunkReceived():
                self._exchange(record.exchange).chunks.append(record)
            case Entry():
                self._enter(record)
            case ExchangeEnded():
                exchange = self._exchange(record.exchange)
                exchange.ended, exchange.fold = record, None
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

    def path_to(self, head: int | None) -> list[Item]:
        path = []
        while head is not None:
            path.append(self.items[head])
            head = path[-1].record.parent
        return path[::-1]

    # Keeping the branch's state

    def _exchange(self, key: int) -> Exchange:
        if not isinstance(exchange := self.items[key], Exchange):
            raise KeyError(key)
        return exchange

    def _enter(self, record: Entry) -> None:
        if record.id <= self._last_id:
            raise KeyError(record.id)
        if record.parent != self.head:
            self._walk_to(record.parent)
        item: Item
        if isinstance(record, MessageAdded):
            item = Message(record)
            if not self.title and item.is_prompt:
                self.title = shorten(item.text, 60)
        elif isinstance(record, ExchangeStarted):
            previous = self.exchanges[-1] if self.exchanges else None
            known = (previous.fields if previous else {}) | record.changed
            fields = {key: known[key] for key in record.fields if key != PROTOCOLS[record.protocol].array}
            self.last_sent[record.keep :] = record.added
            self.exchanges.append(item := Exchange(record, len(self.exchanges) + 1, previous, fields))
        elif isinstance(record, ToolStarted):
            self.runs.append(item := Run(record))
        else:
            assert isinstance(record, Noted)
            item = Note(record)
        self.items[record.id], self._last_id = item, record.id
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
        elif isinstance(item, Note) and item.record.kind == "edit":
            self._waiting = []
        elif isinstance(item, Message):
            if item.is_prompt:
                self.turn_pairs, self._waiting = [], []
            elif item.from_model and not (self.nodes and self.nodes[-1].from_model):
                self._waiting = []
            item.index, item.pairs = len(self.nodes), {}
            self.nodes.append(item)
            self.messages.append(item.record.message)
            for part in item.parts:
                if isinstance(part, Call):
                    call = replace(part, arguments=item.record.unparsed.get(part.id, part.arguments))
                    pair = item.pairs[part.id] = self._by_id[part.id] = Pair(len(self.turn_pairs) + 1, call)
                    self.turn_pairs.append(pair)
                    self._waiting.append(pair)
                elif isinstance(part, Result) and part.call_id in self._by_id:
                    item.pairs[part.call_id] = self._by_id[part.call_id]
                    item.pairs[part.call_id].result = part
