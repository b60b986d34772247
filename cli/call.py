"""`toolglass call`: one tool, no model."""

from pathlib import Path

import click

from .flags import Flags
from .options import Command, chat_options


@click.command(cls=Command)
@click.argument("tool")
@click.argument("arguments", metavar="JSON|FILE", default="{}")
@click.option("--yes", is_flag=True, expose_value=False, hidden=True)  # naming the tool is approval enough
@chat_options
def call(tool: str, arguments: str, flags: Flags) -> None:
    import asyncio

    from ..base.files import parse_json, read_text
    from ..tools.runner import run_tool
    from .headless import diagnostic, open_session, result

    if arguments == "-" or arguments.lower().endswith(".json"):
        arguments = read_text(path := Path(arguments))
        parse_json(arguments, path)  # an empty file would otherwise run the tool with no arguments

    async def run() -> bool:
        async with open_session(flags, needs_model=False) as session:
            outcome = await run_tool(session.toolbox.tools[session.toolbox.key_of(tool)], arguments)
            outcome = outcome.worded(session.settings.lang)
            if outcome.printed:
                diagnostic(session.config.secrets.hide(outcome.printed).rstrip("\n"), dim=True)
            result(session.config.secrets.hide(outcome.content))
            return not outcome.status.failed

    if not asyncio.run(run()):
        raise SystemExit(1)
