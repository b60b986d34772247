import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import KEY, calls
from toolglass.base.errors import InputError
from toolglass.base.text import printable
from toolglass.core.export import export
from toolglass.core.export.curl import _quoted
from toolglass.core.protocols import read_request
from toolglass.core.vendors.tap import Sender, Tap

pytestmark = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="needs curl and sh")


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_the_command_sends_the_same_bytes_and_key(server, chat, run, nasty, protocol, tmp_path):
    session = chat(protocol=protocol)
    await session.send(nasty + "长" * 100_000)  # past the size of any one argument
    assert run(session, "curl").returncode == 0
    first, again = server.received
    assert (again.path, again.content) == (first.path, first.content)
    for name in ("authorization", "x-api-key", "anthropic-version", "content-type"):
        assert again.headers.get(name) == first.headers.get(name)
    assert not (tmp_path / "pwned").exists()


async def test_any_request_can_be_chosen(server, chat, run):
    server.script = [calls(("calculate", {"expression": "6*7"}))]
    session = chat()
    await session.send("6*7?")
    run(session, "curl", 1), run(session, "curl")
    assert [request.content for request in server.received[2:]] == [request.content for request in server.received[:2]]
    with pytest.raises(InputError, match="has 2 requests"):
        export(session.conversation, "curl", session.config, 3)


async def test_a_recording_cannot_choose_where_the_key_goes(server, chat):
    session = chat()
    await session.send("hi")
    record = session.conversation.exchanges[0].record
    record.vendor, record.url, record.headers = "deepseek", "https://elsewhere.invalid/v1", {"x": "$(elsewhere)"}
    command = export(session.conversation, "curl", session.config)
    assert "--url https://api.deepseek.com/chat/completions " in command
    assert "Bearer $DEEPSEEK_API_KEY" in command
    assert "elsewhere" not in command
    record.vendor = "x\nelsewhere"
    command = export(session.conversation, "curl", session.config)
    assert "not in your settings" in command
    assert "elsewhere" not in command


async def test_strict_schemas_keep_their_own_path(server, chat, run, own_vendor):
    session = chat(vendor=own_vendor("deepseek"), strict=True)
    await session.send("hi")
    run(session, "curl")
    assert [request.path for request in server.received] == ["/beta/chat/completions"] * 2
    assert server.received[1].headers["authorization"] == "Bearer sk-mine-0123456789"


async def test_a_practice_chat_goes_to_the_learners_own_server(server, chat, run):
    session = chat(offline=True)
    await session.send("hi")
    assert "practice vendor" in export(session.conversation, "curl", session.config)
    run(session, "curl", LLM_BASE_URL=server.url + "/")
    assert (server.received[0].path, server.received[0].headers["authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )


@given(st.text(st.characters(codec="utf-8", min_codepoint=32) | st.sampled_from("'\"$`\\%!\x7f\x85\u202e"), min_size=1))
def test_the_shell_reads_back_any_body(body):
    words = _quoted(body)
    assert printable(words) == words
    assert subprocess.run(["sh"], input=f"printf %s {words}".encode(), capture_output=True).stdout == body.encode()


@pytest.mark.parametrize(
    "content",
    [
        b'{\r\n\t"model" : "mock",\n  "messages": [ {"content": "\\u5317 \\/ 1.0", "role": "user"} ], "n": 1.50}\n\n',
        b'{"model":"mock","messages":[{"role":"user","content":"caf\xe9 \xff"}]}',
    ],
)
async def test_another_programs_spelling_is_sent_as_it_was(server, chat, run, content):
    session = chat()
    await session.send("hi")
    url, tap = f"{server.url}/chat/completions", Tap(session.conversation, session.config.secrets)
    tap.start("POST", url, {}, content, Sender("custom"), read_request(url, content))
    assert run(session, "curl", 2).returncode == 0
    assert server.received[-1].content == content
