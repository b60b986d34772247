import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.jsontext import dumps, encode, loads, merge, parse_object

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES)
def test_what_is_written_reads_back(value):
    assert loads(dumps(value)) == loads(encode(value).decode()) == value


def test_chinese_stays_and_a_lone_surrogate_is_escaped():
    assert dumps("晴\ud800") == encode("晴\ud800").decode() == '"晴\\ud800"'


@pytest.mark.parametrize("text", ["NaN", "1e999", "{} x", "[" * 101 + "]" * 101, "[" * 100_000], ids=lambda t: t[:9])
def test_what_is_not_strict_json_is_refused(text):
    with pytest.raises(ValueError):
        loads(text)
    assert parse_object(text) is None


def test_wide_json_is_not_taken_for_deep():
    assert len(loads(dumps([[]] * 500))) == 500


def test_merging_goes_object_by_object_and_changes_neither():
    base = {"a": {"b": 1}, "c": 1}
    assert merge(base, {"a": {"d": 2}, "c": [2]}) == {"a": {"b": 1, "d": 2}, "c": [2]}
    assert base == {"a": {"b": 1}, "c": 1}
