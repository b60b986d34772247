"""`toolglass watch`: the user's own program, on the screen or as a trace on stderr."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .flags import Flags
from .options import FILE, Command, chat_options

if TYPE_CHECKING:
    from ..core.watch.watch import Watch, WatchPlan

PATIENCE = 2.0
"""Nobody reads stderr that closely, so the trace may wait this long for a quiet moment."""


@click.command(cls=Command, context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--headless", is_flag=True)
@click.option("--check", is_flag=True)
@click.option("--record", type=FILE)
@click.option("--answer-from", type=FILE)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N")
@click.option("--step", "hold", is_flag=True)
@click.option("--yes", is_flag=True)
@chat_options
def watch(
    command: tuple[str, ...],
    headless: bool,
    check: bool,
    record: Path | None,
    answer_from: Path | None,
    port: int,
    hold: bool,
    yes: bool,
    flags: Flags,
) -> None:
    import asyncio

    from ..base.errors import InputError
    from ..core.watch.watch import WatchPlan
    from .screen import in_terminal, launch

    if answer_from and "vendor" in flags.settings:
        raise InputError("watch.two-answerers")
    if check and not headless:
        raise InputError("watch.check-needs-headless")
    if hold and headless:
        raise InputError("watch.step-needs-screen")
    stand_in = not command or "vendor" in flags.settings or "offline" in flags.settings
    plan = WatchPlan(command, port, record, answer_from, stand_in, flags.settings.get("model", ""), flags.python)
    if headless:
        raise SystemExit(asyncio.run(_headless(plan, flags, check, yes)))
    if not in_terminal():
        raise InputError("watch.no-terminal")
    launch(flags._replace(settings=flags.settings | {"step": hold}), watching=plan)


async def _headless(plan: "WatchPlan", flags: Flags, check: bool, yes: bool) -> int:
    import asyncio
    import gc
    import signal
    import traceback

    from ..base.catalogue import tr
    from ..core.watch.matching import Strand
    from ..core.watch.watch import Watch
    from .headless import diagnostic, open_session, result
    from .screen import on_signal
    from .trace import TracePrinter, warn_of_practice

    def fail(error: Exception) -> None:
        diagnostic(tr("watch.fault"), "red")
        diagnostic(session.config.secrets.hide("".join(traceback.format_exception(error))), dim=True)

    def print_trace(strand: Strand) -> None:
        printer = TracePrinter(strand.conversation, lambda: f"[{strand.number}] " if observer.count > 1 else "")
        strand.conversation.listeners.append(printer)

    def stop(number: int) -> None:
        if run.program is None:
            stopped.set()
        elif number != signal.SIGINT or not in_foreground:  # at a terminal, Ctrl+C reaches the program by itself
            run.program.interrupt()

    status, stopped, loop = 0, asyncio.Event(), asyncio.get_running_loop()
    in_foreground = sys.stdin.isatty()
    async with open_session(flags, approve=yes, needs_model=plan.stand_in and not plan.answer_from) as session:
        run = Watch(session.config, plan, session.supervisor, fail, PATIENCE)
        observer = run.observer
        observer.begun.append(print_trace)
        on_signal(stop)
        usual = signal.signal(signal.SIGINT, lambda number, _: loop.call_soon_threadsafe(stop, number))
        try:
            await run.start(session.client, session.settings, session.supervisor)
            gc.freeze()  # or a full collection of all that we imported would hold up a request now and then
            warn_of_practice(run.vendor)
            if run.program:
                status = await run.run_program()
            else:
                result(run.url)
                await stopped.wait()
        finally:
            await run.close()
            signal.signal(signal.SIGINT, usual)
    return _conclude(run, status, check)


def _conclude(run: "Watch", status: int, check: bool) -> int:
    """Sum the run up. Returns our exit status, where `status` is the program's."""
    from ..base.catalogue import tr
    from .headless import diagnostic
    from .trace import print_totals

    observer, colour = run.observer, "red" if check else "yellow"
    if run.program and not observer.requests:
        diagnostic(str(run.why_nothing_seen), colour)
    else:
        diagnostic(
            tr("watch.summary", requests=observer.requests, conversations=observer.count, errors=observer.errors),
            dim=True,
        )
    seen = [strand.conversation for strand in observer.strands.values()]
    if len(seen) == observer.count and any(each.tokens for each in seen):  # a very long run forgets its oldest
        print_totals(*seen)
    if run.unasked:
        diagnostic(tr("watch.unasked", count=run.unasked, name=run.plan.answer_from), colour)
    say_where_recorded(run)
    if check and observer.errors:
        return 1
    incomplete = check and (run.unasked or not observer.requests)
    unsaved = run.recorder is not None and run.recorder.failing
    return status or (1 if incomplete or unsaved else 0)


def say_where_recorded(run: "Watch") -> None:
    from ..base.catalogue import tr
    from .headless import diagnostic

    if run.recorder and run.recorder.failing:
        diagnostic(tr("headless.not-saved", path=run.recorder.path), "red")
    elif run.recorder and run.observer.count:
        diagnostic(tr("watch.saved", path=run.recorder.path), dim=True)
