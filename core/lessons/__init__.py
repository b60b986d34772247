"""Guided exercises, written as data in `lessons.toml`. A step passes only when the recording shows that it was done."""

import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from ...base.errors import InputError
from ...base.jsontext import Json
from ...tools.tool import Tool
from ..chat.session import Session
from ..config.home import Home
from ..conversation.tree import Conversation
from .checks import CHECKS, Evidence

Words = dict[str, str]
"""One text, by language."""
SOURCE = "lesson"
PLAIN_TOGGLES: Json = {"tool_choice": "auto", "parallel": True, "step": False, "run_tools": True, "offline": True}


@dataclass(frozen=True)
class Step:
    check: str
    task: Words
    hint: Words
    given: str = ""
    """The check's argument."""
    suggest: str | Words = ""
    """What Tab types in."""


@dataclass(frozen=True)
class Lesson:
    number: int
    name: str
    title: Words
    goal: Words
    conclusion: Words
    steps: list[Step]
    view: str = "messages"
    needs_room: bool = False
    """On a small screen, the view gets all of it."""
    tools: list[Json] = field(default_factory=list)
    lenient: Words | None = None
    """The conclusion when the vendor accepted a broken history."""


@cache
def lessons() -> list[Lesson]:
    tables = tomllib.loads(Path(__file__).with_name("lessons.toml").read_text("utf-8"))["lesson"]
    return [
        Lesson(number, **table | {"steps": [Step(**step) for step in table["steps"]]})
        for number, table in enumerate(tables, 1)
    ]


def find_lesson(which: str) -> Lesson:
    for lesson in lessons():
        if which.lower() in (str(lesson.number), lesson.name):
            return lesson
    raise InputError(
        f"There is no lesson {which}. Give 1 to {len(lessons())}, or one of: {', '.join(x.name for x in lessons())}."
    )


def lessons_done(home: Home) -> list[str]:
    done = home.recall().get("lessons")
    return done if isinstance(done, list) else []


class Course:
    """One lesson being taken. It starts a new chat with plain toggles and sample weather, on the user's vendor."""

    def __init__(self, session: Session, lesson: Lesson) -> None:
        self.session, self.lesson = session, lesson
        self.passed = 0
        self._seen = 0
        self._settings, self._give_back = session.settings, session.toolbox.borrow(SOURCE)
        session.begin(Conversation())
        session.record()
        session.toolbox.provide(SOURCE, [Tool(**definition, source=SOURCE) for definition in lesson.tools])
        protocols = session.traits.protocols
        session.configure(**PLAIN_TOGGLES, protocol="chat" if session.settings.vendor == "practice" else protocols[0])

    @property
    def lang(self) -> str:
        return self.session.settings.lang

    @property
    def step(self) -> Step | None:
        return self.lesson.steps[self.passed] if self.passed < len(self.lesson.steps) else None

    @property
    def hint(self) -> str:
        return self.step.hint[self.lang] if self.step else self.conclusion

    @property
    def conclusion(self) -> str:
        accepted = any(r.broken and r.status == 200 for r in Evidence(self.session.conversation).rounds)
        return (self.lesson.lenient if accepted and self.lesson.lenient else self.lesson.conclusion)[self.lang]

    @property
    def suggestion(self) -> str:
        if self.step is None:
            return f"/learn {self.lesson.number + 1}" if self.lesson.number < len(lessons()) else "/learn off"
        return self.step.suggest if isinstance(self.step.suggest, str) else self.step.suggest[self.lang]

    def update(self) -> None:
        """Pass every step that the recording now supports."""
        conversation, home = self.session.conversation, self.session.config.home
        if self._seen == len(conversation.records) or self.step is None:
            return
        self._seen, evidence = len(conversation.records), Evidence(conversation)
        while self.step and CHECKS[self.step.check](evidence, self.step.given):
            self.passed += 1
        if self.step is None:
            home.remember(lessons=list(dict.fromkeys([*map(str, lessons_done(home)), self.lesson.name])))

    def answer(self, text: str) -> bool:
        self.session.check_idle()
        if self.step is None or self.step.check != "answered":
            raise InputError("This step asks no question.")
        before = self.passed
        self.session.conversation.note("info", self.session.config.secrets.hide(text), "answer")
        self.update()
        return self.passed > before

    def close(self) -> None:
        """Give the user back their own toggles and tool edits."""
        self._give_back()
        own = {name: getattr(self._settings, name) for name in PLAIN_TOGGLES}
        self.session.take_settings(replace(self.session.settings, **own))
