"""A framed, scrolling window onto a view, with a selection that keys and clicks move."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from textual import events
from textual.message import Message
from textual.strip import Strip

from ...base.catalogue import tr
from ..draw.lines import Line, Span, Target, blank, fit, width_of
from ..views.view import Row, View
from .surface import Surface

if TYPE_CHECKING:
    from ..views.search import Search

WHEEL_LINES = 3
FIND_KEYS = ("/", "、", "／")  # a Chinese input method types the others for a slash
ASK_TO_FIND = "/type /find "


class Pane(Surface, can_focus=True):
    class Selected(Message):
        def __init__(self, pane: "Pane") -> None:
            super().__init__()
            self.pane = pane

    def __init__(
        self,
        view: View,
        title: Callable[[int], Sequence[Span]] | None = None,
        footer: Callable[[], Sequence[Span]] = tuple,
        id: str | None = None,
    ) -> None:
        """Without a title it has no frame."""
        super().__init__(id)
        self.view = view
        self._title, self._footer = title, footer
        self._rows: list[Row] = []
        self._screen_lines: list[Line] = []
        self._blank = blank()
        self.search: Search | None = None
        """The last one made here. It shows while the pane has the keyboard."""
        self.open_below = False
        """Stacked above another pane, it saves a row by having no bottom edge."""

    @property
    def inner_width(self) -> int:
        return max(self.size.width - 4, 8)

    @property
    def text(self) -> str:
        return "\n".join(strip.text for strip in self.strips)

    def paint(self) -> None:
        width, height = self.size
        if width < 5 or not height or not self.display:
            return
        view, spotlight = self.view, self.view.scene.spotlight
        edge = "" if not self._title else "accent" if self.has_focus else "border"
        edges = 0 if not self._title or height < 3 else 1 if self.open_below else 2
        header = view.header(self.inner_width)[: max(0, height - 4)]
        search = self.search if self.has_focus and height > 3 else None
        room = height - edges - len(header) - (1 if search else 0)
        self._rows = view.rows(self.inner_width, room)
        body = [line for _, line in self._rows]
        if search:
            search.run(view, self.inner_width)
            body = search.marked(self._rows)
        body += [self._blank] * (room - len(self._rows))
        body += [search.bar(self.inner_width)] if search else []
        groups = {position[0] for position, _ in self._rows} if spotlight is not None else set()
        current = {g: bool((spotlight or set()).intersection(items)) for g in groups if (items := view.items_of(g))}
        thumb = self._thumb(room)
        top, bottom = self._frame(edge) if edges else ([], [])
        before, self._screen_lines = self._screen_lines, [*top, *header, *body, *bottom]
        for line in set(before).difference(self._screen_lines):
            line.drawn = None  # a strip is many times the size of its line, and most never come back into sight
        self.show(
            [self.palette.strip([Span("╭─", edge), *line.spans, Span("╮", edge)], width) for line in top]
            + [self._strip(line, width, edge, False, None) for line in header]
            + [
                self._strip(
                    line, width, edge, y == thumb, current.get(self._rows[y][0][0]) if y < len(self._rows) else None
                )
                for y, line in enumerate(body)
            ]
            + [self.palette.strip([Span("╰─", edge), *line.spans, Span("╯", edge)], width) for line in bottom]
        )

    def _frame(self, edge: str) -> tuple[list[Line], list[Line]]:
        """The labels in the top and bottom edges."""
        assert self._title
        view, title = self.view, self._title(self.size.width - 5)
        foot = [Span(f"{tr('view.end')} ", "warning bold", "/end")] if view.follows and view.top is not None else []
        foot += [Span(f"{path} ", "accent bold")] if self.has_focus and (path := view.scene.node[0]) else []
        foot += [Span(self._hint(), "muted")] if self.has_focus else self._footer()
        if self.open_below:
            return [self._border([*title, Span(" ── ", edge), *foot] if foot else title, edge)], []
        return [self._border(title, edge)], [self._border(foot, edge)]

    def _hint(self) -> str:
        """Keys that change something are not offered in a replay."""
        return self.view.hint if self.view.scene.live else tr("view.keys")

    def _border(self, label: Sequence[Span], edge: str) -> Line:
        room = self.size.width - 3
        spans = fit([Span(" "), *label, Span(" ")] if label else (), min(width_of(label) + 2 if label else 0, room))
        return Line([*spans, Span("─" * (room - width_of(spans)), edge)])

    def _thumb(self, room: int) -> int | None:
        """Where the scroll mark goes. It counts groups, since the lines out of sight are never laid out."""
        if self.view.top is None or len(self._rows) < room:
            return None
        group, block, _ = self._rows[0][0]
        return int(room * (group + block / len(self.view.group(group))) / self.view.count())

    def _strip(self, line: Line, width: int, edge: str, thumb: bool, current: bool | None) -> Strip:
        """In presenter mode a line is of the `current` step, or dimmed. A bar marks it, since colour may be lacking."""
        selected, target, palette = self.view.scene.selected, line.target, self.palette
        exact = target is not None and target == selected
        marked = exact or bool(target and selected and target.pair and target.pair is selected.pair)
        look = (palette, width, edge, thumb, current, marked, exact)
        if line.drawn is None or line.drawn[0] != look:
            side = Span("│" if edge else " ", edge)
            mark = "▌" if exact else "▏" if marked else "┃" if current and line.spans else " "
            left, dimmed = [side, Span(mark, "accent")], current is False
            middle = palette.segments(fit(line.spans, width - 4), "selection" if marked else line.ground, dimmed)
            right = [Span(" "), Span("┃", "accent") if thumb else side]
            line.drawn = (look, palette.join([palette.segments(left), middle, palette.segments(right)], width))
        return line.drawn[1]

    def on_focus(self) -> None:
        self.call_later(self.paint)

    def on_blur(self) -> None:
        self.call_later(self.paint)

    # Moving about

    def scroll_lines(self, lines: int) -> None:
        if self._rows:
            self.view.scroll(self._rows[0][0], lines, self.inner_width)
            self.paint()

    def page(self, direction: int) -> None:
        self.scroll_lines(direction * max(1, len(self._rows) - 1))

    def move(self, direction: int) -> None:
        """Select the next thing up or down, scrolling if it is near; otherwise just scroll."""
        rows, selected, view = self._rows, self.view.scene.selected, self.view
        mine = [position for position, line in rows if line.target and line.target == selected]
        nearby: Iterator[Row]
        if not mine:
            nearby = iter(rows[::direction])
        elif direction > 0:
            nearby = islice(view.forward(mine[-1], self.inner_width), 12)
        else:
            nearby = islice(view.backward(mine[0], self.inner_width), 12)
        found = next(((at, line) for at, line in nearby if line.target and line.target != selected), None)
        if found is None:
            return self.scroll_lines(direction * WHEEL_LINES)
        if found[0] < rows[0][0]:
            view.top = found[0]
        elif found[0] > rows[-1][0]:
            view.scroll(found[0], 1 - len(rows), self.inner_width)
        return self.select(found[1].target)

    def select(self, target: Target | None) -> None:
        self.view.scene.selected = target
        self.paint()
        self.post_message(self.Selected(self))

    def reveal(self, target: Target) -> None:
        """Bring the call that was selected in the other pane into view."""
        if not target.pair or any(line.target and line.target.pair is target.pair for _, line in self._rows):
            return
        view = self.view
        for group in range(view.count()):
            if any(target.pair in getattr(item, "pairs", {}).values() for item in view.items_of(group)):
                lines = islice(view.forward((group, 0, 0), self.inner_width), 2000)
                view.top = next((at for at, line in lines if line.target and line.target.pair is target.pair), view.top)
                return

    def find(self, text: str = "", direction: int = 1) -> bool:
        """Go to the next match of `text`, or of the last search. False if there is none."""
        from ..views.search import Search

        if text:
            self.search = Search(text)
        if self.search is None:
            return False
        view, width, rows = self.view, self.inner_width, self._rows
        self.search.run(view, width)
        if (match := self.search.step(direction, rows[0][0] if rows else (0, 0, 0))) is None:
            return False
        if not (rows and rows[0][0] < match.position < rows[-1][0]):  # the bar may take an outer row
            view.top = match.position
            view.scroll(match.position, -(len(rows) // 3), width)
        self.focus()
        self.select(next((line.target for _, line in view.forward(match.position, width)), None))
        return True

    def on_key(self, event: events.Key) -> None:
        selected = self.view.scene.selected
        if event.key in ("up", "down"):
            self.move(1 if event.key == "down" else -1)
        elif event.key in ("left", "right") and selected and isinstance(selected.value, dict | list):
            self.view.scene.selected = replace(
                selected, depth=max(0, selected.depth + (1 if event.key == "right" else -1))
            )
            if not self.view.scene.node[0]:  # past the last node
                self.view.scene.selected = replace(selected, depth=0)
            self.paint()
        elif event.character in FIND_KEYS:
            self.view.scene.asked_to_find = self.view
            self.post_message(self.Chosen(ASK_TO_FIND))
        elif event.character in ("n", "N") and self.search:
            self.find(direction=1 if event.character == "n" else -1)
        elif event.key in ("pageup", "pagedown"):
            self.page(1 if event.key == "pagedown" else -1)
        elif event.key in ("home", "end"):
            self.view.top = (0, 0, 0) if event.key == "home" else (self.view.count(), 0, 0)
            self.paint()
        elif (
            command := (selected.enter or "/show" if selected else "")
            if event.key == "enter"
            else self.view.keys.get(event.key)
        ):
            self.post_message(self.Chosen(command))
        else:
            return
        event.stop()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL_LINES)

    def focus_on_click(self) -> bool:
        return False  # a tab or a button leaves the keyboard where it was

    def on_click(self, event: events.Click) -> None:
        line = self._screen_lines[event.y] if 0 <= event.y < len(self._screen_lines) else self._blank
        action = line.action_at(event.x - 2)
        if line.target:
            self.select(line.target)
            if not action:
                self.focus()
                action = (line.target.enter or "/show") if event.chain > 1 else ""
        if action:
            self.post_message(self.Chosen(action))
