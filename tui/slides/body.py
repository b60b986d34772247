"""The middle of a slide: an arrow that says who hands what to whom, the JSON of that, and the turn so far."""

from collections.abc import Sequence
from itertools import dropwhile
from urllib.parse import urlsplit

from ...base.catalogue import tr
from ...base.jsontext import Json, as_str, dumps, parse_object
from ...base.text import shorten
from ...core.conversation.beats import BeatKind
from ...core.conversation.differences import edit_of
from ...core.conversation.entries import Exchange, Message, Note, Pair, Run
from ...core.conversation.glance import result_glance
from ...core.conversation.records import Origin
from ...core.conversation.summaries import argument_values, manner_of
from ...core.protocols.parts import Text
from ...core.recordings.beats import FAILED, Beat
from ..draw.lines import Line, Span, Target, blank, fit, pair_mark, say, width_of, wrap
from ..draw.markdown import markdown_lines
from ..views.changes import edit_lines, result_spans
from ..views.common import failure_lines, note_block, result_of, run_status, translation_lines
from ..views.feed import RecordedFeed
from ..views.view import Scene
from .slide import Slide

ACTOR_STYLES = {"user": "user", "program": "text", "model": "assistant", "server": "error", "tool": "tool"}
LIST_THE_CALLS = (BeatKind.CALLS, BeatKind.RESULTS, BeatKind.ANSWER)
CALLS_END = 18
"""The list of calls ends here, as at 80x24, so that a taller screen does not part it from the JSON."""
ONE_LINE = 400
"""A width at which a value's first line fills any screen."""
LONGEST_ANSWER = 4000
MOST_FOLDED_ROWS = 12


def body_lines(slide: Slide, width: int, height: int) -> list[Line]:
    """Exactly `height` lines."""
    if slide.beat is None:
        lines = _title_lines(slide, width)[:height]
        lines = [blank() for _ in range((height - len(lines)) // 3)] + lines
    else:
        lines = _Body(slide, slide.beat, width).lines(height)
    return [*lines, *(blank() for _ in range(height - len(lines)))][:height]


def _title_lines(slide: Slide, width: int) -> list[Line]:
    title = say(slide.title[: width * 3] or tr("screen.welcome-idea"), "accent bold", width)
    lines = [_indented(line, (width - line.width) // 2) for line in title]
    chapters = [
        Line([Span(f"{number:>2}  ", "muted"), Span(chapter)]) for number, chapter in enumerate(slide.chapters, 1)
    ]
    indent = (width - max((line.width for line in chapters), default=0)) // 2
    return [*lines, blank(), *(_indented(line, indent) for line in chapters)]


def _indented(line: Line, cells: int) -> Line:
    return Line([Span(" " * max(0, cells)), *line.spans])


class _Body:
    def __init__(self, slide: Slide, beat: Beat, width: int) -> None:
        self.beat, self.width, self.conversation = beat, width, slide.conversation
        self.scene = Scene(RecordedFeed(slide.conversation, {}))
        self.items = beat.items_in(slide.conversation)
        self.messages = [item for item in self.items if isinstance(item, Message)]
        self.runs = [item for item in self.items if isinstance(item, Run)]
        _ = slide.conversation.story  # which joins each call to its run, also across an edit or a conversion
        found = slide.conversation.items.get(beat.request.record.id) if beat.request else None
        self.exchange = found if isinstance(found, Exchange) else None

    def lines(self, height: int) -> list[Line]:
        above = [self._arrow(), blank()]
        pairs = self.conversation.turn_pairs if self.beat.kind in LIST_THE_CALLS else []
        below = [self._call_line(pair) for pair in pairs[-max(1, height // 4) :]]
        room = max(1, height - len(above) - len(below) - (1 if below else 0))
        middle = self._middle(room)
        if len(middle) > room:
            more = Line([Span(tr("slide.more", count=len(middle) - room + 1), "muted italic")])
            arriving = self.exchange is not None and self.exchange.streaming is not None
            middle = middle[-room:] if arriving else [*middle[: room - 1], more]
        gap = [blank() for _ in range(max(1, min(height, CALLS_END) - len(above) - len(middle) - len(below)))]
        return [*above, *middle, *gap, *below]

    # The arrow

    def _arrow(self) -> Line:
        """This program is always on the left, so a request goes right and its reply comes back."""
        kind, exchange = self.beat.kind, self.exchange
        if kind is BeatKind.PROMPT:
            return self._between("user", tr("slide.question"), outward=False)
        if kind is BeatKind.REQUEST and exchange:
            return self._between("model", tr("slide.request", count=exchange.carried), outward=True)
        if kind is BeatKind.CALLS:
            count = sum(len(message.pairs) for message in self.messages)
            return self._between("model", tr("slide.calls", count=count) if count else tr("slide.reply"), False)
        if kind.is_reply:
            return self._between("model", tr("slide.words" if kind is BeatKind.ANSWER else "slide.reply"), False)
        if kind in FAILED and exchange and exchange.ended and exchange.ended.status not in (None, 200):
            return self._between("server", f"HTTP {exchange.ended.status}", outward=False)
        if ran := [run for run in self.runs if run.reached_tool]:
            if not all(run.ended for run in ran):
                return self._between("tool", tr("slide.calls", count=len(ran)), outward=True)
            label = " · ".join(filter(None, [tr("slide.results", count=len(ran)), manner_of(ran[0])]))
            return self._between("tool", label, outward=False)
        return Line([_actor("program"), Span(f"  {tr(f'talk.kind-{kind}')}", "bold")])

    def _between(self, other: str, label: str, outward: bool) -> Line:
        left, right, style = _actor("program"), _actor(other), ACTOR_STYLES[other]
        words = Span(f" {label} ", f"{style} bold")
        shaft = max(2, self.width - width_of([left, words, right]) - 3)
        before, after = "━" * (shaft // 2), "━" * (shaft - shaft // 2)
        before, after = (before, f"{after}▶") if outward else (f"◀{before}", after)
        return Line([left, Span(f" {before}", style), words, Span(f"{after} ", style), right])

    # What it carries

    def _middle(self, room: int) -> list[Line]:
        kind, exchange = self.beat.kind, self.exchange
        notes = [line for item in self.items if isinstance(item, Note) for line in note_block(item).lines(self.width)]
        if kind is BeatKind.REQUEST and exchange:
            return self._request(exchange, room - len(notes)) + notes
        if kind in FAILED and exchange:
            return self._failure(exchange) + notes
        if kind is BeatKind.DIAGNOSIS and exchange:
            return [*failure_lines(exchange, self.width, most=3), blank(), *notes]
        if kind is BeatKind.NOTE:
            return notes
        if kind is BeatKind.PROMPT:
            return self._json([m for m in self.messages if m.is_prompt or m.record.origin is Origin.SYSTEM], room)
        if kind.is_reply:
            return self._reply(room - len(notes)) + notes
        if kind is BeatKind.RESULTS:
            return self._json(self.messages, room - len(notes)) + notes
        if kind is BeatKind.CONVERSION:
            return [*notes, blank(), *self._json(self.beat.last_round(self.conversation.nodes), room - len(notes) - 1)]
        first = self.items[0] if self.items else None
        if isinstance(first, Note) and first.record.source:
            notes += [blank(), *edit_lines(edit_of(self.conversation, first), self.width)]
        notes += [blank()] if notes else []
        return notes + self._array(self.scene.protocol.history_field, self.conversation.messages, room - len(notes))

    def _json(self, messages: Sequence[Message], room: int) -> list[Line]:
        """Whole if there is room. Otherwise long strings are folded, and at last each message gets an even share."""
        room = max(room, 1)
        shown = messages[:room]
        share = room // max(len(shown), 1)
        for rows in (room, *range(min(share + 1, room - 1, MOST_FOLDED_ROWS), 0, -1)):
            laid_out = [self._value(m.record.message, m, self._gutter(m.index), rows) for m in shown]
            if sum(map(len, laid_out)) <= room:
                break
        else:
            laid_out = [_shortened(lines, share, self.width) for lines in laid_out] if len(shown) > 1 else laid_out
        return [line for lines in laid_out for line in lines] + [blank() for _ in messages[len(shown) :]]

    def _value(
        self, value: object, message: Message | None = None, gutter: Sequence[Span] = (), rows: int = 6
    ) -> list[Line]:
        return self.scene.json(self.width, Target("slide", message=message), rows).lines(value, gutter)

    def _gutter(self, index: int) -> list[Span]:
        return [Span(f"{index:>2} ", "muted")]

    def _reply(self, room: int) -> list[Line]:
        exchange = self.exchange
        if self.messages or exchange is None:
            lines = self._json(self.messages, room)
            text = "".join(message.text for message in self.messages)
        else:
            arrived = exchange.arrived
            lines = [
                line
                for index, wire in enumerate(arrived, exchange.carried)
                for line in self._value(wire, gutter=self._gutter(index))
            ]
            parts = [part for wire in arrived for part in exchange.protocol.read(wire)]
            text = "".join(part.text for part in parts if isinstance(part, Text))[-LONGEST_ANSWER:]
        if self.beat.kind is BeatKind.CALLS or not text.strip():
            return lines
        words = markdown_lines(text[:LONGEST_ANSWER], self.width - 3)
        words = [Line([Span("┃  ", "assistant"), *line.spans]) for line in words]
        left = room - len(words) - 1
        return [*words, blank(), *_shortened(lines, left, self.width)] if left > 0 else words

    def _failure(self, exchange: Exchange) -> list[Line]:
        """The server's own JSON, if that is what it sent."""
        body = parse_object(exchange.response)
        if not body:
            return failure_lines(exchange, self.width)
        lines = [
            Line([span._replace(style="error") if span.style == "string" else span for span in line.spans])
            for line in self._value(body)
        ]
        return lines + translation_lines(exchange, self.width)

    def _request(self, exchange: Exchange, room: int) -> list[Line]:
        """The body in outline: a line for each message, and one for each tool if there is room."""
        protocol, fields = exchange.protocol, dict(exchange.fields)
        above = [Line([Span(f"POST {_path_of(exchange.record.url)}", "muted")])]
        if protocol.system_field in fields:
            above.append(self._row(_key(protocol.system_field), fields.pop(protocol.system_field)))
        if definitions := protocol.read_offer(fields).definitions:
            fields.pop("tools", None)
        below = self._other_fields(exchange, fields)
        below += [line for note in exchange.record.notes for line in say(str(note), "warning", self.width, "↳ ")]
        room -= len(above) + len(below)
        array = self._array(protocol.history_field, exchange.messages, room - 1)
        return [*above, *array, *_tool_lines(definitions, room - len(array)), *below]

    def _other_fields(self, exchange: Exchange, fields: Json) -> list[Line]:
        before = self.beat.request_before
        was = before.fields if before and before.protocol is exchange.protocol else fields
        spans = []
        for name, value in fields.items():
            text = f"{dumps(name)}: {shorten(dumps(value), 200)}".replace(" ", "\xa0")
            spans += [Span(text, "muted" if was.get(name) == value else "warning bold reverse"), Span("  ")]
        return _shortened(wrap(spans, self.width), 3, self.width)

    def _array(self, name: str, messages: list[Json], room: int) -> list[Line]:
        """This turn's messages, as many as fit. The earlier ones are counted, since they are sent all the same."""
        question, nodes = self.beat.question, self.conversation.nodes
        asked = (node.index for node in reversed(nodes) if question and node.record.id == question.record.id)
        start = max(next(asked, 0), len(messages) - max(1, room - 3))
        if start == 1:  # it takes a line either way
            start = 0
        cut = (node.index + 1 for node in nodes[start : len(messages)] if node.record.id in self.beat.withheld)
        start = max(cut, default=start)
        lines = [Line([*_key(name), Span("[", "muted")])]
        if start:
            lines.append(Line([Span(f"   {tr('slide.earlier', count=start)}", "muted italic")]))
        for at in range(start, len(messages)):
            known = at < len(nodes) and nodes[at].record.message == messages[at]
            lines.append(self._row(self._gutter(at), messages[at], self._gist(nodes[at]) if known else []))
        return [*lines, Line([Span("]", "muted")])]

    def _gist(self, message: Message) -> list[Span]:
        """Its calls or results, which one line of JSON would cut off."""
        spans = []
        for pair in list(message.pairs.values())[:4]:
            arguments, mark = pair.call.arguments, pair_mark(pair.number)
            answers = pair.result is not None and not message.from_model
            text = result_glance(result_of(pair) or "", arguments, 24) if answers else argument_values(arguments, 16)
            spans += [Span(" "), mark, Span(text, "bold")]
        return fit(spans, min(width_of(spans), self.width // 2))

    def _row(self, lead: list[Span], value: object, gist: Sequence[Span] = ()) -> Line:
        first, *rest = self.scene.json(ONE_LINE, Target("slide")).lines(value)[:8]
        later = (span for line in rest for span in (Span(" "), *dropwhile(_is_indent, line.spans)))
        spans, room = [*lead, *first.spans, *later], self.width - width_of(gist)
        if width_of(spans) > room:
            spans = fit(spans, room - 1)
            spans.append(Span(" " if any(span.text.endswith("…") for span in spans[-1:]) else "…", "muted"))
        return Line([*fit(spans, room), *gist])

    # The turn so far

    def _call_line(self, pair: Pair) -> Line:
        mark, run = pair_mark(pair.number), pair.run
        spans = [mark, Span(pair.call.name, mark.style), Span(f" {argument_values(pair.call.arguments, 24)}")]
        status = [Span(" "), run_status(self.scene, run)] if run and self.beat.kind is BeatKind.RESULTS else []
        # Once the results are in, one that the history lacks was dropped, and the model never saw it.
        result = result_of(pair) if pair.result or self.beat.kind is BeatKind.RESULTS else None
        room = self.width - width_of(status)
        if result is not None:
            left = room - width_of(spans) - 3
            given = run.ended.result if run and run.ended and run.ended.result != result else None
            spans += [Span(" → ", "muted"), *result_spans(result, pair.call.arguments, left, "bold", given)]
        return Line([*fit(spans, room), *status])


def _tool_lines(definitions: Sequence[Json], room: int) -> list[Line]:
    names = [as_str(tool.get("name")) for tool in definitions]
    if not names:
        return []
    opening = [*_key("tools"), Span("[", "muted")]
    if len(names) + 2 > room:
        return [Line([*opening, Span(f" {tr('slide.definitions', names=names[:20])} ", "tool"), Span("]", "muted")])]
    rows = [
        Line([Span(f"   {name}", "tool bold"), Span(f"  {shorten(as_str(tool.get('description')), ONE_LINE)}")])
        for name, tool in zip(names, definitions, strict=True)
    ]
    return [Line(opening), *rows, Line([Span("]", "muted")])]


def _actor(name: str) -> Span:
    return Span(f" {tr(f'slide.actor-{name}')} ", f"{ACTOR_STYLES[name]} bold reverse")


def _key(name: str) -> list[Span]:
    return [Span(dumps(name), "key"), Span(": ", "muted")]


def _is_indent(span: Span) -> bool:
    return not span.text.strip()


def _path_of(url: str) -> str:
    try:
        return urlsplit(url).path
    except ValueError:
        return url


def _shortened(lines: list[Line], most: int, width: int) -> list[Line]:
    if len(lines) <= most:
        return lines
    last = lines[most - 1]
    return [*lines[: most - 1], Line([*fit(last.spans, min(last.width, width - 2)), Span(" ⋯", "muted")])]
