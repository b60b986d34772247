"""HTTP to a vendor, through the openai SDK, with exactly the headers and bytes that the trace shows.

This module is slow to import, so it is loaded after the first paint.
"""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import quote

import anyio
import httpx2

from ...base import limits
from ...base.catalogue import Words, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, as_str, dicts_in, encode, parse_object
from ...base.redaction import Secrets, is_public_header
from ..conversation.asides import ABOUT
from ..protocols import PROTOCOLS
from ..protocols.framing import Dropped, VendorError, describe_failure
from ..protocols.protocol import endpoint
from .advice import name_twins
from .tap import HIDDEN
from .vendor import PRACTICE, Vendor, twins

if TYPE_CHECKING:
    import openai

LISTING_SECONDS = 15
LISTING_PAGES = 50
SLICE_BYTES = 256 * 1024


class Connection:
    """One vendor in one protocol. Its key is set on each request here and nowhere else."""

    def __init__(self, vendor: Vendor, protocol: str) -> None:
        self.vendor = vendor
        self.headers = {
            "content-type": "application/json",
            "accept": "text/event-stream, application/json",
            "accept-encoding": "identity",
            "user-agent": "toolglass",
        }
        self.headers |= PROTOCOLS[protocol].headers(vendor.key) | vendor.headers
        self.shown_headers = self.headers | {name: HIDDEN for name in vendor.headers if not is_public_header(name)}
        transport = vendor.transport() if vendor.transport else None
        if vendor.name == PRACTICE:
            from ..practice.transport import PracticeTransport

            transport = PracticeTransport()
        self._http = httpx2.AsyncClient(
            transport=transport,
            follow_redirects=False,  # a redirect would carry the key to another address
            trust_env=vendor.hosted,  # a proxy cannot reach this machine's loopback
            limits=httpx2.Limits(keepalive_expiry=30),
            timeout=httpx2.Timeout(limits.STALL_SECONDS, connect=limits.CONNECT_SECONDS),
            event_hooks={"request": [self._set_headers, _slice_body], "response": [_limit_size]},
        )
        self._sdk: openai.AsyncOpenAI | None = None
        anyio.run(anyio.sleep, 0)  # loads the network backend here, off the event loop, not during the first request

    @property
    def has_sdk(self) -> bool:
        return self._sdk is not None

    def load_sdk(self) -> None:
        """Until this is done, a request goes straight to the HTTP client that the SDK wraps, with the same bytes."""
        if "openai" not in sys.modules:
            import_module("openai")
            gc.freeze()  # the SDK's classes live as long as we do, and scanning them would slow every full collection
        from openai import AsyncOpenAI

        http = self._http
        self._sdk = AsyncOpenAI(
            api_key="unused", base_url=self.vendor.url, http_client=http, max_retries=0, timeout=http.timeout
        )

    async def _set_headers(self, request: httpx2.Request) -> None:
        # Left alone, the SDK adds headers from OPENAI_* variables, whichever vendor the URL belongs to.
        kept = {name: request.headers[name] for name in ("host", "content-length", ABOUT) if name in request.headers}
        request.headers = httpx2.Headers(kept | self.headers)

    @asynccontextmanager
    async def post(self, url: str, content: bytes, about: str = "") -> AsyncIterator[httpx2.Response]:
        """The response, whatever its status. Trouble on the network is a VendorError."""
        response = None
        try:
            response = await self._send(url, content, {ABOUT: about} if about else {})
            try:
                yield response
            finally:
                await response.aclose()
                if response.headers.get("server") == "llama.cpp":  # it promises keep-alive, then hangs up
                    await response.extensions["network_stream"].aclose()
        except httpx2.HTTPError as error:
            dropped = response is None and isinstance(error, httpx2.RemoteProtocolError | httpx2.ReadError)
            raise (Dropped if dropped else VendorError)(self._explain(error)) from None

    async def _send(self, url: str, content: bytes, headers: dict[str, str]) -> httpx2.Response:
        if self._sdk is None:
            request = self._http.build_request("POST", url, content=content, headers=headers)
            return await self._http.send(request, stream=True)
        from openai import APIConnectionError, APIStatusError

        try:
            return await self._sdk.post(
                url, content=content, cast_to=httpx2.Response, options={"headers": headers}, stream=True
            )
        except APIStatusError as refusal:
            return refusal.response
        except APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.HTTPError):
                raise error.__cause__ from None
            raise VendorError(self._explain(error.__cause__ or error)) from None

    def _explain(self, error: BaseException) -> Words:
        host = httpx2.URL(self.vendor.url).netloc.decode()
        if isinstance(error, VendorError):
            return error.words
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            why = str(error) or phrase("reply.timed-out")
            if self.vendor.hosted:
                return phrase("reply.no-route", host=host, why=why)
            said = phrase("reply.no-server", host=host, why=why)
            others = [twin for twin in twins(self.vendor) if not twin.hosted]
            return phrase("vendor.other-port", said=said, others=name_twins(others)) if others else said
        if isinstance(error, httpx2.TimeoutException):
            return phrase("reply.stalled", host=host, seconds=limits.STALL_SECONDS)
        return phrase("reply.broken", host=host, why=str(error) or type(error).__name__)

    async def _fetch(self, url: str, body: Json | None = None) -> Json:
        try:
            method, content = ("POST", encode(body)) if body else ("GET", None)
            response = await self._http.request(method, url, content=content, timeout=LISTING_SECONDS)
        except (httpx2.HTTPError, VendorError) as error:
            raise InputError("reply.said", words=self._explain(error)) from None
        if response.status_code != 200:
            text = Secrets(self.vendor.secrets).hide(response.text)  # a refusal often quotes the key
            raise InputError("reply.said", words=describe_failure(response.status_code, text))
        return parse_object(response.text) or {}

    async def models(self) -> list[str]:
        first = url = endpoint(self.vendor.url, "/models")
        ids: list[str] = []
        for _ in range(LISTING_PAGES):
            page = await self._fetch(url)
            ids += [as_str(model["id"]) for model in dicts_in(page.get("data")) if "id" in model]
            if not (page.get("has_more") and (last := as_str(page.get("last_id")))):  # Anthropic lists 20 at a time
                break
            url = f"{first}{'&' if '?' in first else '?'}after_id={quote(last, safe='', errors='replace')}"
        return [model.removeprefix("models/") for model in dict.fromkeys(ids)]

    async def default_model(self) -> str:
        """For a server with no default of ours: the first model that it lists and that can call tools."""
        for model in await self.models():
            if self.vendor.kind == "ollama":
                details = await self._fetch(
                    endpoint(self.vendor.url.removesuffix("/v1"), "/api/show"), {"model": model}
                )
                if "tools" in details.get("capabilities", ["tools"]):
                    return model
            elif "embed" not in model:
                return model
        raise InputError("vendor.no-model", vendor=self.vendor.title_words)

    async def close(self) -> None:
        await self._http.aclose()


class _Sliced(httpx2.AsyncByteStream):
    def __init__(self, content: bytes) -> None:
        self._content = content

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, len(self._content), SLICE_BYTES):
            yield self._content[start : start + SLICE_BYTES]


async def _slice_body(request: httpx2.Request) -> None:
    """A history can run to megabytes, and typing must not wait for one write of it all."""
    request.stream = _Sliced(request.content)


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = count = 0
        async for chunk in self._stream:
            size, count = size + len(chunk), count + 1
            if count > limits.REPLY_CHUNKS:
                raise VendorError(phrase("reply.chunk-limit", limit=limits.REPLY_CHUNKS))
            if size > limits.REPLY_BYTES:
                raise VendorError(phrase("reply.size-limit", mb=limits.REPLY_BYTES // limits.MB))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit_size(response: httpx2.Response) -> None:
    """On the stream itself, because the SDK reads the body of an error before we see it."""
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Limited(response.stream)
