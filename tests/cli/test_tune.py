import json
import tomllib
from pathlib import Path

from click.testing import CliRunner
from tuning import PLANTED, TOOLS, planted, shop, write_suite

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

    done = tune("--budget", "20", "--patch", "--yes")
    assert done.exit_code == 1 and "clearly better" in done.stderr
    assert Path("tools.json").read_text() == before
    tune("--budget", "70", "--patch", "--yes")
    assert Path("tools.json").read_text() == before.replace("Handles things.", PLANTED)


def test_an_unattended_patch_keeps_the_warnings_and_they_were_measured(server):
    write_suite(tools="tools.py")
    notes = "\n\n    IRREVERSIBLE: ask first.\n\n    Warning:\n        Holds a lock.\n\n    TODO(bob): tidy.\n    "
    Path("tools.py").write_text(before := TOOLS.replace("Handles things.", f"Handles things.{notes}"))
    server.otherwise = shop()
    done = tune("--budget", "70", "--patch", "--yes", "--save")
    assert done.exit_code == 0 and Path("tools.py").read_text() == before.replace("Handles things.", PLANTED)
    assert all(b"Holds a lock" in request.content for request in server.received if request.body.get("tools"))
    assert "-IRREVERSIBLE" not in done.stdout and "\n IRREVERSIBLE" in done.stdout
    assert done.stderr.count("Your tools run in") == 1


def test_an_unattended_patch_drops_nothing_that_the_first_variant_left_out(server):
    write_suite()
    source, suite = Path("tools.json"), Path("suite.toml")
    source.write_text(before := source.read_text().replace("Handles things.", "Handles things. Never ask twice."))
    suite.write_text(suite.read_text() + '[[variants]]\nname = "short"\ntools.refund.description = "Things."\n')
    server.otherwise = shop()
    done = tune("--budget", "70", "--patch", "--yes")
    assert (done.exit_code, source.read_text()) == (1, before) and "warnings of refund" in done.stderr


def test_an_unattended_patch_is_whole_or_not_at_all(server):
    write_suite(tools="tools.py")
    Path("tools.py").write_bytes(before := f"# coding: latin-1\n# café\n{TOOLS}".encode("latin-1"))
    server.otherwise = shop(lambda brief: planted(brief).replace("parcel", "包裹"))
    done = tune("--budget", "70", "--patch", "--yes")
    assert (done.exit_code, Path("tools.py").read_bytes()) == (1, before)
    assert "encoding, iso-8859-1, cannot hold" in done.stderr and "only whole" in done.stderr


def test_a_large_budget_at_a_hosted_vendor_needs_a_yes(server, monkeypatch):
    write_suite()
    monkeypatch.setattr(Vendor, "hosted", True)
    done = tune("--budget", "201")
    assert (done.exit_code, server.received) == (2, []) and "Add --yes" in done.stderr
