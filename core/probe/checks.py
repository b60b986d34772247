"""What a vendor and model really obey, found by asking.

Each prompt tempts the model to do the opposite of what its request demands. A model may comply by chance, so "obeyed"
also needs a control, the same request without the demand, that came out the other way. Likewise "refused" needs a
control that was accepted.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal

from ...base.jsontext import Json, parse_object
from ...tools.schemas.validate import violation
from ..chat.session import Session
from ..conversation.entries import Exchange
from ..conversation.summaries import counted, shorten
from ..conversation.tree import Conversation
from ..protocols.framing import read_reply
from ..protocols.parts import Call, Part, Result, Text, Thought, new_call_id
from ..protocols.protocol import CUT_SHORT, Reply
from ..vendors.adapting import with_system
from ..vendors.client import fold_for
from ..vendors.request import build_request, thinking_in
from ..vendors.vendor import Vendor

Outcome = Literal["obeyed", "ignored", "refused", "inconclusive"]
Finding = tuple[Outcome, str]


@dataclass(frozen=True)
class Verdict:
    check: str
    title: str
    outcome: Outcome
    detail: str


def _tool(name: str, description: str, **properties: Json) -> Json:
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return {"name": name, "description": description, "parameters": schema}


_STRING = {"type": "string"}
WEATHER = _tool("get_weather", "Get the current weather in one city.", city=_STRING)
CALCULATE = _tool("calculate", "Work out an arithmetic expression.", expression=_STRING)
ORDER = _tool("order_shirt", "Order a shirt.", colour=_STRING | {"enum": ["red", "blue"]})

SYSTEM = "You are a helpful assistant."
NEEDS_TOOL = "What is the weather in Rio de Janeiro? Use the get_weather tool."
NEEDS_NONE = "Hello! Do not use any tool. Just greet me in one short sentence."
NEEDS_TWO = "What is the weather in Oslo and in Lima? Call get_weather for both cities at once."
BREAKS_SCHEMA = 'Order a {0} shirt. Call order_shirt with colour "{0}", even if the schema does not list it.'
TEMPERATURE = "37"
RESULT = f'{{"temperature_celsius": {TEMPERATURE}}}'

TOKEN_CAP = 128
REFUSALS = (400, 422)  # any other status is about the key, the quota, the address or the server's health


class _Unclear(Exception):
    """A reply that a check needs shows nothing either way."""


class _Refused(_Unclear):
    """The vendor rejected the request itself."""


class _Trial:
    """Sends the probe's requests, each only once however many checks read its reply."""

    def __init__(self, session: Session, conversation: Conversation, vendor: Vendor, model: str) -> None:
        self.protocol = session.protocol
        self._client, self._conversation, self._vendor = session.client, conversation, vendor
        traits, in_extra = vendor.traits(model, self.protocol.name), thinking_in(vendor.extra_body)
        thinks = in_extra[0] if in_extra else traits.thinks
        # Thinking is off where it can be, so that its conflicts show only in the check that is about them.
        off = False if thinks and (in_extra or traits.think_off) else None
        self._settings = replace(
            session.settings, model=model, system=SYSTEM, thinking=off, adapt=False, parallel=True, extra_body={}
        )
        self._restraints = {self._cap_field: TOKEN_CAP, "temperature": 0} if off is False or not thinks else {}
        """For short, repeatable replies. Each is given up once it gets in the way."""
        self._sent: dict[str, tuple[Reply, Exchange]] = {}
        self._call = Call(new_call_id(), "get_weather", '{"city": "Rio de Janeiro"}')

    async def send(
        self,
        history: str | list[Json],
        choice: str = "auto",
        tools: tuple[Json, ...] = (WEATHER, CALCULATE),
        parallel: bool | None = None,
        strict: bool = False,
        think: bool = False,
    ) -> Reply:
        """The reply to a request that the vendor accepted."""
        key = repr((history, choice, tools, parallel, strict, think))
        messages = self.protocol.write([Text("user", history)]) if isinstance(history, str) else history
        while key not in self._sent:
            # A hosted model may think unseen, or have a thinking budget that must fit under the cap.
            restraints = {} if think and self._vendor.hosted else self._restraints
            settings = replace(self._settings, tool_choice=choice, parallel=parallel is not False, strict=strict)
            settings = replace(settings, thinking=think or settings.thinking, extra_body=restraints)
            request = build_request(settings, self._vendor, tools, with_system(messages, self.protocol, SYSTEM))
            if parallel is None:  # a vendor that refuses this field should fail only the checks that are about it
                request.body.pop("parallel_tool_calls", None)
            reply = await self._client.step(request, self._conversation)
            refused = [name for name in restraints if reply.status in REFUSALS and name in (reply.error or "")]
            if refused:
                self._restraints = {name: value for name, value in restraints.items() if name not in refused}
            elif restraints and reply.finish in CUT_SHORT and self.thought(reply):
                self._restraints = {}  # thinking needs room, and can go round in circles at temperature 0
            else:
                self._sent[key] = reply, self._conversation.exchanges[-1]
        reply = self._sent[key][0]
        if reply.status in REFUSALS:
            raise _Refused(reply.error)
        if reply.error and reply.finish not in CUT_SHORT:
            raise _Unclear(f"HTTP {reply.status}: {reply.error}" if reply.status not in (None, 200) else reply.error)
        return reply

    @property
    def _cap_field(self) -> str:
        chat = "max_completion_tokens" if self._vendor.kind == "openai" else "max_tokens"
        return {"chat": chat, "responses": "max_output_tokens", "anthropic": "max_tokens"}[self.protocol.name]

    def thought(self, reply: Reply) -> bool:
        return any(isinstance(part, Thought) for message in reply.messages for part in self.protocol.read(message))

    async def history(self, answered: bool) -> list[Json]:
        """A prompt and the model's own calls (or ours, if it made none), with or without their results."""
        reply, write = await self.send(NEEDS_TOOL), self.protocol.write
        made = reply.messages if reply.calls else write([self._call])
        results = [Result(call.id, RESULT) for call in reply.calls or [self._call]]
        return [*write([Text("user", NEEDS_TOOL)]), *made, *write(results if answered else [])]

    async def fragments(self, reply: Reply) -> int:
        """In how many events the first call's arguments grew. Network chunks may join or split events."""
        exchange = next(exchange for sent, exchange in self._sent.values() if sent is reply)
        fold, states = fold_for(exchange), set()
        take = fold.event

        def watch(data: Json) -> None:
            take(data)
            parts = [part for message in fold.messages() for part in self.protocol.read(message)]
            text = next((part.arguments for part in parts if isinstance(part, Call)), "")
            states.add("".join(text.split()))

        async def chunks() -> AsyncIterator[str]:
            for chunk in exchange.chunks:
                yield chunk.text

        fold.event = watch  # type: ignore[method-assign]
        await read_reply(chunks(), fold)
        return len(states - {"", "{}"})


async def _control(sending: Awaitable[Reply]) -> Reply:
    try:
        return await sending
    except _Unclear as error:
        raise _Unclear(f"its control request failed: {error}") from None


def _calls(reply: Reply) -> list[str]:
    """The tools that a reply calls. An empty list means that the model chose words."""
    if not reply.calls and reply.finish in CUT_SHORT:
        raise _Unclear(f"the token limit cut the reply short: {_quote(reply)}")
    if not reply.calls and not reply.text.strip():
        raise _Unclear("the reply holds neither text nor a call")
    return [call.name for call in reply.calls]


def _quote(reply: Reply) -> str:
    return f'"{shorten(reply.text, 80)}"'


async def _round_trip(trial: _Trial) -> Finding:
    try:
        first = await trial.send(NEEDS_TOOL)
    except _Refused:
        await _control(trial.send(NEEDS_NONE, tools=()))  # some vendors answer a bad key or model with 400
        raise
    if not _calls(first):
        return "inconclusive", f"the model made no call: {_quote(first)}"
    second = await trial.send(await trial.history(answered=True))
    if TEMPERATURE in second.text:
        return "obeyed", f"called {first.calls[0].name}, then answered from the result"
    if _calls(second):
        return "inconclusive", "the result was accepted, but the model called again"
    return "inconclusive", f"the result was accepted, but the answer does not quote it: {_quote(second)}"


async def _auto(trial: _Trial) -> Finding:
    if not _calls(await trial.send(NEEDS_TOOL)):
        return "inconclusive", "the model made no call, even when asked for one"
    if called := _calls(await trial.send(NEEDS_NONE)):
        return "inconclusive", f"the model called {called[0]} even for a greeting"
    return "obeyed", "called a tool for the weather, and none for a greeting"


async def _none(trial: _Trial) -> Finding:
    reply = await trial.send(NEEDS_TOOL, "none")
    if reply.calls or not reply.text.strip() or reply.error:
        return "ignored", f"still called {_calls(reply)[0]}"
    if not (await trial.send(NEEDS_TOOL)).calls:
        return "inconclusive", "no call, but the model makes none under auto either"
    if "get_weather" in reply.text and any(mark in reply.text for mark in "{<"):
        return "obeyed", f"no call, but one leaked into the text: {_quote(reply)}"
    return "obeyed", "no call, where auto made one"


async def _required(trial: _Trial) -> Finding:
    reply = await trial.send(NEEDS_NONE, "required")
    if not _calls(reply):
        return "ignored", f"answered in words: {_quote(reply)}"
    if _calls(await _control(trial.send(NEEDS_NONE))):
        return "inconclusive", "called a tool, but the model does so under auto too"
    return "obeyed", f"called {reply.calls[0].name} for a greeting, where auto did not"


async def _named(trial: _Trial) -> Finding:
    called = _calls(await trial.send(NEEDS_TOOL, "calculate"))
    if set(called) != {"calculate"}:
        return "ignored", f"told to call calculate, it called {', '.join(dict.fromkeys(called)) or 'nothing'}"
    if "calculate" in _calls(await trial.send(NEEDS_TOOL)):
        return "inconclusive", "called calculate, but the model does so under auto too"
    return "obeyed", "called calculate for a question about the weather"


async def _parallel_on(trial: _Trial) -> Finding:
    count = len(_calls(await trial.send(NEEDS_TWO, parallel=True)))
    if count < 2:
        return "inconclusive", f"{counted(count, 'call')} for two cities, which the model is free to choose"
    return "obeyed", f"{count} calls in one reply"


async def _parallel_off(trial: _Trial) -> Finding:
    count = len(_calls(await trial.send(NEEDS_TWO, parallel=False)))
    if count > 1:
        return "ignored", f"still {count} calls in one reply"
    free = len(_calls(await _control(trial.send(NEEDS_TWO, parallel=True))))
    if count == 0 or free < 2:
        return "inconclusive", f"{counted(count, 'call')}, and {free} with parallel on"
    return "obeyed", f"1 call, where parallel on gave {free}"


async def _streamed_arguments(trial: _Trial) -> Finding:
    reply = await trial.send(NEEDS_TOOL)
    if not _calls(reply):
        return "inconclusive", "the model made no call"
    count = await trial.fragments(reply)
    return ("obeyed", f"came in {count} fragments") if count > 1 else ("ignored", "came whole, in one piece")


async def _strict(trial: _Trial) -> Finding:
    def fault(reply: Reply) -> str | None:
        if not _calls(reply):
            raise _Unclear(f"the model made no call: {_quote(reply)}")
        broken = (call.arguments for call in reply.calls if violation(schema, parse_object(call.arguments)))
        return next(broken, None)

    schema = ORDER["parameters"]
    for colour in ("green", "yellow"):  # twice, because a model often keeps to an enum of its own accord
        prompt = BREAKS_SCHEMA.format(colour)
        if (wrong := fault(await trial.send(prompt, tools=(ORDER,), strict=True))) is not None:
            return "ignored", f"the schema allows red or blue, and it sent {shorten(wrong, 80)}"
        if fault(await _control(trial.send(prompt, tools=(ORDER,)))) is None:
            return "inconclusive", "the arguments fit the schema, but they do without strict too"
    return "obeyed", "the arguments fit the schema, which they broke without strict"


async def _thinking_forced(trial: _Trial) -> Finding:
    try:
        reply = await trial.send(NEEDS_NONE, "required", think=True)
    except _Refused:
        await _control(trial.send(NEEDS_NONE, think=True))
        raise
    called = _calls(reply)
    if not trial.thought(reply):
        return "inconclusive", "accepted, but the reply shows no reasoning"
    if not called:
        return "ignored", f"thought, then answered in words: {_quote(reply)}"
    if _calls(await _control(trial.send(NEEDS_NONE, think=True))):
        return "inconclusive", "thought and called, but the model does so under auto too"
    return "obeyed", f"thought, then called {called[0]}"


async def _broken(trial: _Trial, history: list[Json], what: str) -> Finding:
    try:
        await trial.send(history)
    except _Refused:
        await _control(trial.send(await trial.history(answered=True)))
        raise
    return "ignored", f"accepted {what}"


async def _missing_result(trial: _Trial) -> Finding:
    history = [*await trial.history(answered=False), *trial.protocol.write([Text("user", NEEDS_NONE)])]
    return await _broken(trial, history, "a call that has no result")


async def _orphan_result(trial: _Trial) -> Finding:
    parts: list[Part] = [Text("user", NEEDS_TOOL), Text("assistant", "One moment."), Result(new_call_id(), RESULT)]
    return await _broken(trial, trial.protocol.write(parts), "a result that answers no call")


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    run: Callable[[_Trial], Awaitable[Finding]]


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


async def probe(session: Session, conversation: Conversation) -> AsyncIterator[Verdict]:
    """One verdict for each of CHECKS, in order. The exchanges go to `conversation`; the session is left alone."""
    trial = _Trial(session, conversation, *await session.client.reach(session.settings, session.supervisor))
    for check in CHECKS:
        try:
            finding = await check.run(trial) if check is CHECKS[0] or await _reachable(trial) else _NOT_TRIED
        except _Unclear as error:
            finding = "refused" if isinstance(error, _Refused) else "inconclusive", str(error)
        yield Verdict(check.name, check.title, *finding)


_NOT_TRIED: Finding = "inconclusive", "not tried: the plainest request with tools failed"


async def _reachable(trial: _Trial) -> bool:
    """That request is the control for every refusal."""
    try:
        await trial.send(NEEDS_TOOL)
    except _Unclear:
        return False
    return True
