"""The tools of one chat: what each source provides, with the user's edits laid on top."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypedDict, cast

from ..base.catalogue import Phrase
from ..base.errors import InputError
from ..base.jsontext import Json, alike
from .tool import BUILT_IN, Tool

DEFINITION_FIELDS = ("name", "description", "parameters")


class ToolEdit(TypedDict, total=False):
    """The fields of a Tool that the user has changed."""

    name: str
    description: str
    parameters: Json
    enabled: bool
    read_only: bool
    canned: str | None


def differences(old: Tool, new: Tool) -> ToolEdit:
    changed = [name for name in ToolEdit.__annotations__ if not alike(getattr(new, name), getattr(old, name))]
    return cast(ToolEdit, {name: getattr(new, name) for name in changed})


class Toolbox:
    """Tools are keyed by the name their source gave them, so an edit survives a rename and a reload."""

    def __init__(self, built_in: Iterable[Tool] = ()) -> None:
        self.edits: dict[str, ToolEdit] = {}
        self.originals: dict[str, Tool] = {}
        self._sources: dict[str, list[Tool]] = {}
        self.provide(BUILT_IN, built_in)

    def provide(self, source: str, tools: Iterable[Tool]) -> None:
        """Set the tools of one source. Of two tools with one name, the later source's wins."""
        self._sources[source] = list(tools)
        arrived = {tool.name for tool in self._sources[source]} - self.originals.keys()
        for edit in self.edits.values():
            if edit.get("name") in arrived:  # or one of the two would silently not be sent
                del edit["name"]
        self._rebuild()

    def copy(self) -> "Toolbox":
        """One that can be changed without changing this one."""
        other = Toolbox()
        other._sources = dict(self._sources)
        other.set_edits(self.edits)
        return other

    def provided_by(self, source: str) -> list[Tool]:
        return self._sources.get(source, [])

    def set_edits(self, edits: Mapping[str, ToolEdit]) -> None:
        self.edits = {key: edit.copy() for key, edit in edits.items()}
        self._rebuild()

    def edit(self, key: str, wanted: Tool) -> None:
        """Make a tool like `wanted`. A field set back to its original value stops being an edit."""
        if any(tool.name == wanted.name for other, tool in self.tools.items() if other != key):
            raise InputError("tools.name-taken", name=wanted.name)
        self.edits[key] = differences(self.originals[key], wanted)
        self._rebuild()

    def drop_needless_edits(self) -> None:
        """An edit that the source has since taken over would hide the source's next change."""
        for key in self.edits.keys() & self.originals.keys():
            self.edits[key] = differences(self.originals[key], self.tools[key])

    @property
    def pythons(self) -> list[Phrase]:
        """Says which Python runs the user's tools. Those of two projects may each have their own."""
        return list(dict.fromkeys(tool.runs_in for tool in self.originals.values() if tool.runs_in))

    def edited(self, key: str) -> bool:
        return any(field in self.edits.get(key, ()) for field in DEFINITION_FIELDS)

    def key_of(self, name: str) -> str:
        for key, tool in self.tools.items():
            if tool.name == name:
                return key
        raise InputError("tools.unknown", name=name, names=[tool.name for tool in self.tools.values()])

    def _rebuild(self) -> None:
        self.originals = {tool.name: tool for tools in self._sources.values() for tool in tools}
        self.tools = {
            key: replace(tool, **self.edits[key]) if self.edits.get(key) else tool
            for key, tool in self.originals.items()
        }
        self.offered = {tool.name: tool for tool in self.tools.values() if tool.enabled}
        """The tools that are switched on, by the name that the model sees."""
        self.definitions = [tool.definition for tool in self.offered.values()]
