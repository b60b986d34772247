"""Whose server a program's request went to. The doctor applies that vendor's rules, and an export names its key."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from ..config.addresses import is_at
from ..vendors.vendor import Vendor, shipped
from .flight import Flight


def vendor_of(flight: Flight, vendors: Iterable[Vendor]) -> Vendor | None:
    """A gateway serves several vendors on one host, so the protocol, the path and the key count too."""
    url, protocol = urlsplit(flight.url), flight.protocol

    def speaks(vendor: Vendor) -> bool:
        return protocol is None or protocol.name in vendor.traits(vendor.model).protocols

    def holds_path(vendor: Vendor) -> bool:
        return url.path.startswith(urlsplit(vendor.url).path.rstrip("/") + "/")

    here = [vendor for vendor in vendors if urlsplit(vendor.url).netloc == url.netloc]
    possible = [vendor for vendor in here if not _is_moved(vendor) or (speaks(vendor) and holds_path(vendor))]
    return max(
        possible, key=lambda vendor: (speaks(vendor), holds_path(vendor), vendor.key == flight.key), default=None
    )


def _is_moved(vendor: Vendor) -> bool:
    """By a variable such as OPENAI_BASE_URL, which says nothing of what else that host serves."""
    return vendor.name in shipped() and not is_at(shipped()[vendor.name], vendor.url)
