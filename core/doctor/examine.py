"""Examining one request, or one reply."""

from collections.abc import Iterator, Sequence

from ...base.jsontext import Json
from ..protocols.offer import MODES
from ..protocols.parts import Other, Text, Thought
from ..protocols.protocol import Protocol
from ..protocols.reply import CUT_SHORT, Reply
from ..vendors.vendor import Traits
from .calls import CallExaminer
from .contents import examine_content, examine_form, examine_reasoning
from .definitions import examine_choice, examine_tools
from .finding import Finding, found
from .messages import Examined, read_message, read_messages
from .pairing import Pairing
from .vendor_rules import VendorRules

RECALLED = 8  # how many of the turn's earlier replies a repeated call is looked for in


def examine_request(
    body: Json, protocol: Protocol, traits: Traits | None = None, rules: VendorRules | None = None
) -> list[Finding]:
    """Everything wrong with a request body, in the order of its messages.

    Give `traits` if the vendor is known. The `rules` are by default that vendor's.
    """
    rules = rules or VendorRules.of(protocol, traits)
    findings = [
        *examine_tools(body, protocol),
        *rules.in_tools(body),
        *examine_choice(body, protocol),
        *examine_history(body, protocol, traits),
        *examine_refusals(body, rules),
    ]
    return sorted(rules.sharpened(findings), key=lambda finding: -1 if finding.index is None else finding.index)


def examine_refusals(body: Json, rules: VendorRules, start: int = 0) -> list[Finding]:
    """What the vendors refuse in the body's fields, and in the messages from `start` on."""
    if not any(traits.refusals for traits in rules.vendors):
        return []
    # A rule may concern a message's neighbour.
    entries = read_messages(_history(body, rules.protocol), rules.protocol, max(start - 1, 0))
    return [finding for finding in rules.in_request(body, entries) if finding.index is None or finding.index >= start]


def examine_history(body: Json, protocol: Protocol, traits: Traits | None, start: int = 0) -> list[Finding]:
    """The findings in the messages from `start` on, where an earlier request ended."""
    entries = read_messages(_history(body, protocol), protocol, start)
    stored = protocol.continues_stored(body)
    findings = list(Pairing(protocol, stored).examine(entries))
    if start and any(finding.code == "orphan-result" for finding in findings):  # its call may be further back
        return [finding for finding in examine_history(body, protocol, traits) if (finding.index or 0) >= start]
    findings += CallExaminer(body, protocol, is_reply=False).examine(entries, start)
    for entry in entries:
        findings += examine_form(entry, protocol)
        findings += examine_content(entry, protocol)
    if traits and not stored:
        findings += examine_reasoning(entries, body, protocol, traits)
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.index or 0)


def examine_reply(body: Json, protocol: Protocol, reply: Reply) -> list[Finding]:
    """Everything wrong with the reply to `body`. A vendor's error speaks for itself, and gets no finding."""
    history = _history(body, protocol)
    start = len(history)
    findings = []
    if reply.finish in CUT_SHORT:
        index = None if reply.error or not reply.messages else start + len(reply.messages) - 1
        findings.append(found("truncated", "reply", index, finish=reply.finish))
    if reply.error:
        return findings
    entries = [read_message(index, message, protocol) for index, message in enumerate(reply.messages, start)]
    earlier = _end_of_turn(history, protocol) if any(entry.calls for entry in entries) else []
    findings += CallExaminer(body, protocol, True, reply.unparsed).examine(earlier + entries, start)
    return list(dict.fromkeys([*findings, *_examine_obedience(body, protocol, reply, entries)]))


def _history(body: Json, protocol: Protocol) -> Sequence[object]:
    messages = body.get(protocol.history_field)
    return messages if isinstance(messages, list) else []


def _end_of_turn(history: Sequence[object], protocol: Protocol) -> list[Examined]:
    entries: list[Examined] = []
    replies = 0
    for index in reversed(range(len(history))):
        entry = read_message(index, history[index], protocol)
        if entries and entries[-1].role == "assistant" and entry.role != "assistant":
            replies += 1
        if entry.is_prompt or replies == RECALLED:
            break
        entries.append(entry)
    return entries[::-1]


def _examine_obedience(body: Json, protocol: Protocol, reply: Reply, entries: Sequence[Examined]) -> Iterator[Finding]:
    offer = protocol.read_offer({key: value for key, value in body.items() if key != "tools"})
    calls = [(entry.index, call.name) for entry in entries for call in entry.calls]
    parts = [part for entry in entries for part in protocol.read(entry.message)]
    last = entries[-1].index if entries else None
    if calls and offer.choice == "none":
        yield found("choice-ignored", "none", calls[0][0], name=calls[0][1])
    elif offer.choice not in (None, *MODES) and (other := next((c for c in calls if c[1] != offer.choice), None)):
        yield found("choice-ignored", "other", other[0], choice=offer.choice, name=other[1])
    if offer.parallel is False and len(calls) > 1:
        yield found("parallel-ignored", "reply", calls[1][0], count=len(calls))
    # A server-side tool counts as a call, and a reply that was cut short had no chance to make one.
    if calls or reply.finish in CUT_SHORT or any(isinstance(part, Other) for part in parts):
        return
    if offer.choice not in (None, "auto", "none"):
        yield found("choice-ignored", "no-call", last, choice=offer.choice)
    if not any(isinstance(part, Text) and part.text.strip() for part in parts):
        case = "thought" if any(isinstance(part, Thought) and part.text for part in parts) else "nothing"
        yield found("empty-reply", case, last, field=protocol.finish_field, finish=reply.finish or "null")
