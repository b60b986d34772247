import json
from pathlib import Path

import pytest

from screen import running
from support import KEY, calls, until

SUM = ("calculate", {"expression": "6*7"})


@pytest.mark.parametrize("escape", [True, False])
async def test_save_and_rerun_from_a_pause_runs_the_turn_again(escape, server):
    server.script = [calls(SUM)]
    async with running(step=True) as user:
        await user.enter("go")
        await user.press("enter")
        await user.sees("edit /args")
        if escape:
            await user.press("escape")
        await user.enter("/step off")
        await user.enter("/describe calculate")
        await user.rewrite("Work out", "Never work out")
        await user.press("ctrl+r")
        await user.sees("Done.")
        first, second = (request.body for request in server.received)
        assert second["messages"] == first["messages"]
        assert second["tools"][0]["function"]["description"].startswith("Never")
        assert any("calculate {" in row and "Done." in row for row in user.app.panes.panel.text.split("\n"))


async def test_a_schema_value_edited_from_1_to_true_is_shown_sent_and_recorded(server):
    Path("t.json").write_text('{"name": "t", "parameters": {"type": "object", "properties": {"n": {"const": 1}}}}')
    async with running() as user:
        await user.enter("/load t.json")
        await user.enter("go")
        for old, new in (("1", "true"), ("true", "1"), ("1", "1.0"), ("1.0", "true")):
            await user.enter("/tool schema t")
            await user.rewrite(f'"const": {old}', f'"const": {new}')
            await user.press("ctrl+s")
            await user.sees(f'"const": {new}')
        await user.enter("again")
        assert b'"const":true' in server.received[1].content
        assert user.session.conversation.tools.edits["t"]["parameters"]["properties"]["n"]["const"] is True


async def test_saved_tools_come_back_with_their_code_and_switches(server):
    async with running() as user:
        await user.enter("/tool get_weather")
        await user.enter("/tool save")
    server.script = [calls(SUM)]
    async with running() as user:
        await user.enter("/load tools.json")
        await user.enter("go")
        assert [tool["function"]["name"] for tool in server.received[0].body["tools"]] == ["calculate"]
        assert json.loads(user.messages[3]["content"])["result"] == 42


async def test_the_tools_of_an_opened_request_are_saved_whole(server):
    tools = [{"type": "function", "function": {"name": "find", "strict": True}}, {"type": "web_search"}]
    Path("r.json").write_text(
        json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}], "tools": tools})
    )
    async with running() as user:
        await user.enter("/open r.json")
        await user.enter("/tool save")
    assert json.loads(Path("tools.json").read_text())[2:] == tools


async def test_a_key_in_a_definition_is_not_saved(server):
    Path("mine.py").write_text(f"def f(key: str = {KEY!r}): ...")
    async with running() as user:
        await user.enter("/load mine.py")
        await user.enter("/tool save")
        await user.sees("holds one of your API keys")
        assert not Path("tools.json").exists()


async def test_a_call_that_meets_a_slow_pattern_ends_and_the_chat_goes_on(server):
    schema = {"type": "object", "properties": {"n": {"pattern": "^(a|aa)+$"}}}
    Path("t.json").write_text(json.dumps({"name": "t", "parameters": schema, "result": 1}))
    server.script = [calls(("t", {"n": "a" * 80 + "!"}))]
    async with running() as user:
        await user.enter("/load t.json")
        await user.enter("go")
        await until(lambda: len(server.received) == 2)
        await user.sees("not run: bad arguments")


@pytest.mark.parametrize("opened", ["r.json", "earlier.jsonl"])
async def test_an_opened_file_neither_drops_the_users_edits_nor_gets_them_out_of_their_file(opened, server):
    Path("mine.py").write_text('def note(text: str):\n    """Add a note."""\ndef other(): ...')
    request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "tools": [{"name": "calculate"}]}
    Path("r.json").write_text(json.dumps(request))
    saved = [
        {"name": name, "description": "我改过的说明，请保留。", "toolglass": {"source": source}}
        for name, source in (("note", "mine.py"), ("calculate", "built-in"))
    ]
    Path("tools.json").write_text(json.dumps(saved, ensure_ascii=False), "gbk")
    async with running() as user:
        user.session.record(Path("earlier.jsonl"))
        await user.enter("hello")
    async with running() as user:
        for line in ("/load mine.py", "/load tools.json", f"/open {opened}"):
            await user.enter(line)
        assert user.session.toolbox.offered["note"].description == saved[0]["description"]
        await user.enter("/tool save")
        await user.click("Replace")
    again = json.loads(Path("tools.json").read_text("gbk"))
    assert [(tool["name"], tool["description"]) for tool in again] == [(t["name"], t["description"]) for t in saved]


async def test_many_tools_are_a_list_that_opens_and_says_a_common_hint_once():
    Path("shop.py").write_text("".join(f'def t{n}(x: int):\n    "Finds thing{n}."\n' for n in range(50)))
    async with running() as user:
        await user.enter("/load shop.py")
        await user.sees("shop.py:41")
        assert user.screen.count("Parameters with no description") == 1
        assert "Your tools run in" in user.screen and '"properties"' not in user.screen
        await user.click("Finds thing3.")
        await user.press("enter")
        await user.sees('"name": "t3"')
        await user.press("space")
        assert "t3" not in user.session.toolbox.offered


async def test_what_a_tool_prints_is_shown_beside_its_run(server):
    Path("t.py").write_text("def f(): print('[b]looking'); return 1")
    server.script = [calls(("f", {}))]
    async with running() as user:
        await user.enter("/load t.py")
        await user.enter("/view messages")
        await user.enter("go")
        await user.sees("Run it?")
        await user.press("ctrl+g")
        await user.sees("Done.")
        assert user.screen.count("printed: [b]looking") == 2
