import json
import threading
from pathlib import Path

import pytest
from textual import events

from screen import running
from support import KEY, Canned, answers, calls, event, says, until
from toolglass.tui.commands import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_a_handler(name):
    assert COMMANDS[name].handler.__name__.rstrip("_") == name.split()[-1].replace("-", "_")


async def test_a_newcomer_clicks_an_example_and_watches_the_round_trip():
    async with running() as user:
        await user.sees("not a language model")
        await user.click("What is 1234 * 5678?")
        for text in (
            "request 1 sent messages 0-1",
            "calculate run on this machine",
            "7006652",
            "request 2 sent messages 0-3",
        ):
            await user.sees(text)
        await user.sees('"arguments": "{\\"expression\\"')


@pytest.mark.parametrize(("keys", "calls_per_reply"), [((), [2]), (("f4",), [1, 1])])
async def test_the_parallel_toggle_changes_the_replies(keys, calls_per_reply):
    async with running((80, 24), offline=True, lang="zh") as user:
        await user.press(*keys)
        await user.enter("成都和广州哪边更暖和？")
        assert [len(m["tool_calls"]) for m in user.messages if m.get("tool_calls")] == calls_per_reply
        await user.sees("广州更暖和")
        await user.enter("/view timeline")
        first, second = (row.index("█") for row in user.screen.split("\n") if "get_weather" in row and "█" in row)
        assert (abs(first - second) <= row_slack(user)) == (not keys)


def row_slack(user):
    """Half the first tool's bar: bars that start within it overlap."""
    return next(row.count("█") for row in user.screen.split("\n") if "get_weather" in row and "█" in row) - 1


async def test_arguments_appear_as_they_stream_and_escape_stops_them(server):
    release = threading.Event()
    fragment = {"index": 0, "id": "a", "function": {"name": "calculate", "arguments": '{"expression": "12'}}
    server.script = [Canned([event({"tool_calls": [fragment]}), release])]
    async with running() as user:
        await user.enter("go", wait=False)
        await user.sees('"{\\"expression\\": \\"12"')
        await user.enter("typed meanwhile", wait=False)
        await user.sees("still running")
        assert user.app.prompt.text == "typed meanwhile"
        await user.press("escape")
        release.set()
        await user.sees("Cancelled")
        assert user.messages[-1] == {"role": "user", "content": "go"}


async def test_the_panes_follow_the_end_unless_scrolled_up(server):
    release = threading.Event()
    lines = [event({"content": f"paragraph {n}\n\n"}) for n in range(120)]
    server.script = [Canned([*lines[:60], release, *lines[60:], event({}, "stop")])]
    async with running() as user:
        await user.enter("go", wait=False)
        await until(lambda: "paragraph 59" in user.app.panes.chat.text)
        await user.press("pageup", wait=False)
        await user.sees("↓ end")
        before = user.app.panes.chat.text.split("\n")[1:-1]
        release.set()
        await user.settle()
        assert [row[:30] for row in user.app.panes.chat.text.split("\n")[1:-1]] == [row[:30] for row in before]
        await user.click("↓ end")
        assert "paragraph 119" in user.app.panes.chat.text


async def test_selecting_a_call_marks_it_and_its_result_in_both_panes():
    async with running(offline=True) as user:
        await user.enter("Warmer now: Beijing or Oslo?")
        await user.click("get_weather Oslo")
        marked = "\n".join(row for row in user.app.panes.panel.text.split("\n") if row[1] == "▏")
        assert marked.count(user.messages[2]["tool_calls"][1]["id"]) == 2 and "Beijing" not in marked
        await user.press("c")
        assert json.loads(user.app.clipboard)["name"] == "get_weather"


async def test_any_node_can_be_copied_even_one_that_shares_its_line():
    async with running() as user:
        await user.enter("What is 6 * 7?")
        await user.click('"function": {"name"')
        await user.press("right", "right", "c")
        await user.sees(".arguments")
        assert user.app.clipboard == '{"expression": "6 * 7"}'


async def test_a_long_value_folds_unfolds_and_opens(server):
    server.script = [says("start " + "filler " * 300 + "MIDDLE " + "filler " * 300 + "end")]
    async with running() as user:
        await user.enter("go")
        assert "MIDDLE" not in user.app.panes.panel.text
        await user.click("more ⋯")
        assert "MIDDLE" in user.app.panes.panel.text
        await user.enter("/show")
        await user.sees("4,216 characters")


async def test_reasoning_is_folded_until_clicked(server):
    server.script = [Canned([event({"reasoning_content": "x " * 1000 + "PRIVATE" + " x" * 1000}), *says("Hi").chunks])]
    async with running() as user:
        await user.enter("go")
        assert "PRIVATE" not in user.screen
        await user.click("▸ reasoning")
        await user.sees("PRIVATE")


async def test_an_error_shows_the_vendors_words_and_retry_keeps_the_message(server):
    server.script = [answers({"error": {"message": f"Incorrect key: {KEY}"}}, 401)]
    async with running() as user:
        await user.enter("hello")
        await user.sees("401: Incorrect key: [key hidden]")
        await user.press("ctrl+r")
        await user.sees("Done.")
        assert server.received[0].content == server.received[1].content


async def test_an_unreachable_weather_service_suggests_offline():
    async with running() as user:
        await user.enter("What's the weather in Oslo?")
        await user.click("[/offline]")
        await user.press("ctrl+r")
        await user.sees("7.2")


async def test_new_lines_pastes_history_and_completion(server):
    async with running() as user:
        await user.type("one\\")
        await user.press("enter")
        await user.type("two")
        await user.press("ctrl+j")
        user.app.post_message(events.Paste("three\r\nfour\x1b[2J\n"))
        await user.settle()
        assert not server.received
        await user.press("enter")
        assert user.messages[1]["content"] == "one\ntwo\nthree\nfour\\u001b[2J"
        await user.press("up")
        assert user.app.prompt.text.startswith("one\ntwo")
        await user.press("down")
        await user.type("/tool-ch")
        await user.press("tab")
        await user.type("req")
        await user.press("tab", "enter")
        assert user.session.settings.tool_choice == "required"


async def test_opening_a_chat_while_browsing_the_history_starts_it_afresh():
    Path("empty.json").write_text("[]")
    async with running() as user:
        await user.enter("hello")
        await user.press("up")
        user.app.command("/open empty.json")
        await user.sees("Opened empty.json")
        await user.press("up", "down", "!")
        assert user.app.prompt.text == "hello!"


async def test_toggles_work_by_click_and_reach_the_request(server):
    async with running() as user:
        await user.click("parallel")
        await user.click("tool_choice")
        await user.click("it must not call")
        await user.click("Tools")
        await user.click("● on calculate")
        await user.enter("/system Be brief.")
        await user.enter("go")
        body = server.received[0].body
        assert (body["parallel_tool_calls"], body["tool_choice"], len(body["tools"])) == (False, "none", 1)
        assert body["messages"][0]["content"] == "Be brief."


async def test_wire_shows_masked_headers_changes_and_chunks(server):
    server.script = [calls(("calculate", {"expression": "1+1"}))]
    async with running((160, 70)) as user:
        await user.enter("go")
        await user.press("ctrl+t")
        for text in (
            f"POST {server.url}/chat/completions",
            "Bearer ••••",
            "2 messages added: assistant, tool",
            "data: [DONE]",
        ):
            await user.sees(text)


async def test_a_vendor_with_no_key_names_its_variable_and_takes_a_pasted_one():
    async with running() as user:
        await user.enter("/vendor deepseek")
        await user.enter("hello")
        await user.sees("Set DEEPSEEK_API_KEY")
        assert user.app.prompt.text == "hello"
        await user.press("ctrl+u")
        for key, saved in (("enter", False), ("ctrl+s", True)):
            await user.enter("/key")
            await user.type("sk-pasted-secret")
            assert "pasted" not in user.screen
            await user.press(key)
            assert user.session.vendor.ready and user.session.config.home.keys.exists() == saved


async def test_the_model_picker_searches_the_list_and_takes_a_typed_id(server):
    server.otherwise = lambda request: answers({"data": [{"id": "big-one"}, {"id": "small-one"}]})
    async with running() as user:
        for typed, chosen in (("small", "small-one"), ("unlisted", "unlisted")):
            await user.enter("/model")
            await user.sees("big-one")
            await user.enter(typed)
            assert user.session.settings.model == chosen


async def test_one_chat_goes_on_across_three_protocols_and_compare_aligns_them():
    async with running((200, 70), thinking=True) as user:
        for protocol, number in (("chat", 11), ("anthropic", 12), ("responses", 13), ("chat", 14)):
            await user.enter(f"/protocol {protocol}")
            await user.enter(f"What is {number} * {number}?")
            assert str(number * number) in user.session.conversation.nodes[-1].text
        await user.sees("lost: reasoning")
        assert sum(message["role"] == "tool" for message in user.messages) == 4
        await user.enter("/compare")
        assert any('"role": "tool"' in row and '"role": "user"' in row for row in user.screen.split("\n"))


HOSTILE = "[/x][bold]\x1b[2J\x1b]52;c;AAAA\x07\x9b31m\u202e\u2066\ud83d\r\x00&#x202e;"


async def test_hostile_text_stays_text_on_every_screen(server):
    schema = {"type": "object", "properties": {HOSTILE: {"type": "string", "description": HOSTILE, "enum": [HOSTILE]}}}
    Path("tools.json").write_text(
        json.dumps([{"name": "mine", "description": HOSTILE, "parameters": schema, "result": HOSTILE}])
    )
    server.script = [
        calls(
            (HOSTILE, HOSTILE),
            ("mine", {HOSTILE: HOSTILE}),
            content=f"```{HOSTILE}\n{HOSTILE}\n```\n[a]({HOSTILE})",
            reasoning_content=HOSTILE,
        ),
        Canned([event({"content": HOSTILE, HOSTILE: HOSTILE}, HOSTILE)], 200, {"x-request-id": "[/x]"}),
        answers({"error": HOSTILE}, 400),
        answers({"data": [{"id": HOSTILE}]}),
    ]
    async with running(model=HOSTILE, system=HOSTILE) as user:
        await user.enter("/load tools.json")
        await user.session.send(HOSTILE)
        await user.session.send("again")
        await user.sees("[/x][bold]\\u001b")
        views = [f"/view {name}" for name in ("messages", "wire", "timeline", "tools", "compare", "diagram")]
        for command in (
            *views,
            "/fold",
            "/model",
            "/show",
            "/edit 2",
            "/describe mine",
            "/tool run mine",
            "/system",
            "/open",
            "/present",
        ):
            await user.enter(command)
            assert all(c.isprintable() or c in "\n\xa0" for c in user.screen), command
            await user.press("escape")
        await user.press("up", "up", "up")
        assert user.app.is_running


async def test_a_second_ctrl_c_quits():
    async with running() as user:
        await user.press("ctrl+c")
        await user.sees("again to quit")
        await user.press("ctrl+c", wait=False)
        await until(lambda: user.app.return_code == 0)
