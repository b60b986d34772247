"""OpenAI Responses: the history is a flat list of items, and each call and result is an item of its own."""

from collections.abc import Collection, Sequence

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps
from .parts import Call, Other, Part, Result, Text, Thought, plain, read_content, read_result
from .protocol import MODES, Fold, Offer, Protocol, error_words, extend, joined, present, read_openai_offer

# event: the item type that it belongs to, the list in that item that grows, and the type of the list's entries
TEXT_DELTAS = {
    "output_text.delta": ("message", "content", "output_text"),
    "reasoning_text.delta": ("reasoning", "content", "reasoning_text"),
    "reasoning_summary_text.delta": ("reasoning", "summary", "summary_text"),
}


class Responses(Protocol):
    name = "responses"
    title = "OpenAI Responses"
    path = "/responses"
    array = "input"
    system_field = "instructions"
    finish_field = "status"

    def read(self, message: Json) -> list[Part]:
        match message.get("type", "message"):
            case "message":
                return read_content(as_str(message.get("role")), message.get("content"))
            case "function_call":
                return [Call(*(plain(message.get(key)) for key in ("call_id", "name", "arguments")))]
            case "function_call_output":
                return [read_result(message.get("call_id"), message.get("output"))]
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

    def fold(self, tool_names: Collection[str] = ()) -> Fold:
        return ResponsesFold(self, tool_names)

    def required_fields(self) -> Json:
        return {"store": False}


class ResponsesFold(Fold):
    def __init__(self, protocol: Protocol, tool_names: Collection[str] = ()) -> None:
        super().__init__(protocol, tool_names)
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
        self.reply.finish = as_str(reason) or as_str(data.get("status")) or None
        self.ended = "output" in data
        self.count(data.get("usage"))
        if data.get("status") == "failed":
            self.reply.error = error_words(data.get("error")) or "The vendor reported that the response failed."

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
                self.repaired("arguments came as JSON rather than as a string, and were serialised")
                call["arguments"] = dumps(call["arguments"])
            elif not as_str(call.get("arguments")).strip() and self.reply.finish != "max_output_tokens":
                self.repaired("empty arguments were read as {}")
                call["arguments"] = "{}"
        while self.items and self.items[-1]["type"] == "reasoning":
            self.repaired("a reasoning item with nothing after it was left out, since it would be refused")
            self.items.pop()
