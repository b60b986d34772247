"""Telling a cause from chance while the replies are still coming in.

An ordinary test may be looked at once. This one is a likelihood ratio, which may be looked at after every reply: if a
change does not help, the chance that its ratio ever reaches N is at most 1/N (Ville's inequality).
"""

import math
from dataclasses import dataclass

from ..bench.stats import ALPHA

# What a cause may look like: the expected choice's rate without the change and with it, and that guess's weight.
_GUESSES = ((0.02, 0.98, 0.4), (0.1, 0.9, 0.3), (0.05, 0.5, 0.1), (0.5, 0.95, 0.1), (0.25, 0.75, 0.1))
_RATE_OF_A_CAUSE = 0.85


@dataclass(frozen=True)
class Tally:
    hits: int = 0
    """Replies that made the expected choice."""
    misses: int = 0

    @property
    def total(self) -> int:
        return self.hits + self.misses

    @property
    def rate(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def log_chance(self, rate: float) -> float:
        """Of just these replies, from a model that hits at this rate."""
        return self.hits * math.log(rate) + self.misses * math.log(1 - rate)


def evidence(unchanged: Tally, changed: Tally) -> float:
    """The log of how much better "the change helps" explains the replies than the best story in which it does not."""
    if not unchanged.total or changed.rate <= unchanged.rate:
        return 0.0
    pooled = Tally(unchanged.hits + changed.hits, unchanged.misses + changed.misses)
    no_effect = pooled.log_chance(pooled.rate)
    terms = [
        math.log(weight) + unchanged.log_chance(before) + changed.log_chance(after) - no_effect
        for before, after, weight in _GUESSES
    ]
    largest = max(terms)
    return largest + math.log(sum(math.exp(term - largest) for term in terms))


def is_shown(unchanged: Tally, changed: Tally, comparisons: int) -> bool:
    """Each of the comparisons gets an equal share of the risk, so that any false cause at all is rarer than ALPHA."""
    return evidence(unchanged, changed) >= math.log(comparisons / ALPHA)


def is_promising(unchanged: Tally, changed: Tally, patience: int) -> bool:
    """False once the odds are `patience` to one against a strong cause. It saves requests, and proves nothing."""
    usual = (unchanged.hits + 0.5) / (unchanged.total + 1)
    strong = max(_RATE_OF_A_CAUSE, (1 + usual) / 2)
    return changed.log_chance(usual) - changed.log_chance(strong) < math.log(patience)
