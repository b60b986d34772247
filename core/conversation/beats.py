"""The kinds of beat: the moments at which a speaker stops."""

from enum import StrEnum

from ...base.catalogue import Phrase, phrase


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
