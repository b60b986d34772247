"""Times each feature through the CLI and the TUI, at ten times the usual size: features.py [GROUP]...

Everything runs against a scripted server on loopback. Exits 1 if a target is missed. Linux only.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from statistics import median, quantiles
from time import perf_counter

import texts
from harness import TOOLGLASS, app, copy_of, folder, recording, rng, server
from terminal import Terminal

from support import Canned, calls, event, says

END = "ZQENDQZ"
MINIMAL = """
import os, openai
client = openai.OpenAI(base_url=os.environ["LLM_BASE_URL"], api_key="x")
for chunk in client.chat.completions.create(model="mock", messages=[{"role": "user", "content": "hi"}], stream=True):
    print(chunk.choices[0].delta.content or "", end="")
"""
Figure = tuple[str, float, str, float | None]
"""What was measured, its value and unit, and the most that it may be."""


def medians(*commands: list[str], runs: int = 9) -> list[float]:
    """The commands take turns, so that noise falls on all alike."""

    def once(command: list[str]) -> float:
        start = perf_counter()
        subprocess.run(command, check=True, capture_output=True, cwd=folder)
        return perf_counter() - start

    return [
        median(times) for times in zip(*([once(command) for command in commands] for _ in range(runs)), strict=True)
    ]


def p95(seconds: list[float]) -> float:
    return 1000 * quantiles(seconds, n=20, method="inclusive")[-1]


def echo_during(terminal: Terminal, script: list[Canned]) -> float:
    """Key echo from Enter until the turn's end is on screen, over three turns."""
    echoes = []
    terminal.read(1.5)
    for turn in range(3):
        server.script = [*script, says(f"{END}{turn}")]
        terminal.send("go\r")
        while not terminal.read(0.02, f"{END}{turn}") or len(echoes) < 5 * turn + 5:
            echoes.append(terminal.echo())
        server.received.clear()
        terminal.read(0.3)
    return p95(echoes)


def cli() -> Iterator[Figure]:
    python = sys.executable
    sdk, help_, call, minimal, ask = medians(
        [python, "-c", "import openai"],
        [TOOLGLASS, "--help"],
        [TOOLGLASS, "call", "calculate", '{"expression": "2 * 3"}'],
        [python, "-c", MINIMAL],
        [TOOLGLASS, "ask", "hi"],
    )
    yield "--help, against importing openai", help_ / sdk, "x", 1 / 3
    yield "call calculate, against importing openai", call / sdk, "x", 2 / 3
    yield "ask, against a minimal SDK script", ask / minimal, "x", 1.3
    long = str(recording(1000))
    yield "check, 1,000 turns", medians([TOOLGLASS, "check", long], runs=3)[0], "s", None
    for name in ("messages", "curl", "python", "markdown", "html"):
        yield (
            f"export {name}, 1,000 turns",
            medians([TOOLGLASS, "export", long, "--format", name], runs=3)[0],
            "s",
            None,
        )


def long_chat() -> Iterator[Figure]:
    def turn_cost(turns: int) -> float:
        with app("open", copy_of(recording(turns - 5))) as terminal:
            terminal.read(2)
            costs = []
            for turn in range(11):
                server.script = [says(*texts.pieces(texts.mixed(rng, 400), 10), f"\n\n{END}{turn}")]
                terminal.timed("go", "go")
                costs.append(terminal.timed("\r", f"{END}{turn}"))
                terminal.read(0.15)
            return median(costs)

    def ready(*arguments: str) -> float:
        with app(*arguments) as terminal:
            return terminal.ready

    long = recording(1000)
    yield "turn 1,000, against turn 10", turn_cost(1000) / turn_cost(10), "x", 3
    yield "launch to typing, opening 1,000 turns", median(ready("open", copy_of(long)) for _ in range(5)), "s", 1
    yield "launch to typing, replaying 1,000 turns", median(ready("replay", str(long)) for _ in range(3)), "s", None
    yield "bytes a turn at 1,000 turns, against 100", long.stat().st_size / 10 / recording(100).stat().st_size, "x", 1.1
    with app("open", copy_of(long)) as terminal:
        terminal.read(2)
        actions: dict[str, Callable[[int], None]] = {
            "resizing": lambda n: terminal.resize(80 + 20 * (n % 5), 30 + n % 9),
            "switching view": lambda n: terminal.send("\x14"),
            "switching theme": lambda n: terminal.send(f"/theme {('light', 'dark')[n % 2]}\r"),
            "paging up": lambda n: terminal.send("\x1b[5~"),
        }
        for name, action in actions.items():
            echoes = []
            for n in range(30):
                action(n)
                terminal.read(0.005)
                echoes.append(terminal.echo())
                terminal.read(0.2)
            yield f"key echo p95, {name} in 1,000 turns", p95(echoes), "ms", 100
        terminal.read(1)
        before = terminal.cpu_seconds()
        terminal.read(10)
        yield "idle, share of a core", 10 * (terminal.cpu_seconds() - before), "%", 1


def large() -> Iterator[Figure]:
    (folder / "big.py").write_text(
        'def dump():\n    "Return a lot."\n    return [{"n": n, "text": "北京 row"} for n in range(145_000)]\n'
    )
    with app("--tools", "big.py") as terminal:
        server.script = [calls(("dump", {})), says(END)]
        terminal.timed("go\r", "Run it?")
        terminal.timed("/always\r", END)
        yield "key echo p95, a 5 MB tool result", echo_during(terminal, [calls(("dump", {}))]), "ms", 100

    arguments = texts.pieces(json.dumps({"expression": texts.one_line(rng, 200_000)}), 20)
    fragments = [event({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "calculate"}}]})]
    fragments += [event({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}) for piece in arguments]
    with app() as terminal:
        yield (
            "key echo p95, 200 KB of streamed arguments",
            echo_during(terminal, [Canned([*fragments, event({}, "tool_calls")])]),
            "ms",
            100,
        )
    with app("--offline", "--vendor", "custom") as terminal:
        many = calls(
            *(
                ("get_weather", {"city": "Oslo"}) if n % 2 else ("calculate", {"expression": f"{n}**9"})
                for n in range(100)
            )
        )
        yield "key echo p95, 100 parallel calls", echo_during(terminal, [many]), "ms", 100

    schema = {"type": "object", "properties": {name: {"type": "string", "description": name} for name in "abc"}}
    tools = [
        {"name": f"t{n}", "description": texts.sentence(rng), "parameters": schema, "result": "1"} for n in range(500)
    ]
    (folder / "many.json").write_text(json.dumps(tools))
    with app("--tools", "many.json") as terminal:
        yield "launch to typing, 500 tools", terminal.ready, "s", None
        terminal.send("/view tools\r")
        yield "key echo p95, 500 tools", echo_during(terminal, [calls(("t7", {"a": "x"}))]), "ms", 100


def streaming() -> Iterator[Figure]:
    for name, shape in texts.SHAPES.items():
        chunks = [event({"content": piece}) for piece in texts.pieces(shape(rng, 200_000), 5)]
        with app() as terminal:
            terminal.read(1.5)
            server.script = [Canned([*chunks, *says(f"\n\n{END}").chunks])]
            yield f"200,000 characters in 40,000 chunks, {name}", terminal.timed("go\r", END), "s", None
            more = Canned([*chunks[:10_000], *calls(("calculate", {"expression": "1"})).chunks])
            yield f"key echo p95, streaming {name}", echo_during(terminal, [more]), "ms", 100


def main() -> int:
    groups = {group.__name__: group for group in (cli, long_chat, large, streaming)}
    missed = 0
    for name in sys.argv[1:] or groups:
        for label, value, unit, most in groups[name]():
            verdict = "" if most is None else f"at most {most:.3g}" + "  MISSED" * (value > most)
            missed += verdict.endswith("MISSED")
            print(f"{label:54}{value:8.2f} {unit:3} {verdict}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
