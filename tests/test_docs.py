"""The docs' commands run, their generated parts are current, and the package holds the whole tree."""

import json
import os
import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from support import ROOT, calls, says
from toolglass.cli import screen
from toolglass.cli.main import main
from toolglass.core.config.config import Config
from toolglass.tui.app import Toolglass
from toolglass.tui.commands import COMMANDS

AGENT = """import httpx, os
body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
httpx.post(os.environ["LLM_BASE_URL"] + "/chat/completions", json=body).raise_for_status()
"""
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def commands_in(page):
    lines = (
        line.rpartition("&& ")[2].removeprefix("uv run ") for block in blocks(page, "sh") for line in block.splitlines()
    )
    # The MCP examples name servers that only their reader has.
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("toolglass") and "--mcp" not in line
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_the_commands_run(page, server, monkeypatch):
    async def open_and_leave(app):
        async with app.run_test() as pilot:
            await pilot.pause()

    def model(request):
        asked = request.body["messages"][-1]["role"] == "user"
        asked &= "storm" not in str(request.body["messages"][-1])
        return calls(("get_weather", {"city": "Beijing"})) if asked else says("Mild.")

    server.otherwise = model
    monkeypatch.setattr(Toolglass, "run_async", open_and_leave)
    monkeypatch.setattr(screen, "in_terminal", lambda: True)
    Path("my_tools.py").write_text(blocks(ROOT / "docs/tools.md", "python")[0], "utf-8")
    tools = [{"type": "function", "function": {"name": name}} for name in ("get_order", "get_weather")]
    request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "tools": tools}
    Path("request.json").write_text(json.dumps(request))
    Path("suite.toml").write_text(blocks(ROOT / "docs/bench.md", "toml")[0], "utf-8")
    for script in ("agent.py", "my_script.py"):
        Path(script).write_text(AGENT)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("more.csv").write_text("prompt,expect\nIs it cold?,get_weather\n")
    Path("tools.json").write_text(CliRunner().invoke(main, ["tools", "--json"]).stdout, "utf-8")
    for arguments in commands_in(page):
        if "last.json" in arguments:
            Path("last.json").write_text(CliRunner().invoke(main, ["bench", "suite.toml", "--json"]).stdout, "utf-8")
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert done.exit_code == 0, (arguments, done.output)


def test_the_example_config_loads():
    home = Path(os.environ["TOOLGLASS_HOME"])
    home.mkdir()
    (home / "config.toml").write_text(blocks(ROOT / "docs/reference.md", "toml")[0], "utf-8")
    assert Config().settings({}).vendor == "work"


@each_page
def test_generated_parts_links_and_slash_commands_are_current(page):
    text = page.read_text("utf-8")
    assert runpy.run_path(str(ROOT / "scripts/make_docs.py"))["filled"](text) == text, "run scripts/make_docs.py"
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
    assert set(re.findall(r"`/([a-z-]+)[ `]", text)) - {"beta", "models"} <= set(COMMANDS)


def test_the_package_lists_every_folder_and_data_file():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    files = [
        path
        for top in ("base", "cli", "core", "themes", "tools", "tui")
        for path in (ROOT / top).rglob("*.*")
        if path.suffix != ".pyc"
    ]
    assert {".".join(("toolglass", *path.parent.relative_to(ROOT).parts)) for path in files} == set(setup["packages"])
    assert [path for path in files if not any(map(path.match, ["*.py", *setup["package-data"]["*"]]))] == []
