"""Make the README's animation and screenshots by driving the real app on the practice vendor."""

import asyncio
import contextlib
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from toolglass.base.catalogue import use_language
from toolglass.base.reporter import Reporter
from toolglass.core.chat.session import Session
from toolglass.core.config.config import Config
from toolglass.core.practice import transport
from toolglass.core.recordings.talk import TalkFile
from toolglass.core.watch.watch import WatchPlan
from toolglass.themes import load_theme
from toolglass.tui.app import Toolglass
from toolglass.tui.draw.svg import svg_of
from toolglass.tui.modes.watch import WatchMode
from toolglass.tui.slides.picture import picture as beat_picture
from toolglass.tui.slides.slide import slide_of

IMAGES = Path(__file__).resolve().parent.parent / "docs/images"
SIZE = (138, 32)
PROMPTS = {"en": "Warmer now: Beijing or Oslo?", "zh": "北京和奥斯陆，现在哪里更暖和？"}
SLIDE_BEAT = 7
FRAME_SECONDS, LAST_FRAME_SECONDS = 0.35, 4.0
AGENT = """from openai import OpenAI

client = OpenAI()
schema = {"type": "object", "properties": {"order_id": {"type": "string"}}}
tools = [{"type": "function", "function": {"name": "track_order", "parameters": schema}}]
messages = [{"role": "user", "content": "Track order A-1042, please."}]
while True:
    reply = client.chat.completions.create(model="my-model", messages=messages, tools=tools).choices[0].message
    messages.append(reply)
    if not reply.tool_calls:
        break
    for call in reply.tool_calls:
        messages.append({"role": "tool", "tool_call_id": call.id, "content": str({"shipped": True, "eta": None})})
print(reply.content)
"""


def picture(app: Toolglass) -> str:
    rows = [strip.simplify() for strip in app.screen._compositor.render_strips()]
    return svg_of(rows, app.size.width, app.palette.theme.colours["background"], "toolglass")


def animation(frames: list[tuple[float, str]]) -> str:
    """One SVG that shows each frame from its time until the next one's."""
    times = [at - frames[0][0] for at, _ in frames]
    total, view_box = times[-1] + LAST_FRAME_SECONDS, re.findall(r'viewBox="[^"]*"', frames[0][1])[0]
    layers = []
    for start, end, (_, svg) in zip(times, [*times[1:], total], frames, strict=True):
        timing = f'keyTimes="0;{start / total:.4f};{end / total:.4f}" dur="{total:.2f}s" repeatCount="indefinite"'
        layers.append(
            f'<g><animate attributeName="display" values="none;inline;none" calcMode="discrete" {timing}/>{svg}</g>'
        )
    return f'<svg xmlns="http://www.w3.org/2000/svg" {view_box}>{"".join(layers)}</svg>\n'


async def film(lang: str, ending: str) -> None:
    use_language(lang)
    config, prompt = Config(), PROMPTS[lang]
    session = Session(config, config.settings({"offline": True, "lang": lang}))
    app, frames = Toolglass(session, load_theme("dark", config.home.themes)), []
    async with app.run_test(size=SIZE) as pilot:

        async def shoot() -> None:
            await pilot.pause(FRAME_SECONDS)
            frames.append((time.monotonic(), picture(app)))

        await pilot.pause(1.5)
        for length in (0, len(prompt) // 3, len(prompt) * 2 // 3, len(prompt)):
            app.prompt.fill(prompt[:length])
            await shoot()
        app.prompt.submit()
        await shoot()
        while session.busy:
            await shoot()
        await shoot()
        (IMAGES / f"round-trip{ending}").write_text(animation(frames), "utf-8")
        if lang == "en":
            app.command("/break drop-result")
            await pilot.pause(3)
            (IMAGES / "break.svg").write_text(picture(app), "utf-8")
    await session.close()
    talk = TalkFile(Path("demo"))
    slide = beat_picture(slide_of(talk, talk.beats[SLIDE_BEAT - 1]), app.palette.theme)
    (IMAGES / f"slide{ending}").write_text(slide, "utf-8")


async def watch_a_mistake() -> None:
    Path("agent.py").write_text(AGENT, "utf-8")
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # it has openai
    config = Config()
    session = Session(config, config.settings({"offline": True, "lang": "en"}))
    app = Toolglass(session, load_theme("dark", config.home.themes))
    mode = WatchMode(app, WatchPlan(["python", "agent.py"], stand_in=True))
    await mode.listen(Reporter())
    await app.enter(lambda: mode)
    async with app.run_test(size=(138, 29)) as pilot:
        while mode.watch.program and mode.watch.program.status is None:
            await pilot.pause(0.5)
        await pilot.pause(0.5)
        (IMAGES / "watch.svg").write_text(picture(app), "utf-8")
    await mode.close()
    await session.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    transport.PACE = 2.5  # slow enough to read
    with tempfile.TemporaryDirectory() as home:
        os.environ["TOOLGLASS_HOME"] = home
        asyncio.run(film("zh", ".zh.svg"))
        asyncio.run(film("en", ".svg"))
        with contextlib.chdir(home):
            asyncio.run(watch_a_mistake())
