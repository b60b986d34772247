import json
from pathlib import Path

from click.testing import CliRunner

from screen import running
from toolglass.cli.main import main
from toolglass.core.recordings.talk import recording_at


async def test_it_asks_about_an_export_only_once_the_user_has_changed_it():
    path = Path("chat.json")
    async with running() as user:
        for prompt in ("What is 6 * 7?", "What is 1 + 1?"):
            await user.enter(prompt)
            await user.enter("/export messages")
            assert json.loads(path.read_text()) == user.messages
        path.write_text("mine")
        await user.enter("/export messages")
        await user.sees("chat.json exists")
        path.write_text("changed during the question")
        await user.press("down", "enter")
        assert path.read_text() == "changed during the question"
        await user.enter("/export messages")
        await user.press("down", "enter")
        assert json.loads(path.read_text()) == user.messages


async def test_it_never_offers_to_replace_a_recording_or_a_loaded_tools_file():
    Path("other.jsonl").write_bytes(recording_at(Path("demo")).read_bytes())
    Path("mine.json").write_text('[{"name": "mine"}]')
    async with running() as user:
        await user.session.load_tools([Path("mine.json")])
        await user.enter("What is 6 * 7?")
        for path in (user.session.recorder.path.relative_to(Path.cwd()), Path("other.jsonl"), Path("mine.json")):
            before = path.read_bytes()
            await user.enter(f"/export messages {path}")
            await user.sees(f"{path} ")
            assert "never overwritten" in user.screen and path.read_bytes() == before


async def test_opening_and_exporting_a_recording_leave_it_as_it_is():
    lines = recording_at(Path("demo")).read_bytes().splitlines(keepends=True)
    last = next(at for at, line in enumerate(lines) if b'"tool_started"' in line)
    Path("cut.jsonl").write_bytes(cut := b"".join(lines[: last + 1]) + b'{"type":"tool_en')
    async with running(offline=True, run_tools=False) as user:
        await user.enter("/open cut.jsonl")
        await user.enter("/export python")
        assert "EXTRACT = True" in Path("chat.py").read_text("utf-8")
    assert Path("cut.jsonl").read_bytes() == cut


async def test_a_file_gets_the_same_mode_as_from_the_command_line():
    Path("plain.txt").touch()
    async with running() as user:
        await user.enter("What is 6 * 7?")
        await user.enter("/export markdown screen.md")
        assert CliRunner().invoke(main, ["export", "demo", "-o", "shell.md"]).exit_code == 0
        assert len({Path(name).stat().st_mode for name in ("plain.txt", "screen.md", "shell.md")}) == 1
        Path("screen.md").chmod(0o640)
        kept = Path("screen.md").stat().st_mode
        await user.enter("What is 1 + 1?")
        await user.enter("/export markdown screen.md")
        assert "1 + 1" in Path("screen.md").read_text("utf-8") and Path("screen.md").stat().st_mode == kept
