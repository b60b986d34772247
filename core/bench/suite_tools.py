"""A suite's tools, read from their sources as those stand now. Code is run only on the user's word."""

import asyncio
import os
from collections import Counter
from pathlib import Path

from ...base.catalogue import phrase
from ...base.errors import InputError
from ...base.files import read_json
from ...tools.builtin import builtin_tools
from ...tools.definitions import read_definitions
from ...tools.sources.loader import Sources
from ...tools.sources.mcp_config import is_servers_file
from ...tools.sources.merging import Merger
from ...tools.sources.python_target import ToolsTarget, read_target
from ...tools.tool import Tool
from ...tools.toolbox import Toolbox
from .context import BenchContext
from .suite_file import SuiteFile, read_inline_tools, tool_named

_BySource = dict[str, list[Tool]]


class CodeNotApproved(InputError):
    """Reading the suite's tools runs code. Ask the user, then load it again with `load_code`."""

    def __init__(self, sources: list[str]) -> None:
        super().__init__("suite.code-not-approved", sources=sources)
        self.sources = sources


async def read_tools(context: BenchContext, file: SuiteFile, path: Path, load_code: bool) -> Toolbox:
    """In the order in which a chat offers them. A file of saved edits is laid on its tools, as it is in a chat."""
    if file.tools is None and not file.mcp and not file.builtin:
        own = context.toolbox
        return Toolbox(tool for key, tool in own.originals.items() if own.tools[key].enabled)
    entries, root = file.tools or [], path.parent / file.root.replace("\\", "/")
    targets = [_target(entry, path, root) for entry in entries if isinstance(entry, str)]
    servers = [_server(entry, path) for entry in file.mcp]
    found = await _read_sources(context, targets, servers, root, load_code)
    found[str(path)] = read_inline_tools([entry for entry in entries if isinstance(entry, dict)], str(path))
    names = Counter(tool.name for tools in found.values() for tool in tools if not tool.stands_for)
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError("suite.two-tools", path=path, name=twice[0])
    ours = {tool.name: tool for tool in builtin_tools(file.builtin_lang or context.settings.lang, offline=True, env={})}
    wanted = {tool_named(name, ours, phrase("suite.builtin", path=path)).name for name in file.builtin}
    # A tool of the user's takes the place of ours of that name. Ours must not come back when theirs is renamed.
    merger = Merger(toolbox := Toolbox(ours[name] for name in ours if name in wanted or (wanted and name in names)))
    for source, tools in found.items():
        merger.provide(source, tools)
    return toolbox


def beside(suite: Path, name: str) -> Path:
    path = suite.parent / name.replace("\\", "/")
    if not path.is_file():
        raise InputError("suite.no-file", path=path)
    return path


def _target(entry: str, suite: Path, root: Path) -> ToolsTarget:
    target = read_target(Path(entry.replace("\\", "/")), root if _is_module(entry, suite) else suite.parent)
    if target.path and not target.path.is_file():
        raise InputError("suite.no-file", path=target.path)
    return target


def _server(entry: str, suite: Path) -> str:
    """A file's name may hold a space, and is then told from a command only by being there."""
    is_file = is_servers_file(entry) or (entry.lower().endswith(".json") and os.path.isfile(suite.parent / entry))  # noqa: PTH113
    return str(beside(suite, entry)) if is_file else entry


def _is_module(entry: str, suite: Path) -> bool:
    return bool(read_target(Path(entry.replace("\\", "/")), suite.parent).module)


async def _read_sources(
    context: BenchContext, targets: list[ToolsTarget], servers: list[str], root: Path, load_code: bool
) -> _BySource:
    in_chat = {target.source: await _file_in_chat(context, target) for target in targets if not target.is_json}
    in_chat |= {server: await _servers_in_chat(context, server, root) for server in servers}
    if not load_code and (unapproved := [name for name, found in in_chat.items() if not found]):
        raise CodeNotApproved(unapproved)
    found: _BySource = {}
    sources = Sources(fresh := Toolbox(), context.reporter.report, context.config.secrets, context.python)
    try:
        for target in targets:
            if target.path and target.is_json:
                data = await asyncio.to_thread(read_json, target.path)
                found[target.source] = await asyncio.to_thread(read_definitions, data, target.source)
            elif in_chat[target.source]:
                found |= in_chat[target.source]
            else:
                await sources.add_target(target)
                found[target.source] = fresh.provided_by(target.source)
        for server in servers:
            if not in_chat[server]:
                await sources.add_mcp(server, root)
            started = {name: fresh.provided_by(name) for name, given in sources.mcp_given.items() if given == server}
            for name, tools in (in_chat[server] | started).items():
                found[f"{name} ({len(found) + 1})" if name in found else name] = tools
    finally:
        await sources.close()
    for python in fresh.pythons:
        context.reporter.report(python)
    return found


async def _file_in_chat(context: BenchContext, target: ToolsTarget) -> _BySource:
    """What the user has loaded already needs no second word, and no second run."""
    loaded = context.sources.targets if context.sources else []
    return await _refreshed(context, [each.source for each in loaded if each.identity == target.identity])


async def _servers_in_chat(context: BenchContext, server: str, root: Path) -> _BySource:
    def same(given: str) -> bool:
        return (
            Path(given).expanduser().resolve() == Path(server).resolve() if is_servers_file(given) else given == server
        )

    # From another folder, the same words would start another program.
    loaded = context.sources.mcp_given if context.sources and root.resolve() == Path.cwd() else {}
    return await _refreshed(context, [source for source, given in loaded.items() if same(given)])


async def _refreshed(context: BenchContext, names: list[str]) -> _BySource:
    found: _BySource = {}
    for name in names:
        assert context.sources
        await context.sources.refresh(name)
        found[name] = context.sources.toolbox.provided_by(name)
    return found
