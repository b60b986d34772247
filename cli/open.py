"""`toolglass open`."""

from pathlib import Path

import click

from .flags import Flags
from .options import FILE, Command, chat_options, which_conversation


@click.command("open", Command)
@click.argument("file", type=FILE, required=False)
@which_conversation
@chat_options
def open_(file: Path | None, conversation: int | None, flags: Flags) -> None:
    from .screen import launch

    launch(flags, opening=file, first="" if file else "/open", conversation=conversation)
