"""The worker speaks JSON Lines on what were its stdin and stdout.

{"path", "text", "drafts", "module", "root", "name", "limits"}
                             ->  {"id": 0, "tools", "imports", "stopped"}
{"id", "name", "arguments"}  ->  any {"id", "printed"}, then {"id", "result": JSON text}

Either may end in {"id", "error"} instead.
"""

from __future__ import annotations

import asyncio
import inspect
import json
import os
import queue
import sys
import threading
import traceback
from collections.abc import Awaitable
from pathlib import Path
from typing import Any

from .finding import Finder, NoSuchName, NotInPython
from .frameworks import Failed
from .functions import Found, NoSchema, underlying
from .hints import Json
from .importing import Importer
from .imports import own_imports
from .printing import Printing
from .results import jsonable, serialise
from .stopping import Guard

_ERROR_LENGTH = 2000


class Worker:
    def __init__(self) -> None:
        # The pipes move aside, so that nothing else writes to them and input() meets the end of its file.
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        for standard in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), standard)
        self._tools: dict[str, Found] = {}
        self._writing, self._main_busy = threading.RLock(), threading.Lock()
        self._for_main: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._loop = asyncio.new_event_loop()
        self._first = json.loads(self._requests.readline())
        self._limits = self._first["limits"]
        self._printing = Printing(self._reply, self._limits["printed"])

    def serve(self) -> None:
        """Calls run on the thread that loaded the file, which sqlite3 insists on, unless they overlap."""
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._reply({"id": 0} | self._load(self._first))
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            reply = self._call(self._for_main.get())
            self._main_busy.release()
            self._reply(reply)

    def _read(self) -> None:
        for request in map(json.loads, self._requests):
            if self._main_busy.acquire(blocking=False):
                self._for_main.put(request)
            else:
                threading.Thread(target=lambda own: self._reply(self._call(own)), args=[request], daemon=True).start()
        os._exit(0)

    def _reply(self, reply: Json) -> None:
        with self._writing:
            self._replies.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
            self._replies.flush()

    def _load(self, request: Json) -> Json:
        importer, guard, ours = Importer(request), Guard(), set(sys.modules)
        stopped = None
        try:
            with guard:
                try:
                    importer.run()
                except BaseException:  # a framework may have wrapped the stop in an error of its own
                    if not guard.reason:
                        raise
                if guard.reason:
                    stopped = {"reason": guard.reason, "where": _last_line(guard.stack, importer.path)}
                tools: list[Found] = []
                if importer.module:
                    finder = Finder(importer.module, self._wait)
                    tools = finder.named(request["name"]) if request["name"] else finder.everything()
        except NoSuchName:
            return {"error": "", "no_such_name": True, "stopped": stopped}
        except NotInPython:
            return {"error": "", "not_in_python": True}
        except NoSchema as error:
            return {"error": "", "no_schema": error.values}
        except BaseException as error:
            missing = isinstance(error, ImportError)
            return {"error": _where(error, importer.path) + _describe(error), "missing": missing}
        self._tools = {tool.name: tool for tool in tools}
        imports = own_imports(importer.path, sys.modules.keys() - ours) if importer.path else []
        if importer.path and not request["path"]:
            imports.append(importer.path)
        scope = vars(importer.module) if importer.module else {}
        return {
            "tools": [_told(tool, scope) for tool in tools],
            "imports": [str(file) for file in imports],
            "stopped": stopped,
        }

    def _wait(self, awaitable: Awaitable[Any]) -> Any:
        result, raised = asyncio.run_coroutine_threadsafe(_outcome(awaitable), self._loop).result()
        if raised:
            raise result
        return result

    def _call(self, request: Json) -> Json:
        reply = {"id": request["id"]}
        try:
            with self._printing.during(request["id"]):
                run = self._tools[request["name"]].run
                assert run
                result = run(request["arguments"])
                data = serialise(self._wait(result) if inspect.isawaitable(result) else result)
        except BaseException as error:
            return reply | {"error": _describe(error)}
        if len(data) > self._limits["result"]:
            return reply | {"error": self._limits["too_large"]}
        return reply | {"result": data.decode()}


def _told(tool: Found, scope: Json) -> Json:
    told: Json = jsonable(tool.told)
    if function := underlying(tool.code):
        told["place"] = [function.__code__.co_filename, function.__code__.co_firstlineno]
    at_home = function and function.__module__ == scope["__name__"] and scope.get(tool.name) is tool.code
    return told | {"name": tool.name, "runs": tool.run is not None, "plain": bool(at_home and "schema" in told)}


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, bool]:
    """The result or the exception, and which it is. A SystemExit left to rise would stop the loop."""
    try:
        return await awaitable, False
    except BaseException as error:
        return error, True


def _describe(error: BaseException) -> str:
    if isinstance(error, Failed):
        return str(error)[:_ERROR_LENGTH]
    if isinstance(error, SystemExit):
        return f"SystemExit: the code called sys.exit({error.code!r})"[:_ERROR_LENGTH]
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"[:_ERROR_LENGTH]


def _last_line(stack: list[traceback.FrameSummary], path: Path | None) -> str:
    """Of the script's top level: all above it has been defined."""
    return next((f":{step.lineno}" for step in stack if Path(step.filename) == path), "")


def _where(error: BaseException, path: Path | None) -> str:
    """The last line that ran in the user's file, then the last in a file beside it."""
    steps = [(step.filename, step.lineno) for step in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        steps.append((error.filename or "", error.lineno))
    lines = {Path(file): line for file, line in steps if path and Path(file).parent == path.parent}
    return "".join(f"line {line}: " if file == path else f"{file.name}, line {line}: " for file, line in lines.items())
