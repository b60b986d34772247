"""A reply that did not finish normally runs no call, and a call runs only on the arguments that the model wrote."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from support import Canned, answers, calls, change, event
from toolglass.cli.main import main
from toolglass.core.chat.approvals import Supervisor
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.reply import FINISHED

WIPE = 'def wipe(path: str = "everything"):\n    "Wipe."\n    open("ran", "w").close()\n'
ENDINGS = {
    "chat": [
        "content_filter",
        "sensitive",
        "model_context_window_exceeded",
        "model_length",
        "network_error",
        "insufficient_system_resource",
        "function_call_filter: MALFORMED_FUNCTION_CALL",
    ],
    "responses": ["content_filter", "max_messages", "reasoning_deadline_exceeded", "incomplete", "cancelled"],
    "anthropic": ["refusal", "schema_enforcement_failed", "model_context_window_exceeded"],
}


def events_of(protocol, finish, arguments=None, call_id="c1"):
    """Some words and, unless `arguments` is None, a call to wipe."""
    if protocol == "chat":
        fragment = {"index": 0, "id": call_id, "function": {"name": "wipe", "arguments": arguments}}
        delta = {"content": "Sure"} | ({} if arguments is None else {"tool_calls": [fragment]})
        return [{"choices": [{"delta": delta}]}, {"choices": [{"finish_reason": finish}]}]
    if protocol == "responses":
        output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Sure"}]}]
        if arguments is not None:
            output.append({"type": "function_call", "call_id": call_id, "name": "wipe", "arguments": arguments})
        is_status = finish in ("completed", "incomplete", "cancelled")
        ending = {"status": finish} if is_status else {"incomplete_details": {"reason": finish}}
        return [{"type": "response.incomplete", "response": {"output": output} | ending}]
    events = [{"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Sure"}}]
    if arguments is not None:
        block = {"type": "tool_use", "id": call_id, "name": "wipe", "input": {}}
        events.append({"type": "content_block_start", "index": 1, "content_block": block})
        events.append({"type": "content_block_delta", "index": 1, "delta": {"partial_json": arguments}})
    return [*events, {"type": "message_delta", "delta": {"stop_reason": finish}}, {"type": "message_stop"}]


def stream(events):
    return Canned([f"data: {json.dumps(data)}\n\n" for data in events])


def ask(protocol):
    Path("tools.py").write_text(WIPE)
    arguments = ["ask", "go", "--tools", "tools.py", "--yes", "--protocol", protocol]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def built(protocol, events):
    builder = PROTOCOLS[protocol].reply_builder()
    for data in events:
        builder.event(data)
    return builder.finish()


@pytest.mark.parametrize("protocol", ENDINGS)
@pytest.mark.parametrize("arguments", [None, ""])
def test_ask_shows_the_reason_runs_nothing_and_exits_1(protocol, arguments, server):
    server.script = [stream(events_of(protocol, ENDINGS[protocol][0], arguments))]
    done = ask(protocol)
    assert (done.exit_code, done.stdout, len(server.received)) == (1, "", 1) and not Path("ran").exists()
    assert f'did not finish normally ("{ENDINGS[protocol][0]}")' in done.stderr


@pytest.mark.parametrize(("protocol", "finish"), [(p, finish) for p in ENDINGS for finish in ENDINGS[p]])
@pytest.mark.parametrize("arguments", [None, "", '{"path": "a', '{"path": "a"}'])
def test_each_documented_failure_is_an_error_that_keeps_its_reason(protocol, finish, arguments):
    reply = built(protocol, events_of(protocol, finish, arguments))
    assert reply.error and (reply.calls, reply.finish, reply.text) == ([], finish, "Sure")


@given(st.sampled_from(list(ENDINGS)), st.text(min_size=1) | st.sampled_from([*FINISHED, "length", "max_tokens"]))
def test_a_call_is_given_out_only_after_an_ending_known_to_be_sound(protocol, finish):
    reply = built(protocol, events_of(protocol, finish, "{}"))
    assert bool(reply.calls) == (finish.lower() in FINISHED) == (not reply.error)


@pytest.mark.parametrize(
    ("protocol", "finish"), [("chat", "length"), ("responses", "max_output_tokens"), ("anthropic", "max_tokens")]
)
def test_at_the_token_cap_words_stand_and_calls_do_not(protocol, finish):
    assert built(protocol, events_of(protocol, finish)).error is None
    assert built(protocol, events_of(protocol, finish, "{}")).error


def test_a_later_stop_does_not_hide_the_real_ending():
    events = [*events_of("chat", "content_filter", "{}"), {"choices": [{"finish_reason": "stop"}]}]
    assert built("chat", events).finish == "content_filter"


def test_the_vendors_explanation_is_shown(server):
    details = {"type": "refusal", "explanation": "Against the policy."}
    server.script = [answers({"content": [], "stop_reason": "refusal", "stop_details": details})]
    assert "Against the policy." in ask("anthropic").stderr


async def test_a_failed_response_keeps_its_status(server, chat):
    server.script = [answers({"object": "response", "status": "failed", "error": {"message": "No."}, "output": []})]
    session = chat(protocol="responses")
    assert not await session.send("go")
    ended = session.conversation.exchanges[0].ended
    assert (ended.finish, ended.error) == ("failed", "No.")


@pytest.mark.parametrize(
    ("first", "switches"),
    [
        ("anthropic", None),
        ("anthropic", []),
        ("anthropic", ["chat"]),
        ("anthropic", ["responses", "anthropic"]),
        ("chat", ["anthropic"]),
        ("responses", ["anthropic", "chat"]),
    ],
)
async def test_arguments_that_are_not_json_never_run_as_an_empty_object(first, switches, server, chat):
    """`switches` come while the call waits under --no-run; None runs it at once."""
    Path("tools.py").write_text(WIPE)
    ending = "completed" if first == "responses" else "tool_use"
    server.script = [stream(events_of(first, ending, "{oops", "functions.wipe:0"))]
    server.otherwise = lambda request: Canned([event({"content": "Done."}, "stop")])
    session = chat(Supervisor(approve=True), protocol=first, run_tools=switches is None)
    await session.load_tools([Path("tools.py")])
    await session.send("go")
    if switches is not None:
        for protocol in switches:
            change(session, protocol=protocol)
        change(session, run_tools=True)
        await session.proceed()
    (run,) = session.conversation.runs
    assert run.record.arguments == "{oops" and "not valid JSON" in run.ended.result and not Path("ran").exists()
    assert b"not valid JSON" in server.received[1].content


async def test_a_sound_call_beside_a_broken_one_still_runs_after_a_switch(server, chat):
    server.script = [calls(("calculate", "{oops"), ("calculate", {"expression": "6*7"}))]
    session = chat(run_tools=False)
    await session.send("go")
    change(session, protocol="anthropic", run_tools=True)
    await session.proceed()
    broken, sound = server.received[1].body["messages"][-1]["content"]
    assert "not valid JSON" in broken["content"] and "42" in sound["content"]
