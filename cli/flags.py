"""What the shared options came to."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.conversation.settings import SettingValues

if TYPE_CHECKING:
    from ..core.chat.session import Session


class Flags(NamedTuple):
    settings: SettingValues
    """The Settings fields that were given."""
    tools: tuple[Path, ...] = ()
    mcp: tuple[str, ...] = ()
    theme: str | None = None
    present: bool = False
    python: str | None = None
    no_builtin: bool = False

    async def load_tools(self, session: "Session") -> None:
        session.setup.python = self.python
        if self.no_builtin:
            session.setup.leave_out_builtin()
        await session.load_tools(self.tools, self.mcp)
