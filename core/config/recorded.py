"""The settings and tools that a recording had. It may be someone else's, so all of it is checked, and none is code."""

from functools import cache
from typing import TYPE_CHECKING, cast

from ...base.catalogue import phrase
from ...base.files import validated
from ...base.jsontext import Json, as_dict, as_str
from ...tools.builtin import builtin_tools
from ...tools.tool import BUILT_IN, OPENED, Tool
from ...tools.toolbox import Toolbox, ToolEdit
from ..conversation.settings import RULES, Settings, SettingValues, check_settings
from ..conversation.tree import Conversation
from ..protocols import CHAT
from ..vendors.vendor import PRACTICE

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_EDITABLE = {"name": str, "description": str, "parameters": dict, "enabled": bool, "canned": str}


@cache
def _adapter() -> "TypeAdapter[Settings]":
    from pydantic import TypeAdapter

    return TypeAdapter(Settings)


def recorded_settings(conversation: Conversation, vendor: str = PRACTICE) -> Settings:
    """`vendor` stands in if the recording names none."""
    return read_settings({"vendor": vendor, "protocol": conversation.protocol or CHAT.name} | conversation.settings)


def read_settings(values: SettingValues) -> Settings:
    given = {name: value for name, value in values.items() if name in RULES}
    settings = validated(_adapter(), given, phrase("chat.recorded-settings"))
    check_settings(settings)
    return settings


def recorded_tools(conversation: Conversation) -> list[Tool]:
    """All but the built-in ones."""
    tools = conversation.tools.tools if conversation.tools else []
    return [_tool(tool) for tool in tools if tool.get("source") != BUILT_IN]


def recorded_edits(conversation: Conversation) -> dict[str, ToolEdit]:
    """A built-in tool that the chat did not have, as under --no-builtin, is off."""
    if conversation.tools is None:
        return {}
    had = {as_str(tool.get("name")) for tool in conversation.tools.tools}
    lacking = {tool.name for tool in builtin_tools("en", offline=True, env={})} - had
    edits = conversation.tools.edits | {name: {"enabled": False} for name in lacking}
    return {
        key: cast(ToolEdit, {name: value for name, value in edit.items() if isinstance(value, _EDITABLE.get(name, ()))})
        for key, edit in edits.items()
    }


def recorded_toolbox(conversation: Conversation, settings: Settings) -> Toolbox:
    """For reading the definitions, not for running them."""
    toolbox = Toolbox(builtin_tools(settings.lang, offline=True, env={}))
    toolbox.provide(OPENED, recorded_tools(conversation))
    toolbox.set_edits(recorded_edits(conversation))
    return toolbox


def _tool(tool: Json) -> Tool:
    canned = tool.get("canned")
    definition = as_str(tool.get("name")), as_str(tool.get("description")), as_dict(tool.get("parameters"))
    source, own_name = as_str(tool.get("source")), as_str(tool.get("name_at_source"))
    return Tool(
        *definition,
        source=source,
        canned=canned if isinstance(canned, str) else None,
        name_at_source=own_name,
        needs_loader=tool.get("needs_loader") is True,
    )
