"""The user's own tools: Python files, JSON files and MCP servers, loaded into a toolbox and kept up to date."""

import asyncio
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.catalogue import Phrase, Words, phrase
from ...base.errors import InputError
from ...base.files import read_json
from ...base.redaction import Secrets
from ..tool import LEGAL_NAME, Tool
from ..toolbox import Toolbox
from .merging import Merger
from .python_target import ToolsTarget, read_target
from .sent_names import SentNames
from .stamps import Stamps, stamps_of

if TYPE_CHECKING:
    from .mcp_server import McpServer
    from .mcp_target import McpTarget
    from .python_file import PythonFile

POLL_SECONDS = 0.3


@dataclass
class _File:
    target: ToolsTarget
    names: SentNames
    stamps: Stamps = field(default_factory=dict)
    code: "PythonFile | None" = None
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)


class Sources:
    def __init__(
        self,
        toolbox: Toolbox,
        notify: Callable[[Words], None],
        secrets: Secrets | None = None,
        python: str | None = None,
    ) -> None:
        """`python` is the one that the user has chosen for their tools."""
        self._python = python
        self.documents: dict[Path, object] = {}
        """What each JSON file held when it was last loaded."""
        self.mcp_given: dict[str, str] = {}
        """What --mcp said, by the source of each server that it named."""
        self.toolbox = toolbox
        self._merger, self._report = Merger(toolbox), notify
        self._secrets = secrets or Secrets()
        self._files: dict[tuple[object, str], _File] = {}
        self._targets: set[tuple[str, str]] = set()
        self._servers: dict[str, McpServer] = {}
        self._running: list[PythonFile | McpServer] = []

    @property
    def files(self) -> list[Path]:
        """Every file that the tools come from."""
        return [path for file in self._files.values() for path in file.stamps]

    @property
    def targets(self) -> list[ToolsTarget]:
        """What --tools has named, in order."""
        return [file.target for file in self._files.values()]

    async def add_file(self, path: Path) -> None:
        """Load what --tools names: a .py or .json file, FILE:NAME or a module. Adding one again reloads it."""
        await self.add_target(read_target(path))

    async def add_target(self, target: ToolsTarget) -> None:
        key, name = target.identity, target.module or (target.path or Path(target.source)).stem
        file = self._files.get(key) or _File(target, SentNames(name))
        with self._masking_errors():
            async with file.loading:
                await self._load(file)
        self._files[key] = file
        if file.code and file.code.stopped:
            self._notify(file.code.stopped)

    async def add_mcp(self, given: str, folder: Path | None = None) -> None:
        """Connect to what --mcp names: a command, a URL, or each server in a file. Commands start in `folder`."""
        from .mcp_config import read_targets

        for target in read_targets(given):
            if folder:
                target.folder = str(folder / (target.folder or ""))
            if (given, target.name) not in self._targets:
                await self._add_server(target, given)
                self._targets.add((given, target.name))

    async def _add_server(self, target: "McpTarget", given: str) -> None:
        for token in target.tokens:
            self._secrets.add(token)
        try:  # in a thread, because the SDK takes most of a second to import
            module = await asyncio.to_thread(importlib.import_module, ".mcp_server", __package__)
        except ImportError:
            raise InputError("tools.mcp-extra") from None
        server: McpServer = module.McpServer(target, self._secrets)
        self._running.append(server)
        try:
            with self._masking_errors():
                await server.load()
                source, names = f"MCP {server.name}", SentNames(server.name)
                if source in self._servers:
                    source = f"{source} ({len(self._servers) + 1})"
                self._provide_mcp(source, _some(server.tools, source), names)
        except InputError:
            await server.close()
            raise
        server.on_change = lambda: self._follow_mcp(source, server.tools, names)
        self._servers[source] = server
        self.mcp_given[source] = given

    async def refresh(self, source: str, files_only: bool = False) -> None:
        """Bring one source up to date now: what is about to be approved or run must not wait for `watch`."""
        if not files_only and (server := self._servers.get(source)):
            await server.refresh()
        for file in list(self._files.values()):
            if file.target.source == source:
                await self._reload(file)

    async def take_news(self) -> None:
        """A call may change its server's list of tools, and the very next request should have the new one."""
        for server in list(self._servers.values()):
            await server.take_news()

    async def watch(self) -> None:
        """Reload each file when it is saved, until cancelled. A version with an error changes nothing."""
        while True:
            seen = [(file, stamps_of(file.stamps)) for file in self._files.values()]
            await asyncio.sleep(POLL_SECONDS)
            for file, stamps in seen:
                # Only once it has lain still for a moment: editors save in several steps.
                if stamps != file.stamps and stamps == stamps_of(file.stamps):
                    await self._reload(file)

    async def close(self) -> None:
        self._files.clear()
        await asyncio.gather(*(running.close() for running in self._running))

    def _notify(self, words: Phrase) -> None:
        self._report(self._secrets.hide_in(words))

    @contextmanager
    def _masking_errors(self) -> Iterator[None]:
        """The user's code and servers can quote a key as they fail."""
        try:
            yield
        except InputError as error:
            error.phrase = self._secrets.hide_in(error.phrase)
            error.args = (error.phrase,)
            raise

    def _provide_code(self, file: _File, tools: list[Tool]) -> None:
        """A legal name that is taken stays an error here, since the user can rename their own function."""
        source, legal = file.target.source, {tool.name for tool in tools if LEGAL_NAME.fullmatch(tool.name)}
        self._provide(source, file.names.apply(tools, self._merger.names_apart_from(source) - legal))

    def _provide_mcp(self, source: str, tools: list[Tool], names: SentNames) -> None:
        self._provide(source, names.apply(tools, self._merger.names_apart_from(source)))

    def _provide(self, source: str, tools: list[Tool]) -> None:
        known = {tool.name for tool in self._merger.given.get(source, ())}
        self._merger.provide(source, tools)
        if renamed := [f"{t.name_at_source} → {t.name}" for t in tools if t.name_at_source and t.name not in known]:
            self._notify(phrase("tools.renamed", source=source, names=renamed[:3], count=len(renamed)))

    def _follow_mcp(self, source: str, tools: list[Tool], names: SentNames) -> None:
        self._notify(phrase("tools.mcp-changed", source=source, count=len(tools)))
        try:
            self._provide_mcp(source, tools, names)
        except InputError as error:
            self._notify(phrase("tools.reload-failed", error=error))

    async def _reload(self, file: _File) -> None:
        async with file.loading:
            if (stamps := stamps_of(file.stamps)) == file.stamps:
                return
            try:
                await self._load(file)
            except InputError as error:
                file.stamps = stamps
                if file.code:  # its text is kept, but what it imports is read again when its process restarts
                    self._provide_code(file, file.code.tools())
                self._notify(phrase("tools.reload-failed", error=error))
            else:
                source = file.target.source
                self._notify(phrase("tools.reloaded", path=source, count=len(self._merger.given[source])))

    async def _load(self, file: _File) -> None:
        from ..definitions import read_definitions
        from .python_file import PythonFile

        path, source = file.target.path, file.target.source
        stamps = stamps_of([path, *file.stamps] if path else file.stamps)
        if path and file.target.is_json:
            data = await asyncio.to_thread(read_json, path)
            self._merger.provide(source, _some(await asyncio.to_thread(read_definitions, data, source), source))
            self.documents[path], file.stamps = data, stamps
            return
        code = PythonFile(file.target, self._python)
        self._running.append(code)
        try:
            await code.load()
            self._provide_code(file, _some(code.tools(), source))
        except InputError:
            await code.close()
            raise
        if file.code:
            file.code.retire()
        file.code, file.stamps = code, stamps_of(code.imports) | stamps


def _some(tools: list[Tool], source: str) -> list[Tool]:
    if not tools:
        raise InputError("tools.none", source=source)
    return tools
