import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from recordings import read_recording

from support import answers, calls
from toolglass.cli.main import main


def run(*arguments, **options):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def test_ask_puts_the_answer_on_stdout_and_the_trace_on_stderr():
    done = run("--offline", "ask", "用计算器把哈尔滨此刻的温度换成华氏度。", "--record", "chat.jsonl")
    weather, sum_ = read_recording(Path("chat.jsonl")).runs
    celsius = json.loads(weather.ended.result)["current"]["temperature"]
    assert (weather.record.name, sum_.record.name) == ("get_weather", "calculate")
    assert done.exit_code == 0 and f"{celsius * 9 / 5 + 32:g}" in done.stdout
    assert "request 3" in done.stderr and "request" not in done.stdout and "not a language model" in done.stderr


def test_json_holds_the_messages_even_after_a_failure(server):
    server.script = [answers({"error": {"message": "No credit."}}, 402)]
    done = run("ask", "-", "--json", input="hello")
    assert done.exit_code == 1 and "No credit." in done.stderr
    assert json.loads(done.stdout)[-1] == {"role": "user", "content": "hello"}


def test_no_run_prints_the_calls():
    done = run("ask", "Weather in Oslo?", "--offline", "--no-run")
    assert json.loads(done.stdout) == {"name": "get_weather", "arguments": {"city": "Oslo"}}


@pytest.mark.parametrize("approved", [True, False])
def test_own_tools_need_yes(approved, server):
    Path("tools.py").write_text('def double(n: int):\n    "Double a number."\n    return 2 * n\n')
    server.script = [calls(("double", {"n": 21}))]
    done = run("ask", "go", "--tools", "tools.py", "--json", *["--yes"] * approved)
    result = json.loads(done.stdout)[3]["content"]
    assert result == "42" if approved else "--yes" in result


@pytest.mark.parametrize(
    ("arguments", "status", "key"), [('{"expression": "2^10"}', 0, "result"), ("{oops", 1, "error")]
)
def test_call_prints_the_result(arguments, status, key):
    done = run("call", "calculate", arguments)
    assert done.exit_code == status and key in json.loads(done.stdout)


def test_tools_prints_what_would_be_sent():
    assert "get_weather(city, unit?)" in run("tools").stdout
    sent = json.loads(run("tools", "--json", "--protocol", "anthropic", "--lang", "zh").stdout)
    assert "天气" in sent[1]["description"] and "input_schema" in sent[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ask", "hi"], "--offline"),
        (["ask", "hi", "--vendor", "kimi"], "MOONSHOT_API_KEY"),
        (["ask", "hi", "--vendor", "nope"], "Choose one of"),
        (["ask", "hi", "--offline", "--tool-choice", "nope"], "no tool named nope"),
        (["ask", " ", "--offline"], "empty"),
        (["ask", "hi", "--offline", "--record", "taken"], "never overwritten"),
        (["ask", "hi", "--offline", "--record", "taken/below"], "Cannot write"),
        (["call", "nope", "{}"], "The tools are"),
        (["open", "taken"], "not valid JSON"),
        (["replay", "taken"], "not a toolglass recording"),
        (["learn", "99"], "no lesson"),
        (["--theme", "nope"], "no theme"),
        ([], "needs a terminal"),
    ],
)
def test_wrong_usage_exits_2_and_says_how(arguments, words):
    Path("taken").write_text("mine")
    done = run(*arguments)
    assert done.exit_code == 2 and words in done.stderr and Path("taken").read_text() == "mine"
