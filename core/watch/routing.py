"""Where a program's request goes. Its key goes only where the program would have sent it, and ours only to our vendor.

The relay's paths are  /SECRET/hook  for a request that names its own URL,  /SECRET/VARIABLE/...  for a program that
took its base URL from that variable, and  /SECRET/v1/...  for the URL that is printed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ...base.catalogue import phrase
from ...base.errors import InputError
from ...base.jsontext import encode, parse_object
from ...base.redaction import is_placeholder
from ..protocols import PROTOCOLS
from ..protocols.protocol import Protocol, endpoint
from ..vendors.vendor import Vendor, is_loopback, shipped
from .answers import RecordedAnswers, refusal
from .flight import Flight

HOOK_ENTRANCE = "hook"
PLACEHOLDER = "toolglass"
PASSED_TO_STAND_IN = ("content-", "accept", "user-agent", "anthropic-")


@dataclass(frozen=True)
class Variable:
    name: str
    key: str
    usual: str = ""
    """The shipped vendor that an SDK goes to when the variable is not set."""
    suffix: str = "/v1"
    """Anthropic's SDK adds /v1 by itself."""
    alias: str = ""
    """Another name, which only some libraries read."""


VARIABLES = {
    variable.name: variable
    for variable in (
        Variable("OPENAI_BASE_URL", "OPENAI_API_KEY", "openai", alias="OPENAI_API_BASE"),
        Variable("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "anthropic", suffix=""),
        Variable("LLM_BASE_URL", "LLM_API_KEY"),
    )
}


@dataclass(frozen=True)
class _Target:
    url: str
    proxy: str | None
    headers: dict[str, str]
    """The vendor's key, and what else its protocol needs."""


@dataclass(frozen=True)
class Router:
    environ: Mapping[str, str]
    dotenv: Mapping[str, str]
    """The folder's `.env`. The program may read it or not, and it may be someone else's."""
    stand_in: Vendor | None = None
    model: str = ""
    """Put into every request, if it is given."""
    answers: RecordedAnswers | None = None
    _targets: dict[Protocol | None, _Target] = field(default_factory=dict)

    @property
    def needs_no_key(self) -> bool:
        return bool(self.stand_in or self.answers)

    def route(self, flight: Flight, entrance: str) -> None:
        """Give the flight its real URL, or an answer. `entrance` is the part of the path that follows the secret."""
        try:
            self._replace_model(flight)
            if self.answers:
                flight.answer = self.answers.answer(flight)
            elif self.stand_in:
                self._send_to_stand_in(flight, self.stand_in)
            elif entrance != HOOK_ENTRANCE:
                flight.url = self._own_url(entrance, flight)
                flight.proxy = _proxy_for(flight.url)
        except InputError as error:
            flight.answer, flight.error = refusal(400, error.phrase), error.phrase

    def after_hold(self, flight: Flight) -> None:
        """A recording's answer was for the request as it came, so an edited one is looked up afresh."""
        if self.answers and flight.edited_from is not None:
            try:
                flight.answer, flight.error = self.answers.answer(flight), None
            except InputError as error:
                flight.answer, flight.error = refusal(400, error.phrase), error.phrase

    def _send_to_stand_in(self, flight: Flight, vendor: Vendor) -> None:
        """Nothing that could hold the program's key goes along: neither its query nor its other headers."""
        protocol = flight.protocol
        if protocol is None or protocol not in self._targets:  # working it out would take a tenth of the relay's time
            self._targets[protocol] = _target(vendor, flight.url, protocol)
        target = self._targets[protocol]
        kept = {name.lower(): value for name, value in flight.headers if name.lower().startswith(PASSED_TO_STAND_IN)}
        flight.headers = list((target.headers | kept | vendor.headers).items())
        flight.url, flight.proxy, flight.vendor, flight.verify = target.url, target.proxy, vendor, True

    def _replace_model(self, flight: Flight) -> None:
        body = parse_object(flight.content.decode(errors="replace")) if self.model and flight.protocol else None
        if body is not None and body.get("model") != self.model:
            flight.notes.append(phrase("watch.model-replaced", old=str(body.get("model")), new=self.model))
            flight.content = encode(body | {"model": self.model})

    def _own_url(self, name: str, flight: Flight) -> str:
        if (variable := VARIABLES.get(name)) is None:
            raise InputError("watch.no-stand-in")
        base = self._base_url(variable, flight.key)
        if not base:
            raise InputError("watch.unknown-address", variable=variable.name)
        path, _, query = flight.url.removeprefix(variable.suffix).partition("?")
        url = endpoint(base, path)
        return f"{url}{'&' if '?' in url else '?'}{query}" if query else url

    def _base_url(self, variable: Variable, key: str) -> str:
        """What the program would have used had we not set the variable, or nothing if that cannot be known."""
        if url := self.environ.get(variable.name):
            return url
        if url := self.dotenv.get(variable.name):
            return url if is_placeholder(key) or key in self.dotenv.values() else ""
        named_otherwise = self.environ.get(variable.alias) or self.dotenv.get(variable.alias)
        if (
            variable.usual
            and not named_otherwise
            and key
            and key in (self.environ.get(variable.key), self.dotenv.get(variable.key))
        ):
            return shipped()[variable.usual].url.removesuffix("/v1") + variable.suffix
        return ""


def _target(vendor: Vendor, url: str, protocol: Protocol | None) -> _Target:
    """Where a stand-in takes a request that was meant for `url`."""
    served, path = vendor.traits(vendor.model).protocols, urlsplit(url).path
    if protocol and protocol.name not in served:
        raise InputError("watch.other-protocol", vendor=vendor.title, protocol=protocol.title)
    if protocol:
        path = protocol.path
    elif "/v1/" in path:
        path = path.rpartition("/v1")[2]
    else:
        path = "/" + path.rpartition("/")[2]
    proxy = _proxy_for(vendor.url) if vendor.hosted else None
    return _Target(endpoint(vendor.url, path), proxy, (protocol or PROTOCOLS[served[0]]).headers(vendor.key))


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxies = getproxies()
    return proxies.get(parts.scheme) or proxies.get("all")
