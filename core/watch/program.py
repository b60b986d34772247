"""The watched program: its environment, starting it, and its output."""

import asyncio
import codecs
import json
import os
import re
import shutil
import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.processes import GRACE_SECONDS, supervised, terminate_tree
from ...tools.sources.interpreter import choose_python
from ..config.directory import SENDABLE_KEY
from ..protocols import PROTOCOLS
from ..vendors.vendor import shipped
from .routing import PLACEHOLDER, VARIABLES, Router

HOOK = Path(__file__).with_name("hook")
MOST_LINES = 5000
LONGEST_LINE = 10_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def environment(relay: str, router: Router, model: str, offline: bool = False) -> dict[str, str]:
    """The user's own, with what routes a program to the relay. `model` is for a script that reads LLM_MODEL."""
    env, dotenv = dict(router.environ), router.dotenv
    unset = []
    for variable in VARIABLES.values():
        given = bool(env.get(variable.name))
        if router.needs_no_key or given or variable.usual or variable.name in dotenv:
            env[variable.name] = f"{relay}/{variable.name}{variable.suffix}"
            if not (given or router.needs_no_key):
                unset.append(variable.name)
    if router.needs_no_key:
        keys = [variable.key for variable in VARIABLES.values()] + [k for v in shipped().values() for k in v.keys]
        usual = dict.fromkeys(keys, PLACEHOLDER) | {"LLM_MODEL": model}
        env |= {name: value for name, value in usual.items() if not env.get(name) and name not in dotenv}
        # A tutorial's "your key here" cannot go in a header, and the program's SDK would stop at it.
        env |= {name: PLACEHOLDER for name in keys if not SENDABLE_KEY.fullmatch(env.get(name) or dotenv[name])}
    if any(name.lower() in ("http_proxy", "all_proxy") for name in env):  # a proxy cannot reach our loopback
        for name in [name for name in ("no_proxy", "NO_PROXY") if env.get(name)] or ["no_proxy"]:
            if env.get(name) != "*":
                env[name] = ",".join(filter(None, (env.get(name), urlsplit(relay).netloc)))
    paths = [protocol.path for protocol in PROTOCOLS.values()]
    for_hook = {"relay": relay, "paths": paths, "unset": unset, "folder": str(Path.cwd())}
    for_hook["unwatchable"] = tr("watch.unwatchable", name="{name}")
    for_hook["odd_key"] = tr("watch.odd-key")
    for_exported_script = {"needs_no_key": router.needs_no_key, "offline": offline}
    env["TOOLGLASS_WATCH"] = json.dumps(for_hook | for_exported_script)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(HOOK), env.get("PYTHONPATH"))))
    return env


class Program:
    def __init__(self, command: Sequence[str], python: str | None = None) -> None:
        """A bare `.py` file gets the Python that tools get: `python`, else the project's, else our own."""
        found, script = shutil.which(command[0]), Path(command[0])
        if script.suffix.lower() == ".py" and os.path.isfile(script) and (not found or sys.platform == "win32"):  # noqa: PTH113 (Path's own raises for a name that is too long)
            self._command = [str(choose_python(python, script.resolve().parent).program), *command]
        elif found:
            self._command = [found, *command[1:]]
        else:
            raise InputError("watch.no-program", name=command[0])
        self.name = " ".join(command)
        self.output: deque[str] = deque([""], MOST_LINES)
        """Its stdout and stderr, by line. The last has no newline yet."""
        self.status: int | None = None
        self._process: asyncio.subprocess.Process | None = None

    async def run(self, env: Mapping[str, str], changed: Callable[[], None] | None = None) -> int:
        """With `changed`, its output is kept and its input is `send`'s. Otherwise it has our stdin and stdout."""
        piped = asyncio.subprocess.PIPE if changed else None
        self._process = process = await asyncio.create_subprocess_exec(
            *supervised(self._command),
            env={"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", **env} if changed else env,
            stdin=piped,
            stdout=piped,
            stderr=asyncio.subprocess.STDOUT if changed else None,
            start_new_session=bool(changed) or not sys.stdin.isatty(),  # at a terminal it must stay in the foreground
        )
        if changed and process.stdout:
            decoder = codecs.getincrementaldecoder("utf-8")("replace")
            while data := await process.stdout.read(65536):
                self._add(decoder.decode(data))
                changed()
                await asyncio.sleep(0)
        status = await process.wait()
        self.status = status if status >= 0 else 128 - status
        return self.status

    def send(self, line: str) -> None:
        stdin = self._process.stdin if self._process else None
        if stdin is None or self.status is not None or stdin.is_closing():
            raise InputError("watch.takes-no-input")
        stdin.write(line.encode(errors="replace") + b"\n")
        self._add(line + "\n")  # as a terminal would echo it

    def close_input(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def interrupt(self) -> None:
        if self._process and self._process.returncode is None:
            terminate_tree(self._process)

    async def end(self) -> None:
        self.interrupt()
        if self._process:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), GRACE_SECONDS + 1)

    def _add(self, text: str) -> None:
        *whole, rest = (self.output.pop() + text).split("\n")
        for line in whole:  # a progress bar draws over itself after a carriage return
            self.output.append(_COLOUR.sub("", line).rstrip("\r").rpartition("\r")[2][:LONGEST_LINE])
        self.output.append(rest[-LONGEST_LINE:])
