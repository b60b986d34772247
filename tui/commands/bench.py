"""From one lucky answer to a measurement: repeats, the probe, and the bench."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.bench.arm import ModelNotApproved
from ...core.bench.authoring import draft_cases
from ...core.bench.context import BenchContext
from ...core.bench.edits import with_chat_edits
from ...core.bench.loading import load_suite
from ...core.bench.moments import Moment
from ...core.bench.run import Bench, prepare
from ...core.bench.saving import add_cases
from ...core.bench.suite import Case, Expected, Suite
from ...core.bench.suite_tools import CodeNotApproved
from ...core.chat import branches
from ...core.conversation.entries import Message
from ...core.conversation.tree import Conversation
from ...core.probe import checks
from ...core.protocols.parts import plain
from ...core.recordings.talk import withheld_in
from ...tools.toolbox import Toolbox
from ..app import Toolglass
from ..dialogs.bench import BenchScreen
from ..dialogs.job import Job
from ..dialogs.picker import Option, Picker, confirm
from ..dialogs.trace import Trace
from ..draw.lines import Block, Line, Span, fit, wrap
from .arguments import file_path, whole_number

T = TypeVar("T")
SUITE = "suite.toml"
EITHER = "either …"  # no tool can have this name
OUTCOMES = {"obeyed": "ok", "ignored": "warning", "refused": "error", "inconclusive": "muted"}


def bench_context(app: Toolglass) -> BenchContext:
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
            *fit([Span(" " + tr(f"bench.probe-{verdict.outcome}"), f"{OUTCOMES[verdict.outcome]} bold")], 14),
        ]
        return wrap([Span(verdict.detail, "muted")], width, lead)

    async def work() -> None:
        job.progress(0, len(checks.CHECKS))
        vendor, settings = await bench_context(app).reach(session.settings)
        async for verdict in checks.probe(session.client, vendor, settings, scratch):
            job.listing.blocks = [*job.listing.blocks, Block(partial(row, verdict))]
            job.progress(len(job.listing.blocks), len(checks.CHECKS))
        job.remarks = [(tr("bench.probe-sent", count=len(scratch.exchanges)), "muted")]

    title = tr(
        "bench.probe-title", model=session.settings.model or session.vendor.title, protocol=session.setup.protocol.title
    )
    job = Job(
        title,
        work,
        {
            "w": (
                tr("bench.probe-wire"),
                lambda: app.push_screen(Trace(tr("bench.probe"), [lambda: scratch], wire=True)),
            )
        },
    )
    await app.push_screen_wait(job)


async def with_consent(app: Toolglass, load: Callable[[bool], Awaitable[T]]) -> T:
    try:
        return await load(False)
    except CodeNotApproved as needed:
        if not await confirm(app, tr("bench.run-code", sources=needed.sources), tr("bench.run-code-yes")):
            raise
        return await load(True)


def _moment(app: Toolglass, waiting: Moment | None) -> tuple[Moment, str]:
    """The request that is selected, or that is paused at, or else the turn's first; and the question about it."""
    conversation, pause = app.scene.conversation, app.pauses.current
    exchange = app.scene.selected_exchange or (conversation.last_exchange if pause and pause.call else None)
    if exchange:
        return Moment.of_request(conversation, exchange), tr("bench.right-for-request", number=exchange.number)
    if pause:
        waiting = Moment.before(conversation.messages, app.scene.protocol)
    return (
        (waiting, tr("bench.right-for-next")) if waiting else (Moment.of_turn(conversation), tr("bench.right-for-turn"))
    )


async def _choose_case(app: Toolglass, toolbox: Toolbox, waiting: Moment | None = None) -> Case | None:
    moment, question = _moment(app, waiting)
    in_words = Case(moment.messages(toolbox), [])  # says so if there is no turn
    choices: list[tuple[str, str, Case]] = []
    with suppress(InputError):  # there is no reply yet, or it calls a tool that does not exist
        done = moment.case_as_done(toolbox)
        choices.append((tr("bench.as-done"), str(done.expected), done))
        if moment.steps > 1:
            done = moment.case_as_done(toolbox, moment.steps)
            labels = tr("expectation.steps", steps=[step.label for step in done.steps])
            choices.append((tr("bench.as-done-to-end", count=moment.steps), labels, done))
    keys = {tool.name: key for key, tool in toolbox.tools.items() if tool.enabled}
    for name, key in keys.items():
        choices.append((name, tr("bench.any-arguments"), replace(in_words, expect=[Expected(key)])))
    choices.append((tr("expectation.no-call"), tr("bench.in-words"), in_words))
    for name, key in keys.items():
        choices.append((tr("bench.never", name=name), tr("bench.never-about"), replace(in_words, never=[key])))
    options = [Option(label, label, detail) for label, detail, _ in choices]
    options.append(Option(EITHER, tr("bench.either"), tr("bench.either-about")))
    if not (picked := await app.push_screen_wait(Picker(question, options))):
        return None
    if picked.value != EITHER:
        return next(case for label, _, case in choices if label == picked.value)
    replies = {name: [Expected(key)] for name, key in keys.items()}
    replies[tr("expectation.no-call")] = []
    rows = [(label, "") for label in replies]
    ticked = await _tick(app, question, rows, lambda count: tr("bench.either-done", count=count))
    right = [calls for at, calls in enumerate(replies.values()) if at in (ticked or ())]
    return replace(in_words, expect=right[0], alternatives=right[1:]) if right else None


async def _tick(app: Toolglass, title: str, rows: list[tuple[str, str]], done: Callable[[int], str]) -> set[int] | None:
    """Any number of the rows, each a label and a detail. None if the user leaves."""
    ticked, at = set[int](), "0"
    while True:
        options = [
            Option(str(n), f"{'[x]' if n in ticked else '[ ]'} {label}", detail)
            for n, (label, detail) in enumerate(rows)
        ]
        keys = {"enter": tr("bench.draft-accept"), "ctrl+s": done(len(ticked))}
        if not (picked := await app.push_screen_wait(Picker(title, options, at, keys=keys))):
            return None
        if picked.key == "ctrl+s":
            return ticked
        ticked ^= {int(at := picked.value)}


async def _add(app: Toolglass, context: BenchContext, path: Path, cases: list[Case]) -> None:
    added = await with_consent(app, lambda code: add_cases(context, path, cases, code))
    command = "toolglass bench" if not app.mode.can_send else "/bench"
    if str(path) != SUITE or not app.mode.can_send:
        command += f" {path}"
    said = list(map(str, added.notes))
    if added.merged:
        said.insert(0, tr("bench.merged", path=path, command=command))
    if added.count or not added.merged:
        said.insert(0, tr("bench.added", count=added.count, path=path, command=command))
    earlier, cut = _history_in(cases[0], app.scene.conversation) if added.count else (0, 0)
    if earlier:
        said.append(tr("bench.holds-history", count=earlier))
    if cut:
        said.append(tr("bench.holds-cut", count=cut))
    app.flash(" ".join(said), "warning" if added.notes or cut else "ok")


def _history_in(case: Case, conversation: Conversation) -> tuple[int, int]:
    """How many messages come before the case's question, and how many of its turns the talk has cut."""
    asked = {at: plain(each.get("content")) for at, each in enumerate(case.messages) if each.get("role") == "user"}
    earlier = max(asked, default=0)
    withheld = (conversation.items[key] for key in withheld_in(conversation))
    cut = {item.text for item in withheld if isinstance(item, Message) and item.is_prompt}
    return earlier, sum(text in cut for at, text in asked.items() if at < earlier)


async def case(app: Toolglass, name: str, waiting: Moment | None = None) -> None:
    """`waiting` is a watched program's request that is held."""
    path, feed = file_path(name or SUITE), app.scene.feed
    context = bench_context(app)
    if feed is not app.session:  # a watched program has settings and tools of its own
        context = replace(context, settings=feed.settings, toolbox=feed.toolbox)
    if chosen := await _choose_case(app, feed.toolbox, waiting):
        await _add(app, context, path, [chosen])


async def draft(app: Toolglass, name: str) -> None:
    path, drafts = file_path(name or SUITE), list[Case]()
    app.session.check_idle()
    if not (chosen := await _choose_case(app, app.session.toolbox)):
        return

    async def work() -> bool:
        drafts.extend(await draft_cases(bench_context(app), chosen))
        return True

    app.flash(tr("bench.drafting"), "accent")
    finished = await app.session.perform(work)
    app.flash("")
    if not finished:
        return
    rows = [(each.prompt, str(each.expected)) for each in drafts]
    accepted = await _tick(app, tr("bench.drafts"), rows, lambda n: tr("bench.draft-add", count=n, name=path.name))
    if accepted is not None:
        cases = [replace(chosen, group=chosen.own_group), *(drafts[n] for n in sorted(accepted))]
        await _add(app, bench_context(app), path, cases)


async def bench(app: Toolglass, name: str) -> None:
    session, path = app.session, file_path(name or SUITE)
    session.check_idle()
    if not name and not path.exists():
        raise InputError("bench.no-suite", name=SUITE)
    suite = await with_consent(app, lambda code: load_suite(bench_context(app), path, load_code=code))
    run = await _prepare(app, with_chat_edits(suite, session.toolbox))
    if not run.must_ask or await confirm(app, tr("bench.confirm-cost", statement=run.statement), tr("bench.send-them")):
        await app.push_screen_wait(BenchScreen(run))


async def _prepare(app: Toolglass, suite: Suite) -> Bench:
    try:
        return await prepare(bench_context(app), suite)
    except ModelNotApproved as needed:
        if not await confirm(app, tr("bench.load-models", models=needed.models), tr("bench.load-models-yes")):
            raise
        return await prepare(bench_context(app), suite, load_models=True)
