"""A list to search and pick from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rich.cells import cell_len
from textual.app import App
from textual.widget import Widget

from ...base.catalogue import tr
from ...base.files import MayReplace, WouldReplace, nothing, unchanged
from ..draw.lines import Line, Span, fit
from ..widgets.field import Field
from ..widgets.surface import Bar
from .dialog import Dialog

MOVES = {"up": -1, "down": 1, "pageup": -8, "pagedown": 8}
MEASURED = 500
"""How many options decide the width."""


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    detail: str = ""
    style: str = "muted"
    keywords: str = ""
    key: str = ""
    """The key that does the same without this list."""


class Picked(NamedTuple):
    value: str
    key: str


class _Search(Field):
    def takes(self, key: str) -> bool:
        if key in MOVES and isinstance(self.screen, Picker):
            self.screen.move(MOVES[key])
        return key in MOVES


class Picker(Dialog[Picked]):
    def __init__(
        self,
        title: str,
        options: Sequence[Option],
        current: str = "",
        takes_typed: bool = False,
        keys: dict[str, str] | None = None,
        hint: str = "",
    ) -> None:
        super().__init__(title, keys or {"enter": tr("dialog.choose")})
        self._options, self._current, self._takes_typed = options, current, takes_typed
        self._search = _Search(placeholder=hint or tr("dialog.search-or-type" if takes_typed else "dialog.search"))
        self._list = Bar(self._lines, most=1.0)
        self._query: str | None = None
        self._filter()

    def body(self) -> Iterable[Widget]:
        return [self._search, self._list]

    def body_width(self) -> int:
        options = self._options[:MEASURED]
        label = max((cell_len(option.label[:200]) for option in options), default=0)
        detail = max((cell_len(option.detail[:200] + option.key) for option in options), default=0)
        return max(label + detail + 6, label * 5 // 3 + 4 if detail else 0)

    def update(self, options: Sequence[Option], remark: str = "") -> None:
        self._options, self.remarks, self._query = options, [(remark, "warning")] if remark else [], None
        self._fit_width()
        self._filter()

    def on_text_area_changed(self) -> None:
        self._filter()

    def _filter(self) -> None:
        typed = self._search.text.strip()
        if typed == self._query:
            return
        self._query, words = typed, typed.lower().split()
        found = [
            o
            for o in self._options
            if all(word in f"{o.label} {o.detail} {o.keywords or o.value}".lower() for word in words)
        ]
        self._shown = sorted(found, key=lambda o: (typed != o.value, typed.lower() not in o.label.lower()))
        if self._takes_typed and typed and all(option.value != typed for option in found):
            self._shown.append(Option(typed, typed, tr("dialog.as-typed")))
        self._at = next((at for at, option in enumerate(self._shown) if option.value == self._current and not typed), 0)
        if self.is_mounted:
            self.repaint()

    def move(self, by: int) -> None:
        self._filter()
        self._at = max(0, min(self._at + by, len(self._shown) - 1))
        self.repaint()

    @property
    def _room(self) -> int:
        return max(1, min(self.app.size.height - 8, 22, len(self._options) + self._takes_typed))

    def repaint(self) -> None:
        """The top stays where the full list is centred, so that the search line does not move as the list shrinks."""
        super().repaint()
        around = 3 + sum(len(bar.lines) for bar in self.query(Bar) if bar is not self._list)
        self._box.styles.margin = (max((self.app.size.height - around - self._room) // 2, 0), 0, 0, 0)

    def _lines(self, width: int) -> list[Line]:
        room = self._room
        start = max(0, min(self._at - room // 2, len(self._shown) - room))
        column = min(max((cell_len(option.label[:200]) for option in self._shown), default=0) + 2, width * 3 // 5)
        lines = []
        for at, option in enumerate(self._shown[start : start + room], start):
            mark = Span("▸ " if at == self._at else "  ", "accent")
            label = Span(option.label, "bold" if option.value == self._current else "")
            key = f" {option.key}" if option.key else ""
            about = [*fit([label], column if option.detail else width - 2), Span(" " + option.detail, option.style)]
            spans = [mark, *fit(about, width - 2 - len(key)), Span(key, "warning")]
            lines.append(
                Line(
                    [span._replace(action=str(at)) for span in spans],
                    ground="selection" if at == self._at else "background",
                )
            )
        lines = lines or [Line([Span("  " + tr("dialog.no-match"), "muted")])]
        if (below := len(self._shown) - start - room) > 0 and room > 2:
            lines[-1] = Line([Span("  ↓ " + tr("dialog.more", count=below + 1), "muted")])
        return lines

    def on_field_submitted(self, event: Field.Submitted) -> None:
        event.stop()
        self.pressed("enter")

    def pressed(self, key: str) -> None:
        self._filter()
        if key.isdigit():  # a click on that row
            self._at, key = int(key), "enter"
        if self._at < len(self._shown):
            self.close(Picked(self._shown[self._at].value, key))


async def confirm(app: App[Any], question: str, yes: str) -> bool:
    options = [Option("no", tr("dialog.no")), Option("yes", tr("dialog.yes", what=yes))]
    picked = await app.push_screen_wait(Picker(question, options))
    return picked is not None and picked.value == "yes"


async def write_or_ask(
    app: App[Any], path: Path, write: Callable[[MayReplace], None], unasked: MayReplace = nothing
) -> bool:
    """Whether it was written. The user's yes covers the content that was there when they were asked, and no other."""
    try:
        write(unasked)
    except WouldReplace as found:
        if not await confirm(app, tr("dialog.replace", path=path), tr("dialog.replace-yes")):
            return False
        write(unchanged(found.content))
    return True
