"""Anthropic Messages: calls and results are content blocks, and a call's input is an object."""

from collections.abc import Callable, Collection, Sequence

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, parse_object
from .offer import Offer, present
from .parts import Call, Part, Result, Text, plain, read_content, read_result
from .protocol import DefinitionRules, PairingRules, Protocol, RawCall, RawResult, ReasoningForm
from .reply import CUT_SHORT, ReplyBuilder, extend, joined

VERSION = "2026-10-21"
MAX_TOKENS = 16000


class Anthropic(Protocol):
    name = "anthropic"
    title = "Anthropic Messages"
    path = "/messages"
    system_field = "system"
    sdk = "anthropic"
    sdk_keywords = ("model", "system", "tools", "tool_choice", "max_tokens")
    finish_field = "stop_reason"
    roles = ("user", "assistant", "system")
    part_kinds = (
        r"text|image|document|(redacted_)?thinking|(\w+_)?tool_(use|result|reference|addition|removal|listing)"
        "|search_result|container_upload|compaction|fallback"
    )
    result_id_key = "tool_use_id"
    arguments_type = dict
    reasoning = ReasoningForm.BLOCK
    pairing = PairingRules(reply_spans_messages=True, results_in_user_message=True, id_pattern=r"[A-Za-z0-9_-]+")
    definitions = DefinitionRules(
        schema_key="input_schema",
        kind="custom",
        kind_required=False,
        longest_name=128,
        schema_required=True,
        names_unique=True,
        strict_closes_objects=False,
    )

    def raw_calls(self, message: Json) -> list[RawCall]:
        blocks = [block for block in dicts_in(message.get("content")) if block.get("type") == "tool_use"]
        return [RawCall(plain(b.get("id")), plain(b.get("name")), b.get("input"), b) for b in blocks]

    def raw_results(self, message: Json) -> list[RawResult]:
        blocks = [block for block in dicts_in(message.get("content")) if block.get("type") == "tool_result"]
        return [
            RawResult(plain(b.get("tool_use_id")), "" if b.get("content") is None else b["content"], b) for b in blocks
        ]

    def stays_open(self, result: RawResult) -> bool:
        return result.wire.get("status") == "running"

    def lost_in_reading(self, messages: Sequence[Json]) -> list[Phrase]:
        flagged = any(result.wire.get("is_error") for message in messages for result in self.raw_results(message))
        return [phrase("history.lost-is-error")] if flagged else []

    def lost_in_writing(self, parts: Sequence[Part]) -> list[Phrase]:
        lost = []
        if any(isinstance(part, Text) and part.role not in ("user", "assistant") for part in parts):
            lost.append(phrase("history.system-became-user"))
        if any(isinstance(part, Call) and parse_object(part.arguments) is None for part in parts):
            lost.append(phrase("history.lost-arguments"))
        return lost

    def read(self, message: Json) -> list[Part]:
        role, content = as_str(message.get("role")), message.get("content")
        if not isinstance(content, list):
            return read_content(role, content)
        parts: list[Part] = []
        for block in dicts_in(content):
            if block.get("type") == "tool_use":
                arguments = as_str(block.get("partial_json")) or dumps(block.get("input", {}))
                parts.append(Call(plain(block.get("id")), plain(block.get("name")), arguments))
            elif block.get("type") == "tool_result":
                parts.append(read_result(block.get("tool_use_id"), block.get("content"), block.get("is_error") is True))
            else:
                parts += read_content(role, [block])
        return parts

    def write(self, parts: Sequence[Part]) -> list[Json]:
        messages: list[Json] = []
        for part in parts:
            block: Json
            match part:
                case Text("assistant", text) if text.strip():
                    role, block = "assistant", {"type": "text", "text": text}
                case Text(role, text) if text.strip():
                    messages.append({"role": "user", "content": text})
                    continue
                case Call(call_id, name, arguments):
                    role = "assistant"
                    block = {"type": "tool_use", "id": call_id, "name": name, "input": parse_object(arguments) or {}}
                case Result(call_id, content, failed):
                    role, block = "user", {"type": "tool_result", "tool_use_id": call_id, "content": content}
                    block |= {"is_error": True} if failed else {}
                case _:
                    continue
            if messages and messages[-1]["role"] == role and isinstance(messages[-1]["content"], list):
                messages[-1]["content"].append(block)
            else:
                messages.append({"role": role, "content": [block]})
        return messages

    def write_offer(self, offer: Offer) -> Json:
        tools = [{"input_schema" if k == "parameters" else k: v for k, v in d.items()} for d in offer.definitions]
        kind = {None: "auto", "auto": "auto", "none": "none", "required": "any"}.get(offer.choice, "tool")
        choice = present(
            type=kind,
            name=offer.choice if kind == "tool" else None,
            disable_parallel_tool_use=None if kind == "none" or offer.parallel is None else not offer.parallel,
        )
        return {"tools": tools, "tool_choice": choice}

    def read_offer(self, body: Json) -> Offer:
        tools = [tool for tool in dicts_in(body.get("tools")) if tool.get("type") in (None, "custom")]
        choice = as_dict(body.get("tool_choice"))
        kind, serial = as_str(choice.get("type")), choice.get("disable_parallel_tool_use")
        return Offer(
            [{"parameters" if k == "input_schema" else k: v for k, v in tool.items()} for tool in tools],
            {"any": "required", "tool": as_str(choice.get("name"))}.get(kind, kind) or None,
            not serial if isinstance(serial, bool) else None,
        )

    def without_reasoning(self, message: Json) -> Json | None:
        if not isinstance(message.get("content"), list):
            return message
        kept = [b for b in message["content"] if as_dict(b).get("type") not in ("thinking", "redacted_thinking")]
        return message | {"content": kept} if kept else None

    def reply_builder(self, tool_names: Collection[str] = ()) -> ReplyBuilder:
        return AnthropicReplyBuilder(self.read, tool_names)

    def required_fields(self) -> Json:
        return {"max_tokens": MAX_TOKENS}

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": VERSION} | ({"x-api-key": key} if key else {})


class AnthropicReplyBuilder(ReplyBuilder):
    def __init__(self, read: Callable[[Json], list[Part]], tool_names: Collection[str] = ()) -> None:
        super().__init__(read, tool_names)
        self.blocks: list[Json] = []
        self._by_index: dict[str, Json] = {}

    def event(self, data: Json) -> None:
        delta, index = as_dict(data.get("delta")), str(data.get("index"))
        match data.get("type"):
            case "message_start":
                self._count(as_dict(data.get("message")).get("usage"))
            case "content_block_start":
                self._start(index, as_dict(data.get("content_block")))
            case "content_block_delta":
                self._grow(index, delta)
            case "message_delta":
                self._stop(delta)
                self._count(data.get("usage"))
            case "message_stop":
                self.ended = True

    def whole(self, data: Json) -> None:
        self.blocks = dicts_in(data.get("content"))
        self._stop(data)
        self.ended = "content" in data
        self._count(data.get("usage"))

    def _stop(self, holder: Json) -> None:
        self.stopped(holder.get("stop_reason"), as_dict(holder.get("stop_details")).get("explanation"))

    def _count(self, usage: object) -> None:
        counts = as_dict(usage)
        sent = [counts.get(f"{kind}input_tokens") for kind in ("", "cache_read_", "cache_creation_")]
        self.count(counts | {"input_tokens": sum(n for n in sent if isinstance(n, int)) or None})

    def _start(self, index: str, opening: Json) -> Json:
        block = self._by_index.get(index)
        if block is not None and ("type" not in block or (opening.get("id") and opening["id"] == block.get("id"))):
            self.repaired(phrase("repair.late-start"))
            block |= opening | block
        else:
            self.blocks.append(block := dict(opening))
        self._by_index[index] = self._by_index["None"] = block
        return block

    def _grow(self, index: str, delta: Json) -> None:
        block = self._by_index.get(index)
        kind = next((kind for kind in ("text", "thinking") if kind in delta), None)
        if block is None or (kind and block.get("type") != kind):
            self.repaired(phrase("repair.early-delta"))
            block = self._start(index, {"type": kind} if kind else {})
        for key in ("text", "thinking", "signature", "partial_json"):
            extend(block, key, delta.get(key))
        if "citation" in delta:
            block["citations"] = [*dicts_in(block.get("citations")), delta["citation"]]

    def messages(self) -> list[Json]:
        return [{"role": "assistant", "content": joined(self.blocks)}] if self.blocks else []

    def mend(self) -> None:
        # Anthropic refuses an empty text block, although it sometimes streams one.
        self.blocks = [b for b in joined(self.blocks) if b.get("type") != "text" or as_str(b.get("text")).strip()]
        for block in self.blocks:
            block.setdefault("type", "tool_use")  # its start never came, so it has no name, and the reply fails
        self.mend_ids([block for block in self.blocks if block["type"] == "tool_use"], "id")
        for block in self.blocks:
            if "partial_json" not in block and block["type"] != "tool_use":
                continue
            text = as_str(block.pop("partial_json", ""))
            cut_before_input = self.reply.finish in CUT_SHORT and block is self.blocks[-1] and not block.get("input")
            if not text.strip() and not cut_before_input:
                text = plain(block.get("input")) or "{}"
            block["input"] = parse_object(text)
            if block["input"] is None:
                self.repaired(phrase("repair.input-not-object"))
                block["input"], self.reply.unparsed[plain(block.get("id"))] = {}, text
