"""JSON as highlighted lines: packed to the width, with long values folded and every node selectable."""

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ...base.text import printable
from ...core.conversation.entries import Pair
from ...core.protocols import ID_KEYS
from .lines import Line, Span, Target, pair_mark, width_of, wrap_between

UNFOLDED_CHARS = 20_000
FEWEST_ROWS = 3
DECODED = "strings"
"""Among the unfolded keys, it shows what each string holds in place of its escapes."""
MOST_MEMBERS = 200
MOST_LINES = 3000
RAW_ARGUMENTS = ("arguments", "partial_json")
ROLES = {"user": "user bold", "assistant": "assistant bold", "tool": "tool bold", "system": "bold"}


def folded(text: str, style: str, limit: int, quote: bool = False) -> list[Span]:
    """The start and the end of a long text: the end is where a stream grows."""
    if len(text) <= limit + 40:
        return [Span(dumps(text) if quote else text, style)]
    head, tail = text[: limit * 5 // 8], text[-limit * 3 // 8 :]
    if (end := head.rfind(', "')) > len(head) // 2:  # JSON is cut between its members
        head = head[: end + 1]
    if 0 <= (start := tail.find(', "')) < len(tail) // 2:
        tail = tail[start + 2 :]
    more = tr("view.more-characters", count=len(text) - len(head) - len(tail))
    marker = Span(f" {more} ", "muted italic", "/fold" if limit < UNFOLDED_CHARS else "/show")
    return [Span(dumps(head)[:-1] if quote else head, style), marker, Span(dumps(tail)[1:] if quote else tail, style)]


def _held(text: str) -> object:
    """The object or list that a string spells, or None."""
    if len(text) > UNFOLDED_CHARS or not text.startswith(("{", "[")):
        return None
    from ...core.conversation.differences import held_in

    return held_in(text)


def nodes_in(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """A value and all that it holds, in reading order, each with its path."""
    yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from nodes_in(member, f"{path}.{key}")
    elif isinstance(value, list):
        for at, member in enumerate(value):
            yield from nodes_in(member, f"{path}[{at}]")


@dataclass
class JsonLayout:
    width: int
    root: Target
    unfolded: Container[Hashable] = ()
    pairs: Mapping[str, Pair] = field(default_factory=dict)
    rows: int = FEWEST_ROWS
    """How many one string may take before it is folded."""
    _lines: list[Line] = field(default_factory=list)
    _used: int = 0

    def lines(
        self, value: object, gutter: Sequence[Span] = (), label: str | None = None, comma: bool = False
    ) -> list[Line]:
        self._lines, self._used = [Line(list(gutter), None)], width_of(gutter)
        self._value(label, value, replace(self.root, value=value), self._used, "," if comma else "", first=True)
        return self._lines

    def _value(self, key: str | None, value: object, target: Target, indent: int, after: str, first: bool) -> None:
        """Lay out one value, on this line if that reads well. `first` means straight after its parent's bracket."""
        lead = [Span(printable(dumps(key[:200])), "key"), Span(": ", "muted")] if key is not None else []
        if pair := self._pair_in(value):
            target, lead = replace(target, pair=pair), [*lead, pair_mark(pair.number)]
        decodes = self._decodes(value)
        if decodes and isinstance(value, str):
            lead.append(Span(f"{tr('view.string')} ", "accent italic", f"/fold {DECODED}"))
            value = value if (held := _held(value)) is None else held
        runs = self._string(key, value, target, indent) if isinstance(value, str) else []
        flat = [span for run in runs for span in run] or self._flat(key, value, target, self.width - indent)
        whole = [*lead, *flat, Span(after, "muted")] if flat is not None else None
        container = isinstance(value, dict | list) and bool(value)
        if whole and container and width_of(whole) > self.width - indent:
            whole = None
        opening = whole or [*lead, Span("{" if isinstance(value, dict) else "[", "muted")]
        size = width_of(opening)
        alone = (
            decodes or key in RAW_ARGUMENTS or (container and key is None) or (isinstance(value, dict) and not whole)
        )
        if self._used > indent and (alone or self._used + 1 + size > self.width):
            self._lines.append(Line([Span(" " * indent)], target))
            self._used = indent
        elif not first:
            self._put([Span(" ")], 1, target)
        if whole is None:
            self._put(opening, size, target)
            self._members(
                value,
                target,
                min(self._used if key is None and isinstance(value, dict) else indent + 2, self.width // 2),
                after,
            )
        elif self._used + size <= self.width and not (decodes and runs):
            self._put(whole, size, target)
        else:
            runs = [[*lead, *runs[0]], *runs[1:]] if runs else [whole[:-1]]
            runs[-1].append(whole[-1])
            hanging = [Span(" " * (indent + 1))]
            start = self._lines.pop().spans
            self._lines += wrap_between(runs, self.width, start, hanging, replace(target, enter="/fold"))
            self._used = self.width

    def _members(self, value: object, target: Target, indent: int, after: str) -> None:
        assert isinstance(value, dict | list)
        closing = ("}" if isinstance(value, dict) else "]") + after
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for at, (name, member) in enumerate(members):
            if at >= MOST_MEMBERS or len(self._lines) > MOST_LINES:
                more = Span(tr("view.more", count=len(value) - at), "muted italic", "/show")
                self._lines.append(Line([Span(" " * indent), more, Span(closing, "muted")], target))
                break
            inner = replace(target, key=(target.key, name), value=member)
            self._value(
                name if isinstance(name, str) else None,
                member,
                inner,
                indent,
                closing if at == len(value) - 1 else ",",
                at == 0,
            )
        self._used = self.width  # whatever follows a closed container starts a line

    def _put(self, spans: list[Span], size: int, target: Target) -> None:
        line = self._lines[-1]
        line.spans += spans
        line.target = line.target or target
        self._used += size

    def _decodes(self, value: object) -> bool:
        return DECODED in self.unfolded and isinstance(value, str) and ("\n" in value or _held(value) is not None)

    def _string(self, key: str | None, text: str, target: Target, indent: int) -> list[list[Span]]:
        """As runs of spans, between which a line may break."""
        style = "arguments" if key in RAW_ARGUMENTS else ROLES.get(text, "string") if key == "role" else "string"
        if key in ID_KEYS and text in self.pairs:
            style = f"pair{self.pairs[text].number} bold"
        is_open = target.key in self.unfolded
        room = max(self.rows * (self.width - indent - 8), 120)  # a line's end is rarely filled
        if _held(text):
            from .embedded import embedded_pieces

            asked = target.pair.call.arguments if target.pair else ""
            arguments = None if key in RAW_ARGUMENTS else asked
            return embedded_pieces(text, style, 8 * UNFOLDED_CHARS if is_open else room, arguments)
        limit = UNFOLDED_CHARS if is_open else room if text.isascii() else max(room // 2, 120)
        spans = folded(text, style, limit, quote=not self._decodes(text))
        return [[span._replace(text=printable(span.text)) for span in spans]]

    def _flat(self, key: str | None, value: object, target: Target, room: int) -> list[Span] | None:
        """The value on one line. None if it cannot fit, or if it holds a call or a result."""
        if isinstance(value, str):
            if len(value) > room or self._decodes(value):
                return None
            return [span for run in self._string(key, value, target, 0) for span in run]
        if not isinstance(value, dict | list):
            return [Span(dumps(value), "number")]
        spans = [Span("{" if isinstance(value, dict) else "[", "muted")]
        for name, member in islice(
            value.items() if isinstance(value, dict) else ((None, m) for m in value), max(room, 1)
        ):
            lead = [Span(", ", "muted")] if len(spans) > 1 else []
            lead += [Span(printable(dumps(name[:200])), "key"), Span(": ", "muted")] if name is not None else []
            room -= width_of(lead) + 1
            inner = None if room < 0 or self._pair_in(member) else self._flat(name, member, target, room)
            if inner is None or (room := room + 1 - width_of(inner)) < 0:
                return None
            spans += lead + inner
        return [*spans, Span("}" if isinstance(value, dict) else "]", "muted")]

    def _pair_in(self, value: object) -> Pair | None:
        if not self.pairs or not isinstance(value, dict):
            return None
        return next(
            (self.pairs[value[key]] for key in ID_KEYS if isinstance(value.get(key), str) and value[key] in self.pairs),
            None,
        )
