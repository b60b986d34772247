"""Examining what a file holds: requests, or every exchange of a recording."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from ...base.catalogue import Phrase, phrase, tr
from ...base.jsontext import Json, as_str
from ..conversation.asides import asides_in, rendering
from ..conversation.entries import Exchange, Message
from ..conversation.records import ExchangeOutcome, Origin
from ..conversation.tree import Conversation
from ..protocols import CHAT, PROTOCOLS, protocol_at
from ..protocols.captured.requests import RequestFile, Requests, why_no_request
from ..protocols.protocol import Protocol
from ..protocols.reply import Reply
from ..vendors.vendor import CUSTOM, Traits, Vendor
from .examine import examine_reply, examine_request
from .finding import Finding, found
from .losses import examine_prompt
from .mending import Mended, mend
from .new_findings import NewInExchange, new_in
from .vendor_rules import VendorRules

# Ids as the vendors' own APIs spell them. Elsewhere these models have a slash, a tag or a size in their names.
OWN_IDS = {
    "deepseek": r"deepseek-(chat|reasoner|(v[\d.]+-)?(flash|pro))",
    "kimi": r"kimi-k(2-thinking|2\.\d+|[3-9](\.\d+)?)(-[a-z]+)*",
}
# Most vendors have further endpoints that imitate another's protocol. These have none.
NO_OTHER_PROTOCOLS = ("openai",)


@dataclass
class Report:
    requests: int = 0
    findings: list[tuple[str, Finding]] = field(default_factory=list)
    """Each with words that say where in the file it is, if there is more than one request."""
    protocols: list[str] = field(default_factory=list)
    """The titles of those that a file's requests were read as."""
    unchecked: list[Phrase] = field(default_factory=lambda: [phrase("doctor.unchecked")])


@dataclass(frozen=True)
class Checker:
    vendors: Mapping[str, Vendor]
    vendor: Vendor | None = None
    model: str | None = None
    """`vendor` and `model`, when given, outrank what the file says."""

    def conversations(self, conversations: list[Conversation], only: int | None = None) -> Report:
        report = Report()
        for number, conversation in enumerate(conversations, 1):
            if only in (None, number):
                report.requests += len(conversation.exchanges)
                which = tr("doctor.conversation", number=number) if len(conversations) > 1 else ""
                for exchange, finding in self.recording(conversation):
                    facts = which, tr("doctor.request", number=exchange.number), exchange.record.caller
                    report.findings.append((f"[{', '.join(filter(None, facts))}] ", finding))
        return report

    def requests(self, requests: Requests, path: Path | str) -> Report:
        report = Report(len(requests.found))
        report.protocols = sorted({self._protocol_of(request).title for request in requests.found})
        several = len(requests.found) + len(requests.unreadable) > 1
        placed = []
        for number, request in enumerate(requests.found, 1):
            at = f"[{tr('reading.line', number=request.line)}, {tr('doctor.request', number=number)}] "
            placed += [(request.line, at if several else "", finding) for finding in self.request(request)]
        for line, why in ((each.line, each.why) for each in requests.unreadable):
            placed.append(
                (line, f"[{tr('reading.line', number=line)}] ", found("unreadable", "request", None, why=why))
            )
        report.findings = [(at, finding) for _, at, finding in sorted(placed, key=lambda each: each[0])]
        if requests.foreign and (passed_over := why_no_request(requests, path)):
            report.unchecked.append(passed_over.phrase)
        if any(not (traits and traits.has_own_rules) for traits in map(self._traits_of, requests.found)):
            report.unchecked.append(phrase("doctor.unchecked-vendor"))
        if any(request.body.keys() == {request.protocol.history_field} for request in requests.found):
            report.unchecked.append(phrase("doctor.unchecked-tools"))
        return report

    def request(self, request: RequestFile) -> list[Finding]:
        """If its vendor's rules are unknown, the findings say who would refuse it."""
        protocol, traits = self._protocol_of(request), self._traits_of(request)
        rules = None
        if not (traits and traits.has_own_rules):
            rules = VendorRules.of_everyone(protocol, self.model or as_str(request.body.get("model")))
        findings = examine_request(request.body, protocol, traits, rules)
        if request.url.endswith("/count_tokens"):  # which asks for no reply
            findings = [finding for finding in findings if finding.case != "no-token-cap"]
        return [*self._unserved(protocol, traits, self._vendor_at(request.url)), *findings]

    def _unserved(self, protocol: Protocol, traits: Traits | None, addressed: Vendor | None) -> list[Finding]:
        """If the named vendor is not known to speak the protocol. An address of its own shows that it does."""
        if not self.vendor or not traits or protocol.name in traits.protocols or addressed is self.vendor:
            return []
        certain = self.vendor.name in NO_OTHER_PROTOCOLS
        names = {"protocol": protocol.title, "vendor": traits.vendor, "served": PROTOCOLS[traits.protocols[0]].title}
        return [found("unknown-form", "unserved" if certain else "protocol", None, tolerated=not certain, **names)]

    def mend(self, request: RequestFile) -> Mended:
        request = replace(request, protocol=self._protocol_of(request))
        return mend(request.body, request.protocol, lambda body: self.request(replace(request, body=body)))

    def _protocol_of(self, request: RequestFile) -> Protocol:
        """Plain words look the same in two protocols, and then the vendor's own is meant."""
        history = request.body[request.protocol.history_field]
        plain = not request.body.get("tools") and all(
            message.keys() == {"role", "content"} and message["role"] in ("user", "assistant") for message in history
        )
        if self.vendor and plain and request.protocol is CHAT and not protocol_at(request.url):
            served = self.vendor.traits(self.vendor.model).protocols
            if CHAT.name not in served and PROTOCOLS[served[0]].history_field == CHAT.history_field:
                return PROTOCOLS[served[0]]
        return request.protocol

    def _traits_of(self, request: RequestFile) -> Traits | None:
        return self._traits(request.body, self._protocol_of(request), self._vendor_at(request.url))

    def recording(self, conversation: Conversation) -> Iterator[tuple[Exchange, Finding]]:
        """The findings of every branch, each with the exchange in which it first arose."""
        sent: list[Json] = []
        reported: set[Finding] = set()
        asides = asides_in(conversation)
        for exchange, reply in _replies(conversation).items():
            record, protocol = exchange.record, exchange.protocol
            sent[record.keep :] = record.added
            body = exchange.fields | {protocol.history_field: sent}
            added = new_in(exchange, conversation, lambda _: True)
            traits = self._traits(body, protocol, self._recorded_vendor(exchange))
            findings = added.findings(body, traits, explain=added.refused and _setup_changed(added))
            if rendered := rendering(asides[str(record.id)]):
                findings = [*findings, *examine_prompt(*rendered).findings]
            for finding in (*self._unserved(protocol, traits, self._recorded_vendor(exchange)), *findings):
                if finding not in reported:
                    reported.add(finding)
                    yield exchange, finding
            if reply:
                yield from ((exchange, finding) for finding in examine_reply(body, protocol, reply))

    def _recorded_vendor(self, exchange: Exchange) -> Vendor | None:
        name, url = exchange.record.vendor, exchange.record.url
        if name != CUSTOM and name in self.vendors:
            return self.vendors[name]
        return self._vendor_at(url)  # today's custom vendor need not be the recording's

    def _vendor_at(self, url: str) -> Vendor | None:
        host = url.removeprefix("https://").partition("/")[0]
        for vendor in self.vendors.values() if url.startswith("https://") else ():
            if vendor.hosted and any(fnmatchcase(host, own) for own in (urlsplit(vendor.url).netloc, *vendor.hosts)):
                return vendor
        return None

    def _traits(self, body: Json, protocol: Protocol, recorded: Vendor | None) -> Traits | None:
        model = self.model or as_str(body.get("model"))
        owner = next((self.vendors[name] for name, pattern in OWN_IDS.items() if re.fullmatch(pattern, model)), None)
        vendor = self.vendor or recorded or owner
        return vendor.traits(model or vendor.model, protocol.name) if vendor else None


def _setup_changed(added: NewInExchange) -> bool:
    """Only another vendor, model or switch can make a fault of a message that was already examined."""
    now, before = added.exchange, added.previous
    return before is None or (before.record.vendor, before.fields) != (now.record.vendor, now.fields)


def _replies(conversation: Conversation) -> dict[Exchange, Reply | None]:
    """Each exchange in the order sent, with its reply unless it never came to an end."""
    replies: dict[Exchange, Reply | None] = {}
    reply = None
    for item in conversation.items.values():
        if isinstance(item, Exchange):
            ended = item.ended
            reply = (
                Reply(finish=ended.finish, error=ended.error)
                if ended and ended.outcome != ExchangeOutcome.CANCELLED
                else None
            )
            replies[item] = reply
        elif reply and isinstance(item, Message) and item.record.origin is Origin.MODEL:
            reply.messages.append(item.record.message)
            reply.unparsed |= item.record.unparsed
    return replies
