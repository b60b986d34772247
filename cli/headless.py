"""What the commands without a screen share: a session, and printing that is safe for a terminal."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click

from ..base.catalogue import Words, use_language
from ..base.jsontext import dumps
from ..base.text import bar, printable
from ..core.chat.approvals import Supervisor
from ..core.chat.session import Session
from ..core.config.config import Config
from .options import Flags


def result(text: str, newline: bool = True) -> None:
    click.echo(printable(text), nl=newline)


def result_json(value: object) -> None:
    result(dumps(value, indent=2))


def diagnostic(text: str, colour: str | None = None, dim: bool = False) -> None:
    click.secho(printable(text), err=True, fg=colour, dim=dim)


def confirm(question: str) -> bool:
    return sys.stdin.isatty() and click.confirm(printable(question), err=True)


class Terminal(Supervisor):
    async def allow_download(self, what: str) -> bool:
        return await super().allow_download(what) or confirm(f"Download {what}?")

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
        await session.load_tools(flags.tools, flags.mcp)
        session.setup.check_choice()
        yield session
    finally:
        await session.close()
