"""The eight things that must always hold, checked after every action in many worlds.

The worlds are played once, for all the rules. RULES_WORLD=N plays that world alone.
"""

import asyncio
import os
import re
import secrets
import traceback
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import settings
from recordings import read_recording
from rules.actions import do_something
from rules.vendor import parts_sent, protocol_at
from rules.world import FIRST_KEY, KEY_PLACES, KEYS, SECOND_KEY, world

from toolglass.base.errors import InputError
from toolglass.base.redaction import MASK
from toolglass.core.conversation.entries import Exchange, Run
from toolglass.core.conversation.records import HeadMoved, Noted, NoteKind
from toolglass.core.export import FORMATS, export
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.core.recordings.talk import Talk
from toolglass.core.watch.flight import Answerer
from toolglass.tui.views.chat import ChatView
from toolglass.tui.views.diagram import DiagramView
from toolglass.tui.views.timeline import TimelineView
from toolglass.tui.views.view import Scene
from toolglass.tui.views.wire import WireView

ACTIONS = 16
TOGGLES = {"tool-choice": "tool_choice", "parallel": "parallel", "strict": "strict", "thinking": "thinking"}
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def seeds():
    if chosen := os.environ.get("RULES_WORLD"):
        return [int(chosen)]
    first = 0 if settings().derandomize else secrets.randbelow(10**6)
    return range(first, first + max(18, settings().max_examples // 10))


def text_of(view):
    return "\n".join("".join(span.text for span in line.spans) for _, line in view.forward((0, 0, 0), 200))


class Shown:
    """The conversation on screen, in the views and exports."""

    def __init__(self, world):
        self.conversation, scene = world.app.scene.conversation, Scene(world.app.scene.feed)
        self.views = {view: text_of(view(scene)) for view in (ChatView, WireView, TimelineView, DiagramView)}
        self.exports = {}
        for name in ("markdown", world.rng.choice(list(FORMATS))):
            try:
                self.exports[name] = export(self.conversation, name, world.session.config)
            except InputError:  # there is nothing to export yet
                continue


def masked(content):
    for key in KEYS:
        content = content.replace(key.encode(), MASK.encode())
    return content


def sent_exchanges(world):
    """Without those that say that no server was asked."""
    return [(c, e) for c, e in world.since_act_began("exchanges") if e.record.vendor not in ("practice", *Answerer)]


def was_edited(conversation):
    return any(isinstance(r, Noted) and r.kind is NoteKind.EDIT and r.source for r in conversation.records)


def the_request_shown_is_the_bytes_received(world, shown):
    received = Counter(masked(request.content) for request in world.act.received)
    assert Counter(exchange.content for _, exchange in sent_exchanges(world)) == received
    session = world.session
    if received and session.recorder and session.conversation.exchanges:
        session.recorder.flush()
        reopened = read_recording(session.recorder.path).exchanges
        assert [e.content for e in reopened] == [e.content for e in session.conversation.exchanges]


def every_call_gets_one_result_in_order(world, shown):
    if any(was_edited(conversation) for conversation, _ in sent_exchanges(world)):
        return
    for request in world.act.received:
        waiting = []
        for part in parts_sent(protocol_at(request.path), request.body):
            if isinstance(part, Call):
                waiting.append(part.id)
            elif isinstance(part, Result):
                assert waiting[:1] == [part.call_id]
                del waiting[0]
            elif isinstance(part, Text) and part.role == "user":
                assert not waiting
        assert not waiting
    if world.session.settings.run_tools and any(text.startswith("/send") for text in world.act.typed):
        assert not (sent_exchanges(world) and world.session.conversation.open_calls)


def toggles_hold_and_only_the_user_loosens_safety(world, shown):
    act, now, tools = world.act, world.session.settings, world.session.toolbox.tools
    restricted = {"step": now.step, "offline": now.offline, "run_tools": not now.run_tools}
    restricted |= {key: not tool.enabled for key, tool in tools.items()}
    assert all(restricted[name] for name in world.restricted)
    assert not act.off.intersection(act.ran)
    assert act.settings.run_tools or not act.ran
    assert not (act.settings.offline and act.weather_requests)
    if act.settings.step and "/bench" not in act.typed:
        assert act.paused >= len(act.received) + len(act.ran)
    if not act.only_looks:
        for command, name in TOGGLES.items():
            assert getattr(now, name) == getattr(act.settings, name) or act.typed[0].startswith(f"/{command} ")
    for conversation, exchange in sent_exchanges(world):
        if conversation is world.session.conversation:
            offer = exchange.protocol.read_offer(exchange.fields)
            notes = " ".join(note.text("en") for note in exchange.record.notes)
            assert (offer.choice or "auto") == now.tool_choice or "tool_choice" in notes
            parallel = offer.parallel is not False
            assert parallel == now.parallel or "parallel" in notes
            assert all(bool(tool.get("strict")) == now.strict for tool in offer.definitions) or "strict" in notes
            assert not act.off.intersection(tool["name"] for tool in offer.definitions)


def a_key_goes_only_to_its_vendor_and_shows_nowhere(world, shown):
    def keys_in(text):
        return {key for key in KEYS if key in text or quote(key, safe="") in text}

    for server, own in ((world.first, {FIRST_KEY}), (world.second, {SECOND_KEY}), (world.weather, set())):
        assert all(keys_in(f"{r.path} {r.headers} {r.content}") <= own for r in server.received)
    assert all(world.first.key in f"{r.path} {r.headers}" for r in world.first.received)
    if world.session.recorder:
        world.session.recorder.flush()
    files = [path for path in Path().rglob("*") if path.is_file() and path.name != ".env"]
    written = [path.read_bytes().decode(errors="replace") for path in files]
    for text in (*world.act.screens, *shown.views.values(), *shown.exports.values(), *written):
        assert not keys_in(text)


def text_is_shown_as_text(world, shown):
    for text in (*world.act.screens, *shown.exports.values()):
        assert not CONTROL.search(text)
    assert "<script>pwn" not in shown.exports.get("html", "")
    prose = re.sub(r"(?ms)^(`{3,})\w*\n.*?^\1$", "", shown.exports.get("markdown", ""))
    assert not re.search(r"(?<!\\)<script", prose)
    for node in shown.conversation.nodes:
        if node.text.startswith("[/x]") and (node.is_prompt or node.from_model):
            assert "[/x][b]<script>pwn()</script>" in shown.views[ChatView]


def opening_or_listing_runs_and_sends_nothing(world, shown):
    if world.act.only_looks:
        assert not (world.act.ran or world.act.received or world.act.weather_requests)
        assert not world.since_act_began("exchanges")
    loads = sum(act.typed.count("/load mine.py") for act in world.acts)
    assert loads or not Path("loaded.log").exists()


def no_file_loses_content_unasked(world, shown):
    recordings = {path: path.read_bytes() for path in Path("home").glob("recordings/*")}
    for path, content in world.files.items():
        grows = path.suffix == ".jsonl" or (path.name == "suite.toml" and "/case" in world.act.typed)
        assert path.read_bytes().startswith(content) if grows else path.read_bytes() == content, path
    world.files |= {path: path.read_bytes() for path in world.files} | recordings


def views_and_exports_tell_what_happened(world, shown):
    conversation = shown.conversation
    really_ran = [run.record.name for c, run in world.since_act_began("runs") if run.reached_tool and not c.watched]
    assert sorted(really_ran) == sorted(world.act.ran)
    told = [step.item for step in conversation.story if isinstance(step.item, Exchange | Run)]
    assert len(set(told)) == len(told) and {i for i in conversation.path if isinstance(i, Exchange | Run)} <= set(told)
    moves = [after for record, after in pairwise([*conversation.records, None]) if isinstance(record, HeadMoved)]
    if all(isinstance(after, Noted) and after.kind is NoteKind.CONVERTED for after in moves):  # there is one branch
        assert set(told) == {*conversation.exchanges, *conversation.runs}
    numbers = [str(item.number) for item in told if isinstance(item, Exchange)]
    runs = sum(isinstance(item, Run) and item.reached_tool for item in told)
    timeline, diagram, markdown = shown.views[TimelineView], shown.views[DiagramView], shown.exports.get("markdown", "")
    assert re.findall(r"(?m)^(?:request|请求) (\d+)", timeline) == numbers
    assert re.findall(r"◀─ (?:request|请求) (\d+)[:：]", diagram) == numbers
    run_bars = re.findall("(?m)^(?!request|请求).*[█▒]", timeline)
    assert len(run_bars) == len(re.findall(r"├── (?:\S+ )?(?:runs|执行) ", diagram)) == runs
    played = [item for beat, so_far in Talk([conversation]).walk() for item in beat.items_in(so_far)]  # as replayed
    sent = [str(item.number) for item in played if isinstance(item, Exchange)]
    assert re.findall(r"P->>M: (?:request|请求) (\d+)", markdown) == sent
    assert markdown.count("P->>T") == sum(isinstance(item, Run) and item.reached_tool for item in played)
    assert len(re.findall(r"─ (?:request|请求) \d+ ─", shown.views[WireView])) == len(conversation.exchanges)


def no_handler_fails(world, shown):
    assert not world.app.faults, world.app.faults[0]


RULES = [
    the_request_shown_is_the_bytes_received,
    every_call_gets_one_result_in_order,
    toggles_hold_and_only_the_user_loosens_safety,
    a_key_goes_only_to_its_vendor_and_shows_nowhere,
    text_is_shown_as_text,
    opening_or_listing_runs_and_sends_nothing,
    no_file_loses_content_unasked,
    views_and_exports_tell_what_happened,
    no_handler_fails,
]


class Findings:
    def __init__(self):
        self.breaches = defaultdict(dict)
        """By rule, then by world."""
        self.seen = set()

    async def play(self, seed, folder):
        async with world(seed, folder) as here:
            for _ in range(ACTIONS):
                await do_something(here)
                shown = Shown(here)
                for rule in RULES:
                    try:
                        rule(here, shown)
                    except AssertionError:
                        typed = ascii([act.typed for act in here.acts])
                        report = f"World {seed} {here.flags}, after {typed}:\n{traceback.format_exc(-1)[:3000]}"
                        self.breaches[rule].setdefault(seed, report)
                self.seen |= {*here.act.ran, *(protocol_at(request.path).name for request in here.act.received)}
            self.seen |= {here.key_place, type(here.app.mode).__name__, *here.modes}


_played = []


@pytest.fixture
def findings(tmp_path):
    """Not a module's fixture, because the worlds must lie inside a test's guard on the network."""
    if not _played:
        found = Findings()
        for seed in seeds():
            asyncio.run(found.play(seed, tmp_path / str(seed)))
        _played.append(found)
    return _played[0]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_in_every_world(rule, findings):
    if reports := sorted(findings.breaches[rule].values(), key=len):
        pytest.fail(f"In the worlds {list(findings.breaches[rule])}. " + "\n".join(reports[:3]), pytrace=False)


def test_the_worlds_vary_tools_keys_protocols_and_modes(findings):
    modes = ["ChatMode", "ChatMode on a request", "LessonMode", "ReplayMode", "WatchMode"]
    assert findings.seen >= {*KEY_PLACES, *PROTOCOLS, *modes, "calculate", "get_weather", "act", "leak", "crash"}
