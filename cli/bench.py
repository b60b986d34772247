"""`toolglass bench`: the report on stdout, and what is happening on stderr."""

import click

from .options import Flags, chat_options


@click.command()
@click.argument("suite")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--min-accuracy", type=click.FloatRange(0, 1), metavar="X", help="Exit 1 unless every variant reaches X.")
@click.option("--concurrency", type=click.IntRange(1, 256), metavar="N", help="Requests at a time (4).")
@click.option("--repeats", type=click.IntRange(1), metavar="N", help="Times to ask each case (the suite's, or 1).")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Run only the first N cases.")
@click.option("--yes", is_flag=True, help="Approve a long run, the suite's Python tools file and its local models.")
@click.option("--fresh", is_flag=True, help="Start over instead of resuming an unfinished run.")
@chat_options
def bench(
    suite: str,
    as_json: bool,
    min_accuracy: float | None,
    concurrency: int | None,
    repeats: int | None,
    limit: int | None,
    yes: bool,
    fresh: bool,
    flags: Flags,
) -> None:
    """Compare tool descriptions, prompts and models.

    SUITE is a .toml suite, a .csv of cases, a BFCL question file, or the word example. No tool is run.
    """
    import asyncio
    from functools import partial

    from ..base.catalogue import tr
    from ..base.errors import InputError
    from ..core.bench.context import BenchContext
    from ..core.bench.loading import load_suite
    from ..core.bench.report import Report
    from ..core.bench.run import CONCURRENCY, prepare
    from .headless import confirm, diagnostic, open_session, result_json

    async def measure() -> Report:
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
            loaded = await load_suite(
                context, suite, flags=flags.settings, limit=limit, load_code=yes, add_loaded_tools=own
            )
            if not all("vendor" in variant.settings for variant in loaded.variants):
                session.config.settings(flags.settings)  # raises if nobody has chosen a vendor
            run = await prepare(context, loaded, repeats, fresh, load_models=yes)
            diagnostic(run.statement)
            for warning in run.warnings:
                diagnostic(warning, "yellow")
            if run.must_ask and not yes and not confirm(tr("bench.may-cost")):
                raise InputError("bench.not-confirmed")
            await run.run(concurrency or CONCURRENCY, partial(session.supervisor.progress, "bench"))
            return Report(run)

    try:
        report = asyncio.run(measure())
    except KeyboardInterrupt:
        diagnostic("\nInterrupted. The same command resumes from the results so far.")
        raise SystemExit(1) from None
    if as_json:
        result_json(report.data())
    elif any(figures.answered for figures in report.variants):
        from .bench_report import print_report

        print_report(report)
    if stopped := report.bench.stopped:
        diagnostic(f"Stopped: {stopped}", "red")
    if shortfall := min_accuracy is not None and report.shortfall(min_accuracy):
        diagnostic(f"--min-accuracy {min_accuracy:g} is not met: {shortfall}.", "red")
    if stopped or shortfall:
        raise SystemExit(1)
