"""Did these very cases get worse between two runs, by more than the model's own randomness?

Comparing variants asks whether a wording will help on other prompts too, and there repeats add nothing. A gate asks
only about the cases that it has, so every repeat is evidence: one case that goes from 5 of 5 to 0 of 5 is clear.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

_MOST_EXACT_WORK = 2_000_000


class Tally(NamedTuple):
    right: int
    asked: int

    def __str__(self) -> str:
        return f"{self.right}/{self.asked}"


def chance_of_drop(pairs: Sequence[tuple[Tally, Tally]]) -> float:
    """How often the second run is right this seldom, if each case's replies could as well have come in either run.

    It is the exact Cochran-Mantel-Haenszel test, one-sided. With one repeat it is the sign test.
    """
    spreads, got = [], 0
    for before, after in pairs:
        right, asked = before.right + after.right, before.asked + after.asked
        least, most = max(0, right - before.asked), min(right, after.asked)
        if least < most:
            ways = (math.comb(after.asked, n) * math.comb(before.asked, right - n) for n in range(least, most + 1))
            spreads.append([count / math.comb(asked, right) for count in ways])
            got += after.right - least
    if got * sum(map(len, spreads)) > _MOST_EXACT_WORK:  # hundreds of unsteady cases, where the normal curve is as good
        means = [sum(n * chance for n, chance in enumerate(spread)) for spread in spreads]
        squares = sum(n * n * chance for spread in spreads for n, chance in enumerate(spread))
        return NormalDist(sum(means), math.sqrt(squares - sum(mean * mean for mean in means))).cdf(got + 0.5)
    totals = [1.0] + [0.0] * got
    for spread in spreads:
        totals = [
            sum(totals[total - n] * chance for n, chance in enumerate(spread[: total + 1])) for total in range(got + 1)
        ]
    return min(1.0, math.fsum(totals))
