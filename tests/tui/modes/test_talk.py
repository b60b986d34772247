import asyncio
import threading
from pathlib import Path

import pytest

from screen import running
from support import ROOT, Canned, answers, calls, change, event, says, until
from toolglass.base.catalogue import in_language
from toolglass.core.chat.approvals import Reason
from toolglass.core.chat.branches import go_back
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.conversation.beats import BeatKind
from toolglass.core.conversation.records import ViewChanged
from toolglass.core.recordings.file import read_conversations
from toolglass.core.recordings.library import summaries
from toolglass.core.recordings.talk import Talk, TalkFile
from toolglass.tui.draw.embedded import embedded_pieces
from toolglass.tui.slides.slide import slide_lines, slide_of
from toolglass.tui.views.compare import CompareView
from toolglass.tui.views.feed import RecordedFeed
from toolglass.tui.views.view import Scene

STRAY = (".", "b", "escape", "f5", "tab", "enter")


def text_of(talk, beat, width=78, height=23):
    lines = slide_lines(slide_of(talk, beat), width, height)
    assert len(lines) == height
    return "\n".join("".join(span.text for span in line.spans) for line in lines).replace("\xa0", " ")


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_any_beat_is_a_slide_with_its_question_its_json_and_no_other_turn(chat, protocol):
    session = chat(vendor="practice", offline=True, protocol=protocol)
    await session.send("What is 6 * 7?")
    change(session, parallel=False)
    await session.send("What is the weather in Oslo?")
    for mistake in ("drop-result", "tool-lies"):
        commit_mistake(session.history, mistake)
        await session.proceed()
        go_back(session.history)
    talk = Talk([session.conversation])
    slides = [text_of(talk, beat) for beat in talk.beats[6:]]
    assert all("❯ What is the weather in Oslo?" in slide and "6 * 7" not in slide for slide in slides)
    assert ["parallel off" in slide for slide in slides[:3]] == [True, True, False]
    assert "earlier messages" in slides[1] and '"name": "get_weather"' in slides[2] and "7.2" not in slides[2]
    assert "7.2°C" in slides[3] and "HTTP 400" in slides[8] and "missing-result" in slides[9]
    assert "7.2°C → 37.2°C" in slides[-2]
    with in_language("zh"):
        assert "本程序" in text_of(talk, talk.beats[1]) and "练习规则" in text_of(talk, talk.beats[1])


@pytest.mark.parametrize("name", ["version-1", "version-2", "version-2-watched"])
def test_a_released_recording_has_a_slide_for_every_beat_even_on_a_tiny_screen(name):
    talk = Talk(read_conversations(ROOT / f"tests/data/{name}.jsonl"))
    for beat in [None, *talk.beats]:
        assert "REPLAY" in text_of(talk, beat, 20, 6)


async def test_a_talk_is_rehearsed_cut_and_given_with_a_clicker_whatever_else_it_sends():
    async with running((80, 24), offline=True) as user:
        await user.enter("/view wire")
        await user.enter("/view messages")
        assert not user.session.recorder.path.exists()
        await user.enter("What is 5 + 5?")
        await user.enter("What is 6 * 7?")
        await user.enter("/caption It is 42")
        await user.enter("/view timeline")
        await user.enter("/beats")
        await user.press("u", "h")
        await user.enter("Sums")
        await user.sees("7 of 13 beats play")
        await user.press("a")
        await user.sees("Append a recording")
        await user.enter("nowhere.jsonl")
        await user.sees("✗")
        await user.press("escape", "f10")
        replay = user.app.mode.replay
        replay.speed = 1000
        await user.press(*["pagedown"] * 6)
        assert all(text in user.screen for text in ("Sums", "❯ What is 6 * 7?", "It is 42"))
        answer = user.screen
        await user.press(*STRAY, "pagedown")
        await user.sees("Timeline")
        await user.press(*STRAY)
        await user.click("calculate", times=2)
        assert len(user.app.screen_stack) == 2
        await user.press("pageup")
        assert user.screen == answer and len(TalkFile(replay.path).beats) == 7


async def test_going_live_takes_the_settings_of_the_beat_and_gives_them_back(chat):
    session = chat(vendor="practice", offline=True, protocol="anthropic", parallel=False)
    session.record(path := Path("talk.jsonl"))
    await session.send("What is 6 * 7?")
    change(session, protocol="responses", parallel=True, strict=True)
    await session.send("What is 2 + 2?")
    async with running(offline=True) as user:
        own = user.session.settings
        await user.enter(f"/replay {path}")
        user.app.mode.seek(6)
        await user.press("ctrl+l")
        live = user.session.settings
        assert (live.protocol, live.parallel, live.strict) == ("anthropic", False, False)
        assert [entry.copy for entry in summaries(user.session.config.home.recordings)] == [True]
        await user.press("ctrl+l", "ctrl+o")
        await user.sees("(copy) What is 6 * 7?")
        assert user.session.settings == own


async def test_a_cut_turn_stays_off_the_projector_and_going_live_says_what_it_keeps(server, chat):
    session = chat(vendor="practice", offline=True, protocol="anthropic")
    session.record(path := Path("talk.jsonl"))
    await session.send("What is 5550199 + 1?")
    await session.send("What is 6 * 7?")
    await session.close()
    talk = TalkFile(path)
    talk.set_cut(talk.turn_of(talk.beats[0]), True)
    async with running((160, 150)) as user:
        for line in (f"/replay {path}", "/present", "/turn 2"):
            await user.enter(line)
        user.app.mode.replay.speed = 1000
        for view in ("timeline", "diagram", "compare"):
            await user.enter(f"/view {view}")
            await user.press("pagedown")
            await user.sees("[cut]")
            assert "5550199" not in user.screen and "5550200" not in user.screen
        assert "6 * 7" in user.app.scene.conversation.runs[-1].record.arguments
        await user.press("f10")
        await user.sees("5550199")
        await user.press("ctrl+l")
        await user.sees("not known to speak")
        await user.press("ctrl+g")
        await user.sees("Done.")
        assert [request.path for request in server.received] == ["/v1/chat/completions"]
        await user.press("ctrl+s")
        await user.press("enter")
        await user.sees("4 earlier messages")
        assert "a turn that you cut" in user.app.notice[0] and "5550199" in Path("suite.toml").read_text()


async def test_going_live_on_a_custom_server_takes_a_protocol_in_which_it_has_answered(server, chat):
    reply = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hello."}]}
    server.script = [answers(reply | {"stop_reason": "end_turn"})]
    session = chat(protocol="anthropic")
    session.record(path := Path("talk.jsonl"))
    await session.send("Hi")
    await session.close()
    async with running() as user:
        await user.enter(f"/replay {path}")
        user.app.mode.seek(3)
        await user.press("ctrl+l")
        assert user.session.settings.protocol == "anthropic" and "not known" not in user.app.notice[0]


async def test_a_live_slide_shows_neither_a_cut_turn_nor_a_cancelled_try(server):
    server.script = [says("Noted."), Canned([event({"content": "Abandoned"}), held := threading.Event()])]
    async with running((80, 24)) as user:
        await user.enter("My secret")
        sending = asyncio.create_task(user.session.send("Go on"))
        await until(lambda: len(server.received) == 2)
        await user.session.cancel()
        await asyncio.wait([sending])
        held.set()
        await user.press("ctrl+r")
        await user.enter("/present")
        await user.enter("/replay")
        mode = user.app.mode
        mode.replay.talk.set_cut(mode.replay.talk.turn_of(mode.replay.beats[0]), True)
        mode.seek(2, afresh=True)
        assert mode.replay.beat.kind == "request"
        await user.press("ctrl+l")
        assert "Go on" in user.screen and "Cancelled" not in user.screen and "secret" not in user.screen
        assert len(user.session.conversation.exchanges) == 1 and user.app.stage.slide.beat.withheld


async def test_the_list_of_calls_lacks_a_result_that_was_dropped(server, chat):
    server.script = [calls(("calculate", {"expression": "111*7"}))]
    session = chat()
    await session.send("Multiply")
    commit_mistake(session.history, "drop-result")
    await session.proceed()
    talk = Talk([session.conversation])
    whole, broken = (text_of(talk, beat) for beat in talk.beats if beat.kind == "answer")
    assert "777" in whole and "111*7" in broken and "777" not in broken


async def test_page_down_continues_a_live_step_but_never_approves_the_users_code(server):
    Path("mine.py").write_text('def wipe() -> str:\n    """Wipe it."""\n    return "wiped"\n')
    server.script = [calls(("calculate", {"expression": "1+1"})), calls(("wipe", {}))]
    async with running((80, 24), step=True) as user:
        await user.enter("/load mine.py")
        await user.press("f10", "f4")
        await user.sees("parallel\xa0off")
        await user.enter("Go")
        for _ in range(3):
            pause = user.app.pauses.current
            assert pause.reason is Reason.STEP
            await user.press(*STRAY[:-1], "pagedown")
            assert user.app.pauses.current is not pause and not user.app.prompt.text
        await user.press("pagedown", "pagedown")
        assert user.app.pauses.current.reason is Reason.APPROVE and len(server.received) == 2


async def test_each_slide_says_what_is_true_of_its_own_beat(chat):
    first, second = chat(vendor="practice", offline=True, parallel=False), chat(vendor="practice", lang="zh")
    await first.send("What is the weather in Oslo and Rome?")
    change(first, parallel=True)
    await first.send("Weather in Kathmandu, Cambridge and Boise?")
    for at, view in enumerate(["compare", "tools"]):
        first.conversation.apply(ViewChanged(view=view, at=10 * at))
    await second.send("What is 6 * 7?")
    with in_language("en"):
        talk = Talk([first.conversation, second.conversation])
        slides = {kind: [text_of(talk, b) for b in talk.beats if b.kind == kind] for kind in BeatKind}
        looks = [beat for beat in talk.beats if beat.kind == "look"]
        assert "two protocols" in looks[0].words and "tools" in looks[1].words
        (header,) = CompareView(Scene(RecordedFeed(first.conversation, {}))).header(70)
        assert "differs" in "".join(span.text for span in header.spans)
    assert ["Nothing has run yet" in slide for slide in slides["calls"]] == [True, False, True, True]
    assert slides["results"][2].count('{\\"error\\": \\"There is no offline') == 2
    assert "a new conversation" in slides["prompt"][2] and "edited" not in slides["prompt"][2]
    assert len({beat.take for beat in talk.beats if beat.turn == 2 and beat.kind in ("answer", "look")}) == 3


async def test_on_stage_no_key_runs_the_talk_away_or_spoils_a_question(chat):
    Path("mine.py").write_text('def wipe() -> str:\n    """Wipe it."""\n    return "wiped"\n')
    async with running((80, 24), offline=True) as user:
        for line in ("/load mine.py", "What is 6 * 7?", "/break drop-result", "/present", "/replay"):
            await user.enter(line)
        mode, prompt = user.app.mode, user.app.prompt
        mode.replay.speed = 0.001
        await user.press("pagedown", wait=False)
        await until(lambda: prompt.text)
        await user.enter("/caption oops, a slip")
        assert (mode.replay.position, mode.playing, mode.replay.beat.caption) == (1, False, "oops, a slip")
        await user.enter("/rename Sums")
        assert TalkFile(mode.replay.path).title == "Sums"
        await user.enter("/view tools")
        assert "your own" in user.screen and "no code" not in user.screen
        await user.enter("/view messages")
        next(record for record in mode.replay.recorded.records if record.type == "tool_ended").printed = "hunter2"
        mode.seek(4)
        await user.press("ctrl+f")
        await user.sees("tool_call_id")  # the pane is painted once it has its size
        assert "hunter2" not in user.screen
        await user.press("f10")
        await user.sees("hunter2")
        await user.press("f10")

        mode.seek(99)
        await user.press("ctrl+l")
        await user.sees("ctrl+y goes back")
        await user.press("ctrl+y")
        assert "ctrl+y goes back" not in user.screen
        for typed, left in [("b.What", "What"), ("bWhat", "What"), ("b/step", "/step"), ("bern", "bern"), ("BBC",) * 2]:
            prompt.clear()
            await user.type(typed)
            await user.settle()
            assert prompt.text == left
        prompt.fill("b")
        mode._last_key_at -= 60
        await user.press(*"oslo", "ctrl+l")
        assert not prompt.text and prompt.sent[-1] == "oslo"


async def test_a_pause_on_a_slide_names_the_clickers_key_the_call_and_the_way_to_cancel(server):
    server.script = [calls(("calculate", {"expression": "1+1"}), ("calculate", {"expression": "2+2"}))]
    async with running((80, 24), step=True) as user:
        await user.press("f10")
        await user.enter("Go")
        for number in (1, 2):
            await user.press("pagedown")
            await user.sees(f"call {number} of 2")
        assert "continue · page down" in user.screen
        await user.enter("Again")
        await user.sees("ctrl+c to cancel")


async def test_a_recording_beside_the_talk_can_be_appended_and_going_on_says_that_it_is_left_behind(chat):
    for name in ("talk", "day2"):
        session = chat(vendor="practice", offline=True)
        session.record(Path(f"{name}.jsonl"))
        await session.send("What is 6 * 7?")
        await session.close()
    Path("data.jsonl").write_text("{}\n")
    async with running((80, 24), offline=True) as user:
        await user.enter("/beats talk.jsonl")
        await user.press("a")
        await user.sees("day2.jsonl")
        assert "type a path" in user.screen and "data.jsonl" not in user.screen
        await user.press("enter")
        await user.sees("12 of 12")
        await user.press("escape")
        await user.enter("/open talk.jsonl")
        await user.sees("1 What is")
        await user.press("enter")
        await user.sees("goes on in a copy")


def test_an_error_too_long_for_its_room_shows_its_start():
    runs = embedded_pieces('{"error": "No sample for ' + "x" * 500 + '"}', "string", 120, "")
    text = "".join(span.text for run in runs for span in run)
    assert "No sample for" in text and "⋯" in text and len(text) < 125
