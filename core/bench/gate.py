"""`--against`: whether a run is clearly worse than an earlier one."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import Json
from .drift import Tally, chance_of_drop
from .earlier import ReportedVariant, read_report
from .report import Figures, Report
from .run import Bench
from .stats import ALPHA, Change
from .suite import Case

ENOUGH_REPEATS = 5
"""With so many in both runs, one broken case is clear, for up to six variants."""


@dataclass(frozen=True)
class Drift:
    """One variant, then and now."""

    figures: Figures
    earlier_name: str
    tallies: dict[Case, tuple[Tally, Tally]]
    level: float
    """A drop that is no likelier than this is clear."""

    @cached_property
    def p_value(self) -> float:
        return chance_of_drop(list(self.tallies.values()))

    @cached_property
    def verdict(self) -> Change:
        if self.p_value <= self.level:
            return Change.WORSE
        risen = chance_of_drop([(now, then) for then, now in self.tallies.values()]) <= self.level
        return Change.BETTER if risen else Change.UNCLEAR

    @cached_property
    def lost(self) -> list[Case]:
        return [case for case, (then, now) in self.tallies.items() if _share(now) < _share(then)]

    @cached_property
    def gained(self) -> list[Case]:
        return [case for case, (then, now) in self.tallies.items() if _share(now) > _share(then)]

    @property
    def accuracies(self) -> list[float]:
        """Then and now, on the cases that both runs answered."""
        return [sum(map(_share, run)) / len(run) for run in zip(*self.tallies.values(), strict=True)]


class Gate:
    """It is made before the run, so that a report which cannot be used costs no request."""

    def __init__(self, path: Path, bench: Bench) -> None:
        self.path, self._bench, self._earlier = path, bench, read_report(path)
        self._cases = self._earlier.find(bench.suite.cases)
        known = {variant.name: variant for variant in self._earlier.variants}
        self._variants: dict[str, ReportedVariant] = {
            arm.name: known[arm.name] for arm in bench.arms if arm.name in known
        } or {bench.arms[0].name: self._earlier.variants[0]}
        self._level = ALPHA / 2 / len(self._variants)
        if not all(map(self._tallies_of, self._variants)):
            raise InputError("gate.nothing-shared", path=path)

    def _tallies_of(self, variant: str) -> dict[Case, Tally]:
        tallies = {case: old.tally(self._variants[variant].name) for case, old in self._cases.items()}
        return {case: tally for case, tally in tallies.items() if tally.asked}

    def _fails_at_worst(self, variant: str, broken: int | None = None) -> bool:
        """Whether it would be clear if every case went wrong, or only so many of the steadiest."""
        steadiest = sorted(self._tallies_of(variant).values(), key=_share, reverse=True)[:broken]
        return chance_of_drop([(then, Tally(0, self._bench.repeats)) for then in steadiest]) <= self._level

    @cached_property
    def powerless(self) -> list[str]:
        """The variants that would pass even if every reply were wrong."""
        return [name for name in self._variants if not self._fails_at_worst(name)]

    @cached_property
    def notes(self) -> list[Phrase]:
        path, notes = self.path, []
        for arm in self._bench.arms:
            if (old := self._variants.get(arm.name)) is None:
                notes.append(phrase("gate.new-variant", name=arm.name, path=path))
                continue
            if old.name != arm.name:
                notes.append(phrase("gate.other-variant", name=arm.name, path=path, other=old.name))
            if old.model != arm.settings.model:
                notes.append(phrase("gate.other-model", name=arm.name, then=old.model, now=arm.settings.model))
            if not any(tally.right for tally in self._tallies_of(arm.name).values()):
                notes.append(phrase("gate.nothing-right", name=arm.name, path=path))
            elif arm.name in self.powerless:
                notes.append(phrase("gate.too-small", name=arm.name, repeats=ENOUGH_REPEATS))
            elif not self._fails_at_worst(arm.name, broken=1):
                notes.append(phrase("gate.coarse", name=arm.name, repeats=ENOUGH_REPEATS))
        if added := len(self._bench.suite.cases) - len(self._cases):
            notes.append(phrase("gate.added", count=added, path=path))
        if removed := len(self._earlier.cases) - len(self._cases):
            notes.append(phrase("gate.removed", count=removed, path=path))
        if changed := sum(not old.expects_as(case) for case, old in self._cases.items()):
            notes.append(phrase("gate.expects-otherwise", count=changed))
        return notes

    def compare(self, report: Report) -> list[Drift]:
        drifts = []
        for figures in report.variants:
            if old := self._variants.get(figures.arm.name):
                pairs = {case: (then, figures.tally(case)) for case, then in self._tallies_of(figures.arm.name).items()}
                answered = {case: pair for case, pair in pairs.items() if pair[1].asked}
                drifts.append(Drift(figures, old.name, answered, self._level))
        return drifts

    def failures(self, drifts: list[Drift]) -> list[Phrase]:
        """Why the gate is not passed. A run with holes in it never passes."""
        failures = [
            phrase("gate.worse", name=drift.figures.arm.name, path=self.path, count=len(drift.lost))
            for drift in drifts
            if drift.verdict is Change.WORSE
        ]
        if missing := self._bench.remaining:
            failures.append(phrase("gate.unanswered", count=missing, path=self.path))
        return failures

    def data(self, drifts: list[Drift]) -> Json:
        comparisons = [
            {
                "variant": drift.figures.arm.name,
                "against": drift.earlier_name,
                "verdict": drift.verdict,
                "p_value": drift.p_value,
                "can_fail": drift.figures.arm.name not in self.powerless,
                "cases": len(drift.tallies),
                "gained": [case.id for case in drift.gained],
                "lost": [case.id for case in drift.lost],
            }
            for drift in drifts
        ]
        return {
            "report": str(self.path),
            "passed": not self.failures(drifts),
            "notes": list(map(str, self.notes)),
            "comparisons": comparisons,
        }


def _share(tally: Tally) -> float:
    return tally.right / tally.asked
