"""A scripted model server on loopback, and the small helpers that go with it."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from toolglass.core.bench.context import BenchContext
from toolglass.core.chat.session import Session
from toolglass.core.config.config import Config

ROOT = Path(__file__).resolve().parent.parent
KEY = "sk-test-0123456789abcdef"
SHARED = ROOT.parent / "shared"
PATIENCE = 90 if sys.platform == "win32" else 20  # seconds; under Wine, a child process is slow to start
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared material is not beside this checkout")


@dataclass
class Canned:
    """A response. Each of `chunks` is text or bytes to send, a number of seconds to wait, or an Event to wait for."""

    chunks: object
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})


@dataclass
class Received:
    path: str
    headers: dict
    content: bytes
    port: int

    @property
    def body(self):
        return json.loads(self.content)


def event(delta, finish=None):
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"


def says(*pieces):
    return Canned([*(event({"content": piece}) for piece in pieces), event({}, "stop"), "data: [DONE]\n\n"])


def calls(*wanted, **fields):
    """A reply that makes each (name, arguments) call, with ids call_0, call_1 and so on."""
    fragments = [
        {
            "index": at,
            "id": f"call_{at}",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for at, (name, a) in enumerate(wanted)
    ]
    return Canned(
        [event(fields), *(event({"tool_calls": [f]}) for f in fragments), event({}, "tool_calls"), "data: [DONE]\n\n"]
    )


def answers(body, status=200, **headers):
    return Canned([json.dumps(body)], status, {"content-type": "application/json"} | headers)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(
            self.path, {name.lower(): value for name, value in self.headers.items()}, content, self.client_address[1]
        )
        self.server.received.append(request)
        reply = self.server.script.pop(0) if self.server.script else self.server.otherwise(request)
        self.send_response_only(reply.status)
        for name, value in (reply.headers | {"transfer-encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in reply.chunks:
            if isinstance(chunk, threading.Event):
                chunk.wait(30)
            elif isinstance(chunk, float):
                time.sleep(chunk)
            elif data := chunk.encode() if isinstance(chunk, str) else chunk:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST


class ModelServer(ThreadingHTTPServer):
    """Answers from `script`, in order, and then from `otherwise(request)`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.received = [], []
        self.otherwise = lambda request: says("Done.")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""

    def stop(self):
        self.shutdown()
        self.server_close()


def new_session(supervisor=None, **flags):
    config = Config()
    return Session(config, config.settings(flags), supervisor)


async def until(condition, seconds=PATIENCE):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.005)


def has_mode(path, mode):
    """Windows has no modes: there, a file is as private as the folder that holds it."""
    return sys.platform == "win32" or path.stat().st_mode & 0o777 == mode


def gone(pid):
    """Whether a process has ended."""
    if sys.platform == "win32":
        import _winapi

        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
        except OSError:
            return True
        ended = _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_OBJECT_0
        _winapi.CloseHandle(process)
        return ended
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state[:1] in ("", "Z")


def change(session, **values):
    session.configure(replace(session.settings, **values))


def edit_tool(session, key, **fields):
    session.edit_tool(key, replace(session.toolbox.tools[key], **fields))


def bench_context(session):
    setup = session.setup
    return BenchContext(
        setup.config, session.client, setup.settings, setup.toolbox, session.supervisor, setup.python, setup.sources
    )
