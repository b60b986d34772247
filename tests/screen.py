"""Driving the app as a user does."""

import asyncio
from contextlib import asynccontextmanager

from textual import events

from support import until
from toolglass.core.chat.session import Session
from toolglass.core.config.config import Config
from toolglass.themes import load_theme
from toolglass.tui.app import Toolglass
from toolglass.tui.widgets.surface import Bar


def new_app(theme="dark", **flags):
    config = Config()
    session = Session(config, config.settings(flags, fall_back=True))
    session.record()
    return Toolglass(session, load_theme(theme, config.home.themes))


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.session = pilot, pilot.app, pilot.app.session

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def messages(self):
        return self.app.scene.conversation.messages

    def _at_rest(self):
        app = self.app
        working = any(worker.group == "command" and not worker.is_finished for worker in app.workers)
        return not working or app.pauses.current or len(app.screen_stack) > 1

    async def settle(self):
        for _ in range(2):
            await self.pilot.pause(0)
            await until(self._at_rest)
        await until(lambda: self.app._frame is None or self.session.busy)  # the app's own repaint, if it asked for one
        await self.pilot.pause(0)
        while self._awaits_layout():  # a bar has changed its height, and Textual moves the rest on its next tick
            await asyncio.sleep(0.005)
            await self.pilot.pause(0)

    def _awaits_layout(self):
        if not self.app.is_running or self.session.busy or len(self.app.screen_stack) != 1:
            return False
        screen = self.app.screen
        return screen._layout_required or any(bar._layout_required for bar in screen.query(Bar))

    async def press(self, *keys, wait=True):
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else {"space": " "}.get(key)))
            await (self.settle() if wait else self.pilot.pause(0))

    async def type(self, text):
        for character in text:
            self.app.post_message(events.Key(character, character))
        await self.pilot.pause(0)

    async def enter(self, text, wait=True):
        await self.type(text)
        await self.press("enter", wait=wait)

    async def sees(self, text):
        try:
            await until(lambda: text in self.screen)
        except TimeoutError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.screen}") from None

    async def click(self, text, times=1):
        from rich.cells import cell_len

        await self.sees(text)
        y, row = next((y, row) for y, row in enumerate(self.screen.split("\n")) if text in row)
        await self.pilot.click(offset=(cell_len(row[: row.index(text)]), y), times=times)
        await self.settle()

    async def rewrite(self, old, new):
        """Change the text of the field that has the focus."""
        field = self.app.focused
        assert old in field.text
        field.fill(field.text.replace(old, new))
        await self.settle()


@asynccontextmanager
async def running(size=(160, 48), **flags):
    app = new_app(**flags)
    try:
        async with app.run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            yield user
        assert not app.faults, app.faults[0]
    finally:
        await app.session.close()
