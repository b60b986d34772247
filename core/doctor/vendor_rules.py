"""Applying the vendors' known refusals to a request: its own vendor's or, if that is unknown, everyone's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...base.catalogue import Phrase
from ...base.jsontext import Json, as_dict, as_str
from ..conversation.records import NoteKind
from ..protocols.protocol import Protocol
from ..vendors.refusals import Refusal, maker_of
from ..vendors.vendor import Traits, Vendor, shipped
from .definitions import functions_in
from .finding import Finding, RefusedBy, Sureness, found
from .messages import Examined
from .request_rules import REQUEST_RULES, Subject
from .schema_rules import SCHEMA_RULES, Function

# The doctor's general finding about a tool, which a vendor's rule says more exactly.
_SUPERSEDES = {
    "refused-schema.strict-optional": "bad-tool-definition.strict",
    "refused-schema.strict-open": "bad-tool-definition.strict",
    "refused-schema.root-type": "bad-tool-definition.not-object-schema",
}


@dataclass(frozen=True)
class VendorRules:
    protocol: Protocol
    vendors: Sequence[Traits]
    known: bool
    """Whether the request is for that very vendor."""

    @classmethod
    def of(cls, protocol: Protocol, traits: Traits | None) -> "VendorRules":
        return cls(protocol, [traits] if traits else [], known=True)

    @classmethod
    def of_everyone(cls, protocol: Protocol, model: str) -> "VendorRules":
        """A vendor's dialect counts only for a model that is named like its own."""
        vendors, maker = [], maker_of(model)
        for name, vendor in shipped().items():
            traits = vendor.traits(model if name == maker else vendor.model, protocol.name)
            if name == vendor.kind and protocol.name in traits.protocols:
                vendors.append(replace(traits, in_view=name == maker))
        return cls(protocol, vendors, known=False)

    def in_tools(self, body: Json) -> list[Finding]:
        return [finding for _, findings in self.by_tool(body) for finding in findings]

    def by_tool(self, body: Json) -> Iterator[tuple[str, list[Finding]]]:
        rules = [(refusal, traits) for refusal, traits in self._refusals() if refusal.rule in SCHEMA_RULES]
        for fields in functions_in(body) if rules else ():
            schema = as_dict(fields.get(self.protocol.definitions.schema_key))
            function = Function(as_str(fields.get("name")), schema, fields.get("strict") is True)
            findings = (
                self._found(refusal, traits, details | {"tool": function.name})
                for refusal, traits in rules
                for details in SCHEMA_RULES[refusal.rule](function, refusal, traits)
            )
            yield function.name, _merged(findings)

    def in_request(self, body: Json, entries: Sequence[Examined] = ()) -> list[Finding]:
        """In the body's fields, and in these of its messages."""
        return _merged(
            self._found(refusal, traits, details)
            for refusal, traits in self._refusals()
            if refusal.rule in REQUEST_RULES
            for details in REQUEST_RULES[refusal.rule](Subject(body, self.protocol, entries, traits), refusal)
        )

    def sharpened(self, findings: Sequence[Finding]) -> list[Finding]:
        """Without general findings that a rule has made exact, and with the vendors named that refuse the others."""
        exact = {(_SUPERSEDES[f.name], f.detail("tool")) for f in findings if f.name in _SUPERSEDES}
        sharp = []
        for finding in findings:
            if finding.refused_by:
                sharp.append(finding)
            elif (finding.name, finding.detail("tool")) not in exact:
                refused = (
                    self._refused(finding, r, traits) for r, traits in self._refusals() if r.rule == finding.name
                )
                sharp += _merged(refused) or [finding]
        return sharp

    def _refusals(self) -> Iterator[tuple[Refusal, Traits]]:
        return ((refusal, traits) for traits in self.vendors for refusal in traits.refusals)

    def _found(self, refusal: Refusal, traits: Traits, details: Json) -> Finding:
        code, _, case = refusal.rule.partition(".")
        index = details.pop("index", None)
        return self._refused(found(code, case, index, tolerated=True, **details), refusal, traits)

    def _refused(self, finding: Finding, refusal: Refusal, traits: Traits) -> Finding:
        if not refusal.certain:
            sureness = Sureness.REPORTED
        else:
            sureness = Sureness.CERTAIN if self.known else Sureness.IF_SENT_THERE
        severity = NoteKind.ERROR if sureness is Sureness.CERTAIN else finding.severity
        return replace(finding, severity=severity, refused_by=RefusedBy((traits.vendor,), sureness, refusal.source))


def _merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each fault, which names every vendor that refuses it."""
    merged: dict[Finding, Finding] = {}
    for finding in findings:
        fault = replace(finding, refused_by=None)
        first = merged.setdefault(fault, finding)
        if first.refused_by and finding.refused_by and first is not finding:
            vendors = tuple(dict.fromkeys(first.refused_by.vendors + finding.refused_by.vendors))
            merged[fault] = replace(first, refused_by=replace(first.refused_by, vendors=vendors))
    return list(merged.values())


def tool_warnings(
    tools_as_sent: list[Json], protocol: Protocol, vendor: Vendor | None, model: str
) -> dict[str, list[Phrase]]:
    """Why these tools would be refused, by tool name; "" is for the list as a whole.

    For a vendor whose rules are unknown, the warnings say who would refuse them.
    """
    traits = vendor.traits(model, protocol.name) if vendor else None
    known = traits is not None and traits.has_own_rules
    rules = VendorRules.of(protocol, traits) if known else VendorRules.of_everyone(protocol, model)
    body = {"tools": tools_as_sent}
    whole = [finding for finding in rules.in_request(body) if finding.case == "too-many-tools"]
    by_name = [("", whole), *rules.by_tool(body)]
    return {name: [finding.warning for finding in findings] for name, findings in by_name if findings}
