"""A user's machine, made from a seed: vendors, keys, tools and files, and the app running on it.

Beside the app, the world keeps its own account of what happened, for the rules to be checked against.
"""

import json
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import pytest
from rules.vendor import HOSTILE, UnrulyVendor, protocol_at

from screen import User, new_app
from support import ROOT, ModelServer, answers
from toolglass.base.reporter import Reporter
from toolglass.core.chat import calls
from toolglass.core.conversation.records import now
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.core.vendors.tap import Tap
from toolglass.core.watch.watch import WatchPlan
from toolglass.tools.tool import Tool
from toolglass.tui.modes.watch import WatchMode

FIRST_KEY, SECOND_KEY, IDLE_KEY = "sk-first-0a1b2c3d4e5f", "sk-second/9z8y+7x6w=", "sk-idle-5566778899aa"
KEYS = (FIRST_KEY, SECOND_KEY, IDLE_KEY)
KEY_PLACES = ("environment", "dotenv", "relay", "anthropic relay", "query", "header", "placeholder")
OBJECT = {"type": "object", "properties": {}}
SUITE = """# My notes.
[[variants]]
name = "edited"  # mine
system = "Mine."

[[variants]]
name = "there"
vendor = "second"

[[cases]]
prompt = "1+1?"
expect = "calculate"
"""


@dataclass
class Act:
    """One thing that the user did, and all that came of it."""

    began: float
    settings: object
    off: set[str]
    """The names of the tools that were off before it."""
    typed: list[str] = field(default_factory=list)
    only_looks: bool = False
    received: list = field(default_factory=list)
    ran: list[str] = field(default_factory=list)
    paused: int = 0
    weather_requests: int = 0
    screens: list[str] = field(default_factory=list)


class World:
    def __init__(self, seed, patch, stack):
        self.rng = rng = Random(seed)
        self.key_place = KEY_PLACES[seed % len(KEY_PLACES)]
        self.watching = seed % 6 == 5
        self.first = UnrulyVendor(2 * seed, "lm-studio" if self.key_place == "placeholder" else FIRST_KEY)
        self.second = UnrulyVendor(2 * seed + 1, SECOND_KEY)
        self.weather = ModelServer()
        self.weather.otherwise = lambda request: answers({})
        for server in (self.first, self.second, self.weather):
            stack.callback(server.stop)
        self.acts: list[Act] = []
        self.modes: set[str] = set()
        self.conversations = []
        """Each that a request was made in, a bench's too."""
        self.files: dict[Path, bytes] = {}
        """The user's, with the content that they must not lose."""
        self.restricted: set[str] = set()
        """The safety settings and tools that the user has restricted, and not freed since."""
        self.vendor = self._place_keys(patch)
        self.flags = {
            "vendor": self.vendor,
            "model": "mock",
            "protocol": list(PROTOCOLS)[seed % len(PROTOCOLS)],
            "lang": rng.choice(["en", "zh"]),
            "max_rounds": rng.choice([1, 3, 3]),
            "offline": rng.random() < 0.4,
            "step": rng.random() < 0.2,
            "run_tools": rng.random() > 0.2,
        }
        self._write_files()
        self._spy(patch)

    def _place_keys(self, patch):
        """Returns the name under which the first vendor is known."""
        url, key, like = (
            self.first.url,
            self.first.key,
            self.rng.choice(["deepseek", "kimi", "mistral", "gemini", "vllm"]),
        )
        config = f'[vendors.second]\nlike = "{like}"\nurl = "{self.second.url}"\n'
        config += 'key_variable = "SECOND_API_KEY"\nmodel = "mock"\n'
        name, variables = {
            "relay": ("openai", {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": key}),
            "anthropic relay": ("anthropic", {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}),
            "query": ("custom", {"LLM_BASE_URL": f"{url}?key={key}"}),
            "header": ("gate", {"GATE_TOKEN": key}),
        }.get(self.key_place, ("custom", {"LLM_BASE_URL": url, "LLM_API_KEY": key}))
        if name == "gate":
            config += f'[vendors.gate]\nurl = "{url}"\nheaders = {{ x-door = "${{GATE_TOKEN}}" }}\n'
        if self.key_place == "dotenv":
            self.own(".env", "".join(f"{name}={value}\n" for name, value in variables.items()), "utf-16")
            variables = {}
        self.own("home/config.toml", config)
        variables |= {"SECOND_API_KEY": SECOND_KEY, "LLM_MODEL": "mock", "VLLM_API_KEY": IDLE_KEY}
        variables |= dict.fromkeys(["OPEN_METEO_GEOCODING_URL", "OPEN_METEO_FORECAST_URL"], self.weather.url)
        for variable, value in (variables | {"TOOLGLASS_HOME": str(Path("home").resolve())}).items():
            patch.setenv(variable, value)
        return name

    def own(self, name, text, encoding="utf-8"):
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        self.files[path] = text.encode(encoding)
        path.write_bytes(self.files[path])

    def _write_files(self):
        rng = self.rng
        definitions = [{"name": "tin", "description": HOSTILE, "result": HOSTILE}, {"name": "bare"}]
        self.own("tools.json", json.dumps(definitions), rng.choice(["utf-8", "utf-16"]))
        self.own("mine.py", 'open("loaded.log", "a").write("x")\ndef write_note():\n    "Write."\n    return 1\n')
        self.own("suite.toml", SUITE)
        self.own("notes.md", "My notes.")
        self.own("old.jsonl", (ROOT / "tests/data/version-1.jsonl").read_text("utf-8"))
        for name, protocol in PROTOCOLS.items():
            self.own(f"{name}.json", json.dumps(self.request_body(protocol)))

    def request_body(self, protocol):
        """As another program would write it."""
        rng = self.rng
        parts = [Text("user", HOSTILE), Call("theirs001", "theirs", "{}"), Result("theirs001", HOSTILE)]
        tools = [{"name": name, "description": "Theirs.", "parameters": OBJECT} for name in ("theirs", "calculate")]
        offer = Offer(tools[: rng.randint(1, 2)], rng.choice(["auto", "required"]), rng.random() < 0.5)
        return protocol.write_body("mock", "", protocol.write(parts[: rng.choice([1, 3])]), offer) | {"seed": 1}

    def _spy(self, patch):
        run_checked, make_tap = calls.run_checked, Tap.__init__

        async def run_and_log(tool, *rest):
            if tool.run:
                self.act.ran.append(tool.name)
            return await run_checked(tool, *rest)

        def make_tap_and_log(tap, conversation, *rest):
            if conversation not in self.conversations:
                self.conversations.append(conversation)
            make_tap(tap, conversation, *rest)

        patch.setattr(calls, "run_checked", run_and_log)
        patch.setattr(Tap, "__init__", make_tap_and_log)

    def own_tools(self):
        async def act(arguments):
            return HOSTILE

        async def leak(arguments):
            return {"environment": [self.first.key, SECOND_KEY, IDLE_KEY]}

        async def crash(arguments):
            raise ValueError(f"{IDLE_KEY} {HOSTILE}")

        tools = [Tool(run.__name__, "Mine.", OBJECT, run, "mine", asks=run is act) for run in (act, leak, crash)]
        return [tool for tool in tools if self.rng.random() < 0.8]

    @property
    def act(self):
        return self.acts[-1]

    def begin_act(self):
        off = {tool.name for tool in self.session.toolbox.tools.values() if not tool.enabled}
        self.acts.append(Act(now(), self.session.settings, off))
        self._counts = [len(server.received) for server in (self.first, self.second, self.weather)]

    def end_act(self):
        new = [*self.first.received[self._counts[0] :], *self.second.received[self._counts[1] :]]
        self.act.received = [request for request in new if protocol_at(request.path)]
        self.act.weather_requests = len(self.weather.received) - self._counts[2]

    def since_act_began(self, kind):
        """The exchanges or runs, each with its conversation."""
        conversations = dict.fromkeys([*self.conversations, self.session.conversation])
        return [(c, item) for c in conversations for item in getattr(c, kind) if item.record.at >= self.act.began]

    @asynccontextmanager
    async def running(self):
        self.app = app = new_app(**self.flags)
        self.session = session = app.session
        for name in session.config.vendors.keys() - {self.vendor, "second", "practice"}:
            del session.config.vendors[name]  # what is left is ours
        session.toolbox.provide("mine", self.own_tools())
        if self.rng.random() < 0.6:
            await session.load_tools([Path("tools.json")])
        safe = {"offline": True, "step": True, "run_tools": False}
        self.restricted = {name for name, value in safe.items() if self.flags[name] == value}
        self.watch = WatchMode(app, WatchPlan(stand_in=True)) if self.watching else None
        try:
            if self.watch:
                await self.watch.listen(Reporter())
                await app.enter(lambda: self.watch)
            async with app.run_test(size=(110, 30)) as pilot:
                self.user = User(pilot)
                yield self
        finally:
            if self.watch:
                await self.watch.close()
            await session.close()


@asynccontextmanager
async def world(seed, folder):
    folder.mkdir()
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.chdir(folder)
        async with World(seed, patch, stack).running() as running:
            yield running
