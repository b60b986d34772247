"""The chat: what a user of an ordinary assistant would see, plus one live line for each call."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from ...base.catalogue import tr
from ...base.text import counted, shorten
from ...core.conversation.entries import Exchange, Item, Message, Note, Pair
from ...core.conversation.records import ExchangeOutcome, NoteKind
from ...core.conversation.summaries import answerer, argument_values
from ...core.protocols.parts import Call, Other, Part, Text, Thought
from ...tools.builtin.weather import is_live_weather
from ...tools.runner import RunStatus
from ..draw.lines import Block, Line, Span, Target, blank, buttons, fit, pair_mark, say, width_of, wrap
from ..draw.prose import Prose, plain_blocks
from .common import failure_lines, note_block, printed_lines, run_status
from .view import ALL_REASONING, Scene, View
from .welcome import welcome_lines

WEATHER_CREDIT = "Weather data by Open-Meteo.com (CC BY 4.0) https://open-meteo.com/"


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
            return self.cached(
                item, None, lambda: [Block(lambda _: [blank()]), note_block(item), *self._way_back(item)]
            )
        return ()

    def _notes_shown(self) -> tuple[NoteKind, ...]:
        """A finding about the user's own program is why they came, so it is shown whichever view is open."""
        findings = (NoteKind.ERROR, NoteKind.WARNING) if self.scene.conversation.watched else ()
        return (NoteKind.STOP, NoteKind.EDIT, NoteKind.INFO, *findings)

    def _progress(self, message: Message) -> object:
        running = any(pair.run and not pair.run.ended for pair in message.pairs.values())
        return running and self.scene.spinner, [(p, p.run and p.run.ended, p.result) for p in message.pairs.values()]

    def _way_back(self, note: Note) -> list[Block]:
        broken = note.record.kind is NoteKind.EDIT and note.record.code and self.scene.live
        return (
            [Block(lambda w: wrap(buttons(("back to the healthy branch · ctrl+y", "/back")), w, [Span("  ")]))]
            if broken
            else []
        )

    def _message(self, message: Message, index: int) -> list[Block]:
        target = Target(("chat", message.record.id), message.text, message=message)
        if message.is_prompt:
            gap = [blank()] if message.index > 1 or index > 1 else []
            label = Block(lambda _: [*gap, Line([Span("you", "user bold")], target)])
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
        waiting = f"{self.scene.spinner} waiting for request {exchange.number}" if live and not exchange.chunks else ""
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
            blocks.append(Block(lambda width: say("The reply holds no answer. ctrl+r asks again.", "warning", width)))
        if not live and exchange is self.scene.conversation.exchanges[-1]:
            self._streaming.clear()
        return [*blocks, Block(lambda width: failure_lines(exchange, width, latest))]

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
                prose.target = replace(target, value=part.text)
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
        size = counted(len(text), "character") if text else "hidden by the vendor"
        head = [Span(f"{'▾' if is_open else '▸'} reasoning", "muted bold", "/fold"), Span(f" {size}", "muted", "/fold")]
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
        result = pair.result.content if pair and pair.result else run.ended.result if run and run.ended else None
        if run:
            status = run_status(self.scene, run)
        elif pair and pair.result:
            status = Span("✗ error", "error") if pair.result.failed else Span("✓", "ok")
        else:
            waiting = tr("watch.no-result") if self.scene.conversation.watched else "not run yet"
            status = Span(waiting if pair else "being written", "muted")
        mark = pair_mark(pair.number) if pair else Span("… ", "muted")

        def make(width: int) -> list[Line]:
            left = [mark, Span(call.name, mark.style), Span(f" {argument_values(call.arguments, width)}")]
            lines = [Line([*fit(left, width - width_of([status]) - 1), Span(" "), status], target)]
            if run:
                lines += printed_lines(run, width, 3, target)
            if result is not None:
                lines.append(Line([Span(f"  → {shorten(result, width)}", "muted")], target))
                if run and run.ended and run.ended.status is RunStatus.UNREACHABLE:
                    offer = [
                        Span("No network? ", "warning"),
                        *buttons(("/offline", "/offline on")),
                        Span("serves sample weather.", "warning"),
                    ]
                    lines += wrap(offer, width, [Span("  ")])
                elif is_live_weather(result):
                    lines += say(WEATHER_CREDIT, "muted", width, "  ")
            return lines

        return Block(make)
