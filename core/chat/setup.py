"""What a chat is set up with: its settings and its tools."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.catalogue import Words
from ...base.jsontext import Json, alike
from ...tools.builtin import builtin_tools
from ...tools.tool import BUILT_IN, Tool
from ...tools.toolbox import Toolbox
from ..config.config import Config
from ..conversation.records import SettingsChanged, ToolsChanged
from ..conversation.settings import RULES, Settings, system_prompt
from ..conversation.tree import Conversation
from ..protocols import PROTOCOLS
from ..protocols.offer import MODES
from ..protocols.protocol import Protocol
from ..vendors.vendor import Traits, Vendor

if TYPE_CHECKING:
    from ...tools.sources.loader import Sources


class Setup:
    def __init__(self, config: Config, settings: Settings) -> None:
        self.config = config
        self.settings = settings
        self.toolbox = Toolbox(builtin_tools(settings.lang, settings.offline, config.weather_urls))
        self.sources: Sources | None = None
        self.own_toolbox: Callable[[], Toolbox] | None = None
        """During a loan, it gives the tools as the user's own file should have them."""
        self.python: str | None = None
        """The one that the user has chosen for their tools."""
        self._has_builtin = True
        self.made_stricter: set[str] = set()
        self.switched_off: set[str] = set()
        """The safety settings and the tools, by name, that the user has restricted since the last loan began."""
        self._recorded: tuple[object, object] = (None, None)

    @property
    def vendor(self) -> Vendor:
        return self.config.vendor(self.settings.vendor)

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.settings.protocol]

    @property
    def traits(self) -> Traits:
        return self.vendor.traits(self.settings.model, self.settings.protocol)

    @property
    def thinks(self) -> bool:
        return self.traits.thinks if self.settings.thinking is None else self.settings.thinking

    def take(self, new: Settings) -> None:
        """Take settings as they are, with the built-in tools that go with them."""
        old, self.settings = self.settings, new
        if self._has_builtin and (new.lang, new.offline) != (old.lang, old.offline):
            self.toolbox.provide(BUILT_IN, builtin_tools(new.lang, new.offline, self.config.weather_urls))

    def leave_out_builtin(self) -> None:
        """Send nothing of ours: neither our tools nor our system prompt."""
        self._has_builtin = False
        self.toolbox.provide(BUILT_IN, [])
        if self.settings.system == system_prompt(self.settings.lang):
            self.settings = replace(self.settings, system="")

    def choose(self, new: Settings) -> None:
        """Take settings that the user has changed."""
        for name, rule in RULES.items():
            if rule.safe is not None and getattr(new, name) == rule.safe != getattr(self.settings, name):
                self.made_stricter.add(name)
        self.take(new)

    def edit_tool(self, key: str, wanted: Tool) -> None:
        old = self.toolbox.tools[key]
        self.config.secrets.refuse([new for name, new in vars(wanted).items() if new != getattr(old, name)])
        self.toolbox.edit(key, wanted)
        if wanted.enabled:
            self.switched_off.discard(key)
        elif old.enabled:
            self.switched_off.add(key)
        if self.settings.tool_choice == old.name:
            self.settings = replace(self.settings, tool_choice=wanted.name)

    async def load_tools(self, files: Sequence[Path], servers: Sequence[str], report: Callable[[Words], None]) -> None:
        """Add the user's own tools. This is the only way in which code gets loaded."""
        if files or servers:
            from ...tools.sources.loader import Sources

            self.sources = self.sources or Sources(self.toolbox, report, self.config.secrets, self.python)
            for path in files:
                await self.sources.add_file(path)
            for server in servers:
                await self.sources.add_mcp(server)

    async def refresh_tool(self, name: str, files_only: bool = False) -> None:
        """Load any change to the code behind a tool that is on."""
        if self.sources and (tool := self.toolbox.offered.get(name)):
            await self.sources.refresh(tool.source, files_only)

    def check_choice(self) -> None:
        """Once the tools are loaded: a tool_choice must name one of them."""
        if self.settings.tool_choice not in MODES:
            self.toolbox.key_of(self.settings.tool_choice)

    def record_in(self, conversation: Conversation) -> None:
        """Record the settings and tools, if they have changed."""
        toolbox, hide_in = self.toolbox, self.config.secrets.hide_in
        if not alike(settings := hide_in(asdict(self.settings)), conversation.settings):
            conversation.apply(SettingsChanged(settings=settings))
        if self._recorded[0] is not conversation or self._recorded[1] is not toolbox.tools:
            self._recorded, known = (conversation, toolbox.tools), conversation.tools
            tools = [_recorded(tool) for tool in toolbox.originals.values()]
            edits = {key: dict(edit) for key, edit in toolbox.edits.items()}
            for key, tool in toolbox.tools.items():
                if not tool.enabled:  # a saved file can have it off from the start
                    edits.setdefault(key, {})["enabled"] = False
            record = hide_in(ToolsChanged(tools=tools, edits=edits))
            if not known or not alike([known.tools, known.edits], [record.tools, record.edits]):
                conversation.apply(record)

    async def close(self) -> None:
        if self.sources:
            await self.sources.close()


def _recorded(tool: Tool) -> Json:
    entry = tool.definition | {"source": Path(tool.source).name, "canned": tool.canned}
    if tool.needs_loader:
        entry["needs_loader"] = True
    return entry | {"name_at_source": tool.name_at_source} if tool.name_at_source else entry
