import json
import socket
from pathlib import Path

import pytest
from recordings import read_recording

from screen import running
from support import calls
from toolglass.core.recordings.library import summaries


async def rehearse(user):
    await user.enter("Warmer now: Beijing or Oslo?")
    await user.enter("What is 6 * 7?")
    await user.press("ctrl+r")  # the first take of this turn is not part of the talk
    await user.enter("/protocol anthropic")
    await user.enter("What is 2 + 2?")
    return user.session.recorder.path, list(user.messages)


async def test_replay_needs_no_socket_ends_on_the_same_messages_and_steps_both_ways(monkeypatch):
    async with running(offline=True) as user:
        path, live = await rehearse(user)
    before = path.read_bytes()
    async with running() as user:
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a replay opened a socket"))
        await user.enter(f"/replay {path}")
        await user.enter("/speed 16")
        await user.sees("REPLAY")
        replay, screens = user.app.mode.replay, [user.screen]
        assert [beat.kind for beat in replay.beats[:6]] == [
            "prompt",
            "request",
            "calls",
            "results",
            "request",
            "answer",
        ]
        assert replay.beats[-1].turn == 3 and len(replay.beats) == 19
        for at in range(len(replay.beats)):
            await user.press("space" if at % 2 else "pagedown")
            screens.append(user.screen)
        assert user.messages == live and "Nothing has run yet" in screens[3]
        assert [json.loads(e.content)["messages"][-1] for e in replay.conversation.exchanges][-1] == live[-2]
        for expected in screens[-2::-1]:
            await user.press("pageup")
            assert user.screen == expected
    assert path.read_bytes() == before


async def test_going_live_leaves_the_recording_alone_and_one_key_returns(server):
    async with running(vendor="practice", offline=True) as user:
        path, _ = await rehearse(user)
    before = path.read_bytes()
    async with running() as user:
        await user.enter(f"/replay {path}")
        await user.enter("/turn 2")
        await user.press("space")
        paused = user.screen
        await user.press("ctrl+l", "ctrl+g")
        await user.sees("Done.")
        assert server.received[0].body["messages"][-1]["content"] == "What is 6 * 7?"
        await user.press("ctrl+l")
        assert user.screen == paused and path.read_bytes() == before


async def test_the_demo_plays_to_its_end_and_takes_a_caption_on_a_copy():
    async with running((80, 24)) as user:
        await user.enter("/replay demo")
        await user.sees("sample weather")
        await user.press("space")
        await user.enter("/caption Watch the right side")
        await user.sees("Watch the right side")
        replay = user.app.mode.replay
        assert "Watch the right side" in read_recording(replay.path).captions.values()
        assert replay.path.parent == user.session.config.home.recordings
        replay.speed = 1000
        await user.press("p")
        assert user.messages == replay.recorded.messages


async def test_the_browser_searches_renames_continues_and_deletes():
    async with running() as user:
        await user.enter("What is 6 * 7?")
        await user.enter("/describe calculate")
        await user.rewrite("Work out", "Reckon")
        await user.press("enter", "ctrl+r", "ctrl+n")
        await user.enter("What is 5 + 5?")
    async with running() as user:
        folder = user.session.config.home.recordings
        await user.press("ctrl+o")
        await user.sees("What is 5 + 5?")
        await user.type("5 + 5 10")
        await user.press("f8")
        await user.sees("for good?")
        await user.enter("yes")
        await user.sees("Recordings")
        await user.press("f2")
        await user.press("ctrl+u")
        await user.enter("Answer")
        await user.sees("Recordings")
        await user.press("enter")
        await user.sees("42")
        assert len(user.session.conversation.branches) == 2
        assert user.session.toolbox.tools["calculate"].description.startswith("Reckon")
        await user.enter("What is 1 + 1?")
        assert [(entry.title, entry.turns) for entry in summaries(folder)] == [("Answer", 2)]


@pytest.mark.parametrize("home", ["/home/someone", r"C:\Users\someone"])
async def test_presenter_mode_hides_what_is_private(server, monkeypatch, home):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, home)
    server.script = [calls(("calculate", {"expression": f"{home}/x"}))]
    async with running((80, 24)) as user:
        await user.enter("A private question")
        await user.press("f10")
        await user.sees("this program")
        await user.sees("words, no call")
        assert "someone" not in user.screen
        await user.enter("/view messages")
        await user.press("ctrl+f")
        assert "someone" not in user.screen and "tool_choice" not in user.screen
        await user.press("ctrl+n", "ctrl+o")
        await user.sees("(title hidden)")
        assert "private" not in user.screen
        await user.press("escape", "f10")


async def test_export_asks_before_replacing_a_file():
    Path("chat.json").write_text("mine")
    async with running() as user:
        await user.enter("What is 6 * 7?")
        await user.enter("/export messages")
        await user.press("enter")
        assert Path("chat.json").read_text() == "mine"
        await user.enter("/export messages other.json")
        assert json.loads(Path("other.json").read_text()) == user.messages
