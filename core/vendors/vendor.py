"""A vendor is an endpoint plus traits. The shipped ones are in `vendors.toml`; users add theirs in `config.toml`."""

import ipaddress
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json
from ...base.redaction import secrets_in_headers, secrets_in_json, secrets_in_query
from ..protocols import PROTOCOLS

if TYPE_CHECKING:
    from .refusals import Refusal

if TYPE_CHECKING:
    import httpx2

PRACTICE, LOCAL, CUSTOM = "practice", "local", "custom"
TITLE_REMARKS = ("China", "international", "older")


@dataclass(frozen=True)
class Traits:
    """What one model at one vendor accepts. The defaults suit a server that we know nothing about."""

    protocols: list[str] = field(default_factory=lambda: list(PROTOCOLS))
    """The first is the default."""
    thinks: bool = False
    """Whether it thinks when the request does not say."""
    think_on: Json = field(default_factory=lambda: {"reasoning_effort": "medium"})
    think_off: Json = field(default_factory=lambda: {"reasoning_effort": "none"})
    """The fields that switch thinking; empty if there is no such switch."""
    refuses: list[str] = field(default_factory=list)
    """Any of: required, named, parallel, stream_options, user-after-result, unparsable-arguments."""
    refuses_fields: list[str] = field(default_factory=list)
    """Fields, such as a temperature, that it answers with a 400."""
    refuses_fields_when_thinking: list[str] = field(default_factory=list)
    token_cap_field: str = ""
    """Its name for the most tokens in a reply, where that is not the protocol's."""
    refuses_when_thinking: list[str] = field(default_factory=list)
    """Any of: required, named, tools."""
    ignores: list[str] = field(default_factory=list)
    """Any of: none, required, named, parallel, strict."""
    echo: list[str] | None = None
    """The reasoning fields that it takes back in Chat Completions; None: whatever it sent."""
    needs_reasoning: bool = False
    needs_signature: bool = False
    binds_reasoning: bool | None = None
    """Whether reasoning is refused once the system prompt, tools or messages before it change; None: by protocol."""
    call_id: str = ".+"
    strict_path: str = ""
    """Strict schemas are served under this path instead."""
    strict_limits: Json = field(default_factory=dict)
    """The most strict `tools` and `unions` in a request, the `keywords` that it refuses, and the `formats` it takes."""
    body: Json = field(default_factory=dict)
    """Fields for every request."""
    about: tuple[str, str, str | None] = field(default=("", "", None), compare=False)
    """The kind of vendor, the model and the protocol."""
    in_view: bool = field(default=True, compare=False)
    """False for a vendor that a request may merely be meant for. Its dialect is then not held against the request."""
    vendor: str = field(default="", compare=False)
    """The name under which findings speak of it."""

    @cached_property
    def refusals(self) -> "tuple[Refusal, ...]":
        """From `refusals.toml`, which is not read before the first paint."""
        from .refusals import refusals_of

        return tuple(refusal for refusal in refusals_of(*self.about) if self.in_view or not refusal.dialect)

    @property
    def has_own_rules(self) -> bool:
        """If not, a request is held against every vendor's. The practice vendor stands in for any of them."""
        return bool(self.refusals) and self.about[0] != PRACTICE


TRAIT_NAMES = tuple(trait.name for trait in fields(Traits) if trait.compare)


@dataclass(frozen=True)
class Vendor:
    name: str
    title: str
    url: str
    model: str = ""
    """The default; if empty, the server is asked."""
    keys: tuple[str, ...] = ()
    """The variables that may hold its key."""
    key: str = field(default="", repr=False)
    kind: str = ""
    """The shipped vendor whose traits it has, if any."""
    tried: str = ""
    checked: str = ""
    """The day on which its entry was last compared with its documentation."""
    extra_body: Json = field(default_factory=dict, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """The user's own, for every request."""
    rules: tuple[Json, ...] = ()
    hosts: tuple[str, ...] = ()
    """Patterns for its other hosts."""
    url_variables: tuple[str, ...] = ()
    """Those with which its own SDK is sent to a relay."""
    sdk_path: str = ""
    """What that SDK adds to such a URL."""
    fault: Phrase | None = None
    """What is wrong with the key or address that the user gave it."""
    transport: "Callable[[], httpx2.AsyncBaseTransport] | None" = None
    """Makes what answers for it inside this process."""

    @property
    def label(self) -> str:
        return str(self.title_words)

    @property
    def title_words(self) -> Words:
        """Its title, to be worded when shown. Only a few shipped titles are more than a name."""
        name, _, remark = self.title.removesuffix(")").partition(" (")
        if self.name in (PRACTICE, LOCAL):
            return phrase("vendor.title-practice" if self.name == PRACTICE else "vendor.title-local")
        return phrase(f"vendor.title-{remark.lower()}", name=name) if remark in TITLE_REMARKS else self.title

    @property
    def secrets(self) -> list[str]:
        """Those that this vendor may be sent."""
        found = secrets_in_query(self.url), secrets_in_headers(self.headers), secrets_in_json(self.extra_body)
        return [self.key, *chain(*found)]

    @property
    def hosted(self) -> bool:
        return self.name != PRACTICE and not is_loopback(self.url)

    @property
    def ready(self) -> bool:
        """Only a hosted vendor that names a key variable insists on a key."""
        return not self.fault and (bool(self.key) or not self.keys or not self.hosted)

    def traits(self, model: str, protocol: str | None = None) -> Traits:
        matching = [
            r for r in self.rules if re.search(r.get("model", ""), model) and r.get("protocol") in (None, protocol)
        ]
        return Traits(
            **{name: rule[name] for rule in matching for name in TRAIT_NAMES if name in rule},
            about=(self.kind, model, protocol),
            vendor=shipped().get(self.kind, self).title.partition(" (")[0],  # its regions share their rules
        )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def define(name: str, entry: Json, like: Vendor | None) -> Vendor:
    """A vendor from its TOML table, taking what the table leaves out from `like`."""
    base = like or Vendor(name, name, "")
    own_traits = {trait: entry[trait] for trait in TRAIT_NAMES if trait in entry}
    return Vendor(
        name,
        entry.get("title", base.title if base.name == name else name),
        entry.get("url", base.url),
        entry.get("model", base.model),
        tuple(entry.get("keys", base.keys)),
        kind=entry.get("kind", base.kind),
        tried=entry.get("tried", ""),
        checked=str(entry.get("checked", base.checked)),
        extra_body=entry.get("extra_body", {}),
        hosts=tuple(entry.get("hosts", ())),
        url_variables=tuple(entry.get("url_variables", ())),
        sdk_path=entry.get("sdk_path", ""),
        rules=(*base.rules, own_traits, *entry.get("when", ())),
    )


@cache
def shipped() -> dict[str, Vendor]:
    vendors: dict[str, Vendor] = {}
    for name, entry in tomllib.loads(Path(__file__).with_name("vendors.toml").read_text("utf-8")).items():
        vendors[name] = define(name, entry | {"kind": entry.get("like", name)}, vendors.get(entry.get("like")))
    return vendors


def twins(vendor: Vendor) -> list[Vendor]:
    """The same service at its other shipped addresses: another region, or another port."""
    if vendor.name == LOCAL:
        return []
    family = [other for other in shipped().values() if other.kind == vendor.kind and other.name != LOCAL]
    return [other for other in family if other.url != vendor.url] if len(family) > 1 else []
