"""A package's tools are offered as its own agent sends them. FRAMEWORKS_PYTHON names a Python with the frameworks."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.frameworks

SHARED = """
from typing import Literal
from pydantic import BaseModel
from requests.utils import quote

class Address(BaseModel):
    street: str
    floor: int = 0

Speed = Literal["slow", "fast"]
"""
TOOLS = '''
from .shared import Address, Speed, quote
{imports}

{plain}
def track(number: str, speed: Speed = "slow", note: str | None = None) -> str:
    """Say where a parcel is.

    Args:
        number: The number on the label.
    """
    print("looking")
    return quote(number)

{contextual}
async def redirect({context}, to: Address, why: str) -> str:
    """Send a parcel elsewhere."""
    return to.street

def helper(): ...
{ending}
'''
FRAMEWORKS = {
    "langchain": {
        "imports": "from langchain.tools import tool, ToolRuntime\nfrom langchain.agents import create_agent",
        "plain": "@tool(parse_docstring=True)",
        "contextual": "@tool",
        "context": "runtime: ToolRuntime",
        "ending": "create_agent('openai:gpt-4o', [track, redirect]).invoke({'messages': ['hi']})",
    },
    "agents": {
        "imports": "from agents import Agent, Runner, RunContextWrapper, function_tool",
        "plain": "@function_tool",
        "contextual": "@function_tool",
        "context": "ctx: RunContextWrapper",
        "ending": "agent = Agent(name='a', tools=[track, redirect])\nRunner.run_sync(agent, 'hi')",
    },
    "pydantic-ai": {
        "imports": "from pydantic_ai import Agent, RunContext\nagent = Agent('openai:gpt-4o')",
        "plain": "@agent.tool_plain",
        "contextual": "@agent.tool",
        "context": "ctx: RunContext",
        "ending": "agent.run_sync('hi')",
    },
    "fastmcp": {
        "imports": "from fastmcp import Context, FastMCP\nserver = FastMCP('shop')",
        "plain": "@server.tool",
        "contextual": "@server.tool",
        "context": "ctx: Context",
        "ending": "",
    },
}


def toolglass(*words):
    quiet = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false", "FASTMCP_CHECK_FOR_UPDATES": "off"}
    env = os.environ | quiet | {"OPENAI_API_KEY": "placeholder", "OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}
    done = subprocess.run(
        [Path(sys.executable).with_name("toolglass"), *words], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def definitions(tools):
    return [[tool.get("function", tool)[key] for key in ("name", "description", "parameters")] for tool in tools]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_frameworks_tools_are_offered_as_it_sends_them_and_run_through_it(framework):
    python = os.environ["FRAMEWORKS_PYTHON"]
    Path("shop").mkdir()
    for name, text in {"__init__": "", "shared": SHARED, "tools": TOOLS.format(**FRAMEWORKS[framework])}.items():
        Path(f"shop/{name}.py").write_text(text)
    flags = ["--offline", "--no-builtin", "--python", python, "--tools", "shop.tools"]
    offered = definitions(json.loads(toolglass("tools", "--json", *flags).stdout))
    assert [(name, next(iter(schema["properties"]))) for name, _, schema in offered] == [
        ("track", "number"),
        ("redirect", "to"),
    ]
    tracked = toolglass("call", "track", '{"number": "P 7", "speed": "fast", "note": null}', *flags)
    assert (tracked.stdout, "looking" in tracked.stderr) == ('"P%207"\n', True)
    assert (
        toolglass("call", "redirect", '{"to": {"street": "High", "floor": 1}, "why": ""}', *flags).stdout == '"High"\n'
    )
    if FRAMEWORKS[framework]["ending"]:
        toolglass("watch", "--headless", "--offline", "--record", "run.jsonl", "--", python, "-m", "shop.tools")
        [recorded, *_] = (r for r in map(json.loads, Path("run.jsonl").read_text().splitlines()) if r.get("tools"))
        assert offered == definitions(recorded["tools"])
