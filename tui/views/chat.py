"""The chat: what a user of an ordinary assistant would see, plus one live line for each call."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...base.catalogue import tr
from ...base.text import shorten
from ...core.conversation.entries import Exchange, Item, Message, Note, Pair
from ...core.conversation.records import ExchangeOutcome, NoteKind, Origin
from ...core.conversation.summaries import answerer, argument_values
from ...core.protocols.parts import Call, Other, Part, Text, Thought
from ...tools.builtin.weather import is_live_weather
from ...tools.runner import RunStatus
from ..draw.lines import Block, Line, Span, Target, blank, buttons, fit, pair_mark, say, width_of, wrap
from ..draw.prose import Prose, plain_blocks
from .common import failure_lines, failure_text, note_block, printed_lines, result_of, run_status
from .view import ALL_REASONING, Scene, View
from .welcome import welcome_lines


class ChatView(View):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._streaming: dict[Hashable, Prose] = {}

    def count(self) -> int:
        return len(self.scene.conversation.story) or 1

    def items_of(self, index: int) -> Sequence[Item]:
        items = [item for step in self.scene.conversation.story[index : index + 1] for item in (step.item, *step.reply)]
        pairs = [pair for item in items if isinstance(item, Message) for pair in item.pairs.values()]
        return [*items, *(pair.run for pair in pairs if pair.run)]

    def group(self, index: int) -> Sequence[Block]:
        scene, story = self.scene, self.scene.conversation.story
        if not story and scene.placeholder:
            return [Block(scene.placeholder)]
        if not story:
            return self.cached(
                "welcome",
                (scene.feed.settings, scene.feed.vendor.ready, scene.feed.vendor.fault),
                lambda: [Block(lambda w: welcome_lines(scene, w))],
            )
        step = story[index]
        item = step.item
        if isinstance(item, Exchange):
            # The exchange shows its reply, so the text keeps its place when it turns from a stream into a message.
            reply = step.reply
            latest = (
                all(isinstance(later.item, Note) for later in story[index + 1 : index + 30])
                and not scene.feed.busy
                and scene.live
            )
            state = (
                len(item.chunks),
                bool(item.ended) or scene.spinner,
                latest,
                [self._progress(message) for message in reply],
            )
            return self.cached(item, state, lambda: self._exchange(item, reply, latest))
        if isinstance(item, Message) and step.request is None:
            return self.cached(item, self._progress(item), lambda: self._message(item, index))
        if isinstance(item, Note) and item.record.kind in self._notes_shown():
            # A replay can bring an edit's messages after its note.
            written = min(len(story) - index, 50) if item.record.source else 0
            return self.cached(
                item,
                written,
                lambda: [Block(lambda _: [blank()]), note_block(item), *self._edit(item), *self._way_back(item)],
            )
        return ()

    def text_of(self, index: int) -> str | None:
        story = self.scene.conversation.story
        if not story or isinstance(item := story[index].item, Note):
            return None
        if isinstance(item, Exchange):
            parts = [part for wire in item.arrived for part in item.protocol.read(wire)]
            texts = [answerer(item), failure_text(item), *_texts(parts, {})]
            return "\n".join(texts + [text for m in story[index].reply for text in _texts(m.parts, m.pairs)])
        return "\n".join(_texts(item.parts, item.pairs)) if isinstance(item, Message) else ""

    def _edit(self, note: Note) -> list[Block]:
        def make(width: int) -> list[Line]:
            from ...core.conversation.differences import edit_of
            from .changes import edit_lines

            return edit_lines(edit_of(self.scene.conversation, note), width)

        return [Block(make)] if note.record.kind is NoteKind.EDIT and note.record.source else []

    def _notes_shown(self) -> tuple[NoteKind, ...]:
        """A finding about the user's own program is why they came, so it is shown whichever view is open."""
        findings = (NoteKind.ERROR, NoteKind.WARNING) if self.scene.conversation.watched else ()
        return (NoteKind.STOP, NoteKind.EDIT, NoteKind.INFO, *findings)

    def _progress(self, message: Message) -> object:
        running = any(pair.run and not pair.run.ended for pair in message.pairs.values())
        return running and self.scene.spinner, [(p, p.run and p.run.ended, p.result) for p in message.pairs.values()]

    def _way_back(self, note: Note) -> list[Block]:
        broken = note.record.kind is NoteKind.EDIT and note.record.code and self.scene.live
        return [Block(lambda w: wrap(buttons((tr("view.back"), "/back")), w, [Span("  ")]))] if broken else []

    def _message(self, message: Message, index: int) -> list[Block]:
        target = Target(("chat", message.record.id), message.text, message=message)
        if message.is_prompt:
            gap = [blank()] if message.index > 1 or index > 1 else []
            label = Block(lambda _: [*gap, Line([Span(tr("view.you"), "user bold")], target)])
            others = "".join(f" [{part.kind}]" for part in message.parts if isinstance(part, Other))
            return [label, *plain_blocks(message.text + others, target=target)]
        if not message.from_model:
            return []
        before = self.scene.conversation.nodes[message.index - 1 : message.index]
        label_blocks = [] if before and before[0].from_model else [self._label("assistant")]
        return [*label_blocks, *self._parts(message.record.id, message.parts, message.pairs, message, None)]

    def _label(self, name: str, status: str = "") -> Block:
        return Block(
            lambda width: [blank(), Line([Span(shorten(name, 48), "assistant bold"), Span(f" {status}", "muted")])]
        )

    def _exchange(self, exchange: Exchange, reply: list[Message], latest: bool) -> list[Block]:
        key, live = exchange.record.id, exchange.ended is None
        name = answerer(exchange)
        waiting = ""
        if live and not exchange.chunks:
            waiting = f"{self.scene.spinner} {tr('view.waiting-for', number=exchange.number)}"
        blocks = [self._label(name, waiting)]
        if reply:
            for at, message in enumerate(reply):
                blocks += self._parts((key, at), message.parts, message.pairs, message, None)
        else:
            for at, wire in enumerate(exchange.arrived):
                blocks += self._parts(
                    (key, at), exchange.protocol.read(wire), {}, None, self._streaming if live else None
                )
        if exchange.ended and exchange.ended.outcome is ExchangeOutcome.OK and not exchange.answered:
            blocks.append(Block(lambda width: say(tr("view.no-answer"), "warning", width)))
        elif exchange.answered and not reply:
            blocks.append(Block(lambda width: say(tr("view.reply-edited"), "muted italic", width)))
        if not live and exchange is self.scene.conversation.exchanges[-1]:
            self._streaming.clear()
        return [*blocks, Block(lambda width: failure_lines(exchange, width, latest, exact=False))]

    def _parts(
        self,
        key: Hashable,
        parts: Sequence[Part],
        pairs: Mapping[str, Pair],
        message: Message | None,
        growing: dict[Hashable, Prose] | None,
    ) -> list[Block]:
        blocks = []
        for at, part in enumerate(parts):
            target = Target(("chat", key, at), message=message)
            if isinstance(part, Text):
                prose = Prose() if growing is None else growing.setdefault((key, at), Prose())
                # While it grows, each line would otherwise keep its own copy of all the text so far.
                prose.target = replace(target, value=part.text if growing is None else prose.whole_text)
                blocks += prose.blocks(part.text)
            elif isinstance(part, Thought):
                blocks += self._thought(
                    part.text,
                    replace(target, value=part.text, enter="/fold"),
                    growing is not None and part is parts[-1],
                )
            elif isinstance(part, Call):
                blocks.append(self._call(part, pairs.get(part.id), target))
        return blocks

    def _thought(self, text: str, target: Target, live: bool) -> list[Block]:
        is_open = (target.key in self.scene.unfolded) != (ALL_REASONING in self.scene.unfolded)
        size = tr("view.characters", count=len(text)) if text else tr("view.reasoning-hidden")
        title = f"{'▾' if is_open else '▸'} {tr('view.reasoning')}"
        head = [Span(title, "muted bold", "/fold"), Span(f" {size}", "muted", "/fold")]
        blocks = [Block(lambda _: [Line(head, target)])]
        if is_open:
            return blocks + plain_blocks(text, "muted italic", "▎ ", target)
        if live:
            blocks.append(
                Block(lambda width: say(text[-width * 2 :].rstrip(), "muted italic", width, "  ", target)[-2:])
            )
        return blocks

    def _call(self, call: Call, pair: Pair | None, target: Target) -> Block:
        call = pair.call if pair else call
        target = replace(target, value={"name": call.name, "arguments": call.arguments}, pair=pair)
        run = pair.run if pair else None
        if run:
            status = run_status(self.scene, run)
        elif pair and pair.result:
            status = Span(tr("view.error"), "error") if pair.result.failed else Span("✓", "ok")
        else:
            waiting = tr("watch.no-result") if self.scene.conversation.watched else tr("view.not-run")
            status = Span(waiting if pair else tr("view.being-written"), "muted")
        mark = pair_mark(pair.number) if pair else Span("… ", "muted")

        def make(width: int) -> list[Line]:
            left = [mark, Span(call.name, mark.style), Span(f" {argument_values(call.arguments, width)}")]
            lines = [Line([*fit(left, width - width_of([status]) - 1), Span(" "), status], target)]
            return lines + self._outcome(pair, target, width) if pair else lines

        return Block(make)

    def _outcome(self, pair: Pair, target: Target, width: int) -> list[Line]:
        """Under a call: what it was run with, what it printed, and its result."""
        from .changes import OLD, argument_lines, result_spans

        run, conversation, lines = pair.run, self.scene.conversation, []
        if run:
            if not (target.message and target.message.record.origin is Origin.EDIT):  # the edit shows its own change
                lines += argument_lines(pair, width, "  ✎ ", target)
            if self.scene.spotlight is None:  # it was never sent, and is not for an audience
                lines += printed_lines(run, width, 3, target)
        if (result := result_of(pair)) is None:
            return lines
        ended = run.ended if run else None
        before = ended.result if ended and ended.result != result else None
        failed = pair.result.failed if pair.result else bool(ended and ended.status.failed)
        spans = result_spans(result, pair.call.arguments, width - 4, "error" if failed else "", before)
        if pair.result is None and not conversation.watched and pair not in conversation.open_calls:
            dropped = Span(f" {tr('view.not-sent')}", "error")
            spans = result_spans(result, pair.call.arguments, width - 4 - width_of([dropped]), OLD)
            spans.append(dropped)
        by_hand = before is not None or (ended and ended.status in (RunStatus.TYPED, RunStatus.TYPED_ERROR))
        mark = Span("  ✎ ", "accent") if by_hand else Span("  → ", "muted")
        lines += wrap(spans, width, [mark], target=replace(target, key=(target.key, "result"), value=result))[:3]
        if ended and ended.status is RunStatus.UNREACHABLE:
            offer = [
                Span(f"{tr('view.no-network')} ", "warning"),
                *buttons(("/offline", "/offline on")),
                Span(tr("view.serves-samples"), "warning"),
            ]
            lines += wrap(offer, width, [Span("  ")])
        elif is_live_weather(result):
            lines += say(tr("view.weather-credit"), "muted", width, "  ")
        return lines


def _texts(parts: Sequence[Part], pairs: Mapping[str, Pair]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Text | Thought):
            yield part.text
        elif isinstance(part, Call):
            yield f"{part.name} {part.arguments}"
            if pair := pairs.get(part.id):
                yield result_of(pair) or ""
                yield pair.run.ended.printed if pair.run and pair.run.ended else ""
