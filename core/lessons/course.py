"""One lesson being taken."""

from dataclasses import replace

from ...base.catalogue import Phrase, language, phrase
from ...base.errors import InputError
from ...tools.builtin import builtin_tools
from ...tools.tool import Tool
from ...tools.toolbox import DEFINITION_FIELDS
from ..chat.loan import Loan
from ..chat.session import Session
from ..conversation.records import NoteKind
from ..conversation.settings import SettingValues
from ..conversation.tree import Conversation
from .checks import CHECKS, Evidence
from .lesson import Lesson, Task, lessons, lessons_done

SOURCE = "lesson"

PLAIN_TOGGLES: SettingValues = {"tool_choice": "auto", "parallel": True, "offline": True}
"""None of them loosens a safety setting: only the user does that."""


class Course:
    """One lesson being taken. It starts a new chat with plain toggles and sample weather, on the user's vendor."""

    def __init__(self, session: Session, lesson: Lesson) -> None:
        self.session, self.lesson = session, lesson
        self.passed = 0
        self._seen = 0
        session.follow_language()
        self._loan = Loan(session.setup, SOURCE)
        settings = replace(session.settings, **PLAIN_TOGGLES, protocol=session.setup.traits.protocols[0])
        off = [key for key, tool in session.toolbox.tools.items() if not tool.enabled]
        tools = [Tool(**definition, source=SOURCE) for definition in lesson.tools]
        ours = builtin_tools(settings.lang, offline=True, env={})
        tools += [tool for tool in ours if tool.name not in session.toolbox.tools]  # left out by --no-builtin
        self._loan.impose(settings, tools, {key: {"enabled": False} for key in off})
        session.begin(Conversation())
        session.record()
        session.setup.record_in(session.conversation)

    @property
    def lang(self) -> str:
        return language()

    @property
    def task(self) -> Task | None:
        return self.lesson.tasks[self.passed] if self.passed < len(self.lesson.tasks) else None

    @property
    def hint(self) -> str:
        return self.task.hint[self.lang] if self.task else self.conclusion

    @property
    def obstacles(self) -> list[tuple[Phrase, str]]:
        """The user's safety settings under which this lesson cannot be done, each with the command that undoes it."""
        tools = self.session.toolbox.tools
        off = [tools[key].name for key in self.lesson.needs if key in tools and not tools[key].enabled]
        found = [(phrase("lesson.tool-off", name=name), f"/tool {name}") for name in off]
        if self.lesson.runs_tools and not self.session.settings.run_tools:
            found.append((phrase("lesson.no-run"), "/no-run off"))
        return found

    @property
    def conclusion(self) -> str:
        accepted = any(r.broken and r.status == 200 for r in Evidence(self.session.conversation).rounds)
        return (self.lesson.lenient if accepted and self.lesson.lenient else self.lesson.conclusion)[self.lang]

    @property
    def suggestion(self) -> str:
        if self.task is None:
            return f"/learn {self.lesson.number + 1}" if self.lesson.number < len(lessons()) else "/learn off"
        return self.task.suggest if isinstance(self.task.suggest, str) else self.task.suggest[self.lang]

    def update(self) -> None:
        """Pass every task that the recording now supports."""
        conversation, home = self.session.conversation, self.session.config.home
        if self._seen == len(conversation.records) or self.task is None:
            return
        self._seen, evidence = len(conversation.records), Evidence(conversation)
        while self.task and CHECKS[self.task.check](evidence, self.task.given):
            self.passed += 1
        if self.task is None:
            home.remember(lessons=list(dict.fromkeys([*map(str, lessons_done(home)), self.lesson.name])))

    def answer(self, text: str) -> bool:
        self.session.check_idle()
        if self.task is None or self.task.check != "answered":
            raise InputError("lesson.no-question")
        before = self.passed
        self.session.conversation.note(NoteKind.INFO, text, "answer")
        self.update()
        return self.passed > before

    def close(self) -> None:
        """Undo the lesson's toggles, and what its tasks had the user set. All else that the user set stays."""
        asked_for: list[str] = []
        for task in self.lesson.tasks:
            name = task.given.partition("=")[0]
            if task.check == "setting" and task.given == f"{name}={getattr(self.session.settings, name)}":
                asked_for.append(name)
            elif task.check == "reworded":
                asked_for += DEFINITION_FIELDS
        self._loan.give_back(asked_for)
