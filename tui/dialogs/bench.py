"""A bench run, and then its report: tables in which Enter on any cell opens the exchanges behind it."""

import asyncio
from functools import partial

from rich.cells import cell_len

from ...base.catalogue import tr
from ...core.bench.report import Report
from ...core.bench.run import Bench
from ...core.bench.tables import Cell, Table, TableKind, Tone, tables
from ..draw.lines import Block, Line, Span, Target, blank, fit, rule, say
from .job import Job
from .trace import Trace

TONES = {Tone.PLAIN: "", Tone.GOOD: "ok", Tone.BAD: "error", Tone.DIM: "muted"}
NARROWEST, GAP = 12, 2
ACCURACY_ROW = 1


class BenchScreen(Job):
    shape = "tall wide"

    def __init__(self, bench: Bench) -> None:
        super().__init__(tr("bench.title", name=bench.suite.path.name), self._measure)
        self._bench, self._column = bench, 1
        self._tables: list[tuple[Table, list[int]]] = []
        self._notes: list[str] = []
        self.listing.blocks = [Block(partial(say, text, "")) for text in (bench.statement, *bench.warnings)]

    async def _measure(self) -> None:
        def lay_out() -> None:
            report = Report(self._bench)
            self._tables = [
                (table, _natural_widths(table))
                for table in sorted(tables(report), key=lambda t: t.kind != TableKind.VERDICTS)
            ]
            self._notes = report.notes

        await self._bench.run(progress=self.progress)
        await asyncio.to_thread(lay_out)
        self.remarks = []
        self.keys = {"left": "←", "right": "→", "enter": tr("bench.open-exchanges")}
        has_verdicts = self._tables[0][0].kind == TableKind.VERDICTS
        self.scene.selected = _target(0, 0 if has_verdicts else ACCURACY_ROW)
        self._draw()

    def _draw(self) -> None:
        blocks = [Block(partial(say, note, "warning")) for note in self._notes]
        for number, (table, _) in enumerate(self._tables):
            blocks.append(Block(partial(self._head, number)))
            blocks += [Block(partial(self._row, number, row)) for row in range(len(table.rows))]
            if table.caption:
                blocks.append(Block(partial(say, table.caption, "muted")))
        self.listing.blocks = blocks
        self.repaint()

    def _columns(self, number: int, width: int) -> list[tuple[int, int]]:
        """The columns that fit, with their widths: the first, then a run that holds the selected one."""
        widths = list(self._tables[number][1])
        while sum(widths) + GAP * len(widths) > width and max(widths) > NARROWEST:
            widths[widths.index(max(widths))] -= 1
        last, start = min(self._column, len(widths) - 1), 1
        while start < last and widths[0] + sum(w + GAP for w in widths[start : last + 1]) > width:
            start += 1
        return [(0, widths[0]), *list(enumerate(widths))[start : start + width // 3]]

    def _head(self, number: int, width: int) -> list[Line]:
        table = self._tables[number][0]
        names = [
            span
            for at, room in self._columns(number, width)
            for span in (*fit([Span(table.columns[at], "bold")], room), Span(" " * GAP))
        ]
        return [blank(), *rule([Span(table.title, "accent bold")], "border", width), Line(names)]

    def _row(self, number: int, row: int, width: int) -> list[Line]:
        cells, target, spans = self._tables[number][0].rows[row], _target(number, row), []
        for at, room in self._columns(number, width):
            chosen = target == self.scene.selected and at == min(self._column, len(cells) - 1)
            style = "accent bold underline" if chosen else TONES[cells[at].tone]
            spans += [
                *fit([Span(cells[at].text, style, str(at))], room),
                Span(" " * GAP),
            ]
        return [Line(spans, target)]

    def on_pane_selected(self) -> None:
        self._draw()

    def pressed(self, key: str) -> None:
        selected = self.scene.selected
        if selected is None or not isinstance(selected.key, tuple):
            return
        cells: list[Cell] = self._tables[selected.key[0]][0].rows[selected.key[1]]
        column = int(key) if key.isdigit() else min(self._column, len(cells) - 1) + {"left": -1, "right": 1}.get(key, 0)
        self._column = max(0, min(column, len(cells) - 1))
        opening, trials = key == "enter" or key.isdigit(), cells[self._column].trials
        self.remarks = [(tr("bench.nothing-behind"), "muted")] if opening and not trials else []
        self._draw()
        if opening and trials:
            self.app.push_screen(
                Trace(f"{cells[0].text}: {cells[self._column].text}", [t.conversation for t in trials], why=True)
            )


def _target(table: int, row: int) -> Target:
    return Target((table, row), enter="enter")


def _natural_widths(table: Table) -> list[int]:
    return [
        max(cell_len(name), *(cell_len(row[at].text) for row in table.rows)) for at, name in enumerate(table.columns)
    ]
