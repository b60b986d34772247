"""An MCP server's tools, over stdio or streamable HTTP, through the official SDK."""

import asyncio
import logging
import os
import shlex
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import TextIO

from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, StdioServerParameters, stdio_client
from mcp.types import CallToolResult, ContentBlock, EmbeddedResource, ResourceLink, TextContent, TextResourceContents

from ...base import limits
from ...base.errors import InputError, ToolError
from ...base.jsontext import Json, dumps, parse_object
from ...base.processes import guarded
from ..tool import Tool

_MOST_PAGES = 1000

for _name in ("mcp", "client"):  # with no handler, the SDK's tracebacks would land on the screen
    logging.getLogger(_name).addHandler(logging.NullHandler())


class McpServer:
    """A task of its own holds the connection, because the SDK must be left in the task that entered it."""

    def __init__(self, target: str) -> None:
        self._target = target.strip()
        self._command: list[str] = []
        # A command line or URL may hold a token, so messages name only the program or the host.
        if self._target.lower().startswith(("http://", "https://")):
            self.name = self._target.split("/")[2].partition("?")[0].rpartition("@")[2]
        else:
            try:
                words = shlex.split(target.replace("\\", "\\\\") if sys.platform == "win32" else target)
            except ValueError as error:
                raise InputError(f"The MCP command cannot be read: {error}. Check its quotes.") from None
            self._env: dict[str, str] = {}
            while words and (setting := words[0].partition("="))[1] and setting[0].isidentifier():
                self._env[setting[0]] = words.pop(0).partition("=")[2]
            if not words:
                raise InputError("The MCP command is empty. Give a command, such as 'python server.py', or a URL.")
            self._command = [os.path.expanduser(word) for word in words]  # noqa: PTH111 (Path would rewrite URLs)
            self.name = Path(words[0]).name
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._release = asyncio.Event()
        self._connecting = asyncio.Lock()
        self._closed = False

    async def load(self) -> list[Tool]:
        """Connect and list every tool. From here on `name` is the server's own, if it gives one."""
        try:
            async with asyncio.timeout(limits.SOURCE_SECONDS):
                client = await self._connect()
                pages = [await client.list_tools()]
                while cursor := pages[-1].next_cursor:
                    if len(pages) == _MOST_PAGES:
                        raise ToolError("its list of tools does not end")
                    pages.append(await client.list_tools(cursor=cursor))
        except Exception as error:
            raise InputError(
                f"Cannot use the MCP server {self.name}: {_reason(error)}. Check that it works on its own."
            ) from None
        self.name = (client.server_info and client.server_info.name) or self.name
        return [
            Tool(
                tool.name,
                tool.description or "",
                tool.input_schema,
                partial(self._call, tool.name),
                asks=True,
                read_only=bool(tool.annotations and tool.annotations.read_only_hint),
            )
            for page in pages
            for tool in page.tools
        ]

    async def close(self) -> None:
        self._closed = True
        if self._connecting.locked() and self._holder and not self._release.is_set():
            self._abandon()
        await self._disconnect()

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
                    raise ToolError(f"The MCP server {self.name} has been closed.")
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
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as stderr:
            reason = "it was stopped"
            try:
                async with self._new_client(stderr) as client:
                    ready.set_result(client)
                    await self._release.wait()
            except Exception as error:
                reason = _last_words(stderr) or _reason(error)
            finally:
                self._client = None
                if not ready.done():
                    ready.set_exception(ToolError(reason))

    def _new_client(self, stderr: TextIO) -> Client:
        if not self._command:
            return Client(self._target)
        program, *arguments = guarded(self._command)
        return Client(stdio_client(StdioServerParameters(command=program, args=arguments, env=self._env), stderr))

    async def _call(self, name: str, arguments: Json) -> object:
        try:
            client = await self._connect()
        except ToolError as error:
            raise ToolError(f"The MCP server {self.name} is gone and does not come back: {error}") from None
        try:
            return _read_result(await client.call_tool(name, arguments))
        except (ConnectionClosedError, SessionNotFoundError):
            if self._client is client:
                self._client = None
            # Not retried here: the tool may already have had its effect.
            raise ToolError(f"The MCP server {self.name} went away. The next call connects again.") from None
        except MCPError as error:
            raise ToolError(f"The MCP server {self.name} answered with an error: {error}") from None


def _read_result(result: CallToolResult) -> object:
    text = "\n".join(map(_block_text, result.content))
    structured = result.structured_content
    if result.is_error:
        raise ToolError(text or (dumps(structured) if structured else "The tool failed and gave no reason."))
    if structured is not None:
        return structured
    return text if (parsed := parse_object(text)) is None else parsed


def _block_text(block: ContentBlock) -> str:
    match block:
        case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
            return text
        case ResourceLink(uri=uri):
            return str(uri)
    return f"[{block.type} left out: toolglass passes on text only]"


def _last_words(stderr: TextIO) -> str:
    stderr.buffer.seek(max(0, stderr.buffer.seek(0, os.SEEK_END) - 400))
    return " / ".join(stderr.buffer.read().decode(errors="replace").strip().splitlines()[-3:])


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"it gave no answer within {limits.SOURCE_SECONDS:g} seconds"
    return str(error).partition("\n")[0][:400].rstrip(".") or type(error).__name__
