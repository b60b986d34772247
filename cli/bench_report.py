"""The bench's tables on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from ..base.catalogue import tr
from ..base.text import printable
from ..core.bench.gate import Drift, Gate
from ..core.bench.report import Report
from ..core.bench.tables import Table, TableKind, Tone, drift_tables, tables
from .headless import writing_stdout

_STYLES = {Tone.PLAIN: "", Tone.GOOD: "green", Tone.BAD: "red", Tone.DIM: "dim"}
_MOST_CASES = 20
_PIPE_WIDTH = 200


@writing_stdout()
def print_report(report: Report, gate: Gate | None, drifts: list[Drift]) -> None:
    for table in tables(report):
        if table.kind == TableKind.CASES:
            misses = [row for row in table.rows if any(cell.tone == Tone.BAD for cell in row)]
            more = tr("figures.more-missed", count=len(misses) - _MOST_CASES) if misses[_MOST_CASES:] else ""
            table = Table(TableKind.CASES, tr("figures.missed"), table.columns, misses[:_MOST_CASES], more)
        if table.rows:
            print_table(table)
    for table in drift_tables(drifts, str(gate.path)) if gate else []:
        print_table(table)
    for note in [*report.notes, *map(str, gate.notes if gate else [])]:
        _console().print(Text(printable(note), "yellow"), soft_wrap=True)


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


@writing_stdout()
def print_table(table: Table) -> None:
    console = _console()
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        grid.add_column(Text(column), overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(cell.text, _STYLES[cell.tone]) for cell in row))
    console.print(Text(table.title, "bold"), grid)
    if table.caption:
        console.print(Text(table.caption, "dim"))
    console.print()
