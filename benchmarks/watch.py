"""`toolglass watch`: what it adds beside a bare aiohttp relay, and the screen under a crowd. Linux only.

Exits 1 if key echo or memory misses its target.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.client import HTTPConnection
from multiprocessing import Pipe, Process
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from terminal import Terminal

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import ModelServer, says

TOOLGLASS = str(Path(sys.executable).with_name("toolglass"))
CROWD, REQUESTS, TURNS = 32, 10_000, 8
MOST_ECHO_MS, MOST_MB = 100, 300
BARE_RELAY = """
import asyncio, os, socket, aiohttp
from aiohttp import web
async def main():
    jar, patience = aiohttp.DummyCookieJar(), aiohttp.ClientTimeout()
    session = aiohttp.ClientSession(auto_decompress=False, cookie_jar=jar, timeout=patience)
    async def relay(request):
        async with session.post(os.environ["LLM_BASE_URL"] + request.path, data=await request.read()) as reply:
            await (response := web.StreamResponse()).prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
        return response
    await (runner := web.ServerRunner(web.Server(relay, access_log=None))).setup()
    await web.SockSite(runner, listener := socket.create_server(("127.0.0.1", 0))).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""


def serve(pipe) -> None:
    server, reply = ModelServer(), says(*["word "] * 20)
    reply.chunks = ["".join(reply.chunks[at : at + 8]) for at in range(0, len(reply.chunks), 8)]
    server.otherwise = lambda request: server.received.clear() or reply
    pipe.send(server.url)
    time.sleep(3600)


def talk(url: str, pause: float = 0.0) -> list[float]:
    """One conversation; the milliseconds that each request took."""
    address, messages, times = urlsplit(url), [], []
    connection = HTTPConnection(address.netloc, timeout=120)
    for _ in range(TURNS):
        messages.append({"role": "user", "content": random.randbytes(100).hex(" ", 3)})
        body, start = json.dumps({"model": "m", "stream": True, "messages": messages}), time.perf_counter()
        connection.request("POST", f"{address.path}/chat/completions", body.encode())
        assert connection.getresponse().read().endswith(b"[DONE]\n\n")
        times.append((time.perf_counter() - start) * 1000)
        messages.append({"role": "assistant", "content": "word " * 20})
        time.sleep(pause)
    connection.close()
    return times


def crowd(url: str) -> None:
    with ThreadPoolExecutor(CROWD) as pool:
        list(pool.map(talk, [url] * (REQUESTS // TURNS)))


def added_time(env: dict[str, str]) -> None:
    commands = {"a bare aiohttp relay": [sys.executable, "-c", BARE_RELAY], "watch": [TOOLGLASS, "watch", "--headless"]}
    relays = {
        name: subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        for name, command in commands.items()
    }
    urls = {"direct": env["LLM_BASE_URL"]} | {name: relay.stdout.readline().strip() for name, relay in relays.items()}
    times = {name: [] for name in urls}
    for _ in range(20):
        for name, url in urls.items():
            times[name] += talk(url, 0.02)
    for name, relay in relays.items():
        relay.terminate()
        relay.wait()
        print(f"added to a short request by {name}: {median(times[name]) - median(times['direct']):.2f} ms")


def on_screen(env: dict[str, str], folder: Path) -> bool:
    script = "import os, time; open('url', 'w').write(os.environ['LLM_BASE_URL']); time.sleep(3600)"
    with Terminal([TOOLGLASS, "watch", "--", sys.executable, "-c", script], env, folder) as terminal:
        while not ((folder / "url").exists() and (url := (folder / "url").read_text())):
            terminal.read(0.1)
        with ProcessPoolExecutor(1) as pool:
            start, running, echoes = time.perf_counter(), pool.submit(crowd, url), []
            while not running.done():
                echoes.append(terminal.echo() * 1000)
                terminal.read(0.05)
            running.result()
        seconds = time.perf_counter() - start
        terminal.read(5)
        status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    echo, megabytes = quantiles(echoes, n=20)[-1], int(status.split("VmHWM:")[1].split()[0]) / 1024
    print(f"{REQUESTS:,} requests, {CROWD} conversations at once, on screen: {seconds:.0f} s")
    print(f"key echo, p95: {echo:.0f} ms (at most {MOST_ECHO_MS}); peak memory: {megabytes:.0f} MB (at most {MOST_MB})")
    return echo <= MOST_ECHO_MS and megabytes <= MOST_MB


if __name__ == "__main__":
    ours, theirs = Pipe()
    Process(target=serve, args=(theirs,), daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "TOOLGLASS_HOME": home, "LLM_BASE_URL": ours.recv(), "LLM_MODEL": "m"}
        added_time(env)
        sys.exit(0 if on_screen(env, Path(home)) else 1)
