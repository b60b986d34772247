"""Examining one request, or one reply."""

from collections.abc import Iterator, Sequence

from ...base.jsontext import Json
from ..protocols.parts import Other, Text, Thought
from ..protocols.protocol import CUT_SHORT, MODES, Protocol, Reply
from ..vendors.vendor import Traits
from .calls import Writing
from .contents import examine_content, examine_reasoning
from .definitions import examine_choice, examine_tools
from .finding import Finding, found
from .messages import Step, read_step, read_steps
from .pairing import Pairing

RECALLED = 8  # how many of the turn's earlier replies a repeated call is looked for in


def examine_request(body: Json, protocol: Protocol, traits: Traits | None = None) -> list[Finding]:
    """Everything wrong with a request body, in the order of its messages. Give `traits` if the vendor is known."""
    return [
        *examine_tools(body, protocol.name),
        *examine_choice(body, protocol),
        *examine_history(body, protocol, traits),
    ]


def examine_history(body: Json, protocol: Protocol, traits: Traits | None, start: int = 0) -> list[Finding]:
    """The findings in the messages from `start` on, where an earlier request ended."""
    steps = read_steps(_history(body, protocol), protocol.name, start)
    stored = protocol.name == "responses" and bool(body.get("previous_response_id") or body.get("conversation"))
    findings = list(Pairing(protocol.name, stored).examine(steps))
    if start and any(finding.code == "orphan-result" for finding in findings):  # its call may be further back
        return [finding for finding in examine_history(body, protocol, traits) if (finding.index or 0) >= start]
    findings += Writing(body, protocol, is_reply=False).examine(steps, start)
    for step in steps:
        findings += examine_content(step, protocol.name)
    if traits and not stored:
        findings += examine_reasoning(steps, body, protocol.name, traits)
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
    steps = [read_step(index, message, protocol.name) for index, message in enumerate(reply.messages, start)]
    earlier = _end_of_turn(history, protocol) if any(step.calls for step in steps) else []
    findings += Writing(body, protocol, True, reply.unparsed).examine(earlier + steps, start)
    return list(dict.fromkeys([*findings, *_examine_obedience(body, protocol, reply, steps)]))


def _history(body: Json, protocol: Protocol) -> Sequence[object]:
    messages = body.get(protocol.array)
    return messages if isinstance(messages, list) else []


def _end_of_turn(history: Sequence[object], protocol: Protocol) -> list[Step]:
    steps: list[Step] = []
    replies = 0
    for index in reversed(range(len(history))):
        step = read_step(index, history[index], protocol.name)
        replies += bool(steps) and steps[-1].role == "assistant" != step.role
        if step.is_prompt or replies == RECALLED:
            break
        steps.append(step)
    return steps[::-1]


def _examine_obedience(body: Json, protocol: Protocol, reply: Reply, steps: Sequence[Step]) -> Iterator[Finding]:
    offer = protocol.read_offer({key: value for key, value in body.items() if key != "tools"})
    calls = [call for step in steps for call in step.calls]
    parts = [part for step in steps for part in protocol.read(step.message)]
    last = steps[-1].index if steps else None
    if calls and offer.choice == "none":
        yield found("choice-ignored", "none", calls[0].index, name=calls[0].name)
    elif offer.choice not in (None, *MODES) and (other := next((c for c in calls if c.name != offer.choice), None)):
        yield found("choice-ignored", "other", other.index, choice=offer.choice, name=other.name)
    if offer.parallel is False and len(calls) > 1:
        yield found("parallel-ignored", "reply", calls[1].index, count=len(calls))
    # A server-side tool counts as a call, and a reply that was cut short had no chance to make one.
    if calls or reply.finish in CUT_SHORT or any(isinstance(part, Other) for part in parts):
        return
    if offer.choice not in (None, "auto", "none"):
        yield found("choice-ignored", "no-call", last, choice=offer.choice)
    if not any(isinstance(part, Text) and part.text.strip() for part in parts):
        case = "thought" if any(isinstance(part, Thought) and part.text for part in parts) else "nothing"
        yield found("empty-reply", case, last, field=protocol.finish_field, finish=reply.finish or "null")
