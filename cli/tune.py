"""`toolglass tune`: the verdict and the diff on stdout, and what is happening on stderr."""

from typing import TYPE_CHECKING

import click

from .options import Flags, chat_options

if TYPE_CHECKING:
    from ..core.tune.outcome import Outcome

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("suite")
@click.option("--budget", type=int, metavar="N", help="Requests in all, at most (200).")
@click.option("--writer", default="", metavar="VENDOR[/MODEL]", help="Who rewrites; by default the model itself.")
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
@click.option("--concurrency", type=click.IntRange(1, 256), metavar="N", help="Requests at a time (4).")
@click.option("--yes", is_flag=True, help="Approve a long run, the suite's Python tools file and its local models.")
@click.option("--fresh", is_flag=True, help="Ask again what earlier runs have asked.")
@chat_options
def tune(
    suite: str,
    budget: int | None,
    writer: str,
    as_json: bool,
    concurrency: int | None,
    yes: bool,
    fresh: bool,
    flags: Flags,
) -> None:
    """Have a model rewrite tool descriptions, and test them on held-out cases.

    SUITE is a .toml suite, a .csv of cases, or the word example. No tool is run.
    """
    import asyncio
    from functools import partial

    from ..base.catalogue import tr
    from ..base.errors import InputError
    from ..core.bench.context import BenchContext
    from ..core.bench.loading import load_suite
    from ..core.bench.run import CONCURRENCY
    from ..core.tune.ledger import Stopped
    from ..core.tune.tuning import BUDGET, prepare_tuning
    from .headless import confirm, diagnostic, open_session, result_json

    async def work() -> None:
        async with open_session(flags, approve=yes, needs_model=False) as session:
            context = BenchContext(
                session.config,
                session.client,
                session.settings,
                session.toolbox,
                session.supervisor,
                flags.python,
                session.setup.sources,
            )
            own = bool(flags.tools or flags.mcp)
            loaded = await load_suite(context, suite, flags=flags.settings, load_code=yes, add_loaded_tools=own)
            if "vendor" not in loaded.variants[0].settings:
                session.config.settings(flags.settings)  # raises if nobody has chosen a vendor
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

    try:
        asyncio.run(work())
    except KeyboardInterrupt:
        diagnostic(f"\n{tr('tune.interrupted')}")
        raise SystemExit(1) from None
    except Stopped as stop:
        diagnostic(str(stop), "red")
        raise SystemExit(1) from None


def _print(text: str, colour: str | None = None, bold: bool = False) -> None:
    from ..base.text import printable
    from .headless import writing_stdout

    with writing_stdout():
        click.secho(printable(text), fg=colour, bold=bold)


def _print_diff(lines: list[str]) -> None:
    for line in lines:
        _print(line, _DIFF_COLOURS.get(line[:1]))


def _print_outcome(outcome: "Outcome") -> None:
    _print(str(outcome.headline), bold=True)
    for detail in outcome.details:
        _print(str(detail))
    for note in outcome.notes:
        _print(str(note), "yellow")
    if outcome.diff:
        _print_diff(["", *outcome.diff])
