import json
from contextlib import asynccontextmanager

import aiohttp
import pytest

from support import until
from toolglass.base.reporter import Reporter
from toolglass.core.config.config import Config
from toolglass.core.vendors.client import Client
from toolglass.core.watch.watch import Watch, WatchPlan


class Watching:
    def __init__(self, watch, faults):
        self.watch, self.faults = watch, faults

    @property
    def conversations(self):
        return [strand.conversation for _, strand in sorted(self.watch.observer.strands.items())]

    async def post(self, url, body, **headers):
        """As the hook would send it."""
        told = {"x-toolglass": json.dumps({"url": url, "caller": "agent.py:7"})}
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return await self.request("POST", "/hook", content, told | headers)

    async def request(self, method, path, content=None, headers=None):
        async with aiohttp.ClientSession(auto_decompress=False) as http:
            url = path if path.startswith("http") else self.watch.relay.url + path
            async with http.request(method, url, data=content, headers=headers, allow_redirects=False) as response:
                return response, await response.read()

    async def settled(self):
        await until(lambda: not any(strand.in_flight for strand in self.watch.observer.strands.values()))
        await self.watch.observer.drain()
        return self.conversations


@pytest.fixture
def watching():
    @asynccontextmanager
    async def start(flags=None, **plan):
        config, faults = Config(), []
        watch = Watch(config, WatchPlan(**plan), Reporter(), faults.append, 0.1)
        try:
            await watch.start(Client(config.secrets), config.settings(flags or {}, fall_back=True), Reporter())
            yield Watching(watch, faults)
        finally:
            await watch.close()
        assert not faults

    return start
