"""Starting, and crashing."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from recordings import read_recording

from screen import new_app, running
from support import KEY
from toolglass.base.redaction import MASK

FIRST_PAINT = """
import sys
from toolglass.cli import screen
from toolglass.cli.start import start
from toolglass.tui.app import Toolglass

paint, run = Toolglass.paint, Toolglass.run_async

def first_paint(app):
    paint(app)
    open("loaded", "a").write(" ".join(name.partition(".")[0] for name in sys.modules) + " ")
    app.exit()

Toolglass.paint, Toolglass.run_async = first_paint, lambda app: run(app, headless=True)
screen.in_terminal = lambda: True
start()
"""
LATER = "click openai httpx httpx2 pydantic jsonschema jinja2 tomlkit dotenv anyio mcp regex charset_normalizer"


def test_only_textual_loads_before_the_first_paint(server):
    subprocess.run([sys.executable, "-c", FIRST_PAINT], check=True, timeout=60)
    loaded = set(Path("loaded").read_text().split())
    assert "textual" in loaded and loaded.isdisjoint(LATER.split())


async def test_a_crash_report_holds_no_key(server, capsys):
    app = new_app()

    def crash():
        local_variable = app.session.vendor.key
        raise RuntimeError(f"bad key {local_variable}")

    app.compose = crash
    with pytest.raises(RuntimeError):
        async with app.run_test():
            pass
    await app.session.close()
    report = "".join(capsys.readouterr())
    assert f"bad key {MASK}" in report and KEY not in report


@pytest.mark.parametrize(
    ("victim", "keys"),
    [
        ("toolglass.tui.commands.views.view", ["ctrl+t"]),
        ("toolglass.tui.widgets.prompt.Prompt._recall", ["up"]),
        ("toolglass.tui.widgets.pane.Pane.move", ["tab", "down", "escape"]),
        ("toolglass.tui.dialogs.picker.Picker.pressed", ["f2", "enter", "escape"]),
        ("toolglass.tui.views.messages.MessagesView.group", ["f4"]),
    ],
)
async def test_a_failing_handler_shows_an_error_and_leaves_the_chat_alive(server, monkeypatch, victim, keys):
    def fail(*_):
        raise IndexError(f"oops {KEY}")

    async with running() as user:
        with monkeypatch.context() as patch:
            patch.setattr(victim, fail)
            await user.press(*keys[:2])
            await user.sees(f"a bug in toolglass (IndexError: oops {MASK})")
        await user.press(*keys[2:])
        log = (user.session.config.home.data / "errors.txt").read_text("utf-8")
        assert "in fail" in log and KEY not in log
        user.app.faults.clear()
        await user.enter("go")
        await user.sees("Done.")


async def test_a_chat_that_cannot_be_saved_says_so_for_as_long_as_that_lasts(server):
    async with running() as user:
        blocker = user.session.config.home.recordings
        blocker.parent.mkdir(parents=True, exist_ok=True)
        blocker.write_text("a file where the folder should be")
        await user.enter("go")
        await user.enter("/view wire")
        await user.sees("Not saved")
        await user.enter("/new")
        assert user.session.lost == 1
        await user.enter("go")
        blocker.unlink()
        await user.enter("again")
        assert "Not saved" not in user.screen
        assert read_recording(user.session.recorder.path).messages == user.messages


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty and POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_restores_the_terminal(name):
    import pty
    import select
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-c", "from toolglass.cli.main import main; main()", "--offline"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"Chat" not in shown:
        assert select.select([ours], [], [], 30)[0]
        shown += os.read(ours, 65536)
    process.send_signal(number := getattr(signal, name))
    shown = b""
    with suppress(OSError):
        while select.select([ours], [], [], 30)[0] and (data := os.read(ours, 65536)):
            shown += data
    os.close(ours)
    assert process.wait(20) == 128 + number
    assert all(code in shown for code in (b"\x1b[?25h", b"\x1b[?1000l", b"\x1b[?1049l"))  # cursor, mouse, screen


async def test_a_late_key_for_a_covered_dialog_closes_neither():
    async with running() as user:
        await user.press("f2")
        below = user.app.screen
        user.app.command("/help")
        await user.sees("Help")
        above = user.app.screen
        below.close()
        assert user.app.screen_stack[1:] == [below, above]
        await user.press("escape", "escape")
        assert len(user.app.screen_stack) == 1
