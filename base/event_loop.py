"""Sharing the event loop with the keyboard."""

import asyncio

LARGE = 1_000_000
PAUSE = 0.02


async def yield_to_keyboard(size: int) -> None:
    """Call between steps that each copy `size` bytes. A key takes a dozen passes of the loop to reach the screen."""
    if size > LARGE:
        await asyncio.sleep(PAUSE)
