"""Dividing the cases between the search and the verdict. Paraphrases stay together, or the verdict would be a leak."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate

from ..bench.suite import Case

MOST_CASES = 1000
"""Every prompt is compared with every other, so a larger suite is sampled."""
ENOUGH_GROUPS = 12
_ALIKE = 0.7
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese has no spaces, so there a character is a word


@dataclass(frozen=True)
class Split:
    training: list[Case]
    held_out: list[Case]
    """In both, each case names its group, and any first few are a fair sample."""
    templated: bool
    """Whether prompts that differ only in their numbers had to be told apart."""


def split(cases: list[Case]) -> Split:
    """Half and half for each expected tool. A case's own hash is the seed, so the file's order plays no part."""
    cases = sorted(cases, key=lambda case: case.key)[:MOST_CASES]
    groups, templated = _groups(cases, numbers_matter=False), False
    if len(groups) < ENOUGH_GROUPS and len(finer := _groups(cases, numbers_matter=True)) > len(groups):
        groups, templated = finer, True
    groups.sort(key=_kind)
    return Split(_interleaved(groups[::2]), _interleaved(groups[1::2]), templated)


def cost(cases: Iterable[Case]) -> int:
    """The requests that asking each once can take."""
    return sum(len(case.steps) for case in cases)


def within(cases: list[Case], requests: int) -> list[Case]:
    totals = accumulate(len(case.steps) for case in cases)
    return [case for case, total in zip(cases, totals, strict=True) if total <= requests]


def _groups(cases: list[Case], numbers_matter: bool) -> list[list[Case]]:
    words = [set(_WORD.findall(unicodedata.normalize("NFKC", case.prompt).casefold())) for case in cases]
    numbers = [{word for word in own if any(map(str.isdigit, word))} for own in words]
    if not numbers_matter:
        words = [own - numbered for own, numbered in zip(words, numbers, strict=True)]

    def together(one: int, other: int) -> bool:
        if cases[one].group and cases[one].group == cases[other].group:
            return True
        if numbers_matter and numbers[one] != numbers[other]:
            return False
        shared = len(words[one] & words[other])
        return shared >= _ALIKE * (len(words[one]) + len(words[other]) - shared)

    groups, left = [], list(range(len(cases)))
    while left:
        members = [left.pop(0)]
        for member in members:  # it grows as we go: a paraphrase of a paraphrase belongs too
            joining = {other for other in left if together(member, other)}
            members += sorted(joining)
            left = [other for other in left if other not in joining]
        groups.append([replace(cases[member], group=cases[members[0]].key) for member in members])
    return groups


def _kind(group: list[Case]) -> list[str]:
    return sorted(call.tool for call in group[0].expect)


def _interleaved(groups: list[list[Case]]) -> list[Case]:
    """One case of every group comes before a second of any, and each kind of case is spread evenly."""
    kinds = defaultdict[tuple[str, ...], list[list[Case]]](list)
    for group in groups:
        kinds[tuple(_kind(group))].append(group)
    places = {
        case: (depth, (rank + 0.5) / len(alike))
        for alike in kinds.values()
        for rank, group in enumerate(alike)
        for depth, case in enumerate(group)
    }
    return sorted(places, key=places.__getitem__)
