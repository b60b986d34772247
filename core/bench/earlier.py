"""Reading the `--json` report of an earlier run, and finding today's cases in it."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, TypeAdapter

from ...base.catalogue import phrase
from ...base.errors import InputError
from ...base.files import parse_json, read_text, validated
from ...base.jsontext import Json, dumps
from .drift import Tally
from .report import case_summary
from .suite import Case

T = TypeVar("T")


class _Trial(BaseModel):
    right: bool | None


class ReportedCase(BaseModel):
    id: str
    key: str = ""
    prompt: str
    expect: list[Json]
    expected: str = ""
    trials: dict[str, list[_Trial]] = Field(default_factory=dict)

    def tally(self, variant: str) -> Tally:
        marks = [trial.right for trial in self.trials.get(variant, []) if trial.right is not None]
        return Tally(sum(marks), len(marks))

    def expects_as(self, case: Case) -> bool:
        return self.expected == case.expectation if self.expected else self.expect == case_summary(case)["expect"]


class ReportedVariant(BaseModel):
    name: str
    model: str = ""


class EarlierReport(BaseModel):
    variants: list[ReportedVariant] = Field(min_length=1)
    cases: list[ReportedCase]

    def find(self, cases: list[Case]) -> dict[Case, ReportedCase]:
        """By what is asked, and then by an id that the user gave. A number for an id is only a place in the file."""
        identities: list[Callable[[ReportedCase], Hashable]] = [
            lambda case: case.key,
            lambda case: "" if case.id.isdecimal() else case.id,
        ]
        if not any(case.key for case in self.cases):  # such a report holds a case's last prompt, but not its history
            identities += [
                lambda case: case.prompt,
                lambda case: (case.prompt, dumps(case.expect)),
                lambda case: (case.prompt, case.id),
            ]
        new, old = {case: ReportedCase(**case_summary(case)) for case in cases}, dict(enumerate(self.cases))
        found = {}
        for identity in identities:
            places = _told_apart(old, identity)
            for name, case in _told_apart(new, identity).items():
                if name in places:
                    found[case] = old.pop(places[name])
                    del new[case]
        return {case: found[case] for case in cases if case in found}


def read_report(path: Path) -> EarlierReport:
    if not (text := read_text(path)).strip():
        raise InputError("gate.empty-report", path=path)
    return validated(TypeAdapter(EarlierReport), parse_json(text, path), phrase("gate.not-a-report", path=path))


def _told_apart(cases: dict[T, ReportedCase], identity: Callable[[ReportedCase], Hashable]) -> dict[Hashable, T]:
    named: dict[Hashable, list[T]] = defaultdict(list)
    for place, case in cases.items():
        named[identity(case)].append(place)
    return {name: places[0] for name, places in named.items() if name and len(places) == 1}
