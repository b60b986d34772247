import json
import tomllib
from pathlib import Path

from click.testing import CliRunner
from tuning import PLANTED, shop, write_suite

from toolglass.cli.main import main
from toolglass.core.vendors.vendor import Vendor


def tune(*arguments, **options):
    return CliRunner().invoke(main, ["tune", "suite.toml", *arguments], catch_exceptions=False, **options)


def test_the_budget_is_stated_and_the_verdict_and_diff_are_on_stdout(server):
    write_suite()
    server.otherwise = shop()
    done = tune("--budget", "60")
    assert (done.exit_code, done.stderr[:28]) == (0, "At most 60 requests, to mock")
    assert done.stdout.startswith("Better on the held-out cases")
    assert f"-Handles things.\n+{PLANTED}\n" in done.stdout

    data = json.loads(tune("--budget", "60", "--json").stdout)
    assert (data["verdict"], data["requests"]) == ("better", 0)
    assert data["variant"]["tools"] == {"refund": {"description": PLANTED}}


def test_the_rewrite_is_saved_as_a_variant_and_patched_only_on_a_yes(server):
    write_suite()
    server.otherwise = shop()
    before = Path("tools.json").read_text()
    done = tune("--budget", "70", "--patch", "--save")
    assert "+++ tools.json" in done.stdout and Path("tools.json").read_text() == before
    saved = tomllib.loads(Path("suite.toml").read_text())["variants"]
    assert saved == [{"name": "baseline"}, {"name": "tuned", "tools": {"refund": {"description": PLANTED}}}]

    assert "clearly better" in tune("--budget", "20", "--patch", "--yes").stderr
    assert Path("tools.json").read_text() == before
    tune("--budget", "70", "--patch", "--yes")
    assert Path("tools.json").read_text() == before.replace("Handles things.", PLANTED)


def test_a_large_budget_at_a_hosted_vendor_needs_a_yes(server, monkeypatch):
    write_suite()
    monkeypatch.setattr(Vendor, "hosted", True)
    done = tune("--budget", "201")
    assert (done.exit_code, server.received) == (2, []) and "Add --yes" in done.stderr
