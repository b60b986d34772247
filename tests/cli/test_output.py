"""What the commands do to files and to standard output, also when those fail."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from support import has_mode
from toolglass.cli.headless import result_json
from toolglass.cli.main import main
from toolglass.core.recordings import recorder
from toolglass.core.recordings.talk import recording_at

PRINTING = [
    "export demo -f html",
    "ask hi --offline",
    "tools",
    'call calculate {"expression":"1"}',
    "bench example --offline --limit 1",
]


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def in_a_process(command, stdout):
    program = [sys.executable, "-c", "from toolglass.cli.main import main; main()", *command.split()]
    return subprocess.run(program, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", timeout=120)


@pytest.mark.parametrize("name", ["chat.py", "chat.json", "chat.sh", "chat.md", "chat.html"])
def test_an_export_replaces_only_an_earlier_one_that_is_untouched(name):
    path = Path(name)
    assert run("ask", "What is 6*7?", "--offline", "--record", "chat.jsonl").exit_code == 0
    assert run("export", "demo", "-o", name).exit_code == 0
    first = path.read_bytes()
    path.chmod(0o640)
    assert run("export", "chat.jsonl", "-o", name).exit_code == 0
    assert path.read_bytes() != first and has_mode(path, 0o640)

    shutil.copy(path, copy := Path(f"copy-{name}"))
    path.write_bytes(path.read_bytes() + b"\n")
    for mine in (path, copy):
        before, done = mine.read_bytes(), run("export", "demo", "-o", str(mine))
        assert (done.exit_code, mine.read_bytes()) == (2, before) and "would be lost" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_export_never_replaces_a_recording(encoding):
    Path("chat.json").write_text(recording_at(Path("demo")).read_text("utf-8"), encoding)
    done = run("export", "demo", "-o", "chat.json")
    assert done.exit_code == 2 and "is a recording" in done.stderr


def test_a_failed_export_leaves_no_draft(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", refuse)
    done = run("export", "demo", "-o", "out/chat.md")
    assert done.exit_code == 2 and "No space left" in done.stderr and not list(Path("out").iterdir())


@pytest.mark.parametrize("flags", [[], ["--record", "chat.jsonl"]])
def test_on_a_full_disk_ask_answers_warns_and_exits_1(monkeypatch, flags):
    class Full(recorder.FileIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder, "FileIO", Full)
    done = run("ask", "What is 6*7?", "--offline", *flags)
    assert done.exit_code == 1 and "42" in done.stdout and "could not be saved" in done.stderr


@pytest.mark.parametrize(("platform", "escaped"), [("win32", True), ("linux", False)])
def test_redirected_json_is_ascii_on_windows_where_a_shell_may_decode_it_as_gbk(platform, escaped, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        result_json({"city": "北京 ✅"})
    printed = capsys.readouterr().out
    assert (json.loads(printed), printed.isascii()) == ({"city": "北京 ✅"}, escaped)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("command", [*PRINTING, "--help", "--version", "ask -h"])
def test_a_full_stdout_gets_a_message(command):
    with Path("/dev/full").open("wb") as full:
        done = in_a_process(command, full)
    assert done.returncode == 2 and done.stderr.splitlines()[-1].startswith("Error: Cannot write to standard output")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", [PRINTING[0], PRINTING[1], PRINTING[-1]])
def test_a_closed_pipe_ends_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    done = in_a_process(command, writing)
    os.close(writing)
    assert done.returncode == 1 and "Error" not in done.stderr
