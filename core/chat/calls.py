"""The tools, as the loop runs them: each call is answered by its tool, by the user, or with a refusal."""

import asyncio
from dataclasses import replace
from itertools import groupby

from ...base.catalogue import phrase
from ...base.event_loop import yield_to_keyboard
from ...base.jsontext import Json
from ...tools.runner import Outcome, RunStatus, failure, run_tool
from ...tools.tool import Tool
from ..conversation.entries import Run
from ..conversation.records import Manner, NoteKind, ToolEnded, ToolStarted
from ..conversation.tree import Conversation
from ..protocols.parts import Call, Result
from .approvals import Action, Approvals, Reason, Supervisor
from .setup import Setup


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
        results: list[Result] = []
        for batch, manner in self._batches(calls):
            decided = [await self._decide(call) for call in batch]  # may wait for the user
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(self._answer(call, answer, manner)) for call, answer in decided]
            results += [task.result() for task in running]
        await yield_to_keyboard(sum(len(result.content) for result in results))
        return results

    def _batches(self, calls: list[Call]) -> list[tuple[list[Call], Manner]]:
        """The calls in groups that may run at the same time."""
        if len(calls) == 1:
            return [(calls, Manner.ALONE)]
        if not self._setup.settings.parallel:
            return [([call], Manner.PARALLEL_OFF) for call in calls]
        tools = self._setup.toolbox.offered
        batches: list[tuple[list[Call], Manner]] = []
        for read_only, group in groupby(calls, lambda call: call.name not in tools or tools[call.name].read_only):
            batch = list(group)
            if read_only:
                batches.append((batch, Manner.TOGETHER if len(batch) > 1 else Manner.ALONE))
            else:
                batches += [([call], Manner.SIDE_EFFECTS) for call in batch]
        return batches

    async def _decide(self, call: Call) -> tuple[Call, Tool | Outcome]:
        """The call as it is to run, and the tool to run it on, or what stands in for that."""
        toolbox, last = self._setup.toolbox, self._conversation.last_exchange
        if last and last.protocol.read_offer(last.fields).choice == "none":
            return call, failure("Not run: tool_choice is none. Answer without tools.", RunStatus.SKIPPED)
        tool = toolbox.offered.get(call.name)
        if tool is None:
            known = ", ".join(list(toolbox.offered)[:50]) or "none"
            return call, failure(f"There is no tool named {call.name}. The tools are: {known}.", RunStatus.UNKNOWN_TOOL)
        key = toolbox.key_of(tool.name)
        reason = self._approvals.reason_to_ask(key, tool, call) or (Reason.STEP if self._setup.settings.step else None)
        if reason is None:
            return call, tool
        shown = self._conversation.secrets.hide_in(call)
        decision = await self._supervisor.review(shown, reason)
        if decision.action is Action.REFUSE:
            return call, failure(decision.text or "The user refused to run this call.", RunStatus.REFUSED)
        if decision.action is Action.RESULT:
            return call, Outcome(decision.text or "", RunStatus.TYPED)
        if decision.action is Action.ALWAYS:
            self._approvals.allow(key, tool)
        if decision.text is not None and decision.text != shown.arguments:
            call = replace(call, arguments=decision.text)
            self._conversation.note(NoteKind.INFO, phrase("chat.arguments-changed", arguments=call.arguments))
        return call, tool

    async def _answer(self, call: Call, answer: Tool | Outcome, manner: Manner) -> Result:
        conversation = self._conversation
        run = conversation.append(ToolStarted(call_id=call.id, name=call.name, arguments=call.arguments, manner=manner))
        assert isinstance(run, Run)
        outcome = failure("The user cancelled this call while it was running.", RunStatus.CANCELLED)
        try:
            outcome = answer if isinstance(answer, Outcome) else await run_tool(answer, call.arguments)
            await yield_to_keyboard(len(outcome.content))
        finally:
            conversation.apply(ToolEnded(run=run.record.id, status=outcome.status, result=outcome.content))
        assert run.ended
        await yield_to_keyboard(len(run.ended.result))
        # As recorded, so with any key masked: a tool that prints one must not hand it to the vendor.
        return Result(call.id, run.ended.result, outcome.status.failed)
