import asyncio
import threading
from pathlib import Path

import pytest
from tuning import PLANTED, REFUNDS, TRACKS, briefs, shop, write_suite

from support import Canned, answers, bench_context, calls, event, says, until
from toolglass.base.errors import InputError
from toolglass.core.bench.loading import load_suite
from toolglass.core.tune.ledger import Stopped
from toolglass.core.tune.outcome import Verdict
from toolglass.core.tune.tuning import prepare_tuning


@pytest.fixture
def prepare(chat, server):
    write_suite()
    server.otherwise = shop()

    async def prepared(budget=120, **options):
        context = bench_context(chat())
        return await prepare_tuning(context, await load_suite(context, "suite.toml"), budget, **options)

    return prepared


async def test_it_finds_a_planted_description_and_pays_for_nothing_twice(prepare, server, capsys):
    outcome = await (await prepare()).run()
    assert outcome.verdict is Verdict.BETTER
    assert outcome.diff == ["@@ refund @@", "-Handles things.", f"+{PLANTED}"]
    assert outcome.ledger.sent == len(server.received) == len({request.content for request in server.received})

    again = await (await prepare()).run()
    assert (again.verdict, again.diff, again.ledger.sent) == (Verdict.BETTER, outcome.diff, 0)
    assert len(server.received) == outcome.ledger.sent
    assert capsys.readouterr() == ("", "")
    assert {path.name for path in Path().iterdir()} == {"home", "suite.toml", "tools.json"}


async def test_memorising_is_not_better_and_no_held_out_prompt_reaches_the_writer(prepare, server):
    server.otherwise = shop(lambda brief: " ".join(prompt for prompt in REFUNDS if prompt in brief))
    tuning = await prepare()
    outcome = await tuning.run()
    training = outcome.data()["training"]
    assert training["after"] > training["before"]
    assert outcome.verdict is Verdict.UNCLEAR
    assert len(tuning.held_out) == 16
    assert not [case.prompt for case in tuning.held_out for brief in briefs(server) if case.prompt in brief]
    assert len(server.received) <= 120


@pytest.mark.parametrize("budget", [10, 17, 31])
async def test_a_writer_that_always_gains_a_little_stays_within_the_budget(prepare, server, budget):
    server.otherwise = shop(lambda brief: f"{len(server.received)} " + " ".join(p for p in REFUNDS if p in brief))
    outcome = await (await prepare(budget)).run()
    assert outcome.search.rewrites and outcome.ledger.sent == len(server.received) <= budget


async def test_few_held_out_cases_give_no_verdict(prepare):
    write_suite(REFUNDS[:6], TRACKS[:2])
    outcome = await (await prepare()).run()
    assert (outcome.verdict, outcome.data()["held_out"]["after"]) == (Verdict.TOO_FEW, 4)


async def test_a_cancelled_run_ends_its_thread_and_resumes(prepare, server):
    write_suite(REFUNDS[:6], TRACKS[:2])
    gate, answer = threading.Event(), shop()
    server.otherwise = lambda request: answer(request) if request.body.get("tools") else Canned([gate])
    task = asyncio.create_task((await prepare()).run())
    await until(lambda: briefs(server))
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    gate.set()
    server.otherwise = answer
    outcome = await (await prepare()).run()
    assert (outcome.ledger.reused, outcome.rewritten["refund"].description) == (4, PLANTED)
    async with asyncio.timeout(20):
        await asyncio.get_running_loop().shutdown_default_executor()


async def test_a_failing_writer_stops_the_run_at_once(prepare, server):
    answer = shop()
    server.otherwise = lambda request: answer(request) if request.body.get("tools") else answers({"error": "no"}, 400)
    with pytest.raises(Stopped, match="writer"):
        await (await prepare(20)).run()
    assert len(briefs(server)) == 1


async def test_a_reply_that_is_cut_off_gives_its_whole_sentences(prepare, server):
    answer = shop()
    cut = Canned([event({"content": f"{PLANTED} It also"}), event({}, "length"), "data: [DONE]\n\n"])
    server.otherwise = lambda request: answer(request) if request.body.get("tools") else cut
    assert (await (await prepare(20)).run()).rewritten["refund"].description == PLANTED


async def test_wrong_arguments_get_a_parameter_described_by_another_model(prepare, server):
    write_suite(REFUNDS[:4], [])
    suite = Path("suite.toml")
    suite.write_text(suite.read_text().replace('"refund"\n', '"refund"\narguments = { note = "A" }\n'))

    def reply(request):
        if request.body["model"] == "big/one":
            return says("Handles things.\nnote: Always the letter A.")
        return calls(("refund", {"note": "A" if b"letter A" in request.content else "B"}))

    server.otherwise = reply
    outcome = await (await prepare(writer="custom/big/one")).run()
    assert outcome.variant_tools == {"refund": {"parameter_descriptions": {"note": "Always the letter A."}}}


@pytest.mark.parametrize(("options", "said"), [({"budget": 3}, "from 10"), ({"writer": "practice"}, "cannot write")])
async def test_bad_options_are_refused_before_anything_is_sent(prepare, server, options, said):
    with pytest.raises(InputError, match=said):
        await prepare(**options)
    assert not server.received


async def test_every_step_of_a_case_counts_against_the_budget(prepare, server):
    write_suite(REFUNDS[:8], [])
    suite = Path("suite.toml")
    suite.write_text(
        suite.read_text().replace('"refund"\n', '"refund"\nresult = "ok"\n[[cases.then]]\nnever = ["track"]\n')
    )
    answer = shop()
    server.otherwise = lambda r: says("Done.") if r.body["messages"][-1]["role"] == "tool" else answer(r)
    outcome = await (await prepare(24)).run()
    assert [trial.observed.requests for trial in outcome.after] == [2, 2]
    assert outcome.ledger.sent == len(server.received) <= 24
