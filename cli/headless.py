"""What the commands without a screen share: a session, and printing that is safe for a terminal."""

import errno
import json
import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import click

from ..base.catalogue import Words, tr, use_language
from ..base.errors import InputError
from ..base.jsontext import dumps
from ..base.text import bar, printable
from ..core.chat.approvals import Supervisor
from ..core.chat.session import Session
from ..core.config.config import Config
from .flags import Flags

CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # the second is what Windows reports
ANSWERS = {"y": True, "yes": True, "n": False, "no": False, "": False}


@contextmanager
def writing_stdout() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # What is left in the buffer would fail once more when Python exits.
        with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if error.errno in CLOSED_PIPE:  # `head` has read all that it wants
            raise click.exceptions.Exit(1) from None
        raise InputError("headless.cannot-print", why=error.strerror) from None


def result(text: str, newline: bool = True) -> None:
    with writing_stdout():
        click.echo(printable(text), nl=newline)


def result_json(value: object, indent: int | None = 2) -> None:
    if sys.platform == "win32" and not sys.stdout.isatty():
        # PowerShell's `>` and `|` decode in the console's code page, which only ASCII is sure to survive.
        result(json.dumps(value, allow_nan=False, indent=indent))
    else:
        result(dumps(value, indent=indent))


def diagnostic(text: str, colour: str | None = None, dim: bool = False) -> None:
    click.secho(printable(text), err=True, fg=colour, dim=dim)


def confirm(question: str) -> bool:
    """Not click's own, which scolds in English."""
    while sys.stdin.isatty():
        typed = click.prompt(f"{printable(question)} [y/N]", default="", show_default=False, err=True)
        if (answer := ANSWERS.get(typed.strip().lower())) is not None:
            return answer
        diagnostic(tr("headless.yes-or-no"))
    return False


class Terminal(Supervisor):
    async def allow_download(self, what: str) -> bool:
        return await super().allow_download(what) or confirm(tr("dialog.download", what=what))

    def report(self, words: Words) -> None:
        diagnostic(str(words), "yellow")

    def progress(self, what: Words, done: int, total: int) -> None:
        if sys.stderr.isatty() and total:
            click.echo(
                f"\r{printable(str(what))} {bar(done / total, 24)} {done / total:4.0%}", err=True, nl=done >= total
            )


@asynccontextmanager
async def open_session(flags: Flags, approve: bool = False, needs_model: bool = True) -> AsyncIterator[Session]:
    config = Config()
    session = Session(config, config.settings(flags.settings, fall_back=not needs_model), Terminal(approve))
    use_language(session.settings.lang)
    try:
        await flags.load_tools(session)
        for python in session.toolbox.pythons:
            diagnostic(str(python), dim=True)
        session.setup.check_choice()
        yield session
    finally:
        await session.close()
