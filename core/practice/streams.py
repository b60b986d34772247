"""One reply in each protocol's own shapes: as a whole document, and as the events that stream it."""

import base64
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from ...base.jsontext import Json, encode, parse_object
from ..protocols.parts import Call, new_call_id

Written = tuple[Json, list[Json | None]]
"""The whole reply, and its events. None is Chat Completions' closing [DONE]."""

# How the id of a call made while thinking begins. Each protocol has its own, because converting a history drops the
# reasoning and keeps the ids, and that is nobody's mistake.
THINKING_IDS = {"chat": "call_t_", "responses": "call_r_", "anthropic": "toolu_t_"}
MAX_FRAGMENTS = 80


@dataclass(frozen=True)
class Draft:
    model: str
    thought: str
    text: str
    calls: list[Call]
    tokens_in: int
    tokens_out: int
    streams_usage: bool
    """Chat Completions streams its usage only when asked."""


def call_id(protocol: str, thinking: bool) -> str:
    usual = "toolu_" if protocol == "anthropic" else "call_"
    return (THINKING_IDS[protocol] if thinking else usual) + new_call_id()


def frame(event: Json | None) -> bytes:
    if event is None:
        return b"data: [DONE]\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "").encode() + b"data: " + encode(event) + b"\n\n"


def _fragments(text: str) -> list[str]:
    size = max(4 if text.isascii() else 3, len(text) // MAX_FRAGMENTS + 1)
    return [text[at : at + size] for at in range(0, len(text), size)]


def _seal(thought: str) -> str:
    """Stands in for a signature, or for encrypted reasoning."""
    return base64.b64encode(hashlib.sha256(encode(thought)).digest()).decode()


def _chat(draft: Draft) -> Written:
    message: Json = {"role": "assistant", "content": draft.text or None}
    deltas: list[Json] = [{"role": "assistant", "content": "" if draft.text else None}]
    if draft.thought:
        message["reasoning_content"] = draft.thought
    deltas += [{"reasoning_content": piece} for piece in _fragments(draft.thought)]
    deltas += [{"content": piece} for piece in _fragments(draft.text)]
    for index, call in enumerate(draft.calls):
        opening: Json = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}}
        pieces = [opening, *({"function": {"arguments": piece}} for piece in _fragments(call.arguments))]
        deltas += [{"tool_calls": [{"index": index} | piece]} for piece in pieces]
        function = {"name": call.name, "arguments": call.arguments}
        message.setdefault("tool_calls", []).append(opening | {"function": function})
    finish = "tool_calls" if draft.calls else "stop"
    usage = {
        "prompt_tokens": draft.tokens_in,
        "completion_tokens": draft.tokens_out,
        "total_tokens": draft.tokens_in + draft.tokens_out,
    }
    head: Json = {
        "id": f"chatcmpl-{new_call_id()}",
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": draft.model,
    }
    events: list[Json | None] = [
        head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else finish}]}
        for delta in [*deltas, {}]
    ]
    if draft.streams_usage:
        events.append(head | {"choices": [], "usage": usage})
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, [*events, None]


def _responses(draft: Draft) -> Written:
    output: list[Json] = []
    events: list[tuple[str, Json]] = []

    def add(prefix: str, opening: Json, final: Json, steps: list[tuple[str, Json]]) -> None:
        item_id, place = f"{prefix}_{new_call_id()}", {"output_index": len(output)}
        output.append({"id": item_id} | opening | final)
        events.append(("output_item.added", place | {"item": {"id": item_id} | opening}))
        events.extend((kind, {"item_id": item_id} | place | fields) for kind, fields in steps)
        events.append(("output_item.done", place | {"item": output[-1]}))

    def text_steps(part_kind: str, text_kind: str, part: Json, place: Json, extra: Json) -> list[tuple[str, Json]]:
        return [
            (f"{part_kind}.added", place | {"part": part | {"text": ""}}),
            *((f"{text_kind}.delta", place | {"delta": piece} | extra) for piece in _fragments(part["text"])),
            (f"{text_kind}.done", place | {"text": part["text"]} | extra),
            (f"{part_kind}.done", place | {"part": part}),
        ]

    if draft.thought:
        part: Json = {"type": "summary_text", "text": draft.thought}
        steps = text_steps("reasoning_summary_part", "reasoning_summary_text", part, {"summary_index": 0}, {})
        sealed = {"summary": [part], "encrypted_content": _seal(draft.thought)}
        add("rs", {"type": "reasoning", "summary": []}, sealed, steps)
    if draft.text:
        part = {"type": "output_text", "text": draft.text, "annotations": []}
        steps = text_steps("content_part", "output_text", part, {"content_index": 0}, {"logprobs": []})
        opening: Json = {"type": "message", "status": "in_progress", "role": "assistant", "content": []}
        add("msg", opening, {"status": "completed", "content": [part]}, steps)
    for call in draft.calls:
        steps = [("function_call_arguments.delta", {"delta": piece}) for piece in _fragments(call.arguments)]
        steps.append(("function_call_arguments.done", {"name": call.name, "arguments": call.arguments}))
        opening = {"type": "function_call", "status": "in_progress", "call_id": call.id, "name": call.name}
        add("fc", opening | {"arguments": ""}, {"status": "completed", "arguments": call.arguments}, steps)
    begun: Json = {
        "id": f"resp_{new_call_id()}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "in_progress",
        "model": draft.model,
        "output": [],
    }
    usage = _usage(draft) | {"total_tokens": draft.tokens_in + draft.tokens_out}
    whole = begun | {"status": "completed", "output": output, "usage": usage}
    events = [("created", {"response": begun}), ("in_progress", {"response": begun}), *events]
    events.append(("completed", {"response": whole}))
    return whole, [{"type": f"response.{kind}", "sequence_number": n} | rest for n, (kind, rest) in enumerate(events)]


def _anthropic(draft: Draft) -> Written:
    blocks: list[Json] = []
    events: list[Json | None] = []

    def add(opening: Json, final: Json, deltas: list[Json]) -> None:
        index = len(blocks)
        blocks.append(opening | final)
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events.extend({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", "index": index})

    if draft.thought:
        signature = {"signature": _seal(draft.thought)}
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _fragments(draft.thought)]
        deltas.append({"type": "signature_delta"} | signature)
        add({"type": "thinking", "thinking": "", "signature": ""}, {"thinking": draft.thought} | signature, deltas)
    if draft.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _fragments(draft.text)]
        add({"type": "text", "text": ""}, {"text": draft.text}, deltas)
    for call in draft.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *_fragments(call.arguments)]]
        opening = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        add(opening, {"input": parse_object(call.arguments) or {}}, deltas)
    stop = {"stop_reason": "tool_use" if draft.calls else "end_turn", "stop_sequence": None}
    head: Json = {"id": f"msg_{new_call_id()}", "type": "message", "role": "assistant", "model": draft.model}
    begun: Json = head | {"content": []} | dict.fromkeys(stop) | {"usage": _usage(draft) | {"output_tokens": 1}}
    return head | {"content": blocks} | stop | {"usage": _usage(draft)}, [
        {"type": "message_start", "message": begun},
        *events,
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": draft.tokens_out}},
        {"type": "message_stop"},
    ]


def _usage(draft: Draft) -> Json:
    return {"input_tokens": draft.tokens_in, "output_tokens": draft.tokens_out}


WRITERS: dict[str, Callable[[Draft], Written]] = {"chat": _chat, "responses": _responses, "anthropic": _anthropic}
