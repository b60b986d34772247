"""OpenAI Chat Completions, which nearly every vendor speaks."""

from collections.abc import Collection, Sequence

from ...base.jsontext import Json, as_dict, as_str, dicts_in, parse_object
from .chat_stream import ChatReplyBuilder
from .offer import MODES, Offer, present, read_openai_offer
from .parts import Call, Other, Part, Result, Text, Thought, plain, read_content, read_result
from .protocol import DefinitionRules, Protocol, RawCall, RawResult, ReasoningForm, swapped
from .reply import ReplyBuilder

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")


class Chat(Protocol):
    name = "chat"
    title = "Chat Completions"
    path = "/chat/completions"
    sdk_keywords = ("model", "tools", "tool_choice", "parallel_tool_calls")
    finish_field = "finish_reason"
    part_kinds = "text|refusal|thinking|reference|file|video|input_(audio|video)|(image|audio|video|document)_url"
    result_id_key = "tool_call_id"
    reasoning = ReasoningForm.FIELD
    definitions = DefinitionRules(nested=True)

    def usage_fields(self) -> Json:
        return {"stream_options": {"include_usage": True}}

    def raw_calls(self, message: Json) -> list[RawCall]:
        calls = []
        for call in dicts_in(message.get("tool_calls")):
            function = as_dict(call.get("function", call.get("custom")))
            arguments, free_text = function.get("arguments", function.get("input")), call.get("type") == "custom"
            calls.append(RawCall(plain(call.get("id")), plain(function.get("name")), arguments, call, free_text))
        return calls

    def raw_results(self, message: Json) -> list[RawResult]:
        if message.get("role") != "tool":
            return []
        return [RawResult(plain(message.get("tool_call_id")), message.get("content"), message)]

    def with_parsable_arguments(self, message: Json) -> Json:
        swaps = [
            (call.wire, call.wire | {"function": as_dict(call.wire.get("function")) | {"arguments": "{}"}})
            for call in self.raw_calls(message)
            if not call.free_text and parse_object(plain(call.arguments)) is None
        ]
        return swapped(message, swaps) or message

    def read(self, message: Json) -> list[Part]:
        role = as_str(message.get("role"))
        if results := self.raw_results(message):
            return [read_result(result.id, result.content) for result in results]
        parts: list[Part] = []
        details = dicts_in(message.get("reasoning_details"))
        thought = as_str(message.get("reasoning_content") or message.get("reasoning"))
        if thought.strip() or details:
            parts.append(Thought(thought or "".join(as_str(d.get("text") or d.get("summary")) for d in details)))
        parts += read_content(role, message.get("content") or message.get("refusal"))
        for call in self.raw_calls(message):
            parts.append(Call(call.id, call.name, plain(call.arguments)))
            if "extra_content" in call.wire:
                parts.append(Other("thought_signature"))
        return parts

    def write(self, parts: Sequence[Part]) -> list[Json]:
        messages: list[Json] = []
        for part in parts:
            replying = bool(messages) and messages[-1]["role"] == "assistant"
            match part:
                case Text("assistant", text) if replying:
                    messages[-1]["content"] = "\n\n".join(filter(None, (messages[-1]["content"], text)))
                case Text(role, text):
                    messages.append({"role": role, "content": text})
                case Call(call_id, name, arguments):
                    if not replying:
                        messages.append({"role": "assistant", "content": None})
                    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
                    messages[-1].setdefault("tool_calls", []).append(call)
                case Result(call_id, content):
                    messages.append({"role": "tool", "tool_call_id": call_id, "content": content})
        return messages

    def write_offer(self, offer: Offer) -> Json:
        named = {"type": "function", "function": {"name": offer.choice}}
        return present(
            tools=[{"type": "function", "function": definition} for definition in offer.definitions],
            tool_choice=offer.choice if offer.choice in (None, *MODES) else named,
            parallel_tool_calls=offer.parallel,
        )

    def read_offer(self, body: Json) -> Offer:
        return read_openai_offer(body)

    def without_reasoning(self, message: Json) -> Json | None:
        kept = {key: value for key, value in message.items() if key not in REASONING_FIELDS}
        if isinstance(kept.get("content"), list):
            kept["content"] = [part for part in kept["content"] if as_dict(part).get("type") != "thinking"] or ""
        if calls := dicts_in(kept.get("tool_calls")):
            kept["tool_calls"] = [{k: v for k, v in call.items() if k != "extra_content"} for call in calls]
        return kept

    def reply_builder(self, tool_names: Collection[str] = ()) -> ReplyBuilder:
        return ChatReplyBuilder(self.read, tool_names)
