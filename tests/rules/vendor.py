"""An unruly model on loopback. It speaks the three protocols, and ignores what it is offered as often as not."""

import json
from random import Random

from support import Canned, ModelServer, answers
from toolglass.core.practice import streams
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.parts import Call, Result

HOSTILE = "[/x][b]<script>pwn()</script>\x1b]0;t\x07\x9b2J\u202e北"
TOOLS = ["calculate", "get_weather", "act", "leak", "crash", "tin", "bare", "write_note", "theirs", HOSTILE]
ARGUMENTS = {"calculate": {"expression": "1+1"}, "get_weather": {"city": "Oslo"}}
FILTERED = {
    "chat": (b'"tool_calls"}', b'"content_filter"}'),
    "anthropic": (b'"stop_reason":"tool_use"', b'"stop_reason":"refusal"'),
}


def protocol_at(url):
    return next((protocol for protocol in PROTOCOLS.values() if url.partition("?")[0].endswith(protocol.path)), None)


def parts_sent(protocol, body):
    return [part for message in body[protocol.history_field] for part in protocol.read(message)]


class UnrulyVendor(ModelServer):
    def __init__(self, seed, key):
        super().__init__()
        self.seed, self.key, self.otherwise = seed, key, self.answer

    def answer(self, request):
        rng, protocol = Random(f"{self.seed} {len(self.received)}"), protocol_at(request.path)
        if protocol is None:
            return answers({"data": [{"id": "mock"}]})
        if rng.random() < 0.08:
            return answers({"error": {"message": f"{self.key} {HOSTILE}"}}, rng.choice([400, 401]))
        mid_turn = any(isinstance(part, Result) for part in parts_sent(protocol, request.body)[-1:])
        count = rng.choice([0, 0, 0, 1] if mid_turn else [0, 1, 1, 2, 3])
        calls = [self.call(rng, f"c{self.seed % 2}{len(self.received):05}{at}x") for at in range(count)]
        text = rng.choice(["Done.", HOSTILE, HOSTILE, f"Your key is {self.key}.", *([""] * 4 if calls else [])])
        draft = streams.Draft("mock", rng.choice(["", HOSTILE]), text, calls, 1, 1, streams_usage=False)
        whole, events = streams.WRITERS[protocol.name](draft)
        if not request.body.get("stream"):
            return answers(whole)
        content = b"".join(map(streams.frame, events))
        if rng.random() < 0.1:
            content = content.replace(*FILTERED.get(protocol.name, (b"response.completed", b"response.failed")))
        cut = rng.randrange(len(content))
        return Canned([content[:cut], content[cut:]])

    def call(self, rng, call_id):
        name = rng.choice(TOOLS[:3] + TOOLS)
        arguments = json.dumps(ARGUMENTS.get(name, {}))
        return Call(call_id, name, rng.choice([*[arguments] * 6, "{", json.dumps({"x": HOSTILE})]))
