"""Finding text in a view: where it is drawn, and where it is folded away or cut short."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ..draw.lines import Line, Span, fit
from .view import Position, Row, View

MOST_MATCHES = 200
LONGEST_TEXT = 200
MOST_LINES = 2000
"""Of one group. What lies beyond is found as folded text is."""
FOUND, CURRENT = "warning reverse", "accent bold underline reverse"
_ESCAPE = r"\\{1,4}u"


def pattern_for(text: str) -> re.Pattern[str]:
    """In any case, with any spacing, and however JSON spells it, also inside a string: 北 is \\u5317 and \\\\u5317."""
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text[:LONGEST_TEXT])
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # the two halves of an emoji
    words = ("".join(map(_spellings, re.findall(r"\\+|.", word))) for word in text.split())
    return re.compile(r"\s*".join(words) or " ", re.IGNORECASE)


def _spellings(character: str) -> str:
    if character in '"/':
        return rf"\\{{0,3}}{character}"
    if character[0] == "\\":  # a whole run of them
        return rf"\\{{{len(character)},{4 * len(character)}}}"
    if character.isascii() and character not in "<>&'":  # Go's encoder escapes these too
        return re.escape(character)
    units = character.encode("utf-16-be").hex(" ", 2).split()
    return f"(?:{re.escape(character)}|{''.join(_ESCAPE + unit for unit in units)})"


@dataclass(frozen=True)
class Match:
    position: Position
    column: int = -1
    """In characters. For hidden text there is none, and the position is that of the line that hides it."""
    excerpt: tuple[str, str, str] | None = None
    """For hidden text: what comes before it, itself, and what comes after."""


class Search:
    def __init__(self, text: str) -> None:
        self.text, self._pattern = text, pattern_for(text)
        self.matches: list[Match] = []
        self.at = -1
        self._complete = True
        self._basis: tuple[object, ...] = ()

    @property
    def current(self) -> Match | None:
        return self.matches[self.at] if 0 <= self.at < len(self.matches) else None

    def run(self, view: View, width: int) -> None:
        """Find the matches again if the view may have changed. Of too many, a view that follows keeps the latest."""
        scene = view.scene
        records = None if scene.feed.busy else len(scene.conversation.records)  # never once for each chunk
        basis = (view, width, view.room, scene.conversation, records, len(scene.output), scene.unfolded)
        if basis == self._basis:
            return
        self.at = self.at if basis[:1] == self._basis[:1] else -1
        self._basis, groups = basis, range(view.count())
        found: list[Match] = []
        for group in reversed(groups) if view.follows else groups:
            found += self._in_group(view, group, width)
            if len(found) > MOST_MATCHES:
                break
        self._complete = len(found) <= MOST_MATCHES
        self.matches = sorted(found[:MOST_MATCHES], key=lambda match: match.position)

    def step(self, direction: int, top: Position) -> Match | None:
        """The first step goes to the first match from `top` on, or else to the nearest before it."""
        if self.current:
            self.at = (self.at + direction) % len(self.matches)
        else:
            self.at = next(
                (at for at, match in enumerate(self.matches) if match.position >= top), len(self.matches) - 1
            )
        return self.current

    def _in_group(self, view: View, group: int, width: int) -> list[Match]:
        source = view.text_of(group)
        if source is not None and not self._pattern.search(source):
            return []
        if (clues := view.clues_in(group)) and not self._pattern.search(clues):
            return []
        rows = list(islice(view.rows_of(group, width), MOST_LINES))
        shown = [Match(rows[y][0], start) for (y, start, _), *_ in islice(self._places(rows), MOST_MATCHES + 1)]
        if not rows or (source is None and shown):
            return shown
        holder = self._holder(rows)
        source = source or (_text(holder[1]) if holder else "")
        held = list(islice(self._pattern.finditer(source), MOST_MATCHES + 1))
        # Those whose surroundings are not on the screen are the hidden ones.
        drawn = "".join(span.text for _, line in rows for span in line.spans).replace(" ", "")
        held.sort(key=lambda one: source[max(0, one.start() - 8) : one.end() + 8].replace(" ", "") in drawn)
        position = (holder or rows[0])[0]
        return shown + [Match(position, excerpt=_excerpt(one)) for one in held[: max(0, len(held) - len(shown))]]

    def _holder(self, rows: Sequence[Row]) -> Row | None:
        """The line to open for what is hidden: that of the smallest value which holds the text."""
        firsts = {line.target: (position, line) for position, line in reversed(rows) if line.target}
        holders = [(len(text), row) for row in firsts.values() if self._pattern.search(text := _text(row[1]))]
        return min(holders, key=lambda holder: holder[0])[1] if holders else None

    def _places(self, rows: Sequence[Row]) -> Iterator[list[tuple[int, int, int]]]:
        """For each match, the row, start and end of its pieces. It has several where it runs over a line's end."""
        texts = ["".join(span.text for span in line.spans) for _, line in rows]
        bodies = [text.strip(" ▎") for text in texts]
        starts = [0, *accumulate(map(len, bodies))]
        for found in self._pattern.finditer("".join(bodies)):
            pieces = []
            for y in range(bisect(starts, found.start()) - 1, bisect(starts, found.end() - 1)):
                shift = texts[y].find(bodies[y]) - starts[y]
                pieces.append((y, max(found.start(), starts[y]) + shift, min(found.end(), starts[y + 1]) + shift))
            yield pieces

    def marked(self, rows: Sequence[Row]) -> list[Line]:
        """The lines, with every match picked out."""
        lines = [line for _, line in rows]
        for pieces in self._places(rows):
            style = CURRENT if Match(rows[pieces[0][0]][0], pieces[0][1]) == self.current else FOUND
            for y, start, end in pieces:
                lines[y] = replace(lines[y], spans=_restyled(lines[y].spans, start, end, style), drawn=None)
        return lines

    def bar(self, width: int) -> Line:
        total = f"{len(self.matches)}{'' if self._complete else '+'}"
        count = f"{self.at + 1 if self.current else '–'}/{total}" if self.matches else tr("view.no-match")
        spans = [Span(f" {count} ", "accent bold reverse"), Span(" ")]
        if self.current and self.current.excerpt:
            before, text, after = self.current.excerpt
            spans += [Span(f"{tr('view.hidden')} …", "warning"), Span(before[-width // 5 :]), Span(text, CURRENT)]
            spans.append(Span(after))
        else:
            spans += [Span(self.text, "bold"), Span(f"  {tr('view.find-keys')}", "muted")]
        return Line(fit(spans, width), ground="surface")


def _text(line: Line) -> str:
    """What the line's target holds, unless that is costly to make."""
    value = line.target.value if line.target else None
    return value if isinstance(value, str) else dumps(value) if isinstance(value, dict | list) else ""


def _excerpt(found: re.Match[str]) -> tuple[str, str, str]:
    start, end = found.span()
    return found.string[max(0, start - 60) : start], found[0], found.string[end : end + 200]


def _restyled(spans: Sequence[Span], start: int, end: int, style: str) -> list[Span]:
    restyled = []
    for text, own, action in spans:
        a, b = max(start, 0), max(end, 0)
        parts = ((text[:a], own), (text[a:b], style), (text[b:], own))
        restyled += [Span(part, look, action) for part, look in parts if part]
        start, end = start - len(text), end - len(text)
    return restyled
