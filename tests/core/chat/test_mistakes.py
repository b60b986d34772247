import json

import pytest

from support import answers, calls, change
from toolglass.base.errors import InputError
from toolglass.core.chat.mistakes import MISTAKES, commit_mistake
from toolglass.core.conversation.entries import Note
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.parts import Result

FINDINGS = {
    "drop-result": ["missing-result"],
    "drop-assistant": ["orphan-result"],
    "corrupt-id": ["missing-result", "orphan-result"],
    "interleave": ["result-out-of-order"],
    "strip-reasoning": ["missing-reasoning"],
    "python-repr": ["python-repr"],
    "escape-unicode": ["escaped-unicode"],
    "tool-fails": [],
    "tool-lies": [],
}
REFUSED = list(FINDINGS)[:5]


def notes(session, *kinds):
    return [i.record.code for i in session.conversation.path if isinstance(i, Note) and i.record.kind in kinds]


def results(session):
    return [part for node in session.conversation.nodes for part in node.parts if isinstance(part, Result)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_each_mistake_gets_the_practice_vendors_answer_and_the_doctors_finding(chat, protocol):
    session = chat(offline=True, protocol=protocol, thinking=True)
    await session.send("北京和上海的天气")
    conversation = session.conversation
    healthy, messages = conversation.head, json.dumps(conversation.messages)
    for name in MISTAKES:
        commit_mistake(session.history, name)
        await session.proceed()
        assert conversation.exchanges[-1].ended.status == (400 if name in REFUSED else 200), name
        assert notes(session, "edit") == [name]
        assert set(notes(session, "error", "warning")) == set(FINDINGS[name])
        session.history.check_out(healthy)
        assert json.dumps(conversation.messages) == messages


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("prompt", ["北京的天气", "北京和上海的天气"])
async def test_the_broken_history_reaches_the_server_unrepaired(server, chat, tmp_path, protocol, prompt):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.toml").write_text(f'[vendors.picky]\nlike = "deepseek"\nurl = "{server.url}"')
    server.otherwise = lambda _: answers({"error": {"message": "No."}}, 400)
    session = chat(offline=True, protocol=protocol, thinking=True)
    await session.send(prompt)
    change(session, vendor="picky", protocol=protocol)  # its traits would put the reasoning back
    conversation, sent = session.conversation, set()
    healthy, runs = conversation.head, len(conversation.runs)
    for name in MISTAKES:
        commit_mistake(session.history, name)
        broken = json.dumps(conversation.messages)
        await session.proceed()
        assert json.dumps(server.received[-1].body[session.setup.protocol.history_field]) == broken, name
        assert set(notes(session, "error", "warning")) == set(FINDINGS[name]), name
        sent.add(broken)
        session.history.check_out(healthy)
    assert (len(sent), len(conversation.runs)) == (len(MISTAKES), runs)


async def test_only_the_latest_round_is_broken_and_what_followed_it_is_left_behind(chat):
    session = chat(offline=True)
    for prompt in ("What is 2 + 3?", "What is 6 * 7?", "Hello"):
        await session.send(prompt)
    commit_mistake(session.history, "tool-lies")
    assert [json.loads(result.content)["result"] for result in results(session)] == [5, 72]
    assert session.conversation.messages[-1]["role"] == "tool"


@pytest.mark.parametrize(
    ("truth", "lie"),
    [
        ('{"city": "Oslo 1", "temperature": 7.2}', '{"city": "Oslo 1", "temperature": 37.2}'),
        ('{"open": true, "stock": [1]}', '{"open": false, "stock": [31]}'),
        ("It costs 12 euros.", "It costs 912 euros."),
        ("Shipped.", "Nothing was found."),
    ],
)
async def test_any_result_can_be_falsified_and_keeps_its_other_fields(server, chat, truth, lie):
    server.script = [calls(("calculate", {"expression": "1"}))]
    session = chat()
    await session.send("Go")
    *earlier, result, _ = session.conversation.messages
    session.history.rewrite([*earlier, result | {"content": truth, "name": "kept"}], "Edited.")
    commit_mistake(session.history, "tool-lies")
    assert session.conversation.messages[-1] == result | {"content": lie, "name": "kept"}


async def test_a_failure_is_flagged_in_anthropics_way(chat):
    session = chat(offline=True, protocol="anthropic")
    await session.send("What is 2 + 3?")
    commit_mistake(session.history, "tool-fails")
    [block] = session.conversation.messages[-1]["content"]
    assert block["is_error"] is True
    assert "503" in json.loads(block["content"])["error"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_with_nothing_to_break_the_way_out_is_given_and_nothing_changes(chat, protocol):
    session = chat(offline=True, protocol=protocol)

    def refused(name, words):
        records = len(session.conversation.records)
        with pytest.raises(InputError, match=words):
            commit_mistake(session.history, name)
        assert len(session.conversation.records) == records

    refused("drop-result", "First ask something that needs a tool")
    await session.send("What is 2 + 3?")
    refused("drop-everything", "drop-result, drop-assistant")
    refused("strip-reasoning", "Turn thinking on")
    refused("escape-unicode", "plain ASCII")
    commit_mistake(session.history, "tool-fails")
    refused("tool-lies", "something that succeeds")
    refused("tool-fails", "something that succeeds")
    commit_mistake(session.history, "python-repr")
    refused("python-repr", "no JSON object")
    commit_mistake(session.history, "corrupt-id")
    refused("interleave", "healthy branch")


def test_every_mistake_is_explained_in_both_languages():
    assert list(MISTAKES) == list(FINDINGS)
    for mistake in MISTAKES.values():
        assert mistake.title.text("en").isascii() and not mistake.title.text("zh").isascii()
        assert "strict" in mistake.explanation.text("en").lower() or "DeepSeek" in mistake.explanation.text("en")
        assert "200" in mistake.explanation.text("zh")
