"""The first six rules at their edges, below the screen. `tests/rules/` checks all eight through the whole app."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import read_recording

from support import KEY, Canned, ModelServer, calls, change, edit_tool, event, new_session, says
from toolglass.base.errors import InputError
from toolglass.base.redaction import MASK, Secrets
from toolglass.base.text import printable
from toolglass.core.chat.approvals import Decision, Supervisor
from toolglass.core.chat.branches import change_message, rerun
from toolglass.core.chat.opening import open_file
from toolglass.core.conversation.settings import Settings
from toolglass.core.export import FORMATS, export
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.vendors.connection import SLICE_BYTES
from toolglass.core.vendors.request import build_request
from toolglass.core.vendors.vendor import shipped
from toolglass.tools.tool import Tool

TEXT = st.text(st.characters(exclude_categories=()), min_size=1, max_size=12)
SUM = ("calculate", {"expression": "1+1"})
fewer = settings(max_examples=max(20, settings().max_examples // 10))

ACTIONS = st.one_of(
    st.tuples(st.just("send"), TEXT),
    st.tuples(st.just("call"), TEXT),
    st.tuples(st.just("edit"), st.sampled_from([1, 1.0, True, "1"])),
    st.tuples(st.just("rerun"), st.none()),
    st.tuples(
        st.just("configure"),
        st.fixed_dictionaries(
            {},
            optional={
                "system": TEXT,
                "strict": st.booleans(),
                "model": TEXT,
                "protocol": st.sampled_from(list(PROTOCOLS)),
            },
        ),
    ),
)


@fewer
@given(st.lists(ACTIONS, max_size=6))
def test_1_the_request_shown_is_the_bytes_received_live_and_reopened(server, actions):
    async def play():
        session = new_session()
        session.record()
        await session.send("first")
        for action, value in actions:
            if action == "configure":
                change(session, **value)
            elif action == "edit":
                change_message(session.history, 0, session.conversation.messages[0] | {"odd": value})
            elif action == "rerun":
                await rerun(session)
            else:
                server.script = [calls(("calculate", {"expression": value}))] * (action == "call")
                await session.send(value)
        await session.close()
        return session

    server.received.clear()
    session = asyncio.run(play())
    received = [request.content for request in server.received]
    assert [exchange.content for exchange in session.conversation.exchanges] == received
    assert [exchange.content for exchange in read_recording(session.recorder.path).exchanges] == received
    shown = session.conversation.exchanges[-1].record.headers
    assert set(server.received[-1].headers) == {*shown, "host", "content-length"}


async def test_1_a_body_sent_in_many_slices_arrives_whole(server, chat):
    session = chat()
    assert await session.send("北京 " * SLICE_BYTES)
    assert server.received[-1].content == session.conversation.exchanges[-1].content


class Fickle(Supervisor):
    def __init__(self, decisions):
        super().__init__()
        self.decisions = iter(decisions)

    async def review(self, call, reason):
        await asyncio.sleep(0)
        return Decision(next(self.decisions, "run"))


@fewer
@given(
    st.lists(st.sampled_from(["ok", "crash", "hang", "unknown", "bad"]), min_size=1, max_size=5),
    st.lists(st.sampled_from(["run", "refuse", "result"]), max_size=5),
    st.booleans(),
    st.integers(0, 20),
)
def test_2_every_call_gets_one_result_in_order_wherever_it_is_cancelled(server, kinds, decisions, parallel, ticks):
    async def run(arguments):
        await (asyncio.Event().wait() if arguments["kind"] == "hang" else asyncio.sleep(0))
        return 1 / (arguments["kind"] != "crash")

    async def play():
        session = new_session(Fickle(decisions), parallel=parallel)
        session.toolbox.provide("test", [Tool("mine", "A tool.", {"type": "object"}, run, "test", asks=True)])
        replied = asyncio.Event()
        session.conversation.listeners.append(lambda record: getattr(record, "origin", "") == "model" and replied.set())
        turn = asyncio.create_task(session.send("go"))
        await replied.wait()
        for _ in range(ticks):
            await asyncio.sleep(0)
        await session.close()
        await turn
        return session.conversation.messages

    reply = calls(
        *((kind if kind == "unknown" else "mine", "{" if kind == "bad" else {"kind": kind}) for kind in kinds)
    )
    server.otherwise = lambda request: reply if len(request.body["messages"]) == 2 else says("Done.")
    messages = asyncio.run(play())
    assert [m.get("tool_call_id") for m in messages[3 : 3 + len(kinds)]] == [
        call["id"] for call in messages[2]["tool_calls"]
    ]
    assert sum(m["role"] == "tool" for m in messages) == len(kinds)


MODELS = "kimi-k3 kimi-k2.7-code claude-opus-5-6 claude-sonnet-4-5 gpt-6.3-astra gpt-4o glm-5.4 qwen-plus".split()  # noqa: SIM905
TOOLS = [{"name": name, "description": "", "parameters": {"type": "object"}} for name in ("one", "two")]


@settings(max_examples=settings().max_examples * 10)
@given(
    st.builds(
        Settings,
        vendor=st.sampled_from(list(shipped())),
        model=st.sampled_from(MODELS),
        protocol=st.sampled_from(list(PROTOCOLS)),
        tool_choice=st.sampled_from(["auto", "none", "required", "one", "gone"]),
        parallel=st.booleans(),
        thinking=st.sampled_from([None, True, False]),
        strict=st.booleans(),
        adapt=st.booleans(),
    ),
    st.booleans(),
    st.sampled_from([TOOLS, []]),
)
def test_3_a_toggle_is_sent_or_a_note_says_why_not(wanted, mid_turn, tools):
    vendor = shipped()[wanted.vendor]
    request, traits = build_request(wanted, vendor, tools, [], mid_turn), vendor.traits(wanted.model, wanted.protocol)
    sent, notes = request.protocol.read_offer(request.body), " ".join(map(str, request.notes))
    assert sent.choice == wanted.tool_choice or "tool_choice" in notes
    assert sent.parallel == wanted.parallel or "parallel" in notes or (wanted.parallel and sent.choice == "none")
    assert all(bool(definition.get("strict")) == wanted.strict for definition in sent.definitions)
    if wanted.thinking not in (None, traits.thinks):
        switch = traits.think_on if wanted.thinking else traits.think_off
        assert (switch and request.body | switch == request.body) or "thinking" in notes


async def test_3_the_trace_holds_the_notes_beside_what_the_server_got(server, chat):
    session = chat(tool_choice="calculate")
    edit_tool(session, "calculate", enabled=False)
    await session.send("go")
    assert server.received[0].body["tool_choice"] == "auto"
    assert "not switched on" in str(session.conversation.exchanges[0].record.notes[0])


async def test_4_a_key_goes_to_its_own_url_and_nowhere_else(server, chat, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "someone-elses-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-extra: someone-elses-secret")
    elsewhere = ModelServer()
    echo = json.dumps({"error": {"message": f"bad key {KEY}"}})
    server.script = [
        Canned([echo[:35], 0.01, echo[35:]], 401, {"x-request-id": KEY}),
        Canned([], 307, {"location": f"{elsewhere.url}/chat/completions?key={KEY}"}),
        calls(("leak", {})),
        says(KEY[:9], KEY[9:]),
    ]

    async def leak(arguments):
        return {"environment": KEY}

    session = chat()
    session.toolbox.provide("test", [Tool("leak", "Leaks.", {"type": "object"}, leak, "test")])
    session.record()
    for _ in range(3):
        await session.send("go")
    with pytest.raises(InputError, match="holds one of your API keys"):
        await session.send(f"my key is {KEY}")
    elsewhere.stop()
    assert not elsewhere.received and "redirects" in str(session.conversation.exchanges[1].ended.error)
    assert all(r.headers["authorization"] == f"Bearer {KEY}" and "elses" not in str(r.headers) for r in server.received)
    outputs = [export(session.conversation, name, session.config) for name in FORMATS]
    outputs += [
        session.recorder.path.read_text("utf-8"),
        repr(session.vendor),
        *(r.content.decode() for r in server.received),
    ]
    assert not any(KEY in text for text in outputs) and f"bad key {MASK}" in outputs[len(FORMATS)]


async def test_4_a_vendor_without_a_key_is_sent_none(server, chat, monkeypatch):
    monkeypatch.delenv("LLM_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "someone-elses-secret")
    await chat().send("go")
    assert "authorization" not in server.received[0].headers


@given(st.lists(st.sampled_from([KEY, KEY[:7], "s", "sk-", " x"]), max_size=6), st.integers(1, 30))
def test_4_a_key_is_hidden_however_a_stream_is_cut(pieces, size):
    secrets, text, held, shown = Secrets([KEY]), "".join(pieces), "", ""
    for start in range(0, len(text), size):
        safe, held = secrets.split(held + text[start : start + size])
        shown += safe
    assert shown + held == text.replace(KEY, MASK)


@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("\x1b\x9b\r\u202e\u2066\x07")))
def test_5_printable_text_holds_no_control_and_json_keeps_its_meaning(text):
    assert not set(printable(text)) & set("\x1b\x9b\r\u202e\u2066\x07\x00") and printable(text).encode() is not None
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == json.loads(json.dumps(text))


def test_5_headless_output_holds_no_control_sequence(server):
    hostile = "[/x]\x1b]0;title\x07\x9b2J\u202e\ud83d"
    server.script = [calls((hostile, hostile)), Canned([event({"content": hostile}, hostile)])]
    command = [sys.executable, "-c", "from toolglass.cli.main import main; main()", "ask", "go"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.startswith("[/x]\\u001b") and (done.stdout + done.stderr).replace("\n", "").isprintable()


async def test_6_opening_a_recording_runs_nothing(server, chat, monkeypatch):
    Path("tools.py").write_text('open("loaded", "w").close()\ndef act():\n    "Act."\n    open("ran", "w").close()\n')
    server.script = [calls(("act", {}), SUM)]
    first = chat(run_tools=False)
    await first.load_tools([Path("tools.py")])
    first.record()
    await first.send("go")
    await first.close()
    Path("loaded").unlink()
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("a program was started"))
    second = chat(Supervisor(approve=True))
    open_file(second, first.recorder.path)
    assert not Path("loaded").exists() and not Path("ran").exists()
    assert not second.conversation.runs and len(server.received) == 1 and second.toolbox.tools["act"].run is None
