import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from support import KEY, calls
from toolglass.cli.main import main


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(("result", "status"), [({"rows": 0, "error": "no"}, 1), ({"error": None, "rows": 3}, 0)])
def test_the_exit_status_follows_the_result(result, status):
    Path("t.json").write_text(json.dumps({"name": "canned", "result": result}))
    Path("t.py").write_text(f"def value(): return {result}\ndef text(): return {json.dumps(result)!r}")
    for name, file in (("canned", "t.json"), ("value", "t.py"), ("text", "t.py")):
        done = run("call", name, "--tools", file)
        assert (done.exit_code, json.loads(done.stdout)) == (status, result)


def test_ask_says_which_calls_were_not_run(server):
    server.script = [calls(("nope", {}), ("calculate", "{"))]
    trace = run("ask", "go").stderr
    assert "result 1: ✗ not run: no such tool {" in trace and "result 2: ✗ not run: bad arguments {" in trace


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_listing_masks_keys(flags, server):
    Path("t.json").write_text(json.dumps({"name": "t", "description": f"Uses {KEY}."}))
    assert "Uses [key hidden]." in run("tools", "--tools", "t.json", *flags).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_arguments_may_be_a_file_or_standard_input(encoding):
    content = '{"expression": "6 × 7"}\r\n'.encode(encoding)
    Path("Args.JSON").write_bytes(content)
    assert "42" in run("call", "calculate", "Args.JSON").stdout
    assert "42" in CliRunner().invoke(main, ["call", "calculate", "-"], input=content).stdout
