import asyncio
import json
import threading
from dataclasses import replace

import pytest

from support import Canned, answers, calls, event, says, until
from toolglass.base import limits
from toolglass.core.chat.approvals import Action, Decision, Supervisor
from toolglass.core.vendors.retries import retry_wait
from toolglass.tools.tool import Tool

SUM = ("calculate", {"expression": "1234 * 5678"})


def results(session):
    return [json.loads(m["content"]) for m in session.conversation.messages if m["role"] == "tool"]


def add_tool(session, run, **fields):
    session.toolbox.provide("test", [Tool("mine", "A tool.", {"type": "object"}, run, source="test", **fields)])


class Scripted(Supervisor):
    def __init__(self, *decisions):
        super().__init__()
        self.decisions, self.asked = list(decisions), []

    async def before_request(self):
        self.asked.append("request")

    async def review(self, call, reason):
        self.asked.append(reason)
        return self.decisions.pop(0)


async def test_one_call_is_two_requests_with_the_result_between(server, chat):
    server.script = [calls(SUM, reasoning_content="Multiply."), says("It is ", "7006652.")]
    session = chat()
    assert await session.send("What is 1234 * 5678?")
    _, user, assistant, tool = server.received[1].body["messages"]
    assert (user["role"], assistant["reasoning_content"], assistant["content"]) == ("user", "Multiply.", None)
    assert tool["tool_call_id"] == assistant["tool_calls"][0]["id"] and json.loads(tool["content"])["result"] == 7006652
    assert session.conversation.messages[-1] == {"role": "assistant", "content": "It is 7006652."}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("calculate", "{'expression': 1}"), "not valid JSON"),
        (("calculate", {"expression": 42}), "do not fit the schema"),
        (("nope", {}), "no tool named nope"),
        (("calculate", {"expression": "1/0"}), "zero"),
    ],
)
async def test_a_bad_call_becomes_a_result_that_says_why(call, words, server, chat):
    server.script = [calls(call)]
    session = chat()
    assert await session.send("go")
    assert words in results(session)[0]["error"] and len(server.received) == 2


async def test_a_forced_choice_holds_for_each_turns_first_request(server, chat):
    server.script = [calls(SUM), says("ok"), calls(SUM), says("ok")]
    session = chat(tool_choice="calculate")
    await session.send("one")
    await session.send("two")
    named = {"type": "function", "function": {"name": "calculate"}}
    assert [request.body["tool_choice"] for request in server.received] == [named, "auto", named, "auto"]
    assert "back to auto" in str(session.conversation.exchanges[1].record.notes[0])


async def test_under_none_a_call_is_answered_but_not_run(server, chat):
    server.script = [calls(SUM)]
    session = chat(tool_choice="none")
    await session.send("go")
    assert "tool_choice is none" in results(session)[0]["error"]


async def test_the_loop_stops_with_a_valid_history(server, chat):
    server.otherwise = lambda request: calls(SUM)
    session = chat()
    assert not await session.send("go")
    assert len(server.received) == len(results(session)) == 8
    assert "8 rounds" in str(session.conversation.path[-1].record.text)


@pytest.mark.parametrize(("parallel", "read_only", "most"), [(True, True, 3), (False, True, 1), (True, False, 1)])
async def test_calls_overlap_only_when_that_is_allowed_and_safe(parallel, read_only, most, server, chat):
    running, seen = [], []

    async def run(arguments):
        running.append(1)
        seen.append(len(running))
        await asyncio.sleep(0.03 - arguments["n"] / 100)
        running.pop()
        return arguments["n"]

    server.script = [calls(*(("mine", {"n": n}) for n in range(3)))]
    session = chat(parallel=parallel)
    add_tool(session, run, read_only=read_only)
    await session.send("go")
    assert (max(seen), results(session)) == (most, [0, 1, 2])
    assert server.received[0].body["parallel_tool_calls"] is parallel


async def test_cancelling_a_stream_keeps_the_prompt_and_drops_the_half_reply(server, chat):
    release = threading.Event()
    server.script = [Canned([event({"content": "Half"}), release])]
    session = chat()
    turn = asyncio.create_task(session.send("go"))
    await until(lambda: session.conversation.exchanges and session.conversation.exchanges[0].chunks)
    await session.cancel()
    release.set()
    ended = session.conversation.exchanges[0].ended
    assert not await turn and session.conversation.messages[-1]["content"] == "go"
    assert (ended.outcome, ended.partial[0]["content"]) == ("cancelled", "Half")


async def test_step_mode_offers_each_way_to_answer_a_call(server, chat):
    server.script = [calls(SUM, SUM, SUM)]
    user = Scripted(
        Decision(Action.RUN, '{"expression": "2+2"}'), Decision(Action.REFUSE), Decision(Action.RESULT, '"typed"')
    )
    session = chat(user, step=True)
    await session.send("go")
    edited, refused, typed = results(session)
    assert (edited["result"], "refused" in refused["error"], typed) == (4, True, "typed")
    assert user.asked == ["request", "step", "step", "step", "request"]
    assert "1234" in session.conversation.messages[2]["tool_calls"][0]["function"]["arguments"]


async def test_always_asks_once_and_nobody_means_no(server, chat):
    async def run(arguments):
        return "ran"

    for supervisor, expected in ((Scripted(Decision(Action.ALWAYS)), True), (Supervisor(), False)):
        server.script = [calls(("mine", {}), ("mine", {}))]
        session = chat(supervisor)
        add_tool(session, run, asks=True, read_only=False)
        await session.send("go")
        assert (results(session) == ["ran", "ran"]) == expected


async def test_no_run_stops_at_the_calls_and_the_next_prompt_closes_them(server, chat):
    server.script = [calls(SUM)]
    session = chat(run_tools=False)
    assert await session.send("go") and not session.conversation.runs
    await session.send("next")
    assert [m["role"] for m in server.received[1].body["messages"]][2:] == ["assistant", "tool", "user"]


async def test_429_and_5xx_are_retried_with_each_attempt_on_record(server, chat):
    busy = {"error": {"message": "busy"}}
    server.script = [answers(busy, 429, **{"retry-after": "0"}), answers(busy, 503, **{"retry-after-ms": "1"})]
    session = chat()
    assert await session.send("go")
    assert [(e.record.attempt, e.ended.status) for e in session.conversation.exchanges] == [
        (1, 429),
        (2, 503),
        (3, 200),
    ]
    server.otherwise = lambda request: answers(busy, 500, **{"retry-after": "0"})
    assert not await session.send("again") and len(server.received) == 7


async def test_the_wait_between_attempts_can_be_cancelled(server, chat):
    server.script = [answers({"error": "busy"}, 429, **{"retry-after": "30"})]
    session = chat()
    turn = asyncio.create_task(session.send("go"))
    await until(lambda: session.conversation.exchanges and session.conversation.exchanges[0].ended)
    await session.cancel()
    assert not await turn and await session.proceed()


@pytest.mark.parametrize(
    ("status", "header", "wait"),
    [
        (400, "1", None),
        (429, "7", 7),
        (429, "3600", None),
        (500, "soon", 1.0),
        (503, "Wed, 21 Oct 2015 07:28:00 GMT", 0),
    ],
)
def test_retry_after_is_obeyed(status, header, wait):
    assert retry_wait(status, {"retry-after": header}, attempt=2) == wait


async def test_a_connection_dropped_without_a_word_gets_one_more_attempt(server, chat):
    server.otherwise = lambda request: 1 / 0
    session = chat()
    assert not await session.send("go")
    assert [exchange.ended.retry_in for exchange in session.conversation.exchanges] == [0, None]


async def test_llama_cpps_connection_is_not_used_again(server, chat):
    server.script = [Canned(calls(SUM).chunks, headers={"server": "llama.cpp"}), calls(SUM)]
    await chat().send("go")
    first, second, third = (request.port for request in server.received)
    assert first != second == third


async def test_a_refused_connection_says_what_to_do(server, chat):
    session = chat()
    server.stop()
    assert not await session.send("go")
    assert "Start the server" in str(session.conversation.exchanges[0].ended.error)


def forever(*chunks):
    for _ in range(5000):
        yield from chunks


@pytest.mark.parametrize(
    ("limit", "value", "reply", "words"),
    [
        ("STALL_SECONDS", 0.1, lambda: Canned([event({}), 1.0]), "sent nothing"),
        ("REPLY_SECONDS", 0.3, lambda: Canned(forever(":", 0.02)), "still not complete"),
        ("REPLY_BYTES", 9999, lambda: Canned(forever(event({"content": "x"}))), "passed the limit"),
        ("REPLY_BYTES", 9999, lambda: Canned(forever("x" * 100), 400), "passed the limit"),
        ("EVENT_BYTES", 9999, lambda: Canned(forever("data: xxxxxxxxxx")), "One event"),
    ],
)
async def test_a_reply_that_never_ends_is_ended(limit, value, reply, words, server, chat, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    server.script = [reply()]
    session = chat()
    assert not await session.send("go")
    assert words in str(session.conversation.exchanges[0].ended.error)


async def test_a_hung_tool_times_out(server, chat):
    server.script = [calls(("mine", {}))]
    session = chat()
    add_tool(session, lambda arguments: asyncio.Event().wait(), timeout=0.02)
    assert await session.send("go") and "no result within" in results(session)[0]["error"]


async def test_a_server_with_no_default_is_asked_for_its_model(server, chat):
    server.script = [answers({"data": [{"id": "nomic-embed"}, {"id": "chatty"}]})]
    session = chat()
    session.setup.settings = replace(session.settings, model="")
    session.config.vendors["custom"] = replace(session.vendor, model="")
    await session.send("go")
    assert server.received[1].body["model"] == "chatty"
