"""Vendors refuse names that MCP and Python allow, such as `files.read` and `查天气`. Two servers may share a name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count

from ..tool import LEGAL_NAME, LONGEST_NAME, Tool


class SentNames:
    """The names under which one source's tools are sent. Once given, a name stays with its tool."""

    def __init__(self, source: str) -> None:
        self._source = source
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
        yield (full := _legal(f"{_legal(self._source)[:20]}_{name}"))
        for number in count(2):
            yield f"{full[: LONGEST_NAME - len(str(number)) - 1]}_{number}"

    @staticmethod
    def _named(tool: Tool, name: str) -> Tool:
        return tool if name == tool.name else replace(tool, name=name, name_at_source=tool.name)


def _legal(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:LONGEST_NAME] or "tool"
