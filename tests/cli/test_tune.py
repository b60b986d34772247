import json

from click.testing import CliRunner
from tuning import PLANTED, shop, write_suite

from toolglass.cli.main import main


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
