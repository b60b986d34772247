"""The tools, as the loop runs them: each call is answered by its tool, by the user, or with a refusal."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from ...base.catalogue import phrase
from ...base.event_loop import yield_to_keyboard
from ...base.jsontext import Json
from ...tools.runner import Outcome, RunStatus, check_call, failure, judged, printed_text, run_checked
from ...tools.tool import Tool
from ..conversation.entries import Run
from ..conversation.records import Manner, NoteKind, ToolEnded, ToolStarted
from ..conversation.tree import Conversation
from ..protocols.offer import MODES
from ..protocols.parts import Call, Result
from .approvals import Action, Approvals, Reason, Supervisor
from .setup import Setup

Answer = Outcome | Callable[[list[str]], Awaitable[Outcome]]
"""What stands in for a run, or the run itself, ready to start with a list for what it prints."""


@dataclass
class _Pending:
    """A call, and what the user has said about it so far."""

    call: Call
    asked: bool = False
    approved_version: str | None = None
    given: Outcome | None = None
    """The user's refusal, or the result that they typed."""
    started: bool = False


class ChatTools:
    def __init__(self, conversation: Conversation, setup: Setup, approvals: Approvals, supervisor: Supervisor) -> None:
        self._conversation, self._setup = conversation, setup
        self._approvals, self._supervisor = approvals, supervisor

    @property
    def definitions(self) -> list[Json]:
        return self._setup.toolbox.definitions

    @property
    def may_run(self) -> bool:
        return self._setup.settings.run_tools

    async def run(self, calls: list[Call]) -> list[Result]:
        """One result for each call, in call order."""
        pending = [_Pending(call) for call in calls]
        results: list[Result] = []
        try:
            while waiting := pending[len(results) :]:
                answers, manner = await self._decide_batch(waiting, only_call=len(calls) == 1)
                async with asyncio.TaskGroup() as group:
                    running = [
                        group.create_task(self._answer(one, answer, manner))
                        for one, answer in zip(waiting, answers, strict=False)
                    ]
                results += [task.result() for task in running]
        except asyncio.CancelledError:
            for one in pending:
                if not one.started:
                    not_run = failure("The user cancelled this call before it ran.", RunStatus.SKIPPED)
                    self._end(self._start(one, Manner.ALONE), one.given or not_run)
            raise
        if self._setup.sources:
            await self._setup.sources.take_news()
        await yield_to_keyboard(sum(len(result.content) for result in results))
        return results

    # Deciding

    async def _decide_batch(self, waiting: list[_Pending], only_call: bool) -> tuple[list[Answer], Manner]:
        """Answers for the first calls, as many as may run at the same time.

        While a question is open the user can change anything: a toggle, a switch, the tool's code. So after every
        question the whole batch is decided afresh, and only a decision that nothing has overtaken is acted on.
        """
        setup = self._setup
        while True:
            settings, tools = setup.settings, setup.toolbox.tools
            batch, manner = (waiting, Manner.ALONE) if only_call else self._next_batch(waiting)
            answers = [answer for one in batch if (answer := await self._decide(one))]
            if len(answers) == len(batch) and settings is setup.settings and tools is setup.toolbox.tools:
                runs = sum(not isinstance(answer, Outcome) for answer in answers)
                return answers, Manner.ALONE if manner is Manner.TOGETHER and runs < 2 else manner

    def _next_batch(self, waiting: list[_Pending]) -> tuple[list[_Pending], Manner]:
        if not self._setup.settings.parallel:
            return waiting[:1], Manner.PARALLEL_OFF
        tools = self._setup.toolbox.offered
        batch = list(takewhile(lambda one: one.call.name not in tools or tools[one.call.name].read_only, waiting))
        return (batch, Manner.TOGETHER) if batch else (waiting[:1], Manner.SIDE_EFFECTS)

    async def _decide(self, pending: _Pending) -> Answer | None:
        """None if the user had to be asked."""
        call, toolbox = pending.call, self._setup.toolbox
        if answer := pending.given or self._forbidden(call):
            return answer
        await self._setup.refresh_tool(call.name)
        if (tool := toolbox.offered.get(call.name)) is None:
            return self._not_offered(call)
        key = toolbox.key_of(tool.name)
        checked = await check_call(tool, call.arguments)
        if reason := self._reason_to_ask(pending, key, tool, can_run=not isinstance(checked, Outcome)):
            await self._ask(pending, key, reason)
            return None
        return checked if isinstance(checked, Outcome) else partial(run_checked, tool, checked)

    def _forbidden(self, call: Call) -> Outcome | None:
        if not self.may_run:
            return failure("Not run: the user has switched off the running of tools.", RunStatus.SKIPPED)
        if (last := self._conversation.last_exchange) is None:
            return None
        offer, wanted = last.protocol.read_offer(last.fields), self._setup.settings.tool_choice
        if offer.choice == "none":
            return failure("Not run: tool_choice is none. Answer without tools.", RunStatus.SKIPPED)
        # A vendor that takes no named choice is offered that one tool instead.
        narrowed = [definition.get("name") for definition in offer.definitions] == [wanted]
        named = wanted if narrowed else offer.choice
        if named and named not in (*MODES, call.name) and call.name in self._setup.toolbox.offered:
            return failure(f"Not run: tool_choice is {named}. Call that tool.", RunStatus.SKIPPED)
        return None

    def _not_offered(self, call: Call) -> Outcome:
        toolbox = self._setup.toolbox
        known = ", ".join(list(toolbox.offered)[:50]) or "none"
        if any(tool.name == call.name for tool in toolbox.tools.values()):
            return failure(f"Not run: {call.name} is switched off. The tools are: {known}.", RunStatus.SKIPPED)
        return failure(f"There is no tool named {call.name}. The tools are: {known}.", RunStatus.UNKNOWN_TOOL)

    def _reason_to_ask(self, pending: _Pending, key: str, tool: Tool, can_run: bool) -> Reason | None:
        approved = pending.approved_version == tool.version or self._approvals.allows(key, tool)
        if can_run and tool.asks and not approved:
            return Reason.APPROVE
        if pending.asked:
            return None
        if can_run and tool.run is None and tool.canned is None:
            return Reason.NO_CODE
        return Reason.STEP if self._setup.settings.step else None

    async def _ask(self, pending: _Pending, key: str, reason: Reason) -> None:
        shown = self._conversation.secrets.hide_in(pending.call)
        decision = await self._supervisor.review(shown, reason)
        pending.asked = True
        if decision.action is Action.REFUSE:
            pending.given = failure(decision.text or "The user refused to run this call.", RunStatus.REFUSED)
            return
        if decision.action is Action.RESULT:
            pending.given = judged(decision.text or "", RunStatus.TYPED)
            return
        if decision.text is not None and decision.text != shown.arguments:
            pending.call = replace(pending.call, arguments=decision.text)
            self._conversation.note(NoteKind.INFO, phrase("chat.arguments-changed", arguments=decision.text))
        # A yes is for the files as they are saved at this moment, so a fix made during the pause is what runs.
        await self._setup.refresh_tool(pending.call.name, files_only=True)
        if tool := self._setup.toolbox.tools.get(key):
            if decision.action is Action.ALWAYS:
                self._approvals.allow(key, tool)
            if reason is Reason.APPROVE or decision.text is not None:  # a bare Enter in step mode approves no code
                pending.approved_version = tool.version

    # Answering

    async def _answer(self, pending: _Pending, answer: Answer, manner: Manner) -> Result:
        run = self._start(pending, Manner.ALONE if isinstance(answer, Outcome) else manner)
        outcome = failure("The user cancelled this call while it was running.", RunStatus.CANCELLED)
        printed: list[str] = []
        try:
            outcome = answer if isinstance(answer, Outcome) else await answer(printed)
            await yield_to_keyboard(len(outcome.content))
        finally:
            self._end(run, replace(outcome, printed=printed_text(printed)))
        assert run.ended
        await yield_to_keyboard(len(run.ended.result))
        # As recorded, so with any key masked: a tool that prints one must not hand it to the vendor.
        return Result(pending.call.id, run.ended.result, outcome.status.failed)

    def _start(self, pending: _Pending, manner: Manner) -> Run:
        pending.started, call = True, pending.call
        started = ToolStarted(call_id=call.id, name=call.name, arguments=call.arguments, manner=manner)
        run = self._conversation.append(started)
        assert isinstance(run, Run)
        return run

    def _end(self, run: Run, outcome: Outcome) -> None:
        outcome = outcome.worded(self._setup.settings.lang)
        self._conversation.apply(
            ToolEnded(run=run.record.id, status=outcome.status, result=outcome.content, printed=outcome.printed)
        )
