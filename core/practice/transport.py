"""The practice vendor's server: it takes HTTP requests and gives HTTP responses, with no socket."""

import asyncio
from collections.abc import AsyncIterator, Sequence

import httpx2

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, encode, parse_object
from ...tools.lint import estimate_tokens
from ..protocols import PROTOCOLS
from ..protocols.parts import Call, Part, Text, Thought, plain
from ..protocols.protocol import Protocol
from . import streams
from .refusals import Refusal, check
from .rules import decide

PACE = 1.0
"""Scales every wait. At 0 a reply comes at once."""

MODEL = "rules"
FIRST_WAIT, EVENT_GAP, STREAM_SECONDS = 0.25, 0.035, 0.75


class PracticeTransport(httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        path = request.url.path
        if request.method == "GET" and path.endswith("/models"):
            return _json(200, {"object": "list", "data": [{"id": MODEL, "object": "model", "owned_by": "toolglass"}]})
        protocol = next((p for p in PROTOCOLS.values() if path.endswith(p.path)), None)
        if protocol is None or request.method != "POST":
            return _json(404, Refusal(f"Invalid URL ({request.method} {path})").body("chat"))
        body = parse_object((await request.aread()).decode(errors="replace"))
        await asyncio.sleep(FIRST_WAIT * PACE)
        try:
            if body is None:
                raise Refusal("We could not parse the JSON body of your request.")
            if protocol.name == "responses" and isinstance(body.get("input"), str):
                body["input"] = [{"role": "user", "content": body["input"]}]
            check(protocol, body, _thinks(body))
        except Refusal as refusal:
            return _json(400, refusal.body(protocol.name))
        whole, events = streams.WRITERS[protocol.name](_draft(protocol, body))
        if body.get("stream") is not True:
            return _json(200, whole)
        frames = [streams.frame(event) for event in events]
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, stream=_Paced(frames))


def _thinks(body: Json) -> bool:
    effort = body.get("reasoning_effort") or as_dict(body.get("reasoning")).get("effort")
    return effort not in (None, "none") or as_dict(body.get("thinking")).get("type") in ("enabled", "adaptive")


def _draft(protocol: Protocol, body: Json) -> streams.Draft:
    history: list[Part] = [Text("system", plain(body.get(protocol.system_field or "")))]
    history += [part for message in dicts_in(body[protocol.history_field]) for part in protocol.read(message)]
    offer, thinks = protocol.read_offer(body), _thinks(body)
    plan = decide(history, offer)
    calls = [Call(streams.call_id(protocol.name, thinks), *call) for call in plan.calls]
    thought = plan.thought if thinks else ""
    return streams.Draft(
        model=as_str(body.get("model")) or MODEL,
        thought=thought,
        text=plan.text,
        calls=calls,
        tokens_in=_tokens(history, dumps(offer.definitions)),
        tokens_out=_tokens([Thought(thought), Text("assistant", plan.text), *calls]),
        streams_usage=as_dict(body.get("stream_options")).get("include_usage") is True,
    )


def _tokens(parts: Sequence[Part], more: str = "") -> int:
    texts = [getattr(part, key, "") for part in parts for key in ("text", "name", "arguments", "content")]
    return estimate_tokens({"text": " ".join([*texts, more])})


def _json(status: int, body: Json) -> httpx2.Response:
    return httpx2.Response(status, headers={"content-type": "application/json"}, stream=_Paced([encode(body)]))


class _Paced(httpx2.AsyncByteStream):
    def __init__(self, frames: list[bytes]) -> None:
        self._frames = frames

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for frame in self._frames:
            await asyncio.sleep(min(EVENT_GAP, STREAM_SECONDS / len(self._frames)) * PACE)
            yield frame
