"""The raw messages array, with a rule at each HTTP request and each tool run on this machine."""

from collections.abc import Sequence
from typing import ClassVar

from ...core.conversation.entries import Exchange, Item, Message, Run
from ...core.conversation.records import ExchangeOutcome, Origin
from ...core.conversation.summaries import manner_of, repair_lines, request_summary, response_summary, run_headline
from ...core.protocols.protocol import Protocol
from ..draw.lines import Block, Line, Span, Target, buttons, pair_mark, rule, say, wrap
from .common import failure_lines, note_block, printed_lines, run_status
from .view import View


class MessagesView(View):
    hint = "↑↓←→ select · o open · c copy · e edit · i insert · d delete"
    keys: ClassVar[dict[str, str]] = View.keys | {"e": "/edit", "i": "/edit insert", "d": "/edit delete"}

    def count(self) -> int:
        return super().count() + 2  # the array's brackets

    def items_of(self, index: int) -> Sequence[Item]:
        return self.scene.conversation.path[index - 1 : index] if index else ()

    def group(self, index: int) -> Sequence[Block]:
        scene, conversation = self.scene, self.scene.conversation
        if index == 0:
            state = (scene.protocol, scene.feed.settings.system)
            return self.cached("[", state, lambda: [Block(lambda width: self._opening(*state, width))])
        if index > len(conversation.path):
            return self.cached("]", None, lambda: [Block(lambda _: [Line([Span("]", "muted")])])])
        item = conversation.path[index - 1]
        if isinstance(item, Message):
            last = item is conversation.nodes[-1]
            return self.cached(item, last, lambda: [Block(lambda width: self._message(item, not last, width))])
        if isinstance(item, Exchange):
            progress = (len(item.chunks), bool(item.ended) or scene.spinner)
            return self.cached(item, progress, lambda: [Block(lambda width: self._exchange(item, width))])
        if isinstance(item, Run):
            status = run_status(scene, item)
            return self.cached(item, status, lambda: [Block(lambda width: self._run(item, status, width))])
        return self.cached(item, None, lambda: [note_block(item)])

    def _opening(self, protocol: Protocol, system: str, width: int) -> list[Line]:
        lines = []
        if protocol.system_field and system:
            lines = self.scene.json(width, Target("system")).lines(system, label=protocol.system_field, comma=True)
        whole = Target("array", lambda: self.scene.conversation.messages)
        return [*lines, Line([Span(f'"{protocol.history_field}"', "key"), Span(": [", "muted")], whole)]

    def _message(self, message: Message, comma: bool, width: int) -> list[Line]:
        gutter = [
            Span(f"{message.index:>2}", "muted"),
            Span("✎" if message.record.origin is Origin.EDIT else " ", "accent"),
        ]
        layout = self.scene.json(width, Target(("message", message.record.id), message=message))
        return layout.lines(message.record.message, gutter, comma=comma)

    def _exchange(self, exchange: Exchange, width: int) -> list[Line]:
        record, ended = exchange.record, exchange.ended
        facts = response_summary(exchange) or [f"{self.scene.spinner} {'streaming' if exchange.chunks else 'waiting'}"]
        style = "error" if ended and ended.outcome is ExchangeOutcome.ERROR else "accent"
        spans = [
            Span(request_summary(exchange), f"{style} bold"),
            Span("".join(f" · {fact.replace(' ', chr(0xA0))}" for fact in facts), style),
        ]
        lines = rule(spans, style, width, Target(("request", record.id), lambda: exchange.body))
        for note in record.notes:
            lines += say(str(note), "warning", width, "   ↳ ")
        if record.adapted and self.scene.live:
            lines += wrap(
                buttons(("send it unchanged, to see the real answer", f"/retry unadapted {exchange.number}")),
                width,
                [Span("     ")],
            )
        for at, message in enumerate(exchange.arrived):
            gutter = [Span(" ✗ " if ended else f"{exchange.carried + at:>2} ", "muted")]
            lines += self.scene.json(width, Target(("arriving", record.id, at))).lines(message, gutter)
        for repair in repair_lines(exchange):
            lines += say(repair, "warning", width, "   ↳ ")
        return lines + failure_lines(exchange, width)

    def _run(self, run: Run, status: Span, width: int) -> list[Line]:
        record, ended = run.record, run.ended
        spans = [
            *([pair_mark(run.pair.number)] if run.pair else []),
            Span(run_headline(run), "tool bold"),
            Span(" · ", "tool"),
            status,
            Span(f" · {manner_of(run)}" if manner_of(run) else "", "tool"),
        ]
        value = {"name": record.name, "arguments": record.arguments, "result": ended.result if ended else None}
        if ended and ended.printed:
            value["printed"] = ended.printed
        target = Target(("run", record.id), value, run.pair)
        return rule(spans, "tool", width, target) + printed_lines(run, width, 12, target)
