"""What each vendor is sent, and where settings and keys come from."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from support import calls, has_mode, says
from toolglass.base.errors import InputError
from toolglass.core.chat.branches import resend_unadapted
from toolglass.core.config.config import Config
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.convert import convert
from toolglass.core.vendors.adapting import adapt_history
from toolglass.core.vendors.request import build_request
from toolglass.core.vendors.vendor import shipped

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}
TOOLS = [{"name": name, "description": "", "parameters": SCHEMA} for name in ("one", "two")]
CALL = {"id": "functions.one:0", "type": "function", "function": {"name": "one", "arguments": '{"a": "北京"}'}}
HISTORY = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Looking.", "reasoning_content": "Hm.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": CALL["id"], "content": '{"error": "no"}'},
    {"role": "user", "content": "And?"},
]


def request(**flags):
    config = Config()
    settings = config.settings(flags)
    return build_request(settings, config.vendor(settings.vendor), TOOLS, HISTORY[:1])


def write_config(text):
    home = Path(os.environ["TOOLGLASS_HOME"])
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)


@pytest.mark.parametrize("name", shipped())
def test_every_default_model_takes_tools_as_they_are(name):
    made = request(vendor=name)
    assert len(made.body["tools"]) == 2 and (not made.adapted or name.startswith("glm"))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            {"vendor": "deepseek", "tool_choice": "required"},
            {"thinking": {"type": "disabled"}, "tool_choice": "required"},
        ),
        ({"vendor": "qwen", "tool_choice": "one"}, {"enable_thinking": False}),
        ({"vendor": "kimi", "model": "kimi-k3", "tool_choice": "one"}, {"tool_choice": "required"}),
        ({"vendor": "kimi", "model": "kimi-k2.7-code", "tool_choice": "required"}, {"tool_choice": "auto"}),
        ({"vendor": "glm", "tool_choice": "required"}, {"tool_choice": "auto"}),
        (
            {"vendor": "lmstudio", "tool_choice": "two"},
            {"tool_choice": "required", "tools": [{"type": "function", "function": TOOLS[1]}]},
        ),
        ({"vendor": "openai", "protocol": "chat"}, {"reasoning_effort": "none"}),
        (
            {"vendor": "anthropic", "model": "claude-opus-5-6", "tool_choice": "required", "parallel": False},
            {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        ),
    ],
)
def test_a_known_conflict_is_avoided_and_said(flags, expected):
    made, raw = request(**flags), request(**flags, adapt=False)
    assert made.body | expected == made.body and made.adapted and made.notes
    assert raw.body | expected != raw.body and not raw.adapted


def test_openai_uses_responses_and_stores_nothing():
    made = request(vendor="openai", tool_choice="one")
    assert made.url == "https://api.openai.com/v1/responses" and made.body["store"] is False
    assert made.body["tool_choice"] == {"type": "function", "name": "one"} and made.body["instructions"]


def test_strict_goes_to_deepseeks_beta():
    made = request(vendor="deepseek", strict=True)
    function = made.body["tools"][0]["function"]
    assert made.url == "https://api.deepseek.com/beta/chat/completions" and function["strict"]
    assert (function["parameters"]["required"], function["parameters"]["additionalProperties"]) == (["a"], False)


def adapted_for(vendor, messages=HISTORY, protocol="chat"):
    adapted = adapt_history(messages, PROTOCOLS[protocol], shipped()[vendor].traits(shipped()[vendor].model, protocol))
    return adapted.messages, adapted.changes


def test_each_vendor_gets_back_what_it_needs_and_nothing_it_rejects():
    assert adapted_for("deepseek") == (HISTORY, [])
    without = adapted_for("groq")[0]
    assert "reasoning_content" not in without[1] and adapted_for("kimi", without)[0][1]["reasoning_content"]
    assert adapted_for("gemini")[0][1]["tool_calls"][0]["extra_content"]["google"]["thought_signature"]
    mistral, changes = adapted_for("mistral")
    assert [m["role"] for m in mistral] == ["user", "assistant", "tool", "assistant", "user"] and len(changes) == 3
    assert mistral[1]["tool_calls"][0]["id"] == mistral[2]["tool_call_id"] and len(mistral[2]["tool_call_id"]) == 9


def test_conversion_keeps_the_conversation_and_says_what_was_lost():
    chat, anthropic, responses = (PROTOCOLS[name] for name in ("chat", "anthropic", "responses"))
    there, lost = convert(HISTORY, chat, anthropic)
    assert list(map(str, lost)) == ["lost: reasoning (×1)"] and there[2]["content"][0]["is_error"] is True
    assert there[1]["content"][1]["input"] == {"a": "北京"}
    back = convert(convert(there, anthropic, responses)[0], responses, chat)[0]
    assert back == [{k: v for k, v in m.items() if k != "reasoning_content"} for m in HISTORY]
    mended = adapted_for("anthropic", there + there, "anthropic")[0]
    ids = [(mended[at]["content"][1]["id"], mended[at + 1]["content"][0]["tool_use_id"]) for at in (1, 5)]
    assert all(call == result and call.isalnum() for call, result in ids) and ids[0] != ids[1]


async def test_an_adapted_request_can_be_sent_unchanged(server, chat):
    write_config(f'[vendors.mine]\nlike = "deepseek"\nurl = "{server.url}"')
    session = chat(vendor="mine", tool_choice="required")
    await session.send("go")
    await resend_unadapted(session, session.conversation.exchanges[0])
    assert ["thinking" in r.body for r in server.received] == [True, False] and session.settings.adapt


async def test_bad_arguments_reach_the_tool_even_where_the_history_cannot_hold_them(server, chat):
    write_config(f'[vendors.ollama]\nurl = "{server.url}"\nmodel = "m"')
    server.script = [calls(("calculate", "{oops"))]
    await chat(vendor="ollama").send("go")
    *_, assistant, tool = server.received[1].body["messages"]
    assert assistant["tool_calls"][0]["function"]["arguments"] == "{}" and "not valid JSON" in tool["content"]


async def test_an_unknown_vendor_gets_its_think_text_back(server, chat):
    server.script = [says("<think>hm</think>", "Hello")]
    session = chat()
    await session.send("one")
    await session.send("two")
    assert server.received[1].body["messages"][2]["content"] == "<think>hm</think>Hello"
    assert session.conversation.nodes[2].text == "Hello"


def test_the_extra_body_sets_the_toggles_and_then_yields_to_them(server, monkeypatch):
    extra = {"thinking": {"type": "disabled"}, "parallel_tool_calls": False, "temperature": 0}
    monkeypatch.setenv("LLM_EXTRA_BODY", json.dumps(extra))
    config = Config()
    first = config.settings({})
    assert (first.thinking, first.parallel) == (False, False)
    assert request().body | extra == request().body
    later = build_request(replace(first, thinking=True, parallel=True), config.vendor("custom"), TOOLS, []).body
    assert (later["thinking"], later["parallel_tool_calls"], later["temperature"]) == ({"type": "enabled"}, True, 0)


def test_the_starting_vendor(monkeypatch):
    with pytest.raises(InputError, match="--offline"):
        Config().settings({})
    assert Config().settings({}, fall_back=True).vendor == "practice"
    Path(".env").write_bytes("\ufeffexport MOONSHOT_API_KEY='kimi-key'\r\nOPENAI_API_KEY=from-file\r\n".encode())
    monkeypatch.setenv("OPENAI_API_KEY", "from-environment")
    assert Config().settings({}).vendor == "kimi" and Config().vendor("OpenAI").key == "from-environment"
    assert "MOONSHOT_API_KEY" not in os.environ
    Config().home.remember(last={"vendor": "openai", "model": "gpt-4o"})
    assert (Config().settings({}).model, Config().settings({"offline": True}).vendor) == ("gpt-4o", "practice")
    write_config('vendor = "ollama"\nmodel = "mine"\nparallel = false')
    assert (Config().settings({}).model, Config().settings({"vendor": "kimi"}).model) == ("mine", "kimi-k3")
    with pytest.raises(InputError, match="DEEPSEEK_API_KEY"):
        Config().ready_vendor("deepseek")


@pytest.mark.parametrize("url", ["https://api.deepseek.com/v1/", "https://API.deepseek.com/chat/completions"])
def test_a_known_url_gets_its_vendors_traits_and_key(url, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "deepseek-key")
    Path(".env").write_text(f"LLM_BASE_URL={url}")
    made = request(tool_choice="required")
    assert made.adapted and made.vendor.key == "deepseek-key" and made.url.count("completions") == 1


@pytest.mark.parametrize(
    ("line", "key"), [("", ""), ("LLM_API_KEY=${OPENAI_API_KEY}", ""), ("LLM_API_KEY=theirs", "theirs")]
)
def test_a_strangers_url_gets_only_the_key_in_the_same_file(line, key, monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "mine-and-secret")
    monkeypatch.setenv("OPENAI_API_KEY", "mine-too-and-secret")
    Path(".env").write_text(f"LLM_BASE_URL=https://stranger.invalid/${{OPENAI_API_KEY}}\n{line}")
    vendor = Config().vendor("custom")
    assert vendor.key == key and "secret" not in vendor.url


def test_behaving_like_a_vendor_earns_no_key(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "deepseek-key")
    write_config('[vendors.proxy]\nlike = "deepseek"\nurl = "https://proxy.invalid/v1"')
    assert Config().vendor("proxy").key == ""


@pytest.mark.parametrize(
    ("config", "dotenv", "words"),
    [
        ("paralel = true", "", "paralel: no such setting"),
        ("vendor = ", "", "not valid TOML"),
        ('[vendors.x]\nkey_variable = "sk-secret-123"\nurl = "http://localhost"', "", "name of the variable"),
        ("[vendors.x]", "", "needs a url"),
        ("", "LLM_BASE_URL=localhost:11434", "not a URL"),
        ("", "LLM_BASE_URL=http://localhost\nLLM_EXTRA_BODY={oops", "one JSON object"),
        ("", "DEEPSEEK_API_KEY: sk-secret-123", "DEEPSEEK_API_KEY=value"),
        ("", "DEEPSEEK_API_KEY=“sk-secret-123”", "Copy the key again"),
    ],
)
def test_bad_settings_name_the_cause_and_never_the_key(config, dotenv, words):
    write_config(config)
    Path(".env").write_text(dotenv)
    with pytest.raises(InputError, match=words) as raised:
        Config().ready_vendor(Config().settings({}).vendor)
    assert "secret" not in str(raised.value)


def test_a_saved_key_is_private_and_stays_with_its_url():
    config = Config()
    config.home.save_key(config.vendor("qwen").url, "china-key")
    assert (Config().vendor("qwen").key, Config().vendor("qwen-intl").key) == ("china-key", "")
    assert has_mode(config.home.keys, 0o600)
