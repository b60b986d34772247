import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest

from support import calls, change, edit_tool, until
from toolglass.core.chat.approvals import Action, Decision, Reason, Supervisor
from toolglass.core.conversation.entries import Run
from toolglass.core.conversation.summaries import manner_of, run_summary
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.parts import Result
from toolglass.tools.tool import Tool

SUM = ("calculate", {"expression": "1+1"})
YES, ALWAYS = Decision(Action.RUN), Decision(Action.ALWAYS)


class Person(Supervisor):
    """At each pause, does the next deed, and then gives its decision."""

    def __init__(self, *turns):
        super().__init__()
        self.turns, self.asked = list(turns), []

    async def review(self, call, reason):
        self.asked.append(reason)
        deed, decision = self.turns.pop(0)
        if deed:
            deed()
        return decision or await asyncio.Event().wait()


def runs(session):
    return [item for item in session.conversation.path if isinstance(item, Run)]


def statuses(session):
    return [run.ended.status for run in runs(session)]


def results(session):
    return [json.loads(m["content"]) for m in session.conversation.messages if m["role"] == "tool"]


def save(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


async def with_file(session, text):
    save("mine.py", text)
    await session.load_tools([Path("mine.py")])


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("def f(): return 1", "mine.py"),
        ("import helper\ndef f(): return helper.f()", "helper.py"),
        ("from pack import deep\ndef f(): return deep.f()", "pack/deep.py"),
        ("def f():\n    import helper\n    return helper.f()", "helper.py"),
        ("def f():\n    import pack.front\n    return pack.front.f()", "pack/deep.py"),
        ("import sys\nsys.path.append('lib')\nfar = __import__('far')\ndef f(): return far.f()", "lib/far.py"),
    ],
)
async def test_always_lapses_when_the_code_or_what_it_imports_changes(code, changed, server, chat):
    for name in ("helper.py", "pack/deep.py", "lib/far.py"):
        save(name, "def f(): return 1")
    save("pack/front.py", "from .deep import f")
    session = chat(user := Person((None, ALWAYS), (None, YES)))
    await with_file(session, code)
    for text, times_asked in (("def f(): return 1", 1), ("def f(): return 1", 1), ("def f(): return 22", 2)):
        if changed != "mine.py" or "22" in text:
            save(changed, text)
        server.script = [calls(("f", {}))]
        await session.send("go")
        assert len(user.asked) == times_asked
    assert results(session) == [1, 1, 22]


async def test_a_changed_import_asks_again_even_while_the_file_is_broken(server, chat):
    save("helper.py", "x = 1")
    session = chat(user := Person((None, ALWAYS), (None, Decision(Action.REFUSE))))
    await with_file(session, "import helper\ndef f(): return helper.x")
    for changed, text, times_asked in (("other.py", "", 1), ("mine.py", "(", 1), ("helper.py", "x = 22", 2)):
        save(changed, text)
        server.script = [calls(("f", {}))]
        await session.send("go")
        assert len(user.asked) == times_asked


@pytest.mark.parametrize("decision", [YES, ALWAYS])
async def test_a_fix_saved_during_the_pause_is_what_runs(decision, server, chat):
    session = chat(Person((lambda: save("mine.py", "def f(): return 'fixed'"), decision)))
    await with_file(session, "def f(): return 'old'")
    server.script = [calls(("f", {}))]
    await session.send("go")
    assert results(session) == ["fixed"]


async def test_code_that_changes_after_the_yes_is_asked_about_again(server, chat):
    user = Person(
        (None, YES), (lambda: save("mine.py", "def f(): return 'newer'"), YES), (None, Decision(Action.REFUSE))
    )
    session = chat(user)
    await with_file(session, "def f(): return 'old'")
    edit_tool(session, "f", read_only=True)
    server.script = [calls(("f", {}), ("f", {}))]
    await session.send("go")
    assert "refused" in results(session)[0]["error"] and results(session)[1] == "newer"


async def test_a_step_through_bad_arguments_approves_no_code(server, chat):
    user = Person((lambda: save("mine.py", "def f(n: str): return n"), YES), (None, Decision(Action.REFUSE)))
    session = chat(user, step=True)
    await with_file(session, "def f(n: int): return 1234")
    server.script = [calls(("f", {"n": "x"}))]
    await session.send("go")
    assert (user.asked, statuses(session)) == ([Reason.STEP, Reason.APPROVE], ["refused"])


@pytest.mark.parametrize("parallel", [True, False])
@pytest.mark.parametrize(
    "deed", [lambda s: edit_tool(s, "calculate", enabled=False), lambda s: change(s, run_tools=False)]
)
async def test_what_is_switched_off_during_a_pause_does_not_run(deed, parallel, server, chat):
    session = chat(Person((None, YES), (lambda: deed(session), YES)), step=True, parallel=parallel)
    server.script = [calls(SUM, SUM, SUM)]
    await session.send("go")
    assert statuses(session) == ["skipped" if parallel else "ok", "skipped", "skipped"]
    assert len(results(session)) == 3


@pytest.mark.parametrize(("toggle", "second"), [({"run_tools": False}, "skipped"), ({"step": True}, "refused")])
async def test_a_toggle_set_while_one_call_runs_holds_for_the_next(toggle, second, server, chat):
    async def run(arguments):
        change(session, **toggle)

    session = chat(Person((None, Decision(Action.REFUSE))))
    session.toolbox.provide("test", [Tool("mine", "", {}, run, read_only=False)])
    server.script = [calls(("mine", {}), SUM)]
    await session.send("go")
    assert statuses(session) == ["ok", second]


async def test_step_switched_on_at_a_pause_holds_for_the_whole_batch(server, chat):
    session = chat(Person((lambda: change(session, step=True), YES), (None, Decision(Action.REFUSE))))
    session.toolbox.provide("test", [Tool("mine", "", {}, lambda _: asyncio.sleep(0), asks=True)])
    server.script = [calls(SUM, ("mine", {}))]
    await session.send("go")
    assert statuses(session) == ["refused", "ok"]


@pytest.mark.parametrize("narrowed", [False, True])
async def test_under_a_named_choice_another_tool_does_not_run(narrowed, server, chat, monkeypatch):
    session = chat(tool_choice="calculate")
    if narrowed:
        traits = replace(session.setup.traits, refuses=("named",))
        monkeypatch.setattr(type(session.vendor), "traits", lambda *_: traits)
    server.script = [calls(("get_weather", {"city": "Oslo"}), SUM), calls(("get_weather", {}))]
    await session.send("go")
    assert len(server.received[0].body["tools"]) == (1 if narrowed else 2)
    assert statuses(session) == ["skipped", "ok", "bad-arguments"]


async def test_a_cancelled_call_that_never_started_is_not_run_and_a_typed_result_is_kept(server, chat):
    session = chat(user := Person((None, Decision(Action.RESULT, "7")), (None, YES), (None, None)), step=True)
    server.script = [calls(SUM, SUM, SUM)]
    turn = asyncio.create_task(session.send("go"))
    await until(lambda: len(user.asked) == 3)
    await session.cancel()
    assert not await turn and results(session)[0] == 7 and len(results(session)) == 3
    assert list(map(run_summary, runs(session))) == ["✎ typed by you", "⊘ not run", "⊘ not run"]
    assert not any(run.reached_tool for run in runs(session))


async def test_calls_that_did_not_run_are_not_said_to_have_run_in_parallel(server, chat):
    server.script = [calls(("nope", {}), ("calculate", "{"), SUM)]
    await (session := chat()).send("go")
    assert statuses(session) == ["unknown-tool", "bad-arguments", "ok"]
    assert list(map(manner_of, runs(session))) == ["", "", ""]


VERDICTS = {
    '{"error": "no such order"}': True,
    '{"ok": false, "error": {"code": 404}}': True,
    '{"error": 404}': True,
    '{"error": null, "rows": 3}': False,
    '{"error": "", "rows": 3}': False,
    '{"value": 3.14, "error": 0.01}': False,
    '{"rows": [{"error": "in the data"}]}': False,
    '["error"]': False,
}


@pytest.mark.parametrize("giver", ["dict", "string", "canned", "typed"])
async def test_one_rule_says_whether_a_result_failed(giver, server, chat):
    session = chat(Person(*((None, Decision(Action.RESULT, text) if giver == "typed" else YES) for text in VERDICTS)))
    if giver in ("dict", "string"):
        form = "def f{}(): return __import__('json').loads({!r})" if giver == "dict" else "def f{}(): return {!r}"
        await with_file(session, "\n".join(form.format(at, text) for at, text in enumerate(VERDICTS)))
    else:
        tools = [Tool(f"f{at}", "", {}, canned=t if giver == "canned" else None) for at, t in enumerate(VERDICTS)]
        session.toolbox.provide("test", tools)
    server.script = [calls(*((f"f{at}", {}) for at in range(len(VERDICTS))))]
    await session.send("go")
    failed = list(VERDICTS.values())
    assert results(session) == list(map(json.loads, VERDICTS))
    assert [run_summary(run).startswith("✗") for run in runs(session)] == failed
    assert [run.ended.status.failed for run in runs(session)] == failed
    for name, protocol in PROTOCOLS.items():
        change(session, protocol=name)
        parts = [part for message in session.conversation.messages for part in protocol.read(message)]
        assert [part.failed for part in parts if isinstance(part, Result)] == failed
        if name == "anthropic":
            raw = [result for message in session.conversation.messages for result in protocol.raw_results(message)]
            assert [result.wire.get("is_error", False) for result in raw] == failed
