"""Replay on the main screen: stepping, playing, and going live and back."""

import asyncio
from dataclasses import replace

from textual.keys import key_to_character

from ...base.catalogue import language, tr
from ...core.chat.opening import take_up
from ...core.conversation.records import ViewChanged
from ...core.conversation.tree import Conversation
from ...core.protocols import PROTOCOLS
from ...core.recordings.replay import Replay
from ..app import Toolglass
from ..draw.lines import Line, Span, buttons
from ..slides.slide import Slide, banner_line, caption_lines, sign_lines, slide_of
from ..views.feed import Feed, RecordedFeed
from ..widgets.prompt import CHINESE_SLASHES
from .chat import ChatMode
from .keys import BLANK_SCREEN, PAGE_KEYS, REPLAY_KEYS

BETWEEN_BEATS = 1.2
MASKED_VIEWS = ("timeline", "diagram", "compare")
"""On the projector, they hide a cut turn's words."""


class _Masked:
    """A copy of a conversation that keeps up with it, and has a mark for each text of a cut turn."""

    def __init__(self, source: Conversation, withheld: set[int]) -> None:
        from ...core.export.handout import public

        self.basis = (source, withheld, language())
        self._source = source
        self.conversation = Conversation(public(record, withheld) for record in source.records)
        self._follow = lambda record: self.conversation.apply(public(record, withheld))
        source.listeners.append(self._follow)

    def close(self) -> None:
        self._source.listeners.remove(self._follow)


class ReplayMode(ChatMode):
    def __init__(self, app: Toolglass, replay: Replay) -> None:
        super().__init__(app)
        self.replay = replay
        replay.talk.spare = app.session.config.home.recordings
        self.playing = False
        self._typing = False
        self._task: asyncio.Task[None] | None = None
        self._slide: tuple[tuple[object, ...], Slide] | None = None
        self._masked: _Masked | None = None
        self._own_view = self._view = app.view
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
        return "" if self.app.presenting else tr("talk.hint")

    def update(self) -> None:
        """Follow the replay. A view that the speaker picks stays until the talk itself changes view."""
        if self.live:
            return
        beat = self.replay.beat
        view = beat.view if beat else ViewChanged()
        if not view.shows_same(self._view):
            self._view = view
            self._show(view)
        if (shown := self._to_show()) is not self._recorded.conversation:  # each part of a talk has its own
            self._recorded.conversation, self.app.scene.selected = shown, None

    def _to_show(self) -> Conversation:
        app, beat, conversation = self.app, self.replay.beat, self.replay.conversation
        withheld = beat.withheld if beat else set()
        if not (withheld and app.presenting and app.panes.shown in MASKED_VIEWS):
            return conversation
        if self._masked is None or self._masked.basis != (conversation, withheld, language()):
            if self._masked:
                self._masked.close()
            self._masked = _Masked(conversation, withheld)
        return self._masked.conversation

    def _show(self, view: ViewChanged) -> None:
        """A recording may name a view that this release, or this mode, does not have."""
        panes, usual = self.app.panes, ViewChanged()
        panes.show(view.view if view.view in panes.names else usual.view)
        panes.zoom(view.zoom if view.zoom in ("chat", "panel") else usual.zoom)
        if view.compare in PROTOCOLS:
            self.app.scene.compare_with = view.compare

    def takes(self, key: str) -> bool:
        character = key_to_character(key) or ""
        if not self.live and character in ("/", *CHINESE_SLASHES):
            # At once, and not by a command: the letters that follow are already on their way.
            self.playing = False
            self._type("")
            if self._task:
                self._task.cancel()
        elif self._typing and key not in REPLAY_KEYS and (character or key == "enter"):
            return True  # the line holds the recording's question, which is not to be changed or sent
        return super().takes(key)

    def command_for(self, key: str) -> str:
        """The other keys of a replay work in the input line only until the user starts typing."""
        if self.live:
            return super().command_for(key)
        prompt = self.app.prompt
        free = key in PAGE_KEYS or self._typing or not (prompt.text and prompt.has_focus)
        return REPLAY_KEYS.get(key, "") if free else ""

    @property
    def clicker_in_use(self) -> bool:
        return True

    def is_stray(self, character: str) -> bool:
        if self.live:
            return super().is_stray(character)
        if self.app.presenting:  # only a command can be typed
            return bool(character) and character.isprintable() and character not in ("/", *CHINESE_SLASHES)
        return character in BLANK_SCREEN

    @property
    def moving(self) -> bool:
        return super().moving or (self._task is not None and not self._task.done())

    async def stop(self) -> None:
        self.playing = False
        if self.app.presenting:  # every move starts here, and a stray Tab or click may have taken the focus
            self.app.prompt.focus()
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])
        await super().stop()

    def leave(self) -> None:
        super().leave()
        self._show(self._own_view)

    def seek(self, position: int, afresh: bool = False) -> None:
        self.replay.seek(position, afresh)
        self._recorded = RecordedFeed(self._to_show(), self.app.session.config.vendors)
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
            super().leave()
            self._loan = None
            if (prompt := self.app.prompt).text:  # it would stay under every slide; the up arrow brings it back
                prompt.set_history([*prompt.sent, prompt.text])
                prompt.clear()
            self._show_recording()
            return
        wanted = session.config.vendor(vendor or session.settings.vendor).name
        copy = self.replay.fork()
        protocol = PROTOCOLS.get(str(copy.settings.get("protocol")))
        # The user's own vendor answers. All else is the beat's, and so is the protocol if it is known to work.
        own = {
            "vendor": session.settings.vendor,
            "protocol": protocol.name if protocol and self._is_spoken(protocol.name) else None,
        }
        self._loan = take_up(session, copy, own)
        session.record()
        self.app.scene.feed, self.takes_replay_keys = session, False
        session.configure(replace(session.settings, vendor=wanted))
        if protocol and self._is_spoken(protocol.name):
            session.configure(replace(session.settings, protocol=protocol.name))
        words = tr("talk.gone-live")
        if protocol and protocol is not session.setup.protocol:
            own_title = session.setup.protocol.title
            words += " " + tr("talk.own-protocol", own=own_title, theirs=protocol.title, name=protocol.name)
        self.app.flash(words)

    def _is_spoken(self, protocol: str) -> bool:
        """Whether the vendor's entry says so, or the recording shows that its address has answered in it."""
        session = self.app.session
        vendor = session.vendor
        if vendor.kind or any("protocols" in rule for rule in vendor.rules):
            return protocol in session.setup.traits.protocols
        address = vendor.url.partition("?")[0].rstrip("/") + "/"
        return any(
            each.answered and each.record.protocol == protocol and each.record.url.startswith(address)
            for part in self.replay.talk.parts
            for each in part.exchanges
        )

    def _show_recording(self) -> None:
        self.app.session.begin(Conversation())  # which lets go of the file, should it be this very recording
        self.seek(self.replay.position)
        self.takes_replay_keys = True
        self._view = self.app.view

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
        if self._typing or (text and not self.app.prompt.text):  # never over what the speaker is typing
            self.app.prompt.fill(text)
            self._typing = bool(text)

    def slide(self) -> Slide | None:
        if self.live:
            return None
        replay = self.replay
        shown = self._to_show()
        state = (replay.beat, replay.beats, shown, language())
        if self._slide is None or any(old is not new for old, new in zip(self._slide[0], state, strict=True)):
            self._slide = (state, slide_of(replay.talk, replay.beat, shown))
        slide = self._slide[1]
        marks = ["▶" if self.playing else "", "" if replay.speed == 1 else f"{replay.speed:g}×", slide.place]
        return replace(slide, place=" ".join(filter(None, marks)))

    def top_lines(self, width: int) -> list[Line]:
        if self.app.presenting:
            return super().top_lines(width)
        if slide := self.slide():
            if slide.beat is None and not self.replay.talk.opening:
                slide = replace(slide, caption=slide.title or slide.caption)
            return [banner_line(slide, width, samples=True), *caption_lines(slide, width), *sign_lines(slide, width)]
        banner = [Span(f" {tr('screen.live')} ", "error bold reverse"), Span(" "), *buttons((tr("talk.back"), "/live"))]
        return [*super().top_lines(width), Line(banner)]
