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
    """The command to run in place of `command`, in a session of its own."""
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def supervised(command: list[str]) -> list[str]:
    """Like `guarded`, for the user's own program: its status is kept, and (not on Windows) it is asked to end."""
    return guarded(["--gently", *command])


def terminate_tree(process: "asyncio.subprocess.Process") -> None:
    """Ask a `supervised` command to end."""
    with suppress(OSError):
        process.terminate()


def kill_tree(process: "asyncio.subprocess.Process") -> None:
    """End a `guarded` child, with whatever it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


if sys.platform == "win32":

    def _guard(parent: int, command: list[str]) -> None:
        """Windows has no process groups. It has jobs, whose members all end when the last handle to one is closed."""
        import ctypes
        import shutil
        from ctypes import wintypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
        job, this_process = wintypes.HANDLE(kernel.CreateJobObjectW(None, None)), wintypes.HANDLE(-1)
        limits = (wintypes.DWORD * (36 if sys.maxsize > 2**32 else 28))()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = 0x2000  # LimitFlags: JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, this_process)  # what we start joins it too
        toolglass = wintypes.HANDLE(kernel.OpenProcess(0x100000, False, parent))  # SYNCHRONIZE
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches the program too, and is its to handle
        program = shutil.which(command[0]) or command[0]  # `npx` is npx.cmd
        try:
            child = subprocess.Popen([program, *command[1:]], stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr)
        except OSError as error:
            sys.exit(f"{command[0]}: {error.strerror}")
        waiter = threading.Thread(target=child.wait, daemon=True)
        waiter.start()
        while waiter.is_alive() and kernel.WaitForSingleObject(toolglass, 0) == 0x102:  # WAIT_TIMEOUT: it still runs
            waiter.join(0.2)
        sys.exit(1 if child.returncode is None else ctypes.c_int(child.returncode).value)

    _supervise = _guard

else:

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
