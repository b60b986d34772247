"""What never reached the prompt, and no false alarm for a template with a syntax of its own."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prompt_servers import CAPTURED

from toolglass.core.doctor.losses import examine_prompt

OLLAMA = CAPTURED["ollama"]
CITY = {"type": "string", "description": "A city, as in C:\\new.", "enum": ["Oslo", "北京"]}
DAYS = {"type": "integer", "default": 3, "title": "Days"}
WEATHER = {
    "name": "weather",
    "description": "Today's <weather>.\nUse clock for the time.",
    "parameters": {"type": "object", "properties": {"city": CITY, "days": DAYS}, "required": ["city"]},
}
CLOCK = {"name": "clock", "description": "The time.", "parameters": {"type": "object", "properties": {}}}
ASKED = "Use weather or clock, for three days."
SYNTAXES = {
    "typescript": """namespace functions {

// Today's <weather>.
// Use clock for the time.
type weather = (_: {
// A city, as in C:\\new.
city: "Oslo" | "北京",
days?: number, // default: 3
}) => any;

// The time.
type clock = () => any;

}""",
    "xml": """<function>
<name>weather</name>
<description>Today&#39;s &lt;weather&gt;.
Use clock for the time.</description>
<parameter><name>city</name><description>A city, as in C:\\new.</description><enum>["Oslo", "\\u5317\\u4eac"]</enum>
</parameter><parameter><name>days</name><default>3</default></parameter>
</function>
<function>
<name>clock</name>
<description>The time.</description>
</function>""",
    "python": f"{WEATHER!r}\n{CLOCK!r}",
    "indented json": f"{json.dumps(WEATHER, indent=4)}\n\n{json.dumps({'function': CLOCK}, indent=4)}",
}


def examined(definitions, tools=(WEATHER, CLOCK), **fields):
    body = {"messages": [{"role": "user", "content": ASKED}], "tools": [{"function": tool} for tool in tools]}
    return examine_prompt(f"<|system|>\n{definitions}<|end|>\n<|user|>{ASKED}<|end|>", body | fields)


def losses(arrival):
    return {finding.name: finding.detail("listed") for finding in arrival.findings}


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_another_syntax_is_no_loss_and_its_definitions_are_found(syntax):
    arrival = examined(SYNTAXES[syntax])
    prompt = f"<|system|>\n{SYNTAXES[syntax]}"
    assert losses(arrival) == {}
    assert (
        "days" in prompt[slice(*arrival.places["weather"])] and "The time." in prompt[slice(*arrival.places["clock"])]
    )


def test_a_loss_in_another_syntax_is_reported():
    text = SYNTAXES["typescript"].replace('"Oslo" | "北京"', "string").replace("// A city, as in C:\\new.\n", "")
    assert losses(examined(text.replace("days?: number, // default: 3\n", ""))) == {
        "lost-in-prompt.parameters": "weather.days",
        "lost-in-prompt.descriptions": "weather.city",
        "lost-in-prompt.keywords": "weather.city (enum)",
    }


def test_a_tool_that_only_the_user_or_another_description_names_did_not_arrive():
    assert list(losses(examined(""))) == ["lost-in-prompt.every-tool"]
    assert losses(examined("", tool_choice="none")) == {}
    assert losses(examined(json.dumps(CLOCK))) == {"lost-in-prompt.tools": "weather"}
    assert losses(examined(json.dumps(WEATHER))) == {"lost-in-prompt.tools": "clock"}


def test_what_ollama_really_did_to_definitions():
    garbled = examine_prompt(OLLAMA["garbled"], OLLAMA["request"])
    assert losses(garbled) == {"garbled-definition.debug-print": "get_weather, get_time"}
    assert "{{ json . }}" in str(garbled.findings[0].phrase)
    assert losses(examine_prompt(OLLAMA["nested"]["prompt"], {"tools": OLLAMA["nested"]["tools"]})) == {
        "lost-in-prompt.keywords": "deep.p ($ref), deep.l (minItems), deep.u (format)"
    }


@given(st.text(), st.text(min_size=1), st.booleans())
def test_a_definition_printed_as_json_has_lost_nothing(description, parameter, ascii_only):
    schema = {"type": "object", "properties": {parameter: {"description": description, "pattern": description}}}
    tool = {"name": "t", "description": description, "parameters": schema}
    assert losses(examined(json.dumps(tool, ensure_ascii=ascii_only), [tool])) == {}
