"""Reading a response so that what arrives together is handled together.

One read from the socket can hold hundreds of HTTP chunks. Recording and parsing them one by one costs more than
all else in a fast stream, and tells nothing: they came at the same moment.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

LONGEST_RUN = 0.002


@asynccontextmanager
async def arrivals(chunks: AsyncIterator[str]) -> AsyncIterator[AsyncIterator[str]]:
    """The same text in fewer pieces. None waits for a later one, and an error comes after all the text before it."""
    waiting: list[str] = []
    news = asyncio.Event()

    async def read() -> None:
        try:
            due = time.monotonic() + LONGEST_RUN
            async for chunk in chunks:
                if not waiting:
                    due = time.monotonic() + LONGEST_RUN
                waiting.append(chunk)
                news.set()
                if time.monotonic() > due:  # typing must not wait for a long run
                    await asyncio.sleep(0)
        finally:
            news.set()

    async def take() -> AsyncIterator[str]:
        while waiting or not reader.done():
            if waiting:
                text = "".join(waiting)
                waiting.clear()
                yield text
            else:
                news.clear()
                await news.wait()
        reader.result()

    reader = asyncio.create_task(read())
    try:
        yield take()
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)
