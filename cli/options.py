"""The options that every chat-like command shares, before or after its name."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ..base.catalogue import LANGUAGES, tr
from ..core.conversation.settings import RULES
from .flags import Flags

FILE = click.Path(dir_okay=False, path_type=Path, allow_dash=True)


class Command(click.Command):
    """Its help is in `catalogue/cli.toml`, which is read only when help is asked for."""

    def get_help(self, ctx: click.Context) -> str:
        from .usage import help_page

        return help_page(ctx)


which_conversation = click.option("--conversation", type=click.IntRange(1), metavar="N")


def _finite(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not value < float("inf"):  # FloatRange lets nan and inf through
        raise click.BadParameter(tr("request.give-temperature"))
    return value


_OPTIONS = [
    click.option("--vendor", metavar="NAME"),
    click.option("--model", metavar="ID"),
    click.option("--protocol", type=click.Choice(RULES["protocol"].choices, False)),
    click.option("--tool-choice", metavar="auto|none|required|TOOL"),
    click.option("--parallel/--no-parallel", default=None),
    click.option("--thinking/--no-thinking", default=None),
    click.option("--strict", is_flag=True, default=None),
    click.option("--temperature", type=click.FloatRange(0), metavar="X", callback=_finite),
    click.option("--max-tokens", type=click.IntRange(1), metavar="N"),
    click.option("--system", metavar="TEXT"),
    click.option("--max-rounds", type=click.IntRange(1), metavar="N"),
    click.option("--no-run", "run_tools", flag_value=False, default=None),
    click.option("--no-adapt", "adapt", flag_value=False, default=None),
    click.option("--lang", type=click.Choice(LANGUAGES, False)),
    click.option("--tools", type=click.Path(path_type=Path), metavar="FILE|MODULE[:NAME]", multiple=True),
    click.option("--python", metavar="PATH"),
    click.option("--no-builtin", is_flag=True, default=None),
    click.option("--mcp", metavar="COMMAND|URL|FILE", multiple=True),
    click.option("--offline", is_flag=True, default=None),
    click.option("--theme", metavar="NAME"),
    click.option("--present", is_flag=True, default=None),
]


def chat_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared options, and hands them to the command as `flags`."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        parent = click.get_current_context().parent
        earlier = parent.params if parent else {}

        def take(name: str) -> Any:
            value = given.pop(name)
            if isinstance(value, tuple):
                return (*earlier.get(name, ()), *value)
            return earlier.get(name) if value is None else value

        settings = {name: value for name in RULES if name in given and (value := take(name)) is not None}
        flags = Flags(
            settings,
            take("tools"),
            take("mcp"),
            take("theme"),
            bool(take("present")),
            take("python"),
            bool(take("no_builtin")),
        )
        command(flags=flags, **given)

    for option in reversed(_OPTIONS):
        with_flags = option(with_flags)
    return with_flags
