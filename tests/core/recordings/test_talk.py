import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from support import ROOT, answers, calls, change, says
from toolglass.base.catalogue import in_language
from toolglass.core.chat.approvals import Action, Decision, Supervisor
from toolglass.core.chat.branches import change_message, go_back, repeat, rerun
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.conversation.records import ExchangeEnded, ExchangeOutcome, SideRequestStarted, ViewChanged
from toolglass.core.recordings import library
from toolglass.core.recordings.file import read_conversations
from toolglass.core.recordings.replay import Replay
from toolglass.core.recordings.talk import Talk, TalkFile, withheld_in

TURN = ["prompt", "request", "calls", "results", "request", "answer"]
PATH = Path("talk.jsonl")


def kinds(beats):
    return [beat.kind for beat in beats]


@pytest.fixture
def session(chat):
    session = chat(vendor="practice", offline=True)
    session.record(PATH)
    return session


async def correct(session, text):
    index = max(node.index for node in session.conversation.nodes if node.is_prompt)
    change_message(session.history, index, {"role": "user", "content": text}, cut=True)
    await session.proceed()


async def test_a_mistake_plays_with_its_refusal_its_diagnosis_and_the_return(session):
    await session.send("What is 6 * 7?")
    whole = list(session.conversation.messages)
    commit_mistake(session.history, "drop-result")
    await session.proceed()
    go_back(session.history)
    await session.send("What is 2 + 2?")
    talk = TalkFile(PATH)
    assert kinds(talk.beats) == [*TURN, "edit", "request", "refusal", "diagnosis", "return", *TURN]
    assert "400" in talk.beats[8].words and talk.beats[8].question.text == "What is 6 * 7?"
    assert talk.conversation_at(talk.beats[7]).last_exchange.ended is None
    assert talk.conversation_at(talk.beats[10]).messages == whole
    assert talk.take_of(talk.beats[8]) == talk.beats[6:11]
    with in_language("zh"):
        assert "拒绝" in talk.beats[8].words and "练习" in str(talk.beats[8].answered_by)


async def test_a_rerun_or_corrected_take_is_left_out_and_can_be_restored(session):
    await session.send("What is 6 * 8?")
    await correct(session, "What is 6 * 7?")
    change(session, parallel=False)
    await rerun(session)
    await repeat(session, 2)
    await session.close()
    talk = TalkFile(PATH)
    assert kinds(talk.beats) == [*TURN, "note"]
    assert [str(words) for words in talk.beats[0].changes] == ["parallel off"]
    shown = talk.conversation_at(talk.beats[-1])
    assert len(shown.exchanges) == 2 and "6 * 8" not in repr(shown.records)
    assert shown.messages == session.conversation.messages
    talk.set_cut(talk.take_of(talk.all_beats[7]), False)
    talk = TalkFile(PATH)
    assert kinds(talk.beats) == [*TURN, "rerun", *TURN[1:], "note"]
    assert talk.beats[0].changes == [] and [str(words) for words in talk.beats[6].changes] == ["parallel off"]


async def test_a_request_that_broke_off_and_was_sent_again_is_left_out(server, chat):
    server.script = [says("Hi."), answers({"error": {"message": "Busy."}}), says("Hello.")]
    session = chat()
    await session.send("Hi")
    await session.send("Again")
    assert kinds(Talk([session.conversation]).beats)[-1] == "failure"
    await session.proceed()
    assert kinds(Talk([session.conversation]).beats) == ["prompt", "request", "answer"] * 2


async def test_a_live_copy_from_a_retried_request_lacks_the_try_that_broke_off(server, chat):
    server.script = [answers({"error": {"message": "Busy."}}), answers({"error": {"message": "Busy."}}), says("Hi.")]
    session = chat()
    session.record(PATH)
    await session.send("Hi")
    await rerun(session)
    change(session, parallel=False)
    await session.proceed()
    replay = Replay(PATH)
    replay.seek(2)
    assert replay.beat.kind == "request" and len(replay.recorded.exchanges) == 3
    copy = replay.fork()
    assert kinds(Talk([copy]).all_beats) == ["prompt"] and not copy.exchanges and not copy.settings["parallel"]


async def test_a_live_copy_begins_with_the_corrected_question(session):
    await session.send("What is 6 * 8?")
    await correct(session, "What is 6 * 7?")
    await session.send("What is 2 + 2?")
    replay = Replay(PATH)
    replay.seek(99)
    assert kinds(Talk([replay.fork()]).all_beats) == TURN * 2


async def test_a_look_at_the_tools_has_every_edit_that_was_made_there(session):
    await session.send("What is 6 * 7?")
    session.conversation.apply(ViewChanged(view="tools"))
    for name in ("calculate", "get_weather"):
        session.edit_tool(name, replace(session.toolbox.tools[name], description="New words."))
    talk = Talk([session.conversation])
    assert talk.conversation_at(talk.beats[-1]).tools.edits.keys() == {"calculate", "get_weather"}


async def test_a_refused_call_is_not_captioned_as_a_run(server, chat):
    class Refuser(Supervisor):
        async def review(self, call, reason):
            return Decision(Action.REFUSE)

    server.script = [calls(("calculate", {"expression": "1+1"}))]
    session = chat(Refuser(), step=True)
    await session.send("Add")
    assert Talk([session.conversation]).beats[3].default_caption.code == "beat.call-refused"


async def test_a_beat_keeps_its_settings_and_view_and_a_glance_is_no_beat(session):
    session.conversation.apply(ViewChanged(view="tools"))
    assert not PATH.exists()
    await session.send("What is 6 * 7?")
    for at, view in [(10, "wire"), (10.5, "timeline"), (20, "diagram"), (30, "messages")]:
        session.conversation.apply(ViewChanged(view=view, at=at))
    change(session, protocol="anthropic", parallel=False)
    await session.send("What is 2 + 2?")
    replay = Replay(PATH)
    assert kinds(replay.beats) == [*TURN, "look", "look", "conversion", *TURN]
    assert [beat.view.view for beat in replay.beats[5:10]] == ["tools", "timeline", "diagram", "messages", "messages"]
    for position, expected in [(9, ("anthropic", False)), (6, ("chat", True))]:
        replay.seek(position)
        settings = replay.fork().settings
        assert (settings["protocol"], settings["parallel"]) == expected


async def test_a_side_request_plays_with_its_beat_unless_a_toggle_came_between(session):
    await session.send("What is 6 * 7?")
    for parallel in (True, False):
        change(session, parallel=parallel)
        key = session.conversation.add_side_request(SideRequestStarted(method="GET", url="/", headers={}, content=[]))
        session.conversation.apply(ExchangeEnded(exchange=key, outcome=ExchangeOutcome.OK))
    talk = TalkFile(PATH)
    shown = talk.conversation_at(talk.beats[-1])
    assert len(shown.requests) == len(shown.exchanges) + 1 and shown.settings["parallel"]


async def test_edits_only_append_and_a_joined_recording_brings_its_own(session):
    await session.send("What is 6 * 7?")
    await session.send("What is 2 + 2?")
    await session.close()
    before, demo, talk = PATH.read_bytes(), TalkFile(Path("demo")), TalkFile(PATH)
    later = [beat.chapter for beat in demo.beats[1:] if beat.opens_chapter]
    talk.set_chapter(talk.beats[0], "Sums")
    talk.set_caption(talk.beats[8], "Only JSON")
    talk.set_cut(talk.turn_of(talk.beats[0]), True)
    talk.join(demo)
    talk.set_chapter(talk.beats[6], "A real model")
    talk = TalkFile(PATH)
    assert PATH.read_bytes().startswith(before) and talk.others is None
    assert [beat.chapter for beat in talk.beats if beat.opens_chapter] == ["Sums", "A real model", *later]
    assert talk.beats[2].words == "Only JSON"
    assert [beat.words for beat in talk.beats[6:]] == [beat.words for beat in demo.beats]
    assert "practice" in str(talk.beats[0].answered_by) and talk.beats[6].answered_by == demo.beats[0].answered_by
    assert "6 * 7" in json.dumps(talk.conversation_at(talk.beats[1]).last_exchange.body)
    assert [entry.title for entry in library.summaries(Path())] == ["What is 6 * 7?"]


@pytest.mark.parametrize("name", ["version-1", "version-2", "version-2-watched"])
def test_a_released_recording_plays_to_its_end_with_its_captions(name):
    for recorded in read_conversations(ROOT / f"tests/data/{name}.jsonl"):
        talk = Talk([recorded])
        assert talk.conversation_at(talk.beats[-1]).messages == recorded.messages
        assert {talk.opening, *(beat.caption for beat in talk.beats)} >= set(recorded.captions.values())


@pytest.mark.parametrize("seed", range(4))
async def test_however_it_is_cut_each_beat_has_the_history_and_the_bytes_that_it_had(session, seed):
    chance = random.Random(seed)
    await session.send("What is 1 + 1?")
    for number in range(8):
        action = chance.choice(["send", "rerun", "correct", "break", "protocol"])
        if action == "rerun":
            await rerun(session)
        elif action == "correct":
            await correct(session, f"What is {number} * 3?")
        elif action == "break":
            commit_mistake(session.history, chance.choice(["drop-result", "tool-lies", "interleave"]))
            await session.proceed()
            go_back(session.history)
        elif action == "protocol":
            change(session, protocol=chance.choice(["chat", "responses", "anthropic"]))
        else:
            await session.send(f"What is {number} + 2?")
    await session.close()
    talk = TalkFile(PATH)
    assert len({beat.key for beat in talk.all_beats}) == len(talk.all_beats)
    for _ in range(4):
        for beat, shown in talk.walk():
            path = beat.recorded.path_to(beat.head)
            assert shown.messages == [item.record.message for item in path if item.record.type == "message"]
        assert all(sent.content == beat.recorded.items[sent.record.id].content for sent in shown.exchanges)
        replay = Replay(PATH)
        replay.seek(chance.randint(1, len(replay.beats)))
        copy = replay.fork()
        assert copy.messages == replay.conversation.messages
        assert withheld_in(copy) >= replay.beat.withheld & copy.items.keys()
        talk.set_cut(chance.sample(talk.all_beats, len(talk.all_beats) // 2), chance.random() < 0.6)
