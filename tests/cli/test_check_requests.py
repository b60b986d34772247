"""`check` on what people hold, with the vendors' rules, and `--fix`."""

import json
import re

import pytest
from click.testing import CliRunner

from support import ROOT, SHARED, needs_shared
from toolglass.cli.main import main
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.parts import Call, Result, Text

SAMPLES = ROOT / "tests/data/requests"
CHAT, RESPONSES, ANTHROPIC = PROTOCOLS.values()
ASK, CALL, RESULT = Text("user", "Go."), Call("call_1", "f", '{"a": 1}'), Result("call_1", '{"t": "北"}')
USER = {"role": "user", "content": "Go."}
ARRAY = {"name": "f", "parameters": {"type": "object", "properties": {"a": {"type": "array"}}}}
NO_ITEMS = {"model": "m", "messages": [USER], "tools": [{"type": "function", "function": ARRAY}]}


def run(document, *arguments):
    text = document if isinstance(document, str) else json.dumps(document)
    return CliRunner().invoke(main, ["check", "-", *arguments], input=text, catch_exceptions=False)


@needs_shared
def test_every_field_case_about_a_request(server, monkeypatch):
    cases = {path.parent: json.loads(path.read_text("utf-8")) for path in (SHARED / "field").glob("*/case.json")}
    cases = {folder: case for folder, case in cases.items() if case["command"][0] == "check"}
    assert len(cases) >= 16
    for folder, case in cases.items():
        monkeypatch.chdir(folder)
        done = CliRunner().invoke(main, case["command"], catch_exceptions=False)
        assert done.exit_code in case["exit"], folder.name
        assert all(re.search(pattern, done.output) for pattern in case["says"]), folder.name
        assert not any(re.search(pattern, done.output) for pattern in case["never"]), folder.name
    assert server.received == []


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("request.sh", 1, "(call_2) has no result"),
        ("messages.txt", 1, "(call_2) has no result"),
        ("debug.txt", 1, "(call_2) has no result"),
        ("session.har", 1, "(call_2) has no result"),
        ("train.jsonl", 1, "[line 2, request 2] Message 1"),
        ("langchain.json", 2, "LangChain's own form"),
        ("gemini.json", 2, "toolglass watch"),
    ],
)
def test_a_sample_of_each_kind(name, status, words):
    done = CliRunner().invoke(main, ["check", str(SAMPLES / name)], catch_exceptions=False)
    assert done.exit_code == status and words in done.output and "sk-" not in done.output


def test_one_of_several_can_be_chosen_and_a_broken_row_is_an_error():
    rows = (SAMPLES / "train.jsonl").read_text("utf-8")
    assert [run(rows, "--conversation", n).exit_code for n in "123"] == [0, 1, 2]
    [row] = json.loads(run(rows[:-30], "--json").stdout)
    assert (row["code"], row["severity"], row["message"][:8]) == ("unreadable", "error", "[line 2]")


def test_the_vendor_is_known_by_flag_or_address_and_otherwise_named():
    assert "f.a is an array with no items. OpenAI would refuse" in run(NO_ITEMS).stdout
    assert [run(NO_ITEMS, *flags).exit_code for flags in ([], ["--vendor", "openai"], ["--vendor", "qwen"])] == [
        0,
        1,
        0,
    ]
    done = run(f"curl https://api.openai.com/v1/chat/completions -d '{json.dumps(NO_ITEMS)}'")
    assert done.exit_code == 1 and "Source: https://" in done.stdout


def test_a_dialect_is_mentioned_only_for_a_model_named_like_the_vendors():
    messages = CHAT.write([ASK, CALL, RESULT])
    assert "Mistral would refuse" in run({"model": "mistral-large-4", "messages": messages}).stdout
    assert run({"model": "gpt-4o", "messages": messages}, "--json").stdout == "[]\n"


def test_plain_words_are_judged_in_the_vendors_own_protocol():
    assert run([USER, {"role": "assistant", "content": ""}, USER], "--vendor", "anthropic").exit_code == 1


def test_a_clean_bill_says_what_was_not_checked():
    assert all(words in run([USER]).stderr for words in ("Not checked", "--vendor", "only a list"))
    assert "--vendor" not in run({"model": "m", "messages": [USER]}, "--vendor", "qwen").stderr


@pytest.mark.parametrize(
    "document",
    [
        [USER, {"role": "bot", "content": "Hi."}],
        [{"content": "Hi."}],
        [{"role": "user", "content": [{"type": "hologram"}]}],
        {"input": [USER, {"type": "hologram"}]},
        {"input": [USER, {"role": "tool", "content": "1"}]},
        {"system": "x", "messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
    ],
)
def test_an_unknown_role_or_part_gets_no_clean_bill(document):
    assert "unknown-form" in run(document).stdout


def mangled(protocol, old, new):
    text = json.dumps(protocol.write([ASK, CALL, RESULT]), ensure_ascii=False)
    old, new = (json.dumps(value, ensure_ascii=False) for value in (old, new))
    assert old in text
    return json.loads(text.replace(old, new))


@pytest.mark.parametrize("protocol", PROTOCOLS.values())
def test_fix_gives_back_the_sound_history(protocol):
    arguments = ({"a": 1}, CALL.arguments) if protocol is ANTHROPIC else (CALL.arguments, {"a": 1})
    results = [(RESULT.content, new) for new in ({"t": "北"}, "{'t': '北'}", json.dumps({"t": "北"}))]
    for old, new in [arguments, *results]:
        done = run(mangled(protocol, old, new), "--fix")
        assert (done.exit_code, json.loads(done.stdout)) == (0, protocol.write([ASK, CALL, RESULT]))
        assert done.stderr.startswith("mended: ")


def test_fix_moves_results_up_and_renames_both_ends_of_an_id():
    other, answer = Call("call_2", "f", "{}"), Result("call_2", "2")
    done = run(CHAT.write([ASK, CALL, other, Text("system", "Hm."), RESULT, answer]), "--fix", "--vendor", "mistral")
    messages = json.loads(done.stdout)
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "tool", "system"]
    assert [message["content"] for message in messages[2:4]] == [RESULT.content, "2"]
    assert run(messages, "--json", "--vendor", "mistral").stdout == "[]\n"


def test_fix_says_what_it_left_and_makes_nothing_up():
    done = run(NO_ITEMS, "--fix", "--vendor", "openai")
    assert (done.exit_code, json.loads(done.stdout)) == (1, NO_ITEMS) and done.stderr.startswith("left: ")
    reply = {"role": "assistant", "content": "Hm."}
    done = run(NO_ITEMS | {"messages": [USER, reply | {"tool_calls": []}]}, "--fix", "--vendor", "openai")
    assert (done.exit_code, json.loads(done.stdout)) == (1, NO_ITEMS | {"messages": [USER, reply]})
    assert "mended: " in done.stderr and "left: " in done.stderr
    forced = {"messages": [USER], "tool_choice": "required"}
    assert json.loads(run(forced, "--fix", "--vendor", "openai").stdout) == forced
    assert run((SAMPLES / "train.jsonl").read_text("utf-8"), "--fix").exit_code == 2


@pytest.mark.parametrize(
    ("protocol", "vendor", "status"), [(CHAT, "anthropic", 0), (ANTHROPIC, "qwen", 0), (ANTHROPIC, "openai", 1)]
)
def test_a_form_that_the_vendor_is_not_known_to_serve_gets_no_clean_bill(protocol, vendor, status):
    done = run(protocol.write([ASK, CALL, RESULT]), "--vendor", vendor)
    assert done.exit_code == status and "unknown-form" in done.stdout and "Nothing wrong" not in done.output
    assert f"Read as {protocol.title}." in done.stderr


def test_counting_tokens_needs_no_cap():
    body = json.dumps({"model": "m", "system": "x", "messages": [USER]})
    command = "curl https://api.anthropic.com/v1/messages{} -d '{}'"
    assert [run(command.format(path, body)).exit_code for path in ("", "/count_tokens")] == [1, 0]


def test_fix_adds_a_calls_type_and_drops_a_responses_fields():
    sound, broken = CHAT.write([ASK, CALL, RESULT]), CHAT.write([ASK, CALL, RESULT])
    del broken[1]["tool_calls"][0]["type"]
    assert json.loads(run(broken, "--fix", "--vendor", "openai").stdout) == sound
    sound, broken = ANTHROPIC.write([ASK, CALL, RESULT]), ANTHROPIC.write([ASK, CALL, RESULT])
    broken[1] |= {"id": "msg_1", "type": "message", "model": "m", "usage": {"input_tokens": 1}}
    assert json.loads(run(broken, "--fix", "--vendor", "anthropic").stdout) == sound


@pytest.mark.parametrize("protocol", PROTOCOLS.values())
@pytest.mark.parametrize("result", [[{"type": "file", "name": "a.txt"}], [{"id": 1, "type": "hotel"}]])
def test_a_tools_own_records_are_not_parts_and_get_serialised(protocol, result):
    broken = mangled(protocol, RESULT.content, result)
    assert "error content-not-string" in run(broken).stdout
    [mended] = protocol.raw_results(json.loads(run(broken, "--fix").stdout)[-1])
    assert json.loads(mended.content) == result


def test_fix_serialises_null_and_leaves_a_part_that_is_slightly_wrong():
    assert json.loads(run(mangled(CHAT, RESULT.content, None), "--fix").stdout)[-1]["content"] == "null"
    broken = mangled(CHAT, RESULT.content, [{"type": "text", "content": "x"}])
    assert json.loads(run(broken, "--fix").stdout) == broken


@pytest.mark.parametrize("key", ["body", "params"])
def test_fix_prints_a_batch_row_whole_on_one_line(key):
    def row(messages):
        return {"custom_id": "r", "method": "POST", "url": "/v1/x", key: {"model": "m", "messages": messages}}

    sound, broken = row(CHAT.write([ASK, CALL, RESULT])), row(mangled(CHAT, CALL.arguments, {"a": 1}))
    [line] = run(f"{json.dumps(row([USER]))}\n{json.dumps(broken)}", "--fix", "--conversation", "2").stdout.splitlines()
    assert json.loads(line) == sound


@pytest.mark.parametrize("document", [[USER], {"messages": [USER]}])
def test_fix_prints_a_sound_request_unchanged(document):
    done = run(document, "--fix")
    assert (done.exit_code, json.loads(done.stdout)) == (0, document)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("DEBUG:openai:Building HTTP request\nDEBUG:openai:Sending", "log no request body"),
        (f"[{USER}, {{'role': 'tool', 'content': datetime.date(2024, 1, 2)}}]", "datetime.date(…)"),
        (f"[{USER}, [Item(type='reasoning')]]", "line 1: message 1 is a list"),
        (f"[{USER}, Choice(finish_reason='stop', message=M(role='assistant'))]", ".choices[0].message"),
        (f"[{USER}, ChatCompletion(id='c', choices=[])]", ".choices[0].message"),
        (f"[{USER}, Response(object='response', output=[])]", "response.output"),
    ],
)
def test_a_common_slip_is_named_with_its_way_out(text, words):
    done = run(text)
    assert done.exit_code and words in done.output
