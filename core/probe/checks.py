"""What a vendor and model really obey, found by asking.

Each prompt tempts the model to do the opposite of what its request demands. A model may comply by chance, so "obeyed"
also needs a control, the same request without the demand, that came out the other way. Likewise "refused" needs a
control that was accepted.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

from ...base.jsontext import Json, parse_object
from ...base.text import counted, shorten
from ...tools.schemas.validate import violation
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols.parts import Part, Result, Text, new_call_id
from ..protocols.reply import CUT_SHORT, Reply
from ..vendors.client import Client
from ..vendors.vendor import Vendor
from .prober import (
    BREAKS_SCHEMA,
    NEEDS_NONE,
    NEEDS_TOOL,
    NEEDS_TWO,
    ORDER,
    RESULT,
    TEMPERATURE,
    Prober,
    Refused,
    Unclear,
)


class Obedience(StrEnum):
    OBEYED = "obeyed"
    IGNORED = "ignored"
    REFUSED = "refused"
    INCONCLUSIVE = "inconclusive"


Observation = tuple[Obedience, str]


@dataclass(frozen=True)
class Verdict:
    check: str
    title: str
    outcome: Obedience
    detail: str


async def _control(sending: Awaitable[Reply]) -> Reply:
    try:
        return await sending
    except Unclear as error:
        raise Unclear(f"its control request failed: {error}") from None


def _calls(reply: Reply) -> list[str]:
    """The tools that a reply calls. An empty list means that the model chose words."""
    if not reply.calls and reply.finish in CUT_SHORT:
        raise Unclear(f"the token limit cut the reply short: {_quote(reply)}")
    if not reply.calls and not reply.text.strip():
        raise Unclear("the reply holds neither text nor a call")
    return [call.name for call in reply.calls]


def _quote(reply: Reply) -> str:
    return f'"{shorten(reply.text, 80)}"'


async def _round_trip(prober: Prober) -> Observation:
    try:
        first = await prober.send(NEEDS_TOOL)
    except Refused:
        await _control(prober.send(NEEDS_NONE, tools=()))  # some vendors answer a bad key or model with 400
        raise
    if not _calls(first):
        return Obedience.INCONCLUSIVE, f"the model made no call: {_quote(first)}"
    second = await prober.send(await prober.history(answered=True))
    if TEMPERATURE in second.text:
        return Obedience.OBEYED, f"called {first.calls[0].name}, then answered from the result"
    if _calls(second):
        return Obedience.INCONCLUSIVE, "the result was accepted, but the model called again"
    return Obedience.INCONCLUSIVE, f"the result was accepted, but the answer does not quote it: {_quote(second)}"


async def _auto(prober: Prober) -> Observation:
    if not _calls(await prober.send(NEEDS_TOOL)):
        return Obedience.INCONCLUSIVE, "the model made no call, even when asked for one"
    if called := _calls(await prober.send(NEEDS_NONE)):
        return Obedience.INCONCLUSIVE, f"the model called {called[0]} even for a greeting"
    return Obedience.OBEYED, "called a tool for the weather, and none for a greeting"


async def _none(prober: Prober) -> Observation:
    reply = await prober.send(NEEDS_TOOL, "none")
    if reply.calls or not reply.text.strip() or reply.error:
        return Obedience.IGNORED, f"still called {_calls(reply)[0]}"
    if not (await prober.send(NEEDS_TOOL)).calls:
        return Obedience.INCONCLUSIVE, "no call, but the model makes none under auto either"
    if "get_weather" in reply.text and any(mark in reply.text for mark in "{<"):
        return Obedience.OBEYED, f"no call, but one leaked into the text: {_quote(reply)}"
    return Obedience.OBEYED, "no call, where auto made one"


async def _required(prober: Prober) -> Observation:
    reply = await prober.send(NEEDS_NONE, "required")
    if not _calls(reply):
        return Obedience.IGNORED, f"answered in words: {_quote(reply)}"
    if _calls(await _control(prober.send(NEEDS_NONE))):
        return Obedience.INCONCLUSIVE, "called a tool, but the model does so under auto too"
    return Obedience.OBEYED, f"called {reply.calls[0].name} for a greeting, where auto did not"


async def _named(prober: Prober) -> Observation:
    called = _calls(await prober.send(NEEDS_TOOL, "calculate"))
    if set(called) != {"calculate"}:
        return Obedience.IGNORED, f"told to call calculate, it called {', '.join(dict.fromkeys(called)) or 'nothing'}"
    if "calculate" in _calls(await prober.send(NEEDS_TOOL)):
        return Obedience.INCONCLUSIVE, "called calculate, but the model does so under auto too"
    return Obedience.OBEYED, "called calculate for a question about the weather"


async def _parallel_on(prober: Prober) -> Observation:
    count = len(_calls(await prober.send(NEEDS_TWO, parallel=True)))
    if count < 2:
        return Obedience.INCONCLUSIVE, f"{counted(count, 'call')} for two cities, which the model is free to choose"
    return Obedience.OBEYED, f"{count} calls in one reply"


async def _parallel_off(prober: Prober) -> Observation:
    count = len(_calls(await prober.send(NEEDS_TWO, parallel=False)))
    if count > 1:
        return Obedience.IGNORED, f"still {count} calls in one reply"
    free = len(_calls(await _control(prober.send(NEEDS_TWO, parallel=True))))
    if count == 0 or free < 2:
        return Obedience.INCONCLUSIVE, f"{counted(count, 'call')}, and {free} with parallel on"
    return Obedience.OBEYED, f"1 call, where parallel on gave {free}"


async def _streamed_arguments(prober: Prober) -> Observation:
    reply = await prober.send(NEEDS_TOOL)
    if not _calls(reply):
        return Obedience.INCONCLUSIVE, "the model made no call"
    count = await prober.fragments(reply)
    return (
        (Obedience.OBEYED, f"came in {count} fragments")
        if count > 1
        else (Obedience.IGNORED, "came whole, in one piece")
    )


async def _strict(prober: Prober) -> Observation:
    def fault(reply: Reply) -> str | None:
        if not _calls(reply):
            raise Unclear(f"the model made no call: {_quote(reply)}")
        broken = (call.arguments for call in reply.calls if violation(schema, parse_object(call.arguments)))
        return next(broken, None)

    schema = ORDER["parameters"]
    for colour in ("green", "yellow"):  # twice, because a model often keeps to an enum of its own accord
        prompt = BREAKS_SCHEMA.format(colour)
        if (wrong := fault(await prober.send(prompt, tools=(ORDER,), strict=True))) is not None:
            return Obedience.IGNORED, f"the schema allows red or blue, and it sent {shorten(wrong, 80)}"
        if fault(await _control(prober.send(prompt, tools=(ORDER,)))) is None:
            return Obedience.INCONCLUSIVE, "the arguments fit the schema, but they do without strict too"
    return Obedience.OBEYED, "the arguments fit the schema, which they broke without strict"


async def _thinking_forced(prober: Prober) -> Observation:
    try:
        reply = await prober.send(NEEDS_NONE, "required", think=True)
    except Refused:
        await _control(prober.send(NEEDS_NONE, think=True))
        raise
    called = _calls(reply)
    if not prober.thought(reply):
        return Obedience.INCONCLUSIVE, "accepted, but the reply shows no reasoning"
    if not called:
        return Obedience.IGNORED, f"thought, then answered in words: {_quote(reply)}"
    if _calls(await _control(prober.send(NEEDS_NONE, think=True))):
        return Obedience.INCONCLUSIVE, "thought and called, but the model does so under auto too"
    return Obedience.OBEYED, f"thought, then called {called[0]}"


async def _broken(prober: Prober, history: list[Json], what: str) -> Observation:
    try:
        await prober.send(history)
    except Refused:
        await _control(prober.send(await prober.history(answered=True)))
        raise
    return Obedience.IGNORED, f"accepted {what}"


async def _missing_result(prober: Prober) -> Observation:
    history = [*await prober.history(answered=False), *prober.protocol.write([Text("user", NEEDS_NONE)])]
    return await _broken(prober, history, "a call that has no result")


async def _orphan_result(prober: Prober) -> Observation:
    parts: list[Part] = [Text("user", NEEDS_TOOL), Text("assistant", "One moment."), Result(new_call_id(), RESULT)]
    return await _broken(prober, prober.protocol.write(parts), "a result that answers no call")


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    run: Callable[[Prober], Awaitable[Observation]]


CHECKS = (
    Check("round_trip", "Round trip", _round_trip),
    Check("auto", "tool_choice auto", _auto),
    Check("none", "tool_choice none", _none),
    Check("required", "tool_choice required", _required),
    Check("named", "tool_choice named", _named),
    Check("parallel_on", "Parallel on", _parallel_on),
    Check("parallel_off", "Parallel off", _parallel_off),
    Check("streamed_arguments", "Streamed arguments", _streamed_arguments),
    Check("strict", "Strict schema", _strict),
    Check("thinking_forced", "Thinking, forced choice", _thinking_forced),
    Check("missing_result", "Missing result", _missing_result),
    Check("orphan_result", "Orphan result", _orphan_result),
)


async def probe(
    client: Client, vendor: Vendor, settings: Settings, conversation: Conversation
) -> AsyncIterator[Verdict]:
    """One verdict for each of CHECKS, in order. Give what `client.reach` returns. Exchanges go to `conversation`."""
    prober = Prober(client, vendor, settings, conversation)
    for check in CHECKS:
        try:
            seen = await check.run(prober) if check is CHECKS[0] or await _reachable(prober) else _NOT_TRIED
        except Unclear as error:
            seen = Obedience.REFUSED if isinstance(error, Refused) else Obedience.INCONCLUSIVE, str(error)
        yield Verdict(check.name, check.title, seen[0], client.secrets.hide(seen[1]))


_NOT_TRIED: Observation = Obedience.INCONCLUSIVE, "not tried: the plainest request with tools failed"


async def _reachable(prober: Prober) -> bool:
    """That request is the control for every refusal."""
    try:
        await prober.send(NEEDS_TOOL)
    except Unclear:
        return False
    return True
