"""Exchanges from outside the chat, such as a bench's, in the same views as the chat's."""

from collections.abc import Callable, Iterable, Sequence

from textual.widget import Widget

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.conversation.tree import Conversation
from ..draw.lines import Span
from ..views.feed import RecordedFeed
from ..views.messages import MessagesView
from ..views.wire import WireView
from ..widgets.pane import Pane
from .dialog import Dialog
from .viewer import copy_value, show_value


class Trace(Dialog[None]):
    shape = "tall wide"

    def __init__(
        self, title: str, conversations: Sequence[Callable[[], Conversation]], wire: bool = False, why: bool = False
    ) -> None:
        """`why` offers the experiments of /why on the exchange that is shown."""
        keys = {"p": tr("bench.trace-previous"), "n": tr("bench.trace-next")} if len(conversations) > 1 else {}
        keys |= {"ctrl+t": tr("bench.trace-switch")}
        super().__init__(title, keys | {"w": tr("why.key")} if why else keys)
        self._conversations, self._at, self._wire = conversations, 0, wire
        self.pane = Pane(self._view(), self._title)

    def body(self) -> Iterable[Widget]:
        return [self.pane]

    def _title(self, _: int) -> list[Span]:
        return [
            Span(tr("bench.trace-wire" if self._wire else "bench.trace-messages"), "bold"),
            Span(" " + tr("figures.of", part=self._at + 1, whole=len(self._conversations)), "muted"),
        ]

    def _view(self) -> MessagesView | WireView:
        try:
            conversation, self.remarks = self._conversations[self._at](), []
        except InputError as error:
            conversation, self.remarks = Conversation(), [(f"✗ {error}", "error")]
        self.scene.feed = RecordedFeed(conversation, self.toolglass.session.config.vendors)
        return WireView(self.scene) if self._wire else MessagesView(self.scene)

    async def _explain(self) -> None:
        from ..commands.why import explain_trial

        try:
            await explain_trial(self.toolglass, self.scene)
        except InputError as error:
            self.remarks = [(f"✗ {error}", "error")]
            self.repaint()

    def pressed(self, key: str) -> None:
        if self.scene.selected and key in ("/show", "/copy"):
            self.run_worker((show_value if key == "/show" else copy_value)(self.app, self.scene.node[1]))
        elif key.startswith("/fold"):
            self.scene.fold(key.partition(" ")[2])
        elif key == "w":
            self.run_worker(self._explain(), exclusive=True, group="why")
        elif key in self.keys:
            self._wire ^= key == "ctrl+t"
            self._at = (self._at + {"p": -1, "n": 1}.get(key, 0)) % len(self._conversations)
            self.pane.view = self._view()
        self.repaint()
