"""Telling a program's conversations apart, and keeping each in step with what it sends."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import answers, calls, says
from toolglass.base import limits
from toolglass.base.redaction import Secrets
from toolglass.core.config.config import Config
from toolglass.core.conversation.entries import Exchange, Message, Note
from toolglass.core.conversation.records import Origin
from toolglass.core.conversation.summaries import manner_of
from toolglass.core.conversation.tree import Conversation
from toolglass.core.export.curl import curl_request, posix_command
from toolglass.core.export.markdown import transcript
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.recordings.file import read_conversations
from toolglass.core.recordings.talk import Talk
from toolglass.core.vendors.tap import Sender, Tap
from toolglass.core.watch.history import catch_up

SUM = ("calculate", {"expression": "1+1"})
TOOLS = [{"type": "function", "function": {"name": "calculate", "parameters": {"type": "object"}}}]
CALLED = {
    "role": "assistant",
    "content": None,
    "tool_calls": [
        {"id": "call_0", "type": "function", "function": {"name": "calculate", "arguments": json.dumps(SUM[1])}}
    ],
}
RESULT = {"role": "tool", "tool_call_id": "call_0", "content": "2"}


def user(text):
    return {"role": "user", "content": text}


async def ask(run, upstream, *messages):
    await run.post(f"{upstream.url}/chat/completions", {"model": "m", "messages": list(messages), "tools": TOOLS})


def notes(conversation):
    return [str(item.record.text) for item in conversation.items.values() if isinstance(item, Note)]


@settings(max_examples=max(15, settings().max_examples // 10))
@given(st.lists(st.integers(1, 3), min_size=1, max_size=5), st.booleans())
def test_concurrent_conversations_are_told_apart_even_when_they_open_alike(watching, upstream, lengths, alike):
    upstream.otherwise = lambda request: says(f"Reply {id(request)}")

    async def talk(run, who, turns):
        messages = []
        for turn in range(turns):
            messages.append(user("Hi" if alike and not turn else f"{who} asks {turn}"))
            _, body = await run.post(f"{upstream.url}/chat/completions", {"model": "m", "messages": messages})
            messages.append({"role": "assistant", "content": re.search(r"Reply \d+", body.decode())[0]})
        return messages

    async def play():
        async with watching() as run:
            histories = await asyncio.gather(*(talk(run, who, turns) for who, turns in enumerate(lengths)))
        return histories, run

    histories, run = asyncio.run(play())
    for conversations in (run.conversations, read_conversations(run.watch.recorder.path)):
        assert sorted(json.dumps(c.messages) for c in conversations) == sorted(map(json.dumps, histories))


async def test_a_round_trip_shows_the_gap_as_the_programs_run_whatever_an_sdk_adds(watching, upstream):
    upstream.script = [calls(SUM)]
    async with watching() as run:
        await ask(run, upstream, user("1+1?"))
        await ask(run, upstream, user("1+1?"), CALLED | {"refusal": None, "annotations": [], "content": ""}, RESULT)
        (conversation,) = await run.settled()
    first, second = conversation.exchanges
    (ran,) = conversation.runs
    assert [step.kind for step in conversation.story] == [
        "prompt",
        "request",
        "calls",
        "run",
        "result",
        "request",
        "answer",
    ]
    assert (ran.record.at, ran.ended.at, manner_of(ran)) == (first.ended.at, second.record.at, "your program ran it")


async def test_a_reply_that_comes_back_changed_is_shown_as_it_was_sent(watching, upstream):
    upstream.script = [calls(SUM, reasoning_content="Hmm.")]
    async with watching() as run:
        await ask(run, upstream, user("1+1?"))
        await ask(run, upstream, user("1+1?"), CALLED, RESULT)
        (conversation,) = await run.settled()
    assert conversation.messages[:3] == conversation.exchanges[1].messages
    assert notes(conversation) == ["Your program sent the reply back without: reasoning_content"]
    assert sum(step.kind in ("request", "run") for step in conversation.story) == 3


async def test_a_retry_a_hand_off_and_a_trimmed_history_stay_in_their_conversation(watching, upstream):
    upstream.script = [answers({"error": "busy"}, 429), calls(SUM)]
    system = {"role": "system", "content": "You are another agent."}
    async with watching() as run:
        await ask(run, upstream, user("Old"), user("1+1?"))
        await ask(run, upstream, user("Old"), user("1+1?"))
        await ask(run, upstream, system, user("1+1?"), CALLED, RESULT)
        await ask(run, upstream, user("A sub-agent's own task"))
        main, other = await run.settled()
    assert (len(main.exchanges), len(other.exchanges)) == (3, 1)
    assert main.messages[:4] == main.exchanges[2].messages and "history differs" in notes(main)[0]


async def test_a_response_that_continues_a_stored_one_joins_it(watching):
    async with watching({"offline": True}, stand_in=True) as run:
        _, body = await run.post("https://vendor.invalid/responses", {"model": "m", "input": "hello"})
        later = {"model": "m", "input": "thanks", "previous_response_id": json.loads(body)["id"]}
        await run.post("https://vendor.invalid/responses", later)
        (conversation,) = await run.settled()
    assert len(conversation.messages) == 4 and conversation.exchanges[1].content == json.dumps(later).encode()


async def test_past_the_limit_old_conversations_are_only_in_the_recording(watching, upstream, monkeypatch):
    monkeypatch.setattr(limits, "WATCHED_BYTES", 30_000)
    async with watching() as run:
        for number in range(12):
            await ask(run, upstream, user(f"Task {number}"))
    assert 1 < len(run.conversations) < 6 and len(read_conversations(run.watch.recorder.path)) == 12


async def test_a_recording_answers_by_content_in_any_order_and_shows_what_differs(watching, upstream):
    upstream.otherwise = lambda request: says(f"To {request.body['messages'][0]['content']}")
    url, bodies = f"{upstream.url}/chat/completions", [{"model": "m", "messages": [user(name)]} for name in "abc"]
    async with watching(record=Path("run.jsonl")) as run:
        live = [(await run.post(url, body))[1] for body in bodies]
    async with watching(answer_from=Path("run.jsonl")) as run:
        again = await asyncio.gather(*(run.post(url, dict(reversed(body.items()))) for body in reversed(bodies)))
        response, body = await run.post(url, bodies[1] | {"temperature": 1})
    assert [content for _, content in reversed(again)] == live and len(upstream.received) == 3
    assert response.status == 400 and '+ "temperature": 1' in json.loads(body)["error"]["message"]
    assert '"a"' not in json.loads(body)["error"]["message"] and run.watch.observer.errors == 1


async def test_a_request_with_no_match_is_compared_with_the_one_that_differs_least(watching, upstream):
    async with watching(record=Path("run.jsonl")) as run:
        await ask(run, upstream, user("1+1? EDITED"))
        await ask(run, upstream, user("1+1?"), CALLED, RESULT)
    async with watching(answer_from=Path("run.jsonl")) as run:
        body = {"model": "m", "messages": [user("1+1?")], "tools": TOOLS}
        _, reply = await run.post(f"{upstream.url}/chat/completions", body)
    assert b"EDITED" in reply and b"call_0" not in reply and run.watch.unasked == 2


@pytest.mark.parametrize(
    ("variables", "path", "vendor", "key"),
    [
        (["OPENAI", "ANTHROPIC"], "/v1/messages", "anthropic", "ANTHROPIC_API_KEY"),
        (["OPENAI", "ANTHROPIC"], "/v1/chat/completions", "openai", "OPENAI_API_KEY"),
        (["OPENAI"], "/v1/messages", "custom", "LLM_API_KEY"),
        (["ANTHROPIC"], "/v1/chat/completions", "custom", "LLM_API_KEY"),
        (["OPENAI"], "/other/v1/chat/completions", "custom", "LLM_API_KEY"),
    ],
)
async def test_at_a_gateway_an_export_names_no_other_vendors_key(
    watching, upstream, monkeypatch, variables, path, vendor, key
):
    gateway = f"http://127.0.0.1:{upstream.server_port}"
    for name in variables:
        monkeypatch.setenv(f"{name}_BASE_URL", gateway + ("/v1" if name == "OPENAI" else ""))
        monkeypatch.setenv(f"{name}_API_KEY", f"sk-{name}-12345678")
    async with watching() as run:
        await run.post(gateway + path, {"model": "m", "max_tokens": 9, "messages": [user("Hi")]})
        (conversation,) = await run.settled()
    assert conversation.exchanges[0].record.vendor == vendor
    assert set(re.findall(r"\w+_API_KEY", posix_command(curl_request(conversation, Config(), None)))) == {key}


def edit_the_first(run, old, new):
    async def hold(flight):
        await run.watch.observer.show_held(flight)
        flight.edited_from, flight.content = flight.content, flight.content.replace(old, new)
        run.watch.relay.hold = None

    run.watch.relay.hold = hold


async def test_the_programs_own_history_after_an_edit_is_not_passed_off_as_what_was_sent(watching, upstream):
    upstream.script = [calls(SUM)]
    async with watching() as run:
        edit_the_first(run, b"stock please", b"stock please EDITED")
        await ask(run, upstream, user("stock please"))
        await ask(run, upstream, user("stock please"), CALLED, RESULT)
    for conversation in (*run.conversations, *read_conversations(run.watch.recorder.path)):
        assert conversation.nodes[0].text == "stock please" and conversation.nodes[0].record.origin != "edit"
        assert re.search("Request 1 carried your edit: .*stock please EDITED", notes(conversation)[-1])
        first, second, _ = re.split(r"→ request \d sent", transcript(Talk([conversation])))
        # The transcript is in the order of events, so each request follows the change that gave it its text.
        own, edited = 'content: "stock please"', 'content: "stock please EDITED"'
        told = [re.findall("^(?:> stock|[-+] content).*", part, re.M) for part in (first, second)]
        assert told == [["> stock please", f"- {own}", f"+ {edited}"], [f"- {edited}", f"+ {own}"]]
        assert second.count("*Call 1*") == 1 and "you edited this request" in second


@settings(max_examples=max(25, settings().max_examples // 4))
@given(st.lists(st.sampled_from(["go on", "trim", "reword", "shorten", "new system", "respell"]), max_size=6))
def test_whatever_a_program_does_to_its_history_each_text_stands_before_the_first_request_that_sent_it(changes):
    conversation, protocol, history = Conversation(), PROTOCOLS["chat"], [{"role": "system", "content": "Rules"}]
    for turn, change in enumerate(["go on", *changes]):
        if change == "trim" and len(history) > 3:
            del history[1:3]
        elif change in ("reword", "shorten", "new system"):
            at = {"reword": 1, "shorten": -2, "new system": 0}[change]
            history[at] = history[at] | {"content": f"Changed {turn}"}
        elif change == "respell":
            history[-1] = history[-1] | {"name": "agent"}
        history.append(user(f"Question {turn}"))
        body = json.loads(json.dumps({"model": "m", "messages": history}))
        catch_up(conversation, protocol, body, 0)
        Tap(conversation, Secrets()).start("POST", "/", {}, b"", Sender("custom"), (protocol, body))
        history.append({"role": "assistant", "content": f"Answer {turn}"})
        conversation.add_messages("chat", history[-1:], Origin.MODEL)
    shown, sent = [], set()
    for item in (step.item for step in conversation.story):
        if isinstance(item, Message):
            shown.append(item.text)
        elif isinstance(item, Exchange):
            sent |= {message["content"] for message in item.messages}
            assert sorted(shown) == sorted(sent)
    assert sum(step.kind == "request" for step in conversation.story) == len(changes) + 1


async def test_an_edited_request_gets_the_recordings_answer_to_what_it_now_is(watching, upstream):
    upstream.otherwise = lambda request: says(f"To {request.body['messages'][0]['content']}")
    async with watching(record=Path("run.jsonl")) as run:
        for name in ("Ann", "Bob"):
            await ask(run, upstream, user(name))
    async with watching(answer_from=Path("run.jsonl")) as run:
        edit_the_first(run, b"Ann", b"Bob")
        await ask(run, upstream, user("Ann"))
    assert [message["content"] for message in run.conversations[0].messages] == ["Bob", "To Bob"]
