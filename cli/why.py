"""`toolglass why`: the finding on stdout, and what is happening on stderr."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..base.catalogue import tr
from ..base.errors import InputError
from .flags import Flags
from .options import FILE, Command, chat_options, which_conversation

if TYPE_CHECKING:
    from ..core.why.report import Report

HEEDED = ("vendor", "model", "offline", "lang")
"""Any other setting would change the request in question."""


@click.command(cls=Command)
@click.argument("file", type=FILE)
@click.option("--expect", required=True, metavar="TOOL|none")
@click.option("--json", "as_json", is_flag=True)
@click.option("--request", type=click.IntRange(1), metavar="N")
@which_conversation
@click.option("--budget", type=click.IntRange(20, 2000), metavar="N")
@click.option("--concurrency", type=click.IntRange(1, 256), metavar="N")
@click.option("--yes", is_flag=True)
@chat_options
def why(
    file: Path,
    expect: str,
    as_json: bool,
    request: int | None,
    conversation: int | None,
    budget: int | None,
    concurrency: int | None,
    yes: bool,
    flags: Flags,
) -> None:
    import asyncio
    from functools import partial

    from ..base.files import nothing, write_file
    from ..core.bench.context import BenchContext
    from ..core.bench.run import CONCURRENCY
    from ..core.bench.trial import observe
    from ..core.bench.usage import usage_line
    from ..core.recordings.recorder import new_path
    from ..core.why.inquiry import BUDGET, Inquiry
    from ..core.why.report import Outcome, Report
    from ..core.why.subject import address, own_vendor, subject_in_file
    from .headless import confirm, diagnostic, open_session, result_json

    if flags.tools or flags.mcp or flags.settings.keys() - {*HEEDED, "run_tools", "adapt"}:
        raise InputError("why.other-flags")

    async def inquire() -> tuple[Report, Path]:
        async with open_session(flags, approve=yes, needs_model=False) as session:
            config, supervisor = session.config, session.supervisor
            subject = subject_in_file(file, conversation, request)
            expected = subject.expected(expect)
            context = BenchContext(config, session.client, session.settings, session.toolbox, supervisor)
            if not own_vendor(context, subject):
                config.settings(flags.settings)  # raises if nobody has chosen a vendor
            addressed = await address(context, subject, flags.settings)
            inquiry = Inquiry(addressed, expected, partial(observe, session.client), budget or BUDGET)
            diagnostic(str(inquiry.statement))
            for warning in inquiry.warnings:
                diagnostic(str(warning), "yellow")
            if inquiry.must_ask and not yes and not confirm(tr("bench.may-cost")):
                raise InputError("why.not-confirmed")
            await inquiry.run(concurrency or CONCURRENCY, partial(supervisor.progress, "why"))
            if inquiry.sent < inquiry.budget:
                supervisor.progress("why", inquiry.sent, inquiry.sent)  # ends the line
            return Report(inquiry), new_path(config.home.data / "why")

    try:
        report, path = asyncio.run(inquire())
    except KeyboardInterrupt:
        diagnostic("\n" + tr("why.interrupted"))
        raise SystemExit(1) from None
    saved = None
    try:
        if report.rows:
            write_file(path, report.recording(), nothing, private=True)
            saved = str(path)
    except InputError as error:  # the finding was paid for, so it is printed all the same
        diagnostic(str(error), "yellow")
    if as_json:
        result_json(report.data() | {"recording": saved})
    else:
        _print(report, saved)
    if used := usage_line(report.inquiry.recordings()):
        diagnostic(used, dim=True)
    if report.outcome is Outcome.FAILED:
        if as_json:
            diagnostic(str(report.sentence), "red")
        raise SystemExit(1)


def _print(report: "Report", saved: str | None) -> None:
    from ..core.bench.tables import Cell, Tone
    from .bench_report import print_table
    from .headless import result

    result(str(report.sentence))
    table = report.table()
    if saved:
        table.columns.append("N")
        for row, place in zip(table.rows, report.places(), strict=True):
            row.append(Cell(f"{place[0]}–{place[-1]}" if len(place) > 1 else str(place[0]), tone=Tone.DIM))
    if table.rows:
        print_table(table)
    result(str(report.next_step))
    if saved:
        result(tr("why.saved", count=report.inquiry.sent, path=saved))
