"""The `toolglass` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import pairwise, takewhile
from typing import Any

import click

from ..base.catalogue import LANGUAGES, tr, use_language
from ..base.errors import InputError
from ..core.config.language import usual_language
from .flags import Flags
from .options import Command, chat_options
from .start import fail

COMMANDS = (
    "watch",
    "ask",
    "call",
    "tools",
    "check",
    "probe",
    "bench",
    "why",
    "tune",
    "learn",
    "open",
    "replay",
    "export",
)


class _Commands(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        found = vars(import_module(f".{cmd_name}", __package__)).values()
        return next(command for command in found if isinstance(command, Command))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.exceptions.NoSuchCommand:  # click looks for a near name among the loaded ones, which are none
            raise click.exceptions.NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx) from None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would otherwise get a legacy code page
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        use_language(_language_flag(args) or usual_language())  # before parsing, which may end in help or an error
        with _reporting(ctx):
            return super().parse_args(ctx, args)

    def main(self, *args: Any, **options: Any) -> Any:
        try:
            return super().main(*args, **options)
        except OSError:
            if not {"-h", "--help", "--version"}.intersection(sys.argv):  # all else is printed by us, not by click
                raise
            from .headless import writing_stdout

            try:
                with writing_stdout():
                    raise
            except InputError as error:
                fail(error)

    def invoke(self, ctx: click.Context) -> object:
        with _reporting(ctx):
            return super().invoke(ctx)


def _language_flag(args: list[str]) -> str | None:
    """The last --lang, wherever it stands. What follows `--` is another program's."""
    words = [word for arg in takewhile(lambda arg: arg != "--", args) for word in arg.split("=", 1)]
    given = [value.lower() for flag, value in pairwise(words) if flag == "--lang"]
    return given[-1] if given and given[-1] in LANGUAGES else None


@contextmanager
def _reporting(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        fail(error)
    except click.UsageError as error:
        from ..base.text import printable
        from .usage import usage_error

        click.echo(printable(usage_error(error, ctx)), err=True)
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        click.echo(f"\n{tr('usage.aborted')}", err=True)
        sys.exit(1)


@click.group(
    "toolglass", _Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="toolglass")
@chat_options
def main(flags: Flags) -> None:
    if click.get_current_context().invoked_subcommand is None:
        from .screen import launch

        launch(flags)
