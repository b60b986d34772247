"""Seeded random use. MONKEY_ACTIONS and MONKEY_SEEDS make a longer run."""

import asyncio
import os
import random

import pytest
from textual import events
from textual.geometry import Size

from screen import running
from toolglass.core.practice import transport
from toolglass.core.recordings.file import read_recording
from toolglass.tui.app import Toolglass
from toolglass.tui.commands import COMMANDS

ACTIONS, SEEDS = int(os.environ.get("MONKEY_ACTIONS", 250)), int(os.environ.get("MONKEY_SEEDS", 2))
KEYS = [
    "enter",
    "tab",
    "shift+tab",
    "up",
    "down",
    "left",
    "pageup",
    "pagedown",
    "home",
    "end",
    "space",
    "backspace",
    "ctrl+u",
]
KEYS += [
    *"ocedisrump/1北{",
    "escape",
    "escape",
    "escape",
    *(c.key for c in COMMANDS.values() if c.key and c.name != "quit"),
]
PROMPTS = [
    "What is 6 * 7?",
    "成都和广州哪边更暖和？",
    "Weather in Oslo, with bad arguments",
    "hello [/x]\x1b[2J",
    "Calculate 9**9**9",
]
WORDS = [
    "",
    "",
    "",
    "0",
    "2",
    "3",
    "on",
    "calculate",
    "demo",
    "drop-result",
    "tool-lies",
    "light",
    "example",
    "[/x]\ud83d",
    "-1",
    "nan",
]


async def act(user, rng):
    app, roll = user.app, rng.random()
    if roll < 0.4:
        await user.press(rng.choice(KEYS), wait=False)
    elif roll < 0.6:
        x, y = rng.randrange(app.size.width), rng.randrange(app.size.height)
        for kind in rng.choice(
            [(events.MouseDown, events.MouseUp), (events.MouseScrollUp,), (events.MouseScrollDown,)]
        ):
            app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))
    elif roll < 0.65:
        size = Size(*rng.choice([(20, 5), (80, 24), (160, 48), (rng.randint(20, 140), rng.randint(5, 40))]))
        app._driver._size = size
        app.post_message(events.Resize(size, size))
    elif len(app.screen_stack) > 1:
        await user.press(rng.choice(["escape", "enter", "down"]), wait=False)
    elif roll < 0.8:
        app.command(f"/send {rng.choice(PROMPTS)}")
    else:
        command = rng.choice([c for c in COMMANDS.values() if c.name != "quit"])
        app.command(f"/{command.name} {rng.choice(WORDS + command.choices * 4)}")
    await asyncio.sleep(rng.choice([0, 0.002, 0.02]))


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_nothing_that_a_monkey_does_brings_the_app_down(seed, monkeypatch):
    monkeypatch.setattr(transport, "PACE", 0.05)
    monkeypatch.setattr(Toolglass, "exit", lambda app: None)  # it finds /quit in the palette sooner or later
    rng = random.Random(seed)
    async with running((100, 30), offline=True) as user:
        config = user.session.config
        config.vendors = {"practice": config.vendor("practice")}  # the monkey may pick any vendor that is listed
        for _ in range(ACTIONS):
            await act(user, rng)
            assert user.app.return_code is None
        await user.session.cancel()
    assert all(read_recording(path).records for path in config.home.recordings.glob("*.jsonl"))
