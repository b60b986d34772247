"""The raw messages array, with a rule at each HTTP request and each tool run on this machine."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ...core.conversation.entries import Exchange, Item, Message, Note, Run
from ...core.conversation.records import ExchangeOutcome, NoteKind, Origin
from ...core.conversation.story import REWRITTEN
from ...core.conversation.summaries import manner_of, repair_lines, request_summary, response_summary, run_headline
from ...core.protocols.protocol import Protocol
from ..draw.json import DECODED
from ..draw.lines import Block, Line, Span, Target, buttons, pair_mark, rule, say, wrap
from .common import failure_lines, failure_text, note_block, printed_lines, run_status, with_switch
from .view import View
from .welcome import round_trip

if TYPE_CHECKING:
    from ...core.conversation.differences import Edit


class MessagesView(View):
    keys: ClassVar[dict[str, str]] = View.keys | {
        "x": f"/fold {DECODED}",
        "e": "/edit",
        "i": "/edit insert",
        "d": "/edit delete",
    }

    _edit: "tuple[object, Edit] | None" = None

    @property
    def hint(self) -> str:
        return tr("view.messages-keys" if self.scene.live else "view.keys")

    def count(self) -> int:
        return 1 if self._is_new else super().count() + 2  # the array's brackets

    @property
    def _is_new(self) -> bool:
        return self.scene.live and not self.scene.conversation.path

    def items_of(self, index: int) -> Sequence[Item]:
        return self.scene.conversation.path[index - 1 : index] if index else ()

    def group(self, index: int) -> Sequence[Block]:
        scene, conversation = self.scene, self.scene.conversation
        if self._is_new:
            return self.cached("sketch", None, lambda: [Block(round_trip)])
        if index == 0:
            state = (scene.protocol, scene.feed.settings.system)
            return self.cached("[", state, lambda: [Block(lambda width: self._opening(*state, width))])
        if index > len(conversation.path):
            return self.cached("]", None, lambda: [Block(lambda _: [Line([Span("]", "muted")])])])
        item = conversation.path[index - 1]
        if isinstance(item, Message):
            last = item is conversation.nodes[-1]
            return self.cached(item, (last, self.room), lambda: self._message_blocks(item, not last))
        if isinstance(item, Exchange):
            progress = (len(item.chunks), bool(item.ended) or scene.spinner)
            return self.cached(item, progress, lambda: [Block(lambda width: self._exchange(item, width))])
        if isinstance(item, Run):
            status = run_status(scene, item)
            return self.cached(item, status, lambda: [Block(lambda width: self._run(item, status, width))])
        written = min(len(conversation.path) - index, 50) if item.record.source else 0  # a replay brings them later
        return self.cached(item, written, lambda: [note_block(item), Block(lambda width: self._changes(item, width))])

    def text_of(self, index: int) -> str | None:
        item = next(iter(self.items_of(index)), None)
        if isinstance(item, Message) and item.record.origin is not Origin.EDIT:
            return dumps(item.record.message)
        if isinstance(item, Exchange) and item.answered:
            said = [request_summary(item), *response_summary(item), *item.record.notes, *repair_lines(item)]
            return " · ".join(map(str, [*said, failure_text(item)]))
        if isinstance(item, Run):
            printed = item.ended.printed if item.ended else ""
            return " · ".join([run_headline(item), run_status(self.scene, item).text, manner_of(item), printed])
        return None

    def _message_blocks(self, message: Message, comma: bool) -> list[Block]:
        blocks = [Block(lambda width: self._message(message, comma, width))]
        if message.record.origin in REWRITTEN:
            blocks.append(Block(lambda width: self._changes(message, width)))
        return blocks

    def _edit_that_wrote(self, item: Message | Note) -> "Edit | None":
        from ...core.conversation.differences import edit_of

        conversation = self.scene.conversation
        note: Item | None = item
        while isinstance(note, Message) and note.record.origin in REWRITTEN:
            note = conversation.items.get(note.record.parent or 0)
        if not (isinstance(note, Note) and note.record.kind is NoteKind.EDIT and note.record.source):
            return None
        basis = (note, conversation.head)
        if self._edit is None or self._edit[0] != basis:
            self._edit = (basis, edit_of(conversation, note))
        return self._edit[1]

    def _changes(self, item: Message | Note, width: int) -> list[Line]:
        """What an edit changed in this message, and the messages that it took out after it."""
        if (edit := self._edit_that_wrote(item)) is None:
            return []
        from .changes import MOST_SHOWN, difference_lines, struck_out

        lines = []
        for change in [change for change in edit.changes if change.at is item][:MOST_SHOWN]:
            if change.old and change.new:
                target = Target(("message", item.record.id), change.new.record.message, message=change.new)
                lines += difference_lines(change.differences, width, "  ✎ ", target)
            elif change.old:
                layout = self.scene.json(width, Target(("removed", change.old.record.id)))
                lines += struck_out(layout.lines(change.old.record.message, [Span(" − ", "error bold")]))
        return lines

    def _opening(self, protocol: Protocol, system: str, width: int) -> list[Line]:
        lines = []
        if protocol.system_field and system:
            lines = self.scene.json(width, Target("system")).lines(system, label=protocol.system_field, comma=True)
        whole = Target("array", lambda: self.scene.conversation.messages)
        opening = Line([Span(f'"{protocol.history_field}"', "key"), Span(": [", "muted")], whole)
        label = tr("view.as-sent" if DECODED in self.scene.unfolded else "view.decode")
        return [*lines, with_switch(opening, label, DECODED, width)]

    def _message(self, message: Message, comma: bool, width: int) -> list[Line]:
        mark = Span(" ")
        if message.record.origin is Origin.EDIT:
            edit = self._edit_that_wrote(message)
            inserted = edit and any(change.new is message and not change.old for change in edit.changes)
            mark = Span("+", "ok bold") if inserted else Span("✎", "accent")
        gutter = [Span(f"{message.index:>2}", "muted"), mark]
        layout = self.scene.json(width, Target(("message", message.record.id), message=message), self.room)
        return layout.lines(message.record.message, gutter, comma=comma)

    def _exchange(self, exchange: Exchange, width: int) -> list[Line]:
        record, ended = exchange.record, exchange.ended
        progress = tr("view.streaming" if exchange.chunks else "view.waiting")
        facts = response_summary(exchange) or [f"{self.scene.spinner} {progress}"]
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
                buttons((tr("view.unadapted"), f"/retry unadapted {exchange.number}")),
                width,
                [Span("     ")],
            )
        for at, message in enumerate(exchange.arrived):
            gutter = [Span(" ✗ " if ended else f"{exchange.carried + at:>2} ", "muted")]
            lines += self.scene.json(width, Target(("arriving", record.id, at))).lines(message, gutter)
        for repair in repair_lines(exchange):
            lines += say(repair, "warning", width, "   ↳ ")
        return lines + failure_lines(exchange, width, exact=False)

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
        private = self.scene.spotlight is None  # what a tool printed was never sent, and is not for an audience
        if ended and ended.printed and private:
            value["printed"] = ended.printed
        target = Target(("run", record.id), value, run.pair)
        lines = rule(spans, "tool", width, target)
        if run.pair:
            from .changes import argument_lines

            lines += argument_lines(run.pair, width, "  ✎ ", target)
        return lines + printed_lines(run, width, 12, target) if private else lines
