"""OpenAI Chat Completions, which nearly every vendor speaks."""

from collections.abc import Collection, Sequence

from ...base.jsontext import Json, as_dict, as_str, dicts_in
from .chat_stream import ChatFold
from .parts import Call, Other, Part, Result, Text, Thought, plain, read_content, read_result
from .protocol import MODES, Fold, Offer, Protocol, present, read_openai_offer

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")


class Chat(Protocol):
    name = "chat"
    title = "Chat Completions"
    path = "/chat/completions"
    finish_field = "finish_reason"

    def read(self, message: Json) -> list[Part]:
        role = as_str(message.get("role"))
        if role == "tool":
            return [read_result(message.get("tool_call_id"), message.get("content"))]
        parts: list[Part] = []
        details = dicts_in(message.get("reasoning_details"))
        thought = as_str(message.get("reasoning_content") or message.get("reasoning"))
        if thought.strip() or details:
            parts.append(Thought(thought or "".join(as_str(d.get("text") or d.get("summary")) for d in details)))
        parts += read_content(role, message.get("content") or message.get("refusal"))
        for call in dicts_in(message.get("tool_calls")):
            function = as_dict(call.get("function", call.get("custom")))
            arguments = function.get("arguments", function.get("input"))
            parts.append(Call(plain(call.get("id")), plain(function.get("name")), plain(arguments)))
            if "extra_content" in call:
                parts.append(Other("thought signature"))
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

    def fold(self, tool_names: Collection[str] = ()) -> Fold:
        return ChatFold(self, tool_names)
