"""Examining what a file holds: one request, or every exchange of a recording."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from ...base.jsontext import Json, as_str
from ..conversation.entries import Exchange, Message
from ..conversation.records import ExchangeOutcome, Origin
from ..conversation.tree import Conversation
from ..protocols.protocol import Protocol
from ..protocols.reply import Reply
from ..vendors.vendor import CUSTOM, Traits, Vendor
from .examine import examine_reply, examine_request
from .finding import Finding
from .new_findings import NewInExchange, new_in

# Ids as the vendors' own APIs spell them. Elsewhere these models have a slash, a tag or a size in their names.
OWN_IDS = {
    "deepseek": r"deepseek-(chat|reasoner|(v[\d.]+-)?(flash|pro))",
    "kimi": r"kimi-k(2-thinking|2\.\d+|[3-9](\.\d+)?)(-[a-z]+)*",
}


@dataclass(frozen=True)
class Checker:
    vendors: Mapping[str, Vendor]
    vendor: Vendor | None = None
    model: str | None = None
    """`vendor` and `model`, when given, outrank what the file says."""

    def request(self, body: Json, protocol: Protocol) -> list[Finding]:
        return examine_request(body, protocol, self._traits(body, protocol, None))

    def recording(self, conversation: Conversation) -> Iterator[tuple[Exchange, Finding]]:
        """The findings of every branch, each with the exchange in which it first arose."""
        sent: list[Json] = []
        reported: set[Finding] = set()
        for exchange, reply in _replies(conversation).items():
            record, protocol = exchange.record, exchange.protocol
            sent[record.keep :] = record.added
            body = exchange.fields | {protocol.history_field: sent}
            added = new_in(exchange, conversation.items, lambda _: True)
            traits = self._traits(body, protocol, self._recorded_vendor(exchange))
            for finding in added.findings(body, traits, explain=added.refused and _setup_changed(added)):
                if finding not in reported:
                    reported.add(finding)
                    yield exchange, finding
            if reply:
                yield from ((exchange, finding) for finding in examine_reply(body, protocol, reply))

    def _recorded_vendor(self, exchange: Exchange) -> Vendor | None:
        name, url = exchange.record.vendor, exchange.record.url
        if name != CUSTOM and name in self.vendors:
            return self.vendors[name]
        # Today's custom vendor need not be the recording's, so the address decides.
        hosted = (vendor for vendor in self.vendors.values() if vendor.hosted)
        return next((v for v in hosted if url.startswith(f"https://{urlsplit(v.url).netloc}/")), None)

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
