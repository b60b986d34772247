"""Replies that are neither a call nor an answer. They are the model's miss, whatever the case expects."""

from enum import StrEnum

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, dicts_in
from ..doctor.examine import examine_reply
from ..protocols.parts import Call, Text
from ..protocols.protocol import Protocol
from ..protocols.reply import BROKE_DOWN, CUT_SHORT, FAILED, FINISHED, Reply


class Flaw(StrEnum):
    """Stored with a run's results, and shown in the place of a tool's name."""

    EMPTY = "empty reply"
    REFUSED = "refused or filtered"
    CUT_OFF = "cut off"
    LEAKED_CALL = "call as text"
    NAMELESS_CALL = "nameless call"

    @property
    def label(self) -> Phrase:
        return _LABELS[self]

    @property
    def is_call(self) -> bool:
        return self in (Flaw.LEAKED_CALL, Flaw.NAMELESS_CALL)


_LABELS = {
    Flaw.EMPTY: phrase("expectation.flaw-empty"),
    Flaw.REFUSED: phrase("expectation.flaw-refused"),
    Flaw.CUT_OFF: phrase("expectation.flaw-cut-off"),
    Flaw.LEAKED_CALL: phrase("expectation.flaw-leaked-call"),
    Flaw.NAMELESS_CALL: phrase("expectation.flaw-nameless-call"),
}


def flaw_of(body: Json, protocol: Protocol, reply: Reply) -> Flaw | None:
    """None for a sound reply, and for a request that failed on the way: that says nothing about the model."""
    parts = [part for message in reply.messages for part in protocol.read(message)]
    calls = [part for part in parts if isinstance(part, Call)]
    ending = reply.ending
    if ending in BROKE_DOWN and reply.error:
        return None
    if ending in CUT_SHORT:
        return Flaw.CUT_OFF
    withheld = ending in FAILED or (reply.error and ending not in ("", *FINISHED))
    if withheld or any(map(_is_refusal, reply.messages)):
        return Flaw.REFUSED
    if reply.finish and not all(call.name for call in calls):
        return Flaw.NAMELESS_CALL
    if reply.error or calls:
        return None
    if not any(isinstance(part, Text) and part.text.strip() for part in parts):
        return Flaw.EMPTY
    leaked = any(finding.code == "leaked-call" for finding in examine_reply(body, protocol, reply))
    return Flaw.LEAKED_CALL if leaked else None


def _is_refusal(message: Json) -> bool:
    """OpenAI gives a refusal a field of its own, in a reply that finishes as usual."""
    return any(holder.get("refusal") for holder in (message, *dicts_in(message.get("content"))))
