"""The loop alone, with three parties that are a few lines each."""

from toolglass.core.loop import Ending, run_turn
from toolglass.core.protocols.reply import Reply


class Parties:
    definitions = ({"name": "add"},)
    may_run = True

    def __init__(self, *replies):
        self.replies, self.messages, self.asked = list(replies), ["question"], []

    async def ready(self):
        pass

    async def ask(self, messages, definitions):
        self.asked.append((list(messages), definitions))
        return self.replies.pop(0)

    async def run(self, calls):
        return [f"result of {call}" for call in calls]

    def add_reply(self, reply):
        self.messages += reply.messages

    def add_results(self, results):
        self.messages += results

    async def turn(self, rounds=8):
        return await run_turn(self, self, self, rounds)


CALLING = Reply(messages=["calls"], calls=["a", "b"])


async def test_the_second_request_carries_the_calls_and_their_results():
    parties = Parties(CALLING, Reply(messages=["answer"]))
    assert await parties.turn() is Ending.ANSWERED
    second = ["question", "calls", "result of a", "result of b"]
    assert parties.asked == [(["question"], parties.definitions), (second, parties.definitions)]
    assert parties.messages == [*second, "answer"]


async def test_the_other_endings():
    failing, extracting = Parties(Reply(messages=["half"], error="cut")), Parties(CALLING)
    extracting.may_run = False
    assert (await failing.turn(), failing.messages) == (Ending.FAILED, ["question"])
    assert (await extracting.turn(), extracting.messages) == (Ending.STOPPED_AT_CALLS, ["question", "calls"])
    assert await Parties(CALLING, CALLING).turn(rounds=2) is Ending.OUT_OF_ROUNDS
