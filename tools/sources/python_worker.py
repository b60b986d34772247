"""The child process in which a user's Python file runs. It speaks JSON Lines on what were its stdin and stdout.

{"path", "text"}                 ->  {"id": 0, "tools", "imports"}  or  {"id": 0, "error"}
{"id", "name", "arguments"}      ->  {"id", "result": JSON text}    or  {"id", "error"}
"""

import asyncio
import inspect
import json
import os
import queue
import sys
import threading
import traceback
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic_core import to_json

from ...base import limits
from ...base.catalogue import phrase
from ...base.jsontext import Json, encode, loads
from .python_functions import Function, public_functions
from .python_imports import own_imports

_ERROR_LENGTH = 2000


class Worker:
    def __init__(self) -> None:
        # The pipes move aside, so that print() goes nowhere and input() meets the end of its file.
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        for standard in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), standard)
        self._functions: dict[str, Function] = {}
        self._writing, self._main_busy = threading.Lock(), threading.Lock()
        self._for_main: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._loop = asyncio.new_event_loop()

    def serve(self) -> None:
        """Calls run on the thread that loaded the file, which sqlite3 insists on, unless they overlap."""
        first = json.loads(self._requests.readline())
        self._reply({"id": 0} | self._load(Path(first["path"]), first["text"]))
        for job in (self._read, self._loop.run_forever):
            threading.Thread(target=job, daemon=True).start()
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
            self._replies.write(encode(reply) + b"\n")
            self._replies.flush()

    def _load(self, path: Path, text: str) -> Json:
        taken = path.stem in sys.modules or path.stem in sys.stdlib_module_names
        module = ModuleType(f"user_{path.stem}" if taken else path.stem)
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        sys.path.insert(0, str(path.parent))
        sys.argv = [str(path)]
        ours = set(sys.modules)
        try:
            exec(compile(text, path, "exec"), vars(module))
            functions = public_functions(module)
        except BaseException as error:
            return {"error": f"{_where(error, path)}{_describe(error)}"}
        for name, function in functions.items():
            try:
                self._functions[name] = Function(name, function)
                encode(self._functions[name].definition)
            except Exception as error:
                reason = str(error).partition("\n")[0].partition(". ")[0][:200]
                line = inspect.unwrap(function).__code__.co_firstlineno
                return {"error": phrase("tools.no-schema", line=line, name=name, why=reason)}
        return {
            "tools": [function.definition for function in self._functions.values()],
            "imports": [str(file) for file in own_imports(path, sys.modules.keys() - ours)],
        }

    def _call(self, request: Json) -> Json:
        reply = {"id": request["id"]}
        try:
            result = self._functions[request["name"]](request["arguments"])
            if inspect.isawaitable(result):
                result, raised = asyncio.run_coroutine_threadsafe(_outcome(result), self._loop).result()
                if raised:
                    raise result
            data = _serialise(result)
        except BaseException as error:
            return reply | {"error": _describe(error)}
        if len(data) > limits.RESULT_BYTES:
            return reply | {"error": limits.RESULT_TOO_LARGE}
        return reply | {"result": data.decode()}


def _serialise(result: object) -> bytes:
    """Many tools end in `return json.dumps(...)`. That is JSON already, and is not wrapped in a string again."""
    with suppress(ValueError):
        if isinstance(result, str) and isinstance(loads(result), dict | list):
            return result.encode()
    return to_json(result, fallback=str, inf_nan_mode="strings")


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, bool]:
    """The result or the exception, and which it is. A SystemExit left to rise would stop the loop."""
    try:
        return await awaitable, False
    except BaseException as error:
        return error, True


def _describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"SystemExit: the code called sys.exit({error.code!r})"[:_ERROR_LENGTH]
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"[:_ERROR_LENGTH]


def _where(error: BaseException, path: Path) -> str:
    """The last line that ran in the user's file, then the last in a file beside it."""
    steps = [(step.filename, step.lineno) for step in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        steps.append((error.filename or "", error.lineno))
    lines = {Path(file): line for file, line in steps if Path(file).parent == path.parent}
    return "".join(f"line {line}: " if file == path else f"{file.name}, line {line}: " for file, line in lines.items())


if __name__ == "__main__":
    Worker().serve()
