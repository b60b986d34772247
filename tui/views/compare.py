"""The same conversation in two protocols, side by side and aligned by message, with the words that differ marked."""

from collections.abc import Callable, Sequence
from itertools import islice, takewhile

from ...base.catalogue import Words, tr
from ...base.jsontext import Json, as_dict, dumps
from ...core.conversation.entries import Message
from ...core.protocols import PROTOCOLS
from ...core.protocols.convert import convert
from ...core.protocols.offer import Offer
from ...core.protocols.protocol import Protocol
from ..draw.json import nodes_in
from ..draw.lines import Block, Line, Span, Target, beside, rule, say, width_of
from .view import View

MOST_TOOLS = 20
MOST_NODES = 20_000  # more than a row can show
KINDS = ("role", "type", "tool_choice")
"""The keys whose values a protocol names."""
MARKED = "warning bold underline selection"


def _side(message: Message) -> object:
    """Messages next to each other with the same side are one message in some protocol."""
    return "model" if message.from_model else "results" if not message.is_prompt and not message.text else message


class CompareView(View):
    @property
    def protocols(self) -> tuple[Protocol, Protocol]:
        own = self.scene.protocol.name
        other = self.scene.compare_with
        if other == own:
            other = next(name for name in PROTOCOLS if name != own)
        return PROTOCOLS[own], PROTOCOLS[other]

    def count(self) -> int:
        return len(self.scene.conversation.nodes) + 1

    def header(self, width: int) -> list[Line]:
        own, other = self.protocols
        left = [
            Span(own.title, "accent bold"),
            Span(f" {tr('compare.own')}  ", "muted"),
            Span(tr("compare.marked"), MARKED),
        ]
        if width_of(left) > (width - 3) // 2:
            left[1] = Span("  ")
        right = [Span(f"{other.title} ▾", "accent bold", "/compare"), Span(f" {tr('compare.converted')}", "muted")]
        return beside(lambda _: [Line(left)], lambda _: [Line(right)], width)

    def group(self, index: int) -> Sequence[Block]:
        scene, (own, other) = self.scene, self.protocols
        if index == 0:
            state = (own, other, scene.feed.settings, scene.feed.toolbox.definitions)
            return self.cached("fields", state, self._fields)
        if not (messages := self._run_from(index - 1)):
            return ()
        first = scene.conversation.nodes[index - 1]
        return self.cached(first, (other, len(messages)), lambda: [self._messages(first, messages)])

    def clues_in(self, index: int) -> str:
        if index == 0 or not (messages := self._run_from(index - 1)):
            return ""
        converted, lost = convert(messages, *self.protocols)
        title = f"{_title(index - 1, len(messages))} · {tr('compare.same')}"
        return "\n".join([title, dumps(messages), dumps(converted), *map(str, lost)])

    def _run_from(self, start: int) -> list[Json]:
        """The messages of one side that begin here. None do in the middle of a run, or at the system prompt."""
        conversation = self.scene.conversation
        nodes, side = conversation.nodes, _side(conversation.nodes[start])
        if start and _side(nodes[start - 1]) == side:
            return []
        if start == 0 and self.protocols[0].system_message_of(conversation.messages) is not None:
            return []
        run = takewhile(lambda node: _side(node) == side, (nodes[at] for at in range(start, len(nodes))))
        return [node.record.message for node in run]

    def _fields(self) -> list[Block]:
        settings, definitions = self.scene.feed.settings, self.scene.feed.toolbox.definitions
        blocks = []
        if definitions:
            offer = Offer(definitions[:MOST_TOOLS], settings.tool_choice, settings.parallel)
            written = [protocol.write_offer(offer) for protocol in self.protocols]
            some = tr("compare.some-tools", count=MOST_TOOLS, total=len(definitions))
            tools = [{"tools": fields.pop("tools")} for fields in written]
            blocks.append(self._field_row(some if len(definitions) > MOST_TOOLS else "tools", tools))
            blocks.append(self._field_row("tool_choice", written))
        if system := settings.system:
            places: list[Json] = [
                {p.system_field: system} if p.system_field else {"": {"role": "system", "content": system}}
                for p in self.protocols
            ]
            blocks.append(self._field_row(tr("compare.system"), places))
        return blocks

    def _field_row(self, title: str, sides: list[Json]) -> Block:
        def column(at: int, width: int) -> list[Line]:
            return [
                line
                for key, value in sides[at].items()
                for line in self.scene.json(width, Target((title, at, key))).lines(value, label=key or None)
            ]

        return _row(title, sides, column)

    def _messages(self, first: Message, messages: list[Json]) -> Block:
        converted, lost = convert(messages, *self.protocols)
        sides = [messages, converted]
        nodes = self.scene.conversation.nodes[first.index : first.index + len(messages)]
        pairs = {key: pair for node in nodes for key, pair in node.pairs.items()}

        def column(at: int, width: int) -> list[Line]:
            lines = []
            for place, message in enumerate(sides[at]):
                layout = self.scene.json(width, Target(("compare", first.record.id, at, place)))
                layout.pairs = pairs
                lines += layout.lines(message)
            return lines

        return _row(_title(first.index, len(messages)), sides, column, lost)


def _title(first: int, count: int) -> str:
    if count == 1:
        return tr("compare.message", number=first)
    return tr("compare.messages", first=first, last=first + count - 1)


def _row(
    title: str, sides: Sequence[object], column: Callable[[int, int], list[Line]], lost: Sequence[Words] = ()
) -> Block:
    """`column` lays out a side, by its place, at a width."""

    def lines(width: int) -> list[Line]:
        left, right = map(_spelling, sides)
        same = [Span(f" · {tr('compare.same')}", "muted")] if sides[0] == sides[1] else []
        return rule([Span(title, "bold"), *same], "border", width) + beside(
            lambda half: _marked(column(0, half), left - right),
            lambda half: [
                *_marked(column(1, half), right - left),
                *(line for loss in lost for line in say(str(loss), "warning", half, "↳ ")),
            ],
            width,
        )

    return Block(lines)


def _spelling(value: object) -> set[tuple[str, str]]:
    """The words that are the protocol's choice, as JSON: each key with "", and each key of KINDS with its value."""
    words = set()
    for _, node in islice(nodes_in(value), MOST_NODES):
        for key, member in islice(as_dict(node).items(), MOST_NODES):
            words.add((dumps(key), ""))
            if key in KINDS and isinstance(member, str):
                words.add((dumps(key), dumps(member)))
    return words


def _marked(lines: list[Line], own: set[tuple[str, str]]) -> list[Line]:
    """The words in `own` stand out, and all else but the marks of calls steps back."""
    key = ""
    for line in lines:
        for at, span in enumerate(line.spans):
            is_key = span.style == "key"
            key = span.text if is_key else key
            if span.text and (key, "" if is_key else span.text) in own:
                line.spans[at] = span._replace(style=MARKED)
            elif span.text.startswith('"') or not span.style.startswith("pair"):
                line.spans[at] = span._replace(style="" if is_key else "muted")
    return lines
