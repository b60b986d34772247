"""A report as tables of printable text, for the screen and the command line alike. A cell carries its trials."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from ...base.text import bar, counted, duration, printable, shorten
from .report import AgainstFirst, Figures, Report
from .stats import Change
from .suite import NO_CALL, Case
from .trial import Trial


class Tone(Enum):
    PLAIN = auto()
    GOOD = auto()
    BAD = auto()
    DIM = auto()


class TableKind(Enum):
    VARIANTS = auto()
    VERDICTS = auto()
    CONFUSION = auto()
    FLIPPED = auto()
    CASES = auto()


_WIDEST_HEADINGS = 56


@dataclass(frozen=True)
class Cell:
    text: str
    trials: list[Trial] = field(default_factory=list)
    """What the figure rests on, the most telling first."""
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Table:
    kind: TableKind
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    caption: str = ""


def tables(report: Report) -> list[Table]:
    """In reading order. A table that would be empty is left out."""
    flipped = dict.fromkeys(case for pairing in report.pairings.values() for case in pairing.lost + pairing.gained)
    found = [
        _variants(report),
        _verdicts(report),
        *map(_confusion, report.variants),
        Table(TableKind.FLIPPED, "Cases that flipped", *_grid(report, flipped)),
        Table(TableKind.CASES, "Every case", *_grid(report, report.bench.suite.cases)),
    ]
    return [table for table in found if table.rows]


def _cell(text: str, trials: Iterable[Trial] = (), tone: Tone = Tone.PLAIN) -> Cell:
    return Cell(_line(text), list(trials), tone)


def _line(text: str) -> str:
    return printable(text.replace("\n", " ").replace("\t", " "))


def _percent(share: float) -> str:
    """0 and 100 are kept for none and all."""
    return f"{min(max(share * 100, 1), 99) if 0 < share < 1 else share * 100:.0f}"


def _variants(report: Report) -> Table:
    def rates(name: str) -> list[Cell]:
        return [
            _cell(f"{bar(e.value)} {_percent(e.value):>3}% ({_percent(e.low)}–{_percent(e.high)})", found.trials)
            if (e := (found := figures.rates[name]).estimate)
            else _cell("–", tone=Tone.DIM)
            for figures in report.variants
        ]

    def costs(
        size: Callable[[Figures], float | None], words: Callable[[Figures], str], key: Callable[[Trial], float]
    ) -> list[Cell]:
        largest = max(size(figures) or 0 for figures in report.variants) or 1
        return [
            _cell("–", tone=Tone.DIM)
            if (value := size(figures)) is None
            else _cell(f"{bar(value / largest)} {words(figures)}", sorted(figures.answered, key=key, reverse=True))
            for figures in report.variants
        ]

    rows = {
        "model": [_cell(f.arm.settings.model, f.answered) for f in report.variants],
        "accuracy": rates("accuracy"),
        "right tool": rates("right_tool"),
        "right arguments": rates("right_arguments"),
        "false calls": rates("false_calls"),
        "consistency": rates("consistency"),
        "tokens in→out": costs(
            lambda f: None if f.tokens_in is None else f.tokens_in + (f.tokens_out or 0),
            lambda f: "→".join("?" if n is None else f"{n:.0f}" for n in (f.tokens_in, f.tokens_out)),
            lambda trial: (trial.observed.tokens_in or 0) + (trial.observed.tokens_out or 0),
        ),
        "latency, median": costs(
            lambda f: f.median_seconds, lambda f: duration(f.median_seconds or 0), lambda t: t.observed.seconds
        ),
        "latency, p95": costs(
            lambda f: f.p95_seconds, lambda f: duration(f.p95_seconds or 0), lambda t: t.observed.seconds
        ),
        "answered": [_cell(f"{len(f.answered):,}", f.answered) for f in report.variants],
        "failed requests": [
            _cell(f"{len(f.failed):,}", f.failed, Tone.BAD if f.failed else Tone.PLAIN) for f in report.variants
        ],
    }
    caption = "Accuracy is right tool and right arguments. In brackets: 95% intervals over cases."
    columns = ["", *(_line(figures.arm.name) for figures in report.variants)]
    return Table(
        TableKind.VARIANTS, "Variants", columns, [[_cell(name), *cells] for name, cells in rows.items()], caption
    )


def _verdicts(report: Report) -> Table:
    def row(figures: Figures, pairing: AgainstFirst) -> list[Cell]:
        gained, lost = (_telling(figures, cases) for cases in (pairing.gained, pairing.lost))
        if (found := pairing.comparison) is None:
            return [_cell(figures.arm.name), _cell("no case was answered by both", tone=Tone.DIM), *[_cell("–")] * 3]
        change, behind = found.difference, gained + lost if found.verdict == Change.BETTER else lost + gained
        points = f"{change.value * 100:+.1f} ({change.low * 100:+.1f} to {change.high * 100:+.1f})"
        return [
            _cell(figures.arm.name, behind),
            _cell(
                found.verdict,
                behind,
                Tone.GOOD
                if found.verdict == Change.BETTER
                else Tone.BAD
                if found.verdict == Change.WORSE
                else Tone.PLAIN,
            ),
            _cell(points, behind),
            _cell(f"{len(pairing.gained)} of {change.cases}", gained),
            _cell(f"{len(pairing.lost)} of {change.cases}", lost),
        ]

    return Table(
        TableKind.VERDICTS,
        _line(f"Against {report.variants[0].arm.name}"),
        ["variant", "verdict", "accuracy, points", "gained", "lost"],
        [row(figures, pairing) for figures, pairing in report.pairings.items()],
        f"A paired test over cases, with the difference's {report.confidence * 100:.3g}% interval.",
    )


def _telling(figures: Figures, cases: Iterable[Case]) -> list[Trial]:
    """The variant's trials of these cases: in each the misses first, then the hits, then failed requests."""
    return [t for case in cases for t in sorted(figures.by_case[case], key=lambda t: t.score.right if t.score else 2)]


def _confusion(figures: Figures) -> Table:
    matrix = figures.confusion
    labels = sorted({*matrix, *(c for row in matrix.values() for c in row)}, key=lambda name: (name == NO_CALL, name))
    columns = [label for label in labels if any(label in row for row in matrix.values())]
    # Too many names to stand side by side: the rows give each a number, and the columns go by that.
    numbered = sum(len(label) + 2 for label in columns) > _WIDEST_HEADINGS
    numbers = {label: str(number) for number, label in enumerate(labels, 1)}
    rows = []
    for expected in labels if numbered else [label for label in labels if label in matrix]:
        row = matrix.get(expected, {})
        heading = f"{numbers[expected]} {shorten(expected, 60)}" if numbered else shorten(expected, 60)
        counts = [
            _cell(str(len(row[chosen])), row[chosen], Tone.GOOD if chosen == expected else Tone.BAD)
            if chosen in row
            else _cell("·", tone=Tone.DIM)
            for chosen in columns
        ]
        rows.append([_cell(heading, (trial for trials in row.values() for trial in trials)), *counts])
    headings = ["expected ↓ chosen →", *(numbers[label] if numbered else _line(label) for label in columns)]
    return Table(TableKind.CONFUSION, _line(f"Tools chosen: {figures.arm.name}"), headings, rows)


def _grid(report: Report, cases: Iterable[Case]) -> tuple[list[str], list[list[Cell]]]:
    rows = []
    for case in cases:
        outcomes = [_outcome(_telling(figures, [case])) for figures in report.variants]
        trials = [trial for cell in outcomes for trial in cell.trials]
        prompt = shorten(case.prompt, 60) + (" (model-written)" if case.model_written else "")
        words = shorten(case.id, 30), prompt, str(case.steps[0].label)
        rows.append([*(_cell(text, trials) for text in words), *outcomes])
    return ["case", "prompt", "expected", *(_line(figures.arm.name) for figures in report.variants)], rows


def _outcome(trials: list[Trial]) -> Cell:
    scores = [trial.score for trial in trials if trial.score]
    failed = counted(len(trials) - len(scores), "failed request") if len(trials) > len(scores) else ""
    if not scores:
        return _cell(failed or "–", trials, Tone.DIM)
    worst = scores[0]
    words = [
        "✓" if worst.right else "✗",
        f"{sum(score.right for score in scores)}/{len(scores)}" if len(scores) > 1 else "",
        shorten(str(worst.fault or "") if worst.right_tool else worst.label, 40),
        failed and f"({failed})",
    ]
    return _cell(" ".join(filter(None, words)), trials, Tone.GOOD if worst.right else Tone.BAD)
