"""Building one request from the toggles. Wherever it departs from them, a note says what was sent and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from ...base.jsontext import Json, as_dict, merge
from ...tools.schemas.validate import strict_schema
from ..conversation.settings import Settings
from ..protocols import PROTOCOLS
from ..protocols.protocol import MODES, Offer, Protocol
from .vendor import Traits, Vendor

# Where a body can switch thinking: the path to the field, its "on" value, its "off" value.
THINKING_SWITCHES: list[tuple[tuple[str, ...], object, object]] = [
    (("thinking", "type"), "enabled", "disabled"),
    (("enable_thinking",), True, False),
    (("chat_template_kwargs", "enable_thinking"), True, False),
    (("reasoning_effort",), "medium", "none"),
    (("reasoning", "effort"), "medium", "none"),
    (("reasoning", "enabled"), True, False),
]


@dataclass(frozen=True)
class Request:
    vendor: Vendor
    protocol: Protocol
    url: str
    body: Json
    notes: list[str] = field(default_factory=list)
    adapted: bool = False
    """Whether it was changed to avoid a known conflict, so that sending it unchanged can be offered."""


def endpoint(base: str, path: str) -> str:
    parts = urlsplit(base)
    return parts._replace(path=parts.path.rstrip("/") + path).geturl()


def thinking_in(body: Json) -> tuple[bool, Json, Json] | None:
    """If `body` switches thinking: which way, and the fields for on and for off in its spelling."""
    for (*outer, key), on, off in THINKING_SWITCHES:
        holder = as_dict(body.get(outer[0])) if outer else body
        if key in holder:
            spelled: list[Json] = [{outer[0]: {key: value}} if outer else {key: value} for value in (on, off)]
            return holder[key] != off, spelled[0], spelled[1]
    return None


def build_request(
    settings: Settings, vendor: Vendor, definitions: Sequence[Json], messages: Sequence[Json], mid_turn: bool = False
) -> Request:
    """`messages` must already be in the protocol's shape; in Chat Completions that includes the system prompt."""
    protocol = PROTOCOLS[settings.protocol]
    traits = vendor.traits(settings.model, protocol.name)
    extra = merge(vendor.extra_body, settings.extra_body)
    plan = _Plan(
        settings, vendor, traits, Offer(definitions, settings.tool_choice, settings.parallel), settings.thinking
    )
    if in_extra := thinking_in(extra):
        plan.traits = replace(traits, thinks=in_extra[0], think_on=in_extra[1], think_off=in_extra[2])
    plan.settle_choice(mid_turn)
    if settings.adapt and definitions:
        plan.avoid_conflicts()
    thinking = plan.thinking_fields()
    plan.warn()

    base = vendor.url
    if settings.strict and plan.offer.definitions:
        strict = [d | {"parameters": strict_schema(d["parameters"]), "strict": True} for d in plan.offer.definitions]
        plan.offer = replace(plan.offer, definitions=strict)
        if traits.strict_path and not base.endswith(traits.strict_path):
            base = endpoint(base.removesuffix("/v1"), traits.strict_path)
            plan.notes.append(f"{vendor.title} serves strict schemas under {traits.strict_path}")

    body: Json = {"model": settings.model}
    if protocol.system_field and settings.system:
        body[protocol.system_field] = settings.system
    body[protocol.array] = list(messages)
    if plan.offer.definitions:
        body |= protocol.write_offer(plan.offer)
    body |= protocol.required_fields() | {"stream": True}
    if protocol.name == "chat" and "stream_options" not in traits.refuses and extra.get("stream", True):
        body["stream_options"] = {"include_usage": True}
    # The toggles took their first state from the extra body, and now speak for it.
    owned = ("model", protocol.array, "tools", "tool_choice", "parallel_tool_calls")
    plan.notes += [f"the extra body's {key} is left out: the chat sets it" for key in owned[:3] if key in extra]
    body = merge(merge(body, traits.body), {key: value for key, value in extra.items() if key not in owned})
    if not in_extra:
        body = merge(body, thinking)
    elif plan.thinking not in (None, in_extra[0]):
        body = body | thinking if "thinking" in thinking else merge(body, thinking)  # "disabled" takes no budget
    return Request(vendor, protocol, endpoint(base, protocol.path), body, plan.notes, plan.adapted)


@dataclass
class _Plan:
    settings: Settings
    vendor: Vendor
    traits: Traits
    offer: Offer
    thinking: bool | None
    notes: list[str] = field(default_factory=list)
    adapted: bool = False

    @property
    def kind(self) -> str:
        return self.offer.choice if self.offer.choice in MODES else "named"

    def _adapt(self, note: str) -> None:
        self.notes.append(f"{self.vendor.title} {note}")
        self.adapted = True

    def settle_choice(self, mid_turn: bool) -> None:
        choice = self.offer.choice
        if not self.offer.definitions:
            self.notes.append("no tool is switched on, so tools, tool_choice and the parallel toggle are left out")
        elif self.kind == "named" and all(d["name"] != choice for d in self.offer.definitions):
            self.notes.append(f"tool_choice names {choice}, which is not switched on, so auto is sent")
            choice = "auto"
        elif self.kind in ("required", "named") and mid_turn:
            self.notes.append(
                f"tool_choice is back to auto: {choice} held for the turn's first request, or it would never end"
            )
            choice = "auto"
        self.offer = replace(self.offer, choice=choice)

    def avoid_conflicts(self) -> None:
        traits, refused = self.traits, set(self.traits.refuses)
        thinks = traits.thinks if self.thinking is None or not traits.think_off else self.thinking
        if thinks and (clash := {self.kind, "tools"} & set(traits.refuses_when_thinking)):
            what = "tools on Chat Completions" if "tools" in clash else "a forced tool_choice"
            if traits.think_off:
                self._adapt(f"refuses {what} while thinking, so thinking is off for this request")
                self.thinking = False
            elif "tools" in clash:
                self.notes.append(f"{self.settings.model} refuses {what}; /protocol responses works")
            else:
                refused |= set(traits.refuses_when_thinking)
        if self.kind == "named" and "named" in refused:
            only = [d for d in self.offer.definitions if d["name"] == self.offer.choice]
            choice = "auto" if "required" in refused else "required"
            self._adapt(f"does not take a named tool_choice, so only {self.offer.choice} is offered, with {choice}")
            self.offer = replace(self.offer, definitions=only, choice=choice)
        elif self.kind in refused:
            self._adapt(f"refuses tool_choice {self.kind} on this model, so auto is sent")
            self.offer = replace(self.offer, choice="auto")
        if "parallel" in refused:
            self._adapt("has no parallel_tool_calls field; the toggle only decides how calls run here")
            self.offer = replace(self.offer, parallel=None)

    def thinking_fields(self) -> Json:
        if self.thinking is None:
            return {}
        fields = self.traits.think_on if self.thinking else self.traits.think_off
        if not fields and self.thinking != self.traits.thinks:
            self.notes.append(
                f"{self.settings.model} has no switch to turn thinking {'on' if self.thinking else 'off'}"
            )
        return fields

    def warn(self) -> None:
        if self.settings.protocol not in self.traits.protocols:
            self.notes.append(f"{self.vendor.title} is not known to serve {PROTOCOLS[self.settings.protocol].title}")
        if not self.offer.definitions:
            return
        if self.settings.protocol == "anthropic" and self.kind == "none" and not self.settings.parallel:
            self.notes.append("tool_choice none has no place for the parallel toggle")
        asked = {self.kind: f"tool_choice {self.offer.choice}"}
        asked |= {} if self.settings.parallel else {"parallel": "parallel off"}
        asked |= {"strict": "strict"} if self.settings.strict else {}
        self.notes += [f"{self.vendor.title} is known to ignore {asked[k]}" for k in asked if k in self.traits.ignores]
