"""Another program's conversations on the main screen: following them, holding a request, taking one into the chat."""

import asyncio
import time
from dataclasses import dataclass, replace

from ...base.catalogue import phrase, tr
from ...base.errors import InputError
from ...base.reporter import Reporter
from ...core.chat.opening import open_request, protocol_warning, record_once_used
from ...core.conversation.tree import Conversation
from ...core.protocols.captured.requests import RequestFile
from ...core.vendors.vendor import PRACTICE
from ...core.watch.flight import Flight
from ...core.watch.matching import Strand
from ...core.watch.watch import Watch, WatchPlan
from ...tools.tool import OPENED
from ...tools.toolbox import ToolEdit
from ..app import Toolglass
from ..bars import switch_spans
from ..commands import Command, Handler
from ..draw.lines import Line, Span, blank, buttons, fit, say, width_of, wrap
from ..views.feed import Feed, RecordedFeed
from .chat import ChatMode

PATIENCE = 0.1
"""The screen is live, so it waits only this long for a quiet moment in the relay."""
FRAME = 1 / 10
SHORTEST_SHOWING = 1.5
"""With many conversations at once, each stays on screen long enough to be seen."""
ENDING_THE_WATCH = ("new", "open", "replay", "learn")


class WatchedFeed(RecordedFeed):
    @property
    def busy(self) -> bool:
        exchanges = self.conversation.exchanges
        return bool(exchanges) and exchanges[-1].ended is None


@dataclass
class Held:
    flight: Flight
    released: "asyncio.Future[None]"


class WatchMode(ChatMode):
    def __init__(self, app: Toolglass, plan: WatchPlan) -> None:
        super().__init__(app)
        self.watch = Watch(app.session.config, plan, app.pauses, app.show_fault, PATIENCE)
        self.shown: Strand | None = None
        self.pinned = False
        """Whether the user chose the conversation that is shown."""
        self.held: Held | None = None
        self._queued: set[Flight] = set()
        """Those that wait behind the held one."""
        self._shown_at = -SHORTEST_SHOWING
        self._edits: dict[str, ToolEdit] = {}
        """What the user made of the program's tools in the chat, for the next request that is taken there."""
        self._one_at_a_time = asyncio.Lock()
        self._feed = WatchedFeed(Conversation(secrets=app.session.config.secrets), app.session.config.vendors)
        self.watch.observer.changed.append(lambda: app.touch(FRAME))
        app.scene.placeholder = self._waiting_lines
        if program := self.watch.program:
            app.scene.output = program.output
            app.panes.names.append("output")

    async def listen(self, reporter: Reporter) -> None:
        await self.watch.start(self.app.session.client, self.app.session.settings, reporter)
        self.watch.relay.hold = self._hold

    def start(self) -> None:
        if self.watch.program:
            self.app.run_worker(self._run_program())

    async def _run_program(self) -> None:
        status = await self.watch.run_program(lambda: self.app.touch(FRAME))
        explained = any(strand.went_wrong for strand in self.watch.observer.strands.values())
        if (status and not explained) or not self.watch.observer.requests:  # what it printed is then what is needed
            self.app.panes.show("output")
        self.app.touch()

    async def close(self) -> None:
        await self.watch.close()
        if self.watch.recorder and self.watch.recorder.failing:
            self.app.session.lost += 1

    # What is shown

    @property
    def in_chat(self) -> bool:
        """Whether the user has taken a request into the chat."""
        return self._loan is not None

    @property
    def feed(self) -> Feed:
        return self.app.session if self.in_chat else self._feed

    @property
    def can_send(self) -> bool:
        return self.in_chat

    @property
    def unsaved(self) -> bool:
        return super().unsaved or bool(self.watch.recorder and self.watch.recorder.failing)

    def show(self, strand: Strand) -> None:
        if strand is not self.shown:
            self._shown_at = time.monotonic()
            self.shown, self._feed = strand, WatchedFeed(strand.conversation, self.app.session.config.vendors)
            if not self.in_chat:
                self.app.scene.feed, self.app.scene.selected = self._feed, None
                self.app.touch()

    def _follow(self) -> None:
        """Go to where something last happened, unless the conversation on screen is under way or being read."""
        latest = next(reversed(self.watch.observer.strands.values()), None)
        if latest is None or latest is self.shown:
            return
        if self.shown and (self.pinned or self.held or self.shown.in_flight or self.app.scene.selected):
            return
        if time.monotonic() < self._shown_at + SHORTEST_SHOWING:
            self.app.touch(SHORTEST_SHOWING / 3)
        else:
            self.show(latest)

    # Commands and keys

    def handler_for(self, command: Command) -> Handler:
        from ..commands.watch import HANDLERS, IN_THE_CHAT_TOO

        if command.name in ENDING_THE_WATCH:
            raise InputError("watch.stay")
        if command.name in HANDLERS and (not self.in_chat or command.name in IN_THE_CHAT_TOO):
            return lambda _, argument: HANDLERS[command.name](self, argument)
        if not (self.in_chat or command.in_replay or command.name in ("step", "lang", "why")):
            raise InputError("watch.only-watching")
        return command.handler

    def check_text(self, text: str) -> None:
        if self.in_chat:
            super().check_text(text)
        elif not self._program_runs:
            raise InputError("watch.takes-no-input")

    def on_empty_enter(self) -> None:
        if self.in_chat:
            super().on_empty_enter()
        elif self.held:
            self.app.command("/continue")
        elif self._program_runs:
            self.app.command("/send ")

    def takes(self, key: str) -> bool:
        if key == "ctrl+d" and self.watch.program and not self.in_chat and not self.app.prompt.text:
            self.watch.program.close_input()
            return True
        return super().takes(key)

    @property
    def at_a_step(self) -> bool:
        return super().at_a_step if self.in_chat else bool(self.held)

    @property
    def _program_runs(self) -> bool:
        return self.watch.program is not None and self.watch.program.status is None

    # Step mode

    async def _hold(self, flight: Flight) -> None:
        if not self.app.session.settings.step:
            return
        self._queued.add(flight)
        self.app.touch()
        try:
            await self._hold_in_turn(flight)
        finally:
            self._queued.discard(flight)
            self.app.touch()

    async def _hold_in_turn(self, flight: Flight) -> None:
        async with self._one_at_a_time:
            self._queued.remove(flight)
            if strand := await self.watch.observer.show_held(flight):
                self.show(strand)
            self.held = Held(flight, asyncio.get_running_loop().create_future())
            self.app.touch()
            try:
                await self.held.released
            finally:
                self.held = None
                self.app.touch()

    def update(self) -> None:
        if self.held and not self.app.session.settings.step and not self.held.released.done():
            self.held.released.set_result(None)
        self._follow()

    # Taking a request into the chat

    def take_into_chat(self, request: RequestFile, name: str) -> None:
        app, toolbox = self.app, self.app.session.toolbox
        seen = [run.pair for run in self._feed.conversation.runs if run.pair]
        self._loan = open_request(app.session, request, name, {}, seen)
        for tool in toolbox.provided_by(OPENED):
            if (edit := self._edits.get(tool.name)) and tool.name in toolbox.tools:
                app.session.edit_tool(tool.name, replace(toolbox.tools[tool.name], **edit))
        record_once_used(app.session)
        app.scene.feed, app.scene.selected = app.session, None
        app.prompt.focus()
        app.flash(protocol_warning(app.session) or phrase("watch.in-chat"))

    async def return_to_program(self) -> None:
        await self.stop()
        toolbox = self.app.session.toolbox
        self._edits |= {tool.name: toolbox.edits.get(tool.name, {}) for tool in toolbox.provided_by(OPENED)}
        self.leave()
        self._loan = None
        self.app.session.begin(Conversation())
        self.app.scene.feed, self.app.scene.selected = self._feed, None

    # Lines

    @property
    def hint(self) -> str:
        if self.in_chat:
            return super().hint
        return tr("watch.hint" if self._program_runs else "watch.hint-no-input")

    def top_lines(self, width: int) -> list[Line]:
        if self.in_chat:
            held = [Span(tr("watch.held-meanwhile"), "warning bold")] if self.held else []
            return [*super().top_lines(width), *wrap([*buttons((tr("watch.back"), "/live")), *held], width)]
        observer, step = self.watch.observer, self.app.session.settings.step
        right = switch_spans("step", step)
        if observer.errors:
            right = [Span(tr("watch.errors", count=observer.errors) + "  ", "error bold", "/conversations"), *right]
        if self.shown and observer.count > 1:
            which = tr("watch.conversation", number=self.shown.number, count=observer.count)
            right = [Span(f"{which} ▾  ", "accent bold", "/conversations"), *right]
        badge = Span(f" {tr('watch.badge')} ", "accent bold reverse")
        left = fit([badge, *self._subject()], width - width_of(right) - 1)
        lines = [Line([*left, Span(" "), *right], ground="surface")]
        if self.watch.vendor == PRACTICE:
            lines += [Line(line.spans, ground="surface") for line in say(tr("headless.practice"), "warning", width)]
        return lines + (self.app.stage.head_lines(width)[1:] if self.app.stage else [])

    def _subject(self) -> list[Span]:
        if (program := self.watch.program) is None:
            return [Span(" " + tr("watch.listening", vendor=self.watch.vendor), "bold", "/copy url")]
        name = Span(" " + self.app.session.config.secrets.hide(program.name), "bold", "/view output")
        if program.status is None:
            return [Span(" " + tr("watch.running"), "ok"), name]
        return [Span(" " + tr("watch.ended", status=program.status), "error" if program.status else "muted"), name]

    def bottom_lines(self, width: int, taken: int) -> list[Line]:
        if self.in_chat:
            return super().bottom_lines(width, taken)
        if self.held:
            caller = self.held.flight.caller
            words = tr("watch.held", caller=phrase("watch.held-from", caller=caller) if caller else "")
            if self._queued:
                words += " " + tr("watch.more-held", count=len(self._queued))
            choices = buttons(
                (tr("watch.send-it"), "/continue"), (tr("watch.edit-it"), "/edit"), (tr("watch.answer-it"), "/result")
            )
            lines = say(words, "warning bold", width, "‖ ") + wrap(choices, width, [Span("  ")])
            return [Line(line.spans, ground="selection") for line in lines]
        program = self.watch.program
        if program and self.app.panes.shown != "output" and (last := next(filter(None, reversed(program.output)), "")):
            text = self.app.session.config.secrets.hide(last)  # it may be the program's prompt for input
            return [Line(fit([Span("» ", "accent", "/view output"), Span(text, "muted", "/view output")], width))]
        return []

    def _waiting_lines(self, width: int) -> list[Line]:
        if self.watch.program is None:
            return [
                *say(tr("watch.waiting-at"), "bold", width),
                blank(),
                *wrap([Span(self.watch.url, "accent", "/copy url")], width),
            ]
        if self._program_runs:
            return say(tr("watch.waiting"), "muted", width)
        return say(str(self.watch.why_nothing_seen), "warning", width)
