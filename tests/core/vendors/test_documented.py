"""What the vendors' own documents demand, each against a server that plays the vendor."""

import hashlib
import json
import os
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner

from support import Canned, answers, change, edit_tool, says
from toolglass.base.errors import InputError
from toolglass.cli.main import main
from toolglass.core.chat.branches import change_message
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.chat.opening import open_file
from toolglass.core.config.config import Config
from toolglass.core.conversation.entries import Note
from toolglass.core.vendors import retries
from toolglass.core.vendors.request import build_request
from toolglass.core.vendors.vendor import LOCAL, PRACTICE, shipped


def play(vendor, url):
    """Move a shipped vendor to this URL."""
    home = Path(os.environ["TOOLGLASS_HOME"])
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(f'[vendors.{vendor}]\nurl = "{url}"')


def tool(name, **properties):
    return {"name": name, "description": "", "parameters": {"type": "object", "properties": properties}}


def request(tools=None, mid_turn=False, **flags):
    config = Config()
    settings = config.settings(flags)
    return build_request(settings, config.vendor(settings.vendor), tools or [tool("one")], [], mid_turn)


def ask(*arguments):
    return CliRunner().invoke(main, ["ask", "hi", *arguments], catch_exceptions=False)


def notes(session):
    return " ".join(str(item.record.text) for item in session.conversation.path if isinstance(item, Note))


def test_every_outside_vendor_says_when_it_was_checked():
    assert all(v.checked >= "2027-01-02" for v in shipped().values() if v.name != PRACTICE)


def test_defaults_that_a_new_account_can_use():
    assert request(vendor="kimi").body["model"] == request(vendor="kimi-intl").body["model"] == "kimi-k3"
    assert request(vendor="openrouter").body["max_tokens"] == 8192
    assert request(vendor="openrouter", extra_body={"max_tokens": 50}).body["max_tokens"] == 50
    assert request(vendor="openai", thinking=True).body["reasoning"] == {"effort": "medium"}
    assert "ignore tool_choice none" in str(request(vendor="glm", tool_choice="none").notes[-1])


@pytest.mark.parametrize(
    ("vendor", "model", "thinks"),
    [("ollama", "qwen3:4b", True), ("ollama", "qwen3-coder", False), (LOCAL, shipped()[LOCAL].model, True)],
)
def test_qwen3_thinks_unless_told_not_to(vendor, model, thinks, chat):
    assert chat(vendor=vendor, model=model).setup.thinks == thinks


# Anthropic


def strict_claude(request):
    """Signs its thinking for all that came before it, and refuses a block whose signature no longer fits."""
    body = request.body

    def signature(at):
        return hashlib.sha256(
            json.dumps([body.get("system"), body.get("tools"), body["messages"][:at]]).encode()
        ).hexdigest()

    for at, message in enumerate(body["messages"]):
        blocks = message["content"] if isinstance(message["content"], list) else []
        if any(block["type"] == "thinking" and block["signature"] != signature(at) for block in blocks):
            return answers({"error": {"message": "The block is bound to a different conversation."}}, 400)
    at = len(body["messages"])
    thought = {"type": "thinking", "thinking": "Hm.", "signature": signature(at)}
    if isinstance(body["messages"][-1]["content"], list):
        return answers({"content": [thought, {"type": "text", "text": "2"}], "stop_reason": "end_turn"})
    call = {"type": "tool_use", "id": f"toolu_{at}", "name": "calculate", "input": {"expression": "1+1"}}
    return answers({"content": [thought, call], "stop_reason": "tool_use"})


@pytest.fixture
def claude(server):
    play("anthropic", server.url)
    server.otherwise = strict_claude
    return server


CHANGES = {
    "describe": lambda session: edit_tool(session, "calculate", description="Adds."),
    "tool": lambda session: edit_tool(session, "get_weather", enabled=False),
    "strict": lambda session: change(session, strict=True),
    "system": lambda session: change(session, system="Be brief."),
}


@pytest.mark.parametrize("vendor", ["anthropic", "custom"])
@pytest.mark.parametrize("what", CHANGES)
async def test_a_change_before_signed_thinking_becomes_a_branch_without_it(what, vendor, claude, chat):
    session = chat(vendor=vendor, protocol="anthropic")
    assert await session.send("one") and await session.send("two") and len(session.conversation.branches) == 1
    CHANGES[what](session)
    assert await session.send("three") and await session.send("four")
    assert notes(session).count("lost: reasoning") == 1 and len(session.conversation.branches) == 2
    assert claude.received[-1].body["messages"] == session.conversation.messages[:-1]
    assert claude.received[-1].content.count(b'"signature"') == 3


async def test_narrowing_the_tools_for_a_named_choice_does_not_break_the_turn(claude, chat):
    session = chat(vendor="anthropic", model="claude-opus-5-5", tool_choice="calculate")
    assert await session.send("one") and await session.send("two")
    assert [len(r.body["tools"]) for r in claude.received] == [1, 2, 1, 2]


async def test_a_refused_change_is_mended_once_adapting_is_back_on(claude, chat):
    session = chat(vendor="anthropic", adapt=False)
    await session.send("one")
    CHANGES["describe"](session)
    assert not await session.send("two")
    change(session, adapt=True)
    assert await session.proceed()


@pytest.mark.parametrize("on_purpose", ["edit", "break"])
async def test_a_history_broken_on_purpose_keeps_its_thinking(on_purpose, claude, chat):
    session = chat(vendor="anthropic")
    await session.send("one")
    CHANGES["describe"](session)
    if on_purpose == "edit":
        change_message(session.history, 2, {"role": "user", "content": "Never mind."})
    else:
        commit_mistake(session.history, "tool-lies")
    broken = list(session.conversation.messages)
    assert not await session.proceed()
    assert claude.received[-1].body["messages"] == broken and b'"signature"' in claude.received[-1].content


async def test_an_opened_request_keeps_its_thinking_while_its_tools_stay_as_they_are(claude, chat):
    tools = [{"input_schema": {"type": "object"}, "name": "calculate", "cache_control": {"type": "ephemeral"}}]
    body = {"model": "claude-opus-5-5", "tools": tools, "messages": [{"role": "user", "content": "one"}]}
    Path("request.json").write_text(json.dumps(body))
    session = chat(vendor="anthropic")
    open_file(session, Path("request.json"))
    assert await session.proceed() and b'"signature"' in claude.received[1].content


def test_anthropics_strict_mode_gets_bounds_in_words():
    count = {"type": "integer", "minimum": 1, "description": "How many."}
    tools = [tool("one", minimum=count, files={"type": "array", "items": {"type": "string", "format": "path"}})]
    tools[0]["parameters"]["required"] = ["minimum", "files"]
    made = request(tools, vendor="anthropic", strict=True)
    assert made.adapted and made.body["tools"][0]["input_schema"]["properties"] == {
        "minimum": {"type": "integer", "description": "How many. (minimum: 1)"},
        "files": {"type": "array", "items": {"type": "string", "description": '(format: "path")'}},
    }
    raw = request(tools, vendor="anthropic", strict=True, adapt=False)
    assert raw.body["tools"][0]["input_schema"]["properties"]["minimum"] == count


@pytest.mark.parametrize(("optional", "strict"), [(0, 20), (3, 5)])
def test_anthropics_strict_mode_gets_no_more_than_it_allows(optional, strict):
    properties = {f"p{n}": {"type": "string"} for n in range(optional)}
    made = request([tool(f"t{n}", **properties) for n in range(22)], vendor="anthropic", strict=True)
    assert ["strict" in sent for sent in made.body["tools"]] == [n < strict for n in range(22)]
    assert f"not strict: t{strict}, " in str(made.notes[-1])


def test_anthropic_is_sent_no_temperature_and_that_is_said():
    made = request(vendor="anthropic", extra_body={"temperature": 0, "max_tokens": 9})
    assert "temperature" not in made.body and made.body["max_tokens"] == 9 and "temperature" in str(made.notes[-1])
    assert request(vendor="anthropic", extra_body={"temperature": 0}, adapt=False).body["temperature"] == 0


async def test_every_page_of_the_model_list_is_read(server, chat):
    server.script = [
        answers({"data": [{"id": "a"}], "has_more": True, "last_id": "a"}),
        answers({"data": [{"id": "b"}], "has_more": False, "last_id": "b"}),
    ]
    session = chat()
    assert await session.client.models(session.vendor, "anthropic") == ["a", "b"]
    assert [r.path for r in server.received] == ["/v1/models", "/v1/models?after_id=a"]


# DeepSeek


async def test_deepseek_gets_reasoning_content_on_plain_answers_too(server, chat):
    play("deepseek", server.url)
    session = chat(offline=True)
    await session.send("What is 2+3?")
    change(session, vendor="deepseek")
    await session.send("two")
    await session.send("three")
    replies = [m for m in server.received[-1].body["messages"] if m["role"] == "assistant"]
    assert len(replies) == 3 and all(m["reasoning_content"] for m in replies)


@pytest.mark.parametrize(("choice", "off"), [("required", True), ("one", True), ("auto", False)])
def test_thinking_that_a_forced_choice_switched_off_stays_off_for_the_turn(choice, off):
    made = request(vendor="deepseek", protocol="responses", tool_choice=choice, mid_turn=True)
    assert (made.body.get("reasoning") == {"effort": "none"}) == off == made.adapted


# Refusals

BAD_GEMINI_KEY = [{"error": {"code": 400, "message": "No.", "details": [{"reason": "API_KEY_INVALID"}]}}]


@pytest.mark.parametrize(("vendor", "twin"), [("qwen", "qwen-intl"), ("kimi", "kimi-intl"), ("glm-intl", "glm (open")])
def test_a_refused_key_names_the_other_region(vendor, twin, server):
    play(vendor, server.url)
    server.script = [answers({"error": {"message": "Incorrect API key"}}, 401)]
    done = ask("--vendor", vendor)
    assert done.exit_code == 1 and twin in done.stderr and len(server.received) == 1


def test_geminis_400_for_a_bad_key_is_known_as_that(server):
    server.script = [answers(BAD_GEMINI_KEY, 400), answers({"error": {"message": "Bad schema."}}, 400)]
    assert "Check the key" in ask().stderr and "Check the key" not in ask().stderr


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (404, {"message": "The model `x` does not exist or you do not have access to it.", "code": "model_not_found"}),
        (404, {"type": "not_found_error", "message": "model: x"}),
        (404, {"message": "Not found the model x or Permission denied"}),
        (400, {"message": "Model Not Exist"}),
        (400, {"message": "x is not a valid model ID"}),
        (400, {"code": "1211", "message": "模型不存在，请检查模型代码。"}),
    ],
)
def test_an_unknown_model_is_answered_with_the_vendors_list(status, error, server):
    play("kimi", server.url)
    server.script = [answers({"error": error}, status), answers({"data": [{"id": "other"}, {"id": "kimi-k4"}]})]
    done = ask("--vendor", "kimi")
    assert done.exit_code == 1 and "does not list kimi-k3" in done.stderr and "kimi-k4, other" in done.stderr


async def test_the_list_is_a_note_in_the_chat_and_its_failure_adds_nothing(server, chat):
    unknown = answers({"error": {"code": "model_not_found"}}, 404)
    server.script = [unknown, answers({}, 500), unknown, answers({"data": [{"id": "real"}]})]
    session = chat()
    assert not await session.send("hi") and notes(session) == ""
    assert not await session.proceed() and session.conversation.path[-1].record.text.code == "vendor.models"


async def test_a_silent_llama_cpp_port_names_the_other(chat):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        play("llamacpp", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError, match=r"llamacpp-8080 \(localhost:8080\)"):
            await chat(vendor="llamacpp").send("hi")


def overloaded():
    return Canned(
        ['event: error\ndata: {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}\n\n']
    )


def slow_down(delay):
    return answers([{"error": {"code": 429, "message": "Quota", "details": [{}, {"retryDelay": delay}]}}], 429)


@pytest.mark.parametrize(
    ("first", "waits"),
    [
        (slow_down("0.02s"), [0.02, None]),
        (slow_down("78413s"), [None]),
        (answers({"error": {"code": "insufficient_quota", "message": "Pay."}}, 429), [None]),
        (answers({"error": {"type": "exceeded_current_quota_error", "message": "Pay."}}, 429), [None]),
        (overloaded(), [0.001, None]),
    ],
)
async def test_the_error_itself_says_whether_and_when_to_try_again(first, waits, server, chat, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)
    server.script = [first, says("Hello")]
    session = chat()
    assert await session.send("hi") == (len(waits) == 2)
    assert [exchange.ended.retry_in for exchange in session.conversation.exchanges] == waits
