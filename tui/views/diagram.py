"""A sequence diagram that grows as things happen. No arrow ever joins the model to a tool."""

from collections.abc import Sequence
from itertools import takewhile

from ...base.text import counted, shorten
from ...core.conversation.entries import Exchange, Item, Message, Run
from ...core.conversation.records import ExchangeOutcome, Manner
from ...core.conversation.summaries import argument_values
from ...core.protocols.parts import Call
from ..draw.lines import Block, Line, Span, Target, fit, pair_mark, width_of
from .view import View

USER, PROGRAM, MODEL, TOOL = range(4)
LANES = (("user", "user"), ("this program", "accent"), ("model", "assistant"), ("tool", "tool"))
Arrow = tuple[int, int, list[Span], str]


def _columns(width: int) -> list[int]:
    return [2 + round(share * (width - 5)) for share in (0, 0.32, 0.76, 1)]


class DiagramView(View):
    def header(self, width: int) -> list[Line]:
        spans: list[Span] = []
        for column, (name, style) in zip(_columns(width), LANES, strict=True):
            start = max(0, min(column - len(name) // 2 - 1, width - len(name) - 2))
            spans += [Span(" " * (start - width_of(spans))), Span(f" {name} ", f"{style} bold reverse")]
        return [Line(spans)]

    def count(self) -> int:
        return len(self.scene.conversation.story)

    def items_of(self, index: int) -> Sequence[Item]:
        return [step.item for step in self.scene.conversation.story[index : index + 1]]

    def group(self, index: int) -> Sequence[Block]:
        story = self.scene.conversation.story
        item = story[index].item
        arrows = _arrows(item)
        # Calls that run together all go out before any comes back.
        if isinstance(item, Run) and not (_together(item) and any(map(_together, self.items_of(index + 1)))):
            batch = list(takewhile(_together, (story[at].item for at in range(index, -1, -1))))[::-1] or [item]
            arrows += [arrow for run in batch if isinstance(run, Run) for arrow in _returned(run)]
        return self.cached(
            item, arrows, lambda: [Block(lambda width: [line for a in arrows for line in _draw(a, item, width)])]
        )


def _together(item: Item) -> bool:
    return isinstance(item, Run) and item.record.manner is Manner.TOGETHER


def _mark(run: Run) -> Span:
    return pair_mark(run.pair.number) if run.pair else Span("")


def _returned(run: Run) -> list[Arrow]:
    if run.ended and run.reached_tool:
        return [(TOOL, PROGRAM, [_mark(run), Span(shorten(run.ended.result, 120), "tool")], "tool")]
    return []


def _arrows(item: Item) -> list[Arrow]:
    if isinstance(item, Exchange):
        sent = [Span(f"request {item.number}: {counted(item.carried, 'message')}", "accent bold")]
        ended = item.ended
        failed = (
            [Span(f"✗ {ended.status or ''} {ended.error or 'cancelled'}", "error bold")]
            if ended and ended.outcome is not ExchangeOutcome.OK
            else []
        )
        return [(PROGRAM, MODEL, sent, "accent"), *([(MODEL, PROGRAM, failed, "error")] if failed else [])]
    if isinstance(item, Run):
        label = [_mark(item), Span(f"runs {item.record.name}", "tool bold")]
        return [(PROGRAM, TOOL, label, "tool")] if item.reached_tool else []
    if not isinstance(item, Message):
        return []
    if item.is_prompt:
        return [(USER, PROGRAM, [Span(shorten(item.text, 80), "user bold")], "user")]
    arrows: list[Arrow] = []
    for part in item.parts:
        if isinstance(part, Call):
            written = Span(f"{part.name}({argument_values(part.arguments)})", "assistant bold")
            arrows.append((MODEL, PROGRAM, [pair_mark(item.pairs[part.id].number), written], "assistant"))
    if item.from_model and item.text and not arrows:
        arrows.append((MODEL, PROGRAM, [Span(shorten(item.text.replace("**", ""), 80), "assistant bold")], "assistant"))
        arrows.append((PROGRAM, USER, [Span("the answer", "user bold")], "user"))
    return arrows


def _draw(arrow: Arrow, item: Item, width: int) -> list[Line]:
    """The label goes inside the arrow if it fits, and otherwise on a line above."""
    source, target, label, style = arrow
    columns = _columns(width)
    left, right = sorted((columns[source], columns[target]))
    lifelines = "".join("│" if x in columns else " " for x in range(width))
    selectable = Target(("arrow", item.record.id, source, label[0].text), "".join(span.text for span in label))

    def over_lifelines(start: int, spans: list[Span]) -> Line:
        end = start + width_of(spans)
        return Line([Span(lifelines[:start], "border"), *spans, Span(lifelines[end:], "border")], selectable)

    fits = width_of(label) <= right - left - 7
    inside = [Span(" "), *label, Span(" ")] if fits else []
    dashes = "─" * (right - left - 4 - width_of(inside))
    start, end = ("├──", f"{dashes}▶│") if source < target else ("│◀─", f"{dashes}─┤")
    above = [] if fits else [over_lifelines(left + 2, fit(label, min(width_of(label) + 1, width - left - 6)))]
    return [*above, over_lifelines(left, [Span(start, style), *inside, Span(end, style)])]
