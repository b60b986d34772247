import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.catalogue import Phrase
from toolglass.core.bench.checks import check_for, checks_fault, mismatch
from toolglass.core.bench.scoring import score
from toolglass.core.bench.suite import Case, Expected
from toolglass.core.protocols.parts import Call
from toolglass.tools.tool import Tool
from toolglass.tools.toolbox import Toolbox

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
words = st.sampled_from(["one_of", "matches", "between", "contains", "absent", "equals", "optional", "x"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=6,
)


def judge(expect, *calls):
    toolbox = Toolbox([Tool("weather", "", SCHEMA)])
    return score(Case([], expect), [Call("id", *call) for call in calls], toolbox)


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ("New York", " new  york", "Newark"),
        (1, 1.0, True),
        ({"equals": "Oslo"}, "Oslo", "oslo"),
        ({"one_of": ["Beijing", "北京"]}, "北京", "Peking"),
        ({"contains": "tent"}, "Big TENTS", "ten"),
        ({"contains": "a"}, ["b", "A"], ["ab"]),
        ({"matches": r"^\d+$"}, "12", 12),
        ({"between": [1, 5]}, 5, "3"),
        ({"lat": {"between": [0, 1]}}, {"lat": 0.5, "lon": 9}, {"lon": 9}),
        ([1, 2], [1, 2], [1, 2, 3]),
    ],
)
def test_checks(check, good, bad):
    assert mismatch({"x": check}, {"x": good}) is None
    assert str(mismatch({"x": check}, {"x": bad})).startswith("x is ")
    assert str(mismatch({"x": check}, {})) == "x is missing"


def test_an_argument_can_be_forbidden_or_optional():
    absent, optional = {"x": {"absent": True}}, {"x": {"optional": True, "equals": 1}}
    assert [mismatch(absent, got) is None for got in ({}, {"x": 1})] == [True, False]
    assert [mismatch(optional, got) is None for got in ({}, {"x": 1}, {"x": 2})] == [True, True, False]


@given(values, values)
def test_any_value_passes_its_own_check_and_an_accepted_check_never_raises(check, value):
    assert mismatch({"x": check_for(value)}, {"x": value}) is None
    if checks_fault({"x": check}, {}) is None:
        assert isinstance(mismatch({"x": check}, {"x": value}), Phrase | None)


def test_calls_match_in_any_order_and_a_loose_check_gives_way():
    expect = [Expected("weather"), Expected("weather", {"city": "Oslo"})]
    oslo, rome = ("weather", '{"city": "Oslo"}'), ("weather", '{"city": "Rome"}')
    assert judge(expect, oslo, rome).right
    assert str(judge(expect, rome, rome).fault) == 'city is "Rome", expected "Oslo"'
    assert str(judge(expect, oslo).fault) == "weather instead of weather ×2"


@pytest.mark.parametrize("arguments", ["{}", '{"city": 3}', '{"city": ', "[]"])
def test_arguments_that_could_not_run_are_wrong_even_without_checks(arguments):
    found = judge([Expected("weather")], ("weather", arguments))
    assert (found.right_tool, found.right) == (True, False)
