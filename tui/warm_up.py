"""Importing this loads what the first turn needs. The app does so in a thread, after the first paint."""

from ..base.catalogue import sections
from ..core import loop  # noqa: F401
from ..core.chat import calls, model  # noqa: F401
from ..core.config import prompt_history  # noqa: F401
from ..core.conversation import costs  # noqa: F401
from ..core.doctor import live  # noqa: F401
from ..core.protocols import recorded  # noqa: F401
from ..core.protocols.captured import requests  # noqa: F401
from .commands import chat  # noqa: F401
from .draw.markdown import markdown_lines

for section in ("view", "summary"):
    sections()[section]()
markdown_lines("*warm*", 10)
