"""Function calling, from start to end.

A model never runs a function. It writes JSON that names one; this program runs the function; and a second request
carries the result back. The model remembers nothing in between, so every request repeats the whole conversation.
"""

from enum import Enum, auto

from .conversation.parties import History, Model, Tools


class Ending(Enum):
    ANSWERED = auto()
    FAILED = auto()
    STOPPED_AT_CALLS = auto()
    OUT_OF_ROUNDS = auto()


async def run_turn(history: History, model: Model, tools: Tools, max_rounds: int) -> Ending:
    """The history ends with the user's question. Go back and forth until the model answers in words."""
    for _ in range(max_rounds):
        await model.ready()  # connects; in step mode, waits for the user

        # 1. Send every message so far, and each tool's name, description and parameters. No code is sent.
        reply = await model.ask(history.messages, tools.definitions)
        if reply.error:
            return Ending.FAILED

        # 2. The reply joins the history, calls and all. If it has no calls, it is the answer.
        history.add_reply(reply)
        if not reply.calls:
            return Ending.ANSWERED
        if not tools.may_run:  # with --no-run, the arguments are all that is wanted
            return Ending.STOPPED_AT_CALLS

        # 3. So far the model has only written JSON. The tools run here, on this machine.
        results = await tools.run(reply.calls)

        # 4. One result for each call joins the history, under that call's id. The next request carries them.
        history.add_results(results)
    return Ending.OUT_OF_ROUNDS
