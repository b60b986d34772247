"""OpenAI Responses: the history is a flat list of items, and each call and result is an item of its own."""

import re
from collections.abc import Callable, Collection, Sequence

from ...base.catalogue import phrase
from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, parse_object
from .offer import MODES, Offer, present, read_openai_offer
from .parts import Call, Other, Part, Result, Text, Thought, plain, read_content, read_result
from .protocol import PairingRules, Protocol, RawCall, RawResult, ReasoningForm
from .reply import AT_TOKEN_CAP, CUT_SHORT, ReplyBuilder, error_words, extend, joined

# event: the item type that it belongs to, the list in that item that grows, and the type of the list's entries
TEXT_DELTAS = {
    "output_text.delta": ("message", "content", "output_text"),
    "reasoning_text.delta": ("reasoning", "content", "reasoning_text"),
    "reasoning_summary_text.delta": ("reasoning", "summary", "summary_text"),
}
ITEM_KINDS = (
    r"message|item_reference|additional_tools|configuration_update|current_time_reminder"
    r"|(reasoning|compaction|mcp|program)\w*|\w+_(call|output)"
)


class Responses(Protocol):
    name = "responses"
    title = "OpenAI Responses"
    path = "/responses"
    history_field = "input"
    system_field = "instructions"
    sdk_keywords = ("model", "instructions", "tools", "tool_choice", "parallel_tool_calls", "store")
    finish_field = "status"
    token_cap_field = "max_output_tokens"
    roles = ("system", "developer", "user", "assistant", "tool")
    part_kinds = r"(input|output)_\w+|refusal|(reasoning|summary)_text"
    call_id_key = result_id_key = "call_id"
    result_content_key = "output"
    reasoning = ReasoningForm.ITEM
    pairing = PairingRules(reply_spans_messages=True, by_id_alone=True)

    def history_in(self, body: Json) -> object:
        given = body.get("input")
        if isinstance(given, list):
            return given
        return [{"role": "user", "content": given}] if given else []

    def continues_stored(self, body: Json) -> bool:
        return bool(body.get("previous_response_id") or body.get("conversation"))

    def refers_to_stored(self, message: Json) -> bool:
        kind = message.get("type")
        return kind in ("item_reference", "compaction") or (kind is None and message.keys() - {"type"} == {"id"})

    def author(self, message: Json) -> str:
        if role := as_str(message.get("role")):
            return role
        return "tool" if as_str(message.get("type")).endswith("_output") else "assistant"

    def unknown_kinds(self, message: Json) -> list[str]:
        if message.get("role") == "tool":  # results are items here
            return ["role: tool"]
        kind = plain(message.get("type", "message" if "role" in message or "id" in message else None))
        return super().unknown_kinds(message) if re.fullmatch(ITEM_KINDS, kind) else [kind]

    def raw_calls(self, message: Json) -> list[RawCall]:
        if message.get("type") not in ("function_call", "custom_tool_call"):
            return []
        free_text = message["type"] == "custom_tool_call"
        arguments = message.get("input" if free_text else "arguments")
        return [RawCall(plain(message.get("call_id")), plain(message.get("name")), arguments, message, free_text)]

    def raw_results(self, message: Json) -> list[RawResult]:
        if message.get("type") not in ("function_call_output", "custom_tool_call_output"):
            return []
        return [RawResult(plain(message.get("call_id")), message.get("output"), message)]

    def with_parsable_arguments(self, message: Json) -> Json:
        calls = self.raw_calls(message)
        broken = any(not call.free_text and parse_object(plain(call.arguments)) is None for call in calls)
        return message | {"arguments": "{}"} if broken else message

    def read(self, message: Json) -> list[Part]:
        if calls := self.raw_calls(message):
            return [Call(call.id, call.name, plain(call.arguments)) for call in calls]
        if results := self.raw_results(message):
            return [read_result(result.id, result.content) for result in results]
        match message.get("type", "message"):
            case "message":
                return read_content(as_str(message.get("role")), message.get("content"))
            case "reasoning":
                entries = dicts_in(message.get("summary")) or dicts_in(message.get("content"))
                return [Thought("\n\n".join(as_str(entry.get("text")) for entry in entries))]
            case kind:
                return [Other(plain(kind))]

    def write(self, parts: Sequence[Part]) -> list[Json]:
        items: list[Json] = []
        for part in parts:
            match part:
                case Text("assistant", text):
                    content = [{"type": "output_text", "text": text}]
                    items.append({"type": "message", "role": "assistant", "content": content})
                case Text(role, text):
                    items.append({"role": role, "content": text})
                case Call(call_id, name, arguments):
                    items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
                case Result(call_id, output):
                    items.append({"type": "function_call_output", "call_id": call_id, "output": output})
        return items

    def write_offer(self, offer: Offer) -> Json:
        return present(
            # Unlike Chat Completions, this API makes a schema strict unless told not to.
            tools=[{"type": "function", **d, "strict": d.get("strict", False)} for d in offer.definitions],
            tool_choice=offer.choice if offer.choice in (None, *MODES) else {"type": "function", "name": offer.choice},
            parallel_tool_calls=offer.parallel,
        )

    def read_offer(self, body: Json) -> Offer:
        return read_openai_offer(body)

    def without_reasoning(self, message: Json) -> Json | None:
        if message.get("type") == "reasoning":
            return None
        # An item that keeps its id is refused without the reasoning item that came before it.
        linked = message.get("type") in ("message", "function_call")
        return {key: value for key, value in message.items() if key != "id"} if linked else message

    def reply_builder(self, tool_names: Collection[str] = ()) -> ReplyBuilder:
        return ResponsesReplyBuilder(self.read, tool_names)

    def required_fields(self) -> Json:
        return {"store": False}


class ResponsesReplyBuilder(ReplyBuilder):
    def __init__(self, read: Callable[[Json], list[Part]], tool_names: Collection[str] = ()) -> None:
        super().__init__(read, tool_names)
        self.items: list[Json] = []
        self._by_key: dict[str, Json] = {}

    def event(self, data: Json) -> None:
        kind = as_str(data.get("type")).removeprefix("response.")
        if kind in ("output_item.added", "output_item.done"):
            given = as_dict(data.get("item"))
            item = self._item(data, given, opens=kind.endswith("added"))
            if kind.endswith("added"):
                item |= given | {key: value for key, value in item.items() if value}
            else:
                self._complete(item, given)
        elif kind in TEXT_DELTAS:
            item_type, key, entry_type = TEXT_DELTAS[kind]
            item = self._item(data, {"type": item_type})
            entries = item[key] = dicts_in(item.get(key))
            position = data.get(f"{key}_index")
            if not entries or (isinstance(position, int) and position >= len(entries)):
                entries.append({"type": entry_type, "text": ""})
            extend(entries[-1], "text", data.get("delta"))
        elif kind == "function_call_arguments.delta":
            extend(self._item(data, {"type": "function_call"}), "arguments", data.get("delta"))
        elif kind == "function_call_arguments.done" and data.get("arguments"):
            self._item(data, {"type": "function_call"})["arguments"] = data["arguments"]
        elif kind in ("completed", "incomplete", "failed"):
            self.whole({"status": kind} | as_dict(data.get("response")))

    def whole(self, data: Json) -> None:
        output = dicts_in(data.get("output"))
        # Streamed items win where they exist: theirs is the encrypted reasoning that must go back.
        if len(output) > len(self.items):
            self.items = output
        elif [item.get("type") for item in output] == [item.get("type") for item in self.items]:
            for item, final in zip(self.items, output, strict=True):
                self._complete(item, {k: v for k, v in final.items() if k != "encrypted_content" or not item.get(k)})
        reason = as_dict(data.get("incomplete_details")).get("reason")
        self.stopped(reason or data.get("status"))
        if any(item.get("type") == "function_call" and item.get("status") == "incomplete" for item in self.items):
            self.stopped("incomplete")
        self.ended = "output" in data
        self.count(data.get("usage"))
        if data.get("status") == "failed":
            self.reply.error = error_words(data.get("error")) or phrase("reply.failed")
            self.reply.error_details = as_dict(data.get("error"))

    def spoils_words(self) -> bool:
        # Here every other ending is a reason for `incomplete`, or a worse status.
        return self.reply.ending not in AT_TOKEN_CAP

    def _complete(self, item: Json, final: Json) -> None:
        item |= {key: value for key, value in final.items() if value or not item.get(key)}

    def _item(self, data: Json, like: Json, opens: bool = False) -> Json:
        """The item that an event is about, found by whichever of its ids and index the server sent."""
        # llama.cpp sends no index and no item id, and its deltas name the call_id instead.
        names = (like.get("id") or data.get("item_id"), data.get("output_index"), like.get("call_id"))
        keys = [repr(name) for name in names if name not in (None, "")]
        known = [self._by_key[key] for key in keys if key in self._by_key] if keys or opens else self.items[-1:]
        for item in known:
            other_call = like.get("call_id") and item.get("call_id") not in (None, "", like["call_id"])
            reopened = opens and item.get("name") and any(self._by_key.get(key) is not item for key in keys)
            if item.get("type") == like.get("type") and not other_call and not reopened:
                break
        else:
            item = {"type": like.get("type")} | ({"role": "assistant"} if like.get("type") == "message" else {})
            self.items.append(item)
        self._by_key |= dict.fromkeys(keys, item)
        return item

    def messages(self) -> list[Json]:
        return [joined(item) for item in self.items]

    def mend(self) -> None:
        self.items = [item for item in self.messages() if item.get("type")]
        calls = [item for item in self.items if item["type"] == "function_call"]
        self.mend_ids(calls, "call_id")
        for call in calls:
            if not isinstance(call.get("arguments") or "", str):
                self.repaired(phrase("repair.arguments-not-string"))
                call["arguments"] = dumps(call["arguments"])
            elif not as_str(call.get("arguments")).strip() and self.reply.finish not in CUT_SHORT:
                self.repaired(phrase("repair.empty-arguments"))
                call["arguments"] = "{}"
        while self.items and self.items[-1]["type"] == "reasoning":
            self.repaired(phrase("repair.lone-reasoning"))
            self.items.pop()
