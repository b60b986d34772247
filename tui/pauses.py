"""Where the loop waits for the user: step mode, approvals, and results that must be typed."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.chat.approvals import Decision, Reason, Supervisor
from ..core.conversation.beats import MEANINGS
from ..core.conversation.summaries import bar, counted
from ..core.protocols.parts import Call
from .draw.json import folded
from .draw.lines import Line, Span, buttons, say, wrap

if TYPE_CHECKING:
    from .app import Toolglass

WORDS = {
    "en": {
        "request": "The next request is ready, with {count}. Nothing has been sent yet.",
        "approve": "The model asks for one of your tools. Run it?",
        "no-code": "This tool is only a definition, so the result is yours to type.",
        "later": "The model has only written JSON for this call too. It has not run yet.",
    },
    "zh": {
        "request": "下一个请求已备好（{count}），还没有发送。",
        "approve": "模型想调用你的工具。要执行吗？",
        "no-code": "这个工具只有定义，没有代码，请你来填写结果。",
        "later": "这个调用同样只是一段 JSON，还没有执行。",
    },
}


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
        await self._wait("step", None)

    async def review(self, call: Call, reason: Reason) -> Decision:
        return await self._wait(reason, call)

    async def allow_download(self, what: str) -> bool:
        from .dialogs.picker import confirm

        return await self._app.run_worker(confirm(self._app, f"Download {what}?", "download it")).wait()

    def report(self, text: str) -> None:
        self._app.flash(text, "warning")

    def progress(self, what: str, done: int, total: int) -> None:
        share = f" {bar(done / total, 20)} {done / total:.0%}" if total else ""
        self._app.flash("" if done >= total > 0 else what + share, "accent")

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
        session = self._app.session
        conversation, lang, call = session.conversation, session.settings.lang, pause.call
        choices = {
            "step": [
                ("continue · enter", "/continue"),
                *[("edit /args", "/args"), ("type the /result", "/result"), ("/refuse", "/refuse")] * bool(call),
            ],
            "approve": [
                ("run once · ctrl+g", "/continue"),
                ("/always", "/always"),
                ("/refuse", "/refuse"),
                ("/args", "/args"),
                ("/result", "/result"),
            ],
            "no-code": [("type the result · enter", "/result"), ("/refuse", "/refuse")],
        }[pause.reason]
        if call is None:
            words = WORDS[lang]["request"].format(count=counted(len(conversation.messages), "message"))
        elif pause.reason == "step":
            words = (
                WORDS[lang]["later"] if any(pair.run for pair in conversation.open_calls) else MEANINGS[lang]["calls"]
            )
        else:
            words = WORDS[lang][pause.reason]
        lines = say(words, "warning bold", width, "‖ ")
        if call:
            lines += wrap(
                [Span(f"{call.name} ", "tool bold"), *folded(call.arguments, "arguments", 2 * width)],
                width,
                [Span("  ")],
            )[:4]
        return [Line(line.spans, ground="selection") for line in lines + wrap(buttons(*choices), width, [Span("  ")])]
