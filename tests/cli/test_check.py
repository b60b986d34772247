import json

import pytest
from click.testing import CliRunner

from support import answers, calls, change
from toolglass.cli.main import main
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.core.recordings.file import write_records

ASK, CALL = Text("user", "Weather?"), Call("a", "weather", "{}")
ROUND = PROTOCOLS["chat"].write([ASK, CALL, Result("a", "7")])


def run(document, *arguments, before=()):
    text = document if isinstance(document, str) else json.dumps(document)
    return CliRunner().invoke(main, [*before, "check", "-", *arguments], input=text, catch_exceptions=False)


def found(document, *arguments):
    return [(row["code"], row["index"]) for row in json.loads(run(document, "--json", *arguments).stdout)]


@pytest.mark.parametrize("protocol", PROTOCOLS.values())
def test_an_array_or_a_body_is_recognised_and_an_error_exits_with_1(protocol):
    messages = protocol.write([ASK, CALL])
    for document in (messages, {"model": "m", protocol.history_field: messages} | protocol.required_fields()):
        done = run(document, "--json")
        [row] = json.loads(done.stdout)
        assert done.exit_code == 1
        assert row == {"code": "missing-result", "severity": "error", "index": 1, "message": row["message"]}
        assert row["message"].startswith("Message 1: The call to weather (a) has no result.")


def test_a_healthy_file_says_so_however_it_was_saved(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(ROUND, indent=1), "utf-8-sig", newline="\r\n")
    done = CliRunner().invoke(main, ["check", "r.json"])
    assert (done.exit_code, done.stdout) == (0, "Nothing wrong was found.\n")
    assert found(ROUND) == []


def test_warnings_alone_exit_with_0():
    done = run(PROTOCOLS["chat"].write([ASK, CALL, Result("a", "{'t': 7}")]))
    assert (done.exit_code, done.stderr) == (0, "Errors: 0. Warnings: 1.\nRead as Chat Completions.\n")
    assert done.stdout.startswith("warning python-repr\n  Message 2: ")


def test_the_language_comes_from_either_flag_or_the_locale(monkeypatch):
    assert "消息 1" in run(ROUND[:2], "--lang", "zh").stdout
    assert "消息 1" in run(ROUND[:2], before=["--lang", "zh"]).stdout
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert "消息 1" in run(ROUND[:2]).stdout


def test_text_from_the_file_cannot_steer_the_terminal():
    output = run([{"role": "tool", "tool_call_id": "\x1b[2J{id}\ud800", "content": ""}]).stdout
    assert r"\u001b[2J{id}\ud800" in output


@pytest.mark.parametrize(
    ("fields", "flags", "missed"),
    [
        ({"model": "deepseek-flash"}, [], True),
        ({"model": "deepseek-v4-pro"}, [], True),
        ({"model": "kimi-k2.7-code"}, [], True),
        ({}, ["--vendor", "deepseek"], True),
        ({"model": "mine"}, ["--model", "kimi-k3"], True),
        ({}, [], False),
        ({"model": "deepseek-flash", "thinking": {"type": "disabled"}}, [], False),
        ({"model": "deepseek-chat"}, [], False),
        ({"model": "deepseek/deepseek-v4-pro"}, [], False),
        ({"model": "deepseek-r1:8b"}, [], False),
        ({"model": "kimi-k2-0905-preview"}, [], False),
        ({"model": "deepseek-flash"}, ["--vendor", "openrouter"], False),
    ],
)
def test_reasoning_is_missed_only_where_the_vendor_is_known(fields, flags, missed):
    assert found({"messages": ROUND} | fields, *flags) == [("missing-reasoning", 1)] * missed


@pytest.mark.parametrize(
    ("document", "flags", "words"),
    [("{", [], "not valid JSON"), ({"a": 1}, [], "not a recording"), (ROUND, ["--vendor", "x"], "no vendor named x")],
)
def test_bad_input_exits_with_2_and_names_the_cause(document, flags, words):
    done = run(document, *flags)
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr


async def test_a_recording_is_examined_on_every_branch_and_each_fault_told_once(server, chat):
    session = chat()
    assert "no request" in run(write_records([])).stdout
    server.script = [calls(("calculate", "{oops"))]
    await session.send("1+1?")
    await session.send("And?")
    healthy = session.conversation.head
    commit_mistake(session.history, "drop-result")
    server.script = [answers({"error": "No."}, 400)] * 2
    await session.proceed()
    await session.proceed()
    session.history.check_out(healthy)
    await session.send("Thanks")
    recording = write_records(session.conversation.records)
    assert found(recording) == [("bad-json", 2), ("missing-result", 2)]
    assert "[request 4] Message 2: The call to calculate" in run(recording).stdout


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_healthy_recording_has_no_findings(chat, protocol):
    session = chat(offline=True, protocol=protocol, thinking=True)
    await session.send("北京和上海的天气")
    change(session, protocol="anthropic" if protocol == "chat" else "chat")
    await session.send("What is 6 * 7?")
    assert found(write_records(session.conversation.records)) == []


@pytest.mark.parametrize(
    ("vendor", "url", "missed"),
    [
        ("kimi", "http://127.0.0.1", True),
        ("custom", "https://api.deepseek.com/v1", True),
        ("custom", "http://[", False),
    ],
)
async def test_a_recording_makes_its_vendor_known_by_name_or_address(server, chat, vendor, url, missed):
    session = chat()
    session.history.rewrite(ROUND, "Opened.")
    await session.proceed()
    record = session.conversation.exchanges[0].record
    record.vendor, record.url = vendor, url
    assert (("missing-reasoning", 1) in found(write_records(session.conversation.records))) == missed
