"""The bench's statistics. The unit is the case: repeats sharpen a case's score, but are no further evidence."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from statistics import NormalDist, fmean, pstdev

from ...base.catalogue import Phrase, phrase

ALPHA = 0.05
POWER = 0.8
"""How often a run with the suggested number of cases should come to a verdict."""
NEGLIGIBLE = 0.05


class Change(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear difference"

    @property
    def words(self) -> Phrase:
        return phrase(f"figures.change-{self.name.lower()}")


_FINEST_STEP = 120  # differences are weighed in whole steps; rounding them keeps the test valid
_MOST_EXACT_WORK = 2_000_000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    cases: int


@dataclass(frozen=True)
class Comparison:
    verdict: Change
    difference: Estimate
    p_value: float
    more_cases: int | None = None
    """If it is unclear: about how many more would show the difference or, if that is 0, bound it to NEGLIGIBLE."""


def rate(scores: Sequence[Fraction]) -> Estimate:
    """The mean of scores from 0 to 1, with Wilson's interval. Scores in between only make it cautious."""
    n, mean, z = len(scores), float(sum(scores) / len(scores)), _z(ALPHA)
    centre = (mean + z * z / (2 * n)) / (1 + z * z / n)
    reach = z * math.sqrt(mean * (1 - mean) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return Estimate(mean, max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach)), n)


def compare(differences: Sequence[Fraction], alpha: float = ALPHA) -> Comparison:
    """From each case's change of score. A verdict needs both the exact test and an interval clear of zero."""
    mean, p_value = float(sum(differences) / len(differences)), sign_flip_test(differences)
    low, high = paired_interval(differences, alpha)
    if p_value > alpha:
        low, high = min(low, 0.0), max(high, 0.0)
    verdict = Change.BETTER if low > 0 else Change.WORSE if high < 0 else Change.UNCLEAR
    more = more_cases(differences, alpha) if verdict is Change.UNCLEAR else None
    return Comparison(verdict, Estimate(mean, min(low, mean), max(high, mean), len(differences)), p_value, more)


def fewest_cases(alpha: float = ALPHA) -> int:
    """So many must change, all the same way, before there can be a verdict."""
    return math.ceil(math.log2(2 / alpha))


def more_cases(differences: Sequence[Fraction], alpha: float = ALPHA) -> int:
    """It supposes that the new cases change as these did."""
    n, z, total = len(differences), _z(alpha), sum(differences)
    values = [float(difference if total >= 0 else -difference) for difference in differences]
    mean, square, spread = fmean(values), fmean(value * value for value in values), pstdev(values)
    if not total:

        def settles(more: int) -> bool:
            return z * math.sqrt(square * (n + more) + 2) / (n + more + 2) <= NEGLIGIBLE
    else:
        changed = [abs(value) for value in values if value]
        # How the sum of squares moves with the total: a run with fewer gains has fewer changed cases, too.
        slope = (fmean(value**3 for value in values) - mean * square) / spread**2 if spread > 1e-9 else 0.0

        def settles(more: int) -> bool:
            cases, bad_luck = n + more, NormalDist().inv_cdf(POWER) * spread * math.sqrt(more)
            gain, squares = mean * cases - bad_luck, max(square * cases - slope * bad_luck, 0.0)
            by_test = gain - fmean(changed) >= z * math.sqrt(squares)
            by_interval = gain > z * math.sqrt(max(squares + 2 - gain * gain / (cases + 2), 0.0))
            return more > 0 and by_test and by_interval and len(changed) * cases >= fewest_cases(alpha) * n

    most = 1
    while not settles(most):
        most *= 2
    return bisect_left(range(most), True, most // 2, key=settles)


def paired_interval(differences: Sequence[Fraction], alpha: float = ALPHA) -> tuple[float, float]:
    """Bonett and Price's: one imagined win and one loss keep a few agreeing cases from looking certain."""
    padded = [*map(float, differences), 1.0, -1.0]
    centre, reach = fmean(padded), _z(alpha) * pstdev(padded) / math.sqrt(len(padded))
    return max(-1.0, centre - reach), min(1.0, centre + reach)


def sign_flip_test(differences: Sequence[Fraction]) -> float:
    """How often a total this far from zero arises if each case could as well have gone the other way."""
    scale = min(math.lcm(*(difference.denominator for difference in differences)), _FINEST_STEP)
    steps = [step for difference in differences if (step := round(difference * scale))]
    unit = math.gcd(*steps)
    sizes = [abs(step) // unit for step in steps]
    smaller_side = min(sum(step for step in steps if step > 0), -sum(step for step in steps if step < 0)) // (unit or 1)
    if len(sizes) * smaller_side > _MOST_EXACT_WORK:  # hundreds of changed cases, where the normal curve is as good
        tail = NormalDist(sum(sizes) / 2, math.hypot(*sizes) / 2).cdf(smaller_side + 0.5)
    else:
        chances = [1.0] + [0.0] * smaller_side
        for size in sizes:
            chances = [(a + b) / 2 for a, b in zip(chances, [0.0] * size + chances, strict=False)]
        tail = math.fsum(chances)
    return min(1.0, 2 * tail)


def _z(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)
