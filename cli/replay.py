"""`toolglass replay`."""

from pathlib import Path

import click

from .flags import Flags
from .options import FILE, Command, chat_options, which_conversation


@click.command(cls=Command)
@click.argument("file", type=FILE)
@which_conversation
@chat_options
def replay(file: Path, conversation: int | None, flags: Flags) -> None:
    from .screen import launch

    launch(flags, replaying=file, conversation=conversation)
