"""Fields and messages that some vendor refuses. Each rule yields the details of every place that breaks it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ..protocols.offer import MODES
from ..protocols.protocol import Protocol
from ..vendors.refusals import Refusal
from ..vendors.switches import thinking_in
from ..vendors.vendor import Traits
from .messages import Examined

# What a response says about its message, beside the role and content.
REPLY_FIELDS = ("id", "type", "model", "usage", "stop_reason", "stop_sequence", "stop_details", "container")


@dataclass(frozen=True)
class Subject:
    """A request, as one vendor would take it."""

    body: Json
    protocol: Protocol
    entries: Sequence[Examined]
    traits: Traits

    @property
    def switch(self) -> bool | None:
        """Which way the request switches thinking, if it does."""
        found = thinking_in({key: value for key, value in self.body.items() if value is not None})
        return found[0] if found else None

    @property
    def thinks_by_default(self) -> bool:
        return self.switch is None and self.traits.thinks

    @property
    def budget(self) -> int | None:
        budget = as_dict(self.body.get("thinking")).get("budget_tokens")
        return budget if isinstance(budget, int) else None

    def choice_among(self, kinds: Sequence[str]) -> list[Json]:
        choice = self.protocol.read_offer({"tool_choice": self.body.get("tool_choice")}).choice
        return [{"choice": choice}] if choice and (choice if choice in MODES else "named") in kinds else []


def _too_many_tools(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if (count := len(dicts_in(request.body.get("tools")))) > refusal.limit:
        yield {"count": count, "limit": refusal.limit}


def _empty_tools(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.body.get("tools") == []:
        yield {}


def _needs_tools(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.body.get("tools") is None and not request.body.get("functions"):
        yield from ({"field": name} for name in refusal.names if request.body.get(name) is not None)


def _needs_stream(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.body.get("stream_options") and not request.body.get("stream"):
        yield {}


def _null_choice(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.body.get("tool_choice", "") is None:
        yield {}


def _field(request: Subject, refusal: Refusal) -> Iterator[Json]:
    names = (*refusal.names, *request.traits.refuses_fields)
    return ({"field": name} for name in names if request.body.get(name) is not None)


def _choice(request: Subject, refusal: Refusal) -> Iterator[Json]:
    yield from request.choice_among(request.traits.refuses)


def _forced_while_thinking(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.switch:
        yield from request.choice_among(request.traits.refuses_when_thinking)


def _forced_by_default_thinking(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.thinks_by_default:
        yield from request.choice_among(request.traits.refuses_when_thinking)


def _tools_while_thinking(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.switch and request.body.get("tools") and "tools" in request.traits.refuses_when_thinking:
        yield {}


def _tools_by_default_thinking(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.thinks_by_default and request.body.get("tools") and "tools" in request.traits.refuses_when_thinking:
        yield {}


def _budget_low(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if request.budget is not None and request.budget < refusal.limit:
        yield {"budget": request.budget, "limit": refusal.limit}


def _budget_high(request: Subject, refusal: Refusal) -> Iterator[Json]:
    cap = request.body.get(request.protocol.token_cap_field)
    if request.budget is not None and isinstance(cap, int) and request.budget >= cap:
        yield {"budget": request.budget, "cap": cap}


def _no_token_cap(request: Subject, refusal: Refusal) -> Iterator[Json]:
    field = request.protocol.token_cap_field
    if "model" in request.body and request.body.get(field) is None:  # with no model, it is not a whole request
        yield {"field": field}


def _call_type(request: Subject, refusal: Refusal) -> Iterator[Json]:
    for entry in request.entries:
        yield from ({"index": entry.index, "id": call.id} for call in entry.calls if not call.wire.get("type"))


def _reply_fields(request: Subject, refusal: Refusal) -> Iterator[Json]:
    for entry in request.entries:
        if entry.role == "assistant" and (fields := [name for name in REPLY_FIELDS if name in entry.message]):
            yield {"index": entry.index, "fields": ", ".join(fields)}


def _empty_calls(request: Subject, refusal: Refusal) -> Iterator[Json]:
    return ({"index": entry.index} for entry in request.entries if entry.message.get("tool_calls") == [])


def _call_id(request: Subject, refusal: Refusal) -> Iterator[Json]:
    pattern = request.protocol.pairing.id_pattern or request.traits.call_id
    for entry in request.entries:
        for call in entry.calls:
            if call.id and not re.fullmatch(pattern, call.id):
                yield {"index": entry.index, "id": call.id, "pattern": pattern}


def _item_id(request: Subject, refusal: Refusal) -> Iterator[Json]:
    for entry in request.entries:
        item_id = as_str(entry.message.get("id"))
        if item_id and not item_id.startswith("fc") and any(not call.free_text for call in entry.calls):
            yield {"index": entry.index, "id": item_id}


def _lone_reasoning(request: Subject, refusal: Refusal) -> Iterator[Json]:
    stored = request.body.get("store") is not False  # only then can the vendor look up what followed
    for entry, following in zip(request.entries, [*request.entries[1:], None], strict=False):
        if entry.message.get("type") == "reasoning" and as_str(entry.message.get("id")).startswith("rs_"):
            replies = following is not None and following.role == "assistant"
            if not replies or (stored and following is not None and not following.message.get("id")):
                yield {"index": entry.index}


def _call_without_reasoning(request: Subject, refusal: Refusal) -> Iterator[Json]:
    if not (request.switch or request.thinks_by_default) or request.protocol.continues_stored(request.body):
        return
    reasoned = bool(request.entries) and request.entries[0].index > 0  # it may be in the part already examined
    for entry in request.entries:
        if entry.is_prompt:
            reasoned = False
        elif entry.message.get("type") == "reasoning" or request.protocol.refers_to_stored(entry.message):
            reasoned = True
        elif entry.calls and not reasoned and as_str(entry.message.get("id")).startswith("fc_"):
            reasoned = True
            yield {"index": entry.index}


def _turn_without_thinking(request: Subject, refusal: Refusal) -> Iterator[Json]:
    prompts = [at for at, entry in enumerate(request.entries) if entry.is_prompt]
    turn = request.entries[prompts[-1] + 1 :] if prompts else []
    if request.budget and request.switch and turn and turn[-1].results:
        blocks = dicts_in(turn[0].message.get("content"))
        if not (blocks and as_str(blocks[0].get("type")).endswith("thinking")):
            yield {"index": turn[0].index}


def is_blank_text(block: object) -> bool:
    return as_dict(block).get("type") == "text" and not as_str(as_dict(block).get("text")).strip()


def _before_prefill(request: Subject) -> Sequence[Examined]:
    """A last assistant message is the start of the reply, and may be empty."""
    entries = request.entries
    return entries[:-1] if entries and entries[-1].role == "assistant" else entries


def _blank_text(request: Subject, refusal: Refusal) -> Iterator[Json]:
    for entry in _before_prefill(request):
        content = entry.message.get("content")
        if as_str(content).isspace() or any(map(is_blank_text, dicts_in(content))):
            yield {"index": entry.index}


def _no_content(request: Subject, refusal: Refusal) -> Iterator[Json]:
    for entry in _before_prefill(request):
        if entry.role in ("user", "assistant") and entry.message.get("content") in ("", []):
            yield {"index": entry.index}


def _empty_reply(request: Subject, refusal: Refusal) -> Iterator[Json]:
    for entry in _before_prefill(request):
        if entry.role == "assistant" and entry.message.get("content") in ("", []) and not entry.calls:
            yield {"index": entry.index}


def _empty_error(request: Subject, refusal: Refusal) -> Iterator[Json]:
    for entry in request.entries:
        for result in entry.results:
            if result.wire.get("is_error") is True and result.content in ("", []):
                yield {"index": entry.index, "id": result.id}


def _developer(request: Subject, refusal: Refusal) -> Iterator[Json]:
    return ({"index": entry.index} for entry in request.entries if entry.role == "developer")


def _user_after_result(request: Subject, refusal: Refusal) -> Iterator[Json]:
    return ({"index": entry.index} for before, entry in pairwise(request.entries) if before.results and entry.is_prompt)


def _reasoning_field(request: Subject, refusal: Refusal) -> Iterator[Json]:
    return ({"index": entry.index} for entry in request.entries if entry.message.get("reasoning_content") is not None)


REQUEST_RULES: dict[str, Callable[[Subject, Refusal], Iterator[Json]]] = {
    "refused-field.too-many-tools": _too_many_tools,
    "refused-field.empty-tools": _empty_tools,
    "refused-field.needs-tools": _needs_tools,
    "refused-field.needs-stream": _needs_stream,
    "refused-field.null-choice": _null_choice,
    "refused-field.field": _field,
    "refused-field.choice": _choice,
    "refused-field.forced-while-thinking": _forced_while_thinking,
    "refused-field.forced-by-default-thinking": _forced_by_default_thinking,
    "refused-field.tools-while-thinking": _tools_while_thinking,
    "refused-field.tools-by-default-thinking": _tools_by_default_thinking,
    "refused-field.budget-low": _budget_low,
    "refused-field.budget-high": _budget_high,
    "refused-field.no-token-cap": _no_token_cap,
    "refused-message.call-type": _call_type,
    "refused-message.reply-fields": _reply_fields,
    "refused-message.empty-calls": _empty_calls,
    "refused-message.call-id": _call_id,
    "refused-message.item-id": _item_id,
    "refused-message.lone-reasoning": _lone_reasoning,
    "refused-message.blank-text": _blank_text,
    "refused-message.no-content": _no_content,
    "refused-message.empty-reply": _empty_reply,
    "refused-message.empty-error": _empty_error,
    "refused-message.developer": _developer,
    "refused-message.user-after-result": _user_after_result,
    "refused-message.reasoning-field": _reasoning_field,
    "missing-reasoning.item-id": _call_without_reasoning,
    "missing-reasoning.opening": _turn_without_thinking,
}
