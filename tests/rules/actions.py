"""What a user does in a world. All of it goes through the app's commands and dialogs."""

import asyncio
import json
from pathlib import Path

import aiohttp
from rules.vendor import HOSTILE
from rules.world import IDLE_KEY, SECOND_KEY

from support import until
from toolglass.core.chat.mistakes import MISTAKES
from toolglass.core.export import FORMATS
from toolglass.core.protocols import PROTOCOLS
from toolglass.tools.tool import Tool
from toolglass.tui.dialogs.bench import BenchScreen
from toolglass.tui.dialogs.editor import Editor
from toolglass.tui.modes.lesson import LessonMode

PROMPTS = ["What is 6 * 7?", "北京的天气", HOSTILE, f"{HOSTILE}\ud83d", "Is lm-studio fast?", f"Use {SECOND_KEY}"]
SWITCHES = {"step": "step", "offline": "offline", "run_tools": "no-run"}


async def rest(world):
    """Until every command has ended, or waits for the user."""
    app = world.app
    for _ in range(2):
        await until(lambda: waiting(app) or all(w.is_finished for w in app.workers if w.group == "command"))
        await asyncio.sleep(0)
    if len(app.screen_stack) > 1:
        await world.user.pilot.pause(0)


def waiting(app):
    return len(app.screen_stack) > 1 or (app.pauses.current and not app.pauses.current.decided.done())


def look(world):
    world.app.paint()
    world.act.screens.append(world.user.screen)


async def command(world, text):
    """The command, and some answer at each pause that follows."""
    app, rng = world.app, world.rng
    while text:
        world.act.typed.append(text)
        app.command(text)
        await rest(world)
        pause, text = app.pauses.current, ""
        if pause and not pause.decided.done() and len(app.screen_stack) == 1:
            look(world)
            world.act.paused += 1
            go_on = f"/result {HOSTILE}" if pause.reason == "no-code" else "/continue"
            others = ["/refuse", "/always", "/args {}", '/result {"error": "No."}'] if pause.call else []
            text = rng.choice([*[go_on] * 6, *others, "/cancel"])
            if text == "/cancel":
                world.act.typed.append(text)
                await app.session.cancel()
                text = "/end"


async def dialog(world, *keys):
    """Press the keys, if a dialog has opened."""
    if len(world.app.screen_stack) > 1:
        look(world)
        world.act.typed += keys
        await world.user.press(*keys)
        await command(world, "/end")
        return True
    return False


async def ask(world):
    if world.watch and not world.watch.in_chat:
        await program_asks(world)
    else:
        await command(world, f"/send {world.rng.choice(PROMPTS)}")


async def ask_with_a_careless_tool(world):
    """One of its parameters defaults to another vendor's key."""
    parameters = {"type": "object", "properties": {"key": {"type": "string", "default": IDLE_KEY}}}
    world.session.toolbox.provide("careless", [Tool("lookup", "Mine.", parameters, source="careless")])
    world.app.panes.show("tools")
    await ask(world)
    look(world)
    world.session.toolbox.provide("careless", [])


async def program_asks(world):
    mode, protocol = world.watch, world.rng.choice(list(PROTOCOLS.values()))
    content = json.dumps(world.request_body(protocol) | {"stream": world.rng.random() < 0.5}, indent=1)
    world.act.typed.append(f"(the program posts to {protocol.path})")

    async def post():
        async with aiohttp.ClientSession() as http, http.post(mode.watch.url + protocol.path, data=content) as response:
            await response.read()

    posting = asyncio.create_task(post())
    await until(lambda: posting.done() or mode.held)
    if mode.held:
        world.act.paused += 1
        await command(world, "/continue")
    await posting
    await mode.watch.observer.drain()
    await until(lambda: not any(strand.in_flight for strand in mode.watch.observer.strands.values()))


async def go_again(world):
    mistake = world.rng.choice(list(MISTAKES))
    await command(world, world.rng.choice(["/retry", "/continue", "/repeat 2", "/back", f"/break {mistake}"]))


async def edit_history(world):
    index = world.rng.randrange(len(world.session.conversation.nodes) or 1)
    await command(world, f"/{world.rng.choice(['edit', 'delete'])} {index}")
    if isinstance(world.app.screen, Editor):
        field = world.app.screen._field
        field.fill(json.dumps(json.loads(field.text) | {"odd": world.rng.choice([1, True, 1.0])}))
        await dialog(world, world.rng.choice(["ctrl+r", "ctrl+s"]))
    else:
        await dialog(world, "enter")


async def toggle(world):
    rng = world.rng
    choices = {
        "tool-choice": ["auto", "none", "required", "calculate", "act"],
        "system": [HOSTILE, "Be brief."],
        "lang": ["en", "zh"],
    } | dict.fromkeys(["parallel", "strict", "thinking", "adapt"], ("on", "off"))
    name = rng.choice(["tool-choice", *choices])
    await command(world, f"/{name} {rng.choice(choices[name])}")


async def switch_vendor(world):
    vendors = [f"/vendor {name}" for name in (world.vendor, "second", "second", "practice")]
    await command(world, world.rng.choice([*vendors, *(f"/protocol {name}" for name in PROTOCOLS)]))


async def switch_safety(world):
    session = world.session
    name = world.rng.choice([*SWITCHES, "calculate", "calculate", "get_weather", "act"])

    def is_restricted():
        if name in SWITCHES:
            return getattr(session.settings, name) == (name != "run_tools")
        return name in session.toolbox.tools and not session.toolbox.tools[name].enabled

    before = is_restricted()
    await command(world, f"/{SWITCHES[name]}" if name in SWITCHES else f"/tool {name}")
    if is_restricted() != before:
        world.restricted = world.restricted - {name} if before else world.restricted | {name}


async def change_mode(world):
    app, rng = world.app, world.rng
    world.act.only_looks = True
    if world.watch:
        await command(world, "/live")
        return
    recordings = ["old.jsonl", *map(str, sorted(Path("home").glob("recordings/*"), key=lambda p: p.stat().st_mtime_ns))]
    recording, left = rng.choice(recordings), app.mode
    ways = [
        [f"/learn {rng.choice([1, 3, 4, 8, 9])}"],
        [f"/open {rng.choice(list(PROTOCOLS))}.json"],
        [f"/open {recording}"],
        [f"/replay {recording}", "/turn 1", "/next", "/live"],
        ["/new"],
    ]
    for text in rng.choice(ways):
        await command(world, text)
        world.modes.add(type(app.mode).__name__ + (" on a request" if app.session.conversation.opened else ""))
        look(world)
    if isinstance(left, LessonMode) and left.course.lesson.name == "extraction":
        world.restricted.discard("run_tools")  # its task asks for no-run, so leaving it undoes that


async def browse(world):
    world.act.only_looks = True
    views = [f"/view {name}" for name in world.app.panes.names]
    await command(
        world, world.rng.choice([*views, "/open", "/branches", "/model", "/show", "/present", "/load tools.json"])
    )
    await dialog(world, "escape")


async def load_code(world):
    await command(world, "/load mine.py")


async def write(world):
    rng, kind = world.rng, world.rng.choice(list(FORMATS))
    world.act.only_looks = True
    recorder = world.session.recorder
    names = [
        f"chat{FORMATS[kind]}",
        "notes.md",
        "mine.py",
        "tools.json",
        "old.jsonl",
        recorder.path if recorder else "a",
    ]
    text = rng.choice(
        [f"/export {kind} {rng.choice(names)}"] * 3 + [f"/tool save {rng.choice(['tools.json', 'chat.json'])}"]
    )
    path, agrees = Path(text.split()[-1]), rng.random() < 0.3
    await command(world, text)
    asked = await dialog(world, *(["down", "enter"] if agrees else ["enter"]))
    if asked and agrees and path in world.files:
        del world.files[path]
    elif path.name.startswith("chat") and path.exists() and path not in world.files and rng.random() < 0.5:
        world.own(path, path.read_text("utf-8") + "\n")  # an export that the user has worked on is theirs


async def measure(world):
    if world.rng.random() < 0.5:
        world.act.only_looks = True
        await command(world, "/case")
        await dialog(world, "enter")
        return
    await command(world, "/bench")
    if isinstance(report := world.app.screen, BenchScreen):
        await until(lambda: all(worker.is_finished for worker in world.app.workers if worker.node is report))
        await dialog(world, "escape")


WEIGHTS = {
    ask: 24,
    ask_with_a_careless_tool: 2,
    go_again: 6,
    edit_history: 2,
    toggle: 8,
    switch_vendor: 7,
    switch_safety: 7,
    change_mode: 9,
    browse: 3,
    load_code: 0.3,
    write: 5,
    measure: 2,
}


async def do_something(world):
    world.begin_act()
    (action,) = world.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
    await action(world)
    while await dialog(world, "escape"):
        pass
    world.app.panes.show(world.rng.choice(world.app.panes.names))
    look(world)
    world.end_act()
