"""The same conversation in two protocols, side by side and aligned by message."""

from collections.abc import Sequence
from itertools import takewhile

from ...base.jsontext import Json
from ...core.conversation.entries import Message
from ...core.protocols import PROTOCOLS
from ...core.protocols.convert import convert
from ...core.protocols.offer import Offer
from ...core.protocols.protocol import Protocol
from ..draw.lines import Block, Line, Span, Target, beside, rule, say
from .view import View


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
        left = [Span(own.title, "accent bold"), Span(" this chat", "muted")]
        right = [Span(f"{other.title} ▾", "accent bold", "/compare"), Span(" converted", "muted")]
        return beside(lambda _: [Line(left)], lambda _: [Line(right)], width)

    def group(self, index: int) -> Sequence[Block]:
        scene, (own, other) = self.scene, self.protocols
        if index == 0:
            state = (own, other, scene.feed.settings, scene.feed.toolbox.definitions)
            return self.cached("fields", state, self._fields)
        nodes = scene.conversation.nodes
        first = nodes[index - 1]
        if (index > 1 and _side(nodes[index - 2]) == _side(first)) or (
            index == 1 and own.system_message_of(scene.conversation.messages) is not None
        ):
            return ()
        run = takewhile(lambda node: _side(node) == _side(first), (nodes[at] for at in range(index - 1, len(nodes))))
        messages = [node.record.message for node in run]
        return self.cached(first, (other, len(messages)), lambda: [self._messages(first, messages)])

    def _fields(self) -> list[Block]:
        scene = self.scene
        offer = Offer(
            scene.feed.toolbox.definitions[:20], scene.feed.settings.tool_choice, scene.feed.settings.parallel
        )
        system = scene.feed.settings.system

        def row(title: str, sides: list[Json]) -> Block:
            def column(at: int, width: int) -> list[Line]:
                return [
                    line
                    for key, value in sides[at].items()
                    for line in scene.json(width, Target((title, at, key))).lines(value, label=key or None)
                ]

            return Block(
                lambda w: (
                    rule([Span(title, "muted")], "border", w)
                    + beside(lambda h: column(0, h), lambda h: column(1, h), w)
                )
            )

        blocks = []
        if offer.definitions:
            written = [protocol.write_offer(offer) for protocol in self.protocols]
            total = len(scene.feed.toolbox.definitions)
            blocks.append(
                row(
                    "tools" if total <= 20 else f"the first 20 of {total} tools",
                    [{"tools": fields.pop("tools")} for fields in written],
                )
            )
            blocks.append(row("tool_choice", written))
        if system:
            blocks.append(
                row(
                    "system prompt",
                    [
                        {p.system_field: system} if p.system_field else {"": {"role": "system", "content": system}}
                        for p in self.protocols
                    ],
                )
            )
        return blocks

    def _messages(self, first: Message, messages: list[Json]) -> Block:
        own, other = self.protocols
        converted, lost = convert(messages, own, other)

        def column(side: list[Json], width: int) -> list[Line]:
            lines = []
            for at, message in enumerate(side):
                layout = self.scene.json(width, Target(("compare", first.record.id, side is messages, at)))
                layout.pairs = pairs
                lines += layout.lines(message)
            return lines + [
                line for loss in lost if side is converted for line in say(str(loss), "warning", width, "↳ ")
            ]

        nodes = self.scene.conversation.nodes[first.index : first.index + len(messages)]
        pairs = {key: pair for node in nodes for key, pair in node.pairs.items()}
        title = f"message {first.index}" if len(messages) == 1 else f"messages {first.index}-{nodes[-1].index}"
        return Block(
            lambda w: (
                rule([Span(title, "muted")], "border", w)
                + beside(lambda h: column(messages, h), lambda h: column(converted, h), w)
            )
        )
