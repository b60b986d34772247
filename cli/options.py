"""The options that every chat-like command shares, before or after its name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.catalogue import LANGUAGES, tr, use_language
from ..core.conversation.settings import RULES, SettingValues

if TYPE_CHECKING:
    from ..core.chat.session import Session

FILE = click.Path(dir_okay=False, path_type=Path, allow_dash=True)

which_conversation = click.option(
    "--conversation", type=click.IntRange(1), metavar="N", help="Which one, in a file of several (the first)."
)


def _finite(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not value < float("inf"):  # FloatRange lets nan and inf through
        raise click.BadParameter(tr("request.give-temperature"))
    return value


_OPTIONS = [
    click.option("--vendor", metavar="NAME", help="deepseek, qwen, kimi, openai, ollama, practice and more."),
    click.option("--model", metavar="ID", help="The model; by default the vendor's."),
    click.option("--protocol", type=click.Choice(RULES["protocol"].choices, False), help="The API to speak."),
    click.option("--tool-choice", metavar="auto|none|required|TOOL", help="Whether the model may or must call."),
    click.option("--parallel/--no-parallel", default=None, help="Allow several calls in one reply."),
    click.option("--thinking/--no-thinking", default=None, help="Switch the model's reasoning."),
    click.option("--strict", is_flag=True, default=None, help="Send strict schemas."),
    click.option(
        "--temperature", type=click.FloatRange(0), metavar="X", callback=_finite, help="0 picks the likeliest tokens."
    ),
    click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="Tokens in one reply, at most."),
    click.option("--system", metavar="TEXT", help="The system prompt."),
    click.option("--max-rounds", type=click.IntRange(1), metavar="N", help="Requests in one turn, at most (8)."),
    click.option("--no-run", "run_tools", flag_value=False, default=None, help="Stop at the calls; run nothing."),
    click.option(
        "--no-adapt", "adapt", flag_value=False, default=None, help="Do not avoid a vendor's known conflicts."
    ),
    click.option("--lang", type=click.Choice(LANGUAGES, False), help="For lessons, findings and tools."),
    click.option(
        "--tools",
        type=click.Path(path_type=Path),
        metavar="FILE|MODULE[:NAME]",
        multiple=True,
        help="Your own tools: a .py or .json file, or a module.",
    ),
    click.option("--python", metavar="PATH", help="The Python that runs them; by default your project's."),
    click.option("--no-builtin", is_flag=True, default=None, help="Leave out our tools and our system prompt."),
    click.option("--mcp", metavar="COMMAND|URL|FILE", multiple=True, help="An MCP server, or an mcpServers file."),
    click.option("--offline", is_flag=True, default=None, help="The practice vendor and sample weather."),
    click.option("--theme", metavar="NAME", help="dark, light, projector, colorblind, or a .toml file."),
    click.option("--present", is_flag=True, default=None, help="Presenter mode."),
]


@dataclass(frozen=True)
class Flags:
    settings: SettingValues
    """The Settings fields that were given."""
    tools: tuple[Path, ...]
    mcp: tuple[str, ...]
    theme: str | None
    present: bool
    python: str | None = None
    no_builtin: bool = False

    async def load_tools(self, session: "Session") -> None:
        session.setup.python = self.python
        if self.no_builtin:
            session.setup.leave_out_builtin()
        await session.load_tools(self.tools, self.mcp)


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
        if "lang" in settings:  # at once, for the errors that come before there is a session
            use_language(settings["lang"])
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
