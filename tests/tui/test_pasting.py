"""A request in the input line, and a file that holds several."""

import json

import pytest
from textual import events

from screen import running
from support import ROOT

SAMPLES = ROOT / "tests/data/requests"
THEIRS = "sk-theirs-9876543210fedcba"
CURL = (SAMPLES / "request.sh").read_text("utf-8").replace("$MY_KEY", THEIRS).strip()


async def paste(user, text):
    user.app.post_message(events.Paste(text))
    await user.settle()
    await user.press("enter")


async def test_a_pasted_request_opens_and_nothing_is_sent(server):
    async with running() as user:
        await paste(user, CURL)
        await user.sees("(call_2) has no result")
        await user.press("enter")
        await user.sees("the pasted text")
        assert [message["role"] for message in user.messages] == ["user", "assistant", "tool"]
        assert server.received == []
        assert user.app.prompt.sent[-1].startswith("curl")
        assert THEIRS not in user.session.recorder.path.read_text("utf-8") + user.screen + str(user.app.prompt.sent)


async def test_escape_gives_the_text_back_and_it_is_sent_only_when_asked_and_without_its_key(server):
    masked = CURL.replace(THEIRS, "[key hidden]")
    async with running() as user:
        await paste(user, CURL)
        await user.press("escape")
        assert (user.app.prompt.text, server.received) == (masked, [])
        user.app.prompt.clear()
        await paste(user, CURL)
        await user.press("down", "enter")
        await user.sees("Done.")
        assert server.received[0].body["messages"][-1]["content"] == masked


async def test_a_frameworks_history_is_named_and_stays_in_the_line(server):
    text = "[HumanMessage(content='Hi')]"
    async with running() as user:
        await paste(user, text)
        await user.sees("LangChain")
        await user.sees("cannot be opened as a request")
        await user.press("enter")
        assert (user.app.prompt.text, server.received) == (text, [])


@pytest.mark.parametrize("text", ['Sort [{"name": "Ada", "role": "admin"}]', '{"input": "abc"}', "[]"])
async def test_a_prompt_with_other_json_is_sent_at_once(server, text):
    async with running() as user:
        await paste(user, text)
        assert server.received[0].body["messages"][-1]["content"] == text


async def test_open_asks_which_request(server, tmp_path):
    (tmp_path / "rows.jsonl").write_bytes((SAMPLES / "train.jsonl").read_bytes())
    async with running() as user:
        await user.enter("/open rows.jsonl")
        await user.sees("line 2 · 4 messages")
        await user.press("down", "enter")
        assert "P-8" in json.dumps(user.messages)
