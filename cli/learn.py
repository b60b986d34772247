"""`toolglass learn`."""

import click

from .options import Flags, chat_options


@click.command()
@click.argument("lesson", required=False)
@chat_options
def learn(lesson: str | None, flags: Flags) -> None:
    """Take short guided lessons in the chat.

    LESSON is a number or a name; without it, choose from the list.
    """
    from ..core.lessons.lesson import find_lesson
    from .screen import launch

    launch(flags, first=f"/learn {find_lesson(lesson).name if lesson else ''}")
