"""The state that all views share, and the scrolling that they all do."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from typing import ClassVar

from ...base.catalogue import language, tr
from ...core.conversation.entries import Exchange, Item, Note
from ...core.conversation.records import now
from ...core.conversation.tree import Conversation
from ...core.conversation.turns import outcome_of, since_asked
from ...core.protocols import PROTOCOLS
from ...core.protocols.protocol import Protocol
from ..draw.json import FEWEST_ROWS, JsonLayout, nodes_in
from ..draw.lines import Block, Line, Target
from .feed import Feed, RecordedFeed

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
ALL_REASONING = "all reasoning"
"""Among the unfolded keys, it turns over the fold of every piece of reasoning."""
EXACT = "bytes"
"""Among the unfolded keys, it shows requests and replies byte for byte."""
Position = tuple[int, int, int]
"""Group, block in the group, line in the block."""
Row = tuple[Position, Line]


@dataclass
class Scene:
    feed: Feed
    selected: Target | None = None
    unfolded: frozenset[Hashable] = frozenset()
    spotlight: set[Item] | None = None
    """In presenter mode, the items of the current step. The rest are dimmed."""
    compare_with: str = list(PROTOCOLS)[-1]
    output: Sequence[str] = ()
    """What a watched program has printed."""
    placeholder: Callable[[int], list[Line]] | None = None
    """What the empty chat shows in place of the welcome."""
    before_rerun: list[Item] = field(default_factory=list)
    seen_outcome: list[Item] = field(default_factory=list)
    """For a request taken from a watched program, what came of it there."""
    asked_to_find: "View | None" = None
    """The view in which the key for finding was pressed, until the text has been typed."""

    def fold(self, what: Hashable = None) -> None:
        """Turn a fold over: the one named, or the selection's, or else that of all reasoning."""
        self.unfolded ^= {what or (self.selected.key if self.selected else ALL_REASONING)}

    def keep_for_comparison(self) -> None:
        """Call this before the last turn is run again."""
        turn = since_asked(self.conversation.path)
        unanswered = not any(isinstance(item, Exchange) and item.answered for item in turn)
        if unanswered and self.before_rerun and turn[:1] == self.before_rerun[:1]:
            return  # a rerun that failed is nothing to compare the next one with
        never_sent = bool(turn) and isinstance(turn[0], Note) and not outcome_of(turn)
        self.before_rerun = turn + self.seen_outcome if never_sent else turn

    @property
    def conversation(self) -> Conversation:
        return self.feed.conversation

    @property
    def live(self) -> bool:
        """Whether to offer commands that act on what is shown."""
        return not isinstance(self.feed, RecordedFeed)

    @property
    def now(self) -> float:
        """The clock stands still unless something is really running."""
        records = self.conversation.records
        return now() if self.feed.busy or not records else records[-1].at

    @property
    def spinner(self) -> str:
        return SPINNER[int(self.now * 8) % len(SPINNER)]

    @property
    def protocol(self) -> Protocol:
        """The one that the history is in, or will be."""
        return PROTOCOLS[self.conversation.protocol or self.feed.settings.protocol]

    @property
    def node(self) -> tuple[str, object]:
        """The selected node, with its path inside the selection."""
        if self.selected is None:
            return "", None
        return next(islice(nodes_in(self.selected.value), self.selected.depth, None), ("", self.selected.value))

    @property
    def selected_exchange(self) -> Exchange | None:
        """The request that the selection is part of, or that wrote or first carried the selected message."""
        if self.selected is None:
            return None
        conversation, key, message = self.conversation, self.selected.key, self.selected.message
        while isinstance(key, tuple) and isinstance(key[0], tuple):  # a node inside a value
            key = key[0]
        if (
            isinstance(key, tuple)
            and key[0] != "output"
            and isinstance(found := conversation.items.get(key[1]), Exchange)
        ):
            return found
        steps = dropwhile(lambda step: step.item is not message, conversation.story)
        requests = (step.request or step.item for step in steps)
        return next((item for item in requests if isinstance(item, Exchange)), None)

    def json(self, width: int, target: Target, rows: int = FEWEST_ROWS) -> JsonLayout:
        return JsonLayout(width, target, self.unfolded, target.message.pairs if target.message else {}, rows)


class View:
    """A list of groups of blocks. Nothing out of sight is ever laid out, so a long chat costs what a short one does."""

    follows: ClassVar[bool] = True
    keys: ClassVar[dict[str, str]] = {"o": "/show", "c": "/copy"}

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._cache: dict[Hashable, tuple[object, Sequence[Block]]] = {}
        self._basis: object = None
        self.room = FEWEST_ROWS
        """How many rows one value may take: it is folded only if it would push its own message out of the pane."""
        self.rewind()

    @property
    def hint(self) -> str:
        return tr("view.keys")

    def count(self) -> int:
        return len(self.scene.conversation.path)

    def group(self, index: int) -> Sequence[Block]:
        raise NotImplementedError

    def header(self, width: int) -> list[Line]:
        """Lines that stay at the top."""
        return []

    def items_of(self, index: int) -> Sequence[Item]:
        """What a group shows, for presenter mode and for finding a selected call. Empty: never dimmed."""
        return ()

    def text_of(self, index: int) -> str | None:
        """All that a group holds, folded or not. With None, a search has to lay the group out."""
        return None

    def clues_in(self, index: int) -> str:
        """For a group with no `text_of`: all its words, in any order and any number of times. Empty if unknown.

        A search lays out only the groups whose clues match.
        """
        return ""

    def cached(self, key: Hashable, state: object, make: Callable[[], Sequence[Block]]) -> Sequence[Block]:
        """Blocks, made again only when `state`, a fold or the language changes."""
        state = (state, self.scene.unfolded, language())
        if key not in self._cache or self._cache[key][0] != state:
            if len(self._cache) > 1000:
                self._cache.clear()
            self._cache[key] = (state, make())
        return self._cache[key][1]

    def forget_layout(self) -> None:
        """Lay everything out afresh, and stay at the same place."""
        self._cache.clear()

    # Scrolling

    def rewind(self) -> None:
        self.top: Position | None = None if self.follows else (0, 0, 0)
        """None while following the end."""

    def rows(self, width: int, height: int) -> list[Row]:
        self.room = max(FEWEST_ROWS, (height - 6) // 3 * 3)  # in steps, so that a notice rarely moves a fold
        if self._basis is not self.scene.conversation.path and self.follows:  # another branch or another chat
            self._basis = self.scene.conversation.path
            self._cache.clear()
            self.rewind()
        if self.top is not None:
            rows = list(islice(self.forward(self.top, width), height + 1))
            if len(rows) > height:
                return rows[:height]
        rows = list(islice(self.backward((self.count(), 0, 0), width), height))[::-1]
        if self.top is not None:
            self.top = None if self.follows else rows[0][0] if rows else (0, 0, 0)
        return rows

    def scroll(self, start: Position, lines: int, width: int) -> None:
        steps = (
            islice(self.backward(start, width), -lines) if lines < 0 else islice(self.forward(start, width), lines + 1)
        )
        self.top = next(reversed([position for position, _ in steps]), self.top)

    def forward(self, start: Position, width: int) -> Iterator[Row]:
        """The lines from `start` on."""
        for group in range(start[0], self.count()):
            blocks = self.group(group)
            for block in range(start[1] if group == start[0] else 0, len(blocks)):
                lines = blocks[block].lines(width)
                for line in range(start[2] if (group, block) == start[:2] else 0, len(lines)):
                    yield (group, block, line), lines[line]

    def rows_of(self, group: int, width: int) -> Iterator[Row]:
        for at, block in enumerate(self.group(group)):
            for number, line in enumerate(block.lines(width)):
                yield (group, at, number), line

    def backward(self, start: Position, width: int) -> Iterator[Row]:
        """The lines before `start`, nearest first."""
        for group in reversed(range(min(start[0] + 1, self.count()))):
            blocks = self.group(group)
            for block in reversed(range(min(start[1] + 1, len(blocks)) if group == start[0] else len(blocks))):
                lines = blocks[block].lines(width)
                for line in reversed(range(min(start[2], len(lines)) if (group, block) == start[:2] else len(lines))):
                    yield (group, block, line), lines[line]


class Listing(View):
    """Blocks that someone else supplies: help, a report, a list to pick from."""

    follows = False
    keys: ClassVar[dict[str, str]] = {}

    def __init__(self, scene: Scene, blocks: Sequence[Block] = ()) -> None:
        super().__init__(scene)
        self.blocks = blocks

    def count(self) -> int:
        return len(self.blocks)

    def group(self, index: int) -> Sequence[Block]:
        return self.blocks[index : index + 1]

    def text_of(self, index: int) -> str | None:
        return self.blocks[index].text
