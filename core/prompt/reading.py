"""All that is known of what the model read and wrote for one request, for the Prompt view and `ask --show-prompt`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, as_str, dumps, parse_object
from ...base.text import shorten
from ..conversation.asides import RENDER_ONLY, asked_again, rendering, sent_in
from ..conversation.costs import NOT_BILLED
from ..conversation.entries import Exchange, SideRequest
from ..conversation.records import ExchangeOutcome
from ..doctor.finding import Finding
from ..doctor.losses import Arrival, Place, examine_prompt
from ..protocols import CHAT
from ..protocols.recorded import reply_in
from ..protocols.reply import Reply
from ..vendors.vendor import PRACTICE, shipped
from .odds import Fork, Token, forks_in, tokens_in

_examined: WeakKeyDictionary[SideRequest, tuple[str, Arrival]] = WeakKeyDictionary()
"""Examining a long prompt is slow, and both the chat's notes and the view need it."""


@dataclass(frozen=True)
class Remark:
    words: Phrase
    warns: bool = False


@dataclass
class Reading:
    prompt: str = ""
    places: dict[str, Place] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    on_prompt: list[Remark] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    forks: list[Fork] = field(default_factory=list)
    on_tokens: list[Remark] = field(default_factory=list)


def why_not_asked(exchange: Exchange) -> Phrase | None:
    """If there is nothing that any request could tell."""
    if exchange.record.vendor in NOT_BILLED:
        return phrase("prompt.practice" if exchange.record.vendor == PRACTICE else "prompt.no-model")
    if exchange.protocol.continues_stored(exchange.fields):
        return phrase("prompt.stored")
    known = shipped().get(exchange.record.vendor)
    if known and exchange.record.url.startswith(known.url) and CHAT.name not in known.traits(known.model).protocols:
        return phrase("prompt.no-way", vendor=known.title_words)
    return None


def own_tokens(exchange: Exchange) -> list[Token]:
    """If the request asked for logprobs itself, and got them for its calls too: a stream may leave those out."""
    if exchange.ended is None or not (tokens := tokens_in(exchange.response)):
        return []
    raw = "".join(token.text for token in tokens)
    reply = reply_in(exchange.response, exchange.protocol, exchange.fields)
    return tokens if all(call.name in raw for call in reply.calls) else []


def arrival_in(asides: Sequence[SideRequest]) -> tuple[str, Arrival] | None:
    """The latest prompt that the server rendered, and what became of the tools in it."""
    for aside in reversed(asides):
        if aside not in _examined and (rendered := rendering([aside])):
            _examined[aside] = rendered[0], examine_prompt(*rendered)
        if aside in _examined:
            return _examined[aside]
    return None


def read_exchange(exchange: Exchange, asides: Sequence[SideRequest]) -> Reading:
    reading, again = Reading(), asked_again(asides)
    if examined := arrival_in(asides):
        reading.prompt, arrival = examined
        reading.places, reading.findings = arrival.places, arrival.findings
        if exchange.protocol is not CHAT:
            reading.on_prompt.append(Remark(phrase("prompt.converted", protocol=exchange.protocol.title), warns=True))
    else:
        reading.on_prompt.append(_why_no_prompt([aside for aside in asides if not sent_in(aside).get("logprobs")]))

    if tokens := own_tokens(exchange):
        _read_tokens(reading, tokens, reply_in(exchange.response, exchange.protocol, exchange.fields), exchange.fields)
    elif again is None or again.ended is None:
        waiting = any(aside.ended is None for aside in asides)
        reading.on_tokens.append(Remark(phrase("prompt.waiting" if waiting else "prompt.tokens-unasked")))
    elif again.ended.outcome is not ExchangeOutcome.OK:
        reading.on_tokens.append(_failure(again))
    elif tokens := tokens_in(again.response):
        reply = reply_in(again.response, CHAT, sent_in(again))
        reading.on_tokens.append(_compared(exchange, reply))
        _read_tokens(reading, tokens, reply, sent_in(again))
    else:
        reading.on_tokens.append(Remark(phrase("prompt.no-logprobs")))
    return reading


def _why_no_prompt(tries: Sequence[SideRequest]) -> Remark:
    if tries and (last := tries[-1]):
        if last.ended is None:
            return Remark(phrase("prompt.waiting"))
        # Any other server has its own way to say that it knows no such path.
        understood = last.ended.headers.get("server") == "llama.cpp" or RENDER_ONLY in sent_in(last)
        if last.ended.outcome is not ExchangeOutcome.OK and (understood or last.ended.status is None):
            return _failure(last)
    return Remark(phrase("prompt.untold"))


def _failure(aside: SideRequest) -> Remark:
    error = aside.ended.error if aside.ended else None
    return Remark(phrase("prompt.failed", error=error) if error else phrase("prompt.cancelled"), warns=True)


def _read_tokens(reading: Reading, tokens: list[Token], reply: Reply, body: Json) -> None:
    offer = CHAT.read_offer(body)
    reading.tokens = tokens
    reading.forks = forks_in(tokens, reply, [as_str(tool.get("name")) for tool in offer.definitions])
    raw = "".join(token.text for token in tokens)
    if any(call.name not in raw for call in reply.calls):
        reading.on_tokens.append(Remark(phrase("prompt.call-untold")))
    if "\ufffd" in raw:
        reading.on_tokens.append(Remark(phrase("prompt.split-characters")))
    if reading.forks and offer.choice not in (None, "auto"):
        reading.on_tokens.append(Remark(phrase("prompt.forced", choice=offer.choice)))


def _compared(exchange: Exchange, again: Reply) -> Remark:
    if exchange.ended is None or exchange.ended.outcome is not ExchangeOutcome.OK:
        return Remark(phrase("prompt.again-alone"), warns=True)
    first = reply_in(exchange.response, exchange.protocol, exchange.fields)
    if _calls(first) != _calls(again):
        return Remark(phrase("prompt.again-other", first=_gist(first)), warns=True)
    if first.text.strip() != again.text.strip():
        return Remark(phrase("prompt.again-reworded", first=shorten(first.text, 120)), warns=True)
    return Remark(phrase("prompt.again-same"))


def _calls(reply: Reply) -> list[tuple[str, object]]:
    return [(call.name, parse_object(call.arguments)) for call in reply.calls]


def _gist(reply: Reply) -> str:
    calls = " + ".join(f"{name} {dumps(arguments)}" for name, arguments in _calls(reply))
    return shorten(calls or reply.text, 120)


def percent(chance: float) -> str:
    """Never a round 0 or 100 for what is neither."""
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"
