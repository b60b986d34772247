import asyncio
import json
import os
import shlex
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from support import gone
from toolglass.base import limits
from toolglass.base.errors import InputError
from toolglass.tools.builtin import builtin_tools
from toolglass.tools.runner import run_tool
from toolglass.tools.sources import loader as sources_module
from toolglass.tools.sources.loader import Sources
from toolglass.tools.toolbox import Toolbox

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]

TYPED = '''
from __future__ import annotations
import datetime, enum, functools, sqlite3
from os.path import join
from typing import Annotated, Literal
from pydantic import BaseModel, Field
from helper import double

DB = sqlite3.connect(":memory:")

class Colour(enum.Enum):
    RED = "red"

class Guest(BaseModel):
    name: str
    title: str = "Dr"

def book(guest: Guest, day: datetime.date, colour: Colour = Colour.RED, schema: Literal["a", "b"] = "a") -> Missing:
    """Book a room.

    Args:
        guest: Who stays.
        day: 入住日期
    """
    return {"who": guest, "weekday": day.weekday(), "colour": colour.name, "schema": schema, "nan": float("nan")}

async def twice(n: Annotated[int, Field(description="A number")], /, plus: int = Field(1, description="Added")):
    return double(n) + plus

@functools.cache
def calculate(**anything):
    return [DB.execute("select 7").fetchone()[0], anything]

def _private(): ...
'''
UNRULY = """
import os, pathlib, subprocess, sys, threading
MEETING = threading.Barrier(2)
def loud():
    print('{"id": 1}'); os.write(1, b"x" * 200_000); os.write(2, b"x" * 200_000)
    return "ok"
def through_child(): return subprocess.run([sys.executable, "-c", "print(chr(0x2705))"]).returncode
def leave(): sys.exit(3)
async def leave_later(): sys.exit(4)
async def fine(): return 1
def ask(): return input()
def fail(): raise ValueError("坏了")
def huge(): return "x" * 9_000_000
def big(): return "x" * 1_000_000
def crash(): os._exit(1)
def meet(): return MEETING.wait(20)
def pid(): return os.getpid()
def spin():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    pathlib.Path("draft").write_text(f"{os.getpid()} {child.pid}"); os.rename("draft", "pids")
    return 9**9**9
"""


class Desk:
    def __init__(self):
        self.toolbox = Toolbox(builtin_tools("en", True, {}))
        self.notes = asyncio.Queue()
        self.sources = Sources(self.toolbox, lambda words: self.notes.put_nowait(str(words)))

    async def add(self, name, text):
        Path(name).write_text(text, encoding="utf-8")
        await self.sources.add_file(Path(name))

    async def call(self, name, /, **arguments):
        return json.loads((await run_tool(self.toolbox.offered[name], json.dumps(arguments))).content)

    async def save(self, name, text):
        Path(name).write_text(text)
        return await asyncio.wait_for(self.notes.get(), 30)


@pytest.fixture
async def desk(monkeypatch):
    monkeypatch.setattr(sources_module, "POLL_SECONDS", 0.01)
    desk = Desk()
    watching = asyncio.create_task(desk.sources.watch())
    yield desk
    watching.cancel()
    await desk.sources.close()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_public_functions_become_typed_tools(desk):
    Path("helper.py").write_text("def double(n): return 2 * n")
    await desk.add("tools.py", "\ufeff" + TYPED.replace("\n", "\r\n"))
    assert list(desk.toolbox.offered) == ["calculate", "get_weather", "book", "twice"]
    book = desk.toolbox.offered["book"]
    assert (book.description, book.source, book.asks, book.read_only) == ("Book a room.", "tools.py", True, False)
    assert book.parameters["required"] == ["guest", "day"]
    assert book.parameters["properties"]["day"] == {"type": "string", "format": "date", "description": "入住日期"}
    assert list(book.parameters["properties"]["guest"]["properties"]) == ["name", "title"]
    twice = desk.toolbox.offered["twice"].parameters["properties"]
    assert [p["description"] for p in twice.values()] == ["A number", "Added"]
    assert await desk.call("book", guest={"name": "李", "title": None}, day="2026-10-15", schema="b") == {
        "who": {"name": "李", "title": "Dr"}, "weekday": 3, "colour": "RED", "schema": "b", "nan": "NaN"
    }  # fmt: skip
    assert await desk.call("twice", n=4) == 9
    assert await desk.call("calculate", x=1) == [7, {"x": 1}]
    assert not Path("__pycache__").exists()

    assert await desk.save("helper.py", "def double(n): return 20 * n") == "reloaded tools.py: 3 tools"
    assert await desk.call("twice", n=4) == 81


async def test_unruly_tools_harm_nothing_and_calls_overlap(desk, capfd):
    await desk.add("unruly.py", UNRULY)
    assert await desk.call("loud") == "ok"
    assert await desk.call("through_child") == 0
    assert sorted(await asyncio.gather(desk.call("meet"), desk.call("meet"))) == [0, 1]
    errors = {
        "leave": "exit(3)",
        "leave_later": "exit(4)",
        "ask": "EOF",
        "fail": "坏了",
        "huge": "8 MB",
        "crash": "ended",
    }
    for name, words in errors.items():
        assert words in (await desk.call(name))["error"]
        assert await desk.call("fine") == 1
    assert len(await desk.call("big")) == 1_000_000
    assert capfd.readouterr() == ("", "")


async def test_a_cancelled_or_late_call_is_killed_and_the_next_works(desk):
    await desk.add("unruly.py", UNRULY)
    call = asyncio.create_task(desk.call("spin"))
    await until(Path("pids").exists)
    call.cancel()
    await until(lambda: all(map(gone, Path("pids").read_text().split())))
    second = await desk.call("pid")
    late = await run_tool(replace(desk.toolbox.offered["meet"], timeout=0.05), "{}")
    assert "was stopped" in late.content
    await until(lambda: gone(second))
    third = await desk.call("pid")
    await asyncio.create_task(desk.sources.close())
    await until(lambda: gone(third))


async def test_busy_children_end_when_the_parent_is_killed():
    Path("unruly.py").write_text(UNRULY, "utf-8")
    script = """
import asyncio, pathlib
from toolglass.tools.sources.loader import Sources
from toolglass.tools.toolbox import Toolbox
async def main():
    await Sources(box := Toolbox(), print).add_file(pathlib.Path("unruly.py"))
    await box.offered["spin"].run({})
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        try:
            await until(Path("pids").exists)
        finally:
            parent.kill()
        await until(lambda: all(map(gone, Path("pids").read_text().split())))


async def test_a_broken_save_keeps_the_last_good_version_runnable(desk):
    await desk.add("mine.py", "import os\ndef one(): return 1\ndef crash(): os._exit(1)")
    note = await desk.save("mine.py", "def one():\n    return (")
    assert note.startswith("mine.py, line 2: SyntaxError")
    assert "error" in await desk.call("crash")
    assert await desk.call("one") == 1
    assert await desk.save("mine.py", "def one(): return 11") == "reloaded mine.py: 1 tool"
    assert await desk.call("one") == 11
    assert "crash" not in desk.toolbox.offered


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.py", "x = 1\nimport sibling", "a.py, line 2: sibling.py, line 1: ZeroDivisionError"),
        ("a.py", "class A: ...\ndef f(a: A): ...", "line 2: the parameters of f"),
        ("a.py", "x = 1", "has no tools"),
        ("a.json", '[\n{"name": }]', "line 2"),
        ("a.yaml", "", "not a tools file"),
    ],
)
async def test_a_bad_file_is_refused_with_its_line(desk, name, text, words):
    Path("sibling.py").write_text("1 / 0")
    with pytest.raises(InputError, match=words):
        await desk.add(name, text)
    assert len(desk.toolbox.offered) == 2


async def test_a_file_that_never_loads_is_refused(desk, monkeypatch):
    monkeypatch.setattr(limits, "SOURCE_SECONDS", 0.05)
    with pytest.raises(InputError, match="did not load"):
        await desk.add("a.py", "while True: pass")


async def test_json_files_reload_and_may_not_share_a_name(desk):
    await desk.add("a.json", '{"name": "find", "result": {"n": 1}}')
    assert await desk.call("find") == {"n": 1}
    with pytest.raises(InputError, match=r"a\.json and b\.json both have a tool named find"):
        await desk.add("b.json", '{"name": "find"}')
    assert await desk.save("a.json", '{"name": "find", "result": {"n": 22}}') == "reloaded a.json: 1 tool"
    Path("a.json").unlink()
    assert "Cannot read" in await desk.notes.get()
    assert await desk.call("find") == {"n": 22}


async def round_trip(desk):
    mine = {name: tool for name, tool in desk.toolbox.offered.items() if tool.source == "MCP demo"}
    assert len(mine) == 8
    assert all(tool.asks and tool.read_only == (name == "add") for name, tool in mine.items())
    assert await desk.call("add", a=1, b=2) == {"content": "a sum", "structuredContent": {"sum": 3}}
    assert await desk.call("fail") == {"error": "坏了"}
    assert "not today" in (await desk.call("refuse"))["error"]
    assert "image left out" in await desk.call("picture")
    assert await desk.call("grow") == "grew"
    await until(lambda: "grown" in desk.toolbox.offered)
    assert "went away" in (await desk.call("die"))["error"]


async def test_mcp_over_stdio_survives_its_server_dying(desk, capfd, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "secret")
    await asyncio.create_task(desk.sources.add_mcp(f"GIVEN='a b' {shlex.join(SERVER)}"))
    await round_trip(desk)
    environment = await desk.call("environment")
    assert environment["GIVEN"] == "a b"
    assert "DEEPSEEK_API_KEY" not in environment
    await desk.sources.close()
    assert gone(environment["pid"])
    assert capfd.readouterr() == ("", "")


async def test_mcp_over_http_reports_its_server_dying(desk):
    with subprocess.Popen([*SERVER, "http"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            await desk.sources.add_mcp(f"http://127.0.0.1:{int(server.stdout.readline())}/mcp")
            await round_trip(desk)
            assert "is gone" in (await desk.call("add", a=1, b=2))["error"]
        finally:
            server.kill()


async def test_an_mcp_server_that_cannot_start_says_why(desk, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        cases = {
            "no-such-program --token secret": "No such file" if os.name == "posix" else "no-such-program: ",
            shlex.join([sys.executable, "-c", "raise SystemExit('set MY_TOKEN')"]): "set MY_TOKEN",
            f"http://127.0.0.1:{unused.getsockname()[1]}/mcp?key=secret": "connection",
            "python 'x": "quotes",
            " ": "empty",
        }
        for target, words in cases.items():
            with pytest.raises(InputError, match=words) as caught:
                await desk.sources.add_mcp(target)
            assert "secret" not in str(caught.value)
    monkeypatch.setattr(limits, "SOURCE_SECONDS", 0.1)
    with pytest.raises(InputError, match="no answer"):
        await desk.sources.add_mcp(shlex.join([sys.executable, "-c", "import sys; sys.stdin.read()"]))


async def test_closing_ends_an_mcp_server_that_is_still_starting(desk):
    script = "import os, sys; open('d', 'w').write(str(os.getpid())); os.rename('d', 'pid'); sys.stdin.read()"
    adding = asyncio.create_task(desk.sources.add_mcp(shlex.join([sys.executable, "-c", script])))
    await until(Path("pid").exists)
    await desk.sources.close()
    assert gone(Path("pid").read_text())
    with pytest.raises(InputError, match="stopped"):
        await adding


async def test_a_missing_mcp_extra_says_how_to_install_it(desk, monkeypatch):
    monkeypatch.delitem(sys.modules, "toolglass.tools.sources.mcp_server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(InputError, match="pip install"):
        await desk.sources.add_mcp("python server.py")
