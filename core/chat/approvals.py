"""Asking a person: before a request in step mode, and before a call that needs their word."""

from dataclasses import dataclass
from enum import StrEnum

from ...base.reporter import Reporter
from ...tools.tool import Tool
from ..protocols.parts import Call


class Reason(StrEnum):
    STEP = "step"
    APPROVE = "approve"
    NO_CODE = "no-code"


class Action(StrEnum):
    RUN = "run"
    ALWAYS = "always"
    REFUSE = "refuse"
    RESULT = "result"


@dataclass(frozen=True)
class Decision:
    action: Action
    text: str | None = None
    """For RUN: other arguments. For RESULT: the result. For REFUSE: why."""


class Supervisor(Reporter):
    """Whoever is asked when the loop needs a person. This one stands in when there is nobody to ask."""

    def __init__(self, approve: bool = False) -> None:
        self._approve = approve

    async def before_request(self) -> None:
        """Called in step mode; return to let the request go."""

    async def review(self, call: Call, reason: Reason) -> Decision:
        if reason is Reason.APPROVE and not self._approve:
            return Decision(Action.REFUSE, f"{call.name} was not run: it needs the user's approval (--yes).")
        return Decision(Action.RUN)

    async def allow_download(self, what: str) -> bool:
        return self._approve


class Approvals:
    """The tools that the user has allowed to run unasked, each with the version of its code that they allowed."""

    def __init__(self) -> None:
        self._versions: dict[tuple[str, str], str] = {}

    def allow(self, key: str, tool: Tool) -> None:
        self._versions[tool.source, key] = tool.version

    def allows(self, key: str, tool: Tool) -> bool:
        return self._versions.get((tool.source, key)) == tool.version

    def lapsed(self, key: str, tool: Tool) -> bool:
        """Whether it was allowed, but has changed since."""
        return (tool.source, key) in self._versions and not self.allows(key, tool)
