"""A good file or reply with one value spoilt is read, or refused in words. Any other exception fails the test."""

import asyncio
import csv
import json
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tomlkit
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from support import ROOT, answers, bench_context, calls, new_session
from toolglass.base.errors import InputError
from toolglass.cli.main import main
from toolglass.core.bench.gate import Gate
from toolglass.core.bench.junit import write_junit
from toolglass.core.bench.loading import build_suite, load_suite
from toolglass.core.bench.report import Report
from toolglass.core.bench.run import prepare
from toolglass.core.config.config import Config
from toolglass.core.config.prompt_history import earlier_prompts, keep_prompts
from toolglass.core.conversation.asides import asides_in
from toolglass.core.conversation.tree import Conversation
from toolglass.core.lessons.course import Course
from toolglass.core.lessons.teachers_file import read_lesson
from toolglass.core.prompt.asking import ask_about
from toolglass.core.prompt.reading import percent, read_exchange
from toolglass.core.recordings.replay import Replay
from toolglass.tui.slides.slide import slide_lines, slide_of

JUNK = [
    *(None, True, -1, 0, 3, 10**400, -1e308, float("nan"), float("inf")),
    *("", " ", "0", "3.0", "²", "no call", "calculate", "[/x]\x1b[2J北\ud83d", "a\0b", "x" * 300),
    *([], [[]], [None], ["x"], [{}], {}, {"a": 1}),
]


def places_in(value, place=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [found for key in keys for found in ((*place, key), *places_in(value[key], (*place, key)))]


def spoilt(good, junk=JUNK):
    """Copies in which one value, at any depth, is junk or is missing."""

    def spoil(place, value):
        copy = holder = deepcopy(good)
        for key in place[:-1]:
            holder = holder[key]
        if value is ...:
            del holder[place[-1]]
        else:
            holder[place[-1]] = value
        return copy

    return st.builds(spoil, st.sampled_from(places_in(good)), st.sampled_from([..., *junk]))


@pytest.fixture
def run():
    """One event loop for all of a test's examples."""
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def context(run):
    session = new_session(offline=True)
    yield bench_context(session)
    run(session.close())


SUITE = {
    "builtin": ["calculate", "get_weather"],
    "builtin_lang": "en",
    "tools_off": ["get_weather"],
    "root": ".",
    "temperature": 0,
    "max_tokens": 100,
    "cases": [
        {
            "prompt": "What is 6 * 7?",
            "id": "six",
            "group": "sums",
            "expect": [{"tool": "calculate", "result": {"value": 42}}],
            "then": [{"expect": "no call"}, {"prompt": "What is 1 + 1?", "never": ["get_weather"]}],
        },
        {"prompt": "What is 2 + 3?", "group": "sums", "either": ["calculate", ["calculate", "calculate"], "no call"]},
    ],
}


async def measured(context, data):
    bench = await prepare(context, await build_suite(context, data, Path("suite.toml"), {}), None, True)
    await bench.run(1)
    return Report(bench)


@given(data=spoilt(SUITE))
def test_a_suite(run, context, data):
    with suppress(InputError):
        write_junit(report := run(measured(context, data)), Path("bench.xml"))
        assert len(ElementTree.parse("bench.xml").findall(".//testcase")) == len(report.data()["cases"])


WORDS = ["calculate", "get_weather", "no call", "never", "or", "OR", "+", "", "，", "{}"]


@given(words=st.lists(st.sampled_from(WORDS), max_size=5), arguments=st.sampled_from(["", "{}", "[1]", "null"]))
def test_what_a_csv_expects(run, context, words, arguments):
    with Path("cases.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("prompt", "expect", "arguments"), ("Hi", " ".join(words), arguments)])
    try:
        (case,) = run(load_suite(context, "cases.csv")).cases
    except InputError as error:
        assert "cases.csv" in str(error)
    else:
        assert all(name in str(case.expected) for name in WORDS[:2] if name in words)


def test_an_earlier_report(run, context):
    report, path = run(measured(context, SUITE)), Path("baseline.json")

    @given(spoilt({key: report.data()[key] for key in ("variants", "cases")}))
    def check(earlier):
        path.write_text(json.dumps(earlier))
        try:
            gate = Gate(path, report.bench)
        except InputError as error:
            assert path.name in str(error)
        else:
            assert gate.data(gate.compare(report))["passed"]

    check()


TALK = [json.loads(line) for line in (ROOT / "tests/data/version-2-talk.jsonl").read_bytes().splitlines()]
EDITS = [at for at, line in enumerate(TALK) if line["type"] in ("view", "cut", "chapter", "caption", "joined", "copy")]


@given(st.sampled_from(EDITS).flatmap(lambda at: st.tuples(st.just(at), spoilt(TALK[at]))))
def test_the_edits_of_a_talk(damage):
    at, line = damage
    (path := Path("talk.jsonl")).write_text("\n".join(map(json.dumps, [*TALK[:at], line, *TALK[at + 1 :]])))
    try:
        talk = Replay(path).talk
    except InputError as error:
        assert path.name in str(error)
    else:
        for beat, conversation in talk.walk():
            if beat.caption or beat.opens_chapter:
                assert len(slide_lines(slide_of(talk, beat, conversation), 78, 23)) == 23


@given(st.one_of(st.binary(max_size=20), st.sampled_from([*JUNK, JUNK]).map(lambda junk: json.dumps(junk).encode())))
def test_the_prompt_history(content):
    config = Config()
    config.home.prompts.parent.mkdir(parents=True, exist_ok=True)
    config.home.prompts.write_bytes(content)
    keep_prompts(config, ["北京"])
    assert earlier_prompts(config)[-1] == "北京"


LESSON = {
    "title": {"en": "Stock", "zh": "库存"},
    "vendor": "practice",
    "settings": {"system": "Be brief.", "tool_choice": "stock", "strict": False},
    "tools": [{"name": "stock", "description": "How many?", "parameters": {"type": "object"}, "canned": "7"}],
    "tasks": [
        {
            "predict": {"text": "How many requests?", "fact": "requests", "choices": ["1", "2"], "why": "Two."},
            "instruction": "Have it call the tool.",
            "check": "called",
            "given": "stock",
        },
        {"ask": {"text": "How many are left?", "answers": ["7"]}, "hint": "Read the result."},
    ],
}
TOML_JUNK = [junk for junk in JUNK if junk not in (None, [None]) and "\ud83d" not in str(junk)]


@given(table=spoilt(LESSON, TOML_JUNK))
def test_a_teachers_lesson(run, table):
    async def take(lesson):
        course = Course(session := new_session(offline=True), lesson)
        for answer in ("2", "7"):
            with suppress(InputError):
                course.answer(answer)
            await session.send("Call stock")
            course.update()
            assert course.hint
        await session.close()

    (path := Path("lesson.toml")).write_text(tomlkit.dumps(table), encoding="utf-8")
    try:
        lesson = read_lesson(path)
    except InputError as error:
        assert path.name in str(error)
    else:
        run(take(lesson))


TOKENS = [
    {"token": text, "logprob": -0.5, "bytes": list(text.encode()), "top_logprobs": [{"token": "get", "logprob": -1}]}
    for text in ("<", "calculate")
]
CALL = {"id": "a", "type": "function", "function": {"name": "calculate", "arguments": "{}"}}
MESSAGE = {"role": "assistant", "content": "", "reasoning_content": "", "tool_calls": [CALL]}
TOLD = {"prompt": "calculate hi", "choices": [{"index": 0, "message": MESSAGE, "logprobs": {"content": TOKENS}}]}


def test_what_a_server_tells_of_the_prompt(run, server):
    session = new_session()
    server.script = [calls(("calculate", {"expression": "1"}))]
    run(session.send("hi"))
    recorded = list(session.conversation.records)

    @given(spoilt(TOLD))
    def check(told):
        server.otherwise = lambda request: answers(told)
        exchange = (conversation := Conversation(recorded)).exchanges[0]
        run(ask_about(exchange, conversation, session.config, session.client, session.settings, session.supervisor))
        reading = read_exchange(exchange, asides_in(conversation)[str(exchange.record.id)])
        assert reading.tokens or reading.on_tokens
        for fork in reading.forks:
            assert all(0 <= option.token.chance <= 1 and percent(option.token.chance) for option in fork.options)

    check()
    run(session.close())


@pytest.mark.parametrize("content", ["", '{"expression": "1",}'])
def test_a_file_of_arguments(content):
    Path("args.json").write_text(content)
    done = CliRunner().invoke(main, ["call", "calculate", "args.json", "--offline"], catch_exceptions=False)
    assert (done.exit_code, done.stdout) == (2, "") and "args.json is not valid JSON" in done.stderr
