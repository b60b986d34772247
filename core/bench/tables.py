"""A report as tables of printable text, for the screen and the command line alike. A cell carries its trials."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from ...base.catalogue import Words, tr
from ...base.text import bar, duration, printable, shorten
from .gate import Drift
from .pairing import Pairing
from .report import Figures, Report
from .stats import NEGLIGIBLE, Change, Comparison
from .suite import Case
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
_TONES = {Change.BETTER: Tone.GOOD, Change.WORSE: Tone.BAD, Change.UNCLEAR: Tone.PLAIN}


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
        Table(TableKind.FLIPPED, tr("figures.flipped"), *_grid(report, flipped)),
        Table(TableKind.CASES, tr("figures.every-case"), *_grid(report, report.bench.suite.cases)),
    ]
    return [table for table in found if table.rows]


def _cell(text: Words, trials: Iterable[Trial] = (), tone: Tone = Tone.PLAIN) -> Cell:
    return Cell(_line(str(text)), list(trials), tone)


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
        tr("figures.model"): [_cell(f.arm.settings.model, f.answered) for f in report.variants],
        tr("figures.accuracy"): rates("accuracy"),
        tr("figures.right-tool"): rates("right_tool"),
        tr("figures.right-arguments"): rates("right_arguments"),
        tr("figures.false-calls"): rates("false_calls"),
        tr("figures.consistency"): rates("consistency"),
        tr("figures.tokens"): costs(
            lambda f: None if f.tokens_in is None else f.tokens_in + (f.tokens_out or 0),
            lambda f: "→".join("?" if n is None else f"{n:.0f}" for n in (f.tokens_in, f.tokens_out)),
            lambda trial: (trial.observed.tokens_in or 0) + (trial.observed.tokens_out or 0),
        ),
        tr("figures.median"): costs(
            lambda f: f.median_seconds, lambda f: duration(f.median_seconds or 0), lambda t: t.observed.seconds
        ),
        tr("figures.p95"): costs(
            lambda f: f.p95_seconds, lambda f: duration(f.p95_seconds or 0), lambda t: t.observed.seconds
        ),
        tr("figures.answered"): [_cell(f"{len(f.answered):,}", f.answered) for f in report.variants],
        tr("figures.failed"): [
            _cell(f"{len(f.failed):,}", f.failed, Tone.BAD if f.failed else Tone.PLAIN) for f in report.variants
        ],
    }
    caption = tr("figures.about-rates")
    columns = ["", *(_line(figures.arm.name) for figures in report.variants)]
    return Table(
        TableKind.VARIANTS,
        tr("figures.variants"),
        columns,
        [[_cell(name), *cells] for name, cells in rows.items()],
        caption,
    )


def _verdicts(report: Report) -> Table:
    def row(figures: Figures, pairing: Pairing) -> list[Cell]:
        gained, lost = (_telling(figures, cases) for cases in (pairing.gained, pairing.lost))
        if (found := pairing.comparison) is None:
            return [_cell(figures.arm.name), _cell(tr("figures.none-shared"), tone=Tone.DIM), *[_cell("–")] * 3]
        change, behind = found.difference, gained + lost if found.verdict == Change.BETTER else lost + gained
        return [
            _cell(figures.arm.name, behind),
            _cell(found.verdict.words, behind, _TONES[found.verdict]),
            _cell(tr("figures.points", value=change.value * 100, low=change.low * 100, high=change.high * 100), behind),
            _cell(tr("figures.of", part=len(pairing.gained), whole=pairing.cases), gained),
            _cell(tr("figures.of", part=len(pairing.lost), whole=pairing.cases), lost),
        ]

    compared = {f.arm.name: pairing.comparison for f, pairing in report.pairings.items() if pairing.comparison}
    caption = [_to_settle(name, found) for name, found in compared.items() if found.more_cases is not None]
    caption.append(tr("figures.about-verdicts", confidence=report.confidence * 100))
    if any(case.group for case in report.bench.suite.cases):
        caption.append(tr("figures.about-groups"))
    return Table(
        TableKind.VERDICTS,
        _line(tr("figures.against", name=report.variants[0].arm.name)),
        _verdict_columns(tr("figures.change")),
        [row(figures, pairing) for figures, pairing in report.pairings.items()],
        "\n".join(map(_line, caption)),
    )


def _verdict_columns(accuracy: str) -> list[str]:
    return [tr("figures.variant"), tr("figures.verdict"), accuracy, tr("figures.gained"), tr("figures.lost")]


def _to_settle(name: str, found: Comparison) -> str:
    if found.difference.value:
        return tr("figures.to-show", name=name, count=found.more_cases)
    if found.more_cases:
        return tr("figures.to-bound", name=name, count=found.more_cases, points=NEGLIGIBLE * 100)
    return tr("figures.bounded", name=name, points=NEGLIGIBLE * 100)


def drift_tables(drifts: list[Drift], earlier: str) -> list[Table]:
    """The run against an earlier report: the cases that flipped, and last the verdicts."""
    found, verdicts = [], []
    for drift in drifts:
        if not drift.tallies:
            continue
        name, cases = drift.figures.arm.name, len(drift.tallies)
        rows = []
        for case in drift.lost + drift.gained:
            trials = _telling(drift.figures, [case])
            rows.append([*_about(case, trials), _cell(str(drift.tallies[case][0])), _outcome(trials)])
        columns = [*_case_columns(), tr("figures.then"), tr("figures.now")]
        found.append(Table(TableKind.FLIPPED, _line(tr("figures.since", report=earlier, name=name)), columns, rows))
        verdicts.append(
            [
                _cell(name),
                _cell(drift.verdict.words, tone=_TONES[drift.verdict]),
                _cell(" → ".join(f"{_percent(share)}%" for share in drift.accuracies)),
                *(_cell(tr("figures.of", part=len(part), whole=cases)) for part in (drift.gained, drift.lost)),
            ]
        )
    title, columns = _line(tr("figures.against", name=earlier)), _verdict_columns(tr("figures.accuracy"))
    found.append(Table(TableKind.VERDICTS, title, columns, verdicts, tr("figures.about-drift")))
    return [table for table in found if table.rows]


def _telling(figures: Figures, cases: Iterable[Case]) -> list[Trial]:
    """The variant's trials of these cases: in each the misses first, then the hits, then failed requests."""
    return [t for case in cases for t in sorted(figures.by_case[case], key=lambda t: t.score.right if t.score else 2)]


def _confusion(figures: Figures) -> Table:
    matrix, no_call = figures.confusion(), tr("expectation.no-call")
    labels = sorted({*matrix, *(c for row in matrix.values() for c in row)}, key=lambda name: (name == no_call, name))
    columns = [label for label in labels if any(label in row for row in matrix.values())]
    # Too many names to stand side by side: the rows give each a number, and the columns go by that.
    numbered = sum(len(label) + 2 for label in columns) > _WIDEST_HEADINGS
    numbers = {label: str(number) for number, label in enumerate(labels, 1)}
    rows = []
    for expected in labels if numbered else [label for label in labels if label in matrix]:
        row = matrix.get(expected, {})
        heading = f"{numbers[expected]} {shorten(expected, 60)}" if numbered else shorten(expected, 60)
        counts = [
            _cell(str(len(row[chosen])), row[chosen], _tone_of(row[chosen][0]))
            if chosen in row
            else _cell("·", tone=Tone.DIM)
            for chosen in columns
        ]
        rows.append([_cell(heading, (trial for trials in row.values() for trial in trials)), *counts])
    headings = [tr("figures.expected-chosen"), *(numbers[label] if numbered else _line(label) for label in columns)]
    return Table(TableKind.CONFUSION, _line(tr("figures.chosen", name=figures.arm.name)), headings, rows)


def _tone_of(trial: Trial) -> Tone:
    return Tone.GOOD if trial.score and trial.score.right_tool else Tone.BAD


def _about(case: Case, trials: list[Trial]) -> list[Cell]:
    prompt = shorten(case.prompt, 60)
    expected = tr("expectation.steps", steps=[step.label for step in case.steps])
    words = shorten(case.id, 30), tr("figures.model-written", prompt=prompt) if case.model_written else prompt, expected
    return [_cell(text, trials) for text in words]


def _case_columns() -> list[str]:
    return [tr("figures.case"), tr("figures.prompt"), tr("figures.expected")]


def _grid(report: Report, cases: Iterable[Case]) -> tuple[list[str], list[list[Cell]]]:
    rows = []
    for case in cases:
        outcomes = [_outcome(_telling(figures, [case])) for figures in report.variants]
        trials = [trial for cell in outcomes for trial in cell.trials]
        rows.append([*_about(case, trials), *outcomes])
    return [*_case_columns(), *(_line(figures.arm.name) for figures in report.variants)], rows


def _outcome(trials: list[Trial]) -> Cell:
    scores = [trial.score for trial in trials if trial.score]
    failed = tr("figures.failed-count", count=len(trials) - len(scores)) if len(trials) > len(scores) else ""
    if not scores:
        return _cell(failed or "–", trials, Tone.DIM)
    worst = scores[0]
    words = [
        "✓" if worst.right else "✗",
        f"{sum(score.right for score in scores)}/{len(scores)}" if len(scores) > 1 else "",
        shorten(str(worst.fault or "") if worst.right_tool or trials[0].case.then else worst.label, 40),
        failed and f"({failed})",
    ]
    return _cell(" ".join(filter(None, words)), trials, Tone.GOOD if worst.right else Tone.BAD)
