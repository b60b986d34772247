"""The bench as a gate in CI: from the suite that a chat wrote to the exit status."""

import asyncio
import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from support import ROOT, answers, bench_context, calls, new_session, says
from toolglass.cli.main import main
from toolglass.core.bench.moments import Moment
from toolglass.core.bench.saving import add_cases

SUM = calls(("calculate", {"expression": "1+1"}))
SOURCE = '''def track(order: str):
    """Say where a parcel is."""
    return "In Oslo"
'''


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def bench(*arguments):
    return run("bench", "suite.toml", *arguments)


def write_cases(prompts, top=""):
    cases = "".join(f'[[cases]]\nprompt = {json.dumps(prompt)}\nexpect = "calculate"\n' for prompt in prompts)
    Path("suite.toml").write_text(f"{top}\n{cases}", "utf-8")


def wrong_on(server, prompts):
    server.otherwise = lambda request: says("Hm.") if request.body["messages"][-1]["content"] in prompts else SUM


def test_a_broken_docstring_or_a_renamed_tool_fails_the_suite_that_the_chat_wrote(server):
    def reads_descriptions(request):
        fitting = [t["function"]["name"] for t in request.body["tools"] if "parcel" in t["function"]["description"]]
        asked = request.body["messages"][-1]["role"] == "user"
        return calls((fitting[0], {"order": "A1"})) if fitting and asked else says("I cannot tell.")

    async def chat_and_save():
        await (session := new_session()).load_tools([Path("shop.py")])
        await session.send("Where is my parcel A1?")
        case = Moment.of_turn(session.conversation).case_as_done(session.toolbox)
        await add_cases(bench_context(session), Path("suite.toml"), [case])
        await session.close()

    server.otherwise = reads_descriptions
    Path("shop.py").write_text(SOURCE)
    asyncio.run(chat_and_save())
    save, gate = map(
        shlex.split, re.findall(r"```console\n\s*toolglass (.*)", (ROOT / "docs/bench.md").read_text("utf-8"))
    )
    Path(save[-1]).write_text(run(*save[:-2]).stdout, "utf-16")  # as PowerShell's > does
    assert run(*gate).exit_code == 0

    Path("shop.py").write_text(SOURCE.replace("Say where a parcel is.", "Handles things."))
    broken = run(*gate)
    assert broken.exit_code == 1 and "clearly worse" in broken.stderr
    assert "Where is my parcel A1?" in broken.stdout.partition("Flipped since")[2]
    assert ElementTree.parse("bench.xml").getroot().get("failures") == "1"

    Path("shop.py").write_text(SOURCE.replace("track", "locate"))
    renamed = run(*gate)
    assert renamed.exit_code == 2 and 'no tool named "track"' in renamed.stderr


@pytest.mark.parametrize("has_keys", [True, False])
def test_cases_are_paired_wherever_they_stand(server, has_keys):
    wrong_on(server, "")
    write_cases("abcdefgh")
    report = json.loads(bench("--json").stdout)
    if not has_keys:
        kept = ("id", "prompt", "expect", "model_written", "trials")
        report["cases"] = [{key: case[key] for key in kept} for case in report["cases"]]
    Path("old.json").write_text(json.dumps(report))
    write_cases("xygfedcba")
    for wrong, status, lost in (("xya", 0, ["9"]), ("abcdef", 1, list("456789"))):
        wrong_on(server, wrong)
        done = bench("--against", "old.json", "--json")
        (compared,) = json.loads(done.stdout)["against"]["comparisons"]
        assert (done.exit_code, compared["cases"], compared["lost"]) == (status, 7, lost)
        assert "2 cases are not in old.json" in done.stderr and "1 case of old.json is not" in done.stderr
        assert "something else" not in done.stderr


def test_a_gate_that_can_never_fail_says_so_and_one_with_holes_never_passes(server):
    wrong_on(server, "")
    write_cases("abcde")
    Path("old.json").write_text(bench("--json").stdout)
    wrong_on(server, "abcde")
    done = bench("--against", "old.json")
    assert done.exit_code == 0 and "can never fail" in done.stderr and "5 of 5" in done.stdout
    wrong_on(server, "")
    server.script = [answers({"error": "No."}, 400)]
    done = bench("--against", "old.json")
    assert done.exit_code == 1 and "cannot be judged" in done.stderr


def test_one_variant_is_run_and_meets_its_namesake_or_else_the_first(server):
    server.otherwise = lambda request: SUM if request.body["messages"][0]["content"] == "good" else says("Hm.")
    variants = "".join(f'[[variants]]\nname = "{name}"\nsystem = "{name}"\n' for name in ("good", "bad"))
    write_cases("abcdef", variants)
    Path("both.json").write_text(bench("--json").stdout)
    Path("good.json").write_text(bench("--json", "--variant", "good").stdout)
    assert len(server.received) == 18
    assert bench("--variant", "bad", "--against", "both.json").exit_code == 0
    assert bench("--variant", "bad", "--against", "good.json").exit_code == 1
    assert "has no variant bad, so that one is not compared" in bench("--against", "good.json").stderr
    assert "Its variants are: good, bad" in bench("--variant", "best").stderr


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        ("--against", "", "the shell has just emptied it"),
        ("--against", "[]", "not a report"),
        ("--against", '{"variants": [{"name": "x"}], "cases": []}', "nothing to compare"),
        ("--junit", "<mine/>", "would be replaced"),
    ],
)
def test_a_file_that_cannot_be_used_costs_no_request(server, option, text, words):
    write_cases("a")
    Path("file").write_text(text)
    done = bench(option, "file")
    assert (done.exit_code, server.received, Path("file").read_text("utf-8")) == (2, [], text)
    assert words in done.stderr


def test_junit_is_valid_whatever_the_text(server):
    awkward = '<a b="&">]]> \x00\x1b\uffff 北京'
    write_cases([awkward, "right", "unanswered"])
    server.script = [calls((awkward + "\ud800", {})), SUM, answers({"error": awkward}, 400)]
    assert bench("--junit", "out/bench.xml", "--concurrency", "1").exit_code == 0
    (suite,) = ElementTree.parse("out/bench.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[fault.tag for fault in test] for test in suite] == [["failure"], [], ["error"]]
    assert suite[0].get("name") == '<a b="&">]]> \\u0000\\u001b\\uffff 北京'


def test_the_report_is_in_chinese_and_its_json_keys_are_not(server):
    write_cases("a", '[[variants]]\nname = "甲"\n[[variants]]\nname = "乙"')
    Path("old.json").write_text(bench("--json", "--lang", "zh").stdout, "utf-8")
    report = json.loads(Path("old.json").read_text("utf-8"))
    assert report["variants"][0]["confusion"] == {"calculate": {"no call": 1}}
    assert report["comparisons"][0]["verdict"] == "no clear difference"
    words = set(re.findall("[a-z]{4,}", bench("--lang", "zh", "--against", "old.json").output))
    assert words <= {"mock", "calculate", "token", "json", "against"}


def test_a_run_that_cannot_start_leaves_an_error_and_not_the_last_report(server):
    write_cases("a")
    server.otherwise = lambda request: SUM
    assert bench("--junit", "b.xml").exit_code == 0
    Path("suite.toml").write_text(Path("suite.toml").read_text().replace("calculate", "calculator"))
    assert bench("--junit", "b.xml").exit_code == 2
    root = ElementTree.parse("b.xml").getroot()
    assert (root.get("tests"), root.get("errors")) == ("1", "1")
    assert "renamed to calculate?" in root.find(".//error").get("message")


@pytest.mark.parametrize("command", [["bench", "suite.toml"], ["ask", "Hi"]])
def test_a_path_that_the_server_lacks_is_named(server, command):
    write_cases("abcde")
    server.otherwise = lambda request: answers({"error": {"message": "no such path"}}, 404)
    said = run(*command, "--protocol", "anthropic").stderr
    assert server.received[0].path in said and "--protocol" in said
