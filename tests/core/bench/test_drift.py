"""The gate's test, and the number of cases that would settle a comparison. BENCH_RUNS=N simulates more."""

import os
import random
from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.core.bench.drift import Tally, chance_of_drop
from toolglass.core.bench.stats import Change, compare

RUNS = int(os.environ.get("BENCH_RUNS", "60"))
tallies = st.integers(1, 2).flatmap(lambda asked: st.builds(Tally, st.integers(0, asked), st.just(asked)))


@given(st.lists(st.tuples(tallies, tallies), max_size=3))
def test_the_chance_is_that_of_dealing_the_replies_again(pairs):
    deals = [
        [
            sum(n < then.right + now.right for n in hand)
            for hand in combinations(range(then.asked + now.asked), now.asked)
        ]
        for then, now in pairs
    ]
    as_bad = [sum(deal) <= sum(now.right for _, now in pairs) for deal in product(*deals)]
    assert chance_of_drop(pairs) == pytest.approx(sum(as_bad) / len(as_bad))


@pytest.mark.parametrize(("repeats", "needed"), [(1, 6), (2, 3), (3, 2), (4, 1)])
def test_how_many_steady_cases_must_break(repeats, needed):
    broken = (Tally(repeats, repeats), Tally(0, repeats))
    assert chance_of_drop([broken] * needed) <= 0.025 < chance_of_drop([broken] * (needed - 1))


def test_a_long_suite_is_judged_by_the_normal_curve_to_the_same_effect(monkeypatch):
    pairs = [(Tally(4, 5), Tally(2, 5))] * 30 + [(Tally(2, 5), Tally(3, 5))] * 40
    exact = chance_of_drop(pairs)
    monkeypatch.setattr("toolglass.core.bench.drift._MOST_EXACT_WORK", 0)
    assert chance_of_drop(pairs) == pytest.approx(exact, abs=0.002)


def test_a_model_that_is_only_unsteady_seldom_fails_the_gate():
    draw = random.Random(1)

    def tally(chance):
        return Tally(sum(draw.random() < chance for _ in range(5)), 5)

    failed = sum(chance_of_drop([(tally(0.8), tally(0.8)) for _ in range(20)]) <= 0.025 for _ in range(RUNS))
    print(f"failed in {failed / RUNS:.1%}")
    assert failed / RUNS <= 0.05


@pytest.mark.parametrize(
    "seen", [{1: 2, 0: 8}, {1: 5, -1: 2, 0: 13}, {-1: 8, 1: 4, 0: 38}, {Fraction(1, 3): 5, Fraction(-1, 3): 1, 0: 6}]
)
def test_the_suggested_cases_settle_it_about_four_times_in_five(seen):
    draw, changes = random.Random(1), [Fraction(change) for change, count in seen.items() for _ in range(count)]
    more = compare(changes).more_cases
    settled = sum(compare(changes + draw.choices(changes, k=more)).verdict != Change.UNCLEAR for _ in range(RUNS))
    print(f"{more} more: settled in {settled / RUNS:.0%}")
    assert 0.7 <= settled / RUNS <= 0.95


def test_where_nothing_differs_the_suggested_cases_bound_the_difference():
    more = compare([Fraction(0)] * 10).more_cases
    assert [compare([Fraction(0)] * (10 + n)).difference.high <= 0.05 for n in (more - 1, more)] == [False, True]
    assert compare([Fraction(0)] * (10 + more)).more_cases == 0
