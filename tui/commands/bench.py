"""From one lucky answer to a measurement: repeats, the probe, and the bench."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.text import counted
from ...core.bench.arm import ModelNotApproved
from ...core.bench.authoring import case_from_turn, draft_cases
from ...core.bench.context import BenchContext
from ...core.bench.edits import with_chat_edits
from ...core.bench.loading import CodeNotApproved, load_suite
from ...core.bench.run import Bench, prepare
from ...core.bench.saving import add_cases
from ...core.bench.suite import NO_CALL, Case, Suite
from ...core.chat import branches
from ...core.conversation.tree import Conversation
from ...core.probe import checks
from ..app import Toolglass
from ..dialogs.bench import BenchScreen
from ..dialogs.job import Job
from ..dialogs.picker import Option, Picker, confirm
from ..dialogs.trace import Trace
from ..draw.lines import Block, Line, Span, fit, wrap
from .arguments import file_path, whole_number

T = TypeVar("T")
SUITE = "suite.toml"
OUTCOMES = {"obeyed": "ok", "ignored": "warning", "refused": "error", "inconclusive": "muted"}


def _context(app: Toolglass) -> BenchContext:
    session = app.session
    return BenchContext(
        session.config,
        session.client,
        session.settings,
        session.toolbox,
        session.supervisor,
        session.setup.python,
        session.setup.sources,
    )


async def repeat(app: Toolglass, times: str) -> None:
    app.panes.follow()
    await branches.repeat(app.session, whole_number(times or "5", 1, branches.MOST_REPEATS))


async def probe(app: Toolglass, _: str) -> None:
    session, scratch = app.session, Conversation()
    session.check_can_send()

    def row(verdict: checks.Verdict, width: int) -> list[Line]:
        lead = [
            *fit([Span(verdict.title)], min(32, width // 3)),
            *fit([Span(f" {verdict.outcome}", f"{OUTCOMES[verdict.outcome]} bold")], 14),
        ]
        return wrap([Span(verdict.detail, "muted")], width, lead)

    async def work() -> None:
        job.progress(0, len(checks.CHECKS))
        vendor, settings = await _context(app).reach(session.settings)
        async for verdict in checks.probe(session.client, vendor, settings, scratch):
            job.listing.blocks = [*job.listing.blocks, Block(partial(row, verdict))]
            job.progress(len(job.listing.blocks), len(checks.CHECKS))
        job.remarks = [(f"{counted(len(scratch.exchanges), 'request')}, sent unadapted", "muted")]

    title = f"What {session.settings.model or session.vendor.title} obeys over {session.setup.protocol.title}"
    job = Job(
        title, work, {"w": ("see the wire", lambda: app.push_screen(Trace("Probe", [lambda: scratch], wire=True)))}
    )
    await app.push_screen_wait(job)


async def _with_consent(app: Toolglass, load: Callable[[bool], Awaitable[T]]) -> T:
    try:
        return await load(False)
    except CodeNotApproved as needed:
        if not await confirm(app, f"The suite's tools are in {needed.path}. Reading them runs that file.", "run it"):
            raise
        return await load(True)


async def _choose_case(app: Toolglass) -> Case | None:
    session = app.session
    session.check_idle()
    others = [Option(name, name, "this tool, with any arguments") for name in session.toolbox.offered]
    others.append(Option(NO_CALL, NO_CALL, "an answer in words"))
    case_from_turn(session.conversation, session.toolbox, NO_CALL)  # says so if there is no turn
    try:
        as_done = [Option("", "what the model did", case_from_turn(session.conversation, session.toolbox).expectation)]
    except InputError:
        as_done = []
    picked = await app.push_screen_wait(Picker("What is the right response to this turn?", [*as_done, *others]))
    return case_from_turn(session.conversation, session.toolbox, picked.value or None) if picked else None


async def _add(app: Toolglass, path: Path, cases: list[Case]) -> None:
    added = await _with_consent(app, lambda code: add_cases(_context(app), path, cases, code))
    command = "/bench" if str(path) == SUITE else f"/bench {path}"
    app.flash(f"Added {counted(added, 'new case')} to {path}. {command} runs it.")


async def case(app: Toolglass, name: str) -> None:
    if chosen := await _choose_case(app):
        await _add(app, file_path(name or SUITE), [chosen])


async def draft(app: Toolglass, name: str) -> None:
    path, drafts = file_path(name or SUITE), list[Case]()
    if not (chosen := await _choose_case(app)):
        return

    async def work() -> bool:
        drafts.extend(await draft_cases(_context(app), chosen))
        return True

    app.flash("The model is drafting; Esc cancels.", "accent")
    finished = await app.session.perform(work)
    app.flash("")
    accepted: set[int] = set()
    at = "0"
    while finished:
        options = [
            Option(str(n), f"{'[x]' if n in accepted else '[ ]'} {d.prompt}", d.expectation)
            for n, d in enumerate(drafts)
        ]
        keys = {"enter": "accept or not", "ctrl+s": f"add {len(accepted)} to {path.name}"}
        if not (
            picked := await app.push_screen_wait(
                Picker("Model-written cases: check each before accepting it", options, at, keys=keys)
            )
        ):
            return
        if picked.key == "ctrl+s":
            await _add(app, path, [chosen, *(drafts[n] for n in sorted(accepted))])
            return
        accepted ^= {int(at := picked.value)}


async def bench(app: Toolglass, name: str) -> None:
    session, path = app.session, file_path(name or SUITE)
    session.check_idle()
    if not name and not path.exists():
        raise InputError("bench.no-suite", name=SUITE)
    suite = await _with_consent(app, lambda code: load_suite(_context(app), path, load_code=code))
    run = await _prepare(app, with_chat_edits(suite, session.toolbox))
    if not run.must_ask or await confirm(app, tr("bench.confirm-cost", statement=run.statement), tr("bench.send-them")):
        await app.push_screen_wait(BenchScreen(run))


async def _prepare(app: Toolglass, suite: Suite) -> Bench:
    try:
        return await prepare(_context(app), suite)
    except ModelNotApproved as needed:
        if not await confirm(app, tr("bench.load-models", models=needed.models), tr("bench.load-models-yes")):
            raise
        return await prepare(_context(app), suite, load_models=True)
