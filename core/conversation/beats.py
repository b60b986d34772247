"""The beats of a story: the moments at which a speaker stops."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from ...base.catalogue import Phrase, phrase
from .entries import Item, Note
from .story import Step, StepKind


class BeatKind(StrEnum):
    PROMPT = "prompt"
    REQUEST = "request"
    CALLS = "calls"
    RESULTS = "results"
    ANSWER = "answer"
    EDIT = "edit"
    """A history that was edited or opened."""
    CONVERSION = "conversion"
    REPLY = "reply"
    """One that is still arriving, or that held nothing."""
    REFUSAL = "refusal"
    """The server's 4xx."""
    FAILURE = "failure"
    """A request that was cancelled, or that failed in any other way."""
    DIAGNOSIS = "diagnosis"
    """What the doctor says of a refusal or a failure."""
    RETURN = "return"
    RERUN = "rerun"
    LOOK = "look"
    """The same moment in another view."""
    NOTE = "note"

    @property
    def is_reply(self) -> bool:
        return self in (BeatKind.CALLS, BeatKind.ANSWER, BeatKind.REPLY)

    @property
    def meaning(self) -> Phrase:
        return phrase(f"beat.{self}")


_BEAT_OF_STEP = {
    StepKind.SYSTEM: BeatKind.PROMPT,
    StepKind.PROMPT: BeatKind.PROMPT,
    StepKind.REQUEST: BeatKind.REQUEST,
    StepKind.CALLS: BeatKind.CALLS,
    StepKind.ANSWER: BeatKind.ANSWER,
    StepKind.RUN: BeatKind.RESULTS,
    StepKind.RESULT: BeatKind.RESULTS,
    StepKind.EDIT: BeatKind.EDIT,
}


@dataclass
class Beat:
    kind: BeatKind
    turn: int
    steps: list[Step] = field(default_factory=list)

    @property
    def items(self) -> list[Item]:
        return [step.item for step in self.steps]

    @property
    def key(self) -> str:
        return str(self.steps[0].ids[0])

    def caption(self, captions: Mapping[str, str]) -> str:
        """It may have been given before the beat's messages were rewritten."""
        keys = (str(key) for step in self.steps for key in step.ids)
        return next((captions[key] for key in keys if key in captions), "")


def beats_of(steps: Iterable[Step]) -> list[Beat]:
    found: list[Beat] = []
    for step in steps:
        last = found[-1] if found else None
        kind = _kind(step) or (last.kind if last else BeatKind.EDIT)
        if last and last.kind.is_reply and kind.is_reply:
            last.kind = BeatKind.CALLS if BeatKind.CALLS in (kind, last.kind) else BeatKind.ANSWER
        elif last is None:
            found.append(Beat(kind, 1))
        elif kind is not last.kind or step.kind is StepKind.REQUEST:
            found.append(Beat(kind, last.turn + 1 if kind is BeatKind.PROMPT else last.turn))
        found[-1].steps.append(step)
    return found


def _kind(step: Step) -> BeatKind | None:
    """None for a note that belongs to the beat before it."""
    if step.supplied or (isinstance(step.item, Note) and step.item.record.source):
        return BeatKind.EDIT
    return _BEAT_OF_STEP.get(step.kind)
