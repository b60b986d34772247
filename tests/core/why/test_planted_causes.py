"""WHY_RUNS=200 with `-n0 -s` prints the figures of docs/why.md."""

import os
import random
from statistics import median

import pytest
from planted import PLANTED, RIGHT, RIVAL, TWO_CAUSES, explain, noisy

from toolglass.core.protocols import PROTOCOLS

RUNS = int(os.environ.get("WHY_RUNS", "5"))


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
async def test_a_steady_model_gets_its_cause_and_no_other(protocol):
    for (cause, how), model in PLANTED.items():
        report = await explain(model, protocol=protocol)
        assert report.causes == [cause], how
        assert 20 <= report.inquiry.sent <= 26, how


async def test_a_noisy_model_gets_its_cause_and_no_other():
    right = 0
    for (cause, how), model in PLANTED.items():
        reports = [await explain(noisy(model, 0.1, f"{cause} {how} {seed}")) for seed in range(RUNS)]
        alone = sum(report.causes == [cause] for report in reports)
        false = sum(bool(set(report.causes) - {cause}) for report in reports)
        sent = [report.inquiry.sent for report in reports]
        print(f"{cause:12} {how:24} alone {alone / RUNS:.1%}, false {false / RUNS:.1%}, median {median(sent)}")
        assert max(sent) <= 60
        assert RUNS < 500 or alone >= 0.95 * RUNS, how
        right += alone
    assert right >= 0.95 * RUNS * len(PLANTED)


def diverted(report):
    return [row.experiment.cause for row in report.rows if row.verdict == "diverted"]


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
async def test_of_two_causes_nothing_else_gets_the_blame(protocol):
    for (stops, how), model in TWO_CAUSES.items():
        report = await explain(model, protocol=protocol)
        assert (report.causes, diverted(report)) == ([], [stops] if stops else []), how


async def test_noise_does_not_put_the_blame_for_two_causes_elsewhere():
    for (stops, how), model in TWO_CAUSES.items():
        reports = [await explain(noisy(model, 0.1, f"{stops} {how} {seed}")) for seed in range(RUNS)]
        false = sum(bool(set(report.causes) - {stops}) for report in reports)
        told = sum(stops in diverted(report) for report in reports)
        print(f"{stops!s:12} {how:28} told {told / RUNS:.1%}, false {false / RUNS:.1%}")
        assert false <= 0.05 * RUNS, how


@pytest.mark.parametrize(("chance", "budget"), [(0.5, 60), (0.1, 60), (0.3, 60), (0.7, 60), (0.5, 300)])
async def test_chance_alone_is_given_no_cause(chance, budget):
    dice, runs, named = random.Random(1), 4 * RUNS, 0
    for _ in range(runs):
        report = await explain(lambda _: RIGHT if dice.random() < chance else RIVAL, budget=budget)
        named += bool(report.causes)
    print(f"right {chance:.0%} of the time, budget {budget}: a cause in {named} of {runs}")
    assert named <= 0.05 * runs
