"""Runs a command so that it, and whatever it starts, ends when toolglass does, even if toolglass is killed.

A busy or hung child never notices that its input has closed, so this small process watches on its behalf.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import asyncio


def guarded(command: list[str]) -> list[str]:
    """The command to run in place of `command`, in a session of its own. Windows has no process groups to guard."""
    return command if sys.platform == "win32" else [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def kill_tree(process: "asyncio.subprocess.Process") -> None:
    """End a child that was started in a session of its own, with whatever it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _guard(parent: int, command: list[str]) -> None:
    try:
        waiter = threading.Thread(target=subprocess.Popen(command).wait)
        waiter.start()
        while waiter.is_alive() and os.getppid() == parent:
            waiter.join(0.2)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _guard(int(sys.argv[1]), sys.argv[2:])
