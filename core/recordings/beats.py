"""A beat: one moment at which a speaker stops, and what is said of it."""

from dataclasses import dataclass, field

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import as_str
from ...tools.runner import RunStatus
from ..conversation.beats import BeatKind
from ..conversation.entries import Exchange, Item, Message, Note, Run
from ..conversation.records import (
    ExchangeOutcome,
    ViewChanged,
)
from ..conversation.settings import SettingValues
from ..conversation.toggles import changed_toggles
from ..conversation.tree import Conversation
from ..protocols.parts import Result
from ..vendors.vendor import PRACTICE

JUMPS = (BeatKind.RETURN, BeatKind.RERUN)
FAILED = (BeatKind.REFUSAL, BeatKind.FAILURE)
LEAD_TO_A_REQUEST = (BeatKind.PROMPT, BeatKind.RERUN, BeatKind.REQUEST)
_OWN_SETUP = ("toggled.tools-on", "toggled.tools-off", "toggled.tools-edited", "toggled.system")
_EXPLAINED_VIEWS = ("chat", "messages", "wire", "timeline", "tools", "compare", "diagram", "prompt")


@dataclass(eq=False)
class Beat:
    kind: BeatKind
    key: str
    """What a caption, a chapter or a cut calls it in the file."""
    recorded: Conversation = field(repr=False)
    """The whole conversation that it is from, with all that came later."""
    start: int
    end: int
    """It is `recorded.records[start:end]`."""
    turn: int
    take: int
    """Beats that stand or fall together share this: a question, one try at its answer, a mistake up to the return."""
    head: int | None
    settings: SettingValues
    view: ViewChanged
    entries: list[int] = field(default_factory=list)
    question: Message | None = None
    request: Exchange | None = None
    """The one that it leads to, sends or follows from."""
    request_before: Exchange | None = None
    """The last that the audience saw before that one."""
    left: int | None = None
    """For a return, a rerun or a rewrite, the head that it moved away from."""
    corrects: bool = False
    """Whether it is a question that was put right by editing it."""
    cut: bool = False
    caption: str = ""
    """The speaker's own."""
    chapter: str = ""
    """The title of the chapter that it is in."""
    opens_chapter: bool = False
    starts_afresh: bool = False
    """Whether it leads to the first request of an appended recording."""
    withheld: set[int] = field(default_factory=set, repr=False)
    """The entries of its conversation's cut turns. A slide or a handout counts them, and does not quote them."""

    @property
    def pinned(self) -> str:
        """The question to show above it."""
        return self.question.text if self.question and self.question.record.id not in self.withheld else ""

    def last_round(self, messages: list[Message]) -> list[Message]:
        """The latest turn's calls and results, where protocols differ most; if it has none, its words."""
        turn: list[Message] = []
        for message in reversed(messages):
            if message.record.id not in self.withheld:
                turn.insert(0, message)
                if message.is_prompt:
                    break
        return [message for message in turn if message.pairs] or turn

    @property
    def items(self) -> list[Item]:
        return self.items_in(self.recorded)

    def items_in(self, conversation: Conversation) -> list[Item]:
        """What it adds, as far as that has happened in `conversation`."""
        return [conversation.items[key] for key in self.entries if key in conversation.items]

    @property
    def changes(self) -> list[Phrase]:
        """The toggles that its request has changed, until that request has been sent."""
        if self.request is None or self.kind not in LEAD_TO_A_REQUEST:
            return []
        changes = changed_toggles(self.request_before, self.request)
        if self.starts_afresh:  # it brings its own tools and system prompt, and nobody edited those
            return [phrase("slide.new-conversation"), *(each for each in changes if each.code not in _OWN_SETUP)]
        return changes

    @property
    def answered_by(self) -> Words:
        if self.request:
            return who_answers(self.request.record.vendor, as_str(self.request.fields.get("model")))
        return who_answers(as_str(self.settings.get("vendor")), as_str(self.settings.get("model")))

    @property
    def default_caption(self) -> Phrase:
        ended = self.request.ended if self.request else None
        if self.kind is BeatKind.REFUSAL and ended:
            return phrase("beat.refused-with", status=ended.status)
        if self.kind is BeatKind.FAILURE and ended and ended.outcome is ExchangeOutcome.CANCELLED:
            return phrase("beat.cancelled")
        if self.kind is BeatKind.REQUEST and self.request and not self.request.fields.get("tools"):
            return phrase("beat.request-without-tools")
        if self.kind is BeatKind.CALLS and self._follows_results:
            return phrase("beat.more-calls")
        if self.kind is BeatKind.LOOK and self.view_name in _EXPLAINED_VIEWS:
            return phrase(f"beat.look-{self.view_name}")
        if self.kind is BeatKind.RESULTS:
            return _results_caption([item for item in self.items if isinstance(item, Run)])
        if self.kind is BeatKind.EDIT and self.left is None:
            return phrase("beat.opened")
        if self.kind is BeatKind.EDIT and any(isinstance(item, Note) and item.record.code for item in self.items):
            return phrase("beat.mistake")
        return self.kind.meaning

    @property
    def view_name(self) -> str:
        return "chat" if self.view.zoom == "chat" else self.view.view

    @property
    def _follows_results(self) -> bool:
        """Whether an earlier call of its turn has been answered."""
        key = self.head
        while key is not None:
            item = self.recorded.items[key]
            if isinstance(item, Message) and not item.from_model:
                return any(isinstance(part, Result) for part in item.parts)
            key = item.record.parent
        return False

    @property
    def words(self) -> str:
        """The caption to show, in the language of the moment."""
        return self.caption or str(self.default_caption)


def who_answers(vendor: str, model: str) -> Words:
    if vendor == PRACTICE:
        return phrase("beat.by-practice")
    return " · ".join(filter(None, [model.replace("\\", "/").rpartition("/")[2], vendor]))


def _results_caption(runs: list[Run]) -> Phrase:
    """It says that tools ran only if they did."""
    statuses = {run.ended.status if run.ended else RunStatus.OK for run in runs}
    if statuses == {RunStatus.REFUSED}:
        return phrase("beat.call-refused")
    if statuses and statuses <= {RunStatus.TYPED, RunStatus.TYPED_ERROR, RunStatus.CANNED, RunStatus.CANNED_ERROR}:
        return phrase("beat.results-supplied")
    if not any(status.reached_tool for status in statuses):
        return phrase("beat.nothing-ran")
    if not all(status.reached_tool for status in statuses):
        return phrase("beat.some-ran")
    return BeatKind.RESULTS.meaning if statuses == {RunStatus.OK} else phrase("beat.tool-failed")
