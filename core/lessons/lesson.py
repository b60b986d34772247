"""A lesson as `lessons.toml` gives it, and which ones the user has done."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ...base.errors import InputError
from ...base.jsontext import Json
from ..config.home import Home

Translations = dict[str, str]
"""One text, by language."""


@dataclass(frozen=True)
class Task:
    check: str
    instruction: Translations
    hint: Translations
    given: str = ""
    """The check's argument."""
    suggest: str | Translations = ""
    """What Tab types in."""


@dataclass(frozen=True)
class Lesson:
    number: int
    name: str
    title: Translations
    goal: Translations
    conclusion: Translations
    tasks: list[Task]
    view: str = "messages"
    needs_room: bool = False
    """On a small screen, the view gets all of it."""
    needs: list[str] = field(default_factory=list)
    """The tools that must be on."""
    runs_tools: bool = True
    tools: list[Json] = field(default_factory=list)
    lenient: Translations | None = None
    """The conclusion when the vendor accepted a broken history."""


@cache
def lessons() -> list[Lesson]:
    tables = tomllib.loads(Path(__file__).with_name("lessons.toml").read_text("utf-8"))["lesson"]
    return [
        Lesson(number, **table | {"tasks": [Task(**task) for task in table["tasks"]]})
        for number, table in enumerate(tables, 1)
    ]


def find_lesson(which: str) -> Lesson:
    for lesson in lessons():
        if which.lower() in (str(lesson.number), lesson.name):
            return lesson
    names = [lesson.name for lesson in lessons()]
    raise InputError("lesson.unknown", which=which, last=len(names), names=names)


def lessons_done(home: Home) -> list[str]:
    done = home.recall().get("lessons")
    return done if isinstance(done, list) else []
