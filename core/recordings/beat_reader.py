"""A conversation as beats, in the order in which they happened: the moments at which a speaker stops.

A story follows one branch. Beats follow the speaker, who may break the history, see it refused, and come back.
"""

from itertools import takewhile

from ..conversation.beats import BeatKind
from ..conversation.entries import Exchange, Item, Message, Note, Run
from ..conversation.records import (
    ChunkReceived,
    Entry,
    ExchangeEnded,
    ExchangeOutcome,
    HeadMoved,
    NoteKind,
    Origin,
    Record,
    SettingsChanged,
    ToolEnded,
    ToolsChanged,
    ViewChanged,
)
from ..conversation.settings import SettingValues
from ..conversation.tree import Conversation
from ..protocols.parts import Call
from .beats import FAILED, JUMPS, LEAD_TO_A_REQUEST, Beat

GLANCE_SECONDS = 2.0
"""A view that was left sooner was only passed on the way to another."""
_BEGIN_A_TAKE = (BeatKind.PROMPT, BeatKind.EDIT, BeatKind.CONVERSION, BeatKind.LOOK)
_USUAL_VIEW = ViewChanged()
_TRY_LATER = (408, 429)


class BeatReader:
    """Keeps up with a conversation as it grows."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._beats: list[Beat] = []
        self._at = 0
        """The index of the record being read."""
        self._head: int | None = None
        self._settings: SettingValues = {}
        self._view = _USUAL_VIEW
        self._questions: dict[int | None, Message | None] = {None: None}
        """By entry, the question that it comes after."""
        self._running: set[int] = set()
        self._last_entry = self._since_entry = self._toggled_at = 0

    def read(self) -> list[Beat]:
        for record in self.conversation.records[self._at :]:
            self._take(record)
            self._at += 1
        return self._beats

    def _take(self, record: Record) -> None:
        last = self._beats[-1] if self._beats else None
        if isinstance(record, HeadMoved | ViewChanged):
            self._since_entry += 1
        elif isinstance(record, SettingsChanged | ToolsChanged):
            self._toggled_at = self._at
        match record:
            case ChunkReceived() | ExchangeEnded() if last:
                self._hear(record, last)
            case Entry():
                self._enter(self.conversation.items[record.id], last)
            case ToolEnded() if last:
                self._running.discard(record.run)
                last.end = self._at + 1
            case HeadMoved():
                self._jump(record.head)
            case ViewChanged():
                self._look(record, last)
            case ToolsChanged() if last and last.kind is BeatKind.LOOK and last.view_name == "tools":
                last.settings, last.end = self._settings, self._at + 1  # it shows every edit that was made there
            case SettingsChanged():
                self._settings = record.settings
                # The switch of protocol or system prompt is recorded just after the conversion that it caused.
                if last and last.kind is BeatKind.CONVERSION and last.end == self._at:
                    last.settings, last.end = record.settings, self._at + 1

    def _key_between_entries(self) -> str:
        return f"{self._last_entry}.{self._since_entry}"

    def _begin(self, kind: BeatKind, key: str) -> Beat:
        beat = Beat(kind, key, self.conversation, self._at, self._at + 1, 1, 1, self._head, self._settings, self._view)
        beat.question = self._questions[self._head]
        if self._beats:
            last = self._beats[-1]
            beat.turn = last.turn + 1 if kind is BeatKind.PROMPT else last.turn
            self._give_take(beat)
            beat.request, beat.request_before = last.request, last.request_before
            if kind is BeatKind.PROMPT:
                beat.request, beat.request_before = None, last.request or last.request_before
        self._beats.append(beat)
        return beat

    def _give_take(self, beat: Beat) -> None:
        """A view is a take of its own, unless the take before it goes on afterwards."""
        looks = list(takewhile(lambda each: each.kind is BeatKind.LOOK, reversed(self._beats)))
        happened = self._beats[-len(looks) - 1]
        new_try = beat.kind is BeatKind.REQUEST and happened.kind in (*FAILED, BeatKind.DIAGNOSIS, BeatKind.PROMPT)
        if beat.kind in _BEGIN_A_TAKE or happened.kind in JUMPS or new_try:
            beat.take = self._beats[-1].take + 1
        else:
            for each in (*looks, beat):
                each.take = happened.take

    def _hear(self, record: ChunkReceived | ExchangeEnded, last: Beat) -> None:
        if record.exchange not in self.conversation.items:
            # A side request belongs to the beat during which it was made, but must not bring it later toggles.
            if self._toggled_at < last.end:
                last.end = self._at + 1
            return
        ours = last.request is not None and last.request.record.id == record.exchange
        if ours and last.kind is BeatKind.REQUEST:
            last = self._begin(BeatKind.REPLY, f"{record.exchange}.0")
        last.end = self._at + 1
        if isinstance(record, ExchangeEnded):
            self._running.discard(record.exchange)
            if ours and last.kind is BeatKind.REPLY and record.outcome is not ExchangeOutcome.OK:
                refused = 400 <= (record.status or 0) < 500 and record.status not in _TRY_LATER
                last.kind = BeatKind.REFUSAL if refused else BeatKind.FAILURE

    def _jump(self, head: int | None) -> None:
        left, self._head = self._head, head
        beat = self._begin(BeatKind.RETURN, self._key_between_entries())
        beat.left = left
        if beat.question and beat.question.record.id == head and _goes_back(beat):
            beat.kind = BeatKind.RERUN

    def _look(self, view: ViewChanged, last: Beat | None) -> None:
        self._view = view
        if last is None:
            return
        if self._running:
            last.view = view
            return
        if last.kind is BeatKind.LOOK and view.at - last.view.at < GLANCE_SECONDS:
            self._beats.pop()
        if not (view.shows_same(_USUAL_VIEW) or view.shows_same(self._beats[-1].view)):
            self._begin(BeatKind.LOOK, self._key_between_entries())

    def _enter(self, item: Item, last: Beat | None) -> None:
        key, parent = item.record.id, item.record.parent
        self._last_entry, self._since_entry = key, 0
        source = item.record.source if isinstance(item, Note) else None
        if last and last.kind in JUMPS:
            if source and source == last.left:  # the move was only the first step of a rewrite
                self._beats.pop()
                last = self._beats[-1] if self._beats else None
            elif (isinstance(item, Exchange) or _is_conversion(item)) and _goes_back(last):
                last.kind = BeatKind.RERUN
        kind = _kind_begun_by(item, last)
        beat = last if last and kind is None else self._begin(kind or BeatKind.NOTE, str(key))
        beat.entries.append(key)
        beat.end, beat.left = self._at + 1, source or beat.left
        beat.head = self._head = key
        self._questions[key] = self._questions[parent]
        if isinstance(item, Exchange):
            self._send(beat, item)
        elif isinstance(item, Run):
            self._running.add(key)
        elif isinstance(item, Message):
            self._add_message(beat, item)
        beat.question = self._questions[key]

    def _send(self, beat: Beat, exchange: Exchange) -> None:
        self._running = {exchange.record.id}
        beat.request_before = beat.request or beat.request_before
        beat.request = exchange
        for earlier in reversed(self._beats[-4:-1]):
            if earlier.kind not in (BeatKind.PROMPT, BeatKind.RERUN, BeatKind.CONVERSION, BeatKind.LOOK):
                break
            if earlier.kind in LEAD_TO_A_REQUEST:
                earlier.request, earlier.request_before = exchange, beat.request_before
                break

    def _add_message(self, beat: Beat, message: Message) -> None:
        if beat.kind.is_reply and message.record.origin is Origin.MODEL:
            calls = beat.kind is BeatKind.CALLS or any(isinstance(part, Call) for part in message.parts)
            beat.kind = BeatKind.CALLS if calls else BeatKind.ANSWER
        first = self.conversation.items[beat.entries[0]]
        by_mistake = isinstance(first, Note) and bool(first.record.code) and message.record.origin is Origin.EDIT
        if message.is_prompt and not by_mistake:
            self._questions[message.record.id] = message
        # One new question in place of the last, with nothing after it: the speaker put a slip right.
        old = self._questions.get(beat.left)
        beat.corrects = (
            len(beat.entries) == 2
            and message.is_prompt
            and message.record.origin is Origin.EDIT
            and not by_mistake
            and old is not None
            and old.record.parent == first.record.parent
            and not self.conversation.watched
        )
        if beat.corrects:
            beat.kind = BeatKind.PROMPT
        elif isinstance(first, Note) and beat.kind is BeatKind.PROMPT:
            beat.kind = BeatKind.EDIT


def _is_conversion(item: Item) -> bool:
    return isinstance(item, Note) and item.record.kind is NoteKind.CONVERTED


def _kind_begun_by(item: Item, last: Beat | None) -> BeatKind | None:
    """None if the entry is part of the last beat."""
    before = last.kind if last else None
    if isinstance(item, Exchange):
        return BeatKind.REQUEST
    if isinstance(item, Note):
        if item.record.source:
            return BeatKind.CONVERSION if _is_conversion(item) else BeatKind.EDIT
        if before in FAILED and item.record.code:
            return BeatKind.DIAGNOSIS
        return BeatKind.NOTE if before in (*JUMPS, BeatKind.LOOK) else None
    if isinstance(item, Run) or item.record.origin is Origin.TOOL:
        return None if before is BeatKind.RESULTS else BeatKind.RESULTS
    if item.record.origin is Origin.MODEL:
        return None if before and before.is_reply else BeatKind.REPLY
    if item.record.origin in (Origin.USER, Origin.SYSTEM):
        if last is None or before is not BeatKind.PROMPT:
            return BeatKind.PROMPT
        # A program may send several at once. A user asks again only after cancelling.
        asked = last.question is not None and last.question.record.id in last.entries
        return BeatKind.PROMPT if asked and not last.recorded.watched else None
    if last and (last.corrects or before in (BeatKind.EDIT, BeatKind.CONVERSION)):
        return None
    return BeatKind.CONVERSION if item.record.origin is Origin.CONVERTED else BeatKind.EDIT


def _goes_back(jump: Beat) -> bool:
    """Whether it lands on the branch that it left. An entry's id is larger than its parent's."""
    key = jump.left
    while key is not None and key > (jump.head or 0):
        key = jump.recorded.items[key].record.parent
    return key == jump.head
