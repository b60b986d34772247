import asyncio
import json

import pytest

from toolglass.base import limits
from toolglass.base.errors import ToolError
from toolglass.tools.runner import Outcome, run_tool
from toolglass.tools.tool import Tool

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}


def tool(action, **more):
    async def run(arguments):
        if isinstance(action, Exception):
            raise action
        return action(arguments)

    return Tool("t", "", SCHEMA, run, **more)


@pytest.mark.parametrize(("text", "content"), [('{"x": "晴"}', '{"x": "晴"}'), (" ", "{}"), ('{"n": null}', "{}")])
async def test_arguments_reach_the_tool_and_its_result_is_readable_json(text, content):
    assert await run_tool(tool(dict), text) == Outcome(content)


@pytest.mark.parametrize(
    ("action", "text", "words"),
    [
        (dict, "{'n': 1}", "not valid JSON"),
        (dict, "[1]", "one JSON object"),
        (dict, '{"n": "1"}', "n: '1' is not of type 'integer'"),
        (ToolError("no such city"), "{}", "no such city"),
        (KeyError("k"), "{}", "KeyError: 'k'"),
        (TimeoutError("the database is slow"), "{}", "the database is slow"),
        (lambda _: float("nan"), "{}", "ValueError"),
        (lambda _: "x" * limits.RESULT_BYTES, "{}", "larger than the limit"),
    ],
)
async def test_every_failure_becomes_an_error_result(action, text, words):
    outcome = await run_tool(tool(action), text)
    assert outcome.status == ("bad-arguments" if action is dict else "error")
    assert words in json.loads(outcome.content)["error"]


async def test_a_slow_tool_is_stopped():
    outcome = await run_tool(Tool("t", "", SCHEMA, lambda _: asyncio.Event().wait(), timeout=0.01), "{}")
    assert "within 0.01 seconds" in outcome.content


async def test_a_definition_gives_its_canned_result_or_an_error():
    assert await run_tool(Tool("t", "", SCHEMA, canned="sunny"), "{}") == Outcome("sunny", "canned")
    assert "no code" in (await run_tool(Tool("t", "", SCHEMA), "{}")).content
