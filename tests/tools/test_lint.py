import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.catalogue import phrase
from toolglass.core.doctor.vendor_rules import tool_warnings
from toolglass.core.protocols import CHAT
from toolglass.core.protocols.offer import Offer
from toolglass.core.vendors.vendor import shipped
from toolglass.tools.lint import advise, estimate_tokens, hints
from toolglass.tools.tool import Tool


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        (Tool("a", " ", {}), "no description"),
        (Tool("a", "Weather.", {}), "one word"),
        (Tool("a", "天气", {}), "one word"),
        (Tool("a.b", "Finds things", {}), "refuse this name"),
        (Tool("a", "查询天气", {"properties": {"x": {"type": "string"}}}), "Parameters with no description: x."),
        (Tool("a", "Finds things", {"properties": {"x": {"description": "X"}}}), "Strict mode would refuse"),
    ],
)
def test_each_fault_gets_one_hint(tool, words):
    [hint] = hints([tool])[tool.name]
    assert words in hint


@given(st.lists(st.sets(st.sampled_from("abcdefg"), min_size=2), max_size=12))
def test_twins_are_those_that_comparing_every_pair_finds(sets):
    found = hints([Tool(f"t{n}", " ".join(sorted(words)), {}) for n, words in enumerate(sets)])
    for n, own in enumerate(sets):
        alike = any(5 * len(own & other) >= 4 * len(own | other) for m, other in enumerate(sets) if m != n)
        assert bool(found[f"t{n}"]) == alike


def test_a_tool_that_is_switched_off_is_nobodys_twin():
    assert hints([Tool("a", "查询天气", {}), Tool("b", "查询天气", {}, enabled=False)]) == {"a": [], "b": []}


def test_chinese_costs_more_tokens_for_each_character():
    english, chinese = (estimate_tokens({"description": text * 25}) for text in ("the ", "查询天气"))
    assert 25 <= english <= 35
    assert 60 <= chinese <= 100


def test_a_hint_about_most_tools_is_said_once_and_a_vendors_warning_comes_first():
    bare = {"properties": {"x": {"type": "string"}}}
    tools = [Tool(f"t{n}", f"Finds thing{n}", bare) for n in range(5)] + [Tool("mute", "", {})]
    refusal = phrase("project.illegal-name")
    general, own = advise(tools, {"mute": [refusal]})
    assert general == ["5 of 6 tools, such as t0: Parameters with no description: x."]
    assert (own["t1"], own["mute"][0], len(own["mute"])) == ([], str(refusal), 2)


def test_a_refusal_that_reads_the_same_for_most_tools_is_said_once_and_the_spared_are_named():
    def advice(places):
        schemas = [{"type": "object", "properties": {p: {"type": "array"}} if p else {}} for p in places]
        tools = [Tool(f"t{n}", f"Finds thing{n}", schema) for n, schema in enumerate(schemas)]
        sent = CHAT.write_offer(Offer([tool.definition for tool in tools]))["tools"]
        general, own = advise(tools, tool_warnings(sent, CHAT, shipped()["openai"], "gpt-4o"))
        refused = [name for name, found in own.items() if any("OpenAI" in hint for hint in found)]
        return [hint.partition(" have")[0] for hint in general if "OpenAI" in hint], refused

    assert advice("aa") == (["All 2 tools"], [])
    assert advice([*"aaaa", "b", ""]) == (["4 tools (all but t4, t5)"], ["t4"])
    assert advice("ab") == ([], ["t0", "t1"])
