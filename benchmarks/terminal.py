"""Running toolglass in a pseudo-terminal, and timing what it writes there. Linux only."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
from itertools import cycle
from pathlib import Path
from time import clock_gettime, perf_counter

TIMEOUT = 120.0


class Terminal:
    def __init__(self, command: list[str], env: dict[str, str], folder: Path) -> None:
        self.fd, tty = os.openpty()
        self.resize(160, 48)
        self._output = b""
        self._letters = cycle(map(chr, range(0x410, 0x450)))  # Cyrillic, which nothing else on screen uses
        self.started = perf_counter()
        env = env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=tty, stdout=tty, stderr=tty, env=env, cwd=folder
        )
        os.close(tty)

    def __enter__(self) -> "Terminal":
        self.wait_for("\x1b[?2004h")  # bracketed paste is switched on once keys are being read
        self.echo()
        self.ready = perf_counter() - self.started
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.fd)

    def resize(self, columns: int, rows: int) -> None:
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def send(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def read(self, seconds: float, until: str | None = None) -> bool:
        end = perf_counter() + seconds
        while (until is None or until.encode() not in self._output) and (left := end - perf_counter()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                self._output = self._output[-2_000_000:] + os.read(self.fd, 1 << 16)
        return until is not None and until.encode() in self._output

    def wait_for(self, text: str) -> None:
        if not self.read(TIMEOUT, text):
            drawn = re.sub(r"\x1b\[[\d;?]*\w", "", self._output.decode(errors="replace")).split()
            raise TimeoutError(f"{text!r} never appeared in: {' '.join(drawn)[-3000:]}")

    def timed(self, keys: str, text: str) -> float:
        """Seconds from typing `keys` until `text` is drawn."""
        self._output, start = b"", perf_counter()
        self.send(keys)
        self.wait_for(text)
        return perf_counter() - start

    def echo(self) -> float:
        """Seconds until a typed letter is drawn. It is erased again."""
        letter, start = next(self._letters), perf_counter()
        self._output = self._output.replace(letter.encode(), b"")
        self.send(letter)
        self.wait_for(letter)
        seconds = perf_counter() - start
        self.send("\x7f")
        return seconds

    def cpu_seconds(self) -> float:
        """With that of the threads and the children that have ended."""
        clock = (~self.process.pid << 3) | 2  # what clock_getcpuclockid gives, which Python does not offer
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return clock_gettime(clock) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def rest(self) -> None:
        """Read until the program has stopped working."""
        before, end = -1.0, perf_counter() + TIMEOUT
        while (now := self.cpu_seconds()) - before > 0.002 and perf_counter() < end:
            before = now
            self.read(0.1)
