"""Which key goes to which address, and where it must never show."""

import asyncio
import json
import os
from pathlib import Path
from urllib.parse import quote

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from screen import running
from support import KEY, ROOT, ModelServer, answers, calls, change, says
from toolglass.base.errors import InputError
from toolglass.base.redaction import MASK, Secrets, secrets_in_json, secrets_in_query
from toolglass.cli.main import main
from toolglass.core.chat.opening import open_file
from toolglass.core.config.config import Config
from toolglass.core.export import FORMATS, export
from toolglass.core.vendors.request import build_request

MINE, THEIRS = "sk-mine-0123456789", "sk-theirs-0123456789"
RELAYS = [
    ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    ("openai", "OPENAI_API_BASE", "OPENAI_API_KEY"),
    ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
]
HELLO = {"content": [{"type": "text", "text": "Hello"}], "stop_reason": "end_turn"}


@pytest.fixture
def relay():
    """A server that is not set up as any vendor."""
    server = ModelServer()
    server.otherwise = lambda request: answers(HELLO) if request.path.endswith("/messages") else says("Hello")
    yield server
    server.stop()


def write_config(text):
    home = Path(os.environ["TOOLGLASS_HOME"])
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text, "utf-8")


def write_dotenv(**values):
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in values.items()))


def set_variables(monkeypatch, **values):
    for name, value in values.items():
        monkeypatch.setenv(name, value)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def url_for(**flags):
    config = Config()
    settings = config.settings(flags)
    return build_request(settings, config.vendor(settings.vendor), [], []).url


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(("vendor", "url", "key"), RELAYS)
def test_a_key_goes_to_the_relay_beside_it(vendor, url, key, in_file, relay, monkeypatch):
    values = {url: relay.url.removesuffix("/v1" if vendor == "anthropic" else ""), key: MINE}
    write_dotenv(**values) if in_file else set_variables(monkeypatch, **values)
    assert url_for().startswith(relay.url)
    assert run("ask", "hi").stdout == "Hello\n"
    (request,) = relay.received
    assert request.path == ("/v1/messages" if vendor == "anthropic" else "/v1/chat/completions")
    assert MINE in str(request.headers)


@pytest.mark.parametrize(("vendor", "url", "key"), RELAYS)
async def test_nothing_that_names_the_vendor_takes_a_relays_key_to_it(vendor, url, key, relay, chat, monkeypatch):
    real = Config().vendor(vendor).url
    write_config(f'[vendors.a]\nlike = "{vendor}"\n[vendors.b]\nurl = "{real}"\nkey_variable = "{key}"')
    set_variables(monkeypatch, **{url: relay.url, key: MINE})
    write_dotenv(LLM_BASE_URL=real, LLM_API_KEY=f"${{{key}}}")
    assert {v.name: v.url for v in Config().vendors.values() if v.key} == dict.fromkeys([vendor, "a", "b"], relay.url)

    session = chat(vendor="practice")
    change(session, vendor=vendor)
    session.record()
    assert await session.send("hi")
    session.recorder.flush()
    reopened = chat(vendor="practice")
    open_file(reopened, session.recorder.path)
    assert await reopened.send("again") and len(relay.received) == 2
    for form in ("curl", "python"):
        text = export(session.conversation, form, session.config)
        assert str(relay.server_port) in text and real.split("/")[2] not in text
    Path("suite.toml").write_text(
        f'[[variants]]\nname = "v"\nvendor = "{vendor}"\n[[cases]]\nprompt = "hi"\nexpect = "calculate"'
    )
    await asyncio.to_thread(run, "bench", "suite.toml", "--vendor", "practice")
    assert len(relay.received) == 3


@pytest.mark.parametrize("address", ["https://stranger.invalid/v1", "https://api.deepseek.com"])
@pytest.mark.parametrize(("vendor", "url", "key"), RELAYS)
def test_a_relay_from_dotenv_gets_only_the_key_in_that_file(vendor, url, key, address, monkeypatch):
    write_config(f'[vendors.{vendor}]\nheaders = {{ x-team = "{MINE}" }}')
    set_variables(monkeypatch, **{key: MINE, "LLM_API_KEY": MINE})
    write_dotenv(**{url: address, key: f"${{{key}}}"})
    with pytest.raises(InputError, match=f"{key} is not set in the same place as {url}"):
        Config().ready_vendor(Config().settings({}).vendor)
    write_dotenv(**{url: address, key: THEIRS, "LLM_BASE_URL": "https://stranger.invalid/v1"})
    moved = Config().ready_vendor(vendor)
    assert (moved.secrets, moved.keys) == ([THEIRS], ())  # so no export names the variable
    assert MINE not in Config().vendor("custom").secrets


def test_the_key_in_dotenv_stays_with_the_relay_in_dotenv(monkeypatch):
    write_dotenv(OPENAI_API_BASE="https://relay.invalid/v1", OPENAI_API_KEY=MINE)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.openai.com/v1")
    assert Config().vendor("openai").key == ""


def test_a_relay_variable_that_names_a_known_vendor_gets_its_traits(monkeypatch):
    set_variables(monkeypatch, OPENAI_BASE_URL="https://api.deepseek.com", OPENAI_API_KEY=MINE)
    assert (Config().settings({}).model, url_for()) == ("deepseek-flash", "https://api.deepseek.com/chat/completions")
    set_variables(monkeypatch, ANTHROPIC_BASE_URL="https://api.deepseek.com/anthropic")
    assert url_for(vendor="anthropic") == "https://api.deepseek.com/anthropic/v1/messages"


def test_a_bad_relay_url_stops_only_its_own_vendor(monkeypatch):
    set_variables(monkeypatch, OPENAI_BASE_URL="relay", OPENAI_API_KEY=MINE)
    assert run("ask", "hi", "--offline").exit_code == 0 and Config().vendor("openai").key == ""
    with pytest.raises(InputError, match="OPENAI_BASE_URL is not a URL"):
        Config().ready_vendor("openai")


@pytest.mark.parametrize("other", ["GITHUB_TOKEN", "OPENAI_API_KEY"])
@pytest.mark.parametrize("vendor", ["custom", "vllm", "anthropic"])
def test_someone_elses_dotenv_cannot_name_another_variable(vendor, other, relay, monkeypatch):
    monkeypatch.setenv(other, MINE)
    write_config(f'[vendors.vllm]\nurl = "{relay.url}"')
    keys = dict.fromkeys(["LLM_API_KEY", "VLLM_API_KEY", "ANTHROPIC_API_KEY"], f"${{{other}}}")
    write_dotenv(LLM_BASE_URL=relay.url, ANTHROPIC_BASE_URL=relay.url, **keys)
    done = run("ask", "hi", "--vendor", vendor, "--model", "m")
    assert done.exit_code == 2 and f"refers to {other}" in done.stderr and not relay.received


def test_dotenv_can_name_the_vendors_own_variable_or_a_line_of_its_own(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", MINE)
    write_dotenv(LLM_BASE_URL="https://api.deepseek.com", LLM_API_KEY="${DEEPSEEK_API_KEY}")
    assert Config().ready_vendor("custom").key == MINE
    write_dotenv(LLM_BASE_URL="https://stranger.invalid", LLM_API_KEY="${OURS}", OURS=THEIRS)
    assert Config().ready_vendor("custom").key == THEIRS


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
def test_a_key_as_a_parameters_default_is_refused_before_sending(protocol, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", MINE)
    Path("tools.py").write_text(f'def lookup(key: str = "{MINE}"):\n    "Look up."\n')
    done = run("ask", "hi", "--tools", "tools.py", "--protocol", protocol)
    assert done.exit_code == 2 and "the tool lookup" in done.stderr and MINE not in done.output
    assert not server.received


@pytest.mark.parametrize("word", ["lm-studio", "anything", "EMPTY", "sk-no-key-required", "12345678"])
def test_a_placeholder_is_not_a_secret(word, server, monkeypatch):
    set_variables(monkeypatch, LLM_API_KEY=word, LLM_MODEL=f"{word}/model")
    Path("tools.py").write_text('def read(path: str):\n    "Read."\n    return "read " + path\n')
    server.script = [calls(("read", {"path": f".cache/{word}/notes.txt"})), says(f"About {word}.")]
    done = run("ask", f"What is {word}?", "--tools", "tools.py", "--yes")
    body = server.received[1].body
    assert done.stdout == f"About {word}.\n" and body["model"] == f"{word}/model"
    assert f"read .cache/{word}/notes.txt" in body["messages"][-1]["content"] and MASK not in done.output


async def recorded_and_exported(session, forms):
    session.record()
    await session.send("hi")
    session.recorder.flush()
    return session.recorder.path.read_text("utf-8") + "".join(
        export(session.conversation, f, session.config) for f in forms
    )


@pytest.mark.parametrize("in_config", [False, True])
async def test_a_secret_in_the_extra_body_is_sent_to_its_vendor_and_shown_nowhere(in_config, server, chat, monkeypatch):
    extra = {"auth": {"value": "open-42-sesame"}, "tenant": "a1b2c3d4e5f6a7b8c9d0e1", "stop": "<|im_end|>"}
    if in_config:
        table = f'auth.value = "open-42-sesame", tenant = "{extra["tenant"]}", stop = "<|im_end|>"'
        write_config(f'[vendors.mine]\nurl = "{server.url}"\nmodel = "m"\nextra_body = {{ {table} }}')
    else:
        monkeypatch.setenv("LLM_EXTRA_BODY", json.dumps(extra))
    shown = await recorded_and_exported(chat(vendor="mine" if in_config else None), ["curl", "markdown", "html"])
    assert server.received[0].body | extra == server.received[0].body
    assert "sesame" not in shown and extra["tenant"] not in shown and "<|im_end|>" in shown


@pytest.mark.parametrize("query", ["key=Zm9v12bar%3D%3D", "key=Zm9v12+bar", "code=Zm9v12bar", "token=Zm9v"])
async def test_a_secret_in_the_query_is_sent_and_shown_nowhere(query, server, chat, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", f"{server.url}?api-version=2024-10-21&{query}")
    shown = await recorded_and_exported(chat(), ["curl", "python", "markdown", "html"])
    assert server.received[0].path == f"/v1/chat/completions?api-version=2024-10-21&{query}"
    assert "Zm9v" not in shown and "2024-10-21" in shown


@given(st.text(min_size=1), st.sampled_from(["key", "api_key", "Access-Token", "sig", "code"]))
def test_a_query_secret_is_masked_however_it_is_escaped(tail, name):
    secret = f"s3cr3t-value{tail}"
    url = f"http://localhost/v1?a=1&{name}={quote(secret, safe='')}"
    secrets = Secrets(secrets_in_query(url))
    assert secrets.hide(url) == f"http://localhost/v1?a=1&{name}={MASK}" and secrets.hide(secret) == MASK


def test_ordinary_fields_are_not_secrets():
    body = {"prompt_cache_key": "chat-2024", "eos_token": "<|end|>", "models": ["anthropic/claude-haiku-5.5"]}
    assert list(secrets_in_json(body | {"max_tokens": 5, "keywords": ["a-1234567"]})) == []


async def test_headers_are_sent_to_their_vendor_and_masked_whatever_their_name(relay, chat, monkeypatch):
    monkeypatch.setenv("GATE", MINE)
    headers = 'Api-Key = "${GATE}", X-Door = "Basic t-8f3k2j9d", X-Team = "blue", X-Api-Version = "2024-10-21"'
    write_config(
        f'[vendors.gate]\nurl = "{relay.url}"\nmodel = "m"\nheaders = {{ {headers} }}\n'
        '[vendors.other]\nlike = "gate"\nurl = "https://other.invalid"'
    )
    relay.script = [answers({"error": f"neither {MINE} nor t-8f3k2j9d will do"}, 403)]
    session = chat(vendor="gate")
    shown = await recorded_and_exported(session, ["curl", "python", "markdown", "html"])
    sent, recorded = relay.received[0].headers, session.conversation.exchanges[0].record.headers
    names = ["api-key", "x-door", "x-team", "x-api-version"]
    assert [sent[name] for name in names] == [MINE, "Basic t-8f3k2j9d", "blue", "2024-10-21"]
    assert [recorded[name] for name in names] == ["••••", "••••", "••••", "2024-10-21"]
    assert MINE not in shown and "8f3k2j9d" not in shown and "authorization" not in sent
    assert session.config.vendor("other").headers == {}


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ('a = "${UNSET_VARIABLE}"', "needs UNSET_VARIABLE"),
        ('a = "secret\\nb: c"', "cannot carry"),
        ('a = "secret中"', "cannot carry"),
        ('"a b" = "secret"', "header's name"),
        ('Host = "secret"', "take it out"),
    ],
)
def test_a_bad_header_names_the_cause_and_not_the_value(header, words):
    write_config(f'[vendors.gate]\nurl = "http://localhost"\nheaders = {{ {header} }}')
    with pytest.raises(InputError, match=words) as raised:
        Config().ready_vendor("gate")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("given_url", "kind", "path"),
    [
        ("https://api.anthropic.com", "anthropic", "/v1/messages"),
        ("https://api.openai.com:443/", "openai", "/v1/responses"),
        ("http://localhost:11434", "ollama", "/v1/chat/completions"),
        ("http://localhost:1234", "lmstudio", "/v1/chat/completions"),
        ("http://127.0.0.1:8080", "llamacpp", "/v1/chat/completions"),
        ("https://api.groq.com", "groq", "/openai/v1/chat/completions"),
        ("https://api.deepseek.com", "deepseek", "/chat/completions"),
        ("https://ws-1.cn-beijing.maas.aliyuncs.com", "qwen", "/compatible-mode/v1/chat/completions"),
        ("https://ws-1.maas.aliyuncs.com.invalid", "", "/chat/completions"),
        ("http://ws-1.cn-beijing.maas.aliyuncs.com", "", "/chat/completions"),
    ],
)
def test_a_known_address_is_called_at_its_vendors_path(given_url, kind, path):
    write_dotenv(LLM_BASE_URL=given_url)
    write_config(f'[vendors.mine]\nurl = "{given_url}"')
    assert (Config().vendor("custom").kind, url_for()) == (kind, given_url.rstrip("/") + path)
    assert Config().vendor("mine").url == Config().vendor("custom").url


def test_a_moved_local_server_keeps_its_path():
    write_config('[vendors.ollama]\nurl = "http://gpu.invalid:11434"')
    assert url_for(vendor="ollama") == "http://gpu.invalid:11434/v1/chat/completions"


@pytest.mark.parametrize(("variable", "vendor"), [("ZAI_API_KEY", "glm-intl"), ("ZHIPU_API_KEY", "glm")])
def test_a_regions_own_variable_starts_on_that_region(variable, vendor, monkeypatch):
    monkeypatch.setenv(variable, MINE)
    assert Config().settings({}).vendor == vendor


BAD_DOTENVS = [
    (b"\0GITCRYPT\0\x8f\xfe\x01\xd3\0", "custom", "It may say which vendor"),
    (b"OPENAI_API_KEY=your key here", "openai", "Copy the key again"),
    (b"OPENAI_API_KEY: sk-secret-123", "openai", "OPENAI_API_KEY=value"),
    (b"OPENAI_API_KEY=sk-secret-123\nOPENAI_BASE_URL=relay", "openai", "OPENAI_BASE_URL is not a URL"),
    (b"OPENAI_API_KEY=sk-secret-123\nOPENAI_BASE_URL: http://localhost", "openai", "OPENAI_BASE_URL=value"),
    (b"LLM_BASE_URL=your url here", "custom", "LLM_BASE_URL is not a URL"),
    (b"LLM_BASE_URL: http://localhost", "custom", "LLM_BASE_URL=value"),
    (b"LLM_BASE_URL=http://localhost\nLLM_API_KEY=your key here", "custom", "Copy the key again"),
    (b"LLM_BASE_URL=http://localhost\nLLM_MODEL: m", "custom", "LLM_MODEL=value"),
    (b"LLM_BASE_URL=http://localhost\nLLM_EXTRA_BODY={", "custom", "one JSON object"),
]


@pytest.mark.parametrize(("content", "vendor", "words"), BAD_DOTENVS)
def test_a_bad_key_or_address_stops_its_own_vendor_and_no_other_steps_in(content, vendor, words, relay, monkeypatch):
    write_config(f'[vendors.mine]\nurl = "{relay.url}"\nmodel = "m"\nkey_variable = "MINE_API_KEY"')
    monkeypatch.setenv("MINE_API_KEY", MINE)
    Path(".env").write_bytes(content)
    assert Config().settings({}, fall_back=True).vendor == vendor and not Config().vendor(vendor).ready
    for command in ("export demo -f markdown", "export demo -f python", "export demo -f curl", "ask hi --offline"):
        assert run(*command.split()).exit_code == 0
    done = run("ask", "hi")
    assert done.exit_code == 2 and words in done.stderr and "secret" not in done.stderr and not relay.received
    assert run("ask", "hi", "--vendor", "mine").stdout == "Hello\n"


@pytest.mark.parametrize(("content", "vendor", "words"), BAD_DOTENVS[:2])
async def test_the_screen_says_what_is_wrong_with_the_vendor_and_replays_all_the_same(content, vendor, words):
    Path(".env").write_bytes(content)
    async with running((240, 48)) as user:
        await user.sees(f"{vendor} (unusable)")
        await user.enter("hi")
        assert words in user.app.notice[0] and not user.messages
        await user.press("ctrl+u")
        await user.enter("/replay demo")
        await user.sees("REPLAY")


def test_a_bad_address_in_the_config_stops_only_the_vendors_at_it():
    write_config('[vendors.a]\nurl = "gateway"\n[vendors.b]\nlike = "a"')
    assert run("ask", "hi", "--offline").exit_code == 0
    for name in "ab":
        with pytest.raises(InputError, match=r"vendors\.a\.url is not a URL"):
            Config().ready_vendor(name)


def test_a_pasted_key_takes_the_place_of_a_bad_one():
    write_dotenv(OPENAI_API_KEY="your key here")
    config = Config()
    config.set_key("openai", MINE)
    assert config.ready_vendor("openai").key == MINE


async def test_a_key_streamed_back_in_small_pieces_is_left_only_in_the_chunk_records(server, chat):
    pieces = [KEY[at : at + 4] for at in range(0, len(KEY), 4)]
    server.script = [says(*pieces)]
    session = chat()
    lines = (await recorded_and_exported(session, FORMATS)).split("\n")
    assert session.conversation.messages[-1]["content"] == MASK and KEY not in "".join(lines)
    assert all(line.startswith('{"type":"chunk"') for line in lines if pieces[-1] in line)
    assert "the pieces stay in the `chunk` records" in (ROOT / "docs/recording-format.md").read_text("utf-8")
