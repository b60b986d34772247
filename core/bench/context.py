"""What the bench takes from whoever starts it: the chat, or the command line."""

from dataclasses import dataclass

from ...base.reporter import Reporter
from ...tools.sources.loader import Sources
from ...tools.toolbox import Toolbox
from ..config.config import Config
from ..conversation.settings import Settings
from ..vendors.client import Client
from ..vendors.vendor import Vendor


@dataclass(frozen=True)
class BenchContext:
    config: Config
    client: Client
    settings: Settings
    toolbox: Toolbox
    reporter: Reporter
    python: str | None = None
    """The one that the user has chosen for their tools."""
    sources: Sources | None = None
    """What the user has loaded. Under `watch`, `toolbox` is the program's and not theirs."""

    async def reach(self, settings: Settings) -> tuple[Vendor, Settings]:
        return await self.client.reach(self.config.ready_vendor(settings.vendor), settings, self.reporter)
