"""A run's figures. A request that failed is counted as a failure and nowhere else."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from fractions import Fraction
from statistics import fmean, median

from ...base.catalogue import in_language, tr
from ...base.jsontext import Json
from ..vendors.vendor import PRACTICE
from .arm import Arm
from .drift import Tally
from .pairing import Pairing, pair_up
from .run import Bench
from .scoring import Score
from .stats import ALPHA, Estimate, rate
from .suite import Case
from .trial import Trial

_Scored = list[tuple[Trial, Score]]


@dataclass(frozen=True)
class Rate:
    estimate: Estimate | None
    """None if no case bears on it."""
    trials: list[Trial]
    """Those that it was taken from, the bad ones first."""


class Figures:
    """Of one variant."""

    def __init__(self, arm: Arm, trials: list[Trial]) -> None:
        self.arm = arm
        self.by_case: dict[Case, list[Trial]] = defaultdict(list)
        for trial in trials:
            self.by_case[trial.case].append(trial)
        scored = [(trial, trial.score) for trial in trials if trial.score]
        self.answered = [trial for trial, _ in scored]
        self.failed = [trial for trial in trials if not trial.score]
        self._scored = scored
        self.scores = _shares(scored, lambda score: score.right)
        called = [(trial, score) for trial, score in scored if score.right_tool and _has_arguments(trial, score)]
        quiet = [(trial, score) for trial, score in scored if _wants_no_call(trial, score) and _has_chosen(score)]
        self.rates = {
            "accuracy": _rate(scored, lambda score: score.right),
            "right_tool": _rate(scored, lambda score: score.right_tool),
            "right_arguments": _rate(called, lambda score: score.right),
            "false_calls": _rate(quiet, lambda score: not score.right, good=False),
            "consistency": self._consistency(),
        }
        self.tokens_in = _mean(trial.observed.tokens_in for trial in self.answered)
        self.tokens_out = _mean(trial.observed.tokens_out for trial in self.answered)
        seconds = sorted(trial.observed.seconds for trial in self.answered)
        self.median_seconds = median(seconds) if seconds else None
        self.p95_seconds = seconds[(95 * len(seconds) - 1) // 100] if seconds else None

    def tally(self, case: Case) -> Tally:
        marks = [trial.score.right for trial in self.by_case[case] if trial.score]
        return Tally(sum(marks), len(marks))

    def confusion(self) -> dict[str, dict[str, list[Trial]]]:
        """By what was expected and by what was chosen, in the step that decided."""
        matrix: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
        for trial, score in self._scored:
            expected, chosen = _confusion_labels(trial.case, score)
            matrix[expected][chosen].append(trial)
        return matrix

    def _consistency(self) -> Rate:
        """The share of cases whose repeats all chose the same tools, and were all right or all wrong."""
        alike: dict[Case, bool] = {}
        for case, trials in self.by_case.items():
            outcomes = [(t.score.label, t.score.right) for t in trials if t.score]
            if len(outcomes) > 1:
                alike[case] = len(set(outcomes)) == 1
        trials = sorted((trial for trial in self.answered if trial.case in alike), key=lambda t: alike[t.case])
        return Rate(rate([Fraction(same) for same in alike.values()]) if alike else None, trials)


class Report:
    """What a bench has found so far."""

    def __init__(self, bench: Bench) -> None:
        self.bench, trials = bench, bench.trials
        self.variants = [Figures(arm, [trial for trial in trials if trial.arm is arm]) for arm in bench.arms]
        first, *others = self.variants
        alpha = ALPHA / max(len(others), 1)  # or a suite with many variants would soon find a winner by chance
        self.pairings = {figures: pair_up(first.scores, figures.scores, alpha) for figures in others}
        self.confidence = 1 - alpha
        self.missing = bench.remaining

    @property
    def notes(self) -> list[str]:
        """What the figures must be read with."""
        bench, cases = self.bench, self.bench.suite.cases
        notes = bench.warnings + ([tr("bench.stopped", why=bench.stopped)] if bench.stopped else [])
        errors = Counter(trial.observed.error for figures in self.variants for trial in figures.failed)
        if not bench.stopped:
            notes += [tr("figures.failures", count=count, error=error) for error, count in errors.most_common(3)]
        if self.missing:
            notes.append(tr("figures.missing", missing=self.missing, count=bench.total))
        if flawed := sum(trial.observed.flaw is not None for figures in self.variants for trial in figures.answered):
            notes.append(tr("bench.flawed", count=flawed))
        if written := sum(case.model_written for case in cases):
            notes.append(tr("figures.written", written=written, count=len(cases)))
        return notes + list(bench.request_notes)

    def shortfall(self, least: float) -> str | None:
        """Why the run does not show that every variant's accuracy reaches `least`, or None if it does."""
        if self.missing:
            return tr("figures.cannot-judge", missing=self.missing, count=self.bench.total)
        accuracies = {f.arm.name: e.value for f in self.variants if (e := f.rates["accuracy"].estimate)}
        short = [tr("figures.has", name=name, accuracy=got) for name, got in accuracies.items() if not got >= least]
        return ", ".join(short) or None

    def data(self) -> Json:
        """The report as plain JSON values."""
        bench = self.bench
        return {
            "suite": str(bench.suite.path),
            "results_file": str(bench.store.path),
            "repeats": bench.repeats,
            "requests": bench.total,
            "resumed": bench.resumed,
            "missing": self.missing,
            "stopped": bench.stopped,
            "notes": self.notes,
            "variants": [_variant_data(figures) for figures in self.variants],
            "comparisons": [self._comparison_data(figures, pairing) for figures, pairing in self.pairings.items()],
            "cases": [self._case_data(case) for case in bench.suite.cases],
        }

    def _comparison_data(self, figures: Figures, pairing: Pairing) -> Json:
        unknown = dict.fromkeys(("verdict", "difference", "p_value", "more_cases"))
        return {
            "variant": figures.arm.name,
            "against": self.variants[0].arm.name,
            **(asdict(pairing.comparison) if pairing.comparison else unknown),
            "confidence": self.confidence,
            "gained": [case.id for case in pairing.gained],
            "lost": [case.id for case in pairing.lost],
        }

    def _case_data(self, case: Case) -> Json:
        return {
            **case_summary(case),
            "trials": {f.arm.name: [_trial_data(trial) for trial in f.by_case[case]] for f in self.variants},
        }


def case_summary(case: Case) -> Json:
    return {
        "id": case.id,
        "key": case.key,
        "group": case.group or None,
        "prompt": case.prompt,
        "expect": [{"tool": expected.tool, "arguments": expected.arguments} for expected in case.expect],
        "expected": case.expectation,
        "model_written": case.model_written,
    }


def _variant_data(figures: Figures) -> Json:
    settings = figures.arm.settings
    with in_language("en"):  # its labels are keys here
        confusion = figures.confusion()
    return {
        "name": figures.arm.name,
        "vendor": settings.vendor,
        "model": settings.model,
        "protocol": settings.protocol,
        "measures": "rules" if settings.vendor == PRACTICE else "model",
        "answered": len(figures.answered),
        "errors": len(figures.failed),
        **{name: asdict(found.estimate) if found.estimate else None for name, found in figures.rates.items()},
        "mean_tokens": {"in": figures.tokens_in, "out": figures.tokens_out},
        "seconds": {"median": figures.median_seconds, "p95": figures.p95_seconds},
        "confusion": {
            expected: {chosen: len(trials) for chosen, trials in row.items()} for expected, row in confusion.items()
        },
    }


def _trial_data(trial: Trial) -> Json:
    return {
        "right": trial.score.right if trial.score else None,
        "fault": str(trial.score.fault) if trial.score and trial.score.fault else None,
        "step": trial.observed.requests,
        "flaw": trial.observed.flaw,
        "error": trial.observed.error,
        "calls": [{"name": call.name, "arguments": call.arguments} for call in trial.observed.calls],
    }


def _has_arguments(trial: Trial, score: Score) -> bool:
    return any(trial.observed.earlier) or (bool(score.chosen) and not trial.case.steps[score.step].never)


def _wants_no_call(trial: Trial, score: Score) -> bool:
    return trial.case.steps[score.step].options == [[]]


def _has_chosen(score: Score) -> bool:
    """A reply that is empty, refused or cut off neither made a call nor did without one."""
    return score.flaw is None or score.flaw.is_call


def _shares(scored: _Scored, counts: Callable[[Score], bool]) -> dict[Case, Fraction]:
    marks: dict[Case, list[bool]] = defaultdict(list)
    for trial, score in scored:
        marks[trial.case].append(counts(score))
    return {case: Fraction(sum(found), len(found)) for case, found in marks.items()}


def _rate(scored: _Scored, counts: Callable[[Score], bool], good: bool = True) -> Rate:
    trials = [trial for trial, _ in sorted(scored, key=lambda pair: counts(pair[1]) == good)]
    return Rate(rate(list(_shares(scored, counts).values())) if scored else None, trials)


def _confusion_labels(case: Case, score: Score) -> tuple[str, str]:
    labels = str(case.steps[score.step].label), score.label
    if case.functions is None:
        return labels
    # Each BFCL case has tools of its own, so their names would make a matrix of one entry a row.
    expected = tr("figures.its-tools") if case.expect else labels[0]
    return expected, expected if score.right_tool else tr("figures.other-calls") if score.chosen else labels[1]


def _mean(counts: Iterable[int | None]) -> float | None:
    known = [count for count in counts if count is not None]
    return fmean(known) if known else None
