"""`toolglass learn`."""

import click

from .options import Command, Flags, chat_options


@click.command(cls=Command)
@click.argument("lesson", required=False)
@chat_options
def learn(lesson: str | None, flags: Flags) -> None:
    from ..core.lessons.lesson import find_lesson
    from .screen import launch

    launch(flags, first=f"/learn {find_lesson(lesson).name if lesson else ''}")
