"""The chat and the panel: side by side, stacked, or one alone."""

import asyncio
from importlib import import_module

from rich.cells import cell_len
from textual.app import ComposeResult

from ...base.catalogue import language, tr
from ...core.conversation.tree import Conversation
from ..draw.lines import Span, width_of
from ..views.chat import ChatView
from ..views.view import Scene, View
from .contained import Contained
from .covered import Covered
from .pane import Pane

VIEWS = ("messages", "wire", "timeline", "tools", "compare", "diagram", "prompt")
STACK_BELOW = 100


def _title(view: str) -> str:
    return tr(f"screen.view-{view}")


class Panes(Contained, Covered):
    def __init__(self, scene: Scene) -> None:
        super().__init__(id="panes")
        self.scene = scene
        self.names = list(VIEWS)
        self.shown, self.zoomed = VIEWS[0], "off"
        self._views: dict[str, View] = {}
        self._totals_for: object = None
        self._totals_text = ""
        self._pricing = False
        self.chat = Pane(ChatView(scene), lambda _: [Span(_title("chat"), "bold")], id="chat")
        self.panel = Pane(self._view(self.shown), self._tabs, self._totals, id="panel")

    def compose(self) -> ComposeResult:
        self._arrange(update=False)
        yield self.chat
        yield self.panel

    def on_resize(self) -> None:
        self._arrange()

    def _arrange(self, update: bool = True) -> None:
        """Compare has two columns of its own, so it always gets the full width."""
        self.chat.open_below = self.narrow or self.shown == "compare"
        self.set_class(self.chat.open_below, "stacked", update=update)
        self.set_class(self.shown == "compare", "comparing", update=update)

    @property
    def narrow(self) -> bool:
        return self.app.size.width < STACK_BELOW

    def _view(self, name: str) -> View:
        if name not in self._views:
            self._views[name] = getattr(import_module(f"..views.{name}", __package__), f"{name.title()}View")(
                self.scene
            )
        return self._views[name]

    def _tabs(self, width: int) -> list[Span]:
        names = self.names if self.scene.spotlight is None else [self.shown]
        for gap in (" │ ", " "):
            tabs = [
                Span(_title(name), "accent bold underline" if name == self.shown else "muted", f"/view {name}")
                for name in names
            ]
            spans = [span for tab in tabs for span in (Span(gap, "border"), tab)][1:]
            if width_of(spans) <= width and len(names) > 1:
                return spans
        return [Span(f"{_title(self.shown)} ▸", "accent bold", "/view")]

    def _totals(self) -> list[Span]:
        conversation = self.scene.conversation
        if self.scene.spotlight is not None or not conversation.exchanges:
            return []
        room = self.panel.size.width - 6
        state = (conversation, len(conversation.requests), conversation.tokens, conversation.seconds, room, language())
        if state != self._totals_for:  # adding up takes a pass over every request, and a stream repaints often
            self._totals_for, self._totals_text = state, self._add_up(conversation, room)
        return [Span(self._totals_text, "muted")]

    def _add_up(self, conversation: Conversation, room: int) -> str:
        from ...core.conversation.costs import needs_prices
        from ...core.conversation.summaries import totals

        if not self._pricing and needs_prices(conversation.requests.values()):
            self._pricing = True
            self.run_worker(self._load_prices(conversation))
        text = " · ".join(totals(conversation))
        return text if cell_len(text) <= room else " · ".join(totals(conversation, brief=True))

    async def _load_prices(self, conversation: Conversation) -> None:
        from ...core.conversation.costs import load_prices

        await asyncio.to_thread(load_prices, list(conversation.requests.values()))
        self._totals_for = None
        for view in self._views.values():  # their rows were laid out with no cost
            view.forget_layout()
        self.panel.paint()

    def show(self, name: str) -> None:
        self.shown, self.panel.view = name, self._view(name)
        if self.is_mounted:
            self._arrange()
        if self.zoomed == "chat":
            self.zoom("off")

    def zoom(self, which: str) -> None:
        self.zoomed = which
        self.chat.display, self.panel.display = which != "panel", which != "chat"

    def reset(self) -> None:
        """Forget what was laid out, after a change in how text is shown."""
        self._views.clear()
        self.chat.view, self.panel.view = ChatView(self.scene), self._view(self.shown)

    def follow(self) -> None:
        for view in (self.chat.view, *self._views.values()):
            if view.follows:
                view.rewind()

    def on_pane_selected(self, event: Pane.Selected) -> None:
        other = self.panel if event.pane is self.chat else self.chat
        if self.scene.selected:
            other.reveal(self.scene.selected)
        other.paint()
