"""Where the loop waits for the user: step mode, approvals, and results that must be typed."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..base.catalogue import Words, language, tr
from ..base.text import bar
from ..core.chat.approvals import Decision, Reason, Supervisor
from ..core.protocols.parts import Call
from .draw.lines import Line, Span, buttons, fit, say, wrap

if TYPE_CHECKING:
    from .app import Toolglass


@dataclass
class Pause:
    reason: Reason
    call: Call | None
    decided: "asyncio.Future[Decision]"
    _drawn: dict[tuple[int, int, str], list[Line]] = field(default_factory=dict)

    def argument_lines(self, width: int, rows: int) -> list[Line]:
        """Kept, because arguments can run to megabytes and every key press repaints."""
        from .draw.arguments import argument_lines

        if (room := (width, rows, language())) not in self._drawn:
            self._drawn[room] = argument_lines(self.call.arguments if self.call else "{}", width, rows)
        return self._drawn[room]


class Pauses(Supervisor):
    def __init__(self, app: "Toolglass") -> None:
        super().__init__()
        self._app = app
        self.current: Pause | None = None

    async def before_request(self) -> None:
        await self._wait(Reason.STEP, None)

    async def review(self, call: Call, reason: Reason) -> Decision:
        return await self._wait(reason, call)

    async def allow_download(self, what: str) -> bool:
        from .dialogs.picker import confirm

        asking = confirm(self._app, tr("dialog.download", what=what), tr("dialog.download-yes"))
        return await self._app.run_worker(asking).wait()

    def report(self, words: Words) -> None:
        self._app.flash(words, "warning")

    def progress(self, what: Words, done: int, total: int) -> None:
        share = f" {bar(done / total, 20)} {done / total:.0%}" if total else ""
        self._app.flash("" if done >= total > 0 else f"{what}{share}", "accent")

    async def _wait(self, reason: Reason, call: Call | None) -> Decision:
        self.current = Pause(reason, call, asyncio.get_running_loop().create_future())
        self._app.touch()
        try:
            return await self.current.decided
        finally:
            self.current = None
            self._app.touch()

    def resolve(self, decision: Decision) -> None:
        if self.current and not self.current.decided.done():
            self.current.decided.set_result(decision)

    def lines(self, width: int, taken: int = 0) -> list[Line]:
        """They get half the screen, less the rows `taken` by notices, and the buttons must stay on it."""
        if (pause := self.current) is None:
            return []
        above = say(self._question(pause), "warning bold", width, "‖ ")
        below = wrap(buttons(*_choices(pause, self._app.mode.clicker_in_use)), width, [Span("  ")])
        if pause.call:
            above.append(Line(fit([Span("  "), *self._place(pause.call), Span(pause.call.name, "tool bold")], width)))
            rows = self._app.size.height // 2 - taken - len(above) - len(below)
            above += pause.argument_lines(width, max(rows, 1))
        return [Line(line.spans, ground="selection") for line in above + below]

    def _place(self, call: Call) -> list[Span]:
        """Two calls to one tool look alike, so that going on to the second would look like nothing happening."""
        pairs = self._app.session.conversation.turn_pairs
        number = next((pair.number for pair in pairs if pair.call.id == call.id), None)
        if number is None or len(pairs) == 1:
            return []
        return [
            Span(f" {tr('slide.call-of', number=number, count=len(pairs))} ", f"pair{number} bold reverse"),
            Span(" "),
        ]

    def _question(self, pause: Pause) -> str:
        session = self._app.session
        if pause.call is None:
            return tr("pause.request", count=len(session.conversation.messages))
        tool = session.toolbox.offered.get(pause.call.name)
        if tool is None or not session.settings.run_tools:
            return tr("pause.switched-off")
        if pause.reason is Reason.STEP:
            later = any(pair.run for pair in session.conversation.turn_pairs)
            return tr("pause.later" if later else "beat.calls")
        if session.approvals.lapsed(session.toolbox.key_of(tool.name), tool):
            return tr("pause.changed")
        return tr(f"pause.{pause.reason}")


def _choices(pause: Pause, clicker: bool) -> list[tuple[str, str]]:
    refuse = (tr("pause.refuse"), "/refuse")
    for_a_call = [(tr("pause.args"), "/args"), (tr("pause.result"), "/result"), refuse] if pause.call else []
    if pause.reason is Reason.APPROVE:
        return [(tr("pause.run-once"), "/continue"), (tr("pause.always"), "/always"), *for_a_call]
    if pause.reason is Reason.NO_CODE:
        return [(tr("pause.type-result"), "/result"), refuse]
    return [(tr("slide.continue" if clicker else "pause.continue"), "/continue"), *for_a_call]
