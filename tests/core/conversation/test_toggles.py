from itertools import pairwise

import pytest

from support import change, edit_tool
from toolglass.base.catalogue import in_language
from toolglass.core.conversation.toggles import changed_toggles
from toolglass.core.protocols import PROTOCOLS


def told(session):
    return [list(map(str, changed_toggles(*two))) for two in pairwise([None, *session.conversation.exchanges])]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_each_change_is_told_once_on_the_request_that_carried_it(chat, protocol):
    session = chat(offline=True, protocol=protocol)
    await session.send("hello")
    changes = {
        "parallel off": {"parallel": False},
        "strict on": {"strict": True},
        "tool_choice none": {"tool_choice": "none"},
        "system prompt changed": {"system": "Be brief."},
        "temperature 0.5": {"extra_body": {"temperature": 0.5}},
        "temperature default": {"extra_body": {}},
    }
    for values in changes.values():
        change(session, **values)
        await session.send("hello")
    edit_tool(session, "calculate", description="Sums.")
    edit_tool(session, "get_weather", enabled=False)
    await session.send("hello")
    assert told(session) == [[], *([words] for words in changes), ["get_weather off", "calculate edited"]]
    with in_language("zh"):
        assert told(session)[-1] == ["关闭 get_weather", "修改了 calculate"]


async def test_another_protocols_spelling_is_no_change_of_a_toggle(chat):
    session = chat(offline=True, parallel=False)
    for protocol in ("chat", "anthropic", "responses", "chat"):
        change(session, protocol=protocol)
        await session.send("hello")
    assert told(session) == [["parallel off"], ["protocol anthropic"], ["protocol responses"], ["protocol chat"]]


async def test_it_tells_what_was_sent_when_a_forced_choice_is_let_go(chat):
    session = chat(offline=True, tool_choice="required")
    await session.send("What is 6 * 7?")
    assert told(session) == [["tool_choice required"], ["tool_choice auto"]]
