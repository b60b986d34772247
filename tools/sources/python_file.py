"""A user's Python file as tools. Its code runs in a child process, which can be killed and started again."""

import asyncio
import hashlib
import itertools
import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...base import limits
from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError, ToolError
from ...base.files import read_text
from ...base.jsontext import Json, encode
from ...base.processes import guarded, kill_tree
from ..tool import PRINTED, Serialised, Tool
from .interpreter import choose_python
from .python_definitions import read_tool
from .python_target import ToolsTarget

WORKER = Path(__file__).with_name("worker") / "start.py"


class _Child:
    """One running worker, and the replies that it owes."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.alive = True
        self._process = process
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._printed: dict[int, list[str]] = {}
        self.ended = asyncio.create_task(self._read())

    async def ask(self, request: Json) -> Json:
        assert self._process.stdin
        if not self.alive:
            return {"error": "The Python process ended before the call began. Call again.", "ended": True}
        number = next(self._ids)
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._waiting[number] = reply
        self._printed[number] = PRINTED.get([])
        try:
            self._process.stdin.write(encode(request | {"id": number}) + b"\n")
            return await reply
        except asyncio.CancelledError:  # a thread cannot be stopped, so the whole process goes
            self.kill("it was stopped, together with another call to the same file that was cancelled or timed out")
            raise
        finally:
            del self._waiting[number], self._printed[number]

    def kill(self, why: str) -> None:
        if self.alive and self._process.returncode is None:
            kill_tree(self._process)
        self.alive = False
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_result({"error": f"The Python process ended: {why}", "ended": True})

    async def _read(self) -> None:
        assert self._process.stdin and self._process.stdout
        try:
            with suppress(ValueError, TypeError):
                async for line in self._process.stdout:
                    message = json.loads(line)
                    if "printed" in message:
                        self._printed.get(message["id"], []).append(message["printed"])
                    elif (reply := self._waiting.get(message["id"])) and not reply.done():
                        reply.set_result(message)
        finally:
            self.kill("the code crashed it or made it exit")
            self._process.stdin.close()
            await self._process.stdout.read()
            await self._process.wait()


class PythonFile:
    """One version of a file. Its text is kept, so it can start again after the file on disk is broken."""

    def __init__(self, target: ToolsTarget, python: str | None, drafts: dict[Path, str] | None = None) -> None:
        """`drafts` stand in for the files at those resolved paths, so that a patch can be tried before it is saved."""
        self.imports: list[Path] = []
        """The user's own files that it imports."""
        self.stopped: Phrase | None = None
        """Says where loading stopped the script, if it did."""
        self._tools: list[Tool] = []
        self._target = target
        self._drafts = drafts or {}
        self._text = self._drafts.get(target.path.resolve()) or read_text(target.path) if target.path else ""
        self._python = choose_python(python, target.path.resolve().parent if target.path else Path.cwd())
        self._children: list[_Child] = []
        self._starting = asyncio.Lock()
        self._calls = 0
        self._retired = False

    async def load(self) -> None:
        loaded = await self._start()
        self._tools = [self._tool(told) for told in loaded["tools"]]
        self.imports = [Path(file) for file in loaded["imports"]]

    def _tool(self, told: Json) -> Tool:
        target = self._target
        tool = read_tool(told, target.source)
        if not told["runs"]:
            return tool
        alone = not (target.name or target.module or self.stopped or "." in target.import_as(self._text)[1])
        run = partial(self._call, told["name"])
        needs_loader = not (told["plain"] and alone and target.source.lower().endswith(".py"))
        return replace(tool, run=run, asks=True, read_only=False, runs_in=self._python.said, needs_loader=needs_loader)

    def tools(self) -> list[Tool]:
        """Their version stands for this text, and for its imports as they are saved now."""
        digest = hashlib.sha256(self._text.encode(errors="replace"))
        for file in self.imports:
            with suppress(OSError):
                digest.update(hashlib.sha256(file.read_bytes()).digest())
        root = str(self._target.import_as(self._text)[0]) if self._target.module else ""
        return [replace(tool, version=digest.hexdigest(), module_root=root) for tool in self._tools]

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
        target, python = self._target, self._python
        try:
            process = await asyncio.create_subprocess_exec(
                *guarded([str(python.program), "-B", str(WORKER)]),  # -B leaves no __pycache__ among the user's files
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                start_new_session=True,
                limit=3 * limits.RESULT_BYTES,
            )
        except OSError:
            raise InputError("project.ended", path=target.source, program=python.program) from None
        child = _Child(process)
        self._children = [*(old for old in self._children if not old.ended.done()), child]
        try:
            async with asyncio.timeout(limits.SOURCE_SECONDS):
                loaded = await child.ask(self._request())
        except TimeoutError:
            raise InputError("tools.slow-file", path=target.source, seconds=limits.SOURCE_SECONDS) from None
        if stop := loaded.get("stopped"):
            place = f"{target.path or target.module}{stop['where']}"
            self.stopped = phrase(
                "project.stopped-model" if stop["reason"] == "model" else "project.stopped-input", place=place
            )
        if not loaded.get("tools") and stop:
            child.kill("the file did not load")
            raise InputError("project.stopped-early", stop=self.stopped)
        if "error" in loaded:
            child.kill("the file did not load")
            raise self._load_error(loaded)
        return loaded

    def _request(self) -> Json:
        target = self._target
        root, module = target.import_as(self._text)
        return {
            "path": str(target.path.resolve()) if target.path else "",
            "text": self._text,
            "drafts": {str(path): text for path, text in self._drafts.items()},
            "root": str(root),
            "module": module,
            "name": target.name,
            "limits": {
                "result": limits.RESULT_BYTES,
                "too_large": limits.RESULT_TOO_LARGE,
                "printed": limits.PRINTED_CHARACTERS,
            },
        }

    def _load_error(self, loaded: Json) -> InputError:
        path, python, error = self._target.source, self._python, loaded["error"]
        if loaded.get("ended"):
            return InputError("project.ended", path=path, program=python.program)
        cause = phrase("base.cause", why=error)
        if loaded.get("missing"):
            return InputError("project.missing", path=path, error=cause, program=python.program, why=python.why)
        if "_API_KEY" in error:  # an SDK's client refuses to be made without one
            return InputError("project.wants-key", path=path, error=cause)
        if fault := loaded.get("no_schema"):
            file, name = Path(fault["file"]), fault["name"]
            place = "" if self._target.path and file == self._target.path.resolve() else f"{file.name}, "
            others = "" if self._target.name else phrase("tools.leave-it-out", name=name, source=path)
            cause = phrase(
                "tools.no-json-type", file=place, line=fault["line"], name=name, why=fault["why"], others=others
            )
        elif loaded.get("not_in_python"):
            cause = phrase("tools.not-in-python", name=self._target.name)
        elif loaded.get("no_such_name"):
            cause = phrase("project.no-such-name", name=self._target.name)
        return InputError("tools.in-file", path=path, error=cause)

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
