"""Reading the toggles that a request body spells out, in any vendor's way."""

from ...base.jsontext import Json, as_dict
from ..conversation.settings import SettingValues
from ..protocols import PROTOCOLS

# Where a body can switch thinking: the path to the field, its "on" value, its "off" value.
THINKING_SWITCHES: list[tuple[tuple[str, ...], object, object]] = [
    (("thinking", "type"), "enabled", "disabled"),
    (("enable_thinking",), True, False),
    (("chat_template_kwargs", "enable_thinking"), True, False),
    (("reasoning_effort",), "medium", "none"),
    (("reasoning", "effort"), "medium", "none"),
    (("reasoning", "enabled"), True, False),
]


def thinking_in(body: Json) -> tuple[bool, Json, Json] | None:
    """If `body` switches thinking: which way, and the fields for on and for off in its spelling."""
    for (*outer, key), on, off in THINKING_SWITCHES:
        holder = as_dict(body.get(outer[0])) if outer else body
        if key in holder:
            spelled: list[Json] = [{outer[0]: {key: value}} if outer else {key: value} for value in (on, off)]
            return holder[key] != off, spelled[0], spelled[1]
    return None


def toggles_in(body: Json, protocol: str) -> SettingValues:
    """The settings that a request body, or part of one, spells out."""
    offer, thinking = PROTOCOLS[protocol].read_offer(body), thinking_in(body)
    found = {"tool_choice": offer.choice, "parallel": offer.parallel, "thinking": thinking[0] if thinking else None}
    return {name: value for name, value in found.items() if value is not None}
