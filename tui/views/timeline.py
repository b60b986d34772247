"""Each turn as a waterfall, all on one axis: parallel calls lie above one another, so their turn is shorter."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ...base.catalogue import tr
from ...base.text import duration, shorten
from ...core.conversation.entries import Exchange, Message, Run
from ...core.conversation.records import ExchangeOutcome
from ...core.conversation.story import Step, StepKind
from ...tools.runner import RunStatus
from ..draw.lines import Block, Line, Span, Target, blank, fit, pair_mark, say, width_of
from .diagram import toggle_spans
from .view import Scene, View

LONGEST_GAP = 1.0  # a longer one is the user thinking, and would squash the bars
TIME_WIDTH = 9
TICK_WIDTH = 9
"""The fewest cells from one tick to the next."""

WAITING, STREAMING, FAILED, NOT_RUN = (
    Span("░", "accent"),
    Span("▓", "assistant"),
    Span("▒", "error"),
    Span("⊘", "muted"),
)
RUNNING = "█"
"""In the colour of its call."""


class Bar(NamedTuple):
    """A request or a run, timed in seconds from the start of its turn."""

    at: int
    """Its place in the story."""
    item: Exchange | Run
    start: float
    first_chunk: float
    end: float


class Axis(NamedTuple):
    label_width: int
    cells: int
    seconds: float
    tick: float

    @classmethod
    def fitting(cls, longest: float, width: int) -> "Axis":
        label_width = min(20, width // 4)
        cells = max(width - label_width - TIME_WIDTH, 2)
        least = longest / max(cells // TICK_WIDTH, 1)
        power = 10.0 ** math.floor(math.log10(least))
        return cls(label_width, cells, longest, next(n * power for n in (1, 2, 5, 10, 20) if n * power >= least))

    def cell(self, time: float) -> int:
        return max(0, min(round(time / self.seconds * self.cells), self.cells))

    @property
    def ticks(self) -> dict[int, float]:
        """The time at each marked cell."""
        times = (n * self.tick for n in range(math.ceil(self.seconds / self.tick)))
        return {self.cell(time): time for time in times if self.cell(time) < self.cells}

    def ruler(self) -> Line:
        spans = [Span(" " * self.label_width)]
        for cell, time in self.ticks.items():
            spans.append(Span("─" * (self.label_width + cell - width_of(spans)), "border"))
            unit, figure = ("summary.milliseconds", time * 1000) if self.tick < 0.1 else ("summary.seconds", time)
            words = tr(unit, time=f"{figure:g}")
            spans += [Span("┌" if cell == 0 else "┬", "border"), Span(f"{words if time else 0} ", "muted")]
        return Line([*spans, Span("─" * (self.label_width + self.cells - width_of(spans)), "border")])

    def row(self, label: list[Span], left: int, bar: list[Span], time: Span, target: Target | None = None) -> Line:
        ticks = self.ticks
        grid = "".join("┊" if cell in ticks else " " for cell in range(self.cells))
        track = [Span(grid[:left], "border"), *bar, Span(grid[left + width_of(bar) :], "border")]
        figure = time._replace(text=" " * (TIME_WIDTH - width_of([time])) + time.text)
        return Line([*fit(label, self.label_width - 1), Span(" "), *track, figure], target)


class TimelineView(View):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._measured: list[Step] = []
        self._last_turn = 0
        self._longest_before = 0.0
        """Of the turns before the one that starts at `_last_turn`. They are over, so each is measured once."""

    def count(self) -> int:
        return len(self.scene.conversation.story) or 1

    def header(self, width: int) -> list[Line]:
        if not self.scene.conversation.exchanges:
            return []
        swatches = {
            tr("timeline.waiting"): [WAITING, WAITING],
            tr("timeline.streaming"): [STREAMING, STREAMING],
            tr("timeline.tool"): [Span(RUNNING, pair_mark(number).style) for number in (1, 2)],
            tr("timeline.failed"): [FAILED, FAILED],
            tr("timeline.not-run"): [NOT_RUN],
        }
        legend = [span for name, swatch in swatches.items() for span in (*swatch, Span(f" {name}  ", "muted"))]
        return [Line(legend), Axis.fitting(self._longest(), width).ruler()]

    def group(self, index: int) -> Sequence[Block]:
        story = self.scene.conversation.story
        if not story:
            return [Block(lambda width: [blank(), *say(tr("timeline.empty"), "muted", width)])]
        if index and story[index].kind is not StepKind.PROMPT:
            return ()
        bars, longest = _bars(story, index, self.scene.now), self._longest()
        state = (bars, [bar.item.ended for bar in bars], longest)
        return self.cached(
            story[index].item, state, lambda: [Block(lambda w: _turn(story, index, bars, longest, w))] if bars else []
        )

    def clues_in(self, index: int) -> str:
        story = self.scene.conversation.story
        if not story or (index and story[index].kind is not StepKind.PROMPT):
            return ""
        if not (bars := _bars(story, index, self.scene.now)):
            return ""
        title, signs = _heading(story, index, bars)
        clues = [*(span.text for span in (*title, *signs)), tr("timeline.turn"), duration(_length(bars))]
        for bar in bars:
            clues += ["".join(span.text for span in _label(bar.item)), duration(bar.end - bar.start)]
            if isinstance(bar.item, Run) and bar.item.ended:
                clues.append(bar.item.ended.result)
        return "\n".join(clues)

    def _longest(self) -> float:
        story, now = self.scene.conversation.story, self.scene.now
        if story is not self._measured:
            self._measured, self._last_turn, self._longest_before = story, 0, 0.0
        for at in range(self._last_turn + 1, len(story)):
            if story[at].kind is StepKind.PROMPT:
                self._longest_before = max(self._longest_before, _length(_bars(story, self._last_turn, now)))
                self._last_turn = at
        return max(self._longest_before, _length(_bars(story, self._last_turn, now)), 0.001)


def _bars(story: list[Step], first: int, now: float) -> list[Bar]:
    """Of the turn that starts at `first`."""
    turn = list(takewhile(lambda at: at == first or story[at].kind is not StepKind.PROMPT, range(first, len(story))))
    if turn and turn[-1] + 1 < len(story):  # what a crash left unfinished did not last into the next turn
        now = story[turn[-1]].item.record.at
    bars: list[Bar] = []
    origin = reached = 0.0
    for at in turn:
        if isinstance(item := story[at].item, Exchange | Run):
            start = item.record.at
            end = max(start, item.ended.at if item.ended else now)
            if not bars:
                origin = reached = start
            elif start - reached > LONGEST_GAP:
                origin += start - reached
            first_chunk = item.chunks[0].at if isinstance(item, Exchange) and item.chunks else end
            bars.append(Bar(at, item, start - origin, first_chunk - origin, end - origin))
            reached = max(reached, end)
    return bars


def _length(bars: list[Bar]) -> float:
    return max((bar.end for bar in bars), default=0.0)


def _heading(story: list[Step], index: int, bars: list[Bar]) -> tuple[list[Span], list[Span]]:
    """A turn's question, and the toggles that changed before it."""
    first = story[index].item
    title = [Span(shorten(first.text, 200), "user bold")] if isinstance(first, Message) and first.is_prompt else []
    toggles = toggle_spans(story, bars[0].at) if isinstance(bars[0].item, Exchange) else []
    return title, [span for toggle in toggles for span in (Span(" "), toggle)]


def _turn(story: list[Step], index: int, bars: list[Bar], longest: float, width: int) -> list[Line]:
    axis = Axis.fitting(longest, width)
    title, signs = _heading(story, index, bars)
    room = min(width_of(title), max(width - width_of(signs), width // 3))
    whole = [Span("━" * max(axis.cell(_length(bars)), 1))]
    return [
        Line([*fit(title, room), *signs]),
        *(_bar_line(bar, axis) for bar in bars),
        axis.row([Span(tr("timeline.turn"), "bold")], 0, whole, Span(duration(_length(bars)), "bold")),
        blank(),
    ]


def _failed(item: Exchange | Run) -> bool:
    if isinstance(item, Exchange):
        return item.ended is not None and item.ended.outcome is ExchangeOutcome.ERROR
    statuses = (RunStatus.ERROR, RunStatus.UNREACHABLE)
    return item.reached_tool and item.ended is not None and item.ended.status in statuses


def _mark(run: Run) -> Span:
    return pair_mark(run.pair.number) if run.pair else Span("", "tool")


def _label(item: Exchange | Run) -> list[Span]:
    if isinstance(item, Run):
        mark, name = _mark(item), item.record.name
        return [mark, Span(f"✗ {name}", "error") if _failed(item) else Span(name, mark.style)]
    name = tr("timeline.request", number=item.number)
    if item.ended and item.ended.outcome is ExchangeOutcome.CANCELLED:
        return [Span(f"{name} ⊘", "warning")]
    if item.ended and _failed(item):
        return [Span(f"{name} ✗ {item.ended.status or ''}", "error")]
    return [Span(name, "accent")]


def _bar_line(bar: Bar, axis: Axis) -> Line:
    item = bar.item
    left = min(axis.cell(bar.start), axis.cells - 1)
    size = max(axis.cell(bar.end) - left, 1)
    if isinstance(item, Exchange):
        target = Target(("request", item.record.id), lambda: item.body)
        waited = max(0, min(axis.cell(bar.first_chunk) - left, size - 1)) if item.chunks else size
        cells = [*[WAITING] * waited, *[STREAMING] * (size - waited)]
    else:
        target = Target(("run", item.record.id), item.ended.result if item.ended else "", item.pair)
        cells = [Span(RUNNING * size, _mark(item).style)] if item.reached_tool else [NOT_RUN]
    if _failed(item):
        cells = [FAILED] * size
    return axis.row(_label(item), left, cells, Span(duration(bar.end - bar.start), "muted"), target)
