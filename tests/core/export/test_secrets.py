"""The command and the script hold no secret, read each from a variable, and send it only where it belongs."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support import KEY, ModelServer, answers
from toolglass.core.export import FORMATS, export
from toolglass.core.vendors.vendor import shipped

pytestmark = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="needs curl and sh")
both = pytest.mark.parametrize("kind", ["curl", "python"])
IN_URL, IN_HEADER, IN_VARIABLE, IN_BODY = "s3cr3t%2Bin%3Durl", "s3cr3t-header", "s3cr3t-variable", "s3cr3t-body"


def answer(request):
    chat = {"choices": [{"message": {"role": "assistant", "content": "Hi."}, "finish_reason": "stop"}]}
    words = [{"type": "text", "text": "Hi."}]
    return answers(
        {"role": "assistant", "content": words, "stop_reason": "end_turn"} if "messages" in request.path else chat
    )


@pytest.fixture
def other():
    (running := ModelServer()).otherwise = answer
    yield running
    running.stop()


@pytest.fixture(autouse=True)
def answering(server):
    server.otherwise = answer


def assert_no_export_holds_a_secret(session):
    for kind in FORMATS:
        assert "s3cr3t" not in export(session.conversation, kind, session.config)


def assert_alike(first, again, *headers):
    assert again.path == first.path
    assert [again.headers.get(name) for name in headers] == [first.headers.get(name) for name in headers]
    assert again.body["gateway"] == first.body["gateway"]


@both
@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
async def test_a_gateways_secrets_come_from_variables(server, chat, run, monkeypatch, kind, protocol):
    Path("home").mkdir()
    Path("home/config.toml").write_text(f"""[vendors.gate]
        url = "{server.url}?api-version=1&key={IN_URL}"
        model = "m"
        extra_body = {{ gateway = {{ token = "Bearer {IN_BODY}", region = "eu" }} }}
        headers = {{ X-Pass = "{IN_HEADER}", api-key = "${{GATE_KEY}}", X-Title = "it's $(touch pwned)" }}""")
    monkeypatch.setenv("GATE_KEY", IN_VARIABLE)
    session = chat(vendor="gate", protocol=protocol)
    assert await session.send("hi")
    assert_no_export_holds_a_secret(session)

    unset = run(session, kind)
    assert unset.returncode and "GATE_URL_KEY" in unset.stderr and len(server.received) == 1
    done = run(session, kind, GATE_URL_KEY=IN_URL, GATE_HEADER_X_PASS=IN_HEADER, GATE_BODY_GATEWAY_TOKEN=IN_BODY)
    assert (done.returncode, done.stderr) == (0, "")
    first, again = server.received
    assert_alike(first, again, "x-pass", "api-key", "x-title", "authorization", "x-api-key")
    assert (kind == "python" or again.content == first.content) and not Path("pwned").exists()


@both
async def test_the_custom_vendors_query_and_extra_body(server, chat, run, monkeypatch, kind):
    monkeypatch.setenv("LLM_BASE_URL", f"{server.url}/?code={IN_URL}")
    monkeypatch.setenv("LLM_EXTRA_BODY", json.dumps({"gateway": {"api_key": IN_BODY}}))
    session = chat()
    assert await session.send("hi")
    assert_no_export_holds_a_secret(session)
    assert run(session, kind, LLM_BODY_GATEWAY_API_KEY=IN_BODY).returncode == 0
    assert_alike(*server.received, "authorization")


@pytest.fixture(params=["openai", "anthropic"])
def maker(request, other, monkeypatch):
    """A vendor with a variable for relays, whose own address is the other server."""
    monkeypatch.setitem(shipped(), request.param, replace(shipped()[request.param], url=other.url))
    monkeypatch.delenv("LLM_BASE_URL")
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)
    return shipped()[request.param]


def chat_at(chat, maker):
    return chat(vendor=maker.name, protocol="chat" if maker.name == "openai" else "anthropic")


@both
async def test_a_key_for_a_relay_never_goes_to_the_maker(server, other, maker, chat, run, monkeypatch, kind):
    session = chat_at(chat, maker)
    assert await session.send("hi")
    assert run(session, kind).returncode == 0
    relay = {maker.url_variables[-1]: server.url.removesuffix(maker.sdk_path), maker.keys[0]: "sk-relay-0123456789"}
    assert run(session, kind, **relay).returncode == 0
    assert len(other.received) == 2 and all(KEY in str(request.headers) for request in other.received)
    (relayed,) = server.received
    assert relayed.path == other.received[0].path and "sk-relay" in str(relayed.headers)


@both
async def test_a_key_for_the_maker_never_goes_to_a_relay(server, other, maker, chat, run, monkeypatch, kind):
    monkeypatch.setenv(maker.url_variables[0], server.url)
    session = chat_at(chat, maker)
    assert await session.send("hi")
    exported = export(session.conversation, kind, session.config)
    assert run(session, kind).returncode == 0 and server.received[1].path == server.received[0].path
    assert f"This chat used 127.0.0.1:{server.server_port}." in exported
    assert run(session, kind, **{maker.url_variables[0]: ""}).returncode != 0
    assert (len(server.received), other.received) == (2, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
async def test_the_script_keeps_each_key_with_the_address_beside_it(server, other, chat, run, encoding):
    session = chat()
    assert await session.send("hi")
    Path(".env").write_text(f"# 密钥\nLLM_BASE_URL={other.url}\nLLM_API_KEY=sk-saved-0123456789\n", encoding)
    assert run(session, "python", LLM_BASE_URL="").returncode == 0
    assert other.received[0].headers["authorization"] == "Bearer sk-saved-0123456789"
    assert run(session, "python", LLM_API_KEY="").returncode == 0
    assert server.received[-1].headers["authorization"] == "Bearer none"


async def test_a_key_in_what_the_model_read_stays_hidden_and_the_command_says_so(server, chat, run):
    session = chat()
    assert await session.send("my key is sk-later-0123456789")
    session.config.secrets.add("sk-later-0123456789")
    assert "key is hidden in this body" in export(session.conversation, "curl", session.config)
    run(session, "curl")
    assert server.received[1].body["messages"][-1]["content"] == "my key is [key hidden]"
