"""Putting the tools of several sources into one toolbox.

A saved definition that names its origin is no tool of its own while that origin is loaded. It is laid on the real
tool as an edit, so the tool keeps its code.
"""

from dataclasses import replace

from ...base.errors import InputError
from ..tool import BUILT_IN, FOLLOWS_CODE, Tool, ToolAddress
from ..toolbox import Toolbox, differences


class Merger:
    def __init__(self, toolbox: Toolbox) -> None:
        self.given: dict[str, list[Tool]] = {}
        self._toolbox = toolbox
        self._laid_on: dict[ToolAddress, Tool] = {}

    def names_apart_from(self, source: str) -> set[str]:
        others = (tools for other, tools in self.given.items() if other != source)
        return {tool.name for tools in others for tool in tools if not tool.stands_for}

    def provide(self, source: str, tools: list[Tool]) -> None:
        """Set the tools of one source. If a name is taken, nothing changes."""
        given = self.given | {source: [replace(tool, source=source) for tool in tools]}
        every = [tool for tools in (self._toolbox.provided_by(BUILT_IN), *given.values()) for tool in tools]
        loaded = {tool.origin for tool in every if not tool.stands_for}
        own = {name: [tool for tool in tools if tool.stands_for not in loaded] for name, tools in given.items()}
        _check_distinct([tool for name in sorted(own, key=lambda name: name == source) for tool in own[name]])
        self.given = given
        for name, tools in own.items():
            if tools != self._toolbox.provided_by(name):
                self._toolbox.provide(name, tools)
        self._toolbox.drop_needless_edits()
        self._lay_on({tool.stands_for: tool for tool in every if tool.stands_for and tool.stands_for in loaded})

    def _lay_on(self, saved: dict[ToolAddress, Tool]) -> None:
        """Only what is new in the file is applied, so that a reload undoes nothing that the user has done since."""
        toolbox, edits = self._toolbox, dict(self._toolbox.edits)
        for origin in saved.keys() | self._laid_on.keys():
            if (original := toolbox.originals.get(origin.name)) and original.origin == origin:
                then, now = (_up_to_date(tools.get(origin, original), original) for tools in (self._laid_on, saved))
                news = differences(then, now)
                edits[origin.name] = differences(original, replace(toolbox.tools[origin.name], **news))
        names = [edits.get(key, {}).get("name", key) for key in toolbox.originals]
        for key, edit in edits.items():
            if names.count(edit.get("name", "")) > 1:  # or one of the two would silently not be sent
                edits[key] = edit.copy()
                del edits[key]["name"]
        self._laid_on = saved
        toolbox.set_edits(edits)


def _up_to_date(saved: Tool, original: Tool) -> Tool:
    """A field that nobody has edited since it was copied from the code follows the code."""
    unedited = [field for field in FOLLOWS_CODE if saved.checksum(field) in saved.copied]
    return replace(saved, **{field: getattr(original, field) for field in unedited})


def _check_distinct(tools: list[Tool]) -> None:
    first: dict[str, Tool] = {}
    for tool in tools:
        if (other := first.setdefault(tool.name, tool)) is not tool:
            raise InputError("tools.shared-name", other=other.source, source=tool.source, name=tool.name)
