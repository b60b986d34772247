"""The doctor's findings, as notes in a conversation's trace."""

from ..conversation import Conversation
from ..protocols.base import CUT_SHORT, Reply
from ..request import Request
from ..vendors.vendor import Traits


def note_request_findings(conversation: Conversation, request: Request, traits: Traits, lang: str) -> None:
    for pair in conversation.turn_pairs:
        if pair.result is None:
            conversation.note("error", f"Call {pair.call.id} has no result.", "missing-result")


def note_reply_findings(conversation: Conversation, request: Request, reply: Reply, lang: str) -> None:
    if reply.finish in CUT_SHORT:
        conversation.note("warning", "The token limit cut the reply short.", "truncated")
