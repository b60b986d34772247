"""The app wires things together: records make it repaint, and keys, clicks and typed commands run handlers."""

import asyncio
import gc
import os
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.worker import WorkerFailed

from ..base.catalogue import Words, phrase, tr, use_language
from ..base.errors import InputError
from ..base.files import our_own, write_file
from ..base.redaction import home_spellings
from ..base.text import printable, shorten
from ..core.chat.session import Session
from ..core.conversation.records import ChunkReceived, ExchangeEnded, Record, ViewChanged
from ..core.conversation.tree import Conversation
from ..themes import FOLDER, Theme
from .commands import COMMANDS
from .commands.completion import complete, find_command
from .draw import lines
from .draw.lines import Line, say
from .draw.palette import Palette
from .footer import footer_lines
from .modes.chat import ChatMode
from .modes.keys import PAGE_KEYS, REPLAY_KEYS
from .pauses import Pauses
from .views.view import Scene
from .widgets.contained import Contained
from .widgets.covered import CoveredScreen
from .widgets.field import Field
from .widgets.panes import Panes
from .widgets.prompt import Prompt
from .widgets.surface import Bar, Surface

if TYPE_CHECKING:
    from .slides.stage import Stage

STREAM_FRAME = 1 / 15
SPINNER_FRAME = 1 / 8
SOON = 0.002  # long enough for a burst of records to share one frame
UNHURRIED = 0.01  # a quick server's first words share the frame that shows the prompt
SECOND_PRESS = 2.0


class Toolglass(Contained, App[None], inherit_bindings=False):
    TITLE = "toolglass"
    CSS_PATH = FOLDER / "app.tcss"
    AUTO_FOCUS = "Field"
    ENABLE_COMMAND_PALETTE = False  # ours lists the slash commands, and shows text as text
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(c.key, f"key('/{c.name}')", priority=True) for c in COMMANDS.values() if c.key),
        *(Binding(key, f"talk_key({key!r})", priority=True) for key in REPLAY_KEYS),
        Binding("ctrl+c", "interrupt", priority=True),
    ]

    def __init__(self, session: Session, theme: Theme, first: Sequence[str] = ()) -> None:
        """`first` holds commands to run once the screen is up."""
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        self.session, self.scene, self._first = session, Scene(session), first
        self._disable_tooltips = self._disable_notifications = True  # we use neither, and each is a widget to style
        session.waits_for_sdk = False
        self.pauses = session.supervisor = Pauses(self)
        self.mode = ChatMode(self)
        self.stage: Stage | None = None
        """In presenter mode, the slide."""
        self.notice = ("", "")
        self.faults: list[str] = []
        """The tracebacks of our own bugs, with keys masked."""
        self.panes = Panes(self.scene)
        self.prompt = Prompt(session.config, lambda text: complete(self, text), lambda key: self.mode.takes(key))
        self._bars = (
            Bar(lambda width: self.mode.top_lines(width)),
            Bar(self._bottom_lines),
        )
        self._footer = Bar(lambda width: footer_lines(self, width))
        self._heard: Conversation | None = None
        self._frame: asyncio.TimerHandle | None = None
        self._frame_cost = self._interrupted = 0.0
        use_language(session.settings.lang)
        self.use_theme(theme)

    def get_default_screen(self) -> CoveredScreen:
        return CoveredScreen(id="_default")

    def compose(self) -> ComposeResult:
        stage = [self.stage] if self.stage else []
        yield from (self._bars[0], *stage, self.panes, self._bars[1], self.prompt, self._footer)

    def on_mount(self) -> None:
        self.paint()
        for command in self._first:
            self.command(command)
        self.mode.start()
        self.watch_tools()
        self.run_worker(self._warm_up())

    async def _warm_up(self) -> None:
        """Only Textual is loaded before the first paint. The rest loads while the user types."""
        session = self.session
        await asyncio.sleep(0.15)
        if self.mode.can_send:
            with suppress(InputError):  # the first message will report it
                await session.client.connect(session.vendor, session.settings.protocol)
        await asyncio.to_thread(import_module, ".warm_up", __package__)
        gc.freeze()
        gc.set_threshold(700)  # Python's own, since drawing does make garbage
        gc.enable()
        while session.busy:  # an import would slow the stream
            await asyncio.sleep(0.2)
        await session.client.load_sdk()

    def watch_tools(self) -> None:
        if self.session.setup.sources:
            self.run_worker(self.session.setup.sources.watch(), group="watch", exclusive=True)

    # Painting

    def touch(self, delay: float = SOON) -> None:
        """Ask for a repaint within `delay`. Requests merge, and a slow frame pushes the next one back."""
        loop = asyncio.get_running_loop()
        due = loop.time() + max(delay, self._frame_cost if delay <= UNHURRIED else 3 * self._frame_cost)
        if self._frame is None or due < self._frame.when():
            if self._frame:
                self._frame.cancel()
            self._frame = loop.call_at(due, self.call_later, self.paint)

    def _hear(self, record: Record) -> None:
        if isinstance(record, ChunkReceived) and self._heard:
            opening = len(self._heard.requests[record.exchange].chunks) <= 3  # the first words should not wait
            self.touch(SOON if opening else STREAM_FRAME)
        else:
            self.touch(SOON if isinstance(record, ExchangeEnded) else UNHURRIED)

    def paint(self) -> None:
        started = time.perf_counter()
        if self._frame:
            self._frame.cancel()
        self._frame = None
        self.mode.update()
        if (conversation := self.scene.conversation) is not self._heard:
            if self._heard:
                self._heard.listeners.remove(self._hear)
            self._heard = conversation
            conversation.listeners.append(self._hear)
        self._record_view()
        if self.stage:
            self.stage.update()
        middle = [self.stage] if self.stage and self.stage.display else [self.panes.chat, self.panes.panel]
        self.prompt.offer = self.mode.offer
        self.prompt.hint(self.mode.hint)
        for surface in (self._bars[0], *middle, self._bars[1], self._footer):
            try:
                surface.paint()
            except Exception as error:  # the others, and the notice, must still be painted
                self.show_fault(error)
        self._frame_cost = min(time.perf_counter() - started, 0.2)
        if self.scene.feed.busy and not self.pauses.current:
            self.touch(SPINNER_FRAME)

    def _bottom_lines(self, width: int) -> list[Line]:
        if menu := self.prompt.menu_lines(width):
            return menu
        text, style = self.notice
        lines = say(text, style, width) if text else []
        if self.mode.unsaved:
            lines += say(tr("screen.not-saved"), "error bold", width, "! ")
        return lines + self.mode.bottom_lines(width, len(lines))

    @property
    def view(self) -> ViewChanged:
        compare = self.scene.compare_with if self.panes.shown == "compare" else ""
        return ViewChanged(view=self.panes.shown, zoom=self.panes.zoomed, compare=compare)

    def _record_view(self) -> None:
        """So that a replay shows each beat as it was rehearsed."""
        conversation = self.session.conversation
        if self.scene.conversation is conversation and not (view := self.view).shows_same(conversation.view):
            conversation.apply(view)

    def flash(self, words: Words, style: str = "ok") -> None:
        """Show a notice until the next command."""
        self.notice = (self.session.config.secrets.hide(str(words)), style)
        self.touch(SOON if words else UNHURRIED)

    def use_theme(self, theme: Theme) -> None:
        self.palette = Palette(theme)
        self.register_theme(textual_theme := self.palette.for_textual())
        if self.is_running:
            self.theme = textual_theme.name
        else:  # assigning would have every stylesheet parsed a second time before the first paint
            self.set_reactive(App.theme, textual_theme.name)
            self.stylesheet.set_variables(self.get_css_variables())

    @property
    def presenting(self) -> bool:
        return self.stage is not None

    def present(self, on: bool) -> None:
        if on and not self.stage:
            from .slides.stage import Stage

            self.stage = Stage(self)
            if self.panes.is_attached:
                self.screen_stack[0].mount(self.stage, before=self.panes)
        elif self.stage and not on:
            self.stage.remove()
            self.stage, self.scene.spotlight, self.panes.display = None, None, True
            self.panes.zoom(self.panes.zoomed)
        lines.concealed[:] = home_spellings() if on else []
        self.panes.reset()

    # Commands

    def command(self, text: str) -> None:
        """Run a slash command. Every key, click and palette entry comes through here."""
        self.run_worker(self._command(text), group="command")

    async def _command(self, text: str) -> None:
        self.flash("")
        try:
            command, argument = find_command(text)
            await self.mode.handler_for(command)(self, argument)
        except InputError as error:
            self.flash(str(error), "error")
        except OSError as error:
            self.flash(tr("base.os-error", why=error.strerror, path=error.filename), "error")
        self.touch()

    def on_field_submitted(self, event: Prompt.Submitted) -> None:
        text = event.text.strip("\n").rstrip()
        if not text:
            self.mode.on_empty_enter()
            return
        if text.startswith("/"):
            self.command(text)
        elif not self.mode.takes_request(text):
            self.send_typed(text)

    def send_typed(self, text: str) -> None:
        try:
            self.mode.check_text(text)
        except InputError as error:
            self.prompt.set_history(self.prompt.sent[:-1])
            self.prompt.fill(self.session.config.secrets.hide(text))  # nothing that was typed is lost
            self.flash(str(error), "error")
        else:
            self.command(f"/send {text}")

    def on_surface_chosen(self, event: Surface.Chosen) -> None:
        self.command(event.command)

    def on_prompt_menu_changed(self) -> None:
        self._bars[1].paint()
        self._footer.paint()

    def on_descendant_focus(self) -> None:
        self.touch()

    def on_prompt_paged(self, event: Prompt.Paged) -> None:
        self.panes.chat.page(event.direction)
        self.panes.panel.page(event.direction)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        on_top = len(self.screen_stack) == 1
        if action == "talk_key":
            key = str(parameters[0])
            ours = not self.prompt.has_focus if on_top else self._pages_past_viewer(key)  # the prompt keeps its order
            return ours and bool(self.mode.command_for(key))
        return on_top or action != "key" or parameters == ("/quit",)

    def _pages_past_viewer(self, key: str) -> bool:
        """A stray click can open a value over the slide, and that must not trap the clicker."""
        if not (self.presenting and key in PAGE_KEYS and len(self.screen_stack) == 2):
            return False
        from .dialogs.viewer import Viewer

        return isinstance(self.screen, Viewer)

    def action_key(self, command: str) -> None:
        if command == "/cancel" and self.presenting and self.session.busy:
            self.flash(phrase("slide.escape"), "muted")
        else:
            self.command(command)

    def action_talk_key(self, key: str) -> None:
        if self._pages_past_viewer(key):
            self.screen.dismiss()
        if command := self.mode.command_for(key):
            self.command(command)

    def action_interrupt(self) -> None:
        if time.monotonic() - self._interrupted < SECOND_PRESS:
            self.command("/quit")
            return
        if isinstance(self.focused, Field) and (selected := self.focused.selected_text):
            self.copy_to_clipboard(selected)
            return
        self._interrupted = time.monotonic()
        self.run_worker(self.session.cancel())
        self.flash(phrase("recorder.quit-again"), "warning")

    # Modes

    async def enter(self, make: Callable[[], ChatMode]) -> None:
        """Leave the present mode, which gives back what it borrowed, and only then make the next."""
        while self.mode.moving:
            await self.mode.stop()
        before = self.scene.conversation
        self.mode.leave()
        self.mode = ChatMode(self)
        self.scene.feed = self.session
        self.mode = make()
        self.scene.feed = self.mode.feed
        if self.scene.conversation is not before:
            self.scene.selected, self.scene.unfolded, self.scene.before_rerun = None, frozenset(), []

    # Our own bugs

    def show_fault(self, error: Exception) -> None:
        report = self.session.config.secrets.hide("".join(traceback.format_exception(error)))
        if self.faults[-1:] == [report] and self.notice[1] == "error":
            return  # showing it again would repaint, and a fault in painting would never rest
        self.faults = [*self.faults[-9:], report]
        log = self.session.config.home.data / "errors.txt"
        with suppress(InputError):
            write_file(log, "\n".join(self.faults), our_own, private=True)
        summary = shorten(report.strip().splitlines()[-1], 200)
        self.flash(phrase("command.fault", error=summary, path=log), "error")

    def _handle_exception(self, error: Exception) -> None:
        if isinstance(error, WorkerFailed) and isinstance(error.error, Exception):
            self.show_fault(error.error)
        else:
            super()._handle_exception(error)

    def _fatal_error(self) -> None:
        # Textual's own report prints every local variable, and one of them could hold a key.
        self._exit_renderables.append(Text(printable(self.session.config.secrets.hide(traceback.format_exc()))))
        self._close_messages_no_wait()
