"""The Line API, as every toolglass widget uses it: hold one strip a row, and repaint only the rows that change."""

from collections.abc import Callable
from typing import Protocol, cast

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ..draw.lines import Line, fit
from ..draw.palette import Palette
from .contained import Contained


class _Themed(Protocol):
    palette: Palette


class Surface(Contained, Widget):
    ALLOW_SELECT = False

    class Chosen(Message):
        """A click or a key asked for a command."""

        def __init__(self, command: str) -> None:
            super().__init__()
            self.command = command

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.strips: list[Strip] = []

    @property
    def palette(self) -> Palette:
        return cast(_Themed, self.app).palette

    def paint(self) -> None:
        raise NotImplementedError

    def on_resize(self) -> None:
        self.paint()

    def show(self, strips: list[Strip]) -> None:
        old, self.strips = self.strips, strips
        changed = [y for y, strip in enumerate(strips) if y >= len(old) or (strip is not old[y] and strip != old[y])]
        if changed:
            width = self.size.width
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        return self._row(y, self.size.width)

    def _row(self, y: int, width: int) -> Strip:
        if y < len(self.strips) and self.strips[y].cell_length == width:
            return self.strips[y]
        return self.palette.blank(width)

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual's own version would copy each strip to add a border and padding that we never have.
        width = self.size.width
        strips = [self._row(y, width).crop(crop.x, crop.right) for y in crop.line_range]
        if self.app.no_color:
            for line_filter in self.get_line_filters():
                strips = [strip.apply_filter(line_filter, self.background_colors[1]) for strip in strips]
        return strips


class Bar(Surface):
    """A few lines, as tall as they need to be. With none it takes no room."""

    def __init__(self, make: Callable[[int], list[Line]], id: str | None = None, most: float = 0.5) -> None:
        """`most` is the share of the screen's height that it may take."""
        super().__init__(id)
        self._make, self._most = make, most
        self.lines: list[Line] = []

    def on_mount(self) -> None:
        self.paint()

    def paint(self) -> None:
        width = self.size.width or self.app.size.width
        lines = self._make(width - 2)[: max(1, int(self.app.size.height * self._most))]
        if len(lines) != len(self.lines):
            self.styles.height = len(lines)
        self.lines, palette = lines, self.palette
        margin = fit((), 1)
        self.show(
            [
                palette.join([palette.segments([*margin, *fit(line.spans, width - 1)], line.ground)], width)
                for line in lines
            ]
        )

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self.lines) and (action := self.lines[event.y].action_at(event.x - 1)):
            self.post_message(self.Chosen(action))
