import random

import pytest

from toolglass.core.bench.suite import Case, Expected
from toolglass.core.tune.split import split


def case(prompt, tool="a", group=""):
    return Case([{"role": "user", "content": prompt}], [Expected(tool)], id=prompt, group=group)


def others(seed):
    return [case(f"{letter}{'x' * seed}", "ab"[at % 2]) for at, letter in enumerate("abcdefghijklmnop")]


@pytest.mark.parametrize(
    "alike",
    [
        [case("Stop it", group="g"), case("I want no more of this", group="g")],
        [case("Where is my order A1042?"), case("where is my order B77")],
        [case("Cancel my last order now"), case("Please, cancel my last order now!", "b")],
        [case("北京今天天气怎么样"), case("请问北京今天天气怎么样？")],
    ],
)
def test_paraphrases_stay_on_one_side(alike):
    for seed in range(8):
        sides = split([*alike, *others(seed)])
        assert len({one.id for one in alike} & {one.id for one in sides.training}) in (0, 2)
        assert len({one.group for one in sides.training + sides.held_out}) == 17


def test_the_split_is_even_for_each_tool_whatever_the_order_of_the_file():
    cases = others(1)
    first = split(cases)
    random.Random(1).shuffle(cases)
    assert [one.id for one in split(cases).held_out] == [one.id for one in first.held_out]
    assert [one.expect[0].tool for one in first.held_out] == ["a", "b"] * 4


def test_a_suite_made_from_one_template_is_split_and_said_to_be_so():
    sides = split([case(f"Where is my parcel P{number}?") for number in range(20)])
    assert (len(sides.held_out), sides.templated) == (10, True)
