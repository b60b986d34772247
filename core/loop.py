"""Function calling, from start to end.

A model never runs a function. It writes JSON that names one; this program runs the function; and a second request
carries the result back. The model remembers nothing in between, so every request repeats the whole conversation.
"""

import asyncio
from itertools import groupby
from typing import TYPE_CHECKING

from ..base.event_loop import breathe
from ..tools.runner import Outcome, failure
from .chat.approvals import Answer, decide
from .conversation.records import ToolEnded, ToolStarted
from .protocols.parts import Call, Result

if TYPE_CHECKING:
    from .chat.session import Session

TOGETHER = "in parallel"


async def run_turn(session: "Session") -> bool:
    """Go back and forth until the model answers in words. False if the turn failed or was stopped."""
    for _ in range(session.settings.max_rounds):
        # 1. Send the messages and the tool definitions. The reply joins the history, calls and all.
        reply = await session.ask_model()
        if reply.error:
            return False

        # 2. No calls means that this is the answer. Look at the calls themselves: finish_reason can be wrong.
        if not reply.calls:
            return True
        if not session.settings.run_tools:
            session.conversation.note("info", "Stopped at the calls: the arguments are the answer. Nothing was run.")
            return True

        # 3. So far the model has only written JSON. Run the tools here, and add a result for every call.
        await answer_calls(session)

    session.conversation.note(
        "stop", f"Stopped after {session.settings.max_rounds} rounds: the model was still calling tools."
    )
    return False


async def answer_calls(session: "Session") -> None:
    pairs = session.conversation.open_calls
    try:
        for batch, manner in _batches(session, [pair.call for pair in pairs]):
            answers = [await decide(session, call) for call in batch]  # may wait for the user
            async with asyncio.TaskGroup() as running:
                for answer in answers:
                    running.create_task(_run(session, answer, manner))
    finally:
        close_calls(session, "The user cancelled this call.")
    await breathe(sum(len(pair.result.content) for pair in pairs if pair.result))


async def _run(session: "Session", answer: Answer, manner: str) -> None:
    call, conversation = answer.call, session.conversation
    run = conversation.append(ToolStarted(call_id=call.id, name=call.name, arguments=call.arguments, manner=manner))
    outcome = failure("The user cancelled this call while it was running.", "cancelled")
    try:
        outcome = await answer.produce()
        await breathe(len(outcome.content))
    finally:
        result = session.config.secrets.hide(outcome.content)
        conversation.apply(ToolEnded(run=run.record.id, status=outcome.status, result=result))
    await breathe(len(result))


def close_calls(session: "Session", reason: str) -> None:
    """Give every open call exactly one result, in call order. Vendors refuse a history that lacks one."""
    conversation, results = session.conversation, []
    for pair in conversation.open_calls:
        ended = pair.run.ended if pair.run else None
        outcome = Outcome(ended.result, ended.status) if ended else failure(reason, "cancelled")
        results.append(Result(pair.call.id, outcome.content, failed=outcome.status not in ("ok", "typed", "canned")))
    protocol = session.history_protocol
    conversation.add_messages(protocol.name, protocol.write(results), "tool")


def _batches(session: "Session", calls: list[Call]) -> list[tuple[list[Call], str]]:
    """The calls in groups that may run at the same time, each with the reason for the trace."""
    if len(calls) == 1:
        return [(calls, "")]
    if not session.settings.parallel:
        return [([call], "one by one: parallel is off") for call in calls]
    tools = session.toolbox.offered
    batches: list[tuple[list[Call], str]] = []
    for read_only, group in groupby(calls, lambda call: call.name not in tools or tools[call.name].read_only):
        if read_only:
            batches.append((batch := list(group), TOGETHER if len(batch) > 1 else ""))
        else:
            batches += [([call], "one by one: it may have side effects") for call in group]
    return batches
