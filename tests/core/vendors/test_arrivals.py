import asyncio

import pytest

from toolglass.core.vendors.arrivals import arrivals


async def test_what_comes_together_is_joined_and_nothing_waits_for_what_comes_later():
    taken = asyncio.Event()

    async def chunks():
        yield "a"
        yield "b"
        await taken.wait()
        yield "c"
        raise ConnectionError("cut")

    seen = []
    with pytest.raises(ConnectionError, match="cut"):
        async with arrivals(chunks()) as pieces:
            async for piece in pieces:
                seen.append(piece)
                taken.set()
    assert "".join(seen) == "abc" and seen[-1] == "c"


async def test_leaving_early_stops_the_reading():
    stopped = []

    async def chunks():
        try:
            yield "a"
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    async with arrivals(chunks()) as pieces:
        assert await anext(pieces) == "a"
    assert stopped
