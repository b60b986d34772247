"""How close the bench comes to the ideal time: 2,000 requests, 100 ms each, 32 at a time.

    python benchmarks/bench_throughput.py [--profile]

The whole `toolglass bench` command is timed, from start-up to the printed report. Exit status 1: over 1.3x the ideal.
"""

import asyncio
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

CASES, REPEATS, CONCURRENCY, LATENCY, TARGET = 200, 5, 32, 0.1, 1.3
REQUESTS = 2 * CASES * REPEATS
VARIANTS = '[[variants]]\nname = "old"\n[[variants]]\nname = "new"\ntools.calculate.description = "Do sums."\n'


def response() -> bytes:
    """A call streamed as vendors stream one: its name, its arguments in pieces, the finish reason and the usage."""
    functions = [{"name": "calculate"}, *({"arguments": piece} for piece in ('{"expression', '": "', "1+1", '"}'))]
    choices = [{"delta": {"tool_calls": [{"index": 0, "id": "call_1", "function": f}]}} for f in functions]
    events = [{"choices": [choice]} for choice in (*choices, {"delta": {}, "finish_reason": "tool_calls"})]
    usage = {"choices": [], "usage": {"prompt_tokens": 200, "completion_tokens": 20}}
    body = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, (*events, usage)), "[DONE]")).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)


async def measure(folder: Path) -> bool:
    reply, arrivals = response(), []

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                arrivals.append(time.perf_counter())
                await asyncio.sleep(LATENCY)
                writer.write(reply)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    case = '[[cases]]\nprompt = "Sum {}: 1+1?"\nexpect = "calculate"\narguments.expression = "1+1"\n'
    (folder / "suite.toml").write_text(VARIANTS + "".join(map(case.format, range(CASES))))
    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        env = os.environ | {"LLM_BASE_URL": url, "LLM_MODEL": "mock", "LLM_API_KEY": "", "TOOLGLASS_HOME": str(folder)}
        (folder / "launch.py").write_text("from toolglass.cli.main import main\nmain()")
        profiler = ["-m", "cProfile", "-o", "profile"] * ("--profile" in sys.argv)
        options = f"bench suite.toml --repeats {REPEATS} --concurrency {CONCURRENCY} --min-accuracy 1".split()
        start = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            sys.executable, *profiler, "launch.py", *options, cwd=folder, env=env, stdout=asyncio.subprocess.DEVNULL
        )
        if await process.wait() or len(arrivals) != REQUESTS:
            sys.exit(f"The run failed after {len(arrivals)} requests.")
        seconds = time.perf_counter() - start

    ideal, sending = REQUESTS * LATENCY / CONCURRENCY, arrivals[-1] + LATENCY - arrivals[0]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"ideal           {ideal:.2f} s")
    print(f"whole command   {seconds:.2f} s, {seconds / ideal:.2f}x (target {TARGET}x)")
    print(f"requests alone  {sending:.2f} s, {sending / ideal:.2f}x")
    print(f"CPU             {(used.ru_utime + used.ru_stime) / REQUESTS * 1000:.2f} ms a request, start-up included")
    if profiler:
        import pstats

        pstats.Stats(str(folder / "profile")).sort_stats("cumulative").print_stats(70)
    return seconds <= TARGET * ideal


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if asyncio.run(measure(Path(name))) else 1)
