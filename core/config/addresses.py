"""Base URLs as people write them, and whose they are."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from ...base.errors import InputError
from ..protocols import PROTOCOLS
from ..vendors.vendor import LOCAL, PRACTICE, Vendor, is_loopback

PORTS = {"http": 80, "https": 443}


def base_url(url: str, source: str) -> str:
    """The URL, checked. `source` says where it was written; the URL itself may hold a secret."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in PORTS and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        sound = False
    if not sound or " " in url:
        raise InputError("config.not-a-url", source=source)
    if "@" in parts.netloc:
        raise InputError("config.password-in-url", source=source)
    path = parts.path.rstrip("/")
    for protocol in PROTOCOLS.values():
        path = path.removesuffix(protocol.path)  # people paste the whole endpoint
    return parts._replace(path=path, fragment="").geturl()


def is_at(vendor: Vendor, url: str) -> bool:
    """Whether the URL is the vendor's, with or without its path."""
    (scheme, host, port), own = _origin(url), _origin(vendor.url)
    if (scheme, host, port) != own:
        other_host = any(fnmatchcase(host, pattern) for pattern in vendor.hosts)
        if not other_host or (scheme, own[1], port) != own:
            return False
    return _stem(url) in ("", _stem(vendor.url))


def owner_of(url: str, vendors: Iterable[Vendor]) -> Vendor | None:
    return next((vendor for vendor in vendors if vendor.name not in (PRACTICE, LOCAL) and is_at(vendor, url)), None)


def with_path_of(vendor: Vendor | None, url: str) -> str:
    """The URL with the path that this vendor serves its API under, if that was left out."""
    parts, path = urlsplit(url), urlsplit(vendor.url).path if vendor else ""
    return parts._replace(path=path).geturl() if path.startswith(parts.path) else url


def _origin(url: str) -> tuple[str, str, int | None]:
    parts = urlsplit(url)
    host = "localhost" if is_loopback(url) else parts.hostname or ""
    return parts.scheme, host, parts.port or PORTS.get(parts.scheme)


def _stem(url: str) -> str:
    return urlsplit(url).path.removesuffix("/v1").removesuffix("/beta")
