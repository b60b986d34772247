"""Every HTTP exchange of every branch: laid out to be read, or byte for byte as it crossed the wire."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import ClassVar

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ...base.text import shorten
from ...core.conversation.differences import held_in
from ...core.conversation.entries import Exchange, SideRequest
from ...core.conversation.patches import text_of
from ...core.conversation.records import ChunkReceived
from ...core.conversation.summaries import response_summary
from ..draw.chunks import event_spans, events_in
from ..draw.json import UNFOLDED_CHARS, folded
from ..draw.lines import Block, Line, Span, Target, blank, rule, say, wrap
from .common import failure_lines, failure_text, with_switch
from .view import EXACT, Scene, View

ENDS = 3
PAGE = 20
LONGEST_CHUNK = 480
INDENT = Span("  ")


class WireView(View):
    keys: ClassVar[dict[str, str]] = View.keys | {"x": f"/fold {EXACT}"}

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._requests: list[Exchange | SideRequest] = []

    @property
    def hint(self) -> str:
        return tr("view.wire-keys")

    @property
    def _exact(self) -> bool:
        return EXACT in self.scene.unfolded

    def count(self) -> int:
        self._requests = list(self.scene.conversation.requests.values())
        return len(self._requests) or 1

    def group(self, index: int) -> Sequence[Block]:
        if not self._requests:
            return [Block(lambda width: say(tr("view.nothing-sent"), "muted", width))]
        exchange = self._requests[index]
        sent = self.cached(
            (exchange, "sent"), self.room, lambda: [Block(partial(self._request, exchange)), *self._body(exchange)]
        )
        progress = (len(exchange.chunks), exchange.ended, self.room)
        return [*sent, *self.cached(exchange, progress, lambda: self._response(exchange))]

    def text_of(self, index: int) -> str | None:
        """Of a request, only what is new in it: a message is found in the request that first carried it."""
        if not self._requests:
            return None
        exchange = self._requests[index]
        record, headers = exchange.record, exchange.ended.headers if exchange.ended else {}
        texts = [record.url, *(f"{name}: {value}" for name, value in (*record.headers.items(), *headers.items()))]
        if isinstance(exchange, Exchange):
            history = exchange.protocol.history_field
            fields = {key: v for key, v in exchange.fields.items() if not _sent_before(exchange, key)}
            title = tr("view.request", number=exchange.number)
            texts += [title, *changes(exchange), dumps(fields | {history: exchange.record.added})]
        else:
            texts.append(text_of(exchange.content))
        return "\n".join([*texts, *response_summary(exchange), exchange.response, failure_text(exchange)])

    def _request(self, exchange: Exchange | SideRequest, width: int) -> list[Line]:
        record = exchange.record
        if isinstance(exchange, Exchange):
            title, method, differences = tr("view.request", number=exchange.number), "POST", changes(exchange)
        else:
            title, method, differences = tr("screen.side-request"), exchange.record.method, []
        lines = [] if exchange is self._requests[0] else [blank()]
        lines += rule([Span(title, "accent bold")], "accent", width)
        lines += wrap(
            [Span(f"{method} ", "bold"), Span(record.url)], width, target=Target(("url", record.id), record.url)
        )
        lines += _headers(record.headers, width)
        for change in differences:
            lines += say(change, "warning", width, "Δ ")
        content = exchange.content
        if not content:
            return lines
        target = Target(("body", record.id), text := text_of(content), enter="/fold")
        size = Line([Span(tr("view.body", count=len(content)), "bold")], target)
        lines.append(with_switch(size, tr("view.laid-out" if self._exact else "view.exact-bytes"), EXACT, width))
        if isinstance(exchange, Exchange) and not self._exact:
            return lines
        if not self._exact and (value := held_in(text)):
            return lines + self.scene.json(width, target, self.room).lines(value, [INDENT])
        limit = UNFOLDED_CHARS if target.key in self.scene.unfolded else max(640, self.room * (width - 4))
        return lines + wrap(folded(text, "string", limit), width, [INDENT], target=target)

    def _body(self, exchange: Exchange | SideRequest) -> list[Block]:
        """A block for each field, and for each message and tool, so that only those in sight are laid out."""
        if self._exact or not isinstance(exchange, Exchange):
            return []
        record, blocks = exchange.record, [_bare("{")]
        for key in record.fields:
            comma, fold = key != record.fields[-1], (("body", record.id), key)
            value, is_open = exchange.fields.get(key), fold in self.scene.unfolded
            if key == exchange.protocol.history_field:
                again = 0 if is_open else record.keep
                members = record.added if again else exchange.messages
            elif isinstance(value, list) and value and isinstance(value[0], dict):
                again = len(value) if _sent_before(exchange, key) and not is_open else 0
                members = value[again:]
            else:
                blocks.append(self._member(fold, value, "  ", comma, key))
                continue
            target = Target(fold, partial(_field, exchange, key), enter="/fold")
            closing = "]," if comma else "]"
            blocks.append(Block(partial(_opening, exchange, key, again, "" if members else closing, target)))
            for at, member in enumerate(members, again):
                blocks.append(self._member((fold, at), member, "    ", at < again + len(members) - 1))
            if members:
                blocks.append(_bare(f"  {closing}"))
        return [*blocks, _bare("}")]

    def _member(self, key: Hashable, value: object, indent: str, comma: bool, label: str | None = None) -> Block:
        def make(width: int) -> list[Line]:
            return self.scene.json(width, Target(key), self.room).lines(value, [Span(indent)], label, comma)

        return Block(make)

    def _response(self, exchange: Exchange | SideRequest) -> list[Block]:
        chunks, ended = exchange.chunks, exchange.ended
        whole = Target(("response", exchange.record.id), lambda: exchange.response, enter="/fold")

        def head(width: int) -> list[Line]:
            facts = " · ".join([*response_summary(exchange), tr("view.chunks", count=len(chunks))])
            title = [Span(tr("view.response"), "assistant bold"), Span(f" · {facts}", "assistant")]
            return rule(title, "assistant", width, whole) + _headers(ended.headers if ended else {}, width)

        def page(start: int, stop: int) -> Block:
            return Block(
                lambda width: [
                    line
                    for at in range(start, min(stop, len(chunks)))
                    for line in self._chunk(exchange, at, chunks[at], width)
                ]
            )

        ends = max(2 * ENDS, self.room // 3) if ended else ENDS  # a stream is drawn again for every frame
        is_document = ended and chunks and chunks[0].text.lstrip().startswith(("{", "[")) and not self._exact
        if is_document and (document := held_in(exchange.response)):
            middle = [self._member((whole.key, "document"), document, "  ", False)]
        elif whole.key in self.scene.unfolded or len(chunks) <= 2 * ends + 1:
            middle = [page(start, start + PAGE) for start in range(0, len(chunks), PAGE)]
        else:
            more = Span(tr("view.more-chunks", count=len(chunks) - 2 * ends), "muted italic", "/fold")
            gap = Block(lambda _: [Line([Span(" " * 9), more], whole)])
            middle = [page(0, ends), gap, page(len(chunks) - ends, len(chunks))]
        return [Block(head), *middle, Block(lambda width: failure_lines(exchange, width))]

    def _chunk(self, exchange: Exchange | SideRequest, at: int, chunk: ChunkReceived, width: int) -> list[Line]:
        """Each event starts a line. The first chunk keeps its envelope, to show what the others leave out."""
        target = Target(("chunk", exchange.record.id, at), chunk.text, enter="/fold")
        is_open = target.key in self.scene.unfolded
        brief = at > 0 and not is_open and not self._exact
        lines: list[Line] = []
        time = [Span(f"{chunk.at - exchange.record.at:7.3f}s ", "number")]
        for piece in folded(chunk.text, "", UNFOLDED_CHARS if is_open else max(LONGEST_CHUNK, self.room * width)):
            for event in [piece.text] if piece.action else events_in(piece.text):
                spans = [piece] if piece.action else event_spans(event, brief)
                if brief and len(spans) == 1 and not piece.action:  # it has no delta
                    spans = folded(spans[0].text, "muted", 2 * width)
                lines += wrap(spans, width, [Span(" " * 9)] if lines else time, target=target)
        return lines


def _sent_before(exchange: Exchange, key: str) -> bool:
    """Whether this is a list, such as the tools, that the request before had too."""
    return isinstance(exchange.fields[key], list) and key not in exchange.record.changed


def _field(exchange: Exchange, key: str) -> object:
    return exchange.body[key]


def _bare(text: str) -> Block:
    return Block(lambda _: [Line([Span(text, "muted")])])


def _opening(exchange: Exchange, key: str, again: int, closing: str, target: Target, width: int) -> list[Line]:
    """A list's key, and a fold for the members that the request before had too."""
    spans = [Span(dumps(key), "key"), Span(": [ ", "muted")]
    if again and exchange.previous:
        code = "view.messages-again" if key == exchange.protocol.history_field else "view.items-again"
        spans.append(Span(tr(code, count=again, number=exchange.previous.number), "muted italic", "/fold"))
    return wrap([*spans, Span(f" {closing}", "muted")], width, [INDENT], [Span("    ")], target)


def _headers(headers: dict[str, str], width: int) -> list[Line]:
    return [
        line
        for name, value in headers.items()
        for line in wrap([Span(f"{name}: ", "key"), Span(value[:500], "muted")], width)
    ]


def changes(exchange: Exchange) -> list[str]:
    """How a request differs from the one before it."""
    record, previous = exchange.record, exchange.previous
    if previous is None:
        return []
    found = [tr("view.url-was", url=previous.record.url)] if record.url != previous.record.url else []
    if record.keep < previous.carried:
        found.append(tr("view.taken-out", count=previous.carried - record.keep, index=record.keep))
    if record.added:
        kinds = (str(message.get("role") or message.get("type")) for message in record.added[:12])
        found.append(tr("view.messages-added", count=len(record.added), kinds=shorten(", ".join(kinds), 100)))
    for key, value in record.changed.items():
        if key not in previous.fields:
            found.append(tr("view.field-added", key=key, value=shorten(dumps(value), 60)))
        elif key == "tools":
            found.append(tr("view.tools-changed"))
        else:
            found.append(f"{key}: {shorten(dumps(previous.fields[key]), 60)} → {shorten(dumps(value), 60)}")
    found += [tr("view.left-out", key=key) for key in previous.fields if key not in exchange.fields]
    return found or [tr("view.same-request", number=previous.number)]
