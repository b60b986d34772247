"""What each beat of a talk has to tell. The page and the transcript both paint this, so they cannot disagree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ...base.catalogue import tr
from ...base.jsontext import as_str
from ...base.text import duration, shorten
from ..conversation.beats import BeatKind
from ..conversation.differences import edit_of
from ..conversation.entries import Exchange, Item, Message, Note, Pair, Run
from ..conversation.glance import result_glance
from ..conversation.records import NoteKind
from ..conversation.summaries import argument_values
from ..conversation.tree import Conversation
from ..protocols.parts import Call, Other, Part, Result, Text, Thought, plain
from ..recordings.beats import FAILED, Beat
from ..recordings.talk import Talk

GLANCE_LENGTH = 90
TIMED_TURNS = 4


@dataclass(frozen=True)
class Said:
    role: str
    """As on the wire, or "reasoning"."""
    text: str


@dataclass(frozen=True)
class Sent:
    exchange: Exchange

    @property
    def offer(self) -> str:
        """The tools whose definitions went with it, by name."""
        definitions = self.exchange.protocol.read_offer(self.exchange.fields).definitions
        names = ", ".join(as_str(definition.get("name")) for definition in definitions)
        return f"tools: {shorten(names, 2 * GLANCE_LENGTH)}" if definitions else ""


@dataclass(frozen=True)
class Heard:
    exchange: Exchange


@dataclass(frozen=True)
class Called:
    pair: Pair
    arguments: str
    """As the model wrote them."""


@dataclass(frozen=True)
class Returned:
    pair: Pair | None
    call_id: str
    content: str
    failed: bool
    run: Run | None

    @property
    def glance(self) -> str:
        return result_glance(self.content, self.pair.call.arguments if self.pair else "", GLANCE_LENGTH)


@dataclass(frozen=True)
class Changed:
    subject: str
    changes: list[tuple[str, str, str]]
    """The place, the old and the new. A side that does not exist is empty."""


@dataclass(frozen=True)
class Remark:
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Converted:
    """The latest calls and their results, where protocols differ most."""

    messages: list[Message]


Piece = Said | Sent | Heard | Called | Returned | Changed | Remark | Converted


@dataclass(frozen=True)
class Told:
    number: int
    """As the replay counts."""
    beat: Beat
    conversation: Conversation
    """As it stands at the beat. It grows in place, so use it before going on."""
    pieces: list[Piece]
    after_cut: bool
    """Whether beats are left out in mid-turn just before it. Unmarked, two replies would pass for one."""

    @property
    def answered_by(self) -> str:
        """Who, over which protocol, and whether the weather is made up."""
        request = self.beat.request
        protocol = request.protocol.title if request and self.beat.kind is not BeatKind.CONVERSION else ""
        samples = tr("screen.samples") if self.beat.settings.get("offline") is True else ""
        return " · ".join(filter(None, [str(self.beat.answered_by), protocol, samples]))


def tell(talk: Talk) -> Iterator[Told]:
    system = ""
    after_cuts = {beat for before, beat in pairwise(talk.all_beats) if before.cut and before.take == beat.take}
    for number, (beat, conversation) in enumerate(talk.walk(), 1):
        pieces = []
        for piece in _pieces(beat, conversation):
            if isinstance(piece, Said) and piece.role == "system":
                if piece.text == system:  # every request and every conversion repeats it
                    continue
                system = piece.text
            pieces.append(piece)
        yield Told(number, beat, conversation, pieces, beat in after_cuts)


def _pieces(beat: Beat, conversation: Conversation) -> Iterator[Piece]:
    items = beat.items_in(conversation)
    messages = [item for item in items if isinstance(item, Message)]
    request = conversation.items.get(beat.request.record.id) if beat.request else None
    if isinstance(request, Exchange) and (beat.kind.is_reply or beat.kind in FAILED):
        yield from _reply(request, joined=bool(messages))
    if beat.kind is BeatKind.LOOK:
        yield from _look(beat, conversation)
    elif beat.kind is BeatKind.CONVERSION:
        yield from (_remark(item) for item in items if isinstance(item, Note))
        yield from (piece for piece in _contents(messages) if isinstance(piece, Said) and piece.role == "system")
        yield Converted([message for message in beat.last_round(messages) if message.pairs])
    elif beat.kind is BeatKind.EDIT and isinstance(note := items[0], Note) and note.record.source in conversation.items:
        yield from (_remark(item) for item in items if isinstance(item, Note))
        yield from _edit(conversation, note)
    else:
        yield from _contents(items)


def _reply(exchange: Exchange, joined: bool) -> Iterator[Piece]:
    if exchange.ended is None:
        return
    yield Heard(exchange)
    for message in [] if joined else exchange.ended.partial:
        parts = exchange.protocol.read(message)
        yield from (Said(part.role, f"{part.text}…") for part in parts if isinstance(part, Text))


def _contents(items: Iterable[Item]) -> Iterator[Piece]:
    items = list(items)
    runs = {item.record.call_id: item for item in items if isinstance(item, Run)}
    for item in items:
        if isinstance(item, Exchange):
            if system := plain(item.fields.get(item.protocol.system_field or "", "")):
                yield Said("system", system)
            yield Sent(item)
        elif isinstance(item, Note):
            yield _remark(item)
        elif isinstance(item, Message):
            yield from filter(None, (_part(item, part, runs) for part in item.parts))
    for run in runs.values():  # the recording stops before its result was added
        yield Returned(run.pair, run.record.call_id, run.ended.result if run.ended else "", False, run)


def _part(message: Message, part: Part, runs: dict[str, Run]) -> Piece | None:
    """A result takes its run out of `runs`."""
    match part:
        case Text(role, text):
            return Said(role, text)
        case Thought(text) if text.strip():
            return Said("reasoning", text)
        case Call(call_id):
            return Called(message.pairs[call_id], message.record.unparsed.get(call_id, part.arguments))
        case Result(call_id, content, failed):
            run = runs.pop(call_id, None)
            failed = failed or bool(run and run.ended and run.ended.status.failed)
            return Returned(message.pairs.get(call_id), call_id, content, failed, run)
        case Other(kind):
            return Remark(f"[{kind}]")
    return None


def _remark(note: Note) -> Remark:
    text = " · ".join(filter(None, [note.record.code, str(note.record.text)]))
    return Remark(text, note.record.kind in (NoteKind.ERROR, NoteKind.STOP))


def _edit(conversation: Conversation, note: Note) -> Iterator[Piece]:
    for change in edit_of(conversation, note).changes:
        old, new = change.old, change.new
        if old and new:
            changes = [(each.place, *each.sides(GLANCE_LENGTH)) for each in change.differences]
            yield Changed(tr("view.message", index=new.index), changes)
        elif old:
            yield Changed(tr("view.message", index=old.index), [("", _gist(old), "")])
        elif new:
            yield from _contents([new])


def _gist(message: Message) -> str:
    gists = []
    for piece in _contents([message]):
        if isinstance(piece, Called):
            gists.append(call_gist(piece.pair))
        elif isinstance(piece, Returned):
            gists.append(f"{call_gist(piece.pair) if piece.pair else piece.call_id} → {piece.glance}")
        elif isinstance(piece, Said | Remark):
            gists.append(shorten(piece.text, GLANCE_LENGTH))
    return "; ".join(gists) or "…"


def call_gist(pair: Pair) -> str:
    return f"{shorten(pair.call.name, 64)}({argument_values(pair.call.arguments)})"


def _look(beat: Beat, conversation: Conversation) -> Iterator[Piece]:
    """The views are the terminal's. What the Timeline is turned to for, the cost of each turn, is given in figures."""
    view = beat.view_name
    yield Remark(tr("page.view", name=tr(f"screen.view-{view}")))
    if view != "timeline":
        return
    turns: list[list[Exchange | Run]] = []
    for step in conversation.story:
        if isinstance(step.item, Message) and step.item.is_prompt:
            turns.append([])
        elif isinstance(step.item, Exchange | Run) and turns:
            turns[-1].append(step.item)
    for number, turn in list(enumerate(turns, 1))[-TIMED_TURNS:]:
        if ends := [item.ended.at for item in turn if item.ended]:
            requests = tr("summary.all-requests", count=sum(isinstance(item, Exchange) for item in turn))
            time = duration(max(ends) - turn[0].record.at)
            yield Remark(f"{tr('diagram.turn', number=number).strip()} · {requests} · {time}")
