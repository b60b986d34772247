"""Adapting a history to a vendor: with what it requires, and nothing that it rejects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, dicts_in, parse_object
from ..protocols.parts import Text, new_call_id, plain
from ..protocols.protocol import Protocol, ReasoningForm
from ..protocols.reply import Reply
from .vendor import Traits

STANDARD_FIELDS = ("role", "content", "tool_calls", "name", "refusal", "audio", "function_call")
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's value for foreign calls


@dataclass
class Adapted:
    messages: list[Json] = field(default_factory=list)
    """Those that needed no change are the same objects."""
    changes: list[Phrase] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """New call ids, by the old."""

    def changed(self, how: Phrase) -> None:
        if how not in self.changes:
            self.changes.append(how)


def adapt_history(messages: Sequence[Json], protocol: Protocol, traits: Traits) -> Adapted:
    adapted, used = Adapted(), set[str]()
    own_pattern = protocol.pairing.id_pattern
    after_result = False
    for message in messages:
        for call in protocol.raw_calls(message):
            adapted.renamed.pop(call.id, None)
            if not re.fullmatch(own_pattern or traits.call_id, call.id) or (own_pattern and call.id in used):
                adapted.renamed[call.id] = new_call_id()
                adapted.changed(phrase("history.ids-replaced"))
            used.add(call.id)
        new = protocol.with_ids(message, adapted.renamed) if adapted.renamed else message
        if "unparsable-arguments" in traits.refuses and (mended := protocol.with_parsable_arguments(new)) != new:
            new = mended
            adapted.changed(phrase("history.arguments-replaced"))
        if protocol.reasoning is ReasoningForm.FIELD and protocol.author(message) == "assistant":
            new = _adapt_reasoning(new, traits, adapted)
        if "user-after-result" in traits.refuses and after_result and message.get("role") == "user":
            adapted.messages += protocol.write([Text("assistant", "(interrupted)")])
            adapted.changed(phrase("history.placeholder-reply"))
        adapted.messages.append(message if new == message else new)
        after_result = bool(protocol.raw_results(message))
    return adapted


def adapt_reply(reply: Reply, protocol: Protocol, traits: Traits) -> Reply:
    """The reply as this vendor takes it back. Its calls keep the arguments that the model wrote."""
    adapted = adapt_history(reply.messages, protocol, traits)
    if not adapted.changes:
        return reply
    calls = [replace(call, id=adapted.renamed.get(call.id, call.id)) for call in reply.calls]
    unparsed = {call.id: call.arguments for call in calls if parse_object(call.arguments) is None}
    return replace(reply, messages=adapted.messages, calls=calls, unparsed=unparsed, adaptations=adapted.changes)


def _adapt_reasoning(message: Json, traits: Traits, adapted: Adapted) -> Json:
    if traits.echo is None:
        return message
    new = {key: value for key, value in message.items() if key in STANDARD_FIELDS or key in traits.echo}
    dropped: list[Words] = [key for key in message if key not in new]
    parts = dicts_in(new.get("content"))
    if "thinking" not in traits.echo and any(part.get("type") == "thinking" for part in parts):
        new["content"] = plain([part for part in parts if part.get("type") != "thinking"] or "")
        dropped.append(phrase("history.thinking-parts"))
    if calls := dicts_in(new.get("tool_calls")):
        if "extra_content" not in traits.echo and any("extra_content" in call for call in calls):
            calls = [{key: value for key, value in call.items() if key != "extra_content"} for call in calls]
            dropped.append(phrase("history.signatures"))
        if traits.needs_signature and "extra_content" not in calls[0]:
            calls = [calls[0] | {"extra_content": NO_SIGNATURE}, *calls[1:]]
            adapted.changed(phrase("history.signature-added"))
        new["tool_calls"] = calls
    if traits.needs_reasoning and not new.get("reasoning_content"):
        new["reasoning_content"] = message.get("reasoning") or " "
        adapted.changed(phrase("history.reasoning-added"))
    for what in dropped:
        adapted.changed(phrase("history.left-out", what=what))
    return new
