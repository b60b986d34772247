"""`toolglass ask`: one turn, with the answer on stdout and the trace on stderr."""

from pathlib import Path

import click

from .flags import Flags
from .options import FILE, Command, chat_options


@click.command(cls=Command)
@click.argument("prompt")
@click.option("--json", "as_json", is_flag=True)
@click.option("--record", type=FILE)
@click.option("--yes", is_flag=True)
@click.option("--show-prompt", is_flag=True)
@chat_options
def ask(prompt: str, as_json: bool, record: Path | None, yes: bool, show_prompt: bool, flags: Flags) -> None:
    import asyncio
    import os

    from ..base.catalogue import tr
    from ..base.errors import InputError
    from ..base.files import read_text
    from .headless import diagnostic, open_session, result, result_json
    from .trace import TracePrinter, final_answer, print_totals, warn_of_practice

    async def turn() -> bool:
        """Whether it was answered, and saved."""
        async with open_session(flags, approve=yes) as session:
            session.check_can_send(text)
            session.waits_for_sdk = False
            session.record(record)
            if record and session.recorder:
                session.recorder.flush()
                if session.recorder.failing and not os.path.lexists(record):  # a full disk, in contrast, may clear
                    raise InputError("headless.cannot-record", path=record)
            warn_of_practice(session.settings.vendor)
            session.conversation.listeners.append(TracePrinter(session.conversation))
            try:
                answered = await session.send(text)
                if show_prompt:
                    from .prompt_report import print_prompts

                    await print_prompts(session)
            finally:
                print_totals(session.conversation)
                if as_json:
                    result_json(session.conversation.messages)
                elif answer := final_answer(session):
                    result(answer)
        if session.recorder and session.recorder.failing:  # closing the session was the last try
            diagnostic(tr("headless.not-saved", path=session.recorder.path), "red")
            return False
        return answered

    text = read_text(Path("-")) if prompt == "-" else prompt
    if not text.strip():
        raise InputError("headless.empty-prompt")
    if str(record) == "-":
        raise InputError("headless.record-to-stdout")
    if record and os.path.isfile(record) and record.stat().st_size:  # noqa: PTH113 (Path's own raises for a name that is too long)
        raise InputError("headless.record-exists", path=record)
    if not asyncio.run(turn()):
        raise SystemExit(1)
