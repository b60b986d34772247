"""Lending the user's setup to a lesson, a replay or an opened file, and getting it back."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ...tools.tool import Tool
from ...tools.toolbox import ToolEdit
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

    def give_back(self, whatever_the_user_did: Collection[str] = ()) -> None:
        """Undo what was imposed. What the user has changed since stays, but for the settings named."""
        now, toolbox = self._setup.settings, self._setup.toolbox
        undone = {name for name in RULES if getattr(now, name) == getattr(self._imposed, name)}
        undone.update(whatever_the_user_did)
        if (now.vendor, now.model) not in ((s.vendor, s.model) for s in (self._imposed, self._own)):
            undone.difference_update(WHO_ANSWERS)
        borrowed = {tool.name for tool in toolbox.provided_by(self._source)}
        edits = dict(self._own_edits)
        for key, edit in toolbox.edits.items():
            if edit != self._imposed_edits.get(key, {}) and key not in borrowed:
                edits[key] = edit
        self._setup.take(replace(now, **{name: getattr(self._own, name) for name in undone}))
        toolbox.provide(self._source, self._own_tools)
        toolbox.set_edits(edits)
        if self._setup.settings.tool_choice in borrowed - toolbox.offered.keys():
            self._setup.take(replace(self._setup.settings, tool_choice=self._own.tool_choice))
