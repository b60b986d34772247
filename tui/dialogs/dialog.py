"""What all dialogs share: a box with a title, a row of keys that are also buttons, and Esc to leave."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from ...base.catalogue import tr
from ..draw.lines import Line, Span, buttons, say, width_of, wrap
from ..views.view import Scene
from ..widgets.contained import Contained
from ..widgets.pane import Pane
from ..widgets.surface import Bar, Surface

if TYPE_CHECKING:
    from ..app import Toolglass

T = TypeVar("T")
NARROWEST, USUAL, WIDEST = 44, 76, 110
FRAME = 4
"""Cells, for the border and the margin on both sides."""


class Dialog(Contained, ModalScreen[T | None]):
    AUTO_FOCUS: ClassVar[str | None] = "*"
    shape = ""
    """Classes in app.tcss: tall, wide or both. With none, the box is as large as its content."""
    shrinks = True
    """Whether a tall box gives up the rows that its pane does not need."""
    heading_rows = 3

    def __init__(self, title: str, keys: dict[str, str]) -> None:
        super().__init__()
        self._heading, self.keys = title, keys
        self.remarks: list[tuple[str, str]] = []
        """Lines above the keys, each with its style."""
        self._box = Vertical(classes=f"box {self.shape}")
        self.scene = Scene(self.toolglass.scene.feed)

    @property
    def toolglass(self) -> "Toolglass":
        return cast("Toolglass", self.app)

    def compose(self) -> ComposeResult:
        self._fit_width()
        with self._box:
            yield Bar(lambda width: say(self._heading[:400], "accent bold", width)[: self.heading_rows])
            yield from self.body()
            yield Bar(self._foot)

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def body_width(self) -> int:
        """The cells that the body would like."""
        return USUAL

    def _fit_width(self) -> None:
        if not self.shape:
            texts = [self._heading, *(text for text, _ in self.remarks)]
            wanted = [self.body_width(), width_of(self._buttons()), *(min(cell_len(t[:USUAL]), USUAL) for t in texts)]
            self._box.styles.max_width = max(NARROWEST, min(max(wanted) + FRAME + 1, WIDEST))

    def pressed(self, key: str) -> None:
        """One of `keys` was pressed or clicked."""

    def _foot(self, width: int) -> list[Line]:
        lines = [line for text, style in self.remarks for line in say(text, style, width)[:3]]
        return lines + wrap(self._buttons(), width)

    def _buttons(self) -> list[Span]:
        labelled = [(f"{key} {label}", key) for key, label in self.keys.items()]
        return buttons(*labelled, (f"esc {tr('dialog.close')}", "escape"))

    def _fit_height(self, pane: Pane) -> None:
        most = self.app.size.height * 9 // 10 - 2 - sum(len(bar.lines) for bar in self.query(Bar))
        width = min(self.app.size.width * 96 // 100, WIDEST) - FRAME - 2
        rows = len(pane.view.header(width)) + len(list(islice(pane.view.forward((0, 0, 0), width), max(most, 0))))
        self._box.set_class(rows >= most, "tall")
        pane.styles.height = "1fr" if rows >= most else rows + 1

    def on_mount(self) -> None:
        self.repaint()

    def repaint(self) -> None:
        if self.shape == "tall" and self.shrinks and len(panes := self.query(Pane)) == 1:
            self._fit_height(panes.first())
        for surface in self.query(Surface):
            surface.paint()

    def on_resize(self) -> None:
        self.call_after_refresh(self.repaint)

    def close(self, result: T | None = None) -> None:
        if self.is_active:  # a key can arrive once this is closing, or once another dialog has opened over it
            self.dismiss(result)

    def _act(self, key: str) -> None:
        if key == "escape":
            self.close()
        else:
            self.pressed(key)

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape" or event.key in self.keys:
            event.stop()
            event.prevent_default()
            self._act(event.key)

    def on_surface_chosen(self, event: Surface.Chosen) -> None:
        event.stop()
        self._act(event.command)
