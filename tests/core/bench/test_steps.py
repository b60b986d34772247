"""Cases of several steps, and those that allow or forbid a choice."""

from pathlib import Path

import pytest

from support import answers, bench_context, calls, says
from toolglass.base.errors import InputError
from toolglass.core.bench.loading import load_suite
from toolglass.core.bench.moments import Moment
from toolglass.core.bench.report import Report
from toolglass.core.bench.run import prepare
from toolglass.core.bench.saving import add_cases

CASE = '[[cases]]\nprompt = "Hi"\n'
STEPS = f"""{CASE}expect = [
    {{ tool = "weather", arguments = {{ city = "Oslo" }}, result = "snow" }},
    {{ tool = "weather", arguments = {{ city = "Rome" }}, result = {{ sky = "sun" }} }}]
[[cases.then]]\nexpect = "no call"\n[[cases.then]]\nprompt = "And the time?"\nexpect = "clock"\n"""
BOTH = calls(("weather", {"city": "Rome"}), ("weather", {"city": "Oslo"}))
CLOCK = calls(("clock", {}))


async def test_each_call_gets_its_own_result_and_a_case_ends_at_its_first_miss(server, ready, write_suite):
    server.script = [BOTH, says("Mixed."), CLOCK, BOTH, CLOCK, BOTH, answers({"error": "No."}, 400)]
    bench = await ready(path := write_suite(STEPS), repeats=3)
    assert bench.statement.startswith("Up to 9 requests")
    await bench.run(1)
    sent = [(m.get("tool_call_id"), m["content"]) for m in server.received[2].body["messages"][3:]]
    assert sent == [("call_0", '{"sky": "sun"}'), ("call_1", "snow"), (None, "Mixed."), (None, "And the time?")]
    outcomes = ["right", "wrong: step 2: clock instead of no call", "request failed: No."]
    assert [str(trial.outcome) for trial in bench.trials] == outcomes
    assert [e.content for e in bench.trials[0].conversation().exchanges] == [r.content for r in server.received[:3]]
    assert [str(trial.outcome) for trial in (await ready(path, repeats=3)).trials] == outcomes


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_any_request_of_a_turn_and_the_whole_turn_become_cases_that_pass(chat, protocol):
    session = chat(offline=True, protocol=protocol, parallel=False)
    await session.send("Warmer now: Beijing or Oslo?")
    conversation, toolbox, context = session.conversation, session.toolbox, bench_context(session)
    first, *later = (Moment.of_request(conversation, exchange) for exchange in conversation.exchanges)
    cases = [first.case_as_done(toolbox, first.steps), *(moment.case_as_done(toolbox) for moment in later)]
    assert len(cases[0].steps) == len(cases) >= 3 and cases[1].messages[-1]["role"] == "tool"
    await add_cases(context, Path("suite.toml"), cases)
    suite = await load_suite(context, "suite.toml")
    assert [(case.messages, case.steps) for case in suite.cases] == [(case.messages, case.steps) for case in cases]
    await (bench := await prepare(context, suite)).run()
    assert [str(trial.outcome) for trial in bench.trials] == ["right"] * len(cases)


@pytest.mark.parametrize(
    ("toml", "cell", "marks"),
    [
        ('either = ["clock", "none"]', "clock or no call", [True, True, False, False]),
        ('either = [["weather", "weather"], "clock"]', "weather + weather OR clock", [True, False, True, False]),
        ('never = "clock"', "Never clock", [False, True, True, False]),
    ],
)
async def test_either_and_never(server, ready, write_suite, toml, cell, marks):
    server.script = [CLOCK, says("Hi"), BOTH, calls(("invented", {}))]
    await (bench := await ready(write_suite(CASE + toml), repeats=4)).run(1)
    assert [trial.score.right for trial in bench.trials] == marks
    assert Report(bench).data()["variants"][0]["false_calls"] is None
    Path("cases.csv").write_text(f"prompt,expect\nHi,{cell}\n")
    assert (await ready(write_suite(top='cases_csv = "cases.csv"'))).suite.cases[0].steps == bench.suite.cases[0].steps


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('never = "gone"', 'no tool named "gone"'),
        ('either = ["clock", "gone"]', 'no tool named "gone"'),
        ('expect = "clock"\neither = ["weather"]', "both expect and either"),
        ('expect = "clock"\nnever = "clock"', "forbids it too"),
        ('expect = "clock"\nthen = [{ expect = [] }]', "step 1: another step follows, so say what clock returns"),
        ('expect = "clock"\nresult = ""\nthen = [{ expect = "gone" }]', 'step 2: there is no tool named "gone"'),
        ('expect = []\nthen = [{ expect = "clock" }]', "needs a prompt"),
        ('never = "clock"\nthen = [{ expect = "clock" }]', "no step can follow"),
    ],
)
async def test_a_case_that_cannot_be_judged_is_refused(chat, write_suite, text, words):
    with pytest.raises(InputError, match=words):
        await load_suite(bench_context(chat(vendor="practice")), write_suite(CASE + text))


async def test_paraphrases_are_one_piece_of_evidence(server, ready, write_suite):
    server.otherwise = lambda request: CLOCK if request.body["messages"][0]["content"] == "NEW" else says("Noon.")
    cases = "".join(f'[[cases]]\nprompt = "{n}"\ngroup = "time"\nexpect = "clock"\n' for n in range(7))
    variants = '[[variants]]\nname = "old"\n[[variants]]\nname = "new"\nsystem = "NEW"\n'
    await (bench := await ready(write_suite(variants + cases))).run()
    (found,) = Report(bench).data()["comparisons"]
    assert (found["verdict"], len(found["gained"]), found["more_cases"]) == ("no clear difference", 7, 5)
