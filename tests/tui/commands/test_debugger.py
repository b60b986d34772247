import json
from pathlib import Path

from screen import running
from support import calls, says

SUM = "What is 6 * 7?"


async def test_step_mode_pauses_before_each_request_and_before_tools():
    async with running() as user:
        await user.press("f9")
        await user.enter(SUM)
        await user.sees("Nothing has been sent yet")
        assert not user.session.conversation.exchanges
        await user.press("enter")
        await user.sees("The model has only written JSON. Nothing has run yet.")
        assert not user.session.conversation.runs
        await user.enter("/args")
        await user.rewrite("6 * 7", "100 + 1")
        await user.press("ctrl+s")
        await user.sees("Nothing has been sent yet")
        await user.press("enter")
        await user.sees("101")


async def test_an_edit_is_checked_while_typing_makes_a_branch_and_is_never_forbidden():
    async with running() as user:
        await user.enter(SUM)
        healthy, call_id = list(user.messages), user.messages[3]["tool_call_id"]
        await user.enter("/edit 3")
        await user.rewrite('"role"', "role")
        await user.press("ctrl+r")
        await user.sees("Not JSON yet")
        await user.rewrite("role", '"role"')
        await user.rewrite(call_id, "wrong")
        await user.sees("missing-result")
        await user.press("ctrl+r")
        await user.sees("400")
        await user.sees("orphan-result")
        await user.enter("/branches")
        await user.press("up", "enter")
        assert user.messages == healthy


async def test_editing_a_call_runs_it_afresh():
    async with running() as user:
        await user.enter(SUM)
        await user.enter("/edit 2")
        await user.rewrite("6 * 7", "8 * 9")
        await user.press("ctrl+r")
        assert len(user.messages) == 5 and "72" in user.messages[-1]["content"]


async def test_a_result_deleted_on_purpose_is_not_put_back():
    async with running() as user:
        await user.enter(SUM)
        await user.enter("/edit delete 3")
        await user.press("enter", "ctrl+r")
        await user.enter("And now?")
        await user.sees("missing-result")
        assert [exchange.ended.status for exchange in user.session.conversation.exchanges] == [200, 200, 400, 400, 400]


async def test_break_shows_the_real_answer_and_one_key_returns():
    async with running() as user:
        await user.enter(SUM)
        healthy = list(user.messages)
        await user.enter("/break drop-assistant")
        await user.sees("orphan-result")
        await user.sees("400")
        await user.press("ctrl+y")
        assert user.messages == healthy


async def test_repeat_sends_the_same_bytes_and_counts_the_answers(server):
    one = calls(("calculate", {"expression": "1"}))
    server.script = [says("No."), one, says("No."), one, calls(("calculate", '{"expression":"1"}'))]
    async with running() as user:
        await user.enter("go")
        await user.enter("/repeat 4")
        await user.sees("3/4 calculate")
        assert len({request.content for request in server.received}) == 1 and not user.session.conversation.runs


async def test_an_edited_description_is_rerun_and_shown_beside_the_old_outcome(server):
    server.script = [says("I cannot know."), calls(("calculate", {"expression": "2"}))]
    async with running() as user:
        await user.enter("go")
        await user.enter("/describe calculate")
        await user.rewrite("Work out", "ALWAYS work out")
        await user.press("ctrl+r")
        await user.settle()
        assert server.received[1].body["tools"][0]["function"]["description"].startswith("ALWAYS")
        assert any("I cannot know" in row and "calculate {" in row for row in user.app.panes.panel.text.split("\n"))
        await user.enter("/tool save mine.json")
        assert "ALWAYS" in Path("mine.json").read_text()
        await user.enter("/tool revert calculate")
        assert "ALWAYS" not in user.screen


async def test_a_tool_runs_alone_from_a_form():
    async with running() as user:
        await user.enter("/tool run calculate")
        await user.enter("12 * 12")
        await user.sees('"result": 144')
        assert not user.messages


async def test_own_code_waits_for_a_deliberate_yes(server):
    Path("tools.py").write_text('def touch():\n    "Leave a mark."\n    open("mark", "w").close()\n    return "done"\n')
    server.script = [calls(("touch", {}))]
    async with running() as user:
        await user.enter("/load tools.py")
        await user.enter("go")
        await user.press("enter")
        await user.sees("Run it?")
        assert not Path("mark").exists()
        await user.press("ctrl+g")
        await user.sees("Done.")
        assert Path("mark").exists()


async def test_a_captured_request_is_ready_to_resend_and_asks_for_results(server):
    tool = {
        "type": "function",
        "function": {"name": "lookup", "description": "Look it up.", "parameters": {"type": "object"}},
    }
    body = {"model": "theirs", "messages": [{"role": "user", "content": "Hi"}], "tools": [tool], "temperature": 0.2}
    Path("request.json").write_text(json.dumps(body | {"parallel_tool_calls": False}))
    server.script = [calls(("lookup", {}))]
    async with running() as user:
        await user.enter("/open request.json")
        assert not server.received
        await user.press("ctrl+r")
        await user.sees("yours to type")
        await user.enter("/result 42")
        await user.sees("Done.")
        sent = server.received[0].body
        assert sent | body == sent and sent["parallel_tool_calls"] is False
        assert server.received[1].body["messages"][-1]["content"] == "42"
