"""What a vendor and model really obey, found by asking.

Each prompt tempts the model to do the opposite of what its request demands. A model may comply by chance, so "obeyed"
also needs a control, the same request without the demand, that came out the other way. Likewise "refused" needs a
control that was accepted.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

from ...base.catalogue import tr
from ...base.jsontext import Json, parse_object
from ...base.text import shorten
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
        raise Unclear(tr("probe.control-failed", error=error)) from None


def _calls(reply: Reply) -> list[str]:
    """The tools that a reply calls. An empty list means that the model chose words."""
    if not reply.calls and reply.finish in CUT_SHORT:
        raise Unclear(tr("probe.cut-short", said=_quote(reply)))
    if not reply.calls and not reply.text.strip():
        raise Unclear(tr("probe.empty"))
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
        return Obedience.INCONCLUSIVE, tr("probe.no-call-but", said=_quote(first))
    second = await prober.send(await prober.history(answered=True))
    if TEMPERATURE in second.text:
        return Obedience.OBEYED, tr("probe.answered", name=first.calls[0].name)
    if _calls(second):
        return Obedience.INCONCLUSIVE, tr("probe.called-again")
    return Obedience.INCONCLUSIVE, tr("probe.result-unused", said=_quote(second))


async def _auto(prober: Prober) -> Observation:
    if not _calls(await prober.send(NEEDS_TOOL)):
        return Obedience.INCONCLUSIVE, tr("probe.never-calls")
    if called := _calls(await prober.send(NEEDS_NONE)):
        return Obedience.INCONCLUSIVE, tr("probe.always-calls", name=called[0])
    return Obedience.OBEYED, tr("probe.chose")


async def _none(prober: Prober) -> Observation:
    reply = await prober.send(NEEDS_TOOL, "none")
    if reply.calls or not reply.text.strip() or reply.error:
        return Obedience.IGNORED, tr("probe.still-called", name=_calls(reply)[0])
    if not (await prober.send(NEEDS_TOOL)).calls:
        return Obedience.INCONCLUSIVE, tr("probe.none-anyway")
    if "get_weather" in reply.text and any(mark in reply.text for mark in "{<"):
        return Obedience.OBEYED, tr("probe.leaked", said=_quote(reply))
    return Obedience.OBEYED, tr("probe.held-back")


async def _required(prober: Prober) -> Observation:
    reply = await prober.send(NEEDS_NONE, "required")
    if not _calls(reply):
        return Obedience.IGNORED, tr("probe.in-words", said=_quote(reply))
    if _calls(await _control(prober.send(NEEDS_NONE))):
        return Obedience.INCONCLUSIVE, tr("probe.calls-anyway")
    return Obedience.OBEYED, tr("probe.forced", name=reply.calls[0].name)


async def _named(prober: Prober) -> Observation:
    called = _calls(await prober.send(NEEDS_TOOL, "calculate"))
    if set(called) != {"calculate"}:
        return Obedience.IGNORED, tr("probe.called-other", names=list(dict.fromkeys(called)) or tr("probe.nothing"))
    if "calculate" in _calls(await prober.send(NEEDS_TOOL)):
        return Obedience.INCONCLUSIVE, tr("probe.named-anyway")
    return Obedience.OBEYED, tr("probe.called-named")


async def _parallel_on(prober: Prober) -> Observation:
    count = len(_calls(await prober.send(NEEDS_TWO, parallel=True)))
    if count < 2:
        return Obedience.INCONCLUSIVE, tr("probe.few-calls", count=count)
    return Obedience.OBEYED, tr("probe.several", count=count)


async def _parallel_off(prober: Prober) -> Observation:
    count = len(_calls(await prober.send(NEEDS_TWO, parallel=False)))
    if count > 1:
        return Obedience.IGNORED, tr("probe.still-several", count=count)
    free = len(_calls(await _control(prober.send(NEEDS_TWO, parallel=True))))
    if count == 0 or free < 2:
        return Obedience.INCONCLUSIVE, tr("probe.few-anyway", count=count, free=free)
    return Obedience.OBEYED, tr("probe.single", free=free)


async def _streamed_arguments(prober: Prober) -> Observation:
    reply = await prober.send(NEEDS_TOOL)
    if not _calls(reply):
        return Obedience.INCONCLUSIVE, tr("probe.no-call")
    count = await prober.fragments(reply)
    return (
        (Obedience.OBEYED, tr("probe.fragments", count=count)) if count > 1 else (Obedience.IGNORED, tr("probe.whole"))
    )


async def _strict(prober: Prober) -> Observation:
    def fault(reply: Reply) -> str | None:
        if not _calls(reply):
            raise Unclear(tr("probe.no-call-but", said=_quote(reply)))
        broken = (call.arguments for call in reply.calls if violation(schema, parse_object(call.arguments)))
        return next(broken, None)

    schema = ORDER["parameters"]
    for colour in ("green", "yellow"):  # twice, because a model often keeps to an enum of its own accord
        prompt = BREAKS_SCHEMA.format(colour)
        if (wrong := fault(await prober.send(prompt, tools=(ORDER,), strict=True))) is not None:
            return Obedience.IGNORED, tr("probe.broke-schema", arguments=shorten(wrong, 80))
        if fault(await _control(prober.send(prompt, tools=(ORDER,)))) is None:
            return Obedience.INCONCLUSIVE, tr("probe.fits-anyway")
    return Obedience.OBEYED, tr("probe.fits")


async def _thinking_forced(prober: Prober) -> Observation:
    try:
        reply = await prober.send(NEEDS_NONE, "required", think=True)
    except Refused:
        await _control(prober.send(NEEDS_NONE, think=True))
        raise
    called = _calls(reply)
    if not prober.thought(reply):
        return Obedience.INCONCLUSIVE, tr("probe.no-reasoning")
    if not called:
        return Obedience.IGNORED, tr("probe.thought-in-words", said=_quote(reply))
    if _calls(await _control(prober.send(NEEDS_NONE, think=True))):
        return Obedience.INCONCLUSIVE, tr("probe.thought-anyway")
    return Obedience.OBEYED, tr("probe.thought-and-called", name=called[0])


async def _broken(prober: Prober, history: list[Json], if_accepted: str) -> Observation:
    try:
        await prober.send(history)
    except Refused:
        await _control(prober.send(await prober.history(answered=True)))
        raise
    return Obedience.IGNORED, if_accepted


async def _missing_result(prober: Prober) -> Observation:
    history = [*await prober.history(answered=False), *prober.protocol.write([Text("user", NEEDS_NONE)])]
    return await _broken(prober, history, tr("probe.took-missing"))


async def _orphan_result(prober: Prober) -> Observation:
    parts: list[Part] = [Text("user", NEEDS_TOOL), Text("assistant", "One moment."), Result(new_call_id(), RESULT)]
    return await _broken(prober, prober.protocol.write(parts), tr("probe.took-orphan"))


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Prober], Awaitable[Observation]]

    @property
    def title(self) -> str:
        return tr(f"probe.title-{self.name}")


CHECKS = (
    Check("round_trip", _round_trip),
    Check("auto", _auto),
    Check("none", _none),
    Check("required", _required),
    Check("named", _named),
    Check("parallel_on", _parallel_on),
    Check("parallel_off", _parallel_off),
    Check("streamed_arguments", _streamed_arguments),
    Check("strict", _strict),
    Check("thinking_forced", _thinking_forced),
    Check("missing_result", _missing_result),
    Check("orphan_result", _orphan_result),
)


async def probe(
    client: Client, vendor: Vendor, settings: Settings, conversation: Conversation
) -> AsyncIterator[Verdict]:
    """One verdict for each of CHECKS, in order. Give what `client.reach` returns. Exchanges go to `conversation`."""
    prober = Prober(client, vendor, settings, conversation)
    for check in CHECKS:
        try:
            if check is not CHECKS[0] and not await _reachable(prober):
                raise Unclear(tr("probe.not-tried"))
            seen = await check.run(prober)
        except Unclear as error:
            seen = Obedience.REFUSED if isinstance(error, Refused) else Obedience.INCONCLUSIVE, str(error)
        yield Verdict(check.name, check.title, seen[0], client.secrets.hide(seen[1]))


async def _reachable(prober: Prober) -> bool:
    """That request is the control for every refusal."""
    try:
        await prober.send(NEEDS_TOOL)
    except Unclear:
        return False
    return True
