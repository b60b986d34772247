"""The doctor's findings, as notes in a conversation's trace."""

from collections import Counter
from collections.abc import Sequence

from ...base.catalogue import Words, phrase
from ...base.jsontext import Json
from ..conversation.entries import Exchange, Note
from ..conversation.records import ExchangeOutcome, MessageAdded, NoteKind, Origin, now
from ..conversation.tree import Conversation
from ..protocols.protocol import Protocol
from ..protocols.reply import Reply
from ..vendors.advice import refuses_key
from ..vendors.vendor import Traits
from .examine import examine_history, examine_reply
from .finding import Finding
from .new_findings import AGAINST_TOOLS, new_in

MOST_OF_A_CODE = 5  # an opened file can make the same mistake in hundreds of messages


def listen(conversation: Conversation, traits: Traits | None, exchange: Exchange, reply: Reply) -> None:
    """For the tap. A reply that is to join the history is examined once it has, so that its findings follow it."""
    if _ran_its_course(exchange):
        added = new_in(exchange, conversation, _ran_its_course)
        explain = added.refused and not refuses_key(reply)  # the reply has the error's codes as well as its words
        # Before the first request, the only findings are those made on opening a file.
        notes = [] if added.previous else [item.record for item in conversation.path if isinstance(item, Note)]
        said = [note.text for note in notes if note.code]
        _note(conversation, added.findings(_last_body(conversation), traits, explain), said)
        if reply.error:
            note_reply_findings(conversation, reply)


def note_opened(conversation: Conversation, body: Json, protocol: Protocol) -> None:
    """What is wrong with the messages of a request that was just opened, whoever it will be sent to."""
    findings = examine_history(body, protocol, None)
    _note(conversation, [f for f in findings if f.severity is NoteKind.ERROR or f.code in AGAINST_TOOLS])


def add_reply(conversation: Conversation, reply: Reply) -> None:
    """The reply to the latest request joins the history, and the findings about it follow it."""
    exchange = conversation.exchanges[-1]
    at = exchange.ended.at if exchange.ended else now()
    if not reply.blank:
        for message in reply.messages:
            conversation.append(
                MessageAdded(
                    protocol=exchange.record.protocol,
                    message=message,
                    origin=Origin.MODEL,
                    unparsed=reply.unparsed,
                    at=at,
                )
            )
        if reply.adaptations:
            conversation.note(NoteKind.CONVERTED, phrase("history.changes", changes=reply.adaptations))
    note_reply_findings(conversation, reply)


def note_reply_findings(conversation: Conversation, reply: Reply) -> None:
    """For the reply to the latest request."""
    _note(conversation, examine_reply(_last_body(conversation), conversation.exchanges[-1].protocol, reply))


def _last_body(conversation: Conversation) -> Json:
    exchange = conversation.exchanges[-1]
    return exchange.fields | {exchange.protocol.history_field: conversation.last_sent}


def _ran_its_course(exchange: Exchange) -> bool:
    ended = exchange.ended
    return ended is not None and ended.outcome is not ExchangeOutcome.CANCELLED and ended.retry_in is None


def _note(conversation: Conversation, findings: list[Finding], said: Sequence[Words] = ()) -> None:
    totals, noted = Counter(finding.code for finding in findings), Counter[str]()
    for finding in findings:
        noted[finding.code] += 1
        if noted[finding.code] <= MOST_OF_A_CODE:
            words, more = finding.phrase, totals[finding.code] - MOST_OF_A_CODE
            if noted[finding.code] == MOST_OF_A_CODE and more:
                words = phrase("doctor.more", finding=words, count=more)
            if conversation.exchanges and (caller := conversation.exchanges[-1].record.caller):
                words = phrase("doctor.at", caller=caller, finding=words)
            if words not in said:
                conversation.note(finding.severity, words, finding.code)
