"""A lesson as `lessons.toml` gives it, and which ones the user has done."""

import tomllib
import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path

from ...base.catalogue import language
from ...base.errors import InputError
from ...base.jsontext import Json
from ..config.home import Home
from ..conversation.settings import SettingValues

FOLDER = Path(__file__).parent

Wording = str | dict[str, str]
"""One text for everyone, or one for each language."""


def worded(text: Wording, lang: str = "") -> str:
    """In that language, else the screen's, or in whichever it was written."""
    if isinstance(text, str):
        return text
    return text.get(lang or language()) or next(iter(text.values()), "")


class Player(StrEnum):
    """Who plays the model."""

    USERS_VENDOR = "yours"
    PRACTICE = "practice"
    """For a trouble that a real model does not make on request."""
    RECORDING = "recording"
    """For what only a real model does. A user who has one keeps it."""


@dataclass(frozen=True)
class Question:
    text: Wording
    fact: str = ""
    """What in the recording gives the right answer: a name in `facts.py`."""
    answers: list[str] = field(default_factory=list)
    """The right answers, where no fact gives them."""
    choices: list[str] = field(default_factory=list)
    why: Wording = ""
    """Shown beside the right answer."""
    also: dict[str, str] = field(default_factory=dict)
    """Other words for an answer, such as its Chinese."""


@dataclass(frozen=True)
class Task:
    """Something to do (`check`), perhaps after a prediction (`predict`), or else something to answer (`ask`)."""

    instruction: Wording = ""
    check: str = ""
    given: str = ""
    """The check's argument."""
    suggest: Wording = ""
    """What Tab types in."""
    again: bool = False
    """The learner must send their own last question once more, and Tab types that."""
    hint: Wording = ""
    unmet: Wording = ""
    """What the check looks for, said after a try that did not pass."""
    line: str = ""
    """Some text of the program's line that is to be mended. The editor opens there."""
    predict: Question | None = None
    ask: Question | None = None


@dataclass(frozen=True)
class LessonTool:
    """A definition with no code."""

    name: str
    description: Wording
    parameters: Json
    canned: str | None = None


@dataclass(frozen=True)
class Lesson:
    title: Wording
    tasks: list[Task]
    goal: Wording = ""
    conclusion: Wording = ""
    name: str = ""
    number: int = 0
    """A teacher's lesson has neither."""
    view: str = "messages"
    needs_room: bool = False
    """On a small screen, the view gets all of it."""
    needs: list[str] = field(default_factory=list)
    """The tools that must be on."""
    runs_tools: bool = True
    tools: list[LessonTool] = field(default_factory=list)
    only_its_tools: bool = False
    settings: SettingValues = field(default_factory=dict)
    vendor: Player = Player.USERS_VENDOR
    files: dict[str, Wording] = field(default_factory=dict)
    """By name: those to create in the current folder."""
    program: str = ""
    """One of `files`, whose traffic the lesson checks in place of the chat's."""
    lenient: Wording = ""
    """The conclusion when the vendor accepted a broken history."""


def task_from(table: Json) -> Task:
    questions: Json = {key: Question(**table[key]) for key in ("predict", "ask") if key in table}
    return Task(**table | questions)


def lesson_from(table: Json) -> Lesson:
    parts: Json = {
        "tasks": [task_from(task) for task in table["tasks"]],
        "tools": [LessonTool(**tool) for tool in table.get("tools", [])],
        "vendor": Player(table.get("vendor", Player.USERS_VENDOR)),
    }
    return Lesson(**table | parts)


@cache
def lessons() -> list[Lesson]:
    tables = tomllib.loads((FOLDER / "lessons.toml").read_text("utf-8"))["lesson"]
    return [lesson_from(table | {"number": number}) for number, table in enumerate(tables, 1)]


def names_a_file(which: str) -> bool:
    return ".toml" in which.lower()  # a dropped file comes in quotes


def find_lesson(which: str) -> Lesson:
    for lesson in lessons():
        if unicodedata.normalize("NFKC", which).lower() in (str(lesson.number), lesson.name):
            return lesson
    names = [lesson.name for lesson in lessons()]
    raise InputError("lesson.unknown", which=which, last=len(names), names=names)


def lessons_done(home: Home) -> list[str]:
    done = home.recall().get("lessons")
    return done if isinstance(done, list) else []
