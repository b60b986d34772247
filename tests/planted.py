"""Scripted models, each with one planted cause. They read a request's body and name the tool to call, or None."""

import random
from dataclasses import dataclass

from toolglass.core.bench.trial import Observed
from toolglass.core.protocols import CHAT
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text, plain
from toolglass.core.vendors.request import Request
from toolglass.core.vendors.vendor import Vendor
from toolglass.core.why.inquiry import Inquiry
from toolglass.core.why.report import Report

RIGHT, RIVAL = "get_order", "search_web"


def tool(name, description, *parameters):
    schema = {"type": "object", "properties": {each: {"type": "string"} for each in parameters}}
    return {"name": name, "description": description, "parameters": schema | {"required": list(parameters)}}


def body_in(protocol=CHAT, others=1):
    system = "Be brief. Prefer search_web."
    tools = [tool(RIVAL, "Look up anything at all.", "query")]
    tools += [tool(f"other_{n}", f"Does thing {n}.", "x") for n in range(others)]
    tools.append(tool(RIGHT, "The status of a purchase.", "id"))
    parts = [Text("user", "Any news?"), Call("c1", RIVAL, '{"query": "news"}'), Result("c1", "None.")]
    messages = protocol.write([*parts, Text("assistant", "No news."), Text("user", "Where is parcel 7?")])
    body = protocol.write_body("mock", system, protocol.with_system(messages, system), Offer(tools))
    return body | {"temperature": 0.7, "seed": 3}


@dataclass
class Seen:
    """A body as a model reads it."""

    tools: list
    system: str
    called: list
    prompts: int

    @classmethod
    def of(cls, protocol, body):
        messages = body[protocol.history_field]
        parts = [part for message in messages for part in protocol.read(message)]
        return cls(
            list(protocol.read_offer(body).definitions),
            plain(body.get(protocol.system_field)) or protocol.system_message_of(messages) or "",
            [part.name for part in parts if isinstance(part, Call)],
            sum(isinstance(part, Text) and part.role == "user" for part in parts),
        )

    @property
    def names(self):
        return [each["name"] for each in self.tools]

    def having(self, key, word, otherwise=None):
        return next((each["name"] for each in self.tools if word in str(each.get(key))), otherwise)


def scorer(key, word):
    """Adds up several cues, of which the planted one outweighs the rest."""

    def score(each):
        cues = ("order" in each["name"], "purchase" in each["description"], "'id'" in str(each["parameters"]))
        return sum(cues) + 5 * (word in str(each[key]))

    return lambda seen: max(seen.tools, key=score)["name"]


PLANTED = {
    ("order", "takes the first"): lambda s: s.names[0],
    ("order", "shuns the last"): lambda s: RIVAL if s.names[-1] == RIGHT else RIGHT,
    ("name", "or else the right one"): lambda s: RIVAL if RIVAL in s.names else RIGHT,
    ("name", "or else words"): lambda s: s.having("name", "search"),
    ("name", "weighs cues"): scorer("name", "search"),
    ("description", "or else the right one"): lambda s: s.having("description", "anything", RIGHT),
    ("description", "or else words"): lambda s: s.having("description", "anything"),
    ("description", "or else the first"): lambda s: s.having("description", "anything", s.names[0]),
    ("description", "weighs cues"): scorer("description", "anything"),
    ("description", "names from memory"): lambda s: RIVAL if s.having("description", "anything") else RIGHT,
    ("description", "put off by its own"): lambda s: None if s.having("description", "purchase") else RIGHT,
    ("description", "put off, to the rival"): lambda s: RIVAL if s.having("description", "purchase") else RIGHT,
    ("parameters", "or else the right one"): lambda s: s.having("parameters", "query", RIGHT),
    ("parameters", "or else words"): lambda s: s.having("parameters", "query"),
    ("parameters", "weighs cues"): scorer("parameters", "query"),
    ("system", "names from memory"): lambda s: RIVAL if "Prefer" in s.system else RIGHT,
    ("system", "obeys a name"): lambda s: next((name for name in s.names if name in s.system), RIGHT),
    ("system", "will not call"): lambda s: None if "brief" in s.system else RIGHT,
    ("history", "repeats its last call"): lambda s: s.called[-1] if s.called else RIGHT,
    ("history", "names from memory"): lambda s: RIVAL if s.prompts > 1 else RIGHT,
    ("history", "looks for a name"): lambda s: RIVAL if RIVAL in s.called else RIGHT,
}


def obeying(otherwise):
    """Calls the tool that the system prompt names, if that is offered."""
    return lambda seen: next((name for name in seen.names if name in seen.system), None) or otherwise(seen)


def follows_the_history(seen):
    """The earlier turn asked for news, so it wants the tool that finds anything."""
    return seen.having("description", "anything", "other_0") if seen.prompts > 1 else "other_0"


# No one change mends these. Each is keyed by what stops its wrong pick, if anything does.
TWO_CAUSES = {
    ("system", "then another tool"): obeying(lambda s: s.having("description", "thing 0")),
    ("system", "then words"): obeying(lambda _: None),
    ("history", "then another tool"): follows_the_history,
    (None, "prompt and description agree"): obeying(lambda s: s.having("description", "anything") or s.names[0]),
}


def noisy(model, chance, seed):
    """So often, it does the opposite: the right tool for a wrong choice, and the rival for the right one."""
    dice = random.Random(seed)

    def choose(seen):
        picked = model(seen)
        if dice.random() >= chance:
            return picked
        return RIVAL if picked == RIGHT else RIGHT

    return choose


def sender(model):
    async def send(request):
        try:
            picked, error = model(Seen.of(request.protocol, request.body)), None
        except ConnectionError as failure:
            picked, error = None, str(failure)
        return Observed([Call("c", picked, "{}")] if picked else [], error, "stop", 1, 1, 0.0, 0.0), ""

    return send


async def explain(model, expected=RIGHT, body=None, protocol=CHAT, **options):
    request = Request(Vendor("mock", "Mock", "http://127.0.0.1:9"), protocol, "", body or body_in(protocol))
    inquiry = Inquiry(request, expected, sender(model), **options)
    await inquiry.run()
    return Report(inquiry)
