"""Building one assistant message from a Chat Completions stream."""

from collections.abc import Callable, Collection

from ...base.catalogue import phrase
from ...base.jsontext import Json, as_dict, dicts_in
from .chat_calls import CallFragments
from .parts import Part, plain
from .reply import CUT_SHORT, ReplyBuilder, extend, joined

STREAMED_TEXT = ("content", "reasoning_content", "reasoning", "refusal")


class ChatReplyBuilder(ReplyBuilder):
    def __init__(self, read: Callable[[Json], list[Part]], tool_names: Collection[str] = ()) -> None:
        super().__init__(read, tool_names)
        self.message: Json = {"role": "assistant", "content": None}
        self.calls = CallFragments(tool_names, self.repaired)
        self.started = False

    def event(self, data: Json) -> None:
        usage = data.get("usage") or as_dict(data.get("x_groq")).get("usage")
        for choice in dicts_in(data.get("choices")):
            if choice.get("index"):
                continue  # with n > 1, the conversation goes on from the first choice
            # Some gateways send the whole message in place of a delta, or again after the deltas.
            self._take(as_dict(choice.get("delta") or (not self.started and choice.get("message"))))
            usage = usage or choice.get("usage")  # Kimi
            self.stopped(choice.get("finish_reason"), choice.get("native_finish_reason"))  # the second is OpenRouter's
        if usage:
            self.count(usage, "prompt_tokens", "completion_tokens")

    def whole(self, data: Json) -> None:
        for choice in dicts_in(data.get("choices"))[:1]:
            message = as_dict(choice.get("message"))
            calls = [call | {"index": at} for at, call in enumerate(dicts_in(message.get("tool_calls")))]
            self.event(data | {"choices": [choice | {"delta": message | {"tool_calls": calls}}]})
            self.ended = True

    def _take(self, delta: Json) -> None:
        for key, value in delta.items():
            if value is None or key == "role":
                continue
            self.started = True
            if key == "content" and (isinstance(value, list) or type(self.message["content"]) is list):
                self._take_parts(value)
            elif key in STREAMED_TEXT:
                extend(self.message, key, value)
            elif key == "tool_calls":
                for fragment in dicts_in(value if isinstance(value, list) else [value]):
                    self.calls.take(fragment)
            elif key == "reasoning_details":
                self._take_details(dicts_in(value))
            elif value != []:
                self.message[key] = value

    def _take_parts(self, value: object) -> None:
        """Mistral streams `content` as typed parts, mixed with bare strings, and wants the parts back."""
        if type(self.message["content"]) is not list:
            earlier, self.message["content"] = joined(self.message["content"]), []
            self._take_parts(earlier)
        parts = self.message["content"]
        for part in dicts_in([{"type": "text", "text": value}] if value and isinstance(value, str) else value):
            kind = part.get("type")
            if kind not in ("text", "thinking"):
                parts.append(part)
                continue
            if not parts or parts[-1].get("type") != kind:
                parts.append(part | {kind: "" if kind == "text" else [{"type": "text", "text": ""}]})
            extend(parts[-1] if kind == "text" else parts[-1]["thinking"][0], "text", plain(part.get(kind) or ""))

    def _take_details(self, fragments: list[Json]) -> None:
        """OpenRouter splits each reasoning block over many chunks, and refuses the pieces unless merged."""
        for fragment in fragments:
            blocks = self.message.setdefault("reasoning_details", [])
            same = (b for b in reversed(blocks) if all(b.get(key) == fragment.get(key) for key in ("index", "type")))
            block = None if "data" in fragment else next(same, None)  # an encrypted block always comes whole
            if block is None:
                blocks.append(block := {})
            for key, value in fragment.items():
                if key in ("text", "summary"):
                    extend(block, key, value)
                elif value or key not in block:
                    block[key] = value

    def messages(self) -> list[Json]:
        if not self.started:
            return []
        calls = [slot.wire() for slot in self.calls.slots]
        return [joined(self.message | {"tool_calls": calls} if calls else self.message)]

    def mend(self) -> None:
        self.calls.mend(cut_short=self.reply.finish in CUT_SHORT)
        self.mend_ids([slot.fields for slot in self.calls.slots], "id")
        if self.calls.slots and self.reply.finish == "stop":
            self.repaired(phrase("repair.stop-with-calls"))
        if not self.calls.slots and self.message["content"] is None:
            self.message["content"] = ""  # null is refused when there are no calls
