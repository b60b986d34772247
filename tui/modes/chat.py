"""The ordinary chat. The other modes start from it."""

from typing import TYPE_CHECKING

from ...base.catalogue import tr
from ...core.chat.loan import Loan
from ..bars import beat_lines, live_spans, toggle_lines
from ..draw.lines import Line
from ..views.feed import Feed

if TYPE_CHECKING:
    from ..app import Toolglass


class ChatMode:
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

    @property
    def moving(self) -> bool:
        return self.app.session.busy

    async def stop(self) -> None:
        await self.app.session.cancel()

    def leave(self) -> None:
        """Undo what this mode changed."""
        if self._loan:
            self._loan.give_back()
