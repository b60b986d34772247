"""MCP allows names that vendors refuse, such as `files.read`, and two servers may use one name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count

from ..tool import LEGAL_NAME, LONGEST_NAME, Tool


class SentNames:
    """The names under which one server's tools are sent. Once given, a name stays with its tool."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._names: dict[str, str] = {}

    def apply(self, tools: list[Tool], taken: Collection[str]) -> list[Tool]:
        """`taken` holds the names of the user's other tools."""
        self._names = {own: sent for own, sent in self._names.items() if sent not in taken}
        used = {*taken, *self._names.values()}
        for tool in sorted(tools, key=lambda tool: not LEGAL_NAME.fullmatch(tool.name)):  # a legal name chooses first
            if tool.name not in self._names:
                self._names[tool.name] = next(name for name in self._candidates(tool.name) if name not in used)
                used.add(self._names[tool.name])
        return [self._named(tool, self._names[tool.name]) for tool in tools]

    def _candidates(self, name: str) -> Iterator[str]:
        yield name if LEGAL_NAME.fullmatch(name) else _legal(name)
        yield (full := _legal(f"{_legal(self._server)[:20]}_{name}"))
        for number in count(2):
            yield f"{full[: LONGEST_NAME - len(str(number)) - 1]}_{number}"

    @staticmethod
    def _named(tool: Tool, name: str) -> Tool:
        return tool if name == tool.name else replace(tool, name=name, name_at_source=tool.name)


def _legal(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:LONGEST_NAME] or "tool"
