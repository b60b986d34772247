"""`toolglass replay`."""

from pathlib import Path

import click

from .options import FILE, Flags, chat_options, which_conversation


@click.command()
@click.argument("file", type=FILE)
@which_conversation
@chat_options
def replay(file: Path, conversation: int | None, flags: Flags) -> None:
    """Play a recording back, with no network.

    `toolglass replay demo` plays the one that ships.
    """
    from .screen import launch

    launch(flags, replaying=file, conversation=conversation)
