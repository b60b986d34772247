"""Building one request from the toggles. Wherever it departs from them, a note says what was sent and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, as_dict, merge
from ...base.redaction import Secrets
from ..conversation.settings import Settings
from ..protocols import PROTOCOLS
from ..protocols.offer import MODES, Offer
from ..protocols.protocol import Protocol, ReasoningForm, endpoint
from .sampling import with_sampling
from .strict_limits import strict_definitions
from .switches import thinking_in
from .vendor import Traits, Vendor

STREAMING = ("stream", "stream_options", "tool_stream")
"""The fields that only a streamed request has."""


@dataclass(frozen=True)
class Request:
    vendor: Vendor
    protocol: Protocol
    url: str
    body: Json
    notes: list[Phrase] = field(default_factory=list)
    adapted: bool = False
    """Whether it was changed to avoid a known conflict, so that sending it unchanged can be offered."""


def with_own_secrets(body: Json, vendor: Vendor, secrets: Secrets) -> Json:
    """For sending a recorded body again: in that, the secrets of the vendor's `extra_body` are masked."""

    def restored(recorded: Json, own: Json) -> Json:
        found = dict(recorded)
        for key in own.keys() & recorded.keys():
            if isinstance(own[key], dict) and isinstance(recorded[key], dict):
                found[key] = restored(recorded[key], own[key])
            elif recorded[key] == secrets.hide_in(own[key]) != own[key]:
                found[key] = own[key]
        return found

    return restored(body, vendor.extra_body)


def build_request(
    settings: Settings, vendor: Vendor, definitions: Sequence[Json], messages: Sequence[Json], mid_turn: bool = False
) -> Request:
    """`messages` must already be in the protocol's shape; in Chat Completions that includes the system prompt."""
    protocol = PROTOCOLS[settings.protocol]
    traits = vendor.traits(settings.model, protocol.name)
    extra = with_sampling(merge(vendor.extra_body, settings.extra_body), settings, vendor)
    plan = _Plan(
        settings, vendor, traits, Offer(definitions, settings.tool_choice, settings.parallel), settings.thinking
    )
    if in_extra := thinking_in(extra):
        plan.traits = replace(traits, thinks=in_extra[0], think_on=in_extra[1], think_off=in_extra[2])
    plan.settle_choice(mid_turn)
    if settings.adapt and definitions:
        plan.avoid_conflicts(mid_turn)
    if settings.adapt:
        plan.fit_thinking_under_cap(extra)
        extra = plan.without_refused(extra)
    thinking = plan.thinking_fields()
    plan.warn()

    base = vendor.url
    if settings.strict and plan.offer.definitions:
        plan.make_strict()
        if traits.strict_path and not base.endswith(traits.strict_path):
            base = endpoint(base.removesuffix("/v1"), traits.strict_path)
            plan.notes.append(phrase("request.strict-path", vendor=vendor.title_words, path=traits.strict_path))

    body = protocol.write_body(settings.model, settings.system, messages, plan.offer)
    if "stream_options" not in traits.refuses and extra.get("stream", True):
        body |= protocol.usage_fields()
    # The toggles took their first state from the extra body, and now speak for it.
    owned = ("model", protocol.history_field, "tools", "tool_choice", "parallel_tool_calls")
    plan.notes += [phrase("request.extra-left-out", key=key) for key in owned[:3] if key in extra]
    body = merge(merge(body, traits.body), {key: value for key, value in extra.items() if key not in owned})
    if not in_extra:
        body = merge(body, thinking)
    elif plan.thinking not in (None, in_extra[0]):
        body = body | thinking if "thinking" in thinking else merge(body, thinking)  # "disabled" takes no budget
    return Request(vendor, protocol, protocol.url(base), body, plan.notes, plan.adapted)


@dataclass
class _Plan:
    settings: Settings
    vendor: Vendor
    traits: Traits
    offer: Offer
    thinking: bool | None
    notes: list[Phrase] = field(default_factory=list)
    adapted: bool = False

    @property
    def kind(self) -> str:
        return self.offer.choice if self.offer.choice in MODES else "named"

    @property
    def thinks(self) -> bool:
        return self.traits.thinks if self.thinking is None or not self.traits.think_off else self.thinking

    def _adapt(self, note: Phrase) -> None:
        self.notes.append(phrase("request.adapted", vendor=self.vendor.title_words, note=note))
        self.adapted = True

    def settle_choice(self, mid_turn: bool) -> None:
        choice = self.offer.choice
        if not self.offer.definitions:
            self.notes.append(phrase("request.no-tools"))
        elif self.kind == "named" and all(d["name"] != choice for d in self.offer.definitions):
            self.notes.append(phrase("request.choice-off", choice=choice))
            choice = "auto"
        elif self.kind in ("required", "named") and mid_turn:
            self.notes.append(phrase("request.choice-held", choice=choice))
            choice = "auto"
        self.offer = replace(self.offer, choice=choice)

    def avoid_conflicts(self, mid_turn: bool) -> None:
        traits, refused = self.traits, set(self.traits.refuses)
        thinks = self.thinks
        if thinks and (clash := {self.kind, "tools"} & set(traits.refuses_when_thinking)):
            what = phrase("request.tools-on-chat" if "tools" in clash else "request.forced-choice")
            if traits.think_off:
                self._adapt(phrase("request.thinking-off", what=what))
                self.thinking = False
            elif "tools" in clash:
                self.notes.append(phrase("request.other-protocol", model=self.settings.model, what=what))
            else:
                refused |= set(traits.refuses_when_thinking)
        elif thinks and mid_turn and traits.think_off and self._began_without_thinking():
            self._adapt(phrase("request.thinking-stays-off"))
            self.thinking = False
        if self.kind == "named" and "named" in refused:
            only = [d for d in self.offer.definitions if d["name"] == self.offer.choice]
            choice = "auto" if "required" in refused else "required"
            self._adapt(phrase("request.narrowed", name=self.offer.choice, choice=choice))
            self.offer = replace(self.offer, definitions=only, choice=choice)
        elif self.kind in refused:
            self._adapt(phrase("request.choice-refused", kind=self.kind))
            self.offer = replace(self.offer, choice="auto")
        if "parallel" in refused:
            self._adapt(phrase("request.no-parallel-field"))
            self.offer = replace(self.offer, parallel=None)

    def _began_without_thinking(self) -> bool:
        """Then the turn's calls have no reasoning beside them. Only a field can be given a placeholder."""
        choice = self.settings.tool_choice
        named = any(definition["name"] == choice for definition in self.offer.definitions)
        clashed = ("named" if named else choice) in self.traits.refuses_when_thinking
        return clashed and PROTOCOLS[self.settings.protocol].reasoning is not ReasoningForm.FIELD

    def fit_thinking_under_cap(self, extra: Json) -> None:
        """A thinking budget counts towards the reply's tokens, and one that leaves none for the reply is refused."""
        budget = as_dict(merge(self.traits.think_on, extra).get("thinking")).get("budget_tokens")
        cap = self.settings.max_tokens
        if self.thinks and self.traits.think_off and cap and isinstance(budget, int) and cap <= budget:
            self._adapt(phrase("request.no-room-to-think", cap=cap, budget=budget))
            self.thinking = False

    def without_refused(self, extra: Json) -> Json:
        if refused := [name for name in extra if name in self.traits.refuses_fields]:
            self._adapt(phrase("request.fields-refused", names=refused))
        if self.thinks and (clashing := [name for name in extra if name in self.traits.refuses_fields_when_thinking]):
            self._adapt(phrase("request.fields-refused-thinking", names=clashing))
            refused += clashing
        return {name: value for name, value in extra.items() if name not in refused}

    def make_strict(self) -> None:
        limits = self.traits.strict_limits if self.settings.adapt else {}
        definitions, departures = strict_definitions(self.offer.definitions, limits)
        self.offer = replace(self.offer, definitions=definitions)
        for departure in departures:
            self._adapt(departure)

    def thinking_fields(self) -> Json:
        if self.thinking is None:
            return {}
        fields = self.traits.think_on if self.thinking else self.traits.think_off
        if not fields and self.thinking != self.traits.thinks:
            self.notes.append(
                phrase("request.no-switch-on" if self.thinking else "request.no-switch-off", model=self.settings.model)
            )
        return fields

    def warn(self) -> None:
        protocol, vendor = PROTOCOLS[self.settings.protocol], self.vendor.title_words
        if protocol.name not in self.traits.protocols:
            self.notes.append(phrase("request.not-served", vendor=vendor, protocol=protocol.title))
        if not self.offer.definitions:
            return
        if self.offer.parallel is False and protocol.read_offer(protocol.write_offer(self.offer)).parallel is None:
            self.notes.append(phrase("request.no-place-for-parallel", choice=self.offer.choice))
        asked: dict[str, Words] = {self.kind: f"tool_choice {self.offer.choice}"}
        if not self.settings.parallel:
            asked["parallel"] = phrase("request.parallel-off")
        if self.settings.strict:
            asked["strict"] = "strict"
        ignored = [what for toggle, what in asked.items() if toggle in self.traits.ignores]
        self.notes += [phrase("request.ignored", vendor=vendor, what=what) for what in ignored]
