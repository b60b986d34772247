"""The experiments as they run, and then the finding. Enter on a row opens the exchanges behind it."""

import asyncio
from functools import partial

from rich.cells import cell_len

from ...base.catalogue import tr
from ...core.bench.usage import usage_line
from ...core.why.inquiry import Inquiry
from ...core.why.report import Outcome, Report, Row
from ..draw.lines import Block, Line, Span, Target, blank, fit, say, wrap
from .bench import GAP, TONES
from .job import Job
from .trace import Trace

WIDEST_PICKS = 28
NARROWEST_CHANGE = 24


class WhyScreen(Job):
    shape = "tall wide"

    def __init__(self, inquiry: Inquiry, title: str) -> None:
        super().__init__(title, self._inquire)
        self._inquiry = inquiry
        self._rows: list[Row] = []
        self._draw(finished=False)

    async def _inquire(self) -> None:
        self._hear(0, self._inquiry.budget)
        await self._inquiry.run(progress=self._hear)
        used = await asyncio.to_thread(usage_line, self._inquiry.recordings())
        self._draw(finished=True)
        self.remarks = []
        if self._rows:
            self.remarks = [(f"{tr('why.sent', count=self._inquiry.sent)} {used}".strip(), "muted")]
            self.keys = {"enter": tr("why.open")}
            self.scene.selected = _target(min(1, len(self._rows) - 1))

    def _hear(self, done: int, most: int) -> None:
        self._draw(finished=False)
        self.progress(done, most)

    def _draw(self, finished: bool) -> None:
        report = Report(self._inquiry)
        self._rows, self._table = report.rows, report.table()
        lead = report.sentence if finished else self._inquiry.statement
        style = "error" if finished and report.outcome is Outcome.FAILED else "bold"
        blocks = [Block(partial(say, str(lead), style))]
        blocks += [Block(partial(say, str(warning), "warning")) for warning in self._inquiry.warnings]
        if self._rows:
            blocks += [Block(self._head), *(Block(partial(self._row, at)) for at in range(len(self._rows)))]
        if finished:
            blocks.append(Block(lambda width: [blank(), *say(str(report.next_step), "accent", width, "→ ")]))
        self.listing.blocks = blocks

    def _widths(self, width: int) -> list[int]:
        """What was picked instead gives way first. A change is wrapped, never cut."""
        texts = [self._table.columns, *([cell.text for cell in row] for row in self._table.rows)]
        change, hits, picks, verdict = (max(map(cell_len, column)) for column in zip(*texts, strict=True))
        room = width - hits - verdict - 3 * GAP
        picks = min(picks, WIDEST_PICKS, max(room - change, room // 4))
        return [min(change, max(room - picks, NARROWEST_CHANGE)), hits, picks, verdict]

    def _lines(self, texts: list[str], style: str, width: int, target: Target | None = None) -> list[Line]:
        widths = self._widths(width)
        first, *rest = wrap([Span(texts[0], style)], widths[0], target=target)
        spans = fit(first.spans, widths[0])
        for text, room in zip(texts[1:], widths[1:], strict=True):
            spans += [Span(" " * GAP), *fit([Span(text, style)], room)]
        return [Line(spans, target), *rest]

    def _head(self, width: int) -> list[Line]:
        return [blank(), *self._lines(self._table.columns, "bold", width)]

    def _row(self, at: int, width: int) -> list[Line]:
        cells = self._table.rows[at]
        return self._lines([cell.text for cell in cells], TONES[cells[0].tone], width, _target(at))

    def pressed(self, key: str) -> None:
        if key == "enter" and self.scene.selected and isinstance(at := self.scene.selected.key, int):
            row = self._rows[at]
            exchanges = [partial(row.conversation, sample) for sample in row.series.samples]
            self.app.push_screen(Trace(str(row.change), exchanges))


def _target(row: int) -> Target:
    return Target(row, enter="enter")
