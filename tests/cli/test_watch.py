"""Unchanged programs under `toolglass watch --headless`."""
# ruff: noqa: E501 (findings name the lines of the scripts in here)

import os
import re
import signal
import ssl
import subprocess
import sys
import textwrap
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trustme

from support import KEY
from toolglass.cli.main import main
from toolglass.core.recordings.file import read_conversations

WATCH = [sys.executable, "-c", "from toolglass.core.practice import transport; transport.PACE = 0\n"
         "from toolglass.cli.main import main; main()", "watch", "--headless"]  # fmt: skip
NOWHERE = "http://127.0.0.1:9"
OPENAI = f"""
import json, os, openai
client = openai.OpenAI(base_url="{NOWHERE}/v1", api_key=os.environ["DEEPSEEK_API_KEY"], max_retries=0)
schema = {{"type": "object", "properties": {{"expression": {{"type": "string"}}}}}}
tools = [{{"type": "function", "function": {{"name": "calc", "parameters": schema}}}}]
messages = [{{"role": "user", "content": "What is 6 * 7?"}}]
reply = client.chat.completions.create(model="any", messages=messages, tools=tools).choices[0].message
messages.append(reply)
result = {{"expression": "6 * 7", "result": 42}}
messages.append({{"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": json.dumps(result)}})
for chunk in client.chat.completions.create(model="any", messages=messages, tools=tools, stream=True):
    print(chunk.choices[0].delta.content or "", end="")
"""
ANTHROPIC = """
import asyncio, anthropic
async def main():
    client = anthropic.AsyncAnthropic()
    tools = [{"name": "calc", "input_schema": {"type": "object", "properties": {"expression": {"type": "string"}}}}]
    messages = [{"role": "user", "content": "What is 6 * 7?"}]
    async with client.messages.stream(model="any", max_tokens=99, messages=messages, tools=tools) as stream:
        reply = await stream.get_final_message()
    result = {"type": "tool_result", "tool_use_id": reply.content[0].id, "content": '{"expression": "6 * 7", "result": 42}'}
    messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
    print((await client.messages.create(model="any", max_tokens=99, messages=messages, tools=tools)).content[0].text)
asyncio.run(main())
"""
if sys.platform == "win32":  # as in conftest.py, and on the empty first line, so that no line's number changes
    ANTHROPIC = "import socket; socket.TCP_KEEPIDLE = socket.TCP_KEEPINTVL = socket.TCP_KEEPCNT = None" + ANTHROPIC
ASK = '{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'


def write_agent(script):
    """Returns the command that runs it."""
    Path("agent.py").write_text(textwrap.dedent(script), "utf-8")
    return ["--", sys.executable, "agent.py"]


@pytest.fixture
def watch(capfd, monkeypatch):
    """The program is a real child. toolglass runs in this process, since starting it costs more than all the rest."""
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    monkeypatch.setattr("gc.freeze", lambda: None)

    def run(script, *flags):
        with pytest.raises(SystemExit) as stop:
            main(["watch", "--headless", *flags, *write_agent(script)])
        stdout, stderr = (text.replace("\r\n", "\n") for text in capfd.readouterr())
        return subprocess.CompletedProcess(flags, stop.value.code, stdout, stderr)

    return run


def watch_from_a_shell(script, typed):
    command, env = [*WATCH, *write_agent(script)], os.environ | {"PYTHONIOENCODING": "utf-8"}
    return subprocess.run(command, input=typed, env=env, capture_output=True, encoding="utf-8", timeout=60)


@pytest.mark.parametrize("script", [OPENAI, ANTHROPIC], ids=["openai", "anthropic"])
def test_an_sdk_script_shows_a_whole_round_trip_with_no_key_and_then_runs_from_its_recording(
    watch, script, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", NOWHERE)
    live = watch(script, "--offline", "--check", "--record", "run.jsonl")
    assert (live.returncode, live.stdout.strip()) == (0, "`6 * 7` = **42**"), live.stderr
    assert re.search(
        r"request 1 .*agent.py:7.*call 1: calc.*your program ran it.*request 2 .*agent.py:11", live.stderr, re.S
    )
    (conversation,) = read_conversations(Path("run.jsonl"))
    assert [step.kind for step in conversation.story] == [
        "prompt",
        "request",
        "calls",
        "run",
        "result",
        "request",
        "answer",
    ]
    again = watch(script, "--answer-from", "run.jsonl", "--check")
    assert (again.returncode, again.stdout) == (0, live.stdout) and "from the recording" in again.stderr


@pytest.mark.parametrize(
    ("old", "new", "finding", "status"),
    [("messages.append(reply)", "pass", "orphan-result", 1), ("json.dumps(result)", "str(result)", "python-repr", 0)],
)
def test_a_finding_names_the_line_that_sent_the_request(watch, old, new, finding, status):
    done = watch(OPENAI.replace(old, new), "--offline", "--check")
    assert f"{finding}: agent.py:11: Message " in done.stderr and done.returncode == status
    assert ("Error code: 400" in done.stderr) == bool(status)


def test_check_fails_on_an_error_that_a_lenient_vendor_lets_through(watch, upstream):
    body = {"model": "m", "messages": [{"role": "tool", "tool_call_id": "x", "content": "1"}]}
    script = f"import httpx; httpx.post('{upstream.url}/chat/completions', json={body})"
    assert [watch(script, *flags).returncode for flags in ([], ["--check"])] == [0, 1]


def test_written_urls_proxies_child_processes_and_other_traffic(upstream, monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("import builtins; builtins.MINE = 'my own'")
    monkeypatch.setenv("PYTHONPATH", "site")
    monkeypatch.setenv("HTTP_PROXY", f"http://me:p%40ss@127.0.0.1:{upstream.server_port}")
    child = f"import httpx2; httpx2.post('{NOWHERE}/child/chat/completions', json={ASK})"
    done = watch_from_a_shell(
        f"""
        import os, subprocess, sys, httpx, requests
        print(MINE, input(), "OPENAI_BASE_URL" in os.environ)
        print(requests.post("{NOWHERE}/a/chat/completions", json={ASK}).url)
        print(httpx.post("{NOWHERE}/b/chat/completions", json={ASK}).request.url)
        httpx.post("{NOWHERE}/channels/1/messages", json={{"content": "not for a model"}})
        subprocess.run([sys.executable, "-c", {child!r}])
        sys.exit(7)
        """,
        typed="typed\n",
    )
    assert done.stdout.split() == ["my", "own", "typed", "False", *(f"{NOWHERE}/{x}/chat/completions" for x in "ab")], (
        done.stderr
    )
    assert done.returncode == 7 and "Requests: 3." in done.stderr and "agent.py:4" in done.stderr
    assert [request.path.split("/")[3] for request in upstream.received] == ["a", "b", "channels", "child"]
    assert {request.headers["proxy-authorization"] for request in upstream.received} == {"Basic bWU6cEBzcw=="}
    assert not any("x-toolglass" in request.headers for request in upstream.received)


def test_a_tutorial_script_needs_no_dotenv_and_no_library_and_other_endpoints_get_one_line(watch):
    script = """
        import json, os, urllib.request
        base, headers = os.environ["LLM_BASE_URL"], {"authorization": "Bearer " + os.environ["LLM_API_KEY"]}
        body = {"model": os.environ["LLM_MODEL"], "messages": [{"role": "user", "content": "hello"}]}
        urllib.request.urlopen(base + "/models")
        reply = urllib.request.urlopen(urllib.request.Request(base + "/chat/completions", json.dumps(body).encode(), headers))
        print(json.load(reply)["choices"][0]["message"]["content"])
    """
    done = watch(script, "--offline")
    assert done.stdout.startswith("Hello!") and re.search(r"↔ GET \S+/models · 200", done.stderr)


def test_when_nothing_is_seen_it_says_why_that_may_be_and_bad_usage_is_named(watch):
    assert "No request to a model was seen" in watch("pass").stderr
    Path("old.jsonl").write_text("precious")
    for flags, words in [
        (["--record", "old.jsonl"], "never overwritten"),
        (["--answer-from", "old.jsonl"], "not a toolglass"),
    ]:
        done = watch("open('ran', 'w')", *flags)
        assert done.returncode == 2 and words in done.stderr and not Path("ran").exists()


def test_with_no_command_it_prints_its_url_and_the_current_vendor_answers(server):
    with subprocess.Popen(WATCH, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = urlsplit(process.stdout.readline().strip())
            connection = HTTPConnection(url.netloc)
            connection.request("POST", f"{url.path}/chat/completions", ASK)
            assert b"Done." in connection.getresponse().read()
            connection.close()
        finally:
            process.terminate()
    assert server.received[0].content == ASK.encode() and server.received[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_the_program_and_its_children_end_with_us(name):
    script = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import time; print(1, flush=True); time.sleep(50)'])"
    command = [*WATCH, "--", sys.executable, "-c", script]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout.readline() == b"1\n"
        process.send_signal(getattr(signal, name))
        assert process.communicate(timeout=20)[0] == b""  # the pipe closes only when every one of them has gone


def test_the_relay_trusts_the_certificates_that_the_program_does_and_no_others(watch, upstream):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    upstream.socket = context.wrap_socket(upstream.socket, server_side=True)
    script = f"""
        import ssl, httpx, requests
        for post, own in ((httpx.post, ssl.create_default_context(cafile="ca.pem")), (requests.post, "ca.pem")):
            for verify in (own, False, True):
                print(post("https://127.0.0.1:{upstream.server_port}/chat/completions", json={ASK}, verify=verify).status_code)
    """
    done = watch(script)
    assert done.stdout.split() == ["200", "200", "502"] * 2 and "is not trusted" in done.stderr


@pytest.mark.parametrize("key", ["你的密钥", "your api key"])
def test_a_tutorials_stand_in_for_a_key_stops_nothing_where_no_key_is_needed(watch, key):
    Path(".env").write_text(f"LLM_BASE_URL={NOWHERE}/v1\nLLM_API_KEY={key}\n", "utf-8")
    script = f"""
        import os, dotenv, httpx
        dotenv.load_dotenv()
        headers = {{"authorization": "Bearer " + os.environ["LLM_API_KEY"]}}
        print(httpx.post(os.environ["LLM_BASE_URL"] + "/chat/completions", json={ASK}, headers=headers).status_code)
    """
    for flags in (["--offline", "--record", "run.jsonl"], ["--answer-from", "run.jsonl"]):
        done = watch(script, *flags)
        assert (done.returncode, done.stdout) == (0, "200\n"), done.stderr


@pytest.mark.parametrize("flags", [["--step"], ["--vendor", "nobody"]])
def test_an_error_at_the_start_follows_lang(watch, flags):
    done = watch("pass", "--lang", "zh", *flags)
    assert done.returncode == 2 and re.search("[一-龥]", done.stderr)


def test_check_fails_when_no_request_is_seen_or_a_recorded_answer_is_not_asked_for(watch):
    once = f"import httpx; httpx.post('{NOWHERE}/chat/completions', json={ASK})\n"
    assert watch(once * 3, "--offline", "--check", "--record", "run.jsonl").returncode == 0
    assert watch("pass", "--check").returncode == 1
    for flags, status in (([], 0), (["--check"], 1)):
        done = watch(once, "--answer-from", "run.jsonl", *flags)
        assert done.returncode == status and "2 answers in run.jsonl were not asked for" in done.stderr


def test_a_program_that_fails_before_any_request_is_said_to_have_failed(watch):
    done = watch("raise SystemExit(3)", "--check")
    assert done.returncode == 3 and done.stderr.startswith("Your program ended with status 3 before")
    assert "httpx" not in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_quitting_the_screen_prints_where_the_run_is_recorded():
    import pty

    script = f"import httpx; httpx.post('{NOWHERE}/chat/completions', json={ASK})"
    ours, theirs = pty.openpty()
    command = [*WATCH[:-1], "--offline", "--record", "run.jsonl", "--", sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            shown = b""
            while b"ended with status 0" not in shown:
                shown += os.read(ours, 65536)
            os.write(ours, b"\x11")
            with suppress(OSError):  # how Linux reports the end of a terminal's output
                while data := os.read(ours, 65536):
                    shown += data
        finally:
            process.kill()
            os.close(ours)
    assert b"Recorded in run.jsonl" in shown.rpartition(b"\x1b[?1049l")[2]


def test_a_missing_file_of_certificates_is_named(watch):
    url = "https://127.0.0.1:9/chat/completions"
    done = watch(f"import requests; print(requests.post({url!r}, json={ASK}, verify='gone.pem').status_code)")
    assert done.stdout.strip() == "502" and "gone.pem, which cannot be read" in done.stderr


def test_a_library_that_cannot_be_watched_is_named_in_the_users_language(watch):
    Path("httpx.py").write_text("")
    done = watch("import httpx", "--offline", "--lang", "zh")
    assert "无法观察这个版本的 httpx。" in done.stderr


def test_a_chinese_placeholder_key_is_explained():
    script = f"import openai; openai.OpenAI(api_key='<你的密钥>', base_url='{NOWHERE}').models.list()"
    command = [*WATCH, "--offline", "--lang", "zh", *write_agent(script)]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "utf-8"}, check=False)
    assert "写成 sk-xxx" in done.stderr.decode()
