"""The user's own tools: Python files, JSON files and MCP servers, loaded into a toolbox and kept up to date."""

import asyncio
import importlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.catalogue import Words, phrase
from ...base.errors import InputError
from ...base.files import read_json
from ..tool import Tool
from ..toolbox import Toolbox

if TYPE_CHECKING:
    from .mcp_server import McpServer
    from .python_file import PythonFile

POLL_SECONDS = 0.3

_Stamps = dict[Path, tuple[int, int] | None]


@dataclass
class _File:
    path: Path
    stamps: _Stamps = field(default_factory=dict)
    code: "PythonFile | None" = None


class Sources:
    def __init__(self, toolbox: Toolbox, notify: Callable[[Words], None]) -> None:
        self._toolbox = toolbox
        self._notify = notify
        self._files: dict[Path, _File] = {}
        self._servers: set[str] = set()
        self._names: dict[str, set[str]] = {}
        self._running: list[PythonFile | McpServer] = []

    async def add_file(self, path: Path) -> None:
        """Load a .py or .json file. Adding one again reloads it."""
        if path.suffix.lower() not in (".py", ".json"):
            raise InputError(f"{path} is not a tools file. Give a .py file of functions or a .json of definitions.")
        key = path.resolve()
        file = self._files.get(key) or _File(path)
        await self._load(file)
        self._files[key] = file

    async def add_mcp(self, command_or_url: str) -> None:
        if command_or_url in self._servers:
            return
        try:  # in a thread, because the SDK takes most of a second to import
            module = await asyncio.to_thread(importlib.import_module, ".mcp_server", __package__)
        except ImportError:
            raise InputError("MCP needs toolglass's mcp extra. Install it with: pip install 'mcp>=2.4,<3'") from None
        server: McpServer = module.McpServer(command_or_url)
        self._running.append(server)
        try:
            tools = await server.load()
            source = f"MCP {server.name}"
            self._provide(f"{source} ({len(self._servers) + 1})" if source in self._names else source, tools)
        except InputError:
            await server.close()
            raise
        self._servers.add(command_or_url)

    async def watch(self) -> None:
        """Reload each file when it is saved, until cancelled. A version with an error changes nothing."""
        while True:
            seen = [(file, _stamps(file.stamps)) for file in self._files.values()]
            await asyncio.sleep(POLL_SECONDS)
            for file, stamps in seen:
                # Only once it has lain still for a moment: editors save in several steps.
                if stamps != file.stamps and stamps == _stamps(file.stamps):
                    await self._reload(file)

    async def close(self) -> None:
        self._files.clear()
        await asyncio.gather(*(running.close() for running in self._running))

    async def _reload(self, file: _File) -> None:
        try:
            await self._load(file)
        except InputError as error:
            self._notify(phrase("tools.reload-failed", error=error))
        else:
            count = len(self._names[str(file.path)])
            self._notify(phrase("tools.reloaded", path=file.path, count=count))

    async def _load(self, file: _File) -> None:
        from ..definitions import read_definitions
        from .python_file import PythonFile

        path, source = file.path, str(file.path)
        file.stamps = _stamps([path, *file.stamps])
        if path.suffix.lower() == ".json":
            self._provide(source, await asyncio.to_thread(lambda: read_definitions(read_json(path), source)))
            return
        code = PythonFile(path)
        self._running.append(code)
        try:
            self._provide(source, await code.load())
        except InputError:
            await code.close()
            raise
        if file.code:
            file.code.retire()
        file.code, file.stamps = code, _stamps(code.imports) | file.stamps

    def _provide(self, source: str, tools: list[Tool]) -> None:
        names = Counter(tool.name for tool in tools)
        if not names:
            raise InputError(f"{source} has no tools. It needs a public function, or a definition of one.")
        if (most := names.most_common(1)[0])[1] > 1:
            raise InputError(f"{source} has two tools named {most[0]}. Rename one.")
        for other, taken in self._names.items():
            if other != source and (shared := taken.intersection(names)):
                raise InputError(f"{other} and {source} both have a tool named {min(shared)}. Rename one.")
        self._names[source] = set(names)
        self._toolbox.provide(source, [replace(tool, source=source) for tool in tools])


def _stamps(paths: Iterable[Path]) -> _Stamps:
    stamps: _Stamps = {}
    for path in paths:
        try:
            status = path.stat()
            stamps[path] = (status.st_mtime_ns, status.st_size)
        except OSError:
            stamps[path] = None
    return stamps
