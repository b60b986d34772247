import os
import shutil
from pathlib import Path

import pytest
from recordings import read_recording

from toolglass.base.errors import InputError
from toolglass.core.chat.opening import open_file
from toolglass.core.conversation.records import Titled
from toolglass.core.recordings import library
from toolglass.core.recordings.recorder import Recorder
from toolglass.core.recordings.replay import Replay

PATH = Path("kept/chat.jsonl")
posix = pytest.mark.skipif(os.name != "posix", reason="Windows lets nobody delete or replace an open file")


@pytest.fixture(params=["new", "reopened"])
async def session(request, chat):
    (session := chat(offline=True)).record(PATH)
    await session.send("What is 1 + 1?")
    if request.param == "reopened":
        await session.close()
        open_file(session := chat(offline=True), PATH)
    return session


def is_whole(session):
    saved = read_recording(session.recorder.path)
    return not session.recorder.failing and len(saved.records) == len(session.conversation.records)


def rename_over(text):
    Path("draft").write_text(text)
    Path("draft").replace(PATH)


@posix
@pytest.mark.parametrize(
    "lose",
    [
        PATH.unlink,
        lambda: shutil.rmtree(PATH.parent),
        lambda: PATH.write_text(""),
        lambda: PATH.rename("elsewhere"),
        lambda: rename_over(PATH.read_text()),
    ],
)
async def test_a_recording_that_is_deleted_is_saved_afresh_in_its_place(session, lose):
    lose()
    await session.send("What is 2 + 2?")
    assert session.recorder.path == PATH and is_whole(session)


@posix
@pytest.mark.parametrize("replace", [PATH.write_text, rename_over])
async def test_what_replaced_a_recording_is_kept_and_the_chat_is_saved_in_a_copy(session, replace):
    replace("mine")
    await session.send("What is 2 + 2?")
    assert PATH.read_text() == "mine" and is_whole(session)


@posix
async def test_a_recording_deleted_after_the_last_turn_is_saved_on_closing(session):
    await session.send("What is 2 + 2?")
    PATH.unlink()
    await session.close()
    assert is_whole(session)


@posix
def test_with_no_place_for_a_copy_it_fails_until_the_way_is_clear():
    recorder = Recorder(PATH, (heard := []).append)
    recorder.flush()
    PATH.write_text("mine")
    recorder(Titled(title="t"))
    recorder.flush()
    assert (recorder.failing, PATH.read_text(), len(heard)) == (True, "mine", 1)
    PATH.unlink()
    recorder.close()
    assert (recorder.failing, read_recording(PATH).title) == (False, "t")


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_looking_at_a_recording_cut_anywhere_writes_nothing(chat, protocol):
    (first := chat(offline=True, protocol=protocol)).record(Path("whole.jsonl"))
    await first.send("Warmer now: Beijing or Oslo?")
    lines = Path("whole.jsonl").read_bytes().splitlines(keepends=True)
    PATH.parent.mkdir()
    for count in range(6, len(lines)):
        if b'"chunk"' not in lines[count - 1]:
            PATH.write_bytes(cut := b"".join(lines[:count]) + lines[count][:9])
            open_file(session := chat(offline=True), PATH)
            assert library.summaries(PATH.parent) and Replay(PATH).beats
            await session.close()
            assert PATH.read_bytes() == cut and session.recorder.path == PATH


def test_the_library_neither_makes_a_file_nor_adds_to_a_strangers():
    with pytest.raises(InputError, match="Cannot delete"):
        library.delete(Path("gone.jsonl"))
    assert not Path("gone.jsonl").exists()
    Path("data.jsonl").write_text('{"a": 1}\n')
    with pytest.raises(InputError, match="not a toolglass recording"):
        library.append_records(Path("data.jsonl"), [Titled(title="t")])
    assert Path("data.jsonl").read_text() == '{"a": 1}\n'
