"""Deciding how a call is answered: by its tool, by the user, or with a refusal."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from ...base.errors import ToolError
from ...tools.runner import Outcome, failure, parse_arguments, run_tool
from ...tools.tool import Tool
from ..protocols.parts import Call

if TYPE_CHECKING:
    from .session import Session

Reason = Literal["step", "approve", "no-code"]


@dataclass(frozen=True)
class Decision:
    action: Literal["run", "always", "refuse", "result"]
    text: str | None = None
    """For run: other arguments. For result: the result. For refuse: why."""


class Supervisor:
    """Whoever is asked when the loop needs a person. This one stands in when there is nobody to ask."""

    def __init__(self, approve: bool = False) -> None:
        self._approve = approve

    async def before_request(self) -> None:
        """Called in step mode; return to let the request go."""

    async def review(self, call: Call, reason: Reason) -> Decision:
        if reason == "approve" and not self._approve:
            return Decision("refuse", f"{call.name} was not run: it needs the user's approval (--yes).")
        return Decision("run")

    async def allow_download(self, what: str) -> bool:
        return self._approve

    def report(self, text: str) -> None:
        """Something that the user should know, and that is no part of the conversation."""

    def progress(self, what: str, done: int, total: int) -> None:
        """A long wait, such as a download."""


@dataclass(frozen=True)
class Answer:
    call: Call
    tool: Tool | None = None
    outcome: Outcome | None = None

    async def produce(self) -> Outcome:
        if self.tool is None:
            assert self.outcome
            return self.outcome
        return await run_tool(self.tool, self.call.arguments)


async def decide(session: "Session", call: Call) -> Answer:
    tools = session.toolbox.offered
    if session.choice_sent == "none":
        return Answer(call, outcome=failure("Not run: tool_choice is none. Answer without tools.", "skipped"))
    tool = tools.get(call.name)
    if tool is None:
        known = ", ".join(list(tools)[:50]) or "none"
        return Answer(call, outcome=failure(f"There is no tool named {call.name}. The tools are: {known}."))
    reason = _reason_to_ask(session, tool, call)
    decision = await session.supervisor.review(call, reason) if reason else Decision("run")
    if decision.action == "refuse":
        return Answer(call, outcome=failure(decision.text or "The user refused to run this call.", "refused"))
    if decision.action == "result":
        return Answer(call, outcome=Outcome(decision.text or "", "typed"))
    if decision.action == "always":
        session.approved.add((tool.source, session.toolbox.key_of(tool.name)))
    if decision.text not in (None, call.arguments):
        call = replace(call, arguments=session.config.secrets.hide(decision.text or ""))
        session.conversation.note(
            "info", f"You changed the arguments to {call.arguments}. The history keeps the model's."
        )
    return Answer(call, tool)


def _reason_to_ask(session: "Session", tool: Tool, call: Call) -> Reason | None:
    reason: Reason | None = None
    if tool.run is None and tool.canned is None:
        reason = "no-code"
    elif tool.asks and (tool.source, session.toolbox.key_of(tool.name)) not in session.approved:
        reason = "approve"
    try:
        if reason:
            parse_arguments(tool, call.arguments)
    except ToolError:
        reason = None  # it cannot run, and the model will be told why
    return reason or ("step" if session.settings.step else None)
