"""What is around the panes: the input line, its menu, the footer, the language and the size of dialogs."""

from pathlib import Path

import pytest
from textual import events

from screen import running
from toolglass.core.conversation.settings import system_prompt
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.tui.commands.debugger import _plain_text, _with_text


def footer(user):
    return user.screen.split("\n")[-1]


async def test_the_footer_and_the_menu_follow_what_the_user_is_doing(server):
    async with running((80, 24)) as user:
        assert "f2 vendor" in footer(user) and "f1 help" in footer(user)
        await user.press("、")
        assert user.app.prompt.text == "/" and "tab complete" in footer(user)
        assert "/learn" in user.screen and "/help" in user.screen and "/adapt" not in user.screen
        await user.press("escape", "f9")
        await user.enter("go")
        assert "enter continue" in footer(user)
        await user.press("enter", "tab")
        assert "esc back to typing" in footer(user)
        await user.press("escape")
        (dropped := Path("my chat.json").resolve()).write_text("[]")
        user.app.post_message(events.Paste(f"'{dropped}' "))
        await user.press("enter")
        assert user.app.prompt.text == f"/open '{dropped}'" and len(server.received) == 1
        await user.press("enter")
        await user.sees("Opened my chat.json")


async def test_a_change_of_language_reaches_the_model_only_in_the_next_chat_and_is_remembered(server):
    async with running((80, 24)) as user:
        await user.enter("one")
        await user.enter("/lang zh")
        assert "报文" in user.screen and "并行" in user.screen and "帮助" in footer(user)
        await user.enter("two")
        await user.press("ctrl+n")
        await user.enter("three")
    before, after, fresh = (request.body for request in server.received)
    assert after["tools"] == before["tools"] != fresh["tools"] and after["messages"][:2] == before["messages"]
    assert fresh["messages"][0]["content"] == system_prompt("zh")
    async with running((80, 24)) as user:
        await user.press("up", "up")
        assert user.app.prompt.text == "two" and "报文" in user.screen


async def test_a_prompt_is_edited_as_text_in_a_box_of_its_size(server):
    async with running() as user:
        await user.enter("one")
        await user.enter("/edit 1")
        box = user.app.screen.query_one(".box").outer_size
        assert user.app.focused.text == "one" and box.height < 10 and box.width < 100
        await user.rewrite("one", 'say "two"\n')
        await user.press("ctrl+t")
        await user.sees(r'"content": "say \"two\"\n"')
        await user.press("ctrl+r")
        assert server.received[-1].body["messages"][1] == {"role": "user", "content": 'say "two"\n'}
        await user.enter("/show")
        assert "Done." in user.screen and user.app.screen.query_one(".box").outer_size.height < 10


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_only_a_message_that_is_all_text_is_edited_as_text(protocol):
    for role in ("user", "assistant"):
        (message,) = protocol.write([Text(role, "a")])
        assert _plain_text(protocol, message) == "a"
        assert [_with_text(message, "b")] == protocol.write([Text(role, "b")])
    image = {"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "image", "source": {}}]}
    others = protocol.write([Call("1", "f", "{}"), Result("1", "a")]) + protocol.write([Text("user", "\x1b")])
    assert [_plain_text(protocol, message) for message in (image, *others)] == [None] * 4
