"""Mending descriptions: having a model rewrite them, and writing any edit back to its source."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ...base.catalogue import Phrase, phrase, tr
from ...base.errors import InputError
from ...core.bench.arm import ModelNotApproved
from ...core.bench.edits import with_chat_edits
from ...core.bench.loading import load_suite
from ...core.bench.suite import MOST_REQUESTS
from ...core.tune.outcome import Outcome
from ...core.tune.taking import save_variant, source_patch
from ...core.tune.tuning import BUDGET, LEAST_BUDGET, prepare_tuning
from ...tools.sources.patch import Patch, plan_patch, says_the_same
from ...tools.tool import Tool
from ..app import Toolglass
from ..dialogs.picker import confirm
from ..dialogs.tune import PatchScreen, Taking, TuneScreen
from .arguments import file_path, whole_number
from .bench import SUITE, bench_context, with_consent

_OPTION = re.compile(r"(?:^|\s)--(budget|writer)[\s=]+(\S+)")


async def tune(app: Toolglass, text: str) -> None:
    session, options, name = app.session, dict(_OPTION.findall(text)), _OPTION.sub("", text).strip()
    if any(word.startswith("--") for word in name.split()):
        raise InputError("tune.usage")
    budget = whole_number(options.get("budget", str(BUDGET)), LEAST_BUDGET, MOST_REQUESTS)
    session.check_idle()
    path = file_path(name or SUITE)
    if not name and not path.exists():
        raise InputError("tune.no-suite", name=SUITE)
    suite = await with_consent(app, lambda code: load_suite(bench_context(app), path, load_code=code))
    # It starts from what the chat sends, or taking the result would undo the user's own edits.
    start = with_chat_edits(replace(suite, variants=suite.variants[:1]), session.toolbox).variants[-1]
    prepare = partial(
        prepare_tuning, bench_context(app), replace(suite, variants=[start]), budget, options.get("writer", "")
    )
    try:
        tuning = await prepare()
    except ModelNotApproved as needed:
        if not await confirm(app, tr("bench.load-models", models=needed.models), tr("bench.load-models-yes")):
            raise
        tuning = await prepare(load_models=True)
    question = tr("bench.confirm-cost", statement=tuning.statement)
    if not tuning.must_ask or await confirm(app, question, tr("bench.send-them")):
        takings: dict[str, tuple[str, Taking]] = {
            "t": (tr("tune.take"), partial(_into_chat, app)),
            "s": (tr("tune.save"), partial(_into_suite, app)),
            "p": (tr("tune.patch"), partial(_into_source, app)),
        }
        await app.push_screen_wait(TuneScreen(tuning, takings))


async def _into_chat(app: Toolglass, outcome: Outcome) -> Phrase:
    session, measured = app.session, outcome.search.best.toolbox
    keys = [key for key in measured.tools if measured.edited(key) or key in outcome.rewritten]
    if lacking := [key for key in keys if key not in session.toolbox.tools]:
        raise InputError("tune.not-in-chat", names=lacking)
    for key in keys:
        session.edit_tool(key, replace(session.toolbox.tools[key], **measured.tools[key].definition))
    app.panes.show("tools")
    return phrase("tune.taken")


async def _into_suite(app: Toolglass, outcome: Outcome) -> Phrase:
    return await with_consent(app, partial(save_variant, bench_context(app), outcome))


async def _into_source(app: Toolglass, outcome: Outcome) -> Phrase | None:
    return await _offer(app, partial(source_patch, bench_context(app), outcome), outcome.start.toolbox.tools)


async def patch(app: Toolglass, name: str) -> None:
    session, toolbox = app.session, app.session.toolbox
    session.check_idle()
    keys = [key for key in ([toolbox.key_of(name)] if name else toolbox.tools) if toolbox.edited(key)]
    if not keys:
        raise InputError("patch.not-edited", name=name) if name else InputError("patch.no-edits")
    edits = [(toolbox.originals[key], toolbox.tools[key]) for key in keys]
    if done := await _offer(app, partial(plan_patch, edits, session.setup.python), {}):
        app.flash(done)


async def _offer(app: Toolglass, plan: Callable[[], Awaitable[Patch]], outdone: dict[str, Tool]) -> Phrase | None:
    """`outdone` holds the tools as they were before a tuning run rewrote them."""
    await app.push_screen_wait(screen := PatchScreen(plan))
    if not screen.confirmed:
        return None
    session, toolbox, patched = app.session, app.session.toolbox, screen.confirmed.patched
    known = {key: tool for key, tool in toolbox.tools.items() if key in patched}
    screen.confirmed.apply()
    for key, tool in known.items():
        if session.setup.sources:
            await session.setup.sources.refresh(tool.source, files_only=True)
        # An edit that the source has taken over would hide the source's next change.
        now = toolbox.originals.get(patched[key].name)
        spent = says_the_same(tool, patched[key]) or (key in outdone and says_the_same(tool, outdone[key]))
        if now and spent and says_the_same(now, patched[key]):
            toolbox.set_edits({other: edit for other, edit in toolbox.edits.items() if other != key})
            session.edit_tool(
                now.name, replace(now, enabled=tool.enabled, read_only=tool.read_only, canned=tool.canned)
            )
    session.setup.record_in(session.conversation)
    return phrase("patch.applied", paths=screen.confirmed.paths)
