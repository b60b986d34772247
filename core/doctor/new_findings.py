"""What one exchange adds to the findings of its branch. Requests repeat the history; findings should not."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...base.jsontext import Json, as_str
from ..conversation.entries import Exchange, Item, Message
from ..conversation.records import NoteKind, Origin
from ..conversation.tree import Conversation
from ..protocols.reply import Reply
from ..vendors.advice import refuses_key
from ..vendors.vendor import Traits
from .definitions import examine_choice, examine_tools
from .examine import examine_history, examine_refusals, examine_request
from .finding import ERRORS, Finding
from .vendor_rules import VendorRules

REFUSED = (400, 422)  # the other 4xx are about keys, quotas and addresses
_WANTS_REASONING = re.compile("thinking mode must be passed back|reasoning_content is missing")

# These were judged when the reply came, against the tools of that time.
_OF_A_REPLY = ("bad-json", "schema-violation", "unknown-tool", "leaked-call", "repeated-call", "unknown-form")
AGAINST_TOOLS = ("schema-violation", "unknown-tool")


@dataclass(frozen=True)
class NewInExchange:
    exchange: Exchange
    previous: Exchange | None
    """The last one on the same branch that was examined."""
    origins: dict[int, Origin]
    """Of each message added since, by index."""
    watched: bool = False
    """Whether a program sent it. Then its history and its tools belong together."""

    @property
    def refused(self) -> bool:
        """For something in its body."""
        if (ended := self.exchange.ended) is None:
            return False
        return ended.status in REFUSED and not refuses_key(Reply(status=ended.status, error=str(ended.error)))

    def findings(self, body: Json, traits: Traits | None, explain: bool) -> list[Finding]:
        """What is new. With `explain`, also every older fault that can be why the request was refused."""
        protocol, ended = self.exchange.protocol, self.exchange.ended
        if ended and _WANTS_REASONING.search(str(ended.error)):  # an unknown vendor has made its rule known
            traits = replace(traits or Traits(), thinks=True, needs_reasoning=True)
        start = self.exchange.carried - len(self.origins)
        if not self.previous or self.previous.carried != start:
            start = 0
        rules = VendorRules.of(protocol, traits)
        if explain and not (traits and traits.has_own_rules) and not rules.in_request(body):
            # A relay may have passed on any vendor's refusal.
            rules = VendorRules.of_everyone(protocol, as_str(body.get("model")))
        in_history = examine_history(body, protocol, traits, start)
        in_history += [finding for finding in examine_refusals(body, rules, start) if finding.index is not None]
        findings = rules.sharpened([*self._in_fields(rules), *filter(self._is_new, in_history)])
        if explain:
            findings += [f for f in examine_request(body, protocol, traits, rules) if self._explains(f, traits)]
        if ended and ended.status is not None and ended.status < 300 and not ended.error:
            findings = [finding.let_through() for finding in findings]
        return sorted(dict.fromkeys(findings), key=lambda finding: finding.severity)

    def _in_fields(self, rules: VendorRules) -> list[Finding]:
        now, before = self.exchange, self.previous
        findings = [*examine_choice(now.fields, now.protocol), *rules.in_request(now.fields)]
        known = set(examine_choice(before.fields, before.protocol)) if before and findings else set()
        # Another vendor or model has other rules.
        same_rules = before is not None and _addressee(before) == _addressee(now)
        if before and same_rules and findings:
            known |= set(rules.in_request(before.fields))
        if not (before and same_rules and before.fields.get("tools") is now.fields.get("tools")):
            findings += rules.in_tools(now.fields)
            known |= set(rules.in_tools(before.fields) if before and same_rules and findings else ())
        # A field that did not change is the same object from one exchange to the next.
        if not before or before.fields.get("tools") is not now.fields.get("tools"):
            findings += examine_tools(now.fields, now.protocol)
            known |= set(examine_tools(before.fields, before.protocol) if before and findings else ())
        return [finding for finding in findings if finding not in known]

    def _is_new(self, finding: Finding) -> bool:
        origin = self.origins.get(finding.index or 0)
        if finding.code == "missing-reasoning":
            return origin is not Origin.MODEL  # a vendor that sent none cannot want it back
        if origin is Origin.FILE and finding.code in AGAINST_TOOLS and not self.watched:
            return False  # judged on opening, against the file's own tools: today's are not what the model was offered
        return origin in (Origin.EDIT, Origin.FILE, None) or not (
            finding.code in _OF_A_REPLY or finding.case == "reused"
        )

    def _explains(self, finding: Finding, traits: Traits | None) -> bool:
        if finding.refused_by and (finding.code.startswith("refused-") or finding.severity is NoteKind.ERROR):
            return True
        if finding.code == "bad-json":
            return traits is not None and "unparsable-arguments" in traits.refuses
        if finding.code == "duplicate-id":
            return finding.case != "reused" or self.exchange.protocol.pairing.reply_spans_messages
        return finding.code in ERRORS  # even as a warning: this vendor may be one that does not tolerate it


def _addressee(exchange: Exchange) -> tuple[object, ...]:
    return exchange.record.vendor, exchange.record.protocol, exchange.fields.get("model")


def new_in(exchange: Exchange, conversation: Conversation, examined: Callable[[Exchange], bool]) -> NewInExchange:
    """`keep` cannot say what is new: it counts from the request before, which may be a retry or on another branch."""
    origins: dict[int, Origin] = {}
    item: Item = exchange
    while item.record.parent is not None:
        item = conversation.items[item.record.parent]
        if isinstance(item, Exchange) and examined(item):
            return NewInExchange(exchange, item, origins, conversation.watched)
        if isinstance(item, Message):
            origins[exchange.carried - len(origins) - 1] = item.record.origin
    return NewInExchange(exchange, None, origins, conversation.watched)
