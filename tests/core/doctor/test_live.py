import asyncio
import os
import subprocess
import sys
import threading

import pytest

from support import Canned, answers, calls, edit_tool, says, until
from toolglass.core.conversation.entries import Note
from toolglass.core.doctor import definitions, examine
from toolglass.core.protocols import PROTOCOLS
from toolglass.tools.tool import Tool

SUM = ("calculate", {"expression": "1+1"})


def codes(session):
    notes = [item.record for item in session.conversation.path if isinstance(item, Note)]
    return [note.code for note in notes if note.kind in ("error", "warning")]


def refusal(status=400, message="No."):
    return answers({"error": {"message": message}}, status, **{"retry-after": "0"})


@pytest.fixture
async def unanswered(server, chat):
    """A chat whose history ends in a call with no result."""
    server.script = [calls(SUM)]
    session = chat()
    await session.send("1+1?")
    session.history.rewrite(session.conversation.messages[:3], "Cut.")
    return session


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("flags", [{}, {"strict": True, "thinking": True, "parallel": False, "lang": "zh"}])
async def test_a_healthy_chat_has_no_findings(chat, protocol, flags):
    session = chat(offline=True, protocol=protocol, **flags)
    for prompt in ("Hello", "北京和上海的天气", "What is 6 * 7?", "What is 6 * 7?"):
        assert await session.send(prompt)
    assert len(session.conversation.runs) == 4
    assert codes(session) == []


async def test_a_server_that_numbers_its_calls_from_zero_in_each_reply_is_healthy(server, chat):
    server.script = [calls(SUM), calls(("calculate", {"expression": "2+2"}))]
    session = chat()
    await session.send("Sums")
    assert codes(session) == []


async def test_a_replys_fault_is_noted_once_after_its_message_in_the_chats_language(server, chat):
    server.script = [calls(("calculate", "{oops"))]
    session = chat(lang="zh")
    await session.send("1+1?")
    await session.send("And?")
    path = session.conversation.path
    assert codes(session) == ["bad-json"]
    assert (
        path[path.index(session.conversation.nodes[2]) + 1]
        .record.text.text("zh")
        .startswith("消息 2：calculate 的参数")
    )


async def test_an_error_is_noted_once_on_a_lenient_vendor(unanswered):
    await unanswered.proceed()
    await unanswered.send("And?")
    assert codes(unanswered) == ["missing-result"]


async def test_an_error_stands_beside_every_refusal_but_not_beside_a_bad_key(server, unanswered):
    server.script = [refusal(), refusal(401), refusal(422)]
    for expected in (1, 1, 2):
        await unanswered.proceed()
        assert codes(unanswered) == ["missing-result"] * expected


async def test_a_retry_or_a_cancel_does_not_swallow_a_finding(server, unanswered):
    hold = threading.Event()
    server.script = [Canned([hold]), refusal(429)]
    turn = asyncio.create_task(unanswered.proceed())
    await until(lambda: len(server.received) == 3)
    await unanswered.cancel()
    hold.set()
    assert not await turn
    assert await unanswered.proceed()
    assert codes(unanswered) == ["missing-result"]


async def test_each_branch_that_sends_the_same_mistake_has_the_finding(unanswered):
    fork = unanswered.conversation.head
    for _ in range(2):
        unanswered.history.check_out(fork)
        await unanswered.proceed()
        assert codes(unanswered) == ["missing-result"]


async def test_a_result_that_comes_a_request_late_is_no_orphan(unanswered):
    await unanswered.proceed()
    late = {"role": "tool", "tool_call_id": "call_0", "content": "2"}
    unanswered.history.rewrite([*unanswered.conversation.messages, late], "Added.")
    await unanswered.proceed()
    assert codes(unanswered) == ["missing-result", "result-out-of-order"]


async def test_a_vendor_that_asks_for_its_reasoning_is_believed(server, chat):
    server.script = [
        calls(SUM),
        refusal(400, "The `reasoning_content` in the thinking mode must be passed back to the API."),
    ]
    session = chat()
    await session.send("1+1?")
    assert codes(session) == ["missing-reasoning"]


async def test_a_bad_definition_is_noted_when_it_is_first_sent(server, chat):
    session = chat()
    await session.send("One")
    edit_tool(session, "calculate", name="do sums")
    await session.send("Two")
    edit_tool(session, "get_weather", enabled=False)
    await session.send("Three")
    assert codes(session) == ["bad-tool-definition"]


async def test_a_flood_of_one_mistake_is_cut_short(server, chat):
    session = chat()
    session.history.rewrite([{"role": "tool", "tool_call_id": f"c{n}", "content": ""} for n in range(50)], "Opened.")
    await session.proceed()
    assert codes(session) == ["orphan-result"] * 5
    assert str(session.conversation.path[-2].record.text).endswith("(45 more like this.)")


async def test_later_requests_read_neither_old_messages_nor_unchanged_tools(server, chat, monkeypatch):
    session = chat()
    session.toolbox.provide("many", [Tool(f"t{n}", "", {"type": "object"}) for n in range(500)])
    session.history.rewrite([{"role": role, "content": "Hi"} for role in ("user", "assistant") * 200], "Opened.")
    await session.send("First")
    read, read_messages = [], examine.read_messages
    monkeypatch.setattr(examine, "read_messages", lambda *given: read.append(read_messages(*given)) or read[-1])
    monkeypatch.setattr(definitions, "_examine_function", lambda *_: pytest.fail("examined a tool again"))
    server.script = [calls(SUM), says("2")]
    assert await session.send("1+1?")
    assert [len(steps) for steps in read] == [2, 2]


def test_a_text_turn_does_not_load_jsonschema(server):
    script = (
        "import asyncio, sys; from toolglass.core.config.config import Config\n"
        "from toolglass.core.chat.session import Session\n"
        "async def turn():\n"
        "    session = Session(config := Config(), config.settings({'strict': True}))\n"
        "    print(await session.send('Hi'), 'jsonschema' in sys.modules)\n"
        "    await session.close()\n"
        "asyncio.run(turn())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True False\n"


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("variable", "flags", "code"),
    [
        ("REAL_OLLAMA_URL", {"tool_choice": "none"}, "choice-ignored"),
        ("REAL_OLLAMA_URL", {"parallel": False}, "parallel-ignored"),
        ("REAL_LLAMACPP_URL", {"tool_choice": "none"}, "leaked-call"),
    ],
)
async def test_real_servers_are_caught_disobeying(chat, monkeypatch, variable, flags, code):
    monkeypatch.setenv("LLM_BASE_URL", os.environ.get(variable) or pytest.skip(f"{variable} is not set"))
    session = chat(model="smol", run_tools=False, extra_body={"temperature": 0, "max_tokens": 150}, **flags)
    await session.send("What is the weather in Paris and in Tokyo?")
    print(session.conversation.messages[-1], codes(session))
    assert code in codes(session)


@pytest.mark.parametrize(
    ("error", "explained"),
    [
        ({"message": "No."}, True),
        ({"message": "API key not valid. Please pass a valid API key."}, False),
        ({"message": "No.", "details": [{"reason": "API_KEY_INVALID"}]}, False),
    ],
)
async def test_a_400_about_the_key_is_not_blamed_on_the_history(server, unanswered, error, explained):
    await unanswered.send("A lenient server takes this.")
    assert codes(unanswered) == ["missing-result"]
    server.script = [answers([{"error": error}], 400)]
    await unanswered.send("And now?")
    assert (codes(unanswered) == ["missing-result", "missing-result"]) is explained
