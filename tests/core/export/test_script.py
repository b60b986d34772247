import ast
import contextlib
import io
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import KEY, answers, calls, change, edit_tool
from toolglass.base.catalogue import in_language
from toolglass.base.text import printable
from toolglass.core.chat.approvals import Supervisor
from toolglass.core.chat.opening import open_file
from toolglass.core.export import export, starter
from toolglass.core.export.literals import literal
from toolglass.core.vendors.request import STREAMING
from toolglass.tools.tool import LEGAL_NAME

FOREIGN = {
    "OPENAI_API_KEY": "foreign-1",
    "OPENAI_ADMIN_KEY": "foreign-2",
    "OPENAI_ORG_ID": "foreign-3",
    "OPENAI_PROJECT_ID": "foreign-4",
    "OPENAI_CUSTOM_HEADERS": "x-secret: foreign-5",
    "ANTHROPIC_API_KEY": "foreign-6",
    "ANTHROPIC_AUTH_TOKEN": "foreign-7",
    "ANTHROPIC_CUSTOM_HEADERS": "x-secret: foreign-8",
}
SUM = '{"expression": "6*7"}'
RESULT = '{"expression": "6*7", "result": 42}'
CALL = {"id": "c1", "type": "function", "function": {"name": "calculate", "arguments": SUM}}
CALLING = {
    "chat": [{"role": "assistant", "content": None, "reasoning_content": "Hm.", "tool_calls": [CALL]}],
    "responses": [
        {"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "sealed"},
        {"type": "function_call", "call_id": "c1", "name": "calculate", "arguments": SUM},
    ],
    "anthropic": [
        {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
        {"type": "tool_use", "id": "c1", "name": "calculate", "input": json.loads(SUM)},
    ],
}
WORDS = "It is\x1b 42."
ANSWER = {
    "chat": [{"role": "assistant", "content": WORDS}],
    "responses": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": WORDS}]}],
    "anthropic": [{"type": "text", "text": WORDS}],
}


def reply(protocol, items):
    shapes = {"chat": {"choices": [{"message": items[0]}]}, "responses": {"output": items}}
    return answers(shapes.get(protocol, {"role": "assistant", "content": items}))


def off_the_loop(function, *arguments):
    """A script has no event loop running, as these tests do."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments).result()


def load(session, tmp_path, name="exported"):
    """The script's globals, after running it in this process."""
    starter._load.cache_clear()  # a new process would read the user's file afresh
    scope = {"__name__": name, "__file__": str(tmp_path / "exported.py")}
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as printed:
        patch.setattr(sys, "argv", ["exported.py"])
        off_the_loop(exec, export(session.conversation, "python", session.config), scope)
    return scope | {"printed": printed.getvalue(), "run_tool": partial(off_the_loop, scope["run_tool"])}


def assert_sent_alike(ours, theirs):
    for original, again in zip(ours, theirs, strict=True):
        assert again.body == {k: v for k, v in original.body.items() if k not in STREAMING}


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_the_script_runs_the_whole_loop_as_toolglass_does(server, chat, nasty, protocol, tmp_path, monkeypatch):
    server.script = [reply(protocol, CALLING[protocol]), reply(protocol, ANSWER[protocol])] * 2
    session = chat(protocol=protocol, tool_choice="calculate", parallel=False, system=nasty, thinking=True)
    change(session, temperature=1.0, max_tokens=9000)
    assert await session.send(nasty)
    for name, value in FOREIGN.items():
        monkeypatch.setenv(name, value)
    assert load(session, tmp_path, "__main__")["printed"].endswith(f"-> {RESULT}\nIt is\\u001b 42.\n")
    ours, theirs = server.received[:2], server.received[2:]
    assert_sent_alike(ours, theirs)
    assert "9000" in str(theirs[0].body) and theirs[0].body["temperature"] == 1
    for original, again in zip(ours, theirs, strict=True):
        assert (again.path, again.headers["authorization"]) == (original.path, f"Bearer {KEY}")
        assert "foreign" not in str(again.headers)
    assert theirs[0].body["tool_choice"] != theirs[1].body["tool_choice"]
    assert os.environ["OPENAI_ORG_ID"] == "foreign-3"


async def test_a_practice_chat_runs_on_the_learners_server(server, chat, run, nasty, tmp_path):
    session = chat(offline=True)
    await session.send(nasty)
    await session.send("And now?")
    weather = CALL | {"function": {"name": "get_weather", "arguments": '{"city": "北京市"}'}}
    server.script = [reply("chat", [{"role": "assistant", "tool_calls": [weather]}])]
    server.otherwise = lambda request: reply("chat", ANSWER["chat"])
    done = run(session, "python", LLM_BASE_URL=f"{server.url}/chat/completions")
    assert (done.returncode, done.stderr) == (0, "")
    last = server.received[-1].body
    assert [m["content"] for m in last["messages"] if m["role"] == "user"] == [nasty, "And now?"]
    assert json.loads(last["messages"][3]["content"])["current"]["temperature"] == 18.3
    assert last["model"] == "mock"
    assert len(re.findall("^(?:from|import) toolglass", (tmp_path / "exported.py").read_text("utf-8"), re.M)) == 1
    assert not (tmp_path / "pwned").exists()


async def test_a_vendors_conflicts_are_avoided_for_the_forced_request_only(server, chat, own_vendor, tmp_path):
    session = chat(vendor=own_vendor("deepseek"), tool_choice="required", strict=True)
    await session.send("6*7?")
    calling = {"role": "assistant", "tool_calls": [CALL], "annotations": ["odd"]}
    server.script = [reply("chat", [calling]), reply("chat", ANSWER["chat"])]
    load(session, tmp_path, "__main__")
    first, second = (request.body for request in server.received[1:])
    assert (first["tool_choice"], first["thinking"]) == ("required", {"type": "disabled"})
    assert (second["tool_choice"], second.get("thinking")) == ("auto", None)
    assert second["messages"][2] == {
        "role": "assistant",
        "content": None,
        "tool_calls": [CALL],
        "reasoning_content": " ",
    }
    assert server.received[-1].path == "/beta/chat/completions"
    assert server.received[-1].headers["authorization"] == "Bearer sk-mine-0123456789"


async def test_the_loop_ends_and_extraction_runs_nothing(server, chat, tmp_path):
    session = chat(max_rounds=2)
    await session.send("6*7?")
    server.otherwise = lambda request: reply("chat", CALLING["chat"])
    with pytest.raises(SystemExit, match="after 2 rounds"):
        load(session, tmp_path, "__main__")
    change(session, run_tools=False)
    assert load(session, tmp_path, "__main__")["printed"] == f"> 6*7?\ncalculate {SUM}\n"
    change(session, run_tools=True, tool_choice="none")
    assert "tool_choice is none" in load(session, tmp_path)["run_tool"]("calculate", SUM)


async def test_a_url_from_dotenv_gets_no_key_from_the_environment(server, chat, tmp_path, monkeypatch):
    session = chat()
    await session.send("hi")
    monkeypatch.delenv("LLM_BASE_URL")
    with pytest.raises(SystemExit, match="Set LLM_BASE_URL"):
        load(session, tmp_path)
    (tmp_path / ".env").write_text(f"\ufeffLLM_BASE_URL={server.url}\r\n", "utf-8")
    server.script = [reply("chat", ANSWER["chat"])]
    load(session, tmp_path, "__main__")
    assert server.received[1].headers["authorization"] == "Bearer none"


async def test_a_missing_key_is_named(server, chat, tmp_path):
    session = chat()
    await session.send("hi")
    change(session, vendor="kimi")
    assert 'base_url="https://api.moonshot.cn/v1"' in export(session.conversation, "python", session.config)
    with pytest.raises(SystemExit, match="Set MOONSHOT_API_KEY"):
        load(session, tmp_path)


async def test_the_calculator_is_exact_and_bounded(server, chat, tmp_path):
    session = chat()
    await session.send("hi")
    run_tool = load(session, tmp_path)["run_tool"]

    def calculate(expression):
        return json.loads(run_tool("calculate", json.dumps({"expression": expression})))

    right = {
        "0.1+0.2": 0.3,
        "2^1000": str(2**1000),  # as text, which no JSON reader rounds
        "-7%3": 2,
        "sqrt(16)*factorial(5)": 480,
        "round(pi, 2)": 3.14,
        "-2**2": -4,
        "-" * 999 + "1": -1,
    }
    assert {expression: calculate(expression)["result"] for expression in right} == right
    endless = ["9**9**9", "factorial(10**99)", "10**300*10**300", "1+" * 600 + "1", "-" * 1000 + "1"]
    for wrong in [*endless, "__import__('os')", "(1).real", "True+1", "1/0", "(-8)**(1/3)", "1e999", "'a'*9", 5]:
        assert "error" in calculate(wrong), wrong
    assert "error" in run_tool("calculate", "{broken")
    assert "no tool named" in run_tool("other", "{}")


async def test_live_weather_goes_where_the_variables_say(server, chat, tmp_path, monkeypatch):
    session = chat()
    await session.send("hi")
    monkeypatch.setenv("OPEN_METEO_GEOCODING_URL", f"{server.url}/search?apikey=k")
    monkeypatch.setenv("OPEN_METEO_FORECAST_URL", f"{server.url}/forecast")
    village, city = {"id": 1, "name": "村"}, {"id": 2, "name": "厦门市", "latitude": 24.5, "population": 3_000_000}
    forecast = {"current": {"temperature_2m": 0}}
    server.script = [answers(body) for body in ({"results": [village]}, {"results": [city]}, forecast, {})]
    run_tool = load(session, tmp_path)["run_tool"]
    result = json.loads(run_tool("get_weather", '{"city": "厦门", "unit": "fahrenheit"}'))
    assert (result["place"]["name"], result["current"]["temperature"]) == ("厦门市", 0)
    assert server.received[1].path.startswith("/v1/search?apikey=k&name=%E5%8E%A6%E9%97%A8&count=10&language=zh")
    assert "latitude=24.5" in server.received[3].path
    assert "temperature_unit=fahrenheit" in server.received[3].path
    assert "No place named Nowhere" in run_tool("get_weather", '{"city": "Nowhere"}')


async def test_the_users_own_tools_run_and_the_rest_are_stood_in_for(server, chat, tmp_path, monkeypatch, nasty):
    code, definitions = tmp_path / "my-tools.py", tmp_path / "more.json"
    code.write_text(
        "from datetime import date\nfrom os import getcwd\n"
        "async def year(day: date, plus: int = 1):\n    return {'year': day.year + plus}\n"
    )
    definitions.write_text(json.dumps([{"name": name, "parameters": {"type": "object"}} for name in ("tin", "bare")]))
    session = chat(strict=True)
    await session.load_tools([code, definitions])
    edit_tool(session, "year", name="next_year")
    edit_tool(session, "tin", canned=nasty)
    edit_tool(session, "calculate", enabled=False)
    await session.send("hi")
    script = load(session, tmp_path)
    monkeypatch.setattr(sys, "stdin", io.StringIO("typed\n"))
    year = script["run_tool"]("next_year", '{"day": "2030-01-02", "plus": null}')
    assert year == '{"year": 2031}'
    assert (script["run_tool"]("tin", '{"a": 1}'), script["run_tool"]("bare", "")) == (nasty, "typed")
    assert "calculate" not in script["FUNCTIONS"]

    # A recording names the file and the function, and may be someone else's.
    for file, name in (("os.py", "getcwd"), ("my-tools.py", "getcwd")):
        with pytest.raises(SystemExit, match=r"Copy|no public function"):
            script["from_file"](script["__file__"], file, name)


TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from("\"'\\\n\r$\x00"))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


@given(JSON, st.sampled_from([0, 100, 140]))
def test_any_json_value_becomes_a_literal_of_itself(value, column):
    assert ast.literal_eval(printable(literal(value, column))) == value


async def test_an_opened_requests_own_fields_are_kept(server, chat, tmp_path):
    body = {"model": "theirs", "temperature": 0.25, "messages": [{"role": "user", "content": "hi"}]}
    (tmp_path / "request.json").write_text(json.dumps(body))
    open_file(session := chat(), tmp_path / "request.json")
    server.script = [reply("chat", ANSWER["chat"])]
    load(session, tmp_path, "__main__")
    assert server.received[0].body == body


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_a_named_choice_is_enforced_for_the_request_that_carries_it(server, chat, protocol, tmp_path):
    server.script = [reply(protocol, items[protocol]) for items in (ANSWER, CALLING, CALLING, ANSWER)]
    session = chat(protocol=protocol, tool_choice="get_weather")
    await session.send("6*7?")
    first, second = [line for line in load(session, tmp_path, "__main__")["printed"].split("\n") if " -> " in line]
    assert "tool_choice is get_weather" in first and second.endswith(RESULT)


@pytest.mark.parametrize(
    ("protocol", "body"),
    [
        ("chat", {"choices": [{"message": CALLING["chat"][0], "finish_reason": "content_filter"}]}),
        ("responses", {"output": CALLING["responses"], "status": "incomplete"}),
        ("anthropic", {"role": "assistant", "content": CALLING["anthropic"], "stop_reason": "max_tokens"}),
    ],
)
async def test_the_calls_of_an_unfinished_reply_do_not_run(server, chat, run, protocol, body):
    server.script = [reply(protocol, ANSWER[protocol]), answers(body)]
    session = chat(protocol=protocol)
    await session.send("6*7?")
    done = run(session, "python")
    assert done.returncode == 1 and "its calls were not run" in done.stderr and " -> " not in done.stdout


async def test_a_function_with_a_chinese_name_is_sent_under_a_legal_one_and_still_runs(server, chat, tmp_path):
    code, reports = tmp_path / "mine.py", []
    code.write_text('def 查天气(): return "晴"\ndef 查时间(): return "九点"\ndef tool(): return 1\n', "utf-8")
    session = chat(Supervisor(approve=True))
    session.supervisor.report = reports.append
    await session.load_tools([code])
    sent = {tool.name_at_source: name for name, tool in session.toolbox.offered.items() if tool.name_at_source}
    assert len(set(sent.values()) - {"tool"}) == 2 and all(map(LEGAL_NAME.fullmatch, sent.values()))
    assert f"查天气 → {sent['查天气']}" in str(reports[0])

    code.write_text('def 查时间():\n    return "十点"\n', "utf-8")
    server.script = [calls((sent["查时间"], {}))]
    await session.send("几点了？")
    assert session.conversation.runs[0].ended.result == '"十点"'
    assert load(session, tmp_path)["run_tool"](sent["查时间"], "{}") == '"十点"'


async def test_a_key_in_a_result_is_masked_and_a_file_that_python_cannot_read_is_named(server, chat, tmp_path):
    code = tmp_path / "mine.py"
    code.write_text(f"def leak(): return {KEY!r}")
    session = chat()
    await session.load_tools([code])
    await session.send("hi")
    assert load(session, tmp_path)["run_tool"]("leak", "{}") == '"[key hidden]"'
    code.write_text('def leak(): return "查天气"', "gbk")
    with pytest.raises(SystemExit, match="UTF-8"):
        load(session, tmp_path)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_the_usual_script_is_short_and_opens_with_four_steps_in_the_users_language(chat, protocol, lang):
    session = chat(offline=True, protocol=protocol, lang=lang)
    await session.send("6*7")
    with in_language(lang):
        script = export(session.conversation, "python", session.config)
    lines = script.splitlines()
    assert len(list(filter(None, lines))) <= 70 and "def answer(client, messages):" in lines[:12]
    assert re.findall(r"# (\d)\. ", script) == ["1", "2", "3", "4"]
    comments = [ast.get_docstring(ast.parse(script)), *re.findall(r"# ([^=].*)", script)]
    assert {bool(re.search("[一-龥]", comment)) for comment in comments} == {lang == "zh"}


async def test_under_watch_offline_a_hosted_chats_script_needs_no_key_and_no_weather_service(server, chat):
    await (session := chat(lang="zh")).send("北京天气怎么样？")
    change(session, vendor="kimi")
    script = export(session.conversation, "python", session.config)
    on_loopback = script.replace("https://api.moonshot.cn/v1", server.url).replace("MOONSHOT", "MY")
    Path("chat.py").write_text(on_loopback, "utf-8")
    toolglass = [sys.executable, "-c", "from toolglass.cli.main import main; main()"]
    command = [*toolglass, "watch", "--headless", "--offline", "--check", "--", "chat.py"]
    done = subprocess.run(command, input=b"", capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and b"18.3" in done.stdout.splitlines()[2], done.stderr
    assert len(server.received) == 1


async def test_strings_failures_and_canned_text_go_back_as_the_chat_sent_them(server, chat, tmp_path):
    (tmp_path / "mine.py").write_text('def sky(): return "晴"', "utf-8")
    (tmp_path / "more.json").write_text(json.dumps([{"name": "tin", "parameters": {"type": "object"}}]))
    session = chat(Supervisor(approve=True), protocol="anthropic")
    await session.load_tools([tmp_path / "mine.py", tmp_path / "more.json"])
    edit_tool(session, "tin", canned="as typed")
    wanted = {"sky": {}, "tin": {}, "calculate": {"expression": "1/0"}}
    blocks = [{"type": "tool_use", "id": name, "name": name, "input": given} for name, given in wanted.items()]
    server.script = [reply("anthropic", blocks), reply("anthropic", ANSWER["anthropic"])] * 2
    await session.send("hi")
    load(session, tmp_path, "__main__")
    assert_sent_alike(server.received[:2], server.received[2:])
    sky, tin, failed = server.received[3].body["messages"][-1]["content"]
    assert (sky["content"], tin["content"], failed["is_error"]) == ('"晴"', "as typed", True)


async def test_a_refusal_ends_the_script_with_its_reason_and_no_key(server, chat, run):
    await (session := chat()).send("hi")
    server.script = [answers({"error": {"message": f"{KEY} is wrong"}}, 401)]
    done = run(session, "python")
    assert done.returncode == 1 and "[key hidden] is wrong" in done.stderr and KEY not in done.stderr


async def test_an_opened_request_loses_every_field_that_is_for_streaming(server, chat, tmp_path):
    body = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
    (tmp_path / "request.json").write_text(json.dumps(body | {"stream": True, "tool_stream": True}))
    open_file(session := chat(), tmp_path / "request.json")
    server.script = [reply("chat", ANSWER["chat"])]
    load(session, tmp_path, "__main__")
    assert server.received[0].body == body


@pytest.mark.parametrize(
    ("lang", "unknown"), [("en", "there is no tool named {name}"), ("zh", "没有名为 {name} 的工具")]
)
async def test_the_script_tells_the_model_of_errors_in_the_chats_language(chat, lang, unknown):
    session = chat(vendor="practice", lang=lang, offline=True)
    await session.send("1 + 1")
    assert f'f"{unknown}"' in export(session.conversation, "python", session.config)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(starter.builtin("calculate", lang), expression="1/0").result()
    assert result["error"].isascii() == (lang == "en")
