"""A saved suite names where its tools come from."""

import json
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from support import ROOT, bench_context, edit_tool
from toolglass.base.errors import InputError
from toolglass.core.bench.loading import load_suite
from toolglass.core.bench.run import prepare
from toolglass.core.bench.saving import add_cases, add_variant
from toolglass.core.bench.suite import Case, Expected
from toolglass.core.bench.suite_tools import CodeNotApproved
from toolglass.tools.tool import Tool

PATH = Path("tests/suite.toml")


def case(tool):
    return Case([{"role": "user", "content": f"Use {tool}"}], [Expected(tool)])


def written():
    return tomllib.loads(PATH.read_text("utf-8"))


async def test_every_kind_of_source_is_named_and_found_again_from_another_folder(server, chat, monkeypatch):
    Path("src/shop").mkdir(parents=True)
    Path("src/shop/tools.py").write_text('def stock():\n    "Count."\ndef wipe():\n    "Delete."\n')
    Path("agent.py").write_text('def ask():\n    "Ask."\ndef other():\n    "No tool."\nTOOLS = [ask]\n')
    Path("more.json").write_text('[{"name": "kb"}]')
    shutil.copy(ROOT / "tests/tools/sources/plain_mcp_server.py", "server.py")
    Path("files.json").write_text('[{"name": "files.read"}]')
    command = shlex.join([sys.executable, "server.py", "files"])
    session = chat(temperature=0.0, max_tokens=50, parallel=False, lang="zh")
    await session.load_tools([Path("shop.tools"), Path("agent.py:TOOLS"), Path("more.json")], [command])
    for key in ("wipe", "get_weather"):
        edit_tool(session, key, enabled=False)
    await session.send("Use stock")
    edit_tool(session, "stock", description="Edited.")
    assert not (await add_cases(bench_context(session), PATH, [case("stock")])).notes
    assert written()["tools"] == ["shop.tools", "../agent.py:TOOLS", "../more.json"] and written()["mcp"] == [command]

    monkeypatch.chdir("src")
    context = bench_context(chat())
    with pytest.raises(CodeNotApproved, match=r"shop\.tools, .*agent\.py:TOOLS, .*server\.py files"):
        await load_suite(context, ".." / PATH)
    await (await prepare(context, await load_suite(context, ".." / PATH, load_code=True))).run(1)
    in_chat, baseline, edited = (request.content for request in server.received)
    assert baseline == in_chat and edited == in_chat.replace(b"Count.", b"Edited.")


async def test_only_what_has_no_source_is_copied_and_that_is_said(chat):
    session = chat(vendor="practice")
    session.toolbox.provide("a request", [Tool("calculate", "Theirs.", {"type": "object"}, source="tools.py")])
    (note,) = (await add_cases(bench_context(session), PATH, [case("calculate")])).notes
    assert "a copy of calculate" in str(note) and f"# {note}" in PATH.read_text("utf-8")
    suite = await load_suite(bench_context(chat(vendor="practice")), PATH)
    assert [(tool.name, tool.source) for tool in suite.tools] == [("calculate", str(PATH)), ("get_weather", "built-in")]


async def test_a_built_in_tool_never_stands_in_for_one_that_was_renamed(chat):
    Path("mine.json").write_text('[{"name": "calculate"}]')
    await (session := chat(vendor="practice")).load_tools([Path("mine.json")])
    await add_cases(context := bench_context(session), PATH, [case("calculate")])
    assert [tool.definition for tool in (await load_suite(context, PATH)).tools] == session.toolbox.definitions
    Path("mine.json").write_text('[{"name": "work_out"}]')
    with pytest.raises(InputError, match='no tool named "calculate"'):
        await load_suite(context, PATH)


async def test_a_servers_secret_is_never_written(chat):
    Path("a.json").write_text('[{"name": "read"}]')
    server = ROOT / "tests/tools/sources/plain_mcp_server.py"
    await (session := chat(vendor="practice")).load_tools(
        [], ["TOKEN=hunter2 " + shlex.join([sys.executable, str(server), "a"])]
    )
    added = await add_cases(bench_context(session), PATH, [case("calculate")])
    assert "holds a secret" in str(added.notes[-1]) and "hunter2" not in PATH.read_text("utf-8")


async def test_a_source_that_is_loaded_later_joins_the_suite(chat):
    await add_cases(bench_context(session := chat(vendor="practice")), PATH, [case("calculate")])
    Path("more.json").write_text('[{"name": "kb"}, {"name": "wipe"}]')
    await session.load_tools([Path("more.json")])
    edit_tool(session, "wipe", enabled=False)
    await add_cases(bench_context(session), PATH, [case("kb")])
    assert (written()["tools"], written()["tools_off"]) == (["../more.json"], ["wipe"])
    with pytest.raises(InputError, match="in its tools_off"):
        await add_cases(bench_context(session), PATH, [case("wipe")])


@pytest.mark.parametrize("first", ["", '[[variants]]\nname = "baseline"\ntemperature = 0\ntools.clock.name = "time"'])
async def test_an_added_variant_differs_from_the_first_only_in_what_was_given(chat, write_suite, first):
    path, context = write_suite(first, cases=1), bench_context(chat(vendor="practice"))
    before, edit = path.read_text(), {"clock": {"description": json.dumps("Tells\nthe '''time\x1b")}}
    assert [await add_variant(context, path, "tuned", edit) for _ in range(2)] == ["tuned", "tuned 2"]
    baseline, tuned, _ = (await load_suite(context, path)).variants
    assert (baseline.name, tuned.settings) == ("baseline", baseline.settings) and path.read_text().startswith(before)
    assert tuned.edits == {"clock": baseline.edits.get("clock", {}) | edit["clock"]}


async def test_the_suite_offers_just_what_is_on_in_the_chat(chat):
    server = str(ROOT / "tests/tools/sources/plain_mcp_server.py")
    for name in "ab":
        Path(f"{name}.json").write_text(json.dumps([{"name": name}]))
    servers = {name: {"command": sys.executable, "args": [server, name]} for name in "ab"}
    Path("my servers.json").write_text(json.dumps({"mcpServers": servers}))
    await (session := chat(vendor="practice")).load_tools([], ["my servers.json"])
    session.toolbox.provide("a file", [Tool("saved_off", "", {"type": "object"}, enabled=False)])
    edit_tool(session, "saved_off", enabled=True)
    edit_tool(session, "b", enabled=False)
    await add_cases(context := bench_context(session), PATH, [case("a")])
    (arm,) = (await prepare(context, await load_suite(context, PATH))).arms
    assert written()["mcp"] == ["../my servers.json"] and arm.toolbox.definitions == session.toolbox.definitions


async def test_a_source_that_defines_a_tool_otherwise_is_not_named_and_the_steps_work(chat):
    Path("mine.json").write_text('[{"name": "kb", "description": "Mine."}, {"name": "same"}]')
    await (session := chat(vendor="practice")).load_tools([Path("mine.json")])
    session.toolbox.provide("a request", [Tool("kb", "As sent.", {"type": "object"})])
    copied, why = map(str, (await add_cases(bench_context(session), PATH, [case("kb")])).notes)
    assert "delete every [[tools]] table" in copied and "mine.json is not named, since it defines kb" in why
    rest = re.sub(r"(?sm)^\[\[tools]].*?(?=\[\[variants]])", "", PATH.read_text("utf-8"))
    PATH.write_text(f'tools = "../mine.json"\n{rest}', "utf-8")
    assert "Mine." in [tool.description for tool in (await load_suite(bench_context(session), PATH)).tools]
