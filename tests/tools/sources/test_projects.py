"""Tools as real projects hold them: in packages, in their own Python, in scripts that also call a model."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from support import answers, calls, change, says
from toolglass.base.errors import InputError
from toolglass.core.chat.approvals import Supervisor
from toolglass.core.chat.opening import take_up
from toolglass.core.export.script import python_script
from toolglass.core.lessons.course import Course
from toolglass.core.lessons.lesson import lessons
from toolglass.tools.runner import run_tool
from toolglass.tools.sources.interpreter import choose_python
from toolglass.tools.sources.mcp_config import read_targets
from toolglass.tools.tool import ToolAddress


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


@pytest.fixture(autouse=True)
def no_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def load(chat):
    async def load(target, python=None):
        session = chat(vendor="practice")
        session.setup.python = python
        session.setup.leave_out_builtin()
        await session.load_tools([Path(target)])
        return session.toolbox.offered

    return load


async def call(tool, **arguments):
    return json.loads((await run_tool(tool, json.dumps(arguments))).content)


async def test_tools_run_in_the_projects_venv_which_has_nothing_of_ours(load):
    venv.create("shop/.venv")
    packages = next(Path("shop/.venv").rglob("site-packages"))
    write({packages / "theirs.py": "TOWN = 'Leeds'", "shop/pyproject.toml": ""})
    write({"shop/app/t.py": "import theirs, importlib.util as u\ndef f(): return theirs.TOWN, u.find_spec('pydantic')"})
    tools = await load("shop/app/t.py")
    assert await call(tools["f"]) == ["Leeds", None]
    assert "the project's .venv" in str(tools["f"].runs_in)
    with pytest.raises(InputError, match=r"No module named 'theirs'.*from --python"):
        await load("shop/app/t.py", sys.executable)


def test_the_flag_outranks_the_active_environment_which_outranks_the_folders(monkeypatch, tmp_path):
    def chosen(given=None, folder=tmp_path):
        return choose_python(given, folder).program.parents[1].name

    for name in (".venv", "conda", "active", "given"):
        venv.create(name, symlinks=os.name != "nt")
    write({"other/.git": ""})
    assert choose_python(None, tmp_path / "other").program == Path(sys.executable)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert chosen() == "conda"
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert chosen() == ".venv"
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert (chosen(), chosen("given")) == ("active", "given")
    with pytest.raises(InputError, match="no program or virtualenv"):
        chosen("missing")


PACKAGE = {
    "shop/__init__.py": "from .orders import track\nfrom os.path import join",
    "shop/db.py": "class Depot:\n    def stock(self, item: str): return 7",
    "shop/orders.py": "from random import randint\nfrom .db import Depot\n"
    "stock = Depot().stock\ndef track(n: int): return n + 1\ndef helper(): ...\nTOOLS = [track, Depot().stock]",
    "shop/chosen.py": "from shop.orders import track\ndef helper(): ...\n__all__ = ['track']",
}


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ("shop/orders.py", ["stock", "track", "helper"]),
        ("shop.orders:TOOLS", ["track", "stock"]),
        ("shop/orders.py:track", ["track"]),
        ("shop.chosen", ["track"]),
        ("shop", ["track"]),
    ],
)
async def test_a_package_gives_the_tools_that_are_named(load, target, names):
    write(PACKAGE)
    tools = await load(target)
    assert list(tools) == names
    assert (await call(tools["track"], n=1), tools["track"].place) == (2, f"{Path('shop/orders.py')}:4")
    assert "stock" not in tools or await call(tools["stock"], item="x") == 7


async def test_a_module_elsewhere_is_found_and_its_changes_change_the_version(chat, monkeypatch, tmp_path):
    write({"lib/far.py": "def f(): return 1"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    await (session := chat(vendor="practice")).load_tools([Path("far")])
    before = session.toolbox.offered["f"].version
    write({"lib/far.py": "def f(): return 22"})
    await session.setup.refresh_tool("f")
    assert session.toolbox.offered["f"].version != before
    assert await call(session.toolbox.offered["f"]) == 22


@pytest.mark.parametrize(("target", "words"), [("shop.orders:NOPE", "nothing named NOPE"), ("shop.no", "No module")])
async def test_a_wrong_name_is_said(load, target, words):
    write(PACKAGE)
    with pytest.raises(InputError, match=words):
        await load(target)


SCRIPT = """
import asyncio, json, os, urllib.request
URL, BODY = os.environ["LLM_BASE_URL"] + "/chat/completions", dict(model="m", messages=[])
TOOL = dict(type="function", function=dict(name="track", description="Where.", parameters=dict(type="object")))
def track(**arguments): return bool(ask() or 1)
def ask(): {}
while True:
    try: ask()
    except Exception: pass
"""


@pytest.mark.parametrize(
    "asking",
    [
        "import httpx; httpx.post(URL, json=BODY)",
        "import httpx2; asyncio.run(httpx2.AsyncClient().post(URL, json=BODY))",
        "import requests; requests.post(URL, json=BODY)",
        "urllib.request.urlopen(URL, json.dumps(BODY).encode()).read()",
    ],
)
async def test_loading_sends_no_model_request_but_a_tool_may(load, server, asking):
    write({"demo.py": SCRIPT.format(asking)})
    tools = await load("demo.py")
    assert ([tool.description for tool in tools.values()], server.received) == (["Where."], [])
    server.script = [says("hi")]
    assert await call(tools["track"]) is True
    assert len(server.received) == 1


async def test_a_script_is_stopped_at_its_first_input(load):
    write({"a.py": "def f(): return 1\ninput()\ndef g(): ...", "b.py": "x = 1\ninput()\ndef g(): ..."})
    assert list(await load("a.py")) == ["f"]
    with pytest.raises(InputError, match=r"b.py:2: stopped at its first input"):
        await load("b.py")


HINTS = """
import dataclasses, datetime, enum, pathlib, uuid
from typing import *
class Size(enum.IntEnum):
    "How big."
    S = 1
@dataclasses.dataclass
class Box:
    size: Size
    inner: Optional["Box"] = None
    tags: list[str] = dataclasses.field(default_factory=list)
def f(a: {}): return repr(a)
"""


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        ("Optional[float] = None", 1),
        ("Union[int, str, None] = 3", "4"),
        ("Literal['a']", "a"),
        ("Literal[1, 'b']", 1),
        ("dict[str, list[Size]]", {"k": [1]}),
        ("dict = {}", {"k": 1}),
        ("tuple[int, datetime.date]", [1, "2030-01-02"]),
        ("set[int]", [1]),
        ("Sequence[pathlib.Path]", ["a"]),
        ("Size = Size.S", 1),
        ("Box", {"size": 1, "inner": {"size": 1}}),
    ],
)
async def test_standard_types_are_written_and_read_as_pydantic_does(load, hint, value):
    # Metadata of pydantic's hands the whole type over to it.
    kind, equals, default = hint.partition(" = ")
    theirs = f"Annotated[{kind}, __import__('pydantic').Field()]{equals}{default}"
    write({"ours.py": HINTS.format(hint), "theirs.py": HINTS.format(theirs)})
    ours, theirs = (tools["f"] for tools in await asyncio.gather(load("ours.py"), load("theirs.py")))
    assert json.dumps(ours.parameters).replace('"additionalProperties": false, ', "") == json.dumps(
        theirs.parameters
    ).replace('"additionalProperties": false, ', "")
    assert await call(ours, a=value) == await call(theirs, a=value)


async def test_annotations_typed_dicts_and_chinese_headings_describe_parameters(load):
    code = '''
from __future__ import annotations
from typing import Annotated, NotRequired, TypedDict
class Address(TypedDict):
    street: Annotated[str, "With its number"]
    town: NotRequired[str]
def send(to: Address, why: Annotated[str, "The reason"], number: str, depot: str = ""):
    """改寄包裹。

    参数：
    - number（str）：单号，
      例如 P-7
    - depot: 仓库

    返回：城市
    """
    return to
'''
    write({"t.py": code})
    tool = (await load("t.py"))["send"]
    to, *rest = tool.parameters["properties"].values()
    assert (to["required"], to["properties"]["street"]["description"]) == (["street"], "With its number")
    assert [tool.description, *(p["description"] for p in rest)] == [
        "改寄包裹。",
        "The reason",
        "单号，\n例如 P-7",
        "仓库",
    ]
    assert await call(tool, to={"street": "a"}, why="", number="") == {"street": "a"}


async def test_what_a_tool_prints_is_recorded_masked_and_not_sent(server, chat):
    write({"t.py": "import os\nprint('loading')\nasync def f(): print('查', os.environ['LLM_API_KEY']); return 1"})
    await (session := chat(Supervisor(approve=True))).load_tools([Path("t.py")])
    server.script = [calls(("f", {})), says("done")]
    await session.send("go")
    printed = session.conversation.runs[0].ended.printed
    assert printed.startswith("查 ") and os.environ["LLM_API_KEY"] not in printed
    assert server.received[1].body["messages"][-1]["content"] == "1"


async def test_what_was_printed_outlives_a_crash_and_has_a_limit(load):
    write({"t.py": "import os\ndef f(): print('before'); os._exit(1)\ndef g(): [print('a b') for _ in range(9999)]"})
    tools = await load("t.py")
    assert (await run_tool(tools["f"], "{}")).printed == "before\n"
    assert 19_000 < len((await run_tool(tools["g"], "{}")).printed) <= 20_001


async def test_mcp_decorators_run_through_their_server_with_a_context(load):
    code = """
from mcp.server.mcpserver import Context, MCPServer
mcp = MCPServer("depot")
@mcp.tool(name="find", description="Where.")
async def track(number: int, ctx: Context) -> int:
    await ctx.report_progress(1, 2)
    return 1 // number
def helper(): ...
"""
    write({"server.py": code})
    [tool] = (await load("server.py")).values()
    assert (tool.name, tool.description, list(tool.parameters["properties"])) == ("find", "Where.", ["number"])
    assert await call(tool, number=1) == 1
    assert "error" in await call(tool, number=0)


async def test_an_mcp_servers_file_gives_each_server_its_environment(chat, monkeypatch):
    monkeypatch.setenv("TOWN", "Leeds")
    demo = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}
    servers = {"demo": demo | {"env": {"GIVEN": "${env:TOWN}"}}, "off": {"command": "nothing", "disabled": True}}
    write({"my config.json": json.dumps({"mcpServers": servers})})
    await (session := chat(vendor="practice")).load_tools([], ["my config.json"])
    assert (await call(session.toolbox.offered["environment"]))["GIVEN"] == "Leeds"


async def test_an_mcp_servers_headers_are_sent_and_masked(chat, server):
    token = "q8Zr2mK7vX1pL4nT9w"
    entry = {"url": f"{server.url}/mcp", "headers": {"Authorization": f"Bearer {token}"}}
    write({"c.json": json.dumps({"mcpServers": {"far": entry}})})
    server.script = [answers({}, 401) for _ in range(4)]
    with pytest.raises(InputError, match="far"):
        await (session := chat()).load_tools([], ["c.json"])
    assert {k.lower(): v for k, v in server.received[0].headers.items()}["authorization"] == f"Bearer {token}"
    assert token not in session.config.secrets.hide(token)


@pytest.mark.parametrize(
    ("servers", "words"),
    [({}, "no server"), ({"a": 1}, "server a: it needs"), ({"a": {"command": "x", "args": "y"}}, '"args"'),
     ({"a": {"command": "${UNSET_HERE}"}}, "has no value")],
)  # fmt: skip
def test_a_bad_mcp_servers_file_says_what_to_mend(servers, words):
    write({"c.json": json.dumps({"mcpServers": servers})})
    with pytest.raises(InputError, match=words):
        read_targets("c.json")
    assert read_targets(shlex.join(["serve", "c.json"]))[0].command == ["serve", "c.json"]


async def test_without_builtins_nothing_of_ours_is_sent_in_any_language(server, chat):
    (session := chat()).setup.leave_out_builtin()
    change(session, lang="zh")
    await session.send("hi")
    assert "tools" not in server.received[0].body
    assert [message["role"] for message in server.received[0].body["messages"]] == ["user"]


async def test_a_lesson_borrows_the_builtins_that_were_left_out(chat):
    (session := chat(vendor="practice")).setup.leave_out_builtin()
    Course(session, lessons()[0])
    assert (await call(session.toolbox.offered["calculate"], expression="6*7"))["result"] == 42


async def test_an_exported_script_runs_a_packages_tools_once_told_where_they_are(server, chat):
    write(PACKAGE)
    await (session := chat()).load_tools([Path("shop.orders:TOOLS")])
    await session.send("hi")
    write({"out.py": python_script(session.conversation, session.config)})
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(**more):
        return subprocess.run([sys.executable, "out.py"], env=env | more, capture_output=True, text=True)

    assert "Set MY_TOOLS" in run().stderr
    answer = {"role": "assistant", "content": "ok"}
    wanted = {"id": "c", "type": "function", "function": {"name": "track", "arguments": '{"n": 41}'}}
    server.script = [answers({"choices": [{"message": m}]}) for m in (answer | {"tool_calls": [wanted]}, answer)]
    assert "-> 42" in run(MY_TOOLS="shop.orders:TOOLS").stdout


async def test_built_ins_that_were_left_out_stay_out_of_an_export_and_a_reopened_chat(server, chat):
    write({"mine.py": "def f(): ..."})
    (session := chat()).setup.leave_out_builtin()
    await session.load_tools([Path("mine.py")])
    await session.send("hi")
    assert "calculate" not in python_script(session.conversation, session.config)
    take_up(later := chat(), session.conversation, {})
    assert list(later.toolbox.offered) == ["f"]


@pytest.mark.parametrize("source", ["shop/tools.py", "tools.py:TOOLS", "shop.tools", "shop.tools:cart.add"])
def test_a_saved_edit_finds_its_code_however_that_is_named(source):
    assert ToolAddress.of(source, "f") == ("tools.py", "f")


async def test_a_script_that_wants_a_key_is_told_that_any_will_do(chat):
    write({"demo.py": "import os\nos.environ['ACME_API_KEY']\ndef f(): ..."})
    with pytest.raises(InputError, match="set that variable to anything"):
        await chat(vendor="practice").load_tools([Path("demo.py")])


FOR_CHECKERS = """
from __future__ import annotations
import dataclasses
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    import heavy, sqlite3
    from datetime import date
    from _typeshed import StrPath
    Day = date | None
@dataclasses.dataclass
class Box:
    size: int
    label: Missing
def f(day: Day, count: int, path: StrPath, db: sqlite3.Connection, odd: "not a type", box: Box) -> heavy.Thing:
    return day.year + box.size
"""


async def test_an_annotation_that_only_a_checker_can_read_stops_nothing(load):
    write({"pack/__init__.py": "from .inner import f", "pack/inner.py": FOR_CHECKERS, "heavy.py": "open('ran', 'w')"})
    tool = (await load("pack"))["f"]
    schemas = tool.parameters["properties"]
    assert schemas["day"]["anyOf"][0]["format"] == "date" and schemas["count"] == {"type": "integer"}
    assert schemas["path"] == schemas["db"] == schemas["odd"] == {} and not Path("ran").exists()
    assert schemas["box"]["properties"] == {"size": {"type": "integer"}, "label": {}}
    assert await call(tool, day="2020-01-02", count=1, path="a", db=0, odd=0, box={"size": 1, "label": 0}) == 2021


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("pack", r"inner\.py, line 2: the parameters of f .* as pack:NAME"),
        ("pack:f", r"inner\.py, line 2: .*pydantic models\.$"),
        ("math:sqrt", "sqrt is not written in Python"),
    ],
)
async def test_a_function_that_gives_no_schema_is_named_with_a_way_out(load, target, words):
    write({"pack/__init__.py": "from .inner import f", "pack/inner.py": "class Odd: pass\ndef f(x: Odd): pass"})
    with pytest.raises(InputError, match=words):
        await load(target)
