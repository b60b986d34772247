"""Two sets of scores, compared on the cases that both have."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from .stats import ALPHA, Comparison, compare
from .suite import Case


@dataclass(frozen=True)
class Pairing:
    comparison: Comparison | None
    """None if they share no case."""
    gained: list[Case]
    lost: list[Case]
    cases: int


def pair_up(before: Mapping[Case, Fraction], after: Mapping[Case, Fraction], alpha: float = ALPHA) -> Pairing:
    """Paraphrases tend to flip together, so a group of them is one piece of evidence."""
    changes = {case: after[case] - score for case, score in before.items() if case in after}
    groups: dict[str | Case, list[Fraction]] = defaultdict(list)
    for case, change in changes.items():
        groups[case.group or case].append(change)
    means = [Fraction(sum(group), len(group)) for group in groups.values()]
    return Pairing(
        compare(means, alpha) if means else None,
        [case for case, change in changes.items() if change > 0],
        [case for case, change in changes.items() if change < 0],
        len(changes),
    )
