"""Where the loop waits for the user: step mode, approvals, and results that must be typed."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..base.catalogue import Words, tr
from ..base.text import bar
from ..core.chat.approvals import Decision, Reason, Supervisor
from ..core.conversation.beats import BeatKind
from ..core.protocols.parts import Call
from .draw.json import folded
from .draw.lines import Line, Span, buttons, say, wrap

if TYPE_CHECKING:
    from .app import Toolglass


@dataclass
class Pause:
    reason: Reason
    call: Call | None
    decided: "asyncio.Future[Decision]"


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

        return await self._app.run_worker(confirm(self._app, f"Download {what}?", "download it")).wait()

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

    def lines(self, width: int) -> list[Line]:
        if (pause := self.current) is None:
            return []
        conversation, call = self._app.session.conversation, pause.call
        for_a_call = [("edit /args", "/args"), ("type the /result", "/result"), ("/refuse", "/refuse")] if call else []
        choices = {
            Reason.STEP: [("continue · enter", "/continue"), *for_a_call],
            Reason.APPROVE: [
                ("run once · ctrl+g", "/continue"),
                ("/always", "/always"),
                ("/refuse", "/refuse"),
                ("/args", "/args"),
                ("/result", "/result"),
            ],
            Reason.NO_CODE: [("type the result · enter", "/result"), ("/refuse", "/refuse")],
        }[pause.reason]
        if call is None:
            words = tr("pause.request", count=len(conversation.messages))
        elif pause.reason is Reason.STEP:
            words = (
                tr("pause.later") if any(pair.run for pair in conversation.open_calls) else str(BeatKind.CALLS.meaning)
            )
        else:
            words = tr(f"pause.{pause.reason}")
        lines = say(words, "warning bold", width, "‖ ")
        if call:
            lines += wrap(
                [Span(f"{call.name} ", "tool bold"), *folded(call.arguments, "arguments", 2 * width)],
                width,
                [Span("  ")],
            )[:4]
        return [Line(line.spans, ground="selection") for line in lines + wrap(buttons(*choices), width, [Span("  ")])]
