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


GRACE_SECONDS = 3.0


def guarded(command: list[str]) -> list[str]:
    """The command to run in place of `command`, in a session of its own. Windows has no process groups to guard."""
    return command if sys.platform == "win32" else [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def supervised(command: list[str]) -> list[str]:
    """Like `guarded`, for the user's own program: it is asked to end before it is killed, and its status is kept."""
    return command if sys.platform == "win32" else [*guarded([]), "--gently", *command]


def terminate_tree(process: "asyncio.subprocess.Process") -> None:
    """Ask a `supervised` command to end."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            process.terminate()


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


def _supervise(parent: int, command: list[str]) -> None:
    told_to_end = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches the program too, and is its to handle
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: told_to_end.set())
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    waiter = threading.Thread(target=child.wait)
    waiter.start()
    while waiter.is_alive() and os.getppid() == parent and not told_to_end.is_set():
        waiter.join(0.1)
    own_group = os.getpgid(0) == os.getpid()
    if own_group:
        os.killpg(0, signal.SIGTERM)  # also whatever the program left running
    child.terminate()
    waiter.join(GRACE_SECONDS)
    if waiter.is_alive() and own_group:
        os.killpg(0, signal.SIGKILL)
    child.kill()
    waiter.join()
    sys.exit(child.returncode if child.returncode >= 0 else 128 - child.returncode)


if __name__ == "__main__":
    if sys.argv[2] == "--gently":
        _supervise(int(sys.argv[1]), sys.argv[3:])
    else:
        _guard(int(sys.argv[1]), sys.argv[2:])
