"""Lending the user's setup to a lesson, a replay or an opened file, and getting it back."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import cast

from ...base.jsontext import Json, alike
from ...tools.tool import Tool
from ...tools.toolbox import Toolbox, ToolEdit
from ..conversation.settings import RULES, WHO_ANSWERS, Settings
from .setup import Setup


class Loan:
    def __init__(self, setup: Setup, source: str) -> None:
        """The borrower's own tools go into the toolbox under `source`."""
        self._setup, self._source = setup, source
        self._own = self._imposed = setup.settings
        self._own_edits = self._imposed_edits = dict(setup.toolbox.edits)
        self._own_tools = setup.toolbox.provided_by(source)

    def impose(self, settings: Settings, tools: list[Tool], edits: Mapping[str, ToolEdit]) -> None:
        toolbox = self._setup.toolbox
        self._setup.take(settings)
        toolbox.provide(self._source, tools)
        toolbox.set_edits(edits)
        self._imposed, self._imposed_edits = settings, dict(toolbox.edits)
        self._setup.own_toolbox = self._own_toolbox
        self._setup.made_stricter.clear()
        self._setup.switched_off.clear()

    def give_back(self, asked_for: Collection[str] = ()) -> None:
        """Undo what was imposed. What the user has changed since stays, but for what the borrower `asked_for`.

        That names settings, and fields of a tool.
        """
        now, toolbox = self._setup.settings, self._setup.toolbox
        self._setup.own_toolbox = None
        undone = {name for name in RULES if alike(getattr(now, name), getattr(self._imposed, name))}
        undone = (undone - self._setup.made_stricter) | (RULES.keys() & asked_for)
        if (now.vendor, now.model) not in ((s.vendor, s.model) for s in (self._imposed, self._own)):
            undone.difference_update(WHO_ANSWERS)
        borrowed = {tool.name for tool in toolbox.provided_by(self._source)}
        edits = self._own_edits | {key: self._own_edit(key, asked_for) for key in toolbox.edits.keys() - borrowed}
        self._setup.take(replace(now, **{name: getattr(self._own, name) for name in undone}))
        toolbox.provide(self._source, self._own_tools)
        for key in self._setup.switched_off & toolbox.originals.keys():
            edits[key] = {**edits.get(key, {}), "enabled": False}
        toolbox.set_edits({key: edit for key, edit in edits.items() if edit})
        if self._setup.settings.tool_choice in borrowed - toolbox.offered.keys():
            self._setup.take(replace(self._setup.settings, tool_choice=self._own.tool_choice))

    def _own_toolbox(self) -> Toolbox:
        """The tools as they are now, with all that the loan set aside or switched off."""
        now = self._setup.toolbox
        toolbox = now.copy()
        toolbox.provide(self._source, [])
        own = toolbox.originals.keys()
        borrowed = {t.name: t for t in now.provided_by(self._source) if t.name not in own or now.edited(t.name)}
        hidden = {tool.name for tool in now.provided_by(self._source)} - borrowed.keys()
        edits = self._own_edits | {key: now.edits.get(key, {}) for key in borrowed}
        for key in now.edits.keys() - borrowed.keys() - hidden:
            shown = {name: value for name, value in now.edits[key].items() if name != "enabled"}
            edits[key] = cast(ToolEdit, self._own_edit(key, ()) | shown)
        toolbox.provide(self._source, borrowed.values())
        toolbox.set_edits(edits)
        return toolbox

    def _own_edit(self, key: str, asked_for: Collection[str]) -> ToolEdit:
        """The edit from before the loan, with each field that the user has changed since."""
        now: Json = dict(self._setup.toolbox.edits[key])
        imposed: Json = dict(self._imposed_edits.get(key, {}))
        changed = {name for name in now | imposed if not alike(now.get(name), imposed.get(name))} - set(asked_for)
        kept = {name: value for name, value in self._own_edits.get(key, {}).items() if name not in changed}
        return cast(ToolEdit, kept | {name: value for name, value in now.items() if name in changed})
