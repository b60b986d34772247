import os

import pytest

from support import bench_context
from toolglass.core.bench.loading import load_suite
from toolglass.core.bench.run import prepare

TOOLS = """
[[tools]]
name = "weather"
description = "Weather."
[tools.parameters]
type = "object"
properties = { city = { type = "string" }, days = { type = "integer" } }
required = ["city"]

[[tools]]
name = "clock"
"""


@pytest.fixture
def write_suite(tmp_path):
    """Writes a suite with the tools weather and clock. `top` goes above them."""

    def write(text="", top="", cases=0):
        numbered = "".join(f'[[cases]]\nprompt = "q{n}"\nexpect = "clock"\n' for n in range(cases))
        (path := tmp_path / "suite.toml").write_text(f"{top}\n{TOOLS}\n{text}\n{numbered}", "utf-8")
        return path

    return write


@pytest.fixture
def ready(server, chat):
    """Prepares a suite file against the scripted server."""

    async def bench(path, repeats=None, fresh=False, **flags):
        session = chat(**flags)
        return await prepare(
            bench_context(session), await load_suite(bench_context(session), path, flags=flags), repeats, fresh
        )

    return bench


@pytest.fixture
def slow():
    if os.environ.get("HYPOTHESIS_PROFILE") != "fuzz":
        pytest.skip("slow: runs with HYPOTHESIS_PROFILE=fuzz")
