"""Opt-in: the round trip on real servers. The model is small, so these assert on the protocol, not on its prose."""

import os

import pytest

from screen import running
from support import change

pytestmark = pytest.mark.real_model


def use(variable, monkeypatch):
    if not (url := os.environ.get(variable)):
        pytest.skip(f"{variable} is not set")
    monkeypatch.setenv("LLM_BASE_URL", url)
    monkeypatch.setenv("LLM_MODEL", "smol")


@pytest.mark.parametrize("variable", ["REAL_LLAMACPP_URL", "REAL_OLLAMA_URL"])
async def test_the_screen_shows_the_call_the_result_and_the_second_request(variable, monkeypatch):
    use(variable, monkeypatch)
    async with running() as user:
        assert await user.session.send("What is 1234 * 5678?")
        for text in ("calculate run on this machine", "7006652", "request 2 sent messages 0-3"):
            await user.sees(text)


@pytest.mark.parametrize("protocol", ["chat", "anthropic", "responses"])
async def test_the_round_trip_in_each_protocol(protocol, chat, monkeypatch):
    use("REAL_LLAMACPP_URL", monkeypatch)
    session = chat(protocol=protocol)
    assert await session.send("What is 1234 * 5678?")
    assert b"7006652" in session.conversation.exchanges[1].content


async def test_one_chat_goes_on_across_the_three_protocols(chat, monkeypatch):
    use("REAL_LLAMACPP_URL", monkeypatch)
    session = chat(tool_choice="required")
    for protocol, number in (("chat", 111), ("anthropic", 222), ("responses", 333)):
        change(session, protocol=protocol)
        assert await session.send(f"What is {number} * 7?")
    last = session.conversation.exchanges[-1]
    assert last.protocol.name == "responses" and all(str(n * 7) in last.content.decode() for n in (111, 222, 333))
