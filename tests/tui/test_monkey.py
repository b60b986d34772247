"""Seeded random use, with errands that lead it to every dialog, view and mode.

MONKEY_ACTIONS and MONKEY_SEEDS make a longer run. Every address that it can reach is a server of this test's,
and it can name no file outside its folder.
"""

import asyncio
import json
import os
import pkgutil
import random
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest
from rules.vendor import HOSTILE, UnrulyVendor
from textual import events
from textual.geometry import Size
from tuning import shop, write_suite

from screen import User, new_app
from support import KEY, answers, calls, until
from toolglass.base.errors import InputError
from toolglass.base.reporter import Reporter
from toolglass.core.chat.approvals import Reason
from toolglass.core.conversation.asides import ABOUT, asides_in
from toolglass.core.practice import transport
from toolglass.core.recordings.file import read_conversations
from toolglass.core.watch.watch import WatchPlan
from toolglass.tools.tool import Tool
from toolglass.tui import dialogs
from toolglass.tui.app import Toolglass
from toolglass.tui.commands import COMMANDS, arguments
from toolglass.tui.dialogs.bench import BenchScreen
from toolglass.tui.dialogs.dialog import Dialog
from toolglass.tui.dialogs.tune import PatchScreen, TuneScreen
from toolglass.tui.dialogs.why import WhyScreen
from toolglass.tui.modes.watch import WatchMode
from toolglass.tui.widgets.panes import VIEWS

ACTIONS, SEEDS = int(os.environ.get("MONKEY_ACTIONS", 250)), int(os.environ.get("MONKEY_SEEDS", 1))
KEYS = [
    *("enter", "tab", "shift+tab", "up", "down", "left", "right", "pageup", "pagedown", "home", "end", "space"),
    *("backspace", "ctrl+u", *"ocedisrumpnwxtahb.N/1北{", "escape", "escape", "escape"),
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
    *("", "", "", "0", "2", "3", "on", "calculate", "demo", "drop-result", "tool-lies", "light", "[/x]\ud83d", "-1"),
    *("nan", "request.json", "tools.json", "suite.toml", "practice", "custom", "../outside"),
    *("none", "refund", "shop.toml", "11", "13", "calculate 北", "svg"),
]
SUITE = """
variants = [{ name = "plain" }, { name = "without", tools.calculate.enabled = false }]
cases = [{ prompt = "What is 6 * 7?", expect = "calculate" }, { prompt = "Hello", expect = "no call" }]
"""
REQUEST = {"model": "m", "messages": [{"role": "user", "content": "6 * 7?"}], "functions": [{"name": "theirs"}]}
PROGRAM = """
import json, os, sys, urllib.request
tools = [{"type": "function", "function": {"name": "calculate", "parameters": {"type": "object"}}}]
messages = []
for line in sys.stdin:
    messages = [*(messages if len(line) % 3 else []), {"role": "user", "content": line}]
    try:
        for _ in range(3):
            body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
            with urllib.request.urlopen(os.environ["LLM_BASE_URL"] + "/chat/completions", body) as response:
                messages.append(reply := json.load(response)["choices"][0]["message"])
            made = reply.get("tool_calls", [])
            messages += [{"role": "tool", "tool_call_id": c["id"], "content": "42"} for c in made]
            print(ascii(reply), flush=True)
            if not made:
                break
    except Exception as error:
        print(type(error), flush=True)
"""
TOKENS = [{"token": text, "logprob": -1, "top_logprobs": [{"token": HOSTILE, "logprob": -2}]} for text in ("4", "2")]
TOLD = {"prompt": HOSTILE, "choices": [{"message": {"content": "42"}, "logprobs": {"content": TOKENS}}]}
"""What the server answers to both of the Prompt view's requests."""
ASK = "/send What is 6 * 7?"
# Steps are commands, keys, and in brackets what to wait for.
CHAT_ERRANDS = [
    ["/bench", "(bench report)", "right", "enter", "(bench cell)", "n", "ctrl+t", "escape", "down", "left"],
    ["/vendor custom", "/tune shop.toml --budget 20", "(tuned)"],
    ["/load tools.json", "(loaded)", "/describe refund", "(Form)", "北", "enter", "(edited)", "/patch", "(patch)"],
    ["/probe", "(Job)", "w", "(Trace)"],
    ["/tool-choice act", ASK, "(approve)", "/args", "(Editor)"],
    ["/tool-choice bare", ASK, "(no-code)"],
    ["/step on", ASK, "(step)"],
    [
        *("/tool readonly act", "/tool revert act", "/tool save saved.json", "(saved)"),
        *("/tool canned bare", "(Editor)", "escape", "/tool schema act", "(Editor)", "escape"),
        *("/tool run calculate", "(Form)", "1", "enter", "(ValueViewer)"),
    ],
    ["/help", "(Viewer)"],
    [ASK, "(at rest)", "/why none 20", "(explained)", "enter", "(Trace)", "escape"],
    [
        ASK,
        "(at rest)",
        "/retry unadapted",
        "(at rest)",
        "/edit delete 1",
        "/edit insert 0",
        "escape",
        "/open",
        "(Picker)",
    ],
    [ASK, "(at rest)", "/vendor custom", "/case draft", "(Picker)", "enter"],
    [ASK, "(at rest)", *(f"/view {name}" for name in VIEWS), "/find 42", "/view messages", "/present on", "(slide)"],
    ["/vendor custom", ASK, "(replied)", "/cancel", "(at rest)", "/prompt", "(prompt read)", "/key", "(Form)"],
    ["/learn 3", "(LessonMode)", "tab", "enter"],
    ["/open request.json", "(opened request)", "ctrl+r"],
    ["/replay demo", "(ReplayMode)", "/turn 2", "/present on", "/next", "/beats", "(BeatEditor)", "x"],
    ["/replay demo", "(ReplayMode)", "/turn 2", "/live", "(gone live)", ASK],
]
WATCH_ERRANDS = [
    [ASK, "(requests)", *(f"/view {name}" for name in (*VIEWS, "output")), "/conversations", "(Picker)"],
    ["/step on", ASK, "(held)", "/edit", "(Editor)"],
    ["/step on", ASK, "(held)", "/why none 20", "(WhyScreen)", "escape", "/result", "(Editor)"],
    [ASK, "(replied)", "/prompt", "/present on", "/present off", "/live", "(opened request)", "ctrl+r"],
]


def every_dialog():
    modules = [import_module(f"{dialogs.__name__}.{found.name}") for found in pkgutil.iter_modules(dialogs.__path__)]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    return {kind.__name__ for kind in classes if issubclass(kind, Dialog) and kind is not Dialog}


class Monkey:
    def __init__(self, user, seed):
        self.user, self.app, self.rng = user, user.app, random.Random(seed)
        self.reached, self.done, self.actions = set(), set(), 0

    def places(self):
        app, mode, screens = self.app, self.app.mode, self.app.screen_stack
        facts = {
            "bench report": isinstance(app.screen, BenchScreen) and "enter" in app.screen.keys,
            "bench cell": any(isinstance(screen, BenchScreen) for screen in screens[:-1]),
            "opened request": mode.can_send and app.session.conversation.opened,
            "gone live": getattr(mode, "live", False),
            "held": getattr(mode, "held", None),
            "requests": app.scene.conversation.last_exchange,
            "presenting": app.presenting,
            "slide": app.presenting and not app.panes.display,
            "tuned": isinstance(app.screen, TuneScreen) and app.screen.keys,
            "patch": isinstance(app.screen, PatchScreen) and "a" in app.screen.keys,
            "explained": isinstance(app.screen, WhyScreen) and app.screen.keys,
            "loaded": "refund" in app.session.toolbox.tools,
            "edited": app.session.toolbox.edits,
            "saved": Path("saved.json").exists(),
            "replied": any(exchange.ended for exchange in app.scene.conversation.exchanges),
            "prompt read": asides_in(app.scene.conversation) and not app.session.busy,
            "at rest": not app.session.busy,
        }
        pauses = [app.pauses.current.reason] if app.pauses.current else []
        return {type(app.screen).__name__, type(mode).__name__, app.panes.shown, *pauses, *filter(facts.get, facts)}

    def working(self):
        return [worker for worker in self.app.workers if worker.group == "command" and not worker.is_finished]

    def check(self):
        self.actions += 1
        self.reached |= self.places()
        assert self.app.return_code is None and not self.app.faults, "\n".join(self.app.faults)

    async def play(self, errands):
        """Each errand comes at least once, and is followed by random use of wherever it led."""
        to_do = []
        while self.actions < ACTIONS or len(self.done) < len(errands):
            to_do = to_do or self.rng.sample(errands, len(errands))
            await self.start_afresh()
            await self.run_errand(to_do.pop())
            for _ in range(self.rng.randint(3, max(12, min(ACTIONS // len(errands), 60)))):
                await self.act()
                self.check()

    async def escape(self):
        """Wherever the monkey has got to, Esc must lead out: a replay may be playing, or dialogs be piled up."""
        for _ in range(500):
            await self.user.press("escape", wait=False)
            if self.app.presenting and self.app.session.busy:  # clickers send Esc, so on a slide it cancels no turn
                self.app.command("/cancel")
            await self.user.pilot.pause(0.02)
            if not (self.working() or self.app.mode.moving or len(self.app.screen_stack) > 1):
                return
        pytest.fail(f"Esc does not end {self.working()}:\n{self.user.screen}")

    async def start_afresh(self):
        app, session = self.app, self.app.session
        await self.escape()
        self.resize(120, 40)
        if isinstance(app.mode, WatchMode):
            commands = ["/live", "/step off"] if app.mode.in_chat else ["/step off"]
        else:
            commands = ["/new", "/vendor practice", "/step off", "/no-run off", "/tool-choice auto", "/adapt on"]
        for command in commands:
            app.command(command)
            await until(lambda: not self.working())
        await self.user.settle()
        session.toolbox.set_edits({})
        Path("saved.json").unlink(missing_ok=True)
        write_suite()
        Path("suite.toml").replace("shop.toml")
        Path("suite.toml").write_text(SUITE)
        Path("request.json").write_text(json.dumps(REQUEST))
        app.prompt.fill("")
        app.prompt.focus()

    async def run_errand(self, steps):
        for step in steps:
            if step.startswith("("):
                with suppress(TimeoutError):  # the test says at its end what was never reached
                    place = step[1:-1]
                    await until(lambda place=place: place in self.places(), 3 if place in self.reached else 30)
                self.reached |= self.places()
                await self.user.pilot.pause(0)
                continue
            if step.startswith("/"):
                self.app.command(step)
            else:
                await self.user.press(step, wait=False)
            await self.user.pilot.pause(0.01)
            self.check()
        self.done.add(tuple(steps))

    def resize(self, width, height):
        self.app._driver._size = size = Size(width, height)
        self.app.post_message(events.Resize(size, size))

    async def act(self):
        app, rng = self.app, self.rng
        roll = rng.random()
        if roll < 0.4:
            await self.user.press(rng.choice(KEYS), wait=False)
        elif roll < 0.6:
            x, y = rng.randrange(app.size.width), rng.randrange(app.size.height)
            gestures = [(events.MouseDown, events.MouseUp), (events.MouseScrollUp,), (events.MouseScrollDown,)]
            for kind in rng.choice(gestures):
                app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))
        elif roll < 0.65:
            self.resize(*rng.choice([(20, 5), (80, 24), (160, 48), (rng.randint(20, 140), rng.randint(5, 40))]))
        elif len(app.screen_stack) > 1:
            own_keys = list(getattr(app.screen, "keys", ()))
            await self.user.press(rng.choice(["escape", "enter", "down", *own_keys]), wait=False)
        elif roll < 0.8:
            app.command(f"/send {rng.choice(PROMPTS)}")
        else:
            command = rng.choice([c for c in COMMANDS.values() if c.name != "quit"])
            app.command(f"/{command.name} {rng.choice(WORDS + command.choices * 4)}")
        await asyncio.sleep(rng.choice([0, 0.002, 0.02]))


@pytest.fixture
def cage(monkeypatch, tmp_path):
    """Makes the app, with one vendor beside practice. That server stands in for the weather service too."""
    server, file_path = UnrulyVendor(0, KEY), arguments.file_path
    drafts = calls(("propose_tests", {"paraphrases": ["Six sevens?"], "near_misses": []}))

    def answer(request):
        if ABOUT in request.headers:
            return answers(TOLD)
        if b"propose_tests" in request.content:
            return drafts
        tuning = b'"track"' in request.content and b'"calculate"' not in request.content
        return shop()(request) if tuning or b"tool refund" in request.content else server.answer(request)

    server.otherwise = answer

    def in_the_folder(word):
        if not (path := file_path(word)).resolve().is_relative_to(tmp_path.resolve()):
            raise InputError("dialog.give-file")
        return path

    for group in {command.group for command in COMMANDS.values()}:
        monkeypatch.setattr(import_module(f"toolglass.tui.commands.{group}"), "file_path", in_the_folder, raising=False)
    for name in ("LLM_BASE_URL", "OPEN_METEO_GEOCODING_URL", "OPEN_METEO_FORECAST_URL"):
        monkeypatch.setenv(name, server.url)
    monkeypatch.setenv("LLM_API_KEY", KEY)
    monkeypatch.setattr(transport, "PACE", 0.05)
    monkeypatch.setattr(Toolglass, "exit", lambda app: None)  # it finds /quit in the palette sooner or later

    async def act(arguments):
        return "Done."

    app = new_app(offline=True)
    for name in app.session.config.vendors.keys() - {"practice", "custom"}:
        del app.session.config.vendors[name]
    schema = {"type": "object"}
    app.session.toolbox.provide(
        "mine", [Tool("act", "", schema, act, "mine", asks=True), Tool("bare", "", schema, source="mine")]
    )
    yield app
    server.stop()


async def let_loose(app, seed, errands):
    try:
        async with app.run_test(size=(100, 30)) as pilot:
            monkey = Monkey(User(pilot), seed)
            await monkey.play(errands)
            await app.session.cancel()
    finally:
        await app.session.close()
    assert not app.faults, app.faults[0]
    print(f"{monkey.actions} actions")
    return monkey.reached


def assert_recordings_open(app):
    paths = list(app.session.config.home.recordings.glob("*.jsonl"))
    assert paths and all(conversation.records for path in paths for conversation in read_conversations(path))


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_nothing_that_a_monkey_does_raises_an_exception(cage, seed):
    reached = await let_loose(cage, seed, CHAT_ERRANDS)
    modes = ["ChatMode", "LessonMode", "ReplayMode", "gone live", "opened request", "presenting"]
    results = ["bench report", "bench cell", "tuned", "patch", "explained", "prompt read", "slide"]
    assert not {*every_dialog(), *VIEWS, *Reason, *modes, *results} - reached
    assert_recordings_open(cage)


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_nor_while_a_program_is_watched(cage, seed):
    Path("program.py").write_text(PROGRAM)
    mode = WatchMode(cage, WatchPlan([sys.executable, "program.py"], stand_in=True))
    try:
        await mode.listen(Reporter())
        await cage.enter(lambda: mode)
        reached = await let_loose(cage, seed, WATCH_ERRANDS)
    finally:
        await mode.close()
    assert reached >= {"WatchMode", *VIEWS, "output", "held", "opened request", "Picker", "Editor"}
    assert_recordings_open(cage)
