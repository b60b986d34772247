"""Sending a flight on, with its bytes as they are: no retry, no redirect, no decompression, no cookie of ours."""

import json
import ssl
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import httpx2
from yarl import URL

from ...base import limits
from ...base.catalogue import phrase
from ...base.jsontext import encode
from ..practice.transport import PracticeTransport
from ..protocols.framing import VendorError
from ..vendors.vendor import PRACTICE, is_loopback
from .flight import Answer, Flight, Headers


class Unreachable(VendorError):
    """No connection was made."""


@dataclass(frozen=True)
class Incoming:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]
    reason: str | None = None


class Upstream:
    """aiohttp is the quickest. httpx2 is for what it lacks: SOCKS proxies, and the practice vendor's transport."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            timeout=aiohttp.ClientTimeout(),  # how long to wait is the program's to say
            max_field_size=limits.HEADER_BYTES,
        )
        self._transports: dict[tuple[str | None, bytes], httpx2.AsyncBaseTransport] = {}

    def send(self, flight: Flight) -> AbstractAsyncContextManager[Incoming]:
        """Raises Unreachable, or VendorError if the connection is cut."""
        if flight.answer:
            return _given(flight.answer)
        if flight.proxy or (flight.vendor and flight.vendor.name == PRACTICE):
            return self._by_transport(flight)
        return self._directly(flight)

    async def close(self) -> None:
        await self._session.close()
        for transport in self._transports.values():
            await transport.aclose()

    @asynccontextmanager
    async def _directly(self, flight: Flight) -> AsyncIterator[Incoming]:
        try:
            async with self._session.request(
                flight.method,
                URL(flight.url, encoded=True),
                headers=flight.headers,
                data=_body(flight) or None,
                allow_redirects=False,
                ssl=_trust(encode(flight.verify)) if flight.url.startswith("https") else True,
            ) as response:
                link = response.connection
                if response.headers.get("server") == "llama.cpp" and link and link.protocol:
                    link.protocol.force_close()  # it promises keep-alive, then hangs up
                yield Incoming(
                    response.status, list(response.headers.items()), response.content.iter_any(), response.reason
                )
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.InvalidURL,
            aiohttp.NonHttpUrlClientError,
        ) as error:
            raise _unreachable(
                flight, error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
            ) from None
        except aiohttp.ClientError as error:
            raise _cut(flight, error) from None

    @asynccontextmanager
    async def _by_transport(self, flight: Flight) -> AsyncIterator[Incoming]:
        try:
            request = httpx2.Request(flight.method, flight.url, headers=flight.headers, content=_body(flight))
            response = await self._transport(flight).handle_async_request(request)
            try:
                yield Incoming(response.status_code, response.headers.multi_items(), response.aiter_raw())
            finally:
                await response.aclose()
        except (httpx2.ConnectError, httpx2.ProxyError, httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
            raise _unreachable(flight, error) from None
        except httpx2.HTTPError as error:
            raise _cut(flight, error) from None

    def _transport(self, flight: Flight) -> httpx2.AsyncBaseTransport:
        key = (flight.proxy, encode(flight.verify if flight.url.startswith("https") else True))
        if key not in self._transports and flight.proxy is None:
            self._transports[key] = PracticeTransport()
        elif key not in self._transports:
            proxy = flight.proxy if "://" in str(flight.proxy) else f"http://{flight.proxy}"
            unlimited = httpx2.Limits(max_connections=None)
            self._transports[key] = httpx2.AsyncHTTPTransport(_trust(key[1]), proxy=proxy, limits=unlimited)
        return self._transports[key]


@asynccontextmanager
async def _given(answer: Answer) -> AsyncIterator[Incoming]:
    async def chunks() -> AsyncIterator[bytes]:
        for chunk in answer.chunks:
            yield chunk

    yield Incoming(answer.status, [("content-type", answer.content_type)], chunks())


def _body(flight: Flight) -> bytes | AsyncIterator[bytes]:
    async def whole(rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        yield flight.content
        async for chunk in rest:
            yield chunk

    return whole(flight.rest) if flight.rest else flight.content


@cache
def _trust(spelled: bytes) -> ssl.SSLContext:
    """The certificates that the program trusts. `spelled` is a flight's `verify`, as JSON."""
    verify = json.loads(spelled)
    if isinstance(verify, bool):
        return httpx2.create_ssl_context(verify)
    if "pem" in verify:
        return ssl.create_default_context(cadata=verify["pem"])
    path = Path(verify["path"])
    try:
        return ssl.create_default_context(capath=path) if path.is_dir() else ssl.create_default_context(cafile=path)
    except OSError:
        raise Unreachable(phrase("watch.no-authorities", path=path)) from None


def _unreachable(flight: Flight, error: BaseException) -> Unreachable:
    code = "reply.no-server" if is_loopback(flight.url) else "reply.no-route"
    if isinstance(error, ssl.SSLCertVerificationError):
        code = "watch.untrusted"
    why = type(error).__name__ if isinstance(error, ValueError) and not isinstance(error, OSError) else str(error)
    return Unreachable(phrase(code, host=_host(flight), why=why or type(error).__name__))


def _cut(flight: Flight, error: BaseException) -> VendorError:
    return VendorError(phrase("reply.broken", host=_host(flight), why=type(error).__name__))


def _host(flight: Flight) -> str:
    return urlsplit(flight.url).netloc.rpartition("@")[2]
