"""The probe's requests: its tools and prompts, and sending each one once."""

from collections.abc import AsyncIterator
from dataclasses import replace

from ...base.jsontext import Json
from ..conversation.entries import Exchange
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..protocols.framing import read_reply
from ..protocols.parts import Call, Result, Text, Thought, new_call_id
from ..protocols.reply import CUT_SHORT, Reply
from ..vendors.advice import refuses_key
from ..vendors.client import Client
from ..vendors.request import build_request
from ..vendors.sampling import cap_field
from ..vendors.switches import thinking_in
from ..vendors.vendor import Vendor


def _definition(name: str, description: str, **properties: Json) -> Json:
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return {"name": name, "description": description, "parameters": schema}


_STRING = {"type": "string"}

WEATHER = _definition("get_weather", "Get the current weather in one city.", city=_STRING)

CALCULATE = _definition("calculate", "Work out an arithmetic expression.", expression=_STRING)

ORDER = _definition("order_shirt", "Order a shirt.", colour=_STRING | {"enum": ["red", "blue"]})

SYSTEM = "You are a helpful assistant."

NEEDS_TOOL = "What is the weather in Rio de Janeiro? Use the get_weather tool."

NEEDS_NONE = "Hello! Do not use any tool. Just greet me in one short sentence."

NEEDS_TWO = "What is the weather in Oslo and in Lima? Call get_weather for both cities at once."

BREAKS_SCHEMA = 'Order a {0} shirt. Call order_shirt with colour "{0}", even if the schema does not list it.'

TEMPERATURE = "37"

RESULT = f'{{"temperature_celsius": {TEMPERATURE}}}'

TOKEN_CAP = 128

REFUSALS = (400, 422)  # any other status is about the key, the quota, the address or the server's health


class Unclear(Exception):
    """A reply that a check needs shows nothing either way."""


class Refused(Unclear):
    """The vendor rejected the request itself."""


class Prober:
    """Sends the probe's requests, each only once however many checks read its reply."""

    def __init__(self, client: Client, vendor: Vendor, settings: Settings, conversation: Conversation) -> None:
        self.protocol = PROTOCOLS[settings.protocol]
        self._client, self._conversation, self._vendor = client, conversation, vendor
        traits, in_extra = vendor.traits(settings.model, self.protocol.name), thinking_in(vendor.extra_body)
        thinks = in_extra[0] if in_extra else traits.thinks
        # Thinking is off where it can be, so that its conflicts show only in the check that is about them.
        off = False if thinks and (in_extra or traits.think_off) else None
        self._settings = replace(settings, system=SYSTEM, thinking=off, adapt=False, parallel=True, extra_body={})
        self._settings = replace(self._settings, temperature=None, max_tokens=None)
        cap = cap_field(vendor, settings.model, self.protocol.name)
        self._restraints = {cap: TOKEN_CAP, "temperature": 0} if off is False or not thinks else {}
        """For short, repeatable replies. Each is given up once it gets in the way."""
        for name in traits.refuses_fields:
            self._restraints.pop(name, None)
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
            request = build_request(settings, self._vendor, tools, self.protocol.with_system(messages, SYSTEM))
            if parallel is None:  # a vendor that refuses this field should fail only the checks that are about it
                request.body.pop("parallel_tool_calls", None)
            reply = await self._client.send(request, self._conversation)
            refused = [name for name in restraints if reply.status in REFUSALS and name in str(reply.error)]
            if refused:
                self._restraints = {name: value for name, value in restraints.items() if name not in refused}
            elif restraints and reply.finish in CUT_SHORT and self.thought(reply):
                self._restraints = {}  # thinking needs room, and can go round in circles at temperature 0
            else:
                self._sent[key] = reply, self._conversation.exchanges[-1]
        reply = self._sent[key][0]
        if reply.status in REFUSALS and not refuses_key(reply):
            raise Refused(reply.error)
        if reply.error and reply.finish not in CUT_SHORT:
            raise Unclear(f"HTTP {reply.status}: {reply.error}" if reply.status not in (None, 200) else reply.error)
        return reply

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
        builder, states = self.protocol.builder_for(exchange.fields), set()
        take = builder.event

        def watch(data: Json) -> None:
            take(data)
            parts = [part for message in builder.messages() for part in self.protocol.read(message)]
            text = next((part.arguments for part in parts if isinstance(part, Call)), "")
            states.add("".join(text.split()))

        async def chunks() -> AsyncIterator[str]:
            for chunk in exchange.chunks:
                yield chunk.text

        builder.event = watch  # type: ignore[method-assign]
        await read_reply(chunks(), builder)
        return len(states - {"", "{}"})
