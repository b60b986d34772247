"""Opt-in: the round trip on real servers. The model is small, so these assert on the protocol, not on its prose."""

import os

import pytest
from prompt_servers import QUESTION, offer_captured_tools

from screen import running
from support import change, until
from toolglass.core.conversation.entries import Note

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


@pytest.mark.parametrize("variable", ["REAL_LLAMACPP_URL", "REAL_OLLAMA_URL", "REAL_GGUF"])
async def test_the_prompt_view_shows_the_text_the_tokens_and_what_was_dropped(variable, monkeypatch):
    use(variable, monkeypatch)
    flags = {"vendor": "local", "model": os.environ[variable]} if variable == "REAL_GGUF" else {}
    if flags:
        monkeypatch.delenv("LLM_BASE_URL")
    async with running(size=(160, 70), **flags) as user:
        offer_captured_tools(user.session, "llamacpp")
        change(user.session, temperature=0, max_tokens=60)
        assert await user.session.send(QUESTION)
        await user.enter("/prompt", wait=False)
        await until(lambda: "Call or answer?" in user.screen, seconds=300)
        for text in ("<|im_start|>system", "<tool_call>", "Which tool?", "→ get_weather", "From asking again"):
            await user.sees(text)
        notes = [item.record for item in user.session.conversation.path if isinstance(item, Note)]
        lost = "".join(str(note.text) for note in notes if note.code == "lost-in-prompt")
        if variable == "REAL_OLLAMA_URL":
            assert "get_weather.city (pattern), get_weather.days (minimum, default)" in lost
        else:
            assert not lost
