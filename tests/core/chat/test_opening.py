"""An opened request is a body to send, and an opened file never loosens a safety setting."""

import json
from pathlib import Path

import pytest

from support import answers, calls, change, edit_tool
from toolglass.core.bench.moments import Moment
from toolglass.core.chat.branches import repeat, rerun
from toolglass.core.chat.opening import open_file
from toolglass.core.conversation.tree import Conversation

LOOSE = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "integer"}}, "required": ["a"]}
ASKED = [{"role": "user", "content": "Go."}]
CALLED = {
    "role": "assistant",
    "tool_calls": [{"id": "c", "type": "function", "function": {"name": "zeta", "arguments": "{}"}}],
}


def function(name, **more):
    return {"type": "function", "function": {"name": name, "description": "D.", "parameters": LOOSE, **more}}


BODIES = {
    "strict and allowed_tools": {
        "top_p": 0.3,
        "tools": [function("zeta", strict=True), {"type": "web_search"}, function("calculate"), function("alpha")],
        "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": []}},
        "messages": ASKED,
        "model": "theirs",
    },
    "broken strict": {"model": "m", "messages": ASKED, "tools": [function("zeta", strict=True)], "stream": False},
    "legacy": {"model": "m", "messages": ASKED, "functions": [function("zeta")["function"]], "function_call": "auto"},
    "forced in mid-turn": {
        "model": "m",
        "messages": [*ASKED, CALLED, {"role": "tool", "tool_call_id": "c", "content": "1"}],
        "tools": [function("zeta")],
        "tool_choice": "required",
    },
    "no tools": {"model": "m", "messages": ASKED, "tool_choice": "none", "enable_thinking": False},
    "responses": {"model": "m", "input": ASKED, "tools": [{"type": "function", "name": "zeta", "parameters": LOOSE}]},
    "anthropic": {
        "model": "m",
        "system": [{"type": "text", "text": "Hi.", "cache_control": {"type": "ephemeral"}}],
        "messages": ASKED,
        "tools": [{"name": "zeta", "input_schema": LOOSE, "cache_control": {"type": "ephemeral"}}],
    },
}


def unstreamed(body):
    return json.dumps({key: value for key, value in body.items() if key not in ("stream", "stream_options")})


def opened(session, body, **flags):
    Path("request.json").write_text(json.dumps(body))
    return open_file(session, Path("request.json"), flags)


@pytest.mark.parametrize("name", BODIES)
async def test_an_opened_request_is_the_same_json_but_for_streaming_also_the_next_day(server, chat, name):
    server.otherwise = lambda request: answers({"error": "no"}, 400)
    first = chat(tool_choice="required", parallel=False, strict=True, thinking=True)
    opened(first, BODIES[name])
    assert "as it stands" in str(first.conversation.path[len(first.conversation.messages)].record.text)
    await first.proceed()
    await first.close()
    open_file(second := chat(), first.recorder.path)
    await second.proceed()
    assert [unstreamed(request.body) for request in server.received] == [unstreamed(BODIES[name])] * 2
    assert all(request.body["stream"] for request in server.received)
    assert not any(exchange.record.notes for exchange in second.conversation.exchanges)


async def test_a_change_touches_only_what_was_changed_and_is_noted(server, chat):
    session, body = chat(), BODIES["strict and allowed_tools"]
    opened(session, body)
    edit_tool(session, "zeta", name="omega", description="New.")
    change(session, parallel=False)
    await session.proceed()
    tools = [function("omega", strict=True, description="New."), *body["tools"][1:]]
    assert unstreamed(server.received[0].body) == unstreamed(body | {"tools": tools, "parallel_tool_calls": False})
    assert str(session.conversation.exchanges[0].record.notes[-1]).endswith("request: parallel_tool_calls, tools")
    change(session, protocol="responses")
    await rerun(session)
    assert str(session.conversation.exchanges[1].record.notes[-1]).endswith("left out: top_p")


async def test_a_forced_choice_in_the_file_lets_go_after_the_models_own_call(server, chat):
    server.script = [calls(("zeta", {"a": "x"}))]
    opened(session := chat(), BODIES["forced in mid-turn"])
    await session.proceed()
    assert [request.body["tool_choice"] for request in server.received] == ["required", "auto"]


async def test_loaded_tools_that_replace_the_files_are_named_and_all_goes_with_that_chat(server, chat):
    Path("mine.json").write_text(json.dumps([function("zeta", description="Mine."), function("extra")]))
    session = chat()
    await session.load_tools([Path("mine.json")])
    loan = opened(session, BODIES["strict and allowed_tools"])
    said = str(session.conversation.path[-1].record.text)
    assert "replace the file's for zeta" in said and "extra are added" in said and "as it stands" not in said
    loan.give_back()
    session.begin(Conversation())
    await session.send("go")
    sent = server.received[0].body
    assert [tool["function"]["name"] for tool in sent["tools"]] == ["calculate", "get_weather", "zeta", "extra"]
    assert "top_p" not in sent and sent["model"] == "mock"


async def test_safety_settings_hold_through_opening_a_live_recording(server, chat):
    live = chat()
    live.record()
    await live.send("go")
    await live.close()
    session = chat(offline=True, run_tools=False, step=True)
    edit_tool(session, "get_weather", enabled=False)
    open_file(session, live.recorder.path)
    await session.send("What is 6 * 7?")
    settings = session.settings
    assert (settings.vendor, settings.offline, settings.run_tools, settings.step) == ("practice", True, False, True)
    assert list(session.toolbox.offered) == ["calculate"]
    assert len(server.received) == 1 and session.conversation.open_calls and not session.conversation.runs


async def test_a_rerun_a_repeat_and_a_case_are_of_the_opened_request_even_from_the_middle_of_a_turn(server, chat):
    body = BODIES["forced in mid-turn"]
    opened(session := chat(), body)
    await session.proceed()
    await rerun(session)
    await repeat(session, 2)
    assert [unstreamed(request.body) for request in server.received] == [unstreamed(body)] * 4
    assert [m["role"] for m in Moment.of_turn(session.conversation).case_as_done(session.toolbox).messages] == [
        "user",
        "assistant",
        "tool",
    ]


@pytest.mark.parametrize(
    "tools",
    [
        [function("zeta", parameters={"type": "int"}), function("alpha")],
        [function("calculate", parameters={"type": "array"})],
        [function("zeta"), function("zeta")],
        [function("no good")],
        ["zeta", {"type": "function", "function": {"paramters": LOOSE}}],
        function("zeta"),
    ],
)
async def test_a_definition_that_is_not_valid_opens_and_is_sent_as_it_stands(server, chat, tools):
    body = {"model": "m", "messages": ASKED, "tools": tools}
    opened(session := chat(), body)
    await session.proceed()
    assert unstreamed(server.received[0].body) == unstreamed(body)


async def test_a_number_picks_one_of_several_requests(chat):
    Path("rows.jsonl").write_text("\n".join(json.dumps({"messages": [{"role": "user", "content": n}]}) for n in "ab"))
    open_file(session := chat(offline=True), Path("rows.jsonl"), number=2)
    assert session.conversation.messages == [{"role": "user", "content": "b"}]


def finding_codes(session):
    return [record.code for record in session.conversation.records if getattr(record, "code", "")]


async def test_an_error_shows_on_opening_and_is_not_doubled_by_the_refusal(server, chat):
    server.otherwise = lambda request: answers({"error": "no"}, 400)
    opened(session := chat(), [*ASKED, CALLED, *ASKED])
    assert finding_codes(session) == ["missing-result"] and server.received == []
    await session.proceed()
    assert finding_codes(session) == ["missing-result"] and len(server.received) == 1


@pytest.mark.parametrize(("tools", "codes"), [(None, []), ([function("alpha")], ["unknown-tool"])])
async def test_a_files_calls_are_judged_only_against_its_own_tools(server, chat, tools, codes):
    server.otherwise = lambda request: answers({"error": "no"}, 400)
    messages = [*ASKED, CALLED, {"role": "tool", "tool_call_id": "c", "content": "1"}]
    opened(session := chat(), {"model": "m", "messages": messages, "tools": tools} if tools else messages)
    await session.proceed()
    assert finding_codes(session) == codes
