"""The tools of one chat: what each source provides, with the user's edits laid on top."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ..base.errors import InputError
from ..base.jsontext import Json
from .tool import BUILT_IN, Tool

DEFINITION_FIELDS = ("name", "description", "parameters")


class Toolbox:
    """Tools are keyed by the name their source gave them, so an edit survives a rename and a reload."""

    def __init__(self, built_in: Iterable[Tool] = ()) -> None:
        self.edits: dict[str, Json] = {}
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

    def borrow(self, source: str) -> Callable[[], None]:
        """Set the user's edits aside, for a lesson or a replay. Returns the way to get them, and `source`, back."""
        edits, tools = self.edits, self._sources.get(source, [])
        self.edits = {}

        def give_back() -> None:
            self.edits = edits
            self.provide(source, tools)

        return give_back

    def edit(self, key: str, **changes: Any) -> None:
        """Change fields of a tool. A field set back to its original value stops being an edit."""
        name = changes.get("name")
        if name is not None and any(tool.name == name for other, tool in self.tools.items() if other != key):
            raise InputError(f"Another tool is already named {name}. Choose a different name.")
        merged = self.edits.get(key, {}) | changes
        self.edits[key] = {field: new for field, new in merged.items() if new != getattr(self.originals[key], field)}
        self._rebuild()

    def edited(self, key: str) -> bool:
        return any(field in self.edits.get(key, ()) for field in DEFINITION_FIELDS)

    def key_of(self, name: str) -> str:
        for key, tool in self.tools.items():
            if tool.name == name:
                return key
        raise InputError(
            f"There is no tool named {name}. The tools are: {', '.join(t.name for t in self.tools.values())}."
        )

    def _rebuild(self) -> None:
        self.originals = {tool.name: tool for tools in self._sources.values() for tool in tools}
        self.tools = {
            key: replace(tool, **self.edits[key]) if self.edits.get(key) else tool
            for key, tool in self.originals.items()
        }
        self.offered = {tool.name: tool for tool in self.tools.values() if tool.enabled}
        """The tools that are switched on, by the name that the model sees."""
        self.definitions = [tool.definition for tool in self.offered.values()]
