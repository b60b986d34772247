"""One request in, one reply out, with every attempt on record. Chat, the bench and the probe are built on `send`."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ...base import limits
from ...base.catalogue import phrase
from ...base.errors import InputError
from ...base.jsontext import encode
from ...base.redaction import Secrets
from ...base.reporter import Reporter
from ..conversation.entries import Exchange, SideRequest
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols.framing import Dropped, VendorError, read_failure, read_reply
from ..protocols.reply import Reply
from .arrivals import arrivals
from .encoding import BodyEncoder
from .request import Request
from .retries import RETRIES, retry_wait
from .tap import Listener, Tap
from .vendor import LOCAL, Vendor

if TYPE_CHECKING:
    import httpx2

    from .connection import Connection
    from .local import LocalServer


class Client:
    def __init__(self, secrets: Secrets, waits_for_sdk: bool = True) -> None:
        """The SDK takes a third of a second to load. Unless it `waits_for_sdk`, it goes without until `load_sdk`."""
        self.secrets = secrets
        self._local: LocalServer | None = None
        self._connections: dict[tuple[str, ...], Connection] = {}
        self._connecting = asyncio.Lock()
        self._encoder = BodyEncoder()
        self._waits_for_sdk = waits_for_sdk

    async def connect(self, vendor: Vendor, protocol: str) -> "Connection":
        """Prepare to talk to a vendor, in a thread so that typing goes on. Nothing is sent."""
        key = (vendor.name, vendor.url, vendor.key, protocol)
        if key not in self._connections:
            async with self._connecting:
                if key not in self._connections:
                    self.secrets.add(vendor.key)
                    self._connections[key] = await asyncio.to_thread(_connection, vendor, protocol)
        connection = self._connections[key]
        if self._waits_for_sdk and not connection.has_sdk:
            await asyncio.to_thread(connection.load_sdk)
        return connection

    async def load_sdk(self) -> None:
        for connection in list(self._connections.values()):
            await asyncio.to_thread(connection.load_sdk)
        self._waits_for_sdk = True

    async def models(self, vendor: Vendor, protocol: str) -> list[str]:
        return self.secrets.hide_in(await (await self.connect(vendor, protocol)).models())

    async def reach(self, vendor: Vendor, settings: Settings, reporter: Reporter) -> tuple[Vendor, Settings]:
        """The vendor, ready to take requests, and settings that name a model. Starts the local server if need be."""
        model = settings.model or vendor.model
        if vendor.name == LOCAL:
            from .local import LocalServer

            self._local = self._local or LocalServer()
            vendor = await self._local.serve(vendor, model, reporter)
        model = model or await (await self.connect(vendor, settings.protocol)).default_model()
        return vendor, replace(settings, model=model)

    async def close(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].close()
        if self._local:
            await self._local.close()

    async def send(self, request: Request, conversation: Conversation, listener: Listener | None = None) -> Reply:
        """Send the request, again after a 429 or 5xx. A failure is in `error`; the history is left alone."""
        connection = await self.connect(request.vendor, request.protocol.name)
        content = await self._encoder.encode(request)
        attempt = 1
        while True:
            tap = Tap(conversation, self.secrets, listener)
            tap.start_ours(request, connection.shown_headers, content, attempt)
            reply, wait = await _attempt(request, content, connection, tap, attempt)
            if wait is None:
                return reply
            await asyncio.sleep(wait)
            attempt += 1

    async def send_aside(self, request: Request, about: Exchange, conversation: Conversation) -> SideRequest:
        """Send a request that is no part of the chat, once. What came of it is in the recorded side request."""
        from ..conversation.asides import ABOUT
        from ..protocols.recorded import reply_in

        connection = await self.connect(request.vendor, request.protocol.name)
        content, key = encode(request.body), str(about.record.id)
        tap, reply = Tap(conversation, self.secrets), Reply()
        tap.start_aside(request, connection.shown_headers | {ABOUT: key}, content)
        aside = next(reversed(conversation.requests.values()))
        assert isinstance(aside, SideRequest)
        headers: Mapping[str, str] = {}
        finished = False
        try:
            async with _posted(connection, request.url, content, tap, key) as (response, chunks):
                reply.status, headers = response.status_code, response.headers
                text = "".join([chunk async for chunk in chunks])
            if not response.is_success:
                read_failure(reply.status, text, reply)
            elif (counted := reply_in(text, request.protocol, request.body)).tokens_in:
                reply.tokens_in, reply.tokens_out = counted.tokens_in, counted.tokens_out
            finished = True
        except VendorError as error:
            reply.error = error.words
        except TimeoutError:
            reply.error = phrase("reply.time-limit", seconds=limits.REPLY_SECONDS)
        finally:
            tap.end(reply, headers, cancelled=not finished and not reply.error)
        return aside


async def _attempt(
    request: Request, content: bytes, connection: "Connection", tap: Tap, attempt: int
) -> tuple[Reply, float | None]:
    """The reply, and the seconds to wait if there is to be another attempt."""
    builder = request.protocol.builder_for(request.body)
    tap.show_growing(builder)
    reply = builder.reply
    headers: Mapping[str, str] = {}
    wait: float | None = None
    finished = False
    try:
        async with _posted(connection, request.url, content, tap) as (response, chunks):
            reply.status, headers = response.status_code, response.headers
            if response.is_success:
                await read_reply(chunks, builder)
            else:
                read_failure(reply.status, "".join([chunk async for chunk in chunks]), reply)
            if reply.error and attempt <= RETRIES:
                wait = retry_wait(reply.status, headers, attempt, reply.error_details)
        finished = True
    except VendorError as error:
        reply.error = error.words
        wait = 0.0 if isinstance(error, Dropped) and attempt == 1 else None
    except TimeoutError:
        reply.error = phrase("reply.time-limit", seconds=limits.REPLY_SECONDS)
    finally:
        cancelled = not finished and not reply.error
        tap.end(builder.finish(), headers, cancelled, wait)
    return reply, wait


@asynccontextmanager
async def _posted(
    connection: "Connection", url: str, content: bytes, tap: Tap, about: str = ""
) -> AsyncIterator[tuple["httpx2.Response", AsyncIterator[str]]]:
    """The response, and its text, which passes the tap as it is read."""

    async def tapped(chunks: AsyncIterator[str]) -> AsyncIterator[str]:
        async for chunk in chunks:
            tap.chunk(chunk)
            yield chunk

    async with (
        asyncio.timeout(limits.REPLY_SECONDS),
        connection.post(url, content, about) as response,
        arrivals(response.aiter_text()) as chunks,
    ):
        yield response, tapped(chunks)


def _connection(vendor: Vendor, protocol: str) -> "Connection":
    from httpx2 import InvalidURL

    from .connection import Connection

    try:
        return Connection(vendor, protocol)
    except (ValueError, OSError, InvalidURL) as error:
        # The error's own words may hold a proxy's password.
        cause = phrase("vendor.bad-proxy") if "proxy" in str(error) else type(error).__name__
        raise InputError("vendor.cannot-prepare", vendor=vendor.title_words, cause=cause) from None
