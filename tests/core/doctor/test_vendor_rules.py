"""Every rule in refusals.toml finds its fault, and none raises a false alarm."""

import itertools
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from support import SHARED, answers, needs_shared
from toolglass.core.chat.opening import open_file
from toolglass.core.conversation.entries import Note
from toolglass.core.doctor import examine_request
from toolglass.core.doctor.vendor_rules import tool_warnings
from toolglass.core.protocols import CHAT, PROTOCOLS
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.core.vendors.adapting import adapt_history
from toolglass.core.vendors.refusals import all_refusals
from toolglass.core.vendors.request import build_request
from toolglass.core.vendors.vendor import shipped

TEXT = {"type": "string"}
PLAIN = {"type": "object", "properties": {"a": TEXT}, "required": ["a"], "additionalProperties": False}
ASK, CALL, RESULT = Text("user", "Go."), Call("abcdefghi", "f", '{"a": "x"}'), Result("abcdefghi", "1")
USER = {"role": "user", "content": "Go."}
THINKING = {"type": "enabled", "budget_tokens": 2000}
LONG = "x:" * 40


def request(protocol, *parts, schema=PLAIN, names=("f",), strict=False, choice=None, **fields):
    tools = [{"name": name, "parameters": schema, "strict": strict} for name in names]
    offer = protocol.write_offer(Offer(tools, choice)) if tools else {}
    return {protocol.history_field: protocol.write(parts or [ASK])} | offer | fields


def having(node):
    return {"schema": PLAIN | {"properties": {"a": node}}}


def said(*messages):
    return {"messages": [USER, *messages, USER]}


def called(**fields):
    return {"input": [USER, {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"} | fields]}


BREAKS = {
    "no-items": having({"type": ["string", "array"]}),
    "root-keyword": {"schema": PLAIN | {"anyOf": [{"required": ["a"]}]}},
    "root-type": {"schema": {"properties": {"a": TEXT}}},
    "property-name": {"schema": {"type": "object", "properties": {"filter[id]": TEXT}}},
    "untyped": having({"enum": ["x"]}),
    "type-beside-union": having(TEXT | {"anyOf": [{"const": "x"}]}),
    "tuple-items": having({"type": "array", "items": [TEXT]}),
    "required-unknown": {"schema": PLAIN | {"required": ["b"]}},
    "boolean-property": having(True),
    "reference": having({"$ref": "#/definitions/a"}),
    "unanchored-pattern": having(TEXT | {"pattern": "^[0-9]+"}),
    "name-start": {"names": ["21st"]},
    "strict-optional": {"schema": PLAIN | {"required": []}, "strict": True},
    "strict-open": having({"type": "object"}) | {"strict": True},
    "strict-keyword": having({"allOf": [TEXT]}) | {"strict": True},
    "strict-limits": having({"type": "integer", "minimum": 1}) | {"strict": True},
    "twice": {"names": ["f", "f"]},
    "too-many-tools": {"names": [f"f{n}" for n in range(129)]},
    "empty-tools": {"tools": []},
    "needs-tools": {"names": [], "tool_choice": "auto", "parallel_tool_calls": False},
    "needs-stream": {"stream_options": {"include_usage": True}},
    "null-choice": {"tool_choice": None},
    "field": {"temperature": 0.1, "store": False, "stream_options": {}},
    "choice": {"choice": "f"},
    "forced-while-thinking": {"choice": "f", "thinking": THINKING},
    "forced-by-default-thinking": {"choice": "f"},
    "tools-while-thinking": {"reasoning_effort": "low"},
    "tools-by-default-thinking": {},
    "budget-low": {"thinking": THINKING | {"budget_tokens": 512}},
    "budget-high": {"thinking": THINKING, "max_tokens": 2000},
    "no-token-cap": {"model": "m"},
    "call-type": said({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]}),
    "reply-fields": said({"role": "assistant", "content": "Hm.", "id": "msg_1", "usage": {}}),
    "empty-calls": said({"role": "assistant", "content": "Hm.", "tool_calls": []}),
    "call-id": {"parts": [ASK, Call(LONG, "f", "{}"), Result(LONG, "1")]},
    "refused-message.item-id": called(id="call_1"),
    "missing-reasoning.item-id": called(id="fc_1"),
    "lone-reasoning": {"input": [USER, {"type": "reasoning", "id": "rs_1"}, USER]},
    "opening": {"parts": [ASK, CALL, RESULT], "thinking": THINKING},
    "blank-text": said({"role": "assistant", "content": [{"type": "text", "text": "\n"}]}),
    "no-content": said({"role": "assistant", "content": []}),
    "empty-reply": said({"role": "assistant", "content": ""}),
    "empty-error": {"parts": [ASK, CALL, Result(CALL.id, "", True)]},
    "developer": said({"role": "developer", "content": "Be brief."}),
    "user-after-result": {"parts": [ASK, CALL, RESULT, ASK]},
    "reasoning-field": said({"role": "assistant", "content": "Hm.", "reasoning_content": "x"}),
    "calls": {"parts": [ASK, CALL, CALL, RESULT, RESULT]},
    "reused": {"parts": [ASK, CALL, RESULT, CALL, RESULT]},
    "syntax": {"parts": [ASK, Call(CALL.id, "f", "{oops"), RESULT]},
}
MODELS = {
    ("anthropic", "choice", ""): "claude-opus-5-5",
    ("anthropic", "forced-while-thinking", ""): "claude-sonnet-4-5",
    ("openrouter", "choice", "^z-ai/"): "z-ai/glm-5.3",
    ("openrouter", "choice", "claude"): "anthropic/claude-opus-5.5",
}
RULES = [(name, refusal) for name in shipped() for refusal in all_refusals(name)]


@pytest.mark.parametrize(("name", "refusal"), RULES, ids=[f"{name} {refusal.rule}" for name, refusal in RULES])
def test_each_refusal_is_found_with_its_source_and_a_plain_request_is_not_refused(name, refusal):
    vendor, case = shipped()[name], refusal.rule.partition(".")[2]
    model = MODELS.get((name, case, refusal.model), vendor.model)
    protocol = PROTOCOLS[refusal.protocol or "chat"]
    traits, given = vendor.traits(model, protocol.name), dict(BREAKS.get(refusal.rule) or BREAKS[case])
    findings = examine_request(request(protocol, *given.pop("parts", ()), **given), protocol, traits)
    [finding] = [f for f in findings if f.name == refusal.rule and f.refused_by.source == refusal.source]
    assert finding.severity == ("error" if refusal.certain else "warning")
    for lang in ("en", "zh"):
        named = "练习服务商" if (name, lang) == ("practice", "zh") else traits.vendor
        assert named in finding.phrase.text(lang) and "finding." not in finding.phrase.text(lang)
    plain = request(protocol, ASK, CALL, RESULT, strict=True, reasoning_effort="none")
    assert not [f for f in examine_request(plain, protocol, traits) if f.refused_by]


@needs_shared
def test_recorded_requests_are_refused_by_their_own_vendors_rules_only_if_they_were():
    for path in (SHARED / "recorded").glob("*.json"):
        entry = json.loads(path.read_text("utf-8"))
        if body := entry["request"]:
            traits = shipped()[path.name.partition("-")[0]].traits(body["model"], entry["protocol"])
            findings = examine_request(body, PROTOCOLS[entry["protocol"]], traits)
            refused = [f.case for f in findings if f.severity == "error" or f.refused_by]
            assert refused == (["lone-reasoning"] if path.stem == "openai-responses-400" else []), path.name


@pytest.mark.parametrize("name", shipped())
async def test_no_request_that_toolglass_builds_is_refused(chat, name):
    session, vendor = chat(offline=True), shipped()[name]
    definitions = session.toolbox.definitions
    call = Call("call_0", "calculate", '{"expression": "1"}')
    switches = itertools.product((None, True, False), (True, False), ("auto", "none", "required", "calculate"))
    for (thinking, strict, choice), protocol in itertools.product(switches, vendor.traits(vendor.model).protocols):
        toggles = {"thinking": thinking, "strict": strict, "tool_choice": choice}
        settings = replace(session.settings, vendor=name, model=vendor.model, protocol=protocol, **toggles)
        traits, spoken = vendor.traits(vendor.model, protocol), PROTOCOLS[protocol]
        history = adapt_history(spoken.write([ASK, call, Result(call.id, "1"), ASK]), spoken, traits).messages
        for tools, messages in itertools.product((definitions, []), (history, history[:1])):
            body = build_request(settings, vendor, tools, messages).body
            findings = examine_request(body, spoken, traits)
            assert not [f for f in findings if f.refused_by or (f.severity == "error" and len(messages) == 1)], body


def test_the_tools_view_is_warned_by_name_and_for_the_list():
    tools = request(CHAT, names=[f"f{n}" for n in range(500)], **having({"type": "array"}))["tools"]
    warnings = tool_warnings(tools, CHAT, shipped()["openai"], "gpt-4o")
    assert len(warnings) == 501 and "128" in str(warnings[""][0])
    assert str(warnings["f7"][0]).startswith("f7.a is an array with no items. OpenAI refuses that.")
    assert tool_warnings(tools, CHAT, shipped()["deepseek"], "deepseek-flash") == {}
    assert "OpenAI, Groq would refuse" in str(tool_warnings(tools, CHAT, None, "")[""][0])


def test_the_warnings_do_not_load_jsonschema():
    code = f"""import sys
from toolglass.core.doctor.vendor_rules import tool_warnings
from toolglass.core.protocols import CHAT
assert tool_warnings({request(CHAT, **having({"type": "array"}))["tools"]}, CHAT, None, "")
assert "jsonschema" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("vendor", "status", "notes"),
    [
        ("openai", 400, ["error"] * 2),
        ("openai", 200, ["warning"]),
        ("custom", 400, ["warning"] * 2),
        ("custom", 200, []),
    ],
)
async def test_a_chat_explains_each_refusal_and_mentions_once_what_was_let_through(
    server, chat, monkeypatch, tmp_path, vendor, status, notes
):
    if vendor == "openai":
        monkeypatch.delenv("LLM_BASE_URL")
        monkeypatch.delenv("LLM_API_KEY")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    if status == 400:
        server.otherwise = lambda _: answers({"error": "No."}, 400)
    (tmp_path / "r.json").write_text(json.dumps(request(CHAT, model="gpt-4o", **having({"type": "array"}))))
    open_file(session := chat(vendor=vendor), tmp_path / "r.json")
    await session.proceed()
    await session.send("Again.")
    assert len(server.received) == 2
    assert [r.kind for r in session.conversation.records if getattr(r, "code", "") == "refused-schema"] == notes


@pytest.mark.parametrize("name", PROTOCOLS)
async def test_the_practice_vendors_refusal_of_a_forced_choice_is_explained(chat, name):
    session = chat(offline=True, protocol=name, thinking=True, tool_choice="calculate", adapt=False)
    assert not await session.send("What is 2+2?")
    notes = [item.record for item in session.conversation.path if isinstance(item, Note)]
    [note] = [note for note in notes if note.code == "refused-field"]
    assert note.kind == "error" and "while thinking is on. Practice refuses that." in str(note.text)
    assert "练习服务商 practice 会拒绝" in note.text.text("zh")


def test_with_the_practice_vendor_tools_are_still_held_against_everyones_rules():
    tools = request(CHAT, **having({"type": "array"}))["tools"]
    assert "OpenAI would refuse" in str(tool_warnings(tools, CHAT, shipped()["practice"], "rules")["f"][0])
