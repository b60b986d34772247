import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import ROOT, SHARED, needs_shared
from toolglass.base.catalogue import sections
from toolglass.core.doctor import examine_reply, examine_request
from toolglass.core.doctor.definitions import schema_problem
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.framing import read_reply
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.core.protocols.reply import Reply
from toolglass.core.vendors.vendor import Traits, shipped
from toolglass.tools.schemas.validate import schema_fault

CHAT, RESPONSES, ANTHROPIC = PROTOCOLS.values()
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"type": "string"}},
    "required": ["city"],
}
WEATHER = {"name": "weather", "description": "The weather.", "parameters": SCHEMA}
CLOCK = {"name": "clock", "description": "The time.", "parameters": {"type": "object", "properties": {}}}
ASK, ANSWER = Text("user", "Oslo or Rome?"), Text("assistant", "Rome.")
A, B = Call("a", "weather", '{"city": "Oslo"}'), Call("b", "weather", '{"city": "Rome"}')
RA, RB = Result("a", '{"t": 7}'), Result("b", '{"t": 21}')
DEEPSEEK = shipped()["deepseek"].traits("deepseek-flash")


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return PROTOCOLS[request.param]


def body_of(protocol, *parts, tools=(WEATHER, CLOCK), choice=None, parallel=None):
    offer = protocol.write_offer(Offer(json.loads(json.dumps(tools)), choice, parallel))
    return {"model": "m", protocol.history_field: protocol.write(parts)} | offer


def verdict(findings):
    for finding in findings:
        assert finding.phrase.text("en") != finding.phrase.text("zh")
    return sorted(f"{finding.severity} {finding.code}" for finding in findings)


def of_request(protocol, *parts, **offer):
    return verdict(examine_request(body_of(protocol, *parts, **offer), protocol))


def of_reply(protocol, *parts, history=(ASK,), finish="stop", **offer):
    unparsed = {part.id: part.arguments for part in parts if isinstance(part, Call)}
    reply = Reply(protocol.write(parts), finish=finish, unparsed=unparsed)
    return verdict(examine_reply(body_of(protocol, *history, **offer), protocol, reply))


def answered(content):
    return [ASK, A, Result("a", content)]


@pytest.mark.parametrize(
    ("broken", "healthy", "expected"),
    [
        ([ASK, A, B, RA], [ASK, A, B, RA, RB], ["error missing-result"]),
        ([ASK, A, ASK], [ASK, A, RA, ASK], ["error missing-result"]),
        ([ASK, RA], [ASK, A, RA], ["error orphan-result"]),
        ([ASK, A, RB], [ASK, B, RB], ["error missing-result", "error orphan-result"]),
        ([ASK, A, Result("", "7")], [ASK, A, RA], ["error missing-result", "error orphan-result"]),
        ([ASK, RA, A], [ASK, A, B, RB, RA], ["error result-out-of-order"]),
        (answered({"t": 7}), answered("7"), ["error content-not-string"]),
        (answered(7), answered(""), ["error content-not-string"]),
        (answered([{"type": "hotel"}]), answered([{"type": "text", "text": "7"}]), ["error content-not-string"]),
        ([ASK, A, Call("a", B.name, B.arguments), RA, RA], [ASK, A, B, RA, RB], ["warning duplicate-id"]),
        ([ASK, A, RA, RA], [ASK, A, RA], ["warning duplicate-id"]),
        ([ASK, A, RA, ASK, A, RA], [ASK, A, RA, ASK, B, RB], ["warning duplicate-id"]),
        (answered("{'t': 7, 'rain': None}"), answered('{"note": "{\'t\': 7}"}'), ["warning python-repr"]),
        (answered("[{'at': datetime.date(2027, 1, 2)}]"), answered("['quoted'] is a word"), ["warning python-repr"]),
        (answered(r'{"city": "\u5317\u4eac"}'), answered('{"city": "北京"}'), ["warning escaped-unicode"]),
        (answered(r'["\ud83c\udf27"]'), answered(r'["\\u5317 \u003c \u2028 \ud83c"]'), ["warning escaped-unicode"]),
        ([ASK, Call("a", "wether", "{}"), RA], [ASK, Call("a", "clock", "{}"), RA], ["warning unknown-tool"]),
        ([ASK, Call("a", "weather", "{}"), RA], [ASK, A, RA], ["warning schema-violation"]),
        ([ASK, Text("assistant", '<tool_call>{"name": "weather"}')], [ASK, ANSWER], ["warning leaked-call"]),
        ([ASK, A, RA, Call("b", A.name, A.arguments), RB], [ASK, A, RA, B, RB], ["warning repeated-call"]),
    ],
)
def test_a_broken_history_is_named_and_its_healthy_twin_is_not(protocol, broken, healthy, expected):
    assert of_request(protocol, *broken) == expected
    assert of_request(protocol, *healthy) == []


def test_a_message_between_call_and_result_is_one_finding_that_points_at_both(protocol):
    [finding] = examine_request(body_of(protocol, ASK, A, ASK, RA), protocol)
    assert (finding.code, finding.index) == ("result-out-of-order", 3)
    assert finding.severity == ("warning" if protocol is RESPONSES else "error")  # OpenAI pairs those by id alone
    assert finding.phrase.text("en").startswith("Message 3: Message 2 stands between")
    assert "Your code's fault" in finding.phrase.text("en")
    assert "问题出在你的代码" in finding.phrase.text("zh")


def test_anthropic_wants_results_first_in_a_user_message():
    body = body_of(ANTHROPIC, ASK, A, B, RA, RB)
    blocks = body["messages"][2]["content"]
    blocks.append({"type": "text", "text": "Go on."})
    assert examine_request(body, ANTHROPIC) == []
    blocks.insert(1, blocks.pop())
    assert verdict(examine_request(body, ANTHROPIC)) == ["error result-out-of-order"]
    body = body_of(ANTHROPIC, ASK, A, RA)
    body["messages"][2]["role"] = "assistant"
    assert verdict(examine_request(body, ANTHROPIC)) == ["error result-out-of-order"]


def test_a_reply_split_over_messages_is_legal_except_in_chat_completions(protocol):
    body = body_of(protocol) | {
        protocol.history_field: [m for part in (ASK, A, B, RA, RB) for m in protocol.write([part])]
    }
    assert verdict(examine_request(body, protocol)) == ["error result-out-of-order"] * (protocol is CHAT)


def test_arguments_have_the_type_that_the_protocol_wants(protocol):
    body = body_of(protocol, ASK, Call("a", "weather", "{}" if protocol is ANTHROPIC else {"city": "Oslo"}), RA)
    if protocol is ANTHROPIC:
        body["messages"][1]["content"][0]["input"] = A.arguments
    assert verdict(examine_request(body, protocol)) == ["error arguments-not-string"]


@pytest.mark.parametrize("content", [None, {"text": "hi"}, 3, ["hi"], [{"type": "text", "text": {}}]])
def test_a_prompt_must_be_text_or_parts(protocol, content):
    body = {protocol.history_field: [{"role": "user", "content": content}]}
    assert verdict(examine_request(body, protocol)) == ["error content-not-string"]


@pytest.mark.parametrize(
    ("tool", "severity", "words"),
    [
        ({"name": "weather", "paramters": SCHEMA}, "error", "paramters"),
        ({"name": "weather", "inputSchema": SCHEMA}, "error", "inputSchema"),
        (WEATHER | {"name": "get weather"}, "error", "valid name"),
        (WEATHER | {"name": "w" * 129}, "error", "valid name"),
        ({"parameters": SCHEMA}, "error", "tools[0]"),
        (WEATHER | {"parameters": {"type": "object", "properties": {"n": {"type": "int"}}}}, "error", "'int'"),
        (WEATHER | {"parameters": {"type": "array"}}, "error", "as an object"),
        (WEATHER | {"parameters": {"city": {"type": "string"}}}, "error", "as an object"),
        (WEATHER | {"parameters": {"type": "object", "properites": {}}}, "warning", "properites"),
        ({"name": "weather", "descripton": "x", "parameters": SCHEMA}, "warning", "descripton"),
    ],
)
def test_a_bad_definition_is_named(protocol, tool, severity, words):
    [finding] = examine_request(body_of(protocol, ASK, tools=[tool]), protocol)
    assert (finding.code, finding.severity, finding.index) == ("bad-tool-definition", severity, None)
    assert words in finding.phrase.text("en")


@pytest.mark.parametrize("other", PROTOCOLS.values())
def test_a_definition_in_another_protocols_form_is_an_error(protocol, other):
    body = body_of(protocol, ASK) | {"tools": body_of(other, tools=[WEATHER])["tools"]}
    assert ("error bad-tool-definition" in verdict(examine_request(body, protocol))) == (other is not protocol)


def test_faults_of_the_tool_list_as_a_whole(protocol):
    assert of_request(protocol, ASK, choice="wether") == ["error bad-tool-definition"]
    assert of_request(protocol, ASK, choice="weather") == []
    severity = "error" if protocol is ANTHROPIC else "warning"
    assert of_request(protocol, ASK, tools=[CLOCK, CLOCK]) == [f"{severity} bad-tool-definition"]
    for tools in (WEATHER, ["weather"]):
        assert verdict(examine_request({"tools": tools}, protocol)) == ["error bad-tool-definition"]


@pytest.mark.parametrize("tool", [{"function": WEATHER}, {"type": "function", "function": WEATHER | {"strict": True}}])
def test_a_definition_that_only_some_vendors_refuse_is_a_warning(tool):
    assert verdict(examine_request({"tools": [tool]}, CHAT)) == ["warning bad-tool-definition"]


def test_reasoning_is_missed_only_by_a_vendor_that_needs_it_while_thinking(protocol):
    body = body_of(protocol, ASK, A, B, RA, RB)
    assert verdict(examine_request(body, protocol, DEEPSEEK)) == ["error missing-reasoning"]
    assert examine_request(body, protocol) == examine_request(body, protocol, Traits(thinks=True)) == []
    assert examine_request(body | {"thinking": {"type": "disabled"}}, protocol, DEEPSEEK) == []
    if protocol is CHAT:
        body["messages"][1]["reasoning_content"] = ""
    elif protocol is RESPONSES:
        body["input"].insert(1, {"type": "reasoning", "summary": []})
    else:
        body["messages"][1]["content"].insert(0, {"type": "thinking", "thinking": "", "signature": "s"})
    assert examine_request(body, protocol, DEEPSEEK) == []


def test_gemini_needs_a_signature_in_the_turn_under_way():
    traits = shipped()["gemini"].traits("gemini-3.8-flash")
    body = body_of(CHAT, ASK, A, RA, ANSWER, ASK, B, RB)
    assert [(f.code, f.index) for f in examine_request(body, CHAT, traits)] == [("missing-reasoning", 5)]
    body["messages"][5]["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "s"}}
    assert examine_request(body, CHAT, traits) == []


USER = {"role": "user", "content": "Hi"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": [{"type": "input_image", "image_url": "data:,"}]}
CALL = RESPONSES.write([A])[0]
LEGAL = {
    "parts, developer and unknown fields": (CHAT, {"store": True, "messages": [
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        {"role": "user", "name": "x", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"role": "assistant", "content": None, "refusal": "No.", "tool_calls": None}]}),
    "a custom tool in chat": (CHAT, {"tools": [{"type": "custom", "custom": {"name": "sql"}}], "messages": [
        USER, {"role": "assistant", "tool_calls": [
            {"id": "a", "type": "custom", "custom": {"name": "sql", "input": "x"}}]},
        *CHAT.write([RA])]}),
    "legacy functions": (CHAT, {"functions": [WEATHER], "messages": [
        USER, {"role": "assistant", "content": None, "function_call": {"name": "weather", "arguments": "{}"}},
        {"role": "function", "name": "weather", "content": None}]}),
    "bare and built-in functions": (CHAT, {"messages": [USER], "tools": [
        {"type": "function", "function": {"name": "now", "output_schema": {}}},
        {"type": "function", "function": {"name": "b", "parameters": {}}},
        {"type": "builtin_function", "function": {"name": "$web_search"}}, {"type": "web_search", "web_search": {}}]}),
    "previous_response_id": (RESPONSES, {"previous_response_id": "resp_1", "input": [OUTPUT]}),
    "conversation": (RESPONSES, {"conversation": {"id": "conv_1"}, "input": [OUTPUT]}),
    "a reference": (RESPONSES, {"input": [USER, {"type": "item_reference", "id": "fc_1"}, OUTPUT]}),
    "an asynchronous call": (RESPONSES, {"input": [USER, CALL | {"async": True}, USER]}),
    "a string for input": (RESPONSES, {"input": "Hi", "tool_choice": {"type": "web_search"}}),
    "server-side, custom and grouped tools": (RESPONSES, {
        "tools": [{"type": "web_search"}, {"type": "custom", "name": "sql"},
                  {"type": "namespace", "name": "n", "tools": []}],
        "input": [USER, {"type": "web_search_call", "id": "ws_1"}, CALL | {"namespace": "n"},
                  {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "x"}, {"type": "shell_call"},
                  {"type": "shell_call_output"}, {"type": "custom_tool_call_output", "call_id": "c", "output": "1"},
                  OUTPUT]}),
    "Anthropic's own tools": (ANTHROPIC, {
        "tools": [{"type": "web_search_20250305", "name": "web_search"}, {"type": "bash_20250124", "name": "bash"}],
        "messages": [USER, {"role": "assistant", "content": [
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
            {"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "ls"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}]}),
    "a result that is still running": (ANTHROPIC, {"messages": [
        *ANTHROPIC.write([ASK, A]),
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "status": "running"}]},
        *ANTHROPIC.write([ANSWER, Result("a", [{"type": "image", "source": {}}])])]}),
}  # fmt: skip


@pytest.mark.parametrize("name", LEGAL)
def test_a_legal_request_raises_no_alarm(name):
    protocol, body = LEGAL[name]
    assert examine_request(body, protocol) == []


@pytest.mark.parametrize(
    ("broken", "healthy", "setting", "code"),
    [
        ([Call("a", "weather", '{"city": Oslo}')], [Call("a", "clock", "")], {}, "bad-json"),
        ([Call("a", "weather", '["Oslo"]')], [A], {}, "bad-json"),
        ([Call("a", "weather", '{"city": 1}')], [Call("a", "weather", '{"city": "", "unit": null}')], {},
         "schema-violation"),
        ([Call("a", "search", "{}")], [A], {}, "unknown-tool"),
        ([Call("b", "weather", '{"city":"Oslo"}')], [B], {"history": [ASK, A, RA]}, "repeated-call"),
        ([A, Call("b", A.name, A.arguments)], [Call(n, "clock", "{}") for n in "ab"], {}, "repeated-call"),
        ([A], [ANSWER], {"choice": "none"}, "choice-ignored"),
        ([ANSWER], [A], {"choice": "required"}, "choice-ignored"),
        ([A], [Call("a", "clock", "{}")], {"choice": "clock"}, "choice-ignored"),
        ([A, B], [A], {"parallel": False}, "parallel-ignored"),
        ([], [ANSWER], {}, "empty-reply"),
        ([Text("assistant", "<think>Hm.</think>")], [A, B], {}, "empty-reply"),
    ],
)  # fmt: skip
def test_a_broken_reply_is_named_and_its_healthy_twin_is_not(protocol, broken, healthy, setting, code):
    assert of_reply(protocol, *broken, **setting) == [f"warning {code}"]
    assert of_reply(protocol, *healthy, **setting) == []


def test_a_reply_that_was_cut_short_is_blamed_for_nothing_else(protocol):
    finish = {"chat": "length", "responses": "max_output_tokens", "anthropic": "max_tokens"}[protocol.name]
    assert of_reply(protocol, finish=finish, choice="required") == ["warning truncated"]
    assert examine_reply(body_of(protocol, ASK), protocol, Reply(error="Overloaded")) == []


def test_a_call_may_come_again_in_a_new_turn_or_after_another_but_not_in_a_loop(protocol):
    assert of_reply(protocol, A, history=[ASK, A, RA, ANSWER, ASK]) == []
    assert of_reply(protocol, A, history=[ASK, A, RA, B, RB]) == []
    assert of_reply(protocol, A, history=[ASK, *[A, RA, B, RB] * 2]) == ["warning repeated-call"]


@pytest.mark.parametrize(
    ("text", "leaked"),
    [
        ('<tool_call>[{"name": "weather", "arguments": {}}]</tool_call>', True),
        ("Let me look.\n<tool_call>\n<function=weather>", True),
        ('<｜DSML｜function_calls><｜DSML｜invoke name="weather">', True),
        ('[TOOL_CALLS]weather{"city": "Oslo"}', True),
        ('```json\n{"name": "weather", "arguments": {"city": "Oslo"}}\n```', True),
        ('{"name": "weather", "parameters": {"city": "Oslo"}}', True),
        ('weather(city="Oslo")', True),
        ('A call looks like this:\n```json\n{"name": "weather", "arguments": {}}\n```', False),
        ('Qwen writes `<tool_call>{"name": ...}`, between <tool_call> tags.', False),
        ('{"name": "Ada", "arguments": ["none"]}', False),
        ('I called weather(city="Oslo") for you.', False),
    ],
)
def test_a_call_in_text_is_told_from_talk_about_calls(protocol, text, leaked):
    assert of_reply(protocol, Text("assistant", text)) == ["warning leaked-call"] * leaked


@needs_shared
async def test_recorded_traffic_that_got_200_has_no_error_and_its_replies_no_finding():
    recorded = [json.loads(path.read_text("utf-8")) for path in sorted((SHARED / "recorded").glob("*.json"))]
    accepted = [entry for entry in recorded if entry["status"] == 200 and entry["request"]]
    assert len(accepted) >= 10
    for entry in accepted:
        protocol, body, response = PROTOCOLS[entry["protocol"]], entry["request"], entry["response"]
        traits = DEEPSEEK if "deepseek" in body["model"] else None
        # The Groq chat really holds a call with wrong arguments.
        allowed = {"warning schema-violation"} if "groq" in entry["source"] else set()
        assert set(verdict(examine_request(body, protocol, traits))) <= allowed, entry["source"]

        async def chunks(response=response):
            yield response if isinstance(response, str) else json.dumps(response)

        await read_reply(chunks(), fold := protocol.reply_builder())
        assert examine_reply(body, protocol, fold.finish()) == [], entry["source"]


def test_every_text_says_how_to_mend_it_and_every_code_is_in_the_manual():
    entries = sections()["finding"]()
    assert all(f"{name}.mend" in entries for name in entries if not name.endswith(".mend"))
    manual = (ROOT / "docs/doctor.md").read_text("utf-8")
    codes = dict.fromkeys(name.partition(".")[0] for name in entries)
    assert re.findall(r"^\| `([a-z][a-z-]+)` \|", manual, re.MULTILINE) == list(codes)


KEYS = """type role content text tool_calls function custom name arguments input output id call_id tool_call_id
tool_use_id parameters input_schema properties required items enum anyOf $ref $schema minimum
additionalProperties strict status"""
VALUES = """user assistant tool function custom function_call function_call_output tool_use tool_result text reasoning
object string none weather a {} {'a': \\u5317 # #/x"""
LEAVES = st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.sampled_from(VALUES.split())
JSON = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=8,
)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@given(st.sampled_from(list(PROTOCOLS.values())), st.lists(st.tuples(st.integers(0, 999), JSON), max_size=6), st.data())
def test_no_json_in_any_place_makes_the_doctor_raise(protocol, changes, data):
    written = data.draw(st.sampled_from([protocol, protocol, *PROTOCOLS.values()]))
    body = body_of(written, ASK, ANSWER, A, B, RA, RB, choice="weather", parallel=False)
    for at, value in changes:
        holder, key = (spots := list(places(body)))[at % len(spots)]
        holder[key] = value
    messages = body.get(protocol.history_field)
    reply = Reply([m for m in messages if isinstance(m, dict)] if isinstance(messages, list) else [])
    traits = Traits(thinks=True, needs_reasoning=True, needs_signature=True)
    findings = examine_request(body, protocol, traits)
    assert all(finding.index is None or 0 <= finding.index < len(messages) for finding in findings)
    verdict(findings + examine_reply(body, protocol, reply))


@given(JSON)
def test_the_quick_look_at_a_schema_agrees_with_jsonschema(schema):
    assert (schema_problem(schema) is None) == (schema_fault(schema) is None)
