"""The ordinary chat. The other modes start from it."""

from typing import TYPE_CHECKING

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.chat.approvals import Reason
from ...core.chat.loan import Loan
from ..bars import beat_lines, live_spans, toggle_lines
from ..commands import Command, Handler
from ..draw.lines import Line
from ..views.feed import Feed

if TYPE_CHECKING:
    from ..app import Toolglass


class ChatMode:
    takes_replay_keys = False

    def __init__(self, app: "Toolglass", loan: Loan | None = None) -> None:
        """`loan` holds the settings and tools of a file that was opened."""
        self.app = app
        self._loan = loan
        if loan:
            app.prompt.set_history([node.text for node in app.session.conversation.nodes if node.is_prompt])

    @property
    def feed(self) -> Feed:
        return self.app.session

    @property
    def can_send(self) -> bool:
        """False while only a recording is shown."""
        return True

    @property
    def offer(self) -> str:
        """What Tab types into the empty input line."""
        return ""

    @property
    def hint(self) -> str:
        return f"tab: {self.offer}" if self.offer else tr("screen.prompt-hint")

    def handler_for(self, command: Command) -> Handler:
        """Raises InputError for a command that cannot be used in this mode."""
        if not self.can_send and not command.in_replay:
            raise InputError("screen.in-replay")
        return command.handler

    def check_text(self, text: str) -> None:
        """Raises InputError if a line that is no command cannot be taken now."""
        if not self.can_send:
            raise InputError("screen.in-replay")
        self.app.session.check_can_send(text)

    def takes_request(self, text: str) -> bool:
        """If the line holds a request, ask what to do with it, and say so."""
        from ...core.protocols.captured.requests import find_requests, may_hold_request

        if not (self.can_send and may_hold_request(text)):
            return False
        requests = find_requests(text)
        if not (requests.found or requests.foreign or requests.unreadable):
            return False
        from ..commands.pasting import offer

        self.app.run_worker(offer(self.app, text, requests), group="command")
        return True

    def on_empty_enter(self) -> None:
        pause = self.app.pauses.current
        if pause and pause.reason is not Reason.APPROVE:  # a stray Enter must not run the user's code
            self.app.command("/continue")

    def start(self) -> None:
        """Called once, when the screen is up."""

    def takes(self, key: str) -> bool:
        """Act on a key before the input line does, and say so."""
        return False

    def update(self) -> None:
        """Called before each paint."""

    def top_lines(self, width: int) -> list[Line]:
        app = self.app
        if app.presenting:
            return [Line(live_spans(app.session.settings)), *beat_lines(app.current_beat, width)]
        return toggle_lines(app.session.setup, width)

    def bottom_lines(self, width: int, taken: int) -> list[Line]:
        """`taken` lines of the bar are in use already."""
        return self.app.pauses.lines(width, taken)

    @property
    def unsaved(self) -> bool:
        return self.app.session.unsaved

    @property
    def moving(self) -> bool:
        return self.app.session.busy

    async def stop(self) -> None:
        await self.app.session.cancel()

    def leave(self) -> None:
        """Undo what this mode changed."""
        if self._loan:
            self._loan.give_back()
