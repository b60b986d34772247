"""`toolglass tune`: the verdict and the diff on stdout, and what is happening on stderr."""

import sys
from typing import TYPE_CHECKING

import click

from ..base.catalogue import tr
from .flags import Flags
from .options import Command, chat_options

if TYPE_CHECKING:
    from ..base.redaction import Secrets
    from ..core.tune.outcome import Outcome
    from ..tools.sources.patch import Patch

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command(cls=Command)
@click.argument("suite")
@click.option("--budget", type=int, metavar="N")
@click.option("--writer", default="", metavar="VENDOR[/MODEL]")
@click.option("--json", "as_json", is_flag=True)
@click.option("--patch", is_flag=True)
@click.option("--save", is_flag=True)
@click.option("--concurrency", type=click.IntRange(1, 256), metavar="N")
@click.option("--yes", is_flag=True)
@click.option("--fresh", is_flag=True)
@chat_options
def tune(
    suite: str,
    budget: int | None,
    writer: str,
    as_json: bool,
    patch: bool,
    save: bool,
    concurrency: int | None,
    yes: bool,
    fresh: bool,
    flags: Flags,
) -> None:
    import asyncio
    from dataclasses import replace
    from functools import partial

    from ..base.errors import InputError
    from ..base.reporter import Reporter
    from ..core.bench.run import CONCURRENCY
    from ..core.bench.usage import usage_line
    from ..core.tune.ledger import Stopped
    from ..core.tune.taking import check_can_patch, check_can_save, save_variant, source_patch
    from ..core.tune.tuning import BUDGET, prepare_tuning
    from .headless import confirm, diagnostic, open_session, result_json
    from .suites import open_suite

    unattended = patch and yes and not sys.stdin.isatty()

    async def work() -> bool:
        """Whether the source was patched."""
        async with open_session(flags, approve=yes, needs_model=False) as session:
            context, loaded = await open_suite(session, flags, suite, yes)
            if "vendor" not in loaded.variants[0].settings:
                session.config.settings(flags.settings)  # raises if nobody has chosen a vendor
            if patch:
                check_can_patch(loaded)
            if save:
                check_can_save(loaded)
            tuning = await prepare_tuning(context, loaded, BUDGET if budget is None else budget, writer, fresh, yes)
            diagnostic(str(tuning.statement))
            for note in tuning.notes:
                diagnostic(str(note), "yellow")
            if tuning.must_ask and not yes and not confirm(tr("bench.may-cost")):
                raise InputError("tune.not-confirmed")
            progress = partial(session.supervisor.progress, "tune")
            outcome = await tuning.run(concurrency or CONCURRENCY, progress)
            if tuning.ledger.left:
                progress(1, 1)  # ends the bar's line
            if as_json:
                result_json(outcome.data())
            else:
                _print_outcome(outcome)
            if used := await asyncio.to_thread(usage_line, tuning.ledger.recordings()):
                diagnostic(used, dim=True)
            if not outcome.rewritten:
                return False
            if save:
                quiet = replace(context, reporter=Reporter())  # the tools are read again, and all that has been said
                diagnostic(str(await save_variant(quiet, outcome, yes)), "green")
            if patch:
                return _offer(await source_patch(context, outcome), outcome, yes, as_json, session.config.secrets)
            if not (save or as_json):
                diagnostic(f"\n{tr('tune.how-to-take')}", dim=True)
            return False

    try:
        patched = asyncio.run(work())
    except KeyboardInterrupt:
        diagnostic(f"\n{tr('tune.interrupted')}")
        raise SystemExit(1) from None
    except Stopped as stop:
        diagnostic(str(stop), "red")
        raise SystemExit(1) from None
    if unattended and not patched:
        raise SystemExit(1)


def _offer(patch: "Patch", outcome: "Outcome", yes: bool, as_json: bool, secrets: "Secrets") -> bool:
    """Whoever is at the terminal is asked. Returns whether it was applied."""
    from ..core.tune.taking import why_not_unasked
    from .headless import confirm, diagnostic

    for line in map(secrets.hide, ["", *patch.diff]):  # the lines around a change are the user's own code
        (diagnostic if as_json else _print)(line, _DIFF_COLOURS.get(line[:1]))
    for note in patch.notes:
        diagnostic(secrets.hide(str(note)), "yellow")
    if not patch.diff:
        return False
    if sys.stdin.isatty():
        if not confirm(tr("patch.question", paths=patch.paths)):
            return False
    elif refusal := why_not_unasked(patch, outcome) if yes else tr("patch.not-applied"):
        diagnostic(str(refusal), "yellow")
        return False
    patch.apply()
    diagnostic(tr("patch.applied", paths=patch.paths), "green")
    return True


def _print(text: str, colour: str | None = None, bold: bool = False) -> None:
    from ..base.text import printable
    from .headless import writing_stdout

    with writing_stdout():
        click.secho(printable(text), fg=colour, bold=bold)


def _print_outcome(outcome: "Outcome") -> None:
    _print(str(outcome.headline), bold=True)
    for detail in outcome.details:
        _print(str(detail))
    for note in outcome.notes:
        _print(str(note), "yellow")
    if outcome.diff:
        _print("")
    for line in outcome.diff:
        _print(line, _DIFF_COLOURS.get(line[:1]))
