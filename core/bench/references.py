"""Saying in a suite where the chat's tools come from, so that the suite follows their source."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...tools.sources.mcp_config import is_servers_file
from ...tools.sources.mcp_target import McpTarget
from ...tools.sources.patch import says_the_same
from ...tools.sources.python_target import ToolsTarget
from ...tools.tool import BUILT_IN, Tool
from .context import BenchContext


@dataclass
class References:
    tools: list[str] = field(default_factory=list)
    mcp: list[str] = field(default_factory=list)
    builtin: list[str] = field(default_factory=list)
    root: str | None = None
    """The chat's folder, if a module or a server is among them."""
    brought: list[str] = field(default_factory=list)
    """Every tool that those files and servers have."""
    copies: list[Tool] = field(default_factory=list)
    """The tools that have no source to name."""
    notes: list[Phrase] = field(default_factory=list)


def references(context: BenchContext, keys: Collection[str], suite: Path) -> References:
    """The sources of these tools, with paths that start from the suite's folder."""
    toolbox, found = context.toolbox, References()
    left = {key: toolbox.originals[key] for key in toolbox.originals if key in keys}

    def take(*sources: str) -> bool:
        """A source stands for the tools of a watched or opened request too, if it gives the very same definitions."""
        assert context.sources
        provided = [tool for source in sources for tool in context.sources.toolbox.provided_by(source)]
        shared = [tool for tool in provided if tool.name in left]
        if unlike := [tool.name for tool in shared if not says_the_same(tool, left[tool.name])]:
            found.notes.append(phrase("suite.source-differs", source=sources[0], names=unlike[:5]))
        if unlike or not shared:
            return False
        for tool in shared:
            left.pop(tool.name, None)
        found.brought += [tool.name for tool in provided]
        return True

    found.builtin = [tool.name for tool in toolbox.provided_by(BUILT_IN) if left.get(tool.name) is tool]
    left = {key: tool for key, tool in left.items() if key not in found.builtin}
    for target in context.sources.targets if context.sources else []:
        if take(target.source):
            found.tools.append(_entry(target, suite))
            if target.module:
                found.root = _relative(Path(), suite)
    servers = context.sources.mcp_given if context.sources else {}
    for given in dict.fromkeys(servers.values()):
        sources = [source for source in servers if servers[source] == given]  # a file brings all of its servers
        if not is_servers_file(given) and McpTarget(given).tokens:
            if any(tool.source in sources for tool in left.values()):
                found.notes.append(phrase("suite.server-has-secret", source=sources[0]))
        elif take(*sources):
            found.mcp.append(_relative(Path(given).expanduser(), suite) if is_servers_file(given) else given)
            found.root = _relative(Path(), suite)
    found.copies = list(left.values())
    return found


def _entry(target: ToolsTarget, suite: Path) -> str:
    place = _relative(target.path, suite) if target.path and not target.module else target.module
    return f"{place}:{target.name}" if target.name else place


def _relative(path: Path, suite: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, suite.parent.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.resolve().as_posix()
