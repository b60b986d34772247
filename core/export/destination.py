"""Where an exported command or script sends its requests, and which variables hold the key and other secrets.

A recording may be someone else's, so only the vendor's name is taken from it. The rest comes from the user's settings.
An export may be run elsewhere, so a key whose address is chosen by a variable goes where that variable says then.
"""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from ...base.catalogue import tr
from ...base.redaction import is_public_header, secrets_in_query
from ..config.addresses import is_at
from ..config.config import Config
from ..config.variables import Variables
from ..vendors.vendor import CUSTOM, LOCAL, PRACTICE, Vendor, shipped
from .blanks import Blank, Pieces, blank, variables_in


@dataclass(frozen=True)
class Destination:
    vendor: Vendor
    variable: str
    """The key's; empty if the server takes no key."""
    url_variables: tuple[str, ...] = ()
    """The first of these that is set holds the base URL."""
    url: str = ""
    """The base URL otherwise, without its query; empty if one of the variables must be set."""
    query: Pieces = field(default_factory=list)
    """That of `url`, with its question mark."""
    ending: tuple[str, str] = ("", "")
    """What to take off the end of the base URL, and what to put there."""
    headers: dict[str, Pieces] = field(default_factory=dict)
    stand_in: str = ""
    """Why the recorded vendor, and so its model, cannot be used."""

    @property
    def prefix(self) -> str:
        """Of the variables that fill its blanks."""
        return "LLM" if self.vendor.name == CUSTOM else self.vendor.name

    @property
    def how_to_address(self) -> str:
        """For one with no `url`. It has no quote or bracket, since it also goes into a shell's comment."""
        host = re.sub(r"[^\w.:-]", "", urlsplit(self.vendor.url).netloc)
        used = tr("export.host-used", host=host) if host and self.vendor.name != CUSTOM else ""
        return tr("export.set-address", url=self.url_variables[0], key=self.variable) + used

    @property
    def blanks(self) -> list[str]:
        return variables_in(piece for pieces in (self.query, *self.headers.values()) for piece in pieces)


def destination(config: Config, name: str, model: str, protocol: str, strict: bool) -> Destination:
    vendor = config.vendors.get(name)
    if name in (PRACTICE, LOCAL) or vendor is None:
        why = "" if name == CUSTOM else tr("export.inside-only" if vendor else "export.unknown-vendor", name=name)
        # The toggles keep the spelling that they were sent in.
        rules = vendor.rules if vendor else ()
        return Destination(Vendor(CUSTOM, CUSTOM, "", rules=rules), "LLM_API_KEY", ("LLM_BASE_URL",), stand_in=why)
    to = _address(config, vendor)
    path = vendor.traits(model, protocol).strict_path if strict else ""
    if not urlsplit(vendor.url).path.endswith(path):
        to = replace(to, ending=("/v1", path))
    query = _query(vendor.url, to.prefix) if to.url else []
    headers = {header: _header(config, to, header, value) for header, value in vendor.headers.items()}
    return replace(to, query=query, headers=headers)


def _address(config: Config, vendor: Vendor) -> Destination:
    variables, url = Variables(), vendor.url.partition("?")[0]
    if vendor.name == CUSTOM:
        added = _added_path(variables.get("LLM_BASE_URL"), vendor)
        return Destination(vendor, "LLM_API_KEY", ("LLM_BASE_URL",), ending=(added, added))
    maker = next((maker for maker in shipped().values() if _follows(config, vendor, maker)), None)
    if maker is None:
        variable = next(filter(variables.get, vendor.keys), vendor.keys[0] if vendor.keys else "")
        return Destination(vendor, variable, url=url)
    # With a relay in use, the key is the relay's, so the maker's own address is nothing to fall back on.
    relay = next(filter(None, map(variables.get, maker.url_variables)), "")
    added = (relay and _added_path(relay, vendor)) or maker.sdk_path
    return Destination(vendor, maker.keys[0], maker.url_variables, "" if relay else url, ending=(added, added))


def _follows(config: Config, vendor: Vendor, maker: Vendor) -> bool:
    """Whether a variable such as OPENAI_BASE_URL says where this vendor's key belongs."""
    if not maker.url_variables:
        return False
    if vendor.name == maker.name:
        return not vendor.keys or maker.keys[0] in vendor.keys
    return maker.keys[0] in vendor.keys and (is_at(maker, vendor.url) or vendor.url == config.vendors[maker.name].url)


def _added_path(written: str, vendor: Vendor) -> str:
    """The end of the vendor's path, if toolglass had to add it to the URL as it was written."""
    short, whole = written.partition("?")[0].rstrip("/"), vendor.url.partition("?")[0]
    return whole.removeprefix(short) if short and whole.startswith(short) else ""


def _query(url: str, prefix: str) -> Pieces:
    pieces: Pieces = []
    for pair in filter(None, url.partition("?")[2].split("&")):
        name, mark = pair.partition("=")[0], "&" if pieces else "?"
        pieces += [f"{mark}{name}=", blank(prefix, "url", name)] if any(secrets_in_query(f"?{pair}")) else [mark + pair]
    return pieces


def _header(config: Config, to: Destination, name: str, value: str) -> Pieces:
    if is_public_header(name):
        return [value]
    tables = {vendor.lower(): table for vendor, table in config.file.get("vendors", {}).items()}
    written = {header.lower(): text for header, text in tables.get(to.vendor.name, {}).get("headers", {}).items()}
    own = re.fullmatch(r"((?:Bearer|Basic) )?\$\{([A-Za-z_]\w*)\}", written.get(name, ""))
    if own and not to.url_variables:  # the user's own variable was set for this one address
        return [own[1] or "", Blank(own[2])]
    return [blank(to.prefix, "header", name)]
