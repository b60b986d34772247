"""`toolglass learn`."""

from pathlib import Path

import click

from .flags import Flags
from .options import Command, chat_options


@click.command(cls=Command)
@click.argument("lesson", required=False)
@chat_options
def learn(lesson: str | None, flags: Flags) -> None:
    from ..core.lessons.lesson import find_lesson, names_a_file
    from .screen import launch

    if lesson and names_a_file(lesson):
        from ..core.lessons.teachers_file import read_lesson

        read_lesson(Path(lesson))  # so that a fault in it is plain text, before the screen is taken over
    elif lesson:
        lesson = find_lesson(lesson).name
    launch(flags, first=f"/learn {lesson or ''}")
