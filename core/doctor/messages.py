"""A history as the doctor reads it. Unlike `Protocol.read`, this keeps values as they are, wrong types included."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ..protocols.parts import plain


@dataclass(eq=False, slots=True)
class CallAt:
    index: int
    id: str
    name: str
    arguments: object
    wire: Json

    @property
    def free_text(self) -> bool:
        """OpenAI's custom tools take any text, not JSON."""
        return self.wire.get("type") in ("custom", "custom_tool_call")


@dataclass(eq=False, slots=True)
class ResultAt:
    index: int
    id: str
    content: object
    wire: Json


@dataclass(eq=False, slots=True)
class Step:
    """One message."""

    index: int
    message: Json
    role: str
    """For an item of Responses, which may have none: assistant if the model wrote it, tool if it is a result."""
    calls: list[CallAt] = field(default_factory=list)
    results: list[ResultAt] = field(default_factory=list)

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and not self.results


def read_steps(messages: Sequence[object], protocol: str, start: int = 0) -> list[Step]:
    return [read_step(index, messages[index], protocol) for index in range(start, len(messages))]


def read_step(index: int, given: object, protocol: str) -> Step:
    message = as_dict(given)
    step = Step(index, message, as_str(message.get("role")))

    def call(wire: Json, id_key: str, named: Json, arguments_key: str) -> None:
        step.calls.append(
            CallAt(index, plain(wire.get(id_key)), as_str(named.get("name")), named.get(arguments_key), wire)
        )

    def result(wire: Json, id_key: str, content_key: str) -> None:
        step.results.append(ResultAt(index, plain(wire.get(id_key)), wire.get(content_key), wire))

    if protocol == "anthropic":
        for block in dicts_in(message.get("content")):
            if block.get("type") == "tool_use" and step.role == "assistant":
                call(block, "id", block, "input")
            elif block.get("type") == "tool_result":
                result(block, "tool_use_id", "content")
    elif protocol == "responses":
        kind = as_str(message.get("type"))
        if kind in ("function_call", "custom_tool_call"):
            call(message, "call_id", message, "arguments")
        elif kind in ("function_call_output", "custom_tool_call_output"):
            result(message, "call_id", "output")
        if not step.role:
            step.role = "tool" if kind.endswith("_output") else "assistant"
    elif step.role == "tool":
        result(message, "tool_call_id", "content")
    elif step.role == "assistant":
        for entry in dicts_in(message.get("tool_calls")):
            call(entry, "id", as_dict(entry.get("function", entry.get("custom"))), "arguments")
    return step
