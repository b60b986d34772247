"""Replay on the main screen: stepping, playing, and going live and back."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...base.errors import InputError
from ...core.conversation.settings import Settings
from ...core.conversation.tree import Conversation
from ..bars import step_line
from ..draw.lines import Line, Span, buttons, fit, width_of

if TYPE_CHECKING:
    from ...core.recordings.replay import Replay
    from ..app import Toolglass

BETWEEN_BEATS = 1.2
KEYS = {
    "space": "/next",
    "pagedown": "/next",
    "right": "/next",
    "pageup": "/previous",
    "left": "/previous",
    "p": "/play",
    "plus": "/speed faster",
    "minus": "/speed slower",
}


class Player:
    def __init__(self, app: "Toolglass") -> None:
        self._app = app
        self.replay: Replay | None = None
        self.live = False
        self.playing = False
        self.typing = False
        self._task: asyncio.Task[None] | None = None
        self._live_with: Settings | None = None
        self._give_back: Callable[[], None] = lambda: None

    @property
    def active(self) -> bool:
        return self.replay is not None and not self.live

    def takes(self, key: str) -> bool:
        """Replay's keys work in the input line until the user starts typing a command."""
        if self.active and key in KEYS and (self.typing or not self._app.prompt.text):
            self._app.command(KEYS[key])
            return True
        return False

    def require(self) -> "Replay":
        if self.replay is None or self.live:
            raise InputError("Nothing is being replayed. Try /replay demo.")
        return self.replay

    def start(self, replay: "Replay") -> None:
        from ...core.chat.opening import OPENED

        self.replay, self._live_with = replay, self._app.session.settings
        self._give_back = self._app.session.toolbox.borrow(OPENED)
        self._show_recording()

    async def end(self) -> None:
        await self.stop()
        if self.replay and self._live_with:
            self._app.session.take_settings(self._live_with)
            self._give_back()
        self.replay, self.live, self._app.scene.guest = None, False, None

    def _show_recording(self) -> None:
        from ...core.chat.opening import restore

        self.live, replay = False, self.replay
        assert replay
        restore(self._app.session, replay.recorded, {})  # for the Tools view; nothing is sent or run
        self._app.session.begin(Conversation())
        self.seek(replay.position)

    def seek(self, position: int) -> None:
        replay = self.require()
        replay.seek(position)
        self._app.scene.guest, self._app.scene.selected = replay.conversation, None

    async def stop(self) -> None:
        self.playing = False
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])

    async def next(self) -> None:
        """While a beat is still playing, this completes it."""
        replay, moving = self.require(), self._task and not self._task.done()
        await self.stop()
        if not moving:
            self._app.panes.follow()
            await self._run(replay)

    async def play(self) -> None:
        replay, was_playing = self.require(), self.playing
        await self.stop()
        if not was_playing:
            self.playing = True
            await self._run(replay)

    async def _run(self, replay: "Replay") -> None:
        async def beats() -> None:
            await replay.advance(self._type)
            while self.playing and replay.position < len(replay.beats):
                self._app.touch()
                await asyncio.sleep(BETWEEN_BEATS / replay.speed)
                await replay.advance(self._type)
            self.playing = False

        if self._task is None or self._task.done():
            self._task = task = asyncio.create_task(beats())
            await asyncio.wait([task])
            if not task.cancelled():
                task.result()

    def _type(self, text: str) -> None:
        if text or self.typing:
            self._app.prompt.fill(text)
        self.typing = bool(text)

    async def toggle_live(self, vendor: str) -> None:
        from ...core.chat.opening import restore

        session = self._app.session
        if self.replay is None or self._live_with is None:
            raise InputError("Nothing is being replayed. Try /replay demo.")
        await self.stop()
        await session.cancel()
        if self.live:
            self._live_with = session.settings
            self._show_recording()
            return
        wanted = session.config.vendor(vendor or self._live_with.vendor).name
        session.take_settings(self._live_with)
        restore(
            session, self.replay.fork(), {"vendor": self._live_with.vendor, "offline": self._live_with.offline or None}
        )
        session.record()
        self.live, self._app.scene.guest = True, None
        session.configure(vendor=wanted)
        self._app.flash("Live, on a copy. Ask something, or ctrl+g goes on from here. ctrl+l returns.")

    def lines(self, width: int) -> list[Line]:
        replay, settings = self.replay, self._app.session.settings
        if replay is None:
            return []
        if self.live:
            who = "practice: rules, not a language model" if settings.vendor == "practice" else settings.model
            return [
                Line(
                    [
                        Span(" LIVE ", "error bold reverse"),
                        Span(f" {who}  ", "bold", "/vendor"),
                        *buttons(("back to the replay · ctrl+l", "/live")),
                    ]
                )
            ]
        exchanges = replay.conversation.exchanges[-1:] or replay.recorded.exchanges[:1]
        model = "".join(
            "practice (not a language model)" if e.record.vendor == "practice" else str(e.fields.get("model"))
            for e in exchanges
        )
        samples = " · sample weather" * bool(replay.recorded.settings.get("offline"))
        speed = f" {replay.speed:g}×" * (replay.speed != 1)
        place = [Span(f" {'▶' if self.playing else '‖'}{speed} {replay.position}/{len(replay.beats)}", "bold", "/play")]
        label = [Span(" REPLAY ", "warning bold reverse"), Span(f" {model}{samples}", "muted")]
        caption = replay.caption or (replay.recorded.title if replay.beat is None else "")
        return [
            Line([*fit(label, width - width_of(place)), *place]),
            *step_line(replay.beat, self._live_with.lang if self._live_with else "en", width, caption),
        ]
