"""The extra requests: what is sent, to whom, and what is made of the answers."""

from pathlib import Path
from unittest.mock import patch

import pytest
from prompt_servers import CAPTURED, QUESTION, offer_captured_tools, serve_as

from support import KEY, answers, change
from toolglass.base.errors import InputError
from toolglass.core.conversation.asides import ABOUT, asides_in
from toolglass.core.conversation.entries import Note
from toolglass.core.doctor.checker import Checker
from toolglass.core.doctor.losses import examine_prompt
from toolglass.core.prompt.asking import ask_about
from toolglass.core.prompt.reading import read_exchange
from toolglass.core.recordings.file import parse_recording, write_records


def reading_of(conversation):
    exchange = conversation.exchanges[0]
    return read_exchange(exchange, asides_in(conversation)[str(exchange.record.id)])


async def ask(session, watching=False):
    conversation, first = session.conversation, session.conversation.exchanges[0]
    await ask_about(first, conversation, session.config, session.client, session.settings, session.supervisor, watching)
    return reading_of(conversation)


async def after_a_turn(server, chat, name, **how):
    serve_as(server, name, **how)
    offer_captured_tools(session := chat(), name)
    await session.send(QUESTION)
    return session


def words(remarks):
    return " ".join(str(remark.words) for remark in remarks)


async def test_llamacpp_at_a_custom_address_tells_its_prompt_and_tokens_once_and_they_are_recorded(server, chat):
    session = await after_a_turn(server, chat, "llamacpp")
    reading = await ask(session)
    assert reading.prompt == CAPTURED["llamacpp"]["rendered"]["prompt"] and not reading.findings
    assert "".join(token.text for token in reading.tokens).startswith('<tool_call>[{"name": "get_weather"')
    assert words(reading.on_tokens) == "From asking again. The reply was the same as in the chat."
    chat_request, *extra = server.received
    assert [request.path for request in extra] == ["/apply-template", "/v1/chat/completions"]
    for request, aside in zip(extra, list(session.conversation.requests.values())[1:], strict=True):
        assert request.content == aside.content and request.headers[ABOUT] == aside.record.headers[ABOUT]
        assert request.body["messages"] == chat_request.body["messages"]
    await ask(session)
    assert len(server.received) == 3 and ABOUT not in chat_request.headers

    text = write_records(session.conversation.records)
    assert KEY not in text and reading_of(parse_recording(text.encode(), Path("r"))) == reading


async def test_ollamas_dropped_keywords_are_reported_in_the_chat_and_by_check(server, chat):
    session = await after_a_turn(server, chat, "ollama", days=3)
    reading = await ask(session)
    dropped = "get_weather.city (pattern), get_weather.days (minimum, default)."
    note = session.conversation.path[-1]
    assert isinstance(note, Note) and note.record.code == "lost-in-prompt" and dropped in str(note.record.text)
    assert "lost-in-prompt.keywords" in [f.name for _, f in Checker({}).recording(session.conversation)]
    assert 'differs. In the chat it was: get_weather {"city": "北京", "days": 3}' in words(reading.on_tokens)


@pytest.mark.parametrize(
    ("model", "shown"),
    [("m", {}), ("m", {"modelfile": "FROM x", "remote_host": "https://ollama.com"}), ("gpt-oss:20b-cloud", None)],
)
async def test_the_render_switch_goes_only_to_an_ollama_that_holds_the_model(server, chat, monkeypatch, model, shown):
    monkeypatch.setenv("LLM_MODEL", model)
    reading = await ask(await after_a_turn(server, chat, "ollama", shown=shown))
    assert not any(b"_debug_render_only" in request.content for request in server.received)
    assert not reading.prompt and "does not tell" in words(reading.on_prompt) and reading.forks


async def test_a_vendor_that_tells_nothing_is_said_to_and_a_failure_can_be_asked_again(server, chat):
    session = chat()
    await session.send("Hello.")
    server.script = [answers({}, 404), answers({}, 404), answers({"error": "no logprobs here"}, 400)]
    assert "no logprobs here" in words((await ask(session)).on_tokens)
    reading = await ask(session)
    assert not (reading.prompt or reading.tokens) and "gave no logprobs" in words(reading.on_tokens)


@pytest.mark.parametrize("protocol", ["responses", "anthropic"])
async def test_another_protocol_is_converted_and_that_is_said(server, chat, protocol):
    serve_as(server, "llamacpp")
    offer_captured_tools(session := chat(protocol=protocol, max_tokens=40), "llamacpp")
    change(session, system="Be brief.")
    server.script = [answers({"error": "no"}, 400, server="llama.cpp")]
    await session.send(QUESTION)
    reading, sent = await ask(session), server.received[1].body
    assert sent["tools"] == CAPTURED["llamacpp"]["request"]["tools"] and sent["max_tokens"] == 40
    assert [message["content"] for message in sent["messages"]] == ["Be brief.", QUESTION]
    assert "converted from" in words(reading.on_prompt) and "no finished reply" in words(reading.on_tokens)


async def test_nothing_goes_to_an_address_that_only_a_recording_names(server, upstream, chat):
    session = await after_a_turn(server, chat, "llamacpp")
    session.conversation.exchanges[0].record.url = f"{upstream.url}/chat/completions"
    with pytest.raises(InputError, match="not a vendor in use here"):
        await ask(session)
    assert not upstream.received
    serve_as(upstream, "llamacpp")
    assert (await ask(session, watching=True)).prompt
    assert not any("authorization" in request.headers for request in upstream.received)


async def test_the_practice_vendor_is_asked_nothing(chat):
    session = chat(offline=True)
    await session.send("Hello.")
    await ask(session)
    assert len(session.conversation.requests) == 1


async def test_a_reply_that_came_with_its_logprobs_is_not_asked_for_again(server, chat):
    serve_as(server, "llamacpp")
    offer_captured_tools(session := chat(extra_body={"logprobs": True, "stream": False}), "llamacpp")
    await session.send(QUESTION)
    reading = await ask(session)
    assert [request.path for request in server.received[1:]] == ["/apply-template"]
    assert len(reading.forks) == 2 and not reading.on_tokens


async def test_a_prompt_is_examined_once_however_often_it_is_read(server, chat):
    session = await after_a_turn(server, chat, "ollama")
    with patch("toolglass.core.prompt.reading.examine_prompt", wraps=examine_prompt) as examine:
        assert (await ask(session)).findings == reading_of(session.conversation).findings != []
    assert examine.call_count == 1
