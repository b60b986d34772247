"""The server on loopback that a watched program talks to. It relays first; the observer parses afterwards."""

import asyncio
import hmac
import logging
import os
import re
import secrets
import socket
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing

from aiohttp import web

from ...base import limits
from ...base.catalogue import phrase
from ...base.errors import InputError
from ...base.files import our_own, read_text, write_file
from ...base.jsontext import as_dict, as_str, parse_object
from ..config.home import Home
from ..conversation.records import now
from ..protocols.framing import VendorError
from .answers import refusal
from .flight import Flight
from .observer import Observer
from .routing import HOOK_ENTRANCE, Router
from .upstream import Unreachable, Upstream

HOST = "127.0.0.1"
HOOK_HEADER = "x-toolglass"
ERROR_PATIENCE = 2.0
"""The most seconds for which a vendor's error waits here for the rest of its body."""
OWN_HEADERS = frozenset(
    (
        "host",
        "connection",
        "keep-alive",
        "transfer-encoding",
        "te",
        "trailer",
        "upgrade",
        "expect",
        "proxy-connection",
        HOOK_HEADER,
    )
)
"""They describe one connection, not the request or the reply."""

Hold = Callable[[Flight], Awaitable[None]]
"""Returns when the flight may go, perhaps with other content or with an answer."""

_QUIET = logging.getLogger(__name__)
_QUIET.addHandler(logging.NullHandler())  # aiohttp would print a traceback over the screen for a malformed request
_QUIET.propagate = False


def user_secret(home: Home) -> str:
    """Part of the base URL, so that no web page or other user can use the relay. It stays the same from run to run."""
    path = home.data / "watch-secret"
    if not (path.is_file() and re.fullmatch(r"[0-9a-f]{32}", read_text(path))):
        write_file(path, secrets.token_hex(16), our_own, private=True)
    return read_text(path)


class Relay:
    def __init__(self, secret: str, router: Router, observer: Observer) -> None:
        self.hold: Hold | None = None
        self.url = ""
        self._secret, self._router, self._observer = secret, router, observer
        self._hosts: tuple[str, ...] = ()

    async def start(self, port: int = 0) -> None:
        try:
            listener = socket.create_server((HOST, port), backlog=1024)
        except OSError as error:
            raise InputError("watch.port-taken", port=port, why=os.strerror(error.errno or 0)) from None
        port = listener.getsockname()[1]
        self.url, self._hosts = f"http://{HOST}:{port}/{self._secret}", (f"{HOST}:{port}", f"localhost:{port}")
        self._upstream = Upstream()
        server = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            logger=_QUIET,
            auto_decompress=False,
            max_field_size=limits.HEADER_BYTES,
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()

    async def close(self) -> None:
        if self.url:
            await self._runner.cleanup()
            await self._upstream.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        _, secret, entrance, path = [*request.raw_path.split("/", 3), "", "", ""][:4]
        foreign = request.headers.get("host") not in self._hosts or "origin" in request.headers
        if foreign or not hmac.compare_digest(secret.encode(errors="replace"), self._secret.encode()):
            answer = refusal(403, phrase("watch.foreign" if foreign else "watch.wrong-secret"))
            return web.Response(status=answer.status, body=answer.chunks[0], content_type=answer.content_type)
        await self._observer.room()
        flight = await _read(request, entrance, path)
        self._observer.learn_keys(flight)
        self._router.route(flight, entrance)
        try:
            if self.hold and flight.protocol and not flight.rest:
                await self.hold(flight)
                flight.started = now()
                self._router.after_hold(flight)
        except asyncio.CancelledError:
            self._observer.abandoned(flight)
            raise
        self._observer.heard(flight)
        response = web.StreamResponse()
        try:
            await self._pass_on(flight, request, response)
        except (asyncio.CancelledError, ConnectionError):
            flight.hung_up = True
            raise
        finally:
            flight.ended = now()
            self._observer.heard(flight)
        return response

    async def _pass_on(self, flight: Flight, request: web.BaseRequest, response: web.StreamResponse) -> None:
        try:
            async with self._upstream.send(flight) as incoming:
                flight.status, flight.reply_headers = incoming.status, incoming.headers
                response.set_status(incoming.status, incoming.reason)
                response.headers.extend((k, v) for k, v in incoming.headers if k.lower() not in OWN_HEADERS)
                chunks = self._kept(flight, incoming.chunks)
                if flight.refused:
                    chunks = _gathered(chunks)
                else:
                    await response.prepare(request)
                async with aclosing(chunks):
                    async for chunk in chunks:
                        if not response.prepared:
                            await response.prepare(request)
                        await response.write(chunk)
        except Unreachable as error:
            flight.error, answer = error.words, refusal(502, error.words)
            response.set_status(answer.status)
            response.content_type = answer.content_type
            await response.prepare(request)
            await response.write(answer.chunks[0])
        except VendorError as error:
            if request.transport is None or request.transport.is_closing():  # aiohttp has one error for both ends
                raise ConnectionResetError from None
            flight.error = error.words
            request.transport.close()  # the program must find the reply cut, just as it came

    async def _kept(self, flight: Flight, chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
        async for chunk in chunks:
            flight.reply_bytes += len(chunk)
            if flight.reply_bytes <= limits.REPLY_BYTES:
                flight.chunks.append((now(), chunk))
            self._observer.heard(flight)
            yield chunk


async def _gathered(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    """An error's body, in one piece if it comes promptly. An SDK that means to retry hangs up at the status line."""
    early, deadline = bytearray(), time.monotonic() + ERROR_PATIENCE
    coming = asyncio.ensure_future(anext(chunks, None))
    try:
        while len(early) < limits.REPLY_BYTES and (left := deadline - time.monotonic()) > 0:
            await asyncio.wait([coming], timeout=left)
            if not coming.done() or coming.exception() or (chunk := coming.result()) is None:
                break
            early += chunk
            coming = asyncio.ensure_future(anext(chunks, None))
        yield bytes(early)
        while (chunk := await coming) is not None:
            yield chunk
            coming = asyncio.ensure_future(anext(chunks, None))
    finally:
        coming.cancel()


async def _read(request: web.BaseRequest, entrance: str, path: str) -> Flight:
    if request.headers.get("expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    content, rest = bytearray(), None
    async for chunk in request.content.iter_any():
        content += chunk
        if len(content) > limits.FILE_BYTES:
            rest = request.content.iter_any()
            break
    left_out = OWN_HEADERS if rest else OWN_HEADERS | {"content-length"}  # the user may yet change the content
    headers = [(name, value) for name, value in request.headers.items() if name.lower() not in left_out]
    told = parse_object(request.headers.get(HOOK_HEADER, "")) or {}
    flight = Flight(request.method, f"/{path}", headers, bytes(content), rest, as_str(told.get("caller")))
    if entrance == HOOK_ENTRANCE:
        flight.url, flight.proxy = as_str(told.get("url")), as_str(told.get("proxy")) or None
        flight.verify = as_dict(told.get("verify")) or told.get("verify") is not False
    return flight
