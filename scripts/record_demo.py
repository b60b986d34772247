"""Make `toolglass replay demo` as a speaker would, by typing into the app: record_demo.py BASE_URL MODEL FOLDER

The model answers the first two chapters. Its takes are kept in FOLDER and used again, so that captions can be reworded
without asking it; delete one to record it afresh. The words are in demo.toml. Replay the result before committing it:
the captions speak of what the model did, and another take may do otherwise.
"""

import asyncio
import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, chdir
from pathlib import Path
from typing import Any

from textual.pilot import Pilot

from toolglass.base.catalogue import LANGUAGES, use_language
from toolglass.core.chat.session import Session
from toolglass.core.config.config import Config
from toolglass.core.recordings.beat_reader import GLANCE_SECONDS
from toolglass.core.recordings.talk import TalkFile
from toolglass.themes import load_theme
from toolglass.tui.app import Toolglass
from toolglass.tui.modes.replay import ReplayMode

ROOT = Path(__file__).resolve().parent.parent
SCRIPT = tomllib.loads((ROOT / "scripts/demo.toml").read_text("utf-8"))


class Speaker:
    def __init__(self, app: Toolglass, pilot: Pilot[None]) -> None:
        self.app, self.pilot = app, pilot

    async def press(self, *keys: str) -> None:
        for key in keys:
            await self.pilot.press(key)
            await self.pilot.pause()
            while len(self.app.screen_stack) == 1 and self._working():
                await self.pilot.pause(0.2)

    def _working(self) -> bool:
        return self.app.session.busy or any(w.group == "command" and not w.is_finished for w in self.app.workers)

    async def enter(self, *lines: str) -> None:
        """Type each line into whatever has the focus."""
        for line in lines:
            while not hasattr(self.app.focused, "fill"):  # a dialog is on its way
                await self.pilot.pause(0.1)
            self.app.focused.fill(line)
            await self.press("enter")
            if line.startswith(("/view ", "/compare ")):
                await asyncio.sleep(GLANCE_SECONDS + 0.5)


@asynccontextmanager
async def speaking(lang: str, record: Path | None = None) -> AsyncIterator[Speaker]:
    use_language(lang)
    config = Config()
    session = Session(config, config.settings({"offline": True, "lang": lang}))
    session.record(record)
    app = Toolglass(session, load_theme("dark", config.home.themes))
    async with app.run_test(size=(80, 24)) as pilot:
        yield Speaker(app, pilot)
    await session.close()


def worded(words: str | dict[str, str], lang: str) -> str:
    return words if isinstance(words, str) else words[lang]


async def rehearse(lang: str, lines: list[Any], path: Path) -> None:
    async with speaking(lang, path) as speaker:
        await speaker.enter(*(worded(line, lang) for line in lines))


async def edit(speaker: Speaker, lang: str, edits: list[dict[str, Any]], above: int) -> None:
    """In the list of beats. `above` rows belong to earlier parts."""
    mode = speaker.app.mode
    assert isinstance(mode, ReplayMode)
    beats, at = mode.replay.talk.all_beats, 0
    await speaker.press("home")
    for change in edits:
        row = above + change["row"] - 1
        assert beats[row].kind == change["kind"], (change, [str(beat.kind) for beat in beats[above:]])
        await speaker.press(*["down"] * (row - at))
        at = row
        if "cut" in change:
            await speaker.press({"beat": "x", "take": "t", "turn": "u"}[change["cut"]])
        for key, words in (("h", change.get("chapter")), ("c", change.get("caption"))):
            if words:
                await speaker.press(key)
                await speaker.enter(words[lang])


async def make(lang: str, model: str, takes: Path) -> None:
    real, practice, talk = takes / f"model.{lang}.jsonl", Path(f"practice.{lang}.jsonl"), Path(f"demo.{lang}.jsonl")
    if not real.exists():
        await rehearse(lang, ["/vendor llamacpp", f"/model {model}", *SCRIPT["model"]["lines"]], real)
    await rehearse(lang, SCRIPT["practice"]["lines"], practice)
    shutil.copyfile(real, talk)
    async with speaking(lang) as speaker:
        await speaker.enter(f"/open {talk}", f"/rename {SCRIPT['title'][lang]}")
        await speaker.enter("/replay", f"/caption {SCRIPT['opening'][lang]}", "/beats")
        await edit(speaker, lang, SCRIPT["model"]["edits"], 0)
        await speaker.press("a")
        await speaker.enter(f"./{practice}")
        await speaker.pilot.pause(2)
        await edit(speaker, lang, SCRIPT["practice"]["edits"], len(TalkFile(real).all_beats))
    shutil.copyfile(talk, ROOT / "core/recordings" / talk.name)


async def main(url: str, model: str, takes: Path) -> None:
    Path("config.toml").write_text(f'[vendors.llamacpp]\nurl = "{url}"\n', "utf-8")
    for lang in LANGUAGES:
        await make(lang, model, takes)


if __name__ == "__main__":
    kept = Path(sys.argv[3]).resolve()
    kept.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["TOOLGLASS_HOME"] = folder
        asyncio.run(main(sys.argv[1], sys.argv[2], kept))
