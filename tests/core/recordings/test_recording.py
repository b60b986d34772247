import errno
import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import read_recording

from support import ROOT, calls, change, has_mode, says
from toolglass.base import jsontext, limits
from toolglass.base.catalogue import phrase
from toolglass.base.errors import InputError
from toolglass.base.jsontext import encode
from toolglass.core.chat.approvals import Supervisor
from toolglass.core.chat.opening import open_file
from toolglass.core.conversation.records import RECORD_TYPES
from toolglass.core.doctor import examine_request
from toolglass.core.recordings import file as recording
from toolglass.core.recordings import recorder
from toolglass.core.recordings.file import parse_recording
from toolglass.core.recordings.replay import Replay
from toolglass.core.vendors import encoding

FROZEN = ROOT / "tests/data/version-1.jsonl"

# One process forks a child for each kill point, so that the imports are paid for once.
VICTIM = """
import asyncio, os, signal, sys
from pathlib import Path
import openai
from toolglass.core.config.config import Config
from toolglass.core.practice import transport
from toolglass.core.chat.session import Session
from toolglass.tools.builtin.weather import samples as weather_samples
transport.PACE, weather_samples.DELAY_SECONDS = 0, 0.001

async def chat(name, protocol, fatal):
    config = Config()
    session = Session(config, config.settings({"offline": True, "protocol": protocol}))
    session.record(Path(name))
    records = session.conversation.records
    session.conversation.listeners.append(lambda record: fatal(records) and os.kill(os.getpid(), signal.SIGKILL))
    await session.send("Warmer now: Beijing or Oslo?")

for point in sys.argv[1:]:
    protocol, kind, count = point.split("-")
    if (child := os.fork()) == 0:
        asyncio.run(chat(point, protocol, lambda records: sum(r.type == kind for r in records) == int(count)))
        os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL, point
"""


class Listener(Supervisor):
    def __init__(self):
        super().__init__()
        self.heard = []

    def report(self, text):
        self.heard.append(str(text))


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs fork and SIGKILL")
async def test_a_process_killed_mid_stream_or_mid_tool_reopens_and_continues(chat):
    seeded, points = random.Random(6), []
    for protocol in ("chat", "responses", "anthropic"):
        points += [f"{protocol}-chunk-{count}" for count in seeded.sample(range(1, 40), 4)]
        points += [f"{protocol}-{p}" for p in ("tool_started-1", "tool_started-2", "tool_ended-1", "exchange_ended-1")]
        points.append(f"{protocol}-message-{seeded.randint(3, 4)}")
    subprocess.run([sys.executable, "-c", VICTIM, *points], check=True)
    for point in points:
        _, kind, count = point.split("-")
        before = read_recording(Path(point))
        assert sum(record.type == kind for record in before.records) == int(count)
        session = chat(offline=True)
        open_file(session, Path(point))
        assert await session.send("What is 6 * 7?"), point
        last = session.conversation.exchanges[-1]
        assert examine_request(last.body, last.protocol) == []
        assert all(run.ended.result in last.content.decode().replace('\\"', '"') for run in before.runs if run.ended)
        assert read_recording(Path(point)).messages == session.conversation.messages


def test_the_frozen_sample_of_version_1_opens_whole():
    conversation, expected = read_recording(FROZEN), json.loads(FROZEN.with_suffix(".expected.json").read_text("utf-8"))
    later = {"side_request", "opened", "view", "copy", "chapter", "cut", "joined"}
    assert {record.type for record in conversation.records} == set(RECORD_TYPES) - later
    assert [exchange.content.decode() for exchange in conversation.exchanges] == expected["requests"]
    assert conversation.messages == expected["messages"] and len(conversation.branches) == expected["branches"]
    rewritten = [json.loads(line) for line in recording.write_records(conversation.records).splitlines()]
    for old, new in zip(map(json.loads, FROZEN.read_text("utf-8").splitlines()[1:]), rewritten[1:], strict=True):
        manner = {"manner": {"": "alone", "in parallel": "together"}[old["manner"]]} if "manner" in old else {}
        added = {"exchange_started": {"content": None, "caller": None, "number": None}, "tool_ended": {"printed": ""}}
        assert new == old | manner | added.get(old["type"], {})


def test_the_format_page_names_every_record_and_field():
    page = (ROOT / "docs/recording-format.md").read_text("utf-8")
    assert [
        name
        for kind in RECORD_TYPES.values()
        for name in (kind.type, *kind.__dataclass_fields__)
        if f"`{name}`" not in page
    ] == []


@given(st.data())
def test_a_file_cut_anywhere_opens_with_every_whole_line(data):
    content = FROZEN.read_bytes()
    cut = content[: data.draw(st.integers(len(recording.HEADER), len(content)))]
    assert len(parse_recording(cut, FROZEN).records) >= cut.count(b"\n") - 1


JUNK = st.sampled_from([None, -1, 0, 1, 3, 10**6, 1e300, "", "x", [], [1], [{}], {}, {"a": 1}, True])


@given(st.data())
def test_a_damaged_recording_opens_or_is_refused_in_words(data):
    lines = [json.loads(line) for line in FROZEN.read_text("utf-8").splitlines()]
    line = data.draw(st.sampled_from([line for line in lines if line["type"] != "chunk"]))
    line[data.draw(st.sampled_from(sorted(line)))] = data.draw(JUNK)
    path = Path("damaged.jsonl")
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    try:
        replay = Replay(path)
    except InputError as error:
        assert "damaged.jsonl" in str(error)
    else:
        replay.seek(len(replay.beats))
        assert all(exchange.content for exchange in replay.conversation.exchanges + replay.recorded.exchanges)
        assert all(node.parts is not None for node in replay.recorded.nodes)


async def test_a_torn_line_is_dropped_and_an_unknown_record_is_kept(chat):
    path, stranger = Path("chat.jsonl"), b'{"type":"from_the_future","x":1}\n'
    path.write_bytes(
        b"\xef\xbb\xbf" + FROZEN.read_bytes().replace(b"\n", b"\r\n") + stranger + '{"type":"mess 北'.encode()[:-1]
    )
    session = chat(offline=True)
    open_file(session, path)
    await session.send("What is 6 * 7?")
    assert stranger in path.read_bytes() and read_recording(path).messages == session.conversation.messages


def test_a_newer_version_and_a_huge_file_are_refused(monkeypatch):
    Path("new.jsonl").write_text('{"type": "recording", "version": 3}\n')
    with pytest.raises(InputError, match="Upgrade"):
        read_recording(Path("new.jsonl"))
    monkeypatch.setattr(limits, "RECORDING_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        read_recording(FROZEN)


async def test_a_second_writer_goes_on_in_a_private_copy(chat):
    first, second = chat(offline=True), chat(listener := Listener(), offline=True)
    first.record()
    await first.send("What is 1 + 1?")
    open_file(second, first.recorder.path)
    await second.send("What is 2 + 2?")
    await first.send("What is 3 + 3?")
    assert second.recorder.path != first.recorder.path and "in a copy" in listener.heard[0]
    for session in (first, second):
        assert read_recording(session.recorder.path).messages == session.conversation.messages
        assert has_mode(session.recorder.path, 0o600)


async def test_a_full_disk_is_reported_once_and_nothing_is_lost(chat, monkeypatch):
    room = [700]

    class Cramped(recorder.FileIO):
        def write(self, data):
            if not room[0]:
                raise OSError(errno.ENOSPC, "No space left on device")
            room[0] -= (written := super().write(data[: room[0]]))
            return written

    monkeypatch.setattr(recorder, "FileIO", Cramped)
    session = chat(listener := Listener(), offline=True)
    session.record()
    assert await session.send("What is 6 * 7?")
    assert len(listener.heard) == 1 and "No space left" in listener.heard[0]
    room[0] = 10**9
    await session.close()
    assert read_recording(session.recorder.path).messages == session.conversation.messages


async def test_the_file_grows_linearly_and_an_empty_chat_leaves_none(server, chat):
    session, sizes = chat(tool_choice="required"), []
    session.record()
    change(session, parallel=False)
    assert not session.recorder.path.exists()
    for _ in range(20):
        server.script = [calls(("calculate", {"expression": "1"})), says("ok")]
        await session.send("go")
        sizes.append(session.recorder.path.stat().st_size)
    assert sizes[19] - sizes[18] < 1.1 * (sizes[2] - sizes[1])


async def test_a_reopened_history_is_serialised_once_not_for_every_request(server, chat, monkeypatch):
    first, second, encoded = chat(), chat(), []
    first.record()
    await first.send("long ago")
    await first.close()
    open_file(second, first.recorder.path)
    await second.send("now")
    for module in (encoding, jsontext):
        monkeypatch.setattr(module, "encode", lambda value: encoded.append(value) or encode(value))

    await second.send("again")

    assert {"role": "user", "content": "again"} in encoded
    assert {"role": "user", "content": "long ago"} not in encoded
    assert read_recording(second.recorder.path).exchanges[-1].content == server.received[-1].content


async def test_version_1_continues_in_version_2_and_its_prose_still_shows(chat):
    path = Path("old.jsonl")
    path.write_bytes(FROZEN.read_bytes())
    session = chat(offline=True, run_tools=False)
    open_file(session, path)
    await session.send("What is 6 * 7?")
    assert path.read_bytes().startswith(FROZEN.read_bytes() + recording.HEADER)
    notes = [record.text for record in read_recording(path).records if record.type == "note"]
    assert isinstance(notes[0], str) and notes[-1] == phrase("chat.stopped-at-calls")
    assert "停在调用处" in notes[-1].text("zh") and "Stopped at the calls" not in path.read_text("utf-8")
    await session.close()
    open_file(again := chat(offline=True), path)
    await again.send("What is 1 + 1?")
    assert path.read_bytes().count(recording.HEADER) == 1
