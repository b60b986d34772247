"""Replay on the main screen: stepping, playing, and going live and back."""

import asyncio
from dataclasses import replace

from ...core.chat.opening import take_up
from ...core.conversation.tree import Conversation
from ...core.recordings.replay import Replay
from ...core.vendors.vendor import PRACTICE
from ..app import Toolglass
from ..bars import beat_lines, live_spans, toggle_lines
from ..draw.lines import Line, Span, buttons, fit, width_of
from ..views.feed import Feed, RecordedFeed
from .chat import ChatMode
from .keys import REPLAY_KEYS

BETWEEN_BEATS = 1.2


class ReplayMode(ChatMode):
    def __init__(self, app: Toolglass, replay: Replay) -> None:
        super().__init__(app)
        self.replay = replay
        replay.talk.spare = app.session.config.home.recordings
        self.playing = False
        self._typing = False
        self._task: asyncio.Task[None] | None = None
        self._show_recording()
        if replay.talk.others:
            app.flash(replay.talk.others, "warning")

    @property
    def live(self) -> bool:
        """Whether the user has gone on from a beat, with the recording's settings on loan."""
        return self._loan is not None

    @property
    def feed(self) -> Feed:
        return self.app.session if self.live else self._recorded

    @property
    def can_send(self) -> bool:
        return self.live

    @property
    def hint(self) -> str:
        if self.live:
            return super().hint
        return "" if self.app.presenting else "space next · page up back · p play · ctrl+l go live · / commands"

    def update(self) -> None:
        self._recorded.conversation = self.replay.conversation  # each part of a talk has its own

    def takes(self, key: str) -> bool:
        """Replay's keys work in the input line until the user starts typing a command."""
        if not self.live and key in REPLAY_KEYS and (self._typing or not self.app.prompt.text):
            self.app.command(REPLAY_KEYS[key])
            return True
        return False

    @property
    def moving(self) -> bool:
        return super().moving or (self._task is not None and not self._task.done())

    async def stop(self) -> None:
        self.playing = False
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])
        await super().stop()

    def seek(self, position: int) -> None:
        self.replay.seek(position)
        self._recorded = RecordedFeed(self.replay.conversation, self.app.session.config.vendors)
        self.app.scene.feed, self.app.scene.selected = self.feed, None

    async def next(self) -> None:
        """While a beat is still playing, this completes it."""
        moving = self.moving
        await self.stop()
        if not moving:
            self.app.panes.follow()
            await self._run()

    async def play(self) -> None:
        was_playing = self.playing
        await self.stop()
        if not was_playing:
            self.playing = True
            await self._run()

    async def toggle_live(self, vendor: str) -> None:
        session = self.app.session
        await self.stop()
        if self.live:
            self.leave()
            self._loan = None
            self._show_recording()
            return
        wanted = session.config.vendor(vendor or session.settings.vendor).name
        own = {"vendor": session.settings.vendor, "lang": session.settings.lang}
        self._loan = take_up(session, self.replay.fork(), own)
        session.record()
        self.app.scene.feed, self.takes_replay_keys = session, False
        session.configure(replace(session.settings, vendor=wanted))
        self.app.flash("Live, on a copy. Ask something, or ctrl+g goes on from here. ctrl+l returns.")

    def _show_recording(self) -> None:
        self.app.session.begin(Conversation())  # which lets go of the file, should it be this very recording
        self.seek(self.replay.position)
        self.takes_replay_keys = True

    async def _run(self) -> None:
        replay = self.replay

        async def beats() -> None:
            await replay.advance(self._type)
            while self.playing and replay.position < len(replay.beats):
                self.app.touch()
                await asyncio.sleep(BETWEEN_BEATS / replay.speed)
                await replay.advance(self._type)
            self.playing = False

        if self._task is None or self._task.done():
            self._task = task = asyncio.create_task(beats())
            await asyncio.wait([task])
            if not task.cancelled():
                task.result()

    def _type(self, text: str) -> None:
        if text or self._typing:
            self.app.prompt.fill(text)
        self._typing = bool(text)

    def top_lines(self, width: int) -> list[Line]:
        app, replay = self.app, self.replay
        if self.live:
            back = buttons(("back to the replay · ctrl+l", "/live"))
            banner = Line([*live_spans(app.session.settings), Span("  "), *back])
            if app.presenting:
                return [banner, *beat_lines(app.current_beat, width)]
            return [*toggle_lines(app.session.setup, width), banner]
        exchanges = replay.conversation.exchanges[-1:] or replay.recorded.exchanges[:1]
        model = "".join(
            "practice (not a language model)" if e.record.vendor == PRACTICE else str(e.fields.get("model"))
            for e in exchanges
        )
        samples = " · sample weather" if replay.recorded.settings.get("offline") else ""
        speed = "" if replay.speed == 1 else f" {replay.speed:g}×"
        place = [Span(f" {'▶' if self.playing else '‖'}{speed} {replay.position}/{len(replay.beats)}", "bold", "/play")]
        label = [Span(" REPLAY ", "warning bold reverse"), Span(f" {model}{samples}", "muted")]
        caption = replay.beat.words if replay.beat else replay.talk.opening or replay.talk.title
        return [Line([*fit(label, width - width_of(place)), *place]), *beat_lines(None, width, caption)]
