"""A sequence diagram that grows as things happen. No arrow ever joins the model to a tool."""

from collections.abc import Sequence

from ...core.entries import Exchange, Item, Message, Run
from ...core.protocols.parts import Call
from ...core.wording import argument_values, counted, shorten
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

    def items_of(self, index: int) -> Sequence[Item]:
        return self.scene.conversation.path[index : index + 1]

    def group(self, index: int) -> Sequence[Block]:
        item = self.scene.conversation.path[index]
        state = getattr(item, "ended", None)
        return self.cached(
            item, state, lambda: [Block(lambda width: [_draw(arrow, item, width) for arrow in _arrows(item)])]
        )


def _arrows(item: Item) -> list[Arrow]:
    if isinstance(item, Exchange):
        sent = [Span(f"request {item.number}: {counted(item.carried, 'message')}", "accent bold")]
        ended = item.ended
        failed = (
            [Span(f"✗ {ended.status or ''} {ended.error or 'cancelled'}", "error bold")]
            if ended and ended.outcome != "ok"
            else []
        )
        return [(PROGRAM, MODEL, sent, "accent"), *([(MODEL, PROGRAM, failed, "error")] if failed else [])]
    if isinstance(item, Run):
        mark = pair_mark(item.pair.number) if item.pair else Span("", "tool")
        if item.ended and item.ended.status in ("refused", "skipped", "typed"):
            return []
        arrows: list[Arrow] = [(PROGRAM, TOOL, [mark, Span(f"runs {item.record.name}", "tool bold")], "tool")]
        return arrows + (
            [(TOOL, PROGRAM, [mark, Span(shorten(item.ended.result, 120), "tool")], "tool")] if item.ended else []
        )
    if not isinstance(item, Message):
        return []
    if item.is_prompt:
        return [(USER, PROGRAM, [Span(shorten(item.text, 80), "user bold")], "user")]
    arrows = []
    for part in item.parts:
        if isinstance(part, Call):
            label = Span(f"{part.name}({argument_values(part.arguments)})", "assistant bold")
            arrows.append((MODEL, PROGRAM, [pair_mark(item.pairs[part.id].number), label], "assistant"))
    if item.from_model and item.text and not arrows:
        arrows.append((MODEL, PROGRAM, [Span(shorten(item.text, 80), "assistant bold")], "assistant"))
        arrows.append((PROGRAM, USER, [Span("the answer", "user bold")], "user"))
    return arrows


def _draw(arrow: Arrow, item: Item, width: int) -> Line:
    source, target, label, style = arrow
    columns = _columns(width)
    left, right = sorted((columns[source], columns[target]))
    lifelines = "".join("│" if x in columns else " " for x in range(width))
    text = fit(label, min(width_of(label), right - left - 7))
    dashes = "─" * (right - left - 6 - width_of(text))
    start, end = ("├──", f"{dashes}▶│") if source < target else ("│◀─", f"{dashes}─┤")
    shaft = [Span(f"{start} ", style), *text, Span(f" {end}", style)]
    selectable = Target(("arrow", item.record.id, source, label[0].text), "".join(span.text for span in label))
    return Line([Span(lifelines[:left], "border"), *shaft, Span(lifelines[right + 1 :], "border")], selectable)
