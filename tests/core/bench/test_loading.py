import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import bench_context
from toolglass.base.errors import InputError
from toolglass.core.bench.cases_csv import read_cases_csv
from toolglass.core.bench.loading import load_suite
from toolglass.core.bench.suite import Expected
from toolglass.core.bench.suite_tools import CodeNotApproved

CASE = '[[cases]]\nprompt = "Hi"\n'
CSV = 'prompt,expect,arguments\n"Rain in 北京, today?",weather,"{""city"": ""北京""}"\nHello,no call,\n'


@pytest.fixture
def load(chat):
    return lambda path, **options: load_suite(bench_context(chat(vendor="practice")), path, **options)


async def test_the_example_is_varied(load):
    suite = await load("example")
    assert [variant.name for variant in suite.variants] == ["vague", "clear"]
    assert len(suite.cases) >= 30
    assert sum(not case.expect for case in suite.cases) >= 5
    assert sum(not case.prompt.isascii() for case in suite.cases) >= 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no cases"),
        (CASE, "case 1 expects nothing"),
        (CASE + 'expect = "wether"', 'no tool named "wether". The tools are: weather, clock'),
        (CASE + 'expect = "weather"\nargs = {}', "args: no such setting"),
        (CASE + 'expect = "weather"\narguments = { town = "x" }', "no parameter town"),
        (CASE + 'expect = "weather"\narguments = { days = "2" }', "can never match"),
        (CASE + 'expect = "weather"\narguments = { days = nan }', "arguments"),
        (CASE + 'expect = "weather"\narguments = { city = { contain = "x" } }', "one_of, contains"),
        (CASE + 'expect = "weather"\narguments = { city = { matches = "(" } }', "regular expression"),
        (CASE + 'expect = "none"\narguments = { city = "x" }', "one expected tool"),
        (CASE + 'expect = "none"\n' + CASE + 'expect = "clock"', "expect different things"),
        ('[[cases]]\nexpect = []\nmessages = [{ role = "assistant", content = "x" }]', "ending with a user"),
        ("repeats = 3", "repeats is inside a tool"),
        ('[[variants]]\nname = "a"\nurl = "http://127.0.0.1:9"', "url: no such setting"),
        ('[[variants]]\nname = "a"\nkey_variable = "X"', "key_variable: no such setting"),
        ('[[variants]]\nname = "a"\n[[variants]]\nname = "a"', "two variants named a"),
        ('[[variants]]\nname = "a"\ntools.weather.parameter_descriptions.town = "x"', "no parameter town"),
        ('[[variants]]\nname = "a"\ntools.weather.parameters = { type = "text" }', "not a valid JSON Schema"),
    ],
)
async def test_a_slip_is_named_rather_than_blamed_on_the_model(load, write_suite, text, words):
    with pytest.raises(InputError, match=words):
        await load(write_suite(text))


async def test_a_repeated_case_counts_once(load, write_suite):
    suite = await load(write_suite(f'{CASE}expect = "None"\n' * 3))
    assert len(suite.cases) == 1
    assert "2 repeated cases" in suite.notes[0]


async def test_a_toml_date_is_text(load, write_suite):
    suite = await load(write_suite(CASE + 'expect = "weather"\narguments = { city = 2027-01-02 }'))
    assert suite.cases[0].expect == [Expected("weather", {"city": "2027-01-02"})]


async def test_flags_outrank_the_top_of_the_suite_but_not_a_variant(load, write_suite):
    variants = '[[variants]]\nname = "a"\n[[variants]]\nname = "b"\nvendor = "kimi"\nsystem = "B"'
    path = write_suite(variants, top='vendor = "qwen"\nmodel = "m"\nsystem = "S"', cases=1)
    own = {"vendor": "kimi", "system": "B"}
    assert [v.settings for v in (await load(path)).variants] == [{"vendor": "qwen", "model": "m", "system": "S"}, own]
    assert [v.settings for v in (await load(path, flags={"offline": True, "system": "F"})).variants] == [{}, own]


async def test_python_tools_are_loaded_only_on_the_users_word(load, chat, tmp_path):
    Path("mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'a').write('x')\ndef ping(host: str): 'Ping.'\n")
    (path := tmp_path / "suite.toml").write_text(f'tools = "mine.py"\n{CASE}expect = "ping"')
    with pytest.raises(CodeNotApproved):
        await load(path)
    assert not Path("ran").exists()
    assert [tool.name for tool in (await load(path, load_code=True)).tools] == ["ping"]
    await (session := chat(vendor="practice")).load_tools([Path("mine.py")])
    assert [tool.name for tool in (await load_suite(bench_context(session), path)).tools] == ["ping"]


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "My cases,,\n\n" + CSV.replace("prompt,expect,arguments", " Prompt ,Expected Tool,ARGS") + ",,\n",
        'sep=;\nnotes;expect;prompt;arguments\nx;Weather;Rain in 北京, today?;"{""city"": ""北京""}"\n;NONE;Hello\n',
        'prompt\texpect\targuments\nRain in 北京, today?\tweather\t{"city": "北京"}\nHello\tno call\n',
    ],
)
async def test_a_csv_reads_the_same_however_it_was_saved(load, write_suite, text):
    Path("cases.csv").write_bytes(text.encode())
    suite = await load(write_suite(top='cases_csv = "cases.csv"'))
    found = [(case.prompt, case.expectation) for case in suite.cases]
    assert found == [("Rain in 北京, today?", 'weather {"city": "北京"}'), ("Hello", "no call")]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("Total: 2", "line 4 has nothing under expect"),
        ("Hi, you,weather,,x", "line 4 has more cells"),
        ("Hi,weather,city=Oslo", "line 4: the arguments are not JSON"),
        ("Hi,weather + clock,{}", "one object for each"),
        ('"Hi,weather,\nBye,clock,\n"Why, then",clock,', "line 4"),
    ],
)
async def test_an_unclear_row_is_refused_by_line(load, write_suite, row, words):
    Path("cases.csv").write_text(CSV + row, "utf-8")
    with pytest.raises(InputError, match=words):
        await load(write_suite(top='cases_csv = "cases.csv"'))


@given(st.lists(st.text('ab北 ,;|"\t\n', min_size=1).filter(str.strip), max_size=4), st.sampled_from(",;\t|"))
def test_any_prompt_survives_a_spreadsheet(prompts, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [("prompt", "expect"), *((p, "t") for p in prompts)]
    )
    Path("any.csv").write_bytes(text.getvalue().encode())
    assert [case["prompt"] for _, case in read_cases_csv(Path("any.csv"), [])] == [p.strip() for p in prompts]
