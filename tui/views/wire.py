"""Every HTTP exchange of every branch, as it crossed the wire."""

from collections.abc import Sequence

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ...base.text import counted, shorten
from ...core.conversation.entries import Exchange, SideRequest
from ...core.conversation.patches import text_of
from ...core.conversation.records import ChunkReceived
from ...core.conversation.summaries import response_summary
from ..draw.json import UNFOLDED_CHARS, folded
from ..draw.lines import Block, Line, Span, Target, blank, rule, say, wrap
from .common import failure_lines
from .view import Scene, View

ENDS = 3
PAGE = 20


class WireView(View):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._requests: list[Exchange | SideRequest] = []

    def count(self) -> int:
        self._requests = list(self.scene.conversation.requests.values())
        return len(self._requests) or 1

    def group(self, index: int) -> Sequence[Block]:
        if not self._requests:
            return [Block(lambda width: say("Nothing has been sent yet.", "muted", width))]
        exchange = self._requests[index]
        sent = self.cached((exchange, "sent"), None, lambda: [Block(lambda width: self._request(exchange, width))])
        return [*sent, *self.cached(exchange, (len(exchange.chunks), exchange.ended), lambda: self._response(exchange))]

    def _request(self, exchange: Exchange | SideRequest, width: int) -> list[Line]:
        record, content = exchange.record, exchange.content
        if isinstance(exchange, Exchange):
            title, method, differences = f"request {exchange.number}", "POST", changes(exchange)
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
        text = text_of(content)
        target = Target(("body", record.id), text, enter="/fold")
        limit = UNFOLDED_CHARS if target.key in self.scene.unfolded else 640
        lines += say(f"body, {counted(len(content), 'byte')}", "bold", width, target=target)
        return lines + wrap(folded(text, "string", limit), width, [Span("  ")], target=target)

    def _response(self, exchange: Exchange | SideRequest) -> list[Block]:
        chunks, ended = exchange.chunks, exchange.ended
        whole = Target(("response", exchange.record.id), lambda: "".join(chunk.text for chunk in chunks), enter="/fold")

        def head(width: int) -> list[Line]:
            facts = " · ".join([*response_summary(exchange), counted(len(chunks), "chunk")])
            lines = rule(
                [Span("response", "assistant bold"), Span(f" · {facts}", "assistant")], "assistant", width, whole
            )
            return lines + _headers(ended.headers if ended else {}, width)

        def page(start: int, stop: int) -> Block:
            return Block(
                lambda width: [
                    line
                    for at in range(start, min(stop, len(chunks)))
                    for line in self._chunk(exchange, at, chunks[at], width)
                ]
            )

        if whole.key in self.scene.unfolded or len(chunks) <= 2 * ENDS + 1:
            middle = [page(start, start + PAGE) for start in range(0, len(chunks), PAGE)]
        else:
            more = Span(f"         ⋯ {len(chunks) - 2 * ENDS:,} more chunks ⋯", "muted italic", "/fold")
            middle = [page(0, ENDS), Block(lambda _: [Line([more], whole)]), page(len(chunks) - ENDS, len(chunks))]
        return [Block(head), *middle, Block(lambda width: failure_lines(exchange, width))]

    def _chunk(self, exchange: Exchange | SideRequest, at: int, chunk: ChunkReceived, width: int) -> list[Line]:
        target = Target(("chunk", exchange.record.id, at), chunk.text, enter="/fold")
        spans = folded(chunk.text, "", UNFOLDED_CHARS if target.key in self.scene.unfolded else 480)
        shown = [span._replace(text=span.text.replace("\r", "␍").replace("\n", "↵")) for span in spans]
        return wrap(shown, width, [Span(f"{chunk.at - exchange.record.at:7.3f}s ", "number")], target=target)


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
    found = [f"URL was {previous.record.url}"] if record.url != previous.record.url else []
    if record.keep < previous.carried:
        found.append(f"{counted(previous.carried - record.keep, 'message')} taken out, from {record.keep} on")
    if record.added:
        kinds = (str(message.get("role") or message.get("type")) for message in record.added[:12])
        found.append(f"{counted(len(record.added), 'message')} added: {shorten(', '.join(kinds), 100)}")
    for key, value in record.changed.items():
        if key not in previous.fields:
            found.append(f"{key} added: {shorten(dumps(value), 60)}")
        elif key == "tools":
            found.append("the tool definitions changed")
        else:
            found.append(f"{key}: {shorten(dumps(previous.fields[key]), 60)} → {shorten(dumps(value), 60)}")
    found += [f"{key} left out" for key in previous.fields if key not in exchange.fields]
    return found or [f"the same as request {previous.number}"]
