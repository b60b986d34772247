"""Reading a flight's reply as far as it has come: undo its compression, feed the tap, and build the reply."""

import asyncio
import re
from collections.abc import AsyncIterator

import httpx2

from ...base import limits
from ...base.catalogue import phrase
from ..protocols.framing import VendorError, describe_failure, read_reply
from ..protocols.reply import Reply, ReplyBuilder
from ..vendors.tap import Tap
from .flight import Flight

_ID = re.compile(r'"id"\s*:\s*"([^"]+)"')


class ReplyReader:
    def __init__(self, flight: Flight, tap: Tap, builder: ReplyBuilder | None) -> None:
        """A side request has no `builder`."""
        self.builder = builder
        self.reply = builder.reply if builder else Reply()
        self.reply_id = ""
        self.kept = 0
        self.too_large = False
        self._flight, self._tap = flight, tap
        self._stopped = False
        self._more, self._caught_up = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @property
    def done(self) -> bool:
        return self._stopped or (self._flight.ended is not None and not self._flight.chunks)

    async def catch_up(self, stop: bool = False) -> None:
        """Read what has arrived. With `stop`, read nothing after that."""
        self._stopped = stop
        if self._flight.status is None:
            return
        self._task = self._task or asyncio.create_task(self._read())
        if not self._task.done():
            self._caught_up.clear()
            self._more.set()
            await self._caught_up.wait()
        if self._task.done():
            self._flight.chunks.clear()
            self._task.result()

    async def _read(self) -> None:
        status, texts = self._flight.status or 0, self._texts()
        try:
            if status >= 300:
                self.reply.error = describe_failure(status, "".join([text async for text in texts]))
            elif self.builder:
                await read_reply(texts, self.builder)
            async for _ in texts:  # whatever follows an error is evidence too
                pass
        except VendorError as error:
            self.reply.error = error.words
        except httpx2.DecodingError:
            self.reply.error = phrase("watch.not-decoded")
        finally:
            self._caught_up.set()

    async def _texts(self) -> AsyncIterator[str]:
        headers = [(name, value) for name, value in self._flight.reply_headers if name.lower() == "content-encoding"]
        async for text in httpx2.Response(200, headers=headers, content=self._bytes()).aiter_text():
            self.kept += len(text)
            if self.kept > limits.REPLY_BYTES:
                self.too_large = True
                return
            if not self.reply_id and (found := _ID.search(text)):
                self.reply_id = found[1]
            self._tap.chunk(text)
            yield text

    async def _bytes(self) -> AsyncIterator[bytes]:
        while True:
            while self._flight.chunks:
                self._tap.at, data = self._flight.chunks.popleft()
                yield data
                if len(data) > 4096:
                    await asyncio.sleep(0)  # the relay and the keyboard come first
            if self.done:
                return
            self._more.clear()
            self._caught_up.set()
            await self._more.wait()
