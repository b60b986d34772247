import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.core.conversation.glance import result_facts, result_glance

WEATHER = {
    "place": {"name": "Oslo", "region": "Oslo", "country": "Norway"},
    "current": {"time": "2026-01-01T12:00", "temperature": 18.3, "feels_like": 17, "condition": "clear"},
    "unit": "°C",
    "outlook": [{"day": "today", "condition": "rain", "low": 1}],
}


@pytest.mark.parametrize(
    ("result", "arguments", "line"),
    [
        (WEATHER, {"city": "oslo"}, "18.3°C · clear"),
        (WEATHER, {"city": "奥斯陆"}, "18.3°C · clear"),
        ({"expression": "2*3", "result": 6}, {"expression": "2 * 3"}, "6"),
        ({"a": 2, "b": 0, "sum": 2}, {"a": 2, "b": 0}, "sum: 2"),
        ({"order_id": "A1", "total": 42.5, "status": "已发货"}, {"order_id": "A1"}, "已发货 · total: 42.5"),
        ({"ok": True, "user": {"name": "Ann", "age": 30}}, {"who": "Ann"}, "age: 30"),
        ({"price": 9.5, "stock": 3, "currency": "EUR"}, {}, "price: 9.5 EUR"),
        ({"count": 3, "boxes": 5, "unit": "kg"}, {}, "count: 3 · boxes: 5 · unit: kg"),
        ({"a": {"status": "up"}, "b": {"status": "down"}}, {}, "a.status: up · b.status: down"),
        ({"query": "x", "hits": []}, {"query": "x"}, "hits: []"),
        ({"city": "Oslo"}, {"city": "Oslo"}, "city: Oslo"),
        ([{"id": 1, "title": "Dune"}, {"id": 2, "title": "Emma"}], {}, "2 items: Dune, Emma"),
        (["a", "b"], {}, "a, b"),
        ({"error": {"code": 7, "message": "No such city."}}, {}, "error: No such city."),
        (False, {}, "false"),
        ("two\nlines", {}, "two lines"),
        ({}, {}, "{}"),
    ],
)
def test_a_result_reads_as_what_matters_in_it(result, arguments, line):
    assert result_glance(json.dumps(result), json.dumps(arguments)) == line


def test_text_stays_text_and_a_line_ends_between_facts():
    assert [result_glance(text) for text in ("Sent.\n", "", "1.50")] == ["Sent.", '""', "1.50"]
    assert result_glance('{"first": 1, "second": 2, "third": 3}', length=24) == "first: 1 · second: 2"


KEYS = st.sampled_from(["result", "unit", "name", "status", "temperature", "id", "error", "x", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", " ", "°C", "北京"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@given(VALUES, VALUES)
def test_every_number_shown_is_the_one_at_its_path(value, arguments):
    assert 0 < len(result_glance(json.dumps(value), json.dumps(arguments), 30)) <= 30
    for fact in result_facts(json.dumps(value), json.dumps(arguments)):
        member = value
        for key in fact.path:
            member = member[key]
        assert type(member) is not int or fact.value.startswith(str(member))
