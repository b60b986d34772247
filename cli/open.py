"""`toolglass open`."""

from pathlib import Path

import click

from .options import FILE, Flags, chat_options, which_conversation


@click.command("open")
@click.argument("file", type=FILE, required=False)
@which_conversation
@chat_options
def open_(file: Path | None, conversation: int | None, flags: Flags) -> None:
    """Continue a recording, or start from a request or a messages array.

    FILE may hold its requests in any form that `check` reads. With no FILE, browse your recordings.
    """
    from .screen import launch

    launch(flags, opening=file, first="" if file else "/open", conversation=conversation)
