"""The `toolglass` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import io
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from ..base.errors import InputError
from .options import Flags, chat_options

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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        found = vars(import_module(f".{cmd_name}", __package__)).values()
        return next(command for command in found if isinstance(command, click.Command))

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
                _fail(error)

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would otherwise get a legacy code page
        try:
            return super().invoke(ctx)
        except InputError as error:
            _fail(error)


def _fail(error: InputError) -> NoReturn:
    from ..base.text import printable

    click.echo(f"Error: {printable(str(error))}", err=True)
    sys.exit(2)


@click.group(
    "toolglass", _Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="toolglass")
@chat_options
def main(flags: Flags) -> None:
    """A terminal chat in which you watch function calling happen.

    With no command, opens the chat. With no key, it starts on a rule-based practice vendor.
    """
    if click.get_current_context().invoked_subcommand is None:
        from .screen import launch

        launch(flags)
