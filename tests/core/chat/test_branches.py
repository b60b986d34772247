import json

import pytest

from support import change
from toolglass.core.chat.branches import change_message
from toolglass.core.doctor.examine import examine_request
from toolglass.core.protocols import PROTOCOLS

TWO = "Warmer now: Beijing or Oslo?"


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.parametrize("run_tools", [False, True])
async def test_running_from_an_edited_call_obeys_no_run_and_leaves_a_sound_history(chat, protocol, changed, run_tools):
    session = chat(offline=True, protocol=protocol)
    await session.send(TWO)
    change(session, run_tools=run_tools)
    conversation = session.conversation
    last_call = [node for node in conversation.nodes if node.from_model and node.pairs][-1]
    text = json.dumps(last_call.record.message)
    change_message(
        session.history, last_call.index, json.loads(text.replace("Oslo", "Lima") if changed else text), cut=True
    )
    assert await session.proceed()
    assert (len(conversation.runs), len(conversation.exchanges)) == ((4, 3) if run_tools else (2, 2))
    assert await session.send("hello")
    last = conversation.exchanges[-1]
    assert examine_request(last.body, last.protocol) == []


async def test_deleting_one_call_of_a_reply_in_several_messages_runs_the_others(chat):
    session = chat(offline=True, protocol="responses")
    await session.send(TWO)
    change_message(session.history, 2, None, cut=True)
    assert await session.proceed() and all(e.ended.status == 200 for e in session.conversation.exchanges)


async def test_an_edit_from_1_to_true_is_kept(server, chat):
    session = chat()
    await session.send("go")
    for value in (1, True):
        change_message(session.history, 1, {"role": "user", "content": "go", "odd": value}, cut=True)
        await session.proceed()
    assert b'"odd":1}' in server.received[1].content and b'"odd":true}' in server.received[2].content
