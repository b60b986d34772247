"""The real xllamacpp needs a model of 2 GB, so all but the last tests give the child a stand-in for it."""

import asyncio
import hashlib
import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from support import gone
from toolglass.base.errors import InputError
from toolglass.core.chat.approvals import Supervisor
from toolglass.core.vendors import local
from toolglass.core.vendors.vendor import shipped

STAND_IN = """
import json, os, sys, threading, time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

def CommonParams():
    return SimpleNamespace(model=SimpleNamespace())

def Server(params):
    print("noise"), print("noise", file=sys.stderr)
    content = open(params.model.path, "rb").read(20)
    open("started", "a").write(f"{os.getpid()}\\n")
    if b"broken" in content:
        sys.exit("llama_model_load: error loading model: tensor data is not within the file bounds")
    time.sleep(60 * (b"slow" in content))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            facts = {"pid": os.getpid(), "keys": params.api_keys, "file": params.model.path}
            self.wfile.write(json.dumps(facts | {"visible": str([sys.orig_argv, os.environ])}).encode())

    server = HTTPServer((*params.hostnames, params.port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return SimpleNamespace(listening_address=f"http://127.0.0.1:{server.server_port}")
"""
LOCAL = shipped()["local"]
WEIGHTS = b"GGUF" + bytes(100_000)


class User(Supervisor):
    def __init__(self, approve=False):
        super().__init__(approve)
        self.asked, self.steps = [], []

    async def allow_download(self, what):
        self.asked.append(what)
        return await super().allow_download(what)

    def progress(self, what, done, total):
        self.steps.append((done, total, threading.current_thread()))


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_HEAD(self):
        self.server.paths.append(self.path)
        found = self.path == "/me/tiny/resolve/main/tiny.gguf"
        self.send_response(200 if found else 404)
        facts = {"etag": hashlib.sha256(WEIGHTS).hexdigest(), "content-length": len(WEIGHTS)}
        for name, value in (
            {"x-repo-commit": "a" * 40} | (facts if found else {"x-error-code": "EntryNotFound"})
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        return found

    def do_GET(self):
        if self.do_HEAD():
            self.wfile.write(WEIGHTS[:50])
            self.server.sending.set()
            if self.server.finishes:
                self.wfile.write(WEIGHTS[50:])
            else:
                self.rfile.read(1)  # until the client hangs up


@pytest.fixture
def hub(monkeypatch, tmp_path):
    running = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    running.paths, running.sending, running.finishes = [], threading.Event(), True
    threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{running.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    if sys.platform == "win32":  # Windows makes no link without a privilege; Wine says that it has, and makes none
        monkeypatch.setenv("HF_HUB_DISABLE_SYMLINKS", "1")
    yield running
    running.shutdown()
    running.server_close()


@pytest.fixture
async def models(monkeypatch, tmp_path):
    (tmp_path / "xllamacpp.py").write_text(STAND_IN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for name in ("a", "b", "slow", "broken"):
        Path(f"{name}.gguf").write_text(f"GGUF {name}")
    yield (server := local.LocalServer())
    await server.close()


def listening(url):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def started():
    return Path("started").read_text().split() if Path("started").exists() else []


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_one_quiet_server_is_shared_and_ends_on_close(models, capfd):
    first, second = await asyncio.gather(*(models.serve(LOCAL, "a.gguf", User()) for _ in range(2)))
    child = httpx.get(first.url).json()
    assert (first, len(started())) == (second, 1)
    assert child["keys"] == [first.key]
    assert len(first.key) >= 32
    assert first.key not in child["visible"]
    await models.close()
    assert gone(child["pid"])
    assert capfd.readouterr() == ("", "")


async def test_it_starts_again_for_another_model_and_after_a_crash(models):
    a, b = [await models.serve(LOCAL, name, User()) for name in ("a.gguf", "b.gguf")]
    assert [gone(pid) for pid in started()] == [True, False]
    assert a.key != b.key
    os.kill(int(started()[1]), getattr(signal, "SIGKILL", signal.SIGTERM))
    await until(lambda: not models._worker.alive)
    assert listening((await models.serve(LOCAL, "b.gguf", User())).url)


async def test_cancelling_the_start_ends_the_child(models):
    starting = asyncio.create_task(models.serve(LOCAL, "slow.gguf", User()))
    await until(started)
    starting.cancel()
    await asyncio.wait([starting])
    assert starting.cancelled()
    assert gone(started()[0])


async def test_the_child_ends_when_toolglass_is_killed(models):
    code = "from toolglass.cli.main import main; main()"
    parent = subprocess.Popen([sys.executable, "-c", code, "ask", "hi", "--vendor", "local", "--model", "slow.gguf"])
    await until(started)
    parent.kill()
    parent.wait()
    await until(lambda: gone(started()[0]))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("absent.gguf", "no model file"),
        ("Qwen/Qwen3-1.7B-GGUF", "owner/repo/file.gguf"),
        ("me/tiny/../../x.gguf", "no model file"),
        ("~nobody-at-all/" + "x" * 5000, "no model file"),
        ("xllamacpp.py", "not a GGUF"),
        ("broken.gguf", "not within the file bounds"),
    ],
    ids=lambda text: text[:20],
)
async def test_a_bad_model_is_explained(models, model, words):
    with pytest.raises(InputError, match=words):
        await models.serve(LOCAL, model, User())


async def test_a_missing_extra_is_named_before_any_download(models, hub, monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="local extra"):
        await models.serve(LOCAL, LOCAL.model, User(approve=True))
    assert hub.paths == []


async def test_the_hub_hears_nothing_without_consent(models, hub):
    with pytest.raises(InputError, match="--yes"):
        await models.serve(LOCAL, LOCAL.model, user := User())
    assert (hub.paths, "1.8 GB" in user.asked[0]) == ([], True)


async def test_a_model_is_downloaded_once(models, hub):
    vendor = await models.serve(LOCAL, "me/tiny/tiny.gguf", user := User(approve=True))
    assert Path(httpx.get(vendor.url).json()["file"]).read_bytes() == WEIGHTS
    here = threading.current_thread()
    assert (user.steps[0], user.steps[-1]) == ((0, len(WEIGHTS), here), (len(WEIGHTS), len(WEIGHTS), here))
    await models.close()
    hub.paths.clear()
    await models.serve(LOCAL, "me/tiny/tiny.gguf", user)
    assert (hub.paths, len(user.asked)) == ([], 1)


async def test_a_failed_download_is_explained(models, hub):
    with pytest.raises(InputError, match="no such public file"):
        await models.serve(LOCAL, "me/tiny/other.gguf", User(approve=True))


async def test_a_cancelled_download_leaves_no_partial_file(models, hub, tmp_path):
    hub.finishes = False
    fetching = asyncio.create_task(models.serve(LOCAL, "me/tiny/tiny.gguf", User(approve=True)))
    await until(hub.sending.is_set)
    assert list(tmp_path.rglob("*.incomplete"))
    fetching.cancel()
    await asyncio.wait([fetching])
    assert not list(tmp_path.rglob("*.incomplete"))


@pytest.mark.real_model
async def test_a_real_model_completes_a_round_trip_behind_its_key(chat):
    session = chat(vendor="local", model=os.environ.get("REAL_GGUF") or pytest.skip("REAL_GGUF is not set"))
    assert await session.send("Use the calculate tool to work out 1234 * 5678.")
    assert "7006652" in session.conversation.runs[0].ended.result
    assert session.conversation.messages[-1]["role"] == "assistant"
    url = session.conversation.exchanges[0].record.url
    assert httpx.post(url, json={}).status_code == 401
    await session.close()
    assert not listening(url)
