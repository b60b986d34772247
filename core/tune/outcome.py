"""What a tuning run found. Only the held-out cases have a say in the verdict."""

from collections import Counter
from dataclasses import asdict, dataclass
from difflib import unified_diff
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json
from ...tools.tool import Tool
from ...tools.toolbox import differences
from ..bench.arm import Arm
from ..bench.pairing import Pairing, pair_up
from ..bench.stats import ALPHA, Change, fewest_cases
from ..bench.suite import Case, Suite
from ..bench.trial import Trial
from .ledger import Ledger
from .search import Search, count_right
from .writer import Wording, is_miss


class Verdict(StrEnum):
    BETTER = Change.BETTER.value
    WORSE = Change.WORSE.value
    UNCLEAR = Change.UNCLEAR.value
    TOO_FEW = "too few cases"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class Outcome:
    suite: Suite
    start: Arm
    writer: Arm
    search: Search
    before: list[Trial]
    after: list[Trial]
    """The held-out cases under each wording. They are not asked if the search found nothing."""
    ledger: Ledger
    warnings: list[Words]

    @cached_property
    def rewritten(self) -> dict[str, Tool]:
        """The tools that the search changed, as they are now."""
        return {key: tool for key, tool in self.search.best.toolbox.tools.items() if tool != self._first(key)}

    @property
    def against_source(self) -> list[tuple[Tool, Tool]]:
        """Each tool as its source has it and as it was measured, which takes in the edits that the run began with."""
        toolbox = self.search.best.toolbox
        return [(toolbox.originals[key], tool) for key, tool in toolbox.tools.items() if toolbox.edited(key)]

    @cached_property
    def _scores(self) -> tuple[dict[Case, Fraction], dict[Case, Fraction]]:
        pairs = [(old, new) for old, new in zip(self.before, self.after, strict=True) if old.score and new.score]
        before = {old.case: Fraction(count_right([old])) for old, _ in pairs}
        return before, {new.case: Fraction(count_right([new])) for _, new in pairs}

    @cached_property
    def pairing(self) -> Pairing:
        return pair_up(*self._scores, ALPHA)

    @property
    def verdict(self) -> Verdict:
        comparison = self.pairing.comparison
        if not self.rewritten:
            return Verdict.UNCHANGED
        if comparison is None or comparison.difference.cases < fewest_cases():
            return Verdict.TOO_FEW
        return Verdict(comparison.verdict)

    @property
    def headline(self) -> Phrase:
        if self.verdict is Verdict.UNCHANGED:
            return phrase("tune.none-better" if any(map(is_miss, self.search.before)) else "tune.no-misses")
        figures = _in_words(self._held_out())
        if self.verdict is Verdict.BETTER:
            return phrase("tune.better", figures=figures)
        if self.verdict is Verdict.WORSE:
            return phrase("tune.worse", figures=figures)
        return phrase("tune.unclear" if self.verdict is Verdict.UNCLEAR else "tune.too-few", figures=figures)

    @property
    def details(self) -> list[Phrase]:
        details = []
        if (comparison := self.pairing.comparison) and self.verdict is not Verdict.TOO_FEW:
            change = comparison.difference
            value, low, high = (round(100 * share) for share in (change.value, change.low, change.high))
            details.append(
                phrase("tune.change", value=value, low=low, high=high, groups=change.cases, p=comparison.p_value)
            )
            if self.verdict is Verdict.UNCLEAR and comparison.more_cases:
                details.append(phrase("tune.more-cases", count=comparison.more_cases))
        details.append(phrase("tune.training", figures=_in_words(self._training())))
        ledger, rewrites = self.ledger, self.search.rewrites
        spent = phrase("tune.spent", sent=ledger.sent, reused=ledger.reused, budget=ledger.budget, rewrites=rewrites)
        return [*details, spent]

    @property
    def notes(self) -> list[Words]:
        requests = (self.start.request(trial.case) for trial in self.search.before)
        notes = [*self.warnings, *dict.fromkeys(str(note) for request in requests for note in request.notes)]
        errors = Counter(trial.observed.error for trial in self.ledger.trials.values() if trial.observed.error)
        notes += [phrase("tune.failed", count=count, error=error) for error, count in errors.most_common(3)]
        if self.search.cut_off:
            notes.append(phrase("tune.cut-off", count=self.search.cut_off))
        return notes

    @property
    def diff(self) -> list[str]:
        lines = []
        for key, tool in self.rewritten.items():
            old, new = Wording.of(self._first(key)), Wording.of(tool)
            texts = [(tool.name, old.description, new.description)]
            texts += [(f"{tool.name}.{name}", old.parameters[name], text) for name, text in new.parameters.items()]
            for place, was, now in texts:
                if was != now:
                    changed = list(unified_diff(was.splitlines(), now.splitlines(), n=len(was), lineterm=""))
                    lines += [f"@@ {place} @@", *changed[3:]]  # after its own headings
        return lines

    @property
    def variant_tools(self) -> dict[str, Json]:
        """The `tools` of a `[[variants]]` entry that sends what was measured."""
        tables, toolbox = {}, self.search.best.toolbox
        for key, tool in toolbox.tools.items():
            # It is laid over the first variant, so it must also undo what that says.
            bases = (toolbox.originals[key], self._first(key))
            table: Json = {**differences(bases[0], tool), **differences(bases[1], tool)}
            olds, new = [Wording.of(base).parameters for base in bases], Wording.of(tool)
            if olds[0].keys() == new.parameters.keys() and new.laid_on(bases[0]).parameters == tool.parameters:
                table.pop("parameters", None)
            if texts := {n: text for n, text in new.parameters.items() if any(old.get(n, "") != text for old in olds)}:
                table["parameter_descriptions"] = texts
            if table:
                tables[key] = table
        return tables

    def data(self) -> Json:
        """The outcome as plain JSON values."""
        pairing, ledger = self.pairing, self.ledger
        return {
            "suite": str(self.suite.path),
            "verdict": self.verdict,
            "summary": str(self.headline),
            "model": {"vendor": self.start.settings.vendor, "model": self.start.settings.model},
            "writer": {"vendor": self.writer.settings.vendor, "model": self.writer.settings.model},
            "variant": {"name": self.search.best.name, "tools": self.variant_tools} if self.rewritten else None,
            "diff": "\n".join(self.diff),
            "held_out": self._held_out()
            | {
                "ids": [trial.case.id for trial in self.before],
                "gained": [case.id for case in pairing.gained],
                "lost": [case.id for case in pairing.lost],
                "difference": asdict(pairing.comparison.difference) if pairing.comparison else None,
                "p_value": pairing.comparison.p_value if pairing.comparison else None,
            },
            "training": self._training() | {"ids": [trial.case.id for trial in self.search.before]},
            "budget": ledger.budget,
            "requests": ledger.sent,
            "reused": ledger.reused,
            "rewrites": self.search.rewrites,
            "results_file": str(ledger.store.path),
            "notes": list(map(str, self.notes)),
        }

    def _first(self, key: str) -> Tool:
        return self.start.toolbox.tools[key]

    def _held_out(self) -> Json:
        before, after = self._scores
        return {"cases": len(before), "before": int(sum(before.values())), "after": int(sum(after.values()))}

    def _training(self) -> Json:
        before, after = self.search.before, self.search.after
        return {"cases": len(before), "before": count_right(before), "after": count_right(after)}


def _in_words(counts: Json) -> Phrase:
    return phrase("tune.right-of", before=counts["before"], after=counts["after"], cases=counts["cases"])
