"""One request in, one reply out, with every attempt on record. Chat, the bench and the probe are built on `step`."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING

from ...base import limits
from ...base.errors import InputError
from ...base.event_loop import breathe
from ...base.jsontext import Json, as_str, encode
from ..chat.approvals import Supervisor
from ..config.config import Config
from ..conversation.entries import Exchange
from ..conversation.records import ChunkReceived, ExchangeEnded, ExchangeStarted
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..protocols.framing import Dropped, VendorError, describe_failure, read_reply
from ..protocols.protocol import Fold, Reply
from .request import Request
from .vendor import LOCAL, Vendor

if TYPE_CHECKING:
    import httpx2

    from .connection import Connection
    from .local import LocalServer

RETRIES = 3
FIRST_WAIT = 0.5
LONGEST_WAIT = 60.0
LONGEST_RUN = 0.002
SHOWN_HEADERS = ("content-type", "retry-after", "x-request-id", "request-id", "x-ratelimit-", "location", "server")


class Client:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.secrets = config.secrets
        self._local: LocalServer | None = None
        self._connections: dict[tuple[str, ...], Connection] = {}
        self._connecting = asyncio.Lock()
        self._encoded: list[tuple[Json, bytes]] = []

    async def connect(self, vendor: Vendor, protocol: str) -> "Connection":
        """Prepare to talk to a vendor, in a thread so that typing goes on. Nothing is sent."""
        key = (vendor.name, vendor.url, vendor.key, protocol)
        if key not in self._connections:
            async with self._connecting:
                if key not in self._connections:
                    self.secrets.add(vendor.key)
                    self._connections[key] = await asyncio.to_thread(_connection, vendor, protocol)
        return self._connections[key]

    async def models(self, vendor: Vendor, protocol: str) -> list[str]:
        try:
            return [self.secrets.hide(model) for model in await (await self.connect(vendor, protocol)).models()]
        except InputError as error:
            raise InputError(self.secrets.hide(str(error))) from None

    async def reach(self, settings: Settings, supervisor: Supervisor) -> tuple[Vendor, str]:
        """The vendor, ready to take requests, and the model to name in them. Starts the local server if need be."""
        vendor = self.config.ready_vendor(settings.vendor)
        model = settings.model or vendor.model
        if vendor.name == LOCAL:
            from .local import LocalServer

            self._local = self._local or LocalServer()
            vendor = await self._local.serve(vendor, model, supervisor)
        try:
            return vendor, model or await (await self.connect(vendor, settings.protocol)).default_model()
        except InputError as error:
            raise InputError(self.secrets.hide(str(error))) from None

    async def close(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].close()
        if self._local:
            await self._local.close()

    async def step(self, request: Request, conversation: Conversation, retries: int = RETRIES) -> Reply:
        """Send the request, again after a 429 or 5xx. A failure is in `error`; the history is left alone."""
        connection = await self.connect(request.vendor, request.protocol.name)
        content = await self._encode(request)
        attempt = 1
        while True:
            exchange = conversation.append(self._started(request, conversation, connection, attempt))
            assert isinstance(exchange, Exchange)
            reply, wait = await self._attempt(request, content, connection, conversation, exchange, attempt <= retries)
            if wait is None:
                return reply
            await asyncio.sleep(wait)
            attempt += 1

    async def _attempt(
        self,
        request: Request,
        content: bytes,
        connection: "Connection",
        conversation: Conversation,
        exchange: Exchange,
        may_retry: bool,
    ) -> tuple[Reply, float | None]:
        fold = exchange.fold = fold_for(exchange)
        reply, ended = fold.reply, ExchangeEnded(exchange=exchange.record.id, outcome="cancelled")
        try:
            async with asyncio.timeout(limits.REPLY_SECONDS), connection.post(request.url, content) as response:
                reply.status = response.status_code
                ended.headers = {k: v for k, v in response.headers.items() if k.startswith(SHOWN_HEADERS)}
                chunks = self._recorded(response, conversation, exchange.record.id)
                if response.is_success:
                    await read_reply(chunks, fold)
                else:
                    reply.error = describe_failure(reply.status, "".join([chunk async for chunk in chunks]))
                    ended.retry_in = (
                        retry_wait(reply.status, response.headers, exchange.record.attempt) if may_retry else None
                    )
            ended.outcome = "ok"
        except VendorError as error:
            reply.error = str(error)
            ended.retry_in = 0.0 if isinstance(error, Dropped) and may_retry and exchange.record.attempt == 1 else None
        except TimeoutError:
            reply.error = f"The reply was still not complete after {limits.REPLY_SECONDS:g} seconds."
        finally:
            cancelled = ended.outcome == "cancelled" and not reply.error
            reply = Reply(**self.secrets.hide_in(vars(fold.finish())))
            conversation.apply(
                ExchangeEnded(
                    exchange=ended.exchange,
                    outcome="cancelled" if cancelled else "error" if reply.error else "ok",
                    status=reply.status,
                    headers=self.secrets.hide_in(ended.headers),
                    error=None if cancelled else reply.error,
                    finish=reply.finish,
                    tokens_in=reply.tokens_in,
                    tokens_out=reply.tokens_out,
                    repairs=reply.repairs,
                    partial=reply.messages if reply.error or cancelled or reply.blank else [],
                    retry_in=ended.retry_in,
                )
            )
        return reply, ended.retry_in

    async def _recorded(
        self, response: "httpx2.Response", conversation: Conversation, exchange: int
    ) -> AsyncIterator[str]:
        held, due = "", time.monotonic() + LONGEST_RUN
        async for chunk in response.aiter_text():
            if time.monotonic() > due:  # one read can hold hundreds of chunks, and typing must not wait for them all
                await asyncio.sleep(0)
                due = time.monotonic() + LONGEST_RUN
            text, held = self.secrets.split(held + chunk)
            if text:
                conversation.apply(ChunkReceived(exchange=exchange, text=text))
                yield text
        if held:
            conversation.apply(ChunkReceived(exchange=exchange, text=held))
            yield held

    async def _encode(self, request: Request) -> bytes:
        """The same bytes as `encode(request.body)`, without serialising the whole history again for each request."""
        messages = request.body[request.protocol.array]
        same = _shared([message for message, _ in self._encoded], messages)
        encoded = self._encoded = self._encoded[:same] + [(m, b"," + encode(m)) for m in messages[same:]]
        await breathe(sum(len(data) for _, data in encoded[same:]))
        history = [data for _, data in encoded]
        history[:1] = [data[1:] for data in history[:1]]
        pieces = []
        for key, value in request.body.items():
            pieces += [b",", encode(key), b":", *([b"[", *history, b"]"] if value is messages else [encode(value)])]
        return b"".join([b"{", *pieces[1:], b"}"])

    def _started(
        self, request: Request, conversation: Conversation, connection: "Connection", attempt: int
    ) -> ExchangeStarted:
        """Each request repeats the history, so only its difference from the previous request is stored."""
        previous = conversation.exchanges[-1] if conversation.exchanges else None
        before, array = previous.fields if previous else {}, request.protocol.array
        messages = request.body[array]
        changed = {k: v for k, v in request.body.items() if k != array and not (k in before and _alike(before[k], v))}
        keep = _shared(conversation.last_sent, messages)
        conversation.last_sent[:keep] = messages[:keep]  # a reopened chat has copies, which are slow to compare
        return ExchangeStarted(
            vendor=request.vendor.name,
            protocol=request.protocol.name,
            url=self.secrets.hide(request.url),
            headers=connection.masked_headers,
            fields=list(request.body),
            changed=self.secrets.hide_in(changed),
            keep=keep,
            added=messages[keep:],
            notes=request.notes,
            adapted=request.adapted,
            attempt=attempt,
        )


def _connection(vendor: Vendor, protocol: str) -> "Connection":
    from httpx2 import InvalidURL

    from .connection import Connection

    try:
        return Connection(vendor, protocol)
    except (ValueError, OSError, InvalidURL) as error:
        cause = (
            "a proxy setting is not a URL" if "proxy" in str(error) else type(error).__name__
        )  # it may hold a password
        advice = "Check its URL, and any HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE."
        raise InputError(f"Cannot prepare to reach {vendor.title}: {cause}. {advice}") from None


def _alike(a: object, b: object) -> bool:
    """`==` would confuse 1 with true, and miss the order of keys."""
    return encode(a) == encode(b)


def _shared(old: list[Json], new: list[Json]) -> int:
    """How many leading messages serialise alike."""
    for count, (a, b) in enumerate(zip(old, new, strict=False)):
        if a is not b and not _alike(a, b):
            return count
    return min(len(old), len(new))


def fold_for(exchange: Exchange) -> Fold:
    definitions = exchange.protocol.read_offer(exchange.fields).definitions
    return exchange.protocol.fold({as_str(definition.get("name")) for definition in definitions})


def retry_wait(status: int, headers: Mapping[str, str], attempt: int) -> float | None:
    """Seconds until the next attempt, or None if there should be none."""
    from email.utils import parsedate_to_datetime

    if (status not in (408, 429) and status < 500) or headers.get("x-should-retry") == "false":
        return None
    asked = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            wait = float(headers["retry-after-ms"]) / 1000
        else:
            wait = parsedate_to_datetime(asked).timestamp() - time.time() if "," in asked else float(asked)
    except ValueError:
        wait = math.nan
    if math.isnan(wait):
        wait = FIRST_WAIT * 2 ** (attempt - 1)
    return max(wait, 0.0) if wait <= LONGEST_WAIT else None
