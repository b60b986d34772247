import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from support import answers, calls, says
from toolglass.cli.main import main

SUM = calls(("calculate", {"expression": "1+1"}))


def bench(*arguments):
    return CliRunner().invoke(main, ["bench", *arguments], catch_exceptions=False)


@pytest.fixture(autouse=True)
def cases():
    Path("cases.csv").write_text("prompt,expect\n1+1?,calculate\n[/x] \x1b[2J hello,no call\n")


def test_the_report_is_on_stdout_and_text_stays_text(server):
    server.otherwise = lambda request: SUM
    done = bench("cases.csv")
    assert done.exit_code == 0
    assert done.stderr.startswith("2 requests to mock")
    assert "█████░░░░░  50% (9–91)" in done.stdout
    assert "[/x] \\u001b[2J hello" in done.stdout


@pytest.mark.parametrize(
    ("second", "least", "status"),
    [(says("Hi"), "1", 0), (SUM, "0.5", 0), (SUM, "0.51", 1), (answers({"error": "bad"}, 400), "0", 1)],
)
def test_min_accuracy_sets_the_status_and_never_passes_on_missing_data(server, second, least, status):
    server.script = [SUM, second]
    done = bench("cases.csv", "--json", "--concurrency", "1", "--min-accuracy", least)
    assert (done.exit_code, json.loads(done.stdout)["requests"]) == (status, 2)


def test_a_run_that_only_fails_ends_with_the_vendors_words(server):
    server.otherwise = lambda request: answers({"error": {"message": "Invalid API key"}}, 401)
    done = bench("example")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "Invalid API key" in done.stderr
    assert len(server.received) < 20


def test_a_long_hosted_run_needs_yes(server, monkeypatch):
    monkeypatch.setattr("toolglass.core.vendors.vendor.Vendor.hosted", True)
    monkeypatch.setattr("toolglass.core.bench.run.ASK_ABOVE", 1)
    refused = bench("cases.csv")
    assert (refused.exit_code, server.received) == (2, [])
    assert "--yes" in refused.stderr
    assert (bench("cases.csv", "--yes").exit_code, len(server.received)) == (0, 2)


def test_tools_given_by_flag_join_the_suites(server):
    Path("more.json").write_text('[{"name": "kb", "description": "Mine."}, {"name": "extra"}]')
    Path("suite.toml").write_text('tools = [{ name = "kb" }]\ncases = [{ prompt = "Hi", expect = "extra" }]')
    assert bench("suite.toml", "--tools", "more.json").exit_code == 0
    sent = [(tool["function"]["name"], tool["function"]["description"]) for tool in server.received[0].body["tools"]]
    assert sent == [("kb", "Mine."), ("extra", "")]


def test_the_practice_vendor_runs_only_when_named_and_says_what_it_measures():
    assert bench("example").exit_code == 2
    report = json.loads(bench("example", "--offline", "--limit", "1", "--json").stdout)
    assert "not a model" in report["notes"][0]
    assert [(variant["measures"], variant["answered"]) for variant in report["variants"]] == [("rules", 1)] * 2
