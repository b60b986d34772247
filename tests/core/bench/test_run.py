import asyncio
import json
import random
import threading
from fractions import Fraction

import pytest

from support import KEY, Canned, answers, bench_context, calls, event, has_mode, says
from toolglass.base.errors import InputError
from toolglass.core.bench.loading import load_suite
from toolglass.core.bench.report import Report
from toolglass.core.bench.run import prepare
from toolglass.core.bench.stats import compare
from toolglass.core.bench.tables import TableKind, tables

TWO = '[[variants]]\nname = "old"\n[[variants]]\nname = "new"\nsystem = "NEW"\n'
CLOCK = calls(("clock", {}))
REFUSED = answers({"error": {"message": "Insufficient Balance"}}, 402)


def asked(request):
    system, *_, prompt = request.body["messages"]
    return "new" if system["content"] == "NEW" else "old", prompt["content"]


async def finished(bench, concurrency=1):
    await (bench := await bench).run(concurrency)
    return Report(bench)


async def test_variants_take_turns_and_progress_is_told(server, ready, write_suite):
    bench, steps = await ready(write_suite(TWO, cases=2), repeats=2), []
    assert bench.statement.startswith("8 requests to mock at 127.0.0.1")
    await bench.run(1, lambda *step: steps.append(step))
    assert [asked(request)[0] for request in server.received] == [
        "old",
        "new",
        "new",
        "old",
        "new",
        "old",
        "old",
        "new",
    ]
    assert steps == [(done, 8) for done in range(9)]


async def test_concurrency_is_reached_and_not_passed(server, ready, write_suite):
    server.otherwise = lambda request: Canned([gate, *CLOCK.chunks])
    gate, bench = threading.Event(), await ready(write_suite(cases=7))
    running = asyncio.create_task(bench.run(3))
    async with asyncio.timeout(30):
        while len(server.received) < 3:
            await asyncio.sleep(0.01)
    await asyncio.sleep(0.05)
    under_way = len(server.received)
    gate.set()
    await running
    assert (under_way, len(server.received)) == (3, 7)


async def test_a_variant_changes_what_is_sent_and_is_scored_by_the_suites_names(server, ready, write_suite):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    history = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c1", "content": "sun"}]
    text = f"""[[variants]]\nname = "v"\nmodel = "big"\ntemperature = 0.5\ntools.clock.enabled = false
        tools.weather = {{ name = "sky", description = "Sky.", parameter_descriptions = {{ city = "A town." }} }}
        [[cases]]\nmessages = '{json.dumps(history)}'\nprompt = "Oslo?"\nexpect = "weather"\n"""
    server.script = [calls(("sky", {"city": "Oslo"})), calls(("weather", {"city": "Oslo"}))]
    report = await finished(ready(write_suite(text), repeats=2))
    body = server.received[0].body
    (tool,) = [tool["function"] for tool in body["tools"]]
    assert (body["model"], body["temperature"], tool["name"], tool["description"]) == ("big", 0.5, "sky", "Sky.")
    assert tool["parameters"]["properties"]["city"]["description"] == "A town."
    assert body["messages"][1]["tool_calls"][0]["function"]["name"] == "sky"
    assert report.data()["variants"][0]["confusion"] == {"weather": {"weather": 1, "weather (not offered)": 1}}


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_each_protocol_carries_the_system_prompt_once(server, ready, write_suite, protocol):
    await finished(ready(write_suite(top='system = "SYS"', cases=1), protocol=protocol))
    assert server.received[0].content.count(b"SYS") == server.received[0].content.count(b"q0") == 1


async def test_the_figures(server, ready, write_suite):
    text = """[[cases]]\nprompt = "a"\nexpect = "weather"\narguments = { city = "Oslo" }
        [[cases]]\nprompt = "b"\nexpect = "no call"\n[[cases]]\nprompt = "c"\nexpect = "clock"\n"""
    oslo, rome = (calls(("weather", {"city": city})) for city in ("Oslo", "Rome"))
    server.script = [oslo, CLOCK, CLOCK, rome, says("Hi"), REFUSED]
    report = await finished(ready(write_suite(text), repeats=2))
    (found,) = report.data()["variants"]
    rates = {name: (found[name]["value"], found[name]["cases"]) for name in report.variants[0].rates}
    assert rates == {
        "accuracy": (2 / 3, 3),
        "right_tool": (5 / 6, 3),
        "right_arguments": (0.75, 2),
        "false_calls": (0.5, 1),
        "consistency": (0, 2),
    }
    assert (found["answered"], found["errors"]) == (5, 1)
    assert "1 request failed: Insufficient Balance" in report.notes
    assert "got no answer" in report.shortfall(0)


@pytest.mark.parametrize(("helped", "repeats", "verdict"), [(7, 1, "better"), (2, 5, "no clear difference")])
async def test_a_verdict_rests_on_cases_not_repeats(server, ready, write_suite, helped, repeats, verdict):
    server.otherwise = lambda request: CLOCK if asked(request)[0] == "new" else says("Noon.")
    report = await finished(ready(write_suite(TWO, cases=helped), repeats), 4)
    (comparison,) = report.data()["comparisons"]
    assert (comparison["verdict"], len(comparison["gained"]), comparison["lost"]) == (verdict, helped, [])


async def test_a_cell_opens_the_exchange_as_it_happened(server, ready, write_suite):
    server.script = [CLOCK, calls(("[/x]\x1b[2J", {}))]
    found = {table.kind: table for table in tables(await finished(ready(write_suite(TWO, cases=1))))}
    assert all(len(row) == len(table.columns) for table in found.values() for row in table.rows)
    assert all(cell.text.isprintable() for table in found.values() for row in table.rows for cell in row)
    conversation = found[TableKind.FLIPPED].rows[0][-1].trials[0].conversation()
    (exchange,) = conversation.exchanges
    assert exchange.content == server.received[1].content
    assert "".join(chunk.text for chunk in exchange.chunks) == "".join(calls(("[/x]\x1b[2J", {})).chunks)
    assert [message["role"] for message in conversation.messages] == ["system", "user", "assistant"]
    assert (conversation.settings["system"], conversation.runs) == ("NEW", [])


async def test_a_call_cut_short_is_a_miss_and_a_broken_stream_is_not(server, ready, write_suite):
    half = event({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "clock", "arguments": '{"a'}}]})
    server.script = [Canned([half, event({}, "length")]), Canned([half])]
    cut, broken = (await finished(ready(write_suite(cases=2)))).bench.trials
    assert (cut.score.right, broken.score) == (False, None)


async def test_an_interrupted_run_resumes_and_a_finished_one_starts_anew(server, ready, write_suite):
    first = await ready(path := write_suite(cases=5))
    task = asyncio.create_task(first.run(1, lambda done, total: done == 2 and task.cancel()))
    await asyncio.wait([task])
    assert has_mode(first.store.path, 0o600)
    with first.store.path.open("ab") as file:
        file.write(b'{"trial":[0,2,0],"obs')
    assert (await ready(path, fresh=True)).remaining == 5

    server.received.clear()
    report = await finished(ready(path))
    assert sorted({asked(request)[1] for request in server.received}) == ["q2", "q3", "q4"]
    assert report.notes[0].startswith("Kept 2 results")
    assert [trial.conversation().messages[1]["content"] for trial in report.bench.trials] == [f"q{n}" for n in range(5)]
    assert (await ready(path)).remaining == 5


async def test_only_the_very_same_experiment_resumes(server, ready, write_suite, monkeypatch):
    server.script = [CLOCK, REFUSED]
    await finished(ready(path := write_suite(cases=2)))
    assert (await ready(path)).resumed == 1
    for flags in ({"model": "other"}, {"system": "Other."}, {"strict": True}, {"vendor": "practice"}):
        assert (await ready(path, **flags)).resumed == 0
    for name, value in (("LLM_BASE_URL", server.url + "/other"), ("LLM_EXTRA_BODY", '{"temperature": 2}')):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert (await ready(path)).resumed == 0
    text = path.read_text()
    for old, new in (("Weather.", "Sky."), ("q1", "q9")):
        path.write_text(text.replace(old, new))
        assert (await ready(path)).resumed == 0


async def test_a_variant_that_only_fails_stops_the_run_early(server, ready, write_suite):
    server.otherwise = lambda request: REFUSED if asked(request)[0] == "new" else CLOCK
    report = await finished(ready(write_suite(TWO, cases=100)), 4)
    assert report.bench.stopped.endswith("failed for new: Insufficient Balance")
    assert len(server.received) < 30
    assert report.data()["comparisons"][0]["verdict"] is None
    assert tables(report)[1].rows[0][1].text == "no case was answered by both"


async def test_quick_failures_do_not_stop_a_run_whose_answers_are_slow(server, ready, write_suite):
    gate = threading.Event()
    server.script = [Canned([gate, *CLOCK.chunks]), *[REFUSED] * 5]
    bench = await ready(write_suite(cases=9))
    await bench.run(2, lambda done, total: done == 5 and gate.set())
    assert (bench.stopped, len(bench.trials), bench.remaining) == (None, 9, 5)


async def test_only_a_long_run_at_a_hosted_vendor_must_be_asked_for(ready, write_suite, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-deepseek-0123456789")
    runs = [(200, "deepseek"), (201, "deepseek"), (201, "custom")]
    assert [(await ready(write_suite(cases=n), vendor=name)).must_ask for n, name in runs] == [False, True, False]


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ('vendor = "http://127.0.0.1:9"', {}, "no vendor named"),
        ('vendor = "deepseek"', {"offline": True}, "without --offline"),
        ('vendor = "local"\nmodel = "some/file.gguf"', {}, "must not choose"),
        ('tools.weather.name = "clock"', {}, "one name"),
        (f'tools.clock.description = "{KEY}"', {}, "API keys"),
    ],
)
async def test_a_variant_cannot_overstep(ready, write_suite, text, flags, words):
    with pytest.raises(InputError, match=words):
        await ready(write_suite(f'[[variants]]\nname = "v"\n{text}', cases=1), **flags)


@pytest.mark.usefixtures("slow")
@pytest.mark.parametrize(("gain", "least", "most"), [(0, 0, 0.05), (0.3, 0.5, 1)])
async def test_verdicts_against_a_seeded_random_server(server, chat, write_suite, gain, least, most):
    """A rate needs thousands of runs, so those are worked out from the server's draws, and some are really sent."""

    def right(run, variant, prompt):
        return random.Random(f"{run} {variant, prompt}").random() < 0.5 + gain * (variant == "new")

    def verdict(run):
        return compare([Fraction(right(run, "new", f"q{n}") - right(run, "old", f"q{n}")) for n in range(50)]).verdict

    expected, sent = [verdict(run) for run in range(3000)], []
    assert least <= 1 - expected.count("no clear difference") / len(expected) <= most
    server.otherwise = lambda request: CLOCK if right(len(sent), *asked(request)) else says("Noon.")
    suite = await load_suite(session := chat(), write_suite(TWO, cases=50))
    while len(sent) < 20:
        sent.append((await finished(prepare(bench_context(session), suite), 4)).data()["comparisons"][0]["verdict"])
    assert sent == expected[:20]


async def test_a_temperature_that_the_vendor_refuses_is_named_before_the_run(server, ready, write_suite, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.toml").write_text(f'[vendors.mine]\nlike = "kimi"\nurl = "{server.url}"')
    variants = (
        '[[variants]]\nname = "cold"\ntemperature = 0\n[[variants]]\nname = "hot"\ntemperature = 1\nvendor = "mine"'
    )
    bench = await ready(write_suite(variants, cases=1))
    (warning,) = bench.warnings
    assert warning.startswith("hot runs without its temperature")
    await bench.run(1)
    assert [request.body.get("temperature") for request in server.received] == [0, None]
    assert warning in Report(bench).notes
