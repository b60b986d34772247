"""Times each job at its usual size and at ten times that, and prints a Markdown table: growth.py [GROUP]...

Every input is generated afresh, and the server answers at once. Linux only.
"""

import json
import resource
import subprocess
import sys
from collections.abc import Iterator
from time import perf_counter
from typing import NamedTuple

import texts
from harness import TOOLGLASS, app, copy_of, folder, recording, rng, server
from terminal import Terminal
from tuning import TOOLS, shop

from support import Canned, Received, answers, calls, says
from toolglass.base.catalogue import tr

F10, PAGE_UP = "\x1b[21~", "\x1b[5~"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


Figures = Iterator[tuple[str, Cost]]


def command(*arguments: str, prints: str = "") -> Cost:
    """A whole run of the CLI. What it printed is left in `stdout.txt`."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), perf_counter()
    done = subprocess.run([TOOLGLASS, *arguments], capture_output=True, text=True, cwd=folder, input="")
    seconds, after = perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or prints not in done.stdout + done.stderr:
        sys.exit(f"{' '.join(arguments)} did not do its job:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    (folder / "stdout.txt").write_text(done.stdout)
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def action(terminal: Terminal, keys: str, shows: str) -> Cost:
    """From the last of the keys until `shows` is drawn. CPU time goes on until the app rests."""
    typed, last = (keys[:-1], "\r") if keys.endswith("\r") else ("", keys)
    terminal.send(typed)
    terminal.rest()
    before = terminal.cpu_seconds()
    seconds = terminal.timed(last, shows)
    terminal.rest()
    return Cost(seconds, terminal.cpu_seconds() - before)


def write_tools(count: int) -> None:
    """The shop's two tools, among others with Google-style docstrings."""
    others = [
        f'def tool_{number}(query: str, limit: int = 5) -> str:\n    """{texts.made_up(rng, 20)}.\n\n    Args:\n'
        f'        query: {texts.made_up(rng, 8)}.\n        limit: {texts.made_up(rng, 5)}.\n    """\n'
        for number in range(count - 2)
    ]
    (folder / "shop.py").write_text("\n\n".join([TOOLS, *others]))


def write_suite(cases: int, repeats: int = 1) -> None:
    write_tools(20)
    kinds = rng.choices([("Repay", "refund"), ("Where", "track")], k=cases)
    tables = [f'[[cases]]\nprompt = "{verb} {texts.made_up(rng, 10)}"\nexpect = "{tool}"\n' for verb, tool in kinds]
    (folder / "suite.toml").write_text("\n".join([f'tools = "shop.py"\nrepeats = {repeats}', *tables]))


def why(scale: int) -> Figures:
    """20 tools, 20 earlier turns"""
    server.otherwise = lambda request: calls(("tool_3" if b'"system"' in request.content else "tool_7", {}))
    schema = {"type": "object", "properties": {name: {"type": "string", "description": name} for name in "abc"}}
    tools = [
        {
            "type": "function",
            "function": {"name": f"tool_{n}", "description": texts.sentence(rng), "parameters": schema},
        }
        for n in range(20 * scale)
    ]
    roles = ["system", *["user", "assistant"] * 20 * scale, "user"]
    messages = [{"role": role, "content": texts.mixed(rng, 400)} for role in roles]
    request = {"model": "mock", "stream": True, "messages": messages, "tools": tools}
    (folder / "request.json").write_text(json.dumps(request))
    yield "`why`", command("why", "request.json", "--expect", "tool_7", prints="system prompt")
    with app("open", "request.json") as terminal:
        yield "`/why`", action(terminal, "/why tool_7\r", tr("why.open"))


def tune(scale: int) -> Figures:
    """100 cases, a budget of 200"""
    server.otherwise, budget = shop(), str(200 * scale)
    write_suite(100 * scale)
    with app("--tools", "shop.py") as terminal:
        yield "`/tune`", action(terminal, f"/tune suite.toml --budget {budget}\r", tr("tune.take"))
    arguments = ["suite.toml", "--budget", budget, "--fresh", "--yes", "--patch"]
    yield "`tune --patch`", command("tune", *arguments, prints=tr("patch.applied", paths=["shop.py"]))


def patch(scale: int) -> Figures:
    """a file of 20 tools"""
    write_tools(20 * scale)
    with app("--tools", "shop.py") as terminal:
        action(terminal, "/describe refund\r", tr("editor.save-and-rerun"))
        action(terminal, " Gives money back.\r", tr("toolview.edited"))
        yield "`/patch`, to its diff", action(terminal, "/patch\r", "@ -")
        yield "Applying it", action(terminal, "a", tr("patch.applied", paths=["shop.py"]))


def gate(scale: int) -> Figures:
    """50 cases, 3 repeats"""

    def unsteady(request: Received) -> Canned:
        return calls(("track" if (b'"Where ' in request.content) == (rng.random() < 0.8) else "refund", {}))

    server.otherwise = unsteady
    write_suite(50 * scale, repeats=3)
    yield "`bench --json`", command("bench", "suite.toml", "--yes", "--json")
    (folder / "stdout.txt").replace(folder / "baseline.json")
    with app("--tools", "shop.py") as terminal:
        yield "`/bench`", action(terminal, "/bench\r", tr("bench.open-exchanges"))
    server.otherwise = lambda request: calls(("track" if b'"Where ' in request.content else "refund", {}))
    arguments = ["--yes", "--against", "baseline.json", "--junit", "bench.xml"]
    yield "`bench --against --junit`", command("bench", "suite.toml", *arguments)


def prompt(scale: int) -> Figures:
    """20 tools, 200 tokens"""
    words = [f" {word}" for word in texts.made_up(rng, 200 * scale).split()]

    def llama(request: Received) -> Canned:
        body = request.body
        if request.path.endswith("/apply-template"):
            return answers({"prompt": "\n".join(map(json.dumps, [*body["tools"], *body["messages"]]))})
        if not body.get("logprobs"):
            return says(*words)
        rivals = [{"token": word, "logprob": -rng.random()} for word in words[:5]]
        tokens = [{"token": word, "logprob": -rng.random(), "top_logprobs": rivals} for word in words]
        message = {"role": "assistant", "content": "".join(words)}
        return answers({"choices": [{"message": message, "finish_reason": "stop", "logprobs": {"content": tokens}}]})

    server.otherwise = llama
    write_tools(20 * scale)

    yield (
        "`ask --show-prompt`",
        command("ask", "hi", "--tools", "shop.py", "--show-prompt", prints=tr("prompt.again-same")),
    )
    with app("--tools", "shop.py") as terminal:
        action(terminal, "hi\r", words[-1].strip())
        yield "`/prompt`", action(terminal, "/prompt\r", "with the definitions in colour")


def views(scale: int) -> Figures:
    """100 turns"""
    marks = {
        "wire": "finish_reason",
        "timeline": tr("timeline.turn"),
        "diagram": tr("diagram.no-call"),
        "compare": tr("compare.converted"),
        "messages": '"role"',
    }
    with app("open", copy_of(recording(100 * scale))) as terminal:
        for view, shows in marks.items():
            yield f"`/view {view}`", action(terminal, f"/view {view}\r", shows)
            yield (
                f"`/find` in {view}, with no match",
                action(terminal, f"/find {view * 2}\r", tr("view.not-found", text=view * 2)),
            )
        yield "`/find`, with matches everywhere", action(terminal, "/find schema\r", tr("view.find-keys"))


def talk(scale: int) -> Figures:
    """100 turns"""
    turns = 100 * scale
    with app("replay", copy_of(recording(turns))) as terminal:
        yield "`replay`, launch to typing", Cost(terminal.ready, terminal.cpu_seconds())
        yield "`/turn`, to the last", action(terminal, f"/turn {turns}\r", '"role"')
        yield "F10, to the slide", action(terminal, F10, "mock")
        yield "A slide back", action(terminal, PAGE_UP, "mock")
        yield "`/beats`", action(terminal, "/beats\r", "beats play")
        yield "Cutting a beat", action(terminal, "x", "✂")


def export(scale: int) -> Figures:
    """100 turns"""
    path = copy_of(recording(100 * scale))
    yield "`export`, HTML", command("export", path, "-f", "html", prints="</html>")
    yield "`export`, Markdown", command("export", path, "-f", "markdown", prints="calculate")
    yield (
        "`export`, one slide as SVG",
        command("export", path, "-f", "svg", "--beat", str(200 * scale), prints="</svg>"),
    )
    with app("replay", path) as terminal:
        for name in ("html", "markdown"):
            written = f"{name}-{scale}.txt"
            shows = tr("export.wrote", path=written)
            yield f"`/export {name}`", action(terminal, f"/export {name} {written}\r", shows)


def slides(scale: int) -> Figures:
    """10 turns"""
    yield "`export`, every slide as SVG", command("export", str(recording(10 * scale)), "-f", "svg", "-o", f"{scale}")


def main() -> None:
    groups = {group.__name__: group for group in (why, tune, patch, gate, prompt, views, talk, export, slides)}
    if unknown := set(sys.argv[1:]) - groups.keys():
        sys.exit(f"There is no group {', '.join(unknown)}. Choose from: {', '.join(groups)}.")
    print("| Job | Usual size | Usual | Tenfold | CPU, usual | CPU, tenfold |\n|---|---|---|---|---|---|")
    for group in map(groups.__getitem__, sys.argv[1:] or groups):
        usual_figures = list(group(1))
        for (job, usual), (_, tenfold) in zip(usual_figures, group(10), strict=True):
            times = (usual.seconds, tenfold.seconds, usual.cpu_seconds, tenfold.cpu_seconds)
            cells = [f"{1000 * time:.0f} ms" if time < 0.1 else f"{time:.2f} s" for time in times]
            print(f"| {' | '.join([job, str(group.__doc__), *cells])} |", flush=True)
            server.received.clear()


if __name__ == "__main__":
    main()
