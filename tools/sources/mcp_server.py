"""An MCP server's tools, over stdio or streamable HTTP, through the official SDK."""

import asyncio
import hashlib
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import (
    Client,
    ConnectionClosedError,
    MCPError,
    SessionNotFoundError,
    StdioServerParameters,
    stdio_client,
    types,
)
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from ...base import limits
from ...base.catalogue import Words, phrase
from ...base.errors import InputError, ToolError
from ...base.jsontext import Json
from ...base.processes import guarded
from ...base.redaction import Secrets
from ..tool import Tool
from .mcp_results import read_result
from .mcp_target import McpTarget
from .stamps import stamps_of

_MOST_PAGES = 1000
_STDERR_BYTES = 65_536
_REASON_LENGTH = 400

for _name in ("mcp", "client"):  # with no handler, the SDK's tracebacks would land on the screen
    logging.getLogger(_name).addHandler(logging.NullHandler())


class McpServer:
    """A task of its own holds the connection, because the SDK must be left in the task that entered it."""

    def __init__(self, target: McpTarget, secrets: Secrets) -> None:
        self.name = target.name
        self.tools: list[Tool] = []
        self.on_change: Callable[[], None] = lambda: None
        self._target, self._secrets = target, secrets
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._release, self._outdated = asyncio.Event(), asyncio.Event()
        self._connecting, self._listing = asyncio.Lock(), asyncio.Lock()
        self._program = ""
        """Tells this start of the server from one with other code, as far as that can be seen from here."""
        self._closed = False

    async def load(self) -> None:
        """Connect and list every tool. From here on `name` is the server's own, unless the user named it."""
        try:
            async with asyncio.timeout(limits.SOURCE_SECONDS):
                client = await self._ready()
        except Exception as error:
            raise InputError("tools.mcp-unusable", name=self.name, why=self._reason(error)) from None
        if not self._target.named_by_user:
            self.name = self._hide((client.server_info and client.server_info.name) or self.name)

    async def refresh(self) -> None:
        """Start the server again if it has gone, and bring `tools` up to date. The call will report a failure."""
        with suppress(Exception):
            async with asyncio.timeout(limits.SOURCE_SECONDS):
                await self._ready()

    async def take_news(self) -> None:
        """Wait for the new list, if the server has announced one."""
        if self._client:
            await self.refresh()

    async def close(self) -> None:
        self._closed = True
        if self._connecting.locked() and self._holder and not self._release.is_set():
            self._abandon()
        await self._disconnect()

    # The list of tools

    async def _ready(self) -> Client:
        client = await self._connect()
        await self._catch_up(client)
        return client

    async def _catch_up(self, client: Client) -> None:
        async with self._listing:
            if not self._outdated.is_set():
                return
            self._outdated.clear()
            try:
                listed = await _list_tools(client)
            except BaseException:
                self._outdated.set()
                raise
            old, self.tools = self.tools, list({tool.name: self._tool(tool) for tool in listed}.values())
            if [tool.version for tool in old] != [tool.version for tool in self.tools]:
                self.on_change()

    def _tool(self, listed: types.Tool) -> Tool:
        version = hashlib.sha256(ascii([self._program, listed]).encode()).hexdigest()
        return Tool(
            listed.name,
            listed.description or "",
            listed.input_schema,
            partial(self._call, listed.name, version),
            asks=True,
            read_only=bool(listed.annotations and listed.annotations.read_only_hint),
            version=version,
        )

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._outdated.set()

    async def _subscribe(self, client: Client) -> None:
        """Since protocol 2026-07-28 a server tells only those who ask. An older one refuses, and tells `_hear`."""
        with suppress(Exception):
            async with client.listen(tools_list_changed=True) as changes:
                self._outdated.set()  # it may have changed before the server heard us
                async for _ in changes:
                    self._outdated.set()

    async def _follow(self, client: Client) -> None:
        while True:
            await self._outdated.wait()
            try:
                async with asyncio.timeout(limits.SOURCE_SECONDS):
                    await self._catch_up(client)
            except Exception:
                await asyncio.sleep(limits.SOURCE_SECONDS)  # a call tries again sooner

    # The connection

    def _abandon(self) -> None:
        if self._holder and not self._holder.cancelling():  # a second cancel would cut the SDK's clean-up short
            self._holder.cancel()

    async def _disconnect(self) -> None:
        self._client = None
        if self._holder:
            self._release.set()
            await asyncio.wait([self._holder])

    async def _connect(self) -> Client:
        async with self._connecting:
            if self._client is None:
                await self._disconnect()
                if self._closed:
                    raise _Unusable(phrase("tools.mcp-stopped"))
                ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
                self._release = asyncio.Event()
                self._holder = asyncio.create_task(self._hold(ready))
                try:
                    self._client = await ready
                except asyncio.CancelledError:
                    self._abandon()
                    raise
            return self._client

    async def _hold(self, ready: "asyncio.Future[Client]") -> None:
        named = (Path(self._target.folder or "", word) for word in self._target.command)
        files = stamps_of(filter(os.path.isfile, named))
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as stderr:
            reason: Words = phrase("tools.mcp-stopped")
            try:
                async with self._new_client(stderr) as client, asyncio.TaskGroup() as group:
                    self._program = ascii([files, client.server_info])
                    self._outdated.set()
                    ready.set_result(client)
                    following = [group.create_task(self._follow(client)), group.create_task(self._subscribe(client))]
                    await self._release.wait()
                    for task in following:
                        task.cancel()
            except Exception as error:
                reason = self._last_words(stderr) or self._reason(error)
            finally:
                self._client = None
                if not ready.done():
                    ready.set_exception(_Unusable(reason))

    def _new_client(self, stderr: TextIO) -> Client:
        # A result is passed on as it came: the SDK would drop one that breaks its schema, and has no time limit.
        client = partial(Client, message_handler=self._hear, cache=None, validate_tool_results=False)
        target = self._target
        if target.uses_sse:
            return client(sse_client(target.url, headers=target.headers))
        if target.url:
            return client(_with_headers(target) if target.headers else target.url)
        program, *arguments = guarded(target.command)
        parameters = StdioServerParameters(command=program, args=arguments, env=target.env, cwd=target.folder)
        return client(stdio_client(parameters, stderr))

    # Calls

    async def _call(self, name: str, version: str, arguments: Json) -> object:
        try:
            client = await self._ready()
        except Exception as error:
            why = self._reason(error)
            why = why if isinstance(why, str) else why.text("en")
            raise ToolError(f"The MCP server {self.name} is gone and does not come back: {why}") from None
        if all(tool.version != version for tool in self.tools):
            raise ToolError(f"Not run: the MCP server {self.name} has just changed this tool. Call again.")
        try:
            result = await client.call_tool(name, arguments)
        except (ConnectionClosedError, SessionNotFoundError):
            if self._client is client:
                self._client = None
            # Not retried here: the tool may already have had its effect.
            raise ToolError(f"The MCP server {self.name} went away. The next call connects again.") from None
        except MCPError as error:
            raise ToolError(f"The MCP server {self.name} answered with an error: {self._hide(str(error))}") from None
        for block in result.content if result.is_error else ():
            if isinstance(block, types.TextContent):
                block.text = self._hide(block.text)
        return read_result(result)

    # Errors. Each is masked before it is shortened, or half a token would be left.

    def _hide(self, text: str) -> str:
        return self._target.hide(self._secrets.hide(text))

    def _last_words(self, stderr: TextIO) -> str:
        stderr.buffer.seek(max(0, stderr.buffer.seek(0, os.SEEK_END) - _STDERR_BYTES))
        said = self._hide(stderr.buffer.read().decode(errors="replace"))
        return " / ".join(said[-_REASON_LENGTH:].strip().splitlines()[-3:])

    def _reason(self, error: BaseException) -> Words:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, _Unusable):
            return error.why
        if isinstance(error, TimeoutError):
            return phrase("tools.mcp-silent", seconds=limits.SOURCE_SECONDS)
        return self._hide(str(error)).partition("\n")[0][:_REASON_LENGTH].rstrip(".") or type(error).__name__


class _Unusable(Exception):
    def __init__(self, why: Words) -> None:
        self.why = why


@asynccontextmanager
async def _with_headers(target: McpTarget) -> AsyncIterator[Any]:
    """Redirects are not followed: the headers are for this address."""
    async with (
        httpx2.AsyncClient(headers=target.headers, timeout=httpx2.Timeout(30, read=300)) as http,
        streamable_http_client(target.url, http_client=http) as streams,
    ):
        yield streams


async def _list_tools(client: Client) -> list[types.Tool]:
    pages = [await client.list_tools()]
    while cursor := pages[-1].next_cursor:
        if len(pages) == _MOST_PAGES:
            raise _Unusable(phrase("tools.mcp-endless"))
        pages.append(await client.list_tools(cursor=cursor))
    return [tool for page in pages for tool in page.tools]
