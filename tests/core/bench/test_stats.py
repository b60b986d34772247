import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.core.bench.stats import Change, compare, paired_interval, rate, sign_flip_test

np = pytest.importorskip("numpy")
stats = pytest.importorskip("scipy.stats")
changes = st.lists(st.integers(-3, 3).map(lambda n: Fraction(n, 3)), min_size=2, max_size=9)


def flips(gained, lost, same=0):
    return [Fraction(1)] * gained + [Fraction(-1)] * lost + [Fraction(0)] * same


@pytest.mark.parametrize(("right", "cases"), [(0, 1), (0, 30), (7, 30), (30, 30), (431, 1000)])
def test_a_rate_has_wilsons_interval(right, cases):
    found = rate(flips(right, 0, cases - right))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(right, cases).proportion_ci(method="wilson"))


@pytest.mark.parametrize(("gained", "lost"), [(1, 0), (5, 0), (6, 0), (4, 4), (9, 21), (400, 340), (2600, 2450)])
def test_single_tries_give_mcnemars_exact_test(gained, lost):
    assert sign_flip_test(flips(gained, lost, 9)) == pytest.approx(stats.binomtest(gained, gained + lost).pvalue, 1e-3)


@given(changes)
def test_repeats_give_the_exact_paired_permutation_test(differences):
    thirds = [int(difference * 3) for difference in differences]
    exact = stats.permutation_test([thirds], np.sum, permutation_type="samples", n_resamples=np.inf, vectorized=True)
    assert sign_flip_test(differences) == pytest.approx(exact.pvalue)


def test_the_interval_is_bonett_and_prices():
    gained, lost = 13 / 52, 4 / 52
    spread = ((gained + lost - (gained - lost) ** 2) / 52) ** 0.5
    assert paired_interval(flips(12, 3, 35)) == pytest.approx(stats.norm.interval(0.95, gained - lost, spread))


@given(changes)
def test_the_verdict_agrees_with_its_interval_and_with_the_reverse_comparison(differences):
    found, reverse = compare(differences), compare([-difference for difference in differences])
    assert -1 <= found.difference.low <= found.difference.value <= found.difference.high <= 1
    assert (found.verdict == Change.UNCLEAR) == (found.difference.low <= 0 <= found.difference.high)
    assert (
        reverse.verdict
        == {Change.BETTER: Change.WORSE, Change.WORSE: Change.BETTER, Change.UNCLEAR: Change.UNCLEAR}[found.verdict]
    )


def test_five_flips_are_too_few_for_a_verdict_and_six_are_enough():
    verdicts = [compare(flips(*counts)).verdict for counts in [(5, 0, 0), (5, 0, 45), (6, 0, 44), (0, 0, 50)]]
    assert verdicts == [Change.UNCLEAR, Change.UNCLEAR, Change.BETTER, Change.UNCLEAR]


def simulate(chances, gain, repeats, runs=500):
    rng = random.Random(1)

    def tries(chance):
        return sum(rng.random() < chance for _ in range(repeats))

    return [compare([Fraction(tries(p + gain) - tries(p), repeats) for p in chances]) for _ in range(runs)]


@pytest.mark.parametrize("repeats", [1, 5])
def test_simulated_runs_keep_the_error_rate_the_power_and_the_coverage(repeats):
    chances = [0.1, 0.3, 0.5, 0.6, 0.7] * 10
    assert np.mean([run.verdict != Change.UNCLEAR for run in simulate(chances, 0, repeats)]) <= 0.05
    gains = simulate(chances, 0.3, repeats)
    assert np.mean([run.verdict == Change.BETTER for run in gains]) > 0.8
    assert np.mean([run.difference.low <= 0.3 <= run.difference.high for run in gains]) > 0.93
