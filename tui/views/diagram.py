"""A sequence diagram that grows as things happen. No arrow ever joins the model to a tool."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from ...base.catalogue import tr
from ...base.text import shorten
from ...core.conversation.entries import Exchange, Item, Message, Note, Run
from ...core.conversation.glance import result_glance
from ...core.conversation.records import ExchangeOutcome, Manner, NoteKind
from ...core.conversation.story import Step, StepKind
from ...core.conversation.summaries import argument_values, run_summary
from ...core.conversation.toggles import changed_toggles
from ...core.protocols.parts import Call, Result
from ...tools.runner import RunStatus
from ..draw.lines import Block, Line, Span, Target, fit, pair_mark, rule, width_of, wrap
from .common import STATUS_STYLES
from .view import Scene, View
from .welcome import MODEL, PROGRAM, TOOL, USER, arrow_lines, label_room, lane_names, round_trip

TOGGLED = "warning bold reverse"
_MARKDOWN = re.compile(r"^- |(?<![\w*])(\*\*?)(?=\S)([^*\n]+)(?<=\S)\1", re.M)
"""A bullet, or stars in a pair: a lone one may be arithmetic."""
NOTE_MARKS = {NoteKind.EDIT: "✎", NoteKind.CONVERTED: "⇄", NoteKind.STOP: "■"}


@dataclass
class Arrow:
    source: int
    target: int
    label: list[Span]
    style: str
    selects: Target
    most_lines: int = 2
    toggles: list[Span] = field(default_factory=list)
    travelled: bool = True
    """False for what never went from one lane to the other. It is written between them, with no arrow."""

    def lines(self, width: int) -> list[Line]:
        room = label_room(self.source, self.target, width, arrow=self.travelled)
        label = wrap(self.label, room, target=self.selects)
        for line in label:
            line.spans[-1] = line.spans[-1]._replace(text=line.spans[-1].text.rstrip())
        if len(label) > self.most_lines:
            label = label[: self.most_lines]
            *kept, end = label[-1].spans
            ending = [*kept, end._replace(text=f"{end.text.rstrip('.')}…")]
            label[-1].spans = fit(ending, min(width_of(ending), room))
        for toggle in self.toggles:
            if label[-1].width + 1 + width_of([toggle]) <= room:
                label[-1].spans += [Span(" "), toggle]
            else:
                label += wrap([toggle], room, target=self.selects)
        return arrow_lines(self.source, self.target, label, self.style, width, "─" if self.travelled else "")


class DiagramView(View):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._counted: tuple[list[Step], int] = ([], 0)
        self._prompts: list[int] = []
        """The places of the prompts in as much of the story as was counted."""

    @property
    def _shows_sketch(self) -> bool:
        return self.scene.live and not self.scene.conversation.story

    def header(self, width: int) -> list[Line]:
        return [] if self._shows_sketch else [lane_names(width)]

    def count(self) -> int:
        return 1 if self._shows_sketch else len(self.scene.conversation.story)

    def items_of(self, index: int) -> Sequence[Item]:
        return [step.item for step in self.scene.conversation.story[index : index + 1]]

    def group(self, index: int) -> Sequence[Block]:
        if self._shows_sketch:
            return self.cached("sketch", None, lambda: [Block(round_trip)])
        story = self.scene.conversation.story
        item = story[index].item
        state: object = None
        if isinstance(item, Exchange):
            state = item.ended
        elif isinstance(item, Run):
            state = [run.ended for run in (item, *_returning(story, index))]
        elif isinstance(item, Message) and item.from_model:
            state = _reply_calls(story, index)
        return self.cached(
            item, (index, state), lambda: [Block(partial(_step_lines, story, index, self._turn_title(index)))]
        )

    def clues_in(self, index: int) -> str:
        story = self.scene.conversation.story
        if not story or isinstance(story[index].item, Note):
            return ""
        clues = [self._turn_title(index)]
        for arrow in _arrows(story, index):
            clues.append("".join(span.text for span in (*arrow.label, *arrow.toggles)))
            if isinstance(arrow.selects.value, str):
                clues.append(arrow.selects.value)
        return "\n".join(clues)

    def _turn_title(self, index: int) -> str:
        """For the rule above each prompt but the first."""
        story, (counted, length) = self.scene.conversation.story, self._counted
        if story is not counted:
            self._prompts, length = [], 0
        self._prompts += [at for at in range(length, len(story)) if story[at].kind is StepKind.PROMPT]
        self._counted = (story, len(story))
        earlier = bisect_left(self._prompts, index)
        return tr("diagram.turn", number=earlier + 1) if earlier and story[index].kind is StepKind.PROMPT else ""


def toggle_spans(story: list[Step], index: int) -> list[Span]:
    """What the request at `index` changed, against the request before it in the story."""
    request = story[index].item
    assert isinstance(request, Exchange)
    before = next((item for item in _back_from(story, index - 1) if isinstance(item, Exchange)), None)
    return [Span(f" {change} ", TOGGLED) for change in changed_toggles(before, request)]


def _back_from(story: list[Step], index: int) -> Iterator[Item]:
    return (story[at].item for at in range(index, -1, -1))


def _step_lines(story: list[Step], index: int, turn_title: str, width: int) -> list[Line]:
    if isinstance(item := story[index].item, Note):
        return _note_lines(item, width)
    lines = rule([Span(turn_title, "muted")], "border", width) if turn_title else []
    return lines + [line for arrow in _arrows(story, index) for line in arrow.lines(width)]


def _arrows(story: list[Step], index: int) -> list[Arrow]:
    item = story[index].item
    if isinstance(item, Exchange):
        return _request_arrows(item, toggle_spans(story, index))
    if isinstance(item, Run):
        return [_call_answered(item), *map(_result_returned, _returning(story, index))]
    if isinstance(item, Note):
        return []
    if story[index].supplied:
        return _supplied(item)
    if item.from_model:
        return _reply_arrows(item, _reply_calls(story, index))
    return [Arrow(USER, PROGRAM, [Span(_words(item), "user bold")], "user", _whole(item))] if item.is_prompt else []


def _note_lines(note: Note, width: int) -> list[Line]:
    if note.record.kind not in NOTE_MARKS:
        return []
    text = str(note.record.text)
    lead = " ".join(filter(None, [NOTE_MARKS[note.record.kind], note.record.code]))
    label = [Span(f"┄┄ {lead} ", "warning bold"), Span(f"{shorten(text, width)} ", "warning")]
    label.append(Span("┄" * (width - width_of(label)), "warning"))
    return [Line(fit(label, width), Target(("note", note.record.id), text))]


def _request_arrows(exchange: Exchange, toggles: list[Span]) -> list[Arrow]:
    label = [Span(tr("diagram.request", number=exchange.number, count=exchange.carried), "accent")]
    request = Target(("request", exchange.record.id), lambda: exchange.body)
    arrows = [Arrow(PROGRAM, MODEL, label, "accent", request, toggles=toggles)]
    ended = exchange.ended
    if ended is None or ended.outcome is ExchangeOutcome.OK:
        return arrows
    selects = Target(("error", exchange.record.id), str(ended.error or ""))
    if ended.outcome is ExchangeOutcome.CANCELLED:
        label = [Span(tr("diagram.cancelled"), "warning")]
        return [*arrows, Arrow(MODEL, PROGRAM, label, "warning", selects, travelled=False)]
    status = "" if ended.status in (None, 200) else f"{ended.status} "
    label = [Span(f"✗ {status}", "error bold"), Span(shorten(str(ended.error or ""), 300), "error")]
    return [*arrows, Arrow(MODEL, PROGRAM, label, "error", selects, most_lines=3, travelled=ended.status is not None)]


def _reply_calls(story: list[Step], index: int) -> bool:
    """Whether the reply that holds this message makes a call. One protocol gives words a message of their own."""
    request = story[index].request
    for steps in (range(index, len(story)), range(index, -1, -1)):
        for at in takewhile(lambda at: request and story[at].request is request, steps):
            if story[at].kind is StepKind.CALLS:
                return True
    return False


def _reply_arrows(message: Message, calls: bool) -> list[Arrow]:
    words, whole = _words(message), _whole(message)
    if words and not calls:
        return [
            Arrow(MODEL, PROGRAM, [Span(tr("diagram.no-call"), "assistant")], "assistant", whole),
            Arrow(PROGRAM, USER, [Span(words, "bold")], "user", whole),
        ]
    aside = [Arrow(MODEL, PROGRAM, [Span(words, "assistant")], "assistant", whole, most_lines=1)] if words else []
    return aside + [_call_written(message, part) for part in message.parts if isinstance(part, Call)]


def _call_written(message: Message, call: Call) -> Arrow:
    pair = message.pairs[call.id]
    written = f"{shorten(call.name, 64)}({argument_values(call.arguments)})"
    selects = Target(("call", message.record.id, call.id), call.arguments, pair, message)
    return Arrow(MODEL, PROGRAM, [pair_mark(pair.number), Span(written, "assistant bold")], "assistant", selects)


def _supplied(message: Message) -> list[Arrow]:
    """What an edit or a file put in the history. Nobody was seen to send it."""
    arrows = []
    if message.is_prompt or (message.from_model and message.text):
        source = USER if message.is_prompt else MODEL
        arrows.append(Arrow(source, PROGRAM, [Span(_words(message), "italic")], "", _whole(message)))
    for part in message.parts:
        if isinstance(part, Call):
            arrows.append(_call_written(message, part))
        elif isinstance(part, Result):
            pair = message.pairs.get(part.call_id)
            glance = result_glance(part.content, pair.call.arguments if pair else "")
            label = [*([pair_mark(pair.number)] if pair else []), Span(glance, "warning bold")]
            selects = Target(("result", message.record.id, part.call_id), part.content, pair, message)
            arrows.append(Arrow(TOOL, PROGRAM, label, "", selects))
    for arrow in arrows:
        arrow.label, arrow.travelled = [Span("✎ ", "warning"), *arrow.label], False
    return arrows


def _call_answered(run: Run) -> Arrow:
    name = shorten(run.record.name, 64)
    if run.ended is None or run.reached_tool:
        selects = Target(("run", run.record.id), run.record.arguments, run.pair)
        return Arrow(PROGRAM, TOOL, [*_mark(run), Span(tr("diagram.runs", name=name), "tool")], "tool", selects)
    status = run.ended.status
    label = [*_mark(run), Span(run_summary(run), STATUS_STYLES.get(status, "error"))]
    if not status.failed:
        label.append(Span(f" {result_glance(run.ended.result, run.record.arguments)}", "bold"))
    return Arrow(PROGRAM, TOOL, label, "", Target(("run", run.record.id), run.ended.result, run.pair), travelled=False)


def _returning(story: list[Step], index: int) -> list[Run]:
    """The runs whose results are drawn under this one: calls that run together all go out before any comes back."""
    item = story[index].item
    if not _together(item):
        batch = [item]
    elif any(_together(step.item) for step in story[index + 1 : index + 2]):
        batch = []
    else:
        batch = list(takewhile(_together, _back_from(story, index)))[::-1]
    return [run for run in batch if isinstance(run, Run) and run.ended and run.reached_tool]


def _together(item: Item) -> bool:
    return isinstance(item, Run) and item.record.manner is Manner.TOGETHER


def _result_returned(run: Run) -> Arrow:
    assert run.ended
    selects = Target(("result", run.record.id), run.ended.result, run.pair)
    if run.ended.status is RunStatus.CANCELLED:
        return Arrow(TOOL, PROGRAM, [*_mark(run), Span(run_summary(run), "warning")], "", selects, travelled=False)
    sign, style = ("✗ ", "error") if run.ended.status.failed else ("", "tool")
    label = [*_mark(run), Span(sign + result_glance(run.ended.result, run.record.arguments), f"{style} bold")]
    return Arrow(TOOL, PROGRAM, label, style, selects)


def _mark(run: Run) -> list[Span]:
    return [pair_mark(run.pair.number)] if run.pair else []


def _words(message: Message) -> str:
    text = message.text[:1000]
    if message.from_model:  # Markdown's marks are noise on an arrow
        text = _MARKDOWN.sub(r"\2", text)
    return shorten(text, 240)


def _whole(message: Message) -> Target:
    return Target(("words", message.record.id), message.text, message=message)
