"""Spans, lines and blocks: all that a pane draws. Styles are names, so a line outlives a change of theme."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from textual.strip import Strip

from ...base.redaction import without_home
from ...base.text import printable
from ...core.conversation.entries import Message, Pair

# A line may break after spaces and between Chinese characters, but not before closing punctuation.
_WORD = re.compile("\n|(?:[!-\u2e7f]+|[^ \n])[，。、；：？！）》”]* *| +")


class Span(NamedTuple):
    text: str
    style: str = ""
    """Names from the theme, and bold, italic, underline, strike or reverse, with spaces between."""
    action: str = ""
    """The slash command that a click runs."""


@dataclass(frozen=True)
class Target:
    """What selecting a line selects."""

    key: Hashable
    value: object = field(default=None, compare=False)
    """What is copied or opened; a function if that is costly to make."""
    pair: Pair | None = field(default=None, compare=False)
    message: Message | None = field(default=None, compare=False)
    tool: str | None = field(default=None, compare=False)
    enter: str = field(default="", compare=False)
    """The command that Enter runs."""
    depth: int = field(default=0, compare=False)
    """Which node inside the value is meant, in reading order: several can share a line."""


@dataclass(slots=True, eq=False)
class Line:
    spans: list[Span]
    target: Target | None = None
    ground: str = "background"
    drawn: tuple[Hashable, Strip] | None = None

    @property
    def width(self) -> int:
        return width_of(self.spans)

    def action_at(self, x: int) -> str:
        for span in self.spans:
            if (x := x - cell_len(span.text)) < 0:
                return span.action
        return ""


class Block:
    """Lines that are made only when they come into view, and again only at another width."""

    def __init__(self, make: Callable[[int], list[Line]], text: str | None = None) -> None:
        """Given its `text`, it can be searched without being laid out."""
        self._make, self.text = make, text
        self._width = -1
        self._lines: list[Line] = []

    def lines(self, width: int) -> list[Line]:
        if width != self._width:
            self._width, self._lines = width, self._make(width)
        return self._lines


def blank() -> Line:
    return Line([])


def width_of(spans: Iterable[Span]) -> int:
    return sum(cell_len(span.text) for span in spans)


concealed: list[str] = []
"""Text that is kept off the screen in presenter mode."""


def clean(text: str) -> str:
    if concealed:
        text = without_home(text, concealed, cell_len)
    return printable(text.replace("\r\n", "\n")).expandtabs(4)


def wrap(
    spans: Sequence[Span],
    width: int,
    first: Sequence[Span] = (),
    rest: Sequence[Span] | None = None,
    target: Target | None = None,
) -> list[Line]:
    """Fill lines of `width` cells. `first` starts the first line; `rest`, by default as many spaces, the others."""
    used = width_of(first)
    hanging = [Span(" " * used)] if rest is None else list(rest)
    indent = width_of(hanging)
    width = max(width, used + 2, indent + 2)
    lines, start = [Line(list(first), target)], used
    for text, style, action in spans:
        text = clean(text)
        if used + (size := cell_len(text)) <= width and "\n" not in text:
            lines[-1].spans.append(Span(text, style, action))
            used += size
            continue
        run = ""
        for word in [text] if action and size <= width - indent and "\n" not in text else _WORD.findall(text):
            size = cell_len(word.rstrip(" "))
            pieces = [word]
            if size > width - indent:  # too long for any line, so it starts on this one
                head = chop_cells(word[: width * 2], width - used)[0] if width - used > 1 else ""
                pieces = [head, *chop_cells(word[len(head) :], width - indent)]
            for at, piece in enumerate(pieces):
                if word == "\n" or at or (len(pieces) == 1 and used + size > width and used > start):
                    lines[-1].spans.append(Span(run, style, action))
                    lines.append(Line(list(hanging), target))
                    run, used, start = "", indent, indent
                if word != "\n":
                    run, used = run + piece, used + cell_len(piece)
        lines[-1].spans.append(Span(run, style, action))
    return lines


def wrap_between(
    runs: Iterable[Sequence[Span]], width: int, first: Sequence[Span], rest: Sequence[Span], target: Target | None
) -> list[Line]:
    """Like `wrap`, but a run of spans is broken only if no line could hold it."""
    lines, used, indent = [Line(list(first), target)], width_of(first), width_of(rest)
    for at, run in enumerate(runs):
        size = width_of(run)
        if used + size > width and size <= width - indent and at:
            lines.append(Line(list(rest), target))
            used = indent
        if used + size <= width:
            lines[-1].spans += run
            used += size
        else:
            lines[-1:] = wrap(run, width, lines[-1].spans, rest, target)
            used = lines[-1].width
    return lines


def say(text: str, style: str, width: int, mark: str = "", target: Target | None = None) -> list[Line]:
    return wrap([Span(text, style)], width, [Span(mark, style)], target=target)


def fit(spans: Iterable[Span], width: int) -> list[Span]:
    """Exactly `width` cells on one line: padded, or cut."""
    fitted: list[Span] = []
    room = max(width, 0)
    for text, style, action in spans:
        text = clean(text[: room * 4 + 4]).replace("\n", " ")
        if (size := cell_len(text)) > room:
            lost = room and cell_len(text.rstrip(" ")) > room
            return [
                *fitted,
                Span(set_cell_size(text, room - 1) + "…" if lost else set_cell_size(text, room), style, action),
            ]
        fitted.append(Span(text, style, action))
        room -= size
    return [*fitted, Span(" " * room)]


def rule(spans: Sequence[Span], style: str, width: int, target: Target | None = None) -> list[Line]:
    lines = wrap(spans, width, [Span("── ", style)], target=target)
    if (room := width - lines[-1].width) > 1:
        lines[-1].spans.append(Span(" " + "─" * (room - 1), style))
    return lines


def beside(left: Callable[[int], list[Line]], right: Callable[[int], list[Line]], width: int) -> list[Line]:
    half = max((width - 3) // 2, 4)
    rows = zip_longest(left(half), right(half), fillvalue=blank())
    return [Line([*fit(a.spans, half), Span(" │ ", "border"), *b.spans], b.target or a.target) for a, b in rows]


def buttons(*choices: tuple[str, str]) -> list[Span]:
    """Clickable labels, each with its command."""
    return [span for label, action in choices for span in (Span(f"[{label}]", "accent", action), Span(" "))]


def pair_mark(number: int) -> Span:
    mark = chr(0x245F + number) if 1 <= number <= 20 else f"({number})"
    return Span(f"{mark} ", f"pair{number} bold")
