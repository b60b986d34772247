"""Asking a person: before a request in step mode, and before a call that needs their word."""

from dataclasses import dataclass
from enum import StrEnum

from ...base.errors import ToolError
from ...base.reporter import Reporter
from ...tools.runner import parse_arguments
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
    """The tools that the user has allowed to run unasked."""

    def __init__(self) -> None:
        self._always: set[tuple[str, str]] = set()

    def allow(self, key: str, tool: Tool) -> None:
        self._always.add((tool.source, key))

    def reason_to_ask(self, key: str, tool: Tool, call: Call) -> Reason | None:
        if tool.run is None and tool.canned is None:
            reason = Reason.NO_CODE
        elif tool.asks and (tool.source, key) not in self._always:
            reason = Reason.APPROVE
        else:
            return None
        try:
            parse_arguments(tool, call.arguments)
        except ToolError:
            return None  # it cannot run, and the model will be told why
        return reason
