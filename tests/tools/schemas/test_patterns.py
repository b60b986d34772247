import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.core.bench.checks import checks_fault, mismatch
from toolglass.core.doctor import examine_request
from toolglass.core.protocols import CHAT
from toolglass.core.protocols.parts import Call, Result
from toolglass.tools.runner import run_tool
from toolglass.tools.schemas import patterns
from toolglass.tools.schemas.validate import schema_fault, violation
from toolglass.tools.tool import Tool

SLOW, STUCK = "^(a|aa)+$", "a" * 80 + "!"
NAME, LONG_NAME = "^([A-Za-z]+ ?)+$", "Bartholomew Featherstonehaugh Cholmondeley O'Brien"


def one(pattern):
    return {"type": "object", "properties": {"x": {"type": "string", "pattern": pattern}}}


def findings(schema, *arguments):
    calls = [Call(f"c{at}", "t", json.dumps(given)) for at, given in enumerate(arguments)]
    messages = [*CHAT.write(calls), *CHAT.write([Result(call.id, "1") for call in calls])]
    tools = [{"type": "function", "function": {"name": "t", "parameters": schema}}]
    return [finding.code for finding in examine_request({"messages": messages, "tools": tools}, CHAT)]


@pytest.mark.parametrize("dialect", ["2020-12", "2019-09"])
@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (one(SLOW), {"x": STUCK}),
        ({"patternProperties": {SLOW: {}}}, {STUCK: 1}),
        ({"additionalProperties": False, "patternProperties": {SLOW: {}}}, {STUCK: 1}),
        ({"unevaluatedProperties": False, "patternProperties": {SLOW: {}}}, {STUCK: 1}),
        ({"propertyNames": {"pattern": SLOW}}, {STUCK: 1}),
        ({"properties": {"x": {"pattern": SLOW}, "next": {"$ref": "#"}}}, {"next": {"x": STUCK}}),
    ],
)
async def test_a_pattern_that_would_never_finish_is_stopped(dialect, schema, value):
    schema = {"$schema": f"https://json-schema.org/draft/{dialect}/schema", "type": "object"} | schema
    outcome = await run_tool(Tool("t", "", schema, canned="ran"), json.dumps(value))
    assert outcome.status == "bad-arguments" and "took more than" in outcome.content


def test_a_long_name_with_an_apostrophe_is_judged_everywhere():
    assert "does not match" in violation(one(NAME), {"x": LONG_NAME})
    assert findings(one(NAME), {"x": LONG_NAME}) == ["schema-violation"]
    assert str(mismatch({"x": {"matches": NAME}}, {"x": LONG_NAME})).startswith("x is ")


def test_the_bench_counts_a_stopped_match_as_a_miss_and_the_doctor_blames_nobody():
    assert "took more than" in mismatch({"x": {"y": {"matches": SLOW}}}, {"x": {"y": STUCK}})
    assert findings(one(SLOW), *({"x": STUCK + str(n)} for n in range(3))) == []


def test_matches_share_one_allowance():
    with patterns.sharing(patterns.Allowance(0)), pytest.raises(patterns.PatternTooSlow):
        patterns.search("a", "a")
    with patterns.sharing(allowance := patterns.Allowance()), pytest.raises(patterns.PatternTooSlow):
        patterns.search(SLOW, STUCK)
    assert allowance.seconds < patterns.Allowance().seconds
    assert patterns.search("a", "a")


@pytest.mark.parametrize("pattern", [r"^\p{L}+$", r"^(?<city>\p{L}{2})$"])
def test_unicode_classes_and_named_groups_are_taken(pattern):
    assert schema_fault(one(pattern)) is checks_fault({"x": {"matches": pattern}}, {}) is None
    assert violation(one(pattern), {"x": "北京"}) is mismatch({"x": {"matches": pattern}}, {"x": "北京"}) is None
    assert findings(one(pattern), {"x": "北京"}, {"x": "12"}) == ["schema-violation"]


@pytest.mark.parametrize("pattern", ["a{99999999}", "(?:(a{999}){999}){999}", "[)]{9999999,}"])
def test_a_pattern_too_large_to_compile_is_refused(pattern):
    assert schema_fault(one(pattern)).in_pattern
    assert "repeats too many" in violation(one(pattern), {"x": "a"})
    assert "repeats too many" in str(checks_fault({"x": {"matches": pattern}}, {}))


@given(st.lists(st.sampled_from([*"a()[]{}\\|*+?^$,", "{3}", "{99999}", "(?<n>", r"\p{L}"])).map("".join), st.text())
def test_any_pattern_is_refused_or_gives_a_verdict(pattern, text):
    if schema_fault(one(pattern)) is None:
        assert "cannot be applied" not in (violation(one(pattern), {"x": text}) or "")
