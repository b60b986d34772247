"""`toolglass bench`: the report on stdout, and what is happening on stderr."""

from pathlib import Path

import click

from .flags import Flags
from .options import FILE, Command, chat_options


@click.command(cls=Command)
@click.argument("suite")
@click.option("--json", "as_json", is_flag=True)
@click.option("--variant", metavar="NAME")
@click.option("--against", type=FILE, metavar="REPORT.json")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE")
@click.option("--min-accuracy", type=click.FloatRange(0, 1), metavar="X")
@click.option("--concurrency", type=click.IntRange(1, 256), metavar="N")
@click.option("--repeats", type=click.IntRange(1), metavar="N")
@click.option("--limit", type=click.IntRange(1), metavar="N")
@click.option("--yes", is_flag=True)
@click.option("--fresh", is_flag=True)
@chat_options
def bench(
    suite: str,
    as_json: bool,
    variant: str | None,
    against: Path | None,
    junit: Path | None,
    min_accuracy: float | None,
    concurrency: int | None,
    repeats: int | None,
    limit: int | None,
    yes: bool,
    fresh: bool,
    flags: Flags,
) -> None:
    import asyncio
    from functools import partial

    from ..base.catalogue import tr
    from ..base.errors import InputError
    from ..core.bench.gate import Gate
    from ..core.bench.junit import check_destination, write_error, write_junit
    from ..core.bench.loading import only_variant
    from ..core.bench.report import Report
    from ..core.bench.run import CONCURRENCY, prepare
    from .headless import confirm, diagnostic, open_session, result_json
    from .suites import open_suite

    async def measure() -> tuple[Report, Gate | None]:
        async with open_session(flags, approve=yes, needs_model=False) as session:
            if junit:
                check_destination(junit)
            context, loaded = await open_suite(session, flags, suite, yes, limit)
            if variant is not None:
                loaded = only_variant(loaded, variant)
            if not all("vendor" in each.settings for each in loaded.variants):
                session.config.settings(flags.settings)  # raises if nobody has chosen a vendor
            run = await prepare(context, loaded, repeats, fresh, load_models=yes)
            gate = Gate(against, run) if against else None
            diagnostic(run.statement)
            for warning in [*run.warnings, *(gate.notes if gate else [])]:
                diagnostic(str(warning), "yellow")
            if run.must_ask and not yes and not confirm(tr("bench.may-cost")):
                raise InputError("bench.not-confirmed")
            await run.run(concurrency or CONCURRENCY, partial(session.supervisor.progress, "bench"))
            return Report(run), gate

    try:
        report, gate = asyncio.run(measure())
    except InputError as error:
        if junit:
            write_error(suite, str(error), junit)
        raise
    except KeyboardInterrupt:
        if junit:
            write_error(suite, tr("bench.interrupted"), junit)
        diagnostic("\n" + tr("bench.interrupted"))
        raise SystemExit(1) from None
    drifts = gate.compare(report) if gate else []
    if as_json:
        result_json(report.data() | ({"against": gate.data(drifts)} if gate else {}))
    elif any(figures.answered for figures in report.variants):
        from .bench_report import print_report

        print_report(report, gate, drifts)
    if junit:
        write_junit(report, junit)
    failures = [tr("bench.stopped", why=report.bench.stopped)] if report.bench.stopped else []
    if shortfall := min_accuracy is not None and report.shortfall(min_accuracy):
        failures.append(tr("gate.below-minimum", least=min_accuracy, why=shortfall))
    failures += map(str, gate.failures(drifts) if gate else [])
    for failure in failures:
        diagnostic(failure, "red")
    if failures:
        raise SystemExit(1)
