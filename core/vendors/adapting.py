"""Making a history fit to send: in the right protocol, with what this vendor requires and nothing that it rejects."""

import re
from collections import Counter
from collections.abc import Sequence

from ...base.jsontext import Json, as_dict, dicts_in, parse_object
from ..protocols.parts import Call, Other, Part, Result, Text, Thought, new_call_id, plain
from ..protocols.protocol import Protocol
from .vendor import Traits

ANTHROPIC_ID = r"[A-Za-z0-9_-]+"
STANDARD_FIELDS = ("role", "content", "tool_calls", "name", "refusal", "audio", "function_call")
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's value for foreign calls

Changed = tuple[list[Json], list[str]]
"""A new history, and what was lost or changed on the way to it."""


def convert(messages: Sequence[Json], source: Protocol, target: Protocol) -> Changed:
    """The same conversation in another protocol. The system prompt is the caller's to place."""
    parts = [part for message in messages for part in source.read(message)]
    lost = Counter("reasoning" if isinstance(p, Thought) else p.kind for p in parts if isinstance(p, Thought | Other))
    changes = [f"lost: {kind} (×{count})" for kind, count in lost.items()]
    if source.name == "anthropic" and any(
        block.get("is_error") for m in messages for block in dicts_in(m.get("content"))
    ):
        changes.append("lost: the is_error flag")
    if target.name == "anthropic":
        if any(isinstance(part, Text) and part.role not in ("user", "assistant") for part in parts):
            changes.append("later system messages became user messages")
        if any(isinstance(part, Call) and parse_object(part.arguments) is None for part in parts):
            changes.append("lost: arguments that are not a JSON object, now {}")
    return target.write(parts), changes


def with_system(messages: Sequence[Json], protocol: Protocol, system: str) -> list[Json]:
    """In Chat Completions the system prompt is the first message; in the other protocols it is not a message."""
    if protocol.system_field or system_of(messages, protocol) == system:
        return list(messages)
    rest = messages[1:] if system_of(messages, protocol) is not None else messages
    return [*protocol.write([Text("system", system)] if system else []), *rest]


def system_of(messages: Sequence[Json], protocol: Protocol) -> str | None:
    if messages and not protocol.system_field and messages[0].get("role") in ("system", "developer"):
        return plain(messages[0].get("content"))
    return None


def drop_reasoning(messages: Sequence[Json], protocol: Protocol) -> list[Json]:
    stripped = [(message, protocol.without_reasoning(message)) for message in messages]
    return [old if new == old else new for old, new in stripped if new is not None]


def fit(messages: Sequence[Json], protocol: Protocol, traits: Traits) -> Changed:
    """Unchanged messages stay the same objects."""
    changes: dict[str, None] = {}
    fitted: list[Json] = []
    renamed: dict[str, str] = {}
    used: set[str] = set()
    anthropic = protocol.name == "anthropic"
    previous: list[Part] = []
    for message in messages:
        new, parts = message, protocol.read(message)
        for part in parts:
            if isinstance(part, Call):
                renamed.pop(part.id, None)
                if not re.fullmatch(ANTHROPIC_ID if anthropic else traits.call_id, part.id) or (
                    anthropic and part.id in used
                ):
                    renamed[part.id] = new_call_id()
                    changes["call ids that this vendor would refuse were replaced"] = None
                used.add(part.id)
        if renamed:
            new = rename_ids(new, renamed)
        if "unparsable-arguments" in traits.refuses and (mended := _with_parsable_arguments(new)) != new:
            new, changes["this vendor refuses a history with unparsable arguments, so it holds {} in their place"] = (
                mended,
                None,
            )
        if protocol.name == "chat" and message.get("role") == "assistant":
            new = _fit_reasoning(new, traits, changes)
        after_result = bool(previous) and isinstance(previous[-1], Result)
        if "user-after-result" in traits.refuses and after_result and message.get("role") == "user":
            fitted += protocol.write([Text("assistant", "(interrupted)")])
            changes[
                "this vendor refuses a user message after a tool result, so a placeholder reply was put between"
            ] = None
        fitted.append(message if new == message else new)
        previous = parts
    return fitted, list(changes)


def rename_ids(message: Json, renamed: dict[str, str]) -> Json:
    """The message with call ids replaced, wherever any protocol keeps them."""

    def rename(holder: object, *keys: str) -> object:
        fields = as_dict(holder)
        found = {key: renamed[plain(fields[key])] for key in keys if key in fields and plain(fields[key]) in renamed}
        return fields | found if found else holder

    new = dict(as_dict(rename(message, "tool_call_id", "call_id")))
    for key in ("tool_calls", "content"):
        if isinstance(new.get(key), list):
            new[key] = [rename(entry, "id", "tool_use_id") for entry in new[key]]
    return new


def _with_parsable_arguments(message: Json) -> Json:
    def mend(holder: Json) -> Json:
        return (
            holder if parse_object(plain(holder.get("arguments", "{}"))) is not None else holder | {"arguments": "{}"}
        )

    if calls := dicts_in(message.get("tool_calls")):
        return message | {"tool_calls": [call | {"function": mend(as_dict(call.get("function")))} for call in calls]}
    return mend(message)


def _fit_reasoning(message: Json, traits: Traits, changes: dict[str, None]) -> Json:
    if traits.echo is None:
        return message
    new = {key: value for key, value in message.items() if key in STANDARD_FIELDS or key in traits.echo}
    dropped = [key for key in message if key not in new]
    parts = dicts_in(new.get("content"))
    if "thinking" not in traits.echo and any(part.get("type") == "thinking" for part in parts):
        new["content"] = plain([part for part in parts if part.get("type") != "thinking"] or "")
        dropped.append("thinking parts")
    if calls := dicts_in(new.get("tool_calls")):
        if "extra_content" not in traits.echo and any("extra_content" in call for call in calls):
            calls = [{key: value for key, value in call.items() if key != "extra_content"} for call in calls]
            dropped.append("thought signatures")
        if traits.needs_signature and "extra_content" not in calls[0]:
            calls = [calls[0] | {"extra_content": NO_SIGNATURE}, *calls[1:]]
            changes["this vendor requires a thought signature on a call, so its placeholder was added"] = None
        new["tool_calls"] = calls
    if traits.needs_reasoning and calls and not new.get("reasoning_content"):
        new["reasoning_content"] = message.get("reasoning") or " "
        changes["this vendor requires reasoning_content beside calls, so the field was added"] = None
    changes |= {f"left out, as this vendor does not take it back: {name}": None for name in dropped}
    return new
