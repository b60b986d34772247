"""A user's Python file as tools. Its code runs in a child process, which can be killed and started again."""

import asyncio
import hashlib
import itertools
import json
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...base import limits
from ...base.errors import InputError, ToolError
from ...base.files import read_text
from ...base.jsontext import Json, encode
from ...base.processes import guarded, kill_tree
from ..tool import Serialised, Tool


class _Child:
    """One running `python_worker`, and the replies that it owes."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.alive = True
        self._process = process
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self.ended = asyncio.create_task(self._read())

    async def ask(self, request: Json) -> Json:
        assert self._process.stdin
        if not self.alive:
            return {"error": "The Python process ended before the call began. Call again."}
        number = next(self._ids)
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._waiting[number] = reply
        try:
            self._process.stdin.write(encode(request | {"id": number}) + b"\n")
            return await reply
        except asyncio.CancelledError:  # a thread cannot be stopped, so the whole process goes
            self.kill("it was stopped, together with another call to the same file that was cancelled or timed out")
            raise
        finally:
            del self._waiting[number]

    def kill(self, why: str) -> None:
        if self.alive and self._process.returncode is None:
            kill_tree(self._process)
        self.alive = False
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_result({"error": f"The Python process ended: {why}"})

    async def _read(self) -> None:
        assert self._process.stdin and self._process.stdout
        try:
            with suppress(ValueError):
                async for line in self._process.stdout:
                    message = json.loads(line)
                    if (reply := self._waiting.get(message["id"])) and not reply.done():
                        reply.set_result(message)
        finally:
            self.kill("the code crashed it or made it exit")
            self._process.stdin.close()
            await self._process.stdout.read()
            await self._process.wait()


class PythonFile:
    """One version of a file. Its text is kept, so it can start again after the file on disk is broken."""

    def __init__(self, path: Path) -> None:
        self.imports: list[Path] = []
        """The user's own files that it imports."""
        self._definitions: list[Json] = []
        self._path = path
        self._text = read_text(path)
        self._children: list[_Child] = []
        self._starting = asyncio.Lock()
        self._calls = 0
        self._retired = False

    async def load(self) -> None:
        loaded = await self._start()
        self._definitions = loaded["tools"]
        self.imports = [Path(file) for file in loaded["imports"]]

    def tools(self) -> list[Tool]:
        """Their version stands for this text, and for its imports as they are saved now."""
        digest = hashlib.sha256(self._text.encode(errors="replace"))
        for file in self.imports:
            with suppress(OSError):
                digest.update(hashlib.sha256(file.read_bytes()).digest())
        return [
            Tool(**tool, run=partial(self._call, tool["name"]), asks=True, read_only=False, version=digest.hexdigest())
            for tool in self._definitions
        ]

    def retire(self) -> None:
        """End the process as soon as no call needs it."""
        self._retired = True
        if not self._calls and self._children:
            self._children[-1].kill("the file was reloaded")

    async def close(self) -> None:
        self._retired = True
        for child in self._children:
            child.kill("toolglass is closing")
        if self._children:
            await asyncio.wait([child.ended for child in self._children], timeout=2)

    async def _start(self) -> Json:
        # -P keeps the current folder off the import path; -B leaves no __pycache__ among the user's files.
        process = await asyncio.create_subprocess_exec(
            *guarded([sys.executable, "-P", "-B", "-m", f"{__package__}.python_worker"]),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
            limit=3 * limits.RESULT_BYTES,
        )
        child = _Child(process)
        self._children = [*(old for old in self._children if not old.ended.done()), child]
        try:
            async with asyncio.timeout(limits.SOURCE_SECONDS):
                loaded = await child.ask({"path": str(self._path.resolve()), "text": self._text})
        except TimeoutError:
            raise InputError("tools.slow-file", path=self._path, seconds=limits.SOURCE_SECONDS) from None
        if "error" in loaded:
            child.kill("the file did not load")
            raise InputError("tools.in-file", path=self._path, error=loaded["error"])
        return loaded

    async def _call(self, name: str, arguments: Json) -> object:
        self._calls += 1
        try:
            async with self._starting:
                if not self._children[-1].alive:
                    await self._start()
            reply = await self._children[-1].ask({"name": name, "arguments": arguments})
        except InputError as error:
            raise ToolError(error.phrase.text("en")) from None
        finally:
            self._calls -= 1
            if self._retired:
                self.retire()
        if "error" in reply:
            raise ToolError(reply["error"])
        return Serialised(reply["result"])
