"""The doctor's findings, as notes in a conversation's trace."""

from collections import Counter

from ..conversation.entries import Exchange
from ..conversation.tree import Conversation
from ..protocols.protocol import Reply
from ..vendors.request import Request
from ..vendors.vendor import Traits
from .examine import examine_reply
from .finding import Finding, texts
from .new_findings import news_of

MOST_OF_A_CODE = 5  # an opened file can make the same mistake in hundreds of messages


def note_request_findings(conversation: Conversation, request: Request, traits: Traits, lang: str) -> None:
    """Call this once `request` has been answered or refused."""
    news = news_of(conversation.exchanges[-1], conversation.items, _ran_its_course)
    _note(conversation, news.findings(request.body, traits, explain=news.refused), lang)


def note_reply_findings(conversation: Conversation, request: Request, reply: Reply, lang: str) -> None:
    _note(conversation, examine_reply(request.body, request.protocol, reply), lang)


def _ran_its_course(exchange: Exchange) -> bool:
    ended = exchange.ended
    return ended is not None and ended.outcome != "cancelled" and ended.retry_in is None


def _note(conversation: Conversation, findings: list[Finding], lang: str) -> None:
    totals, noted = Counter(finding.code for finding in findings), Counter[str]()
    for finding in findings:
        noted[finding.code] += 1
        if noted[finding.code] <= MOST_OF_A_CODE:
            text, more = finding.text(lang), totals[finding.code] - MOST_OF_A_CODE
            if noted[finding.code] == MOST_OF_A_CODE and more:
                text += texts()["frame"][lang]["more"].format(count=more)
            conversation.note(finding.severity, text, finding.code)
