"""One lesson being taken."""

import os
from dataclasses import replace
from pathlib import Path

from ...base.catalogue import Phrase, phrase, tr
from ...base.files import nothing, write_file
from ...tools.builtin import builtin_tools
from ...tools.tool import LESSON, Tool
from ...tools.toolbox import DEFINITION_FIELDS, ToolEdit
from ..chat.loan import Loan
from ..chat.session import Session
from ..conversation.settings import WHO_ANSWERS, Settings, SettingValues
from ..conversation.tree import Conversation
from ..vendors.vendor import PRACTICE, Vendor
from .evidence import Evidence
from .lesson import Lesson, Player, Task, lessons, lessons_done, worded
from .progress import Progress

PLAIN_TOGGLES: SettingValues = {"tool_choice": "auto", "parallel": True, "offline": True}
"""None of them loosens a safety setting: only the user does that."""
NEED_A_CALL = ("called", "ran", "round_trip", "extracted")


class Course:
    """It starts a new chat with plain toggles and sample weather, and gives the user's own back at its end."""

    def __init__(self, session: Session, lesson: Lesson) -> None:
        self.session, self.lesson = session, lesson
        self.file_notes = [_create(name, worded(text)) for name, text in lesson.files.items()]
        self.progress = Progress(lesson.tasks)
        self.hinted: Task | None = None
        """The task for which the learner last asked for a hint."""
        self._seen: object = None
        self._forced = ""
        session.follow_language()
        self._own = session.settings
        self._recorded: Vendor | None = None
        if lesson.vendor is Player.RECORDING and session.settings.vendor == PRACTICE:
            from .recorded_model import RECORDED

            self._recorded = session.config.vendors[RECORDED.name] = RECORDED
        self._loan = Loan(session.setup, LESSON)
        tools = self._tools()
        self._loan.impose(self._settings(), tools, self._edits(tools))
        session.begin(Conversation())
        session.record()
        session.setup.record_in(session.conversation)

    def _settings(self) -> Settings:
        values: SettingValues = PLAIN_TOGGLES | {"protocol": self.session.setup.traits.protocols[0]}
        if vendor := self._recorded or (self.lesson.vendor is Player.PRACTICE and self.session.config.vendor(PRACTICE)):
            usual = Settings(vendor.name, vendor.model)
            plain = (*WHO_ANSWERS, "thinking", "strict", "adapt", "temperature", "max_tokens", "extra_body")
            values |= {name: getattr(usual, name) for name in plain}
        if self._recorded:
            from .recorded_model import SAMPLING

            values |= SAMPLING
        return replace(self._own, **values | self.lesson.settings)

    def _tools(self) -> list[Tool]:
        lang = self._own.lang
        tools = [
            Tool(tool.name, worded(tool.description, lang), tool.parameters, source=LESSON, canned=tool.canned)
            for tool in self.lesson.tools
        ]
        if self.lesson.only_its_tools:
            return tools
        ours = builtin_tools(lang, offline=True, env={})
        return [tool for tool in ours if tool.name not in self.session.toolbox.tools] + tools  # after --no-builtin

    def _edits(self, tools: list[Tool]) -> dict[str, ToolEdit]:
        """What the user has switched off stays off."""
        its_own = {tool.name for tool in tools}
        return {
            key: {"enabled": False}
            for key, tool in self.session.toolbox.tools.items()
            if not tool.enabled or (self.lesson.only_its_tools and key not in its_own)
        }

    @property
    def from_recording(self) -> bool:
        return self.session.vendor is self._recorded

    @property
    def hint(self) -> str:
        task, question = self.progress.task, self.progress.question
        if task is None:
            return self.conclusion
        if question and task.predict:
            return tr("lesson.just-guess")
        return worded(task.hint) or tr("lesson.look-again" if question else "lesson.press-tab")

    @property
    def obstacles(self) -> list[tuple[Phrase, str]]:
        """The user's settings under which this lesson cannot be done, each with the command that undoes it."""
        tools = self.session.toolbox.tools
        off = [tools[key].name for key in self.lesson.needs if key in tools and not tools[key].enabled]
        found = [(phrase("lesson.tool-off", name=name), f"/tool {name}") for name in off]
        if self.lesson.runs_tools and not self.session.settings.run_tools:
            found.append((phrase("lesson.no-run"), "/no-run off"))
        return found

    @property
    def conclusion(self) -> str:
        if self.lesson.lenient and self._accepted_broken_history():
            return worded(self.lesson.lenient)
        return worded(self.lesson.conclusion) or tr("lesson.done")

    def _accepted_broken_history(self) -> bool:
        return any(r.broken and r.status == 200 for r in Evidence(self.session.conversation).rounds)

    @property
    def suggestion(self) -> str:
        if (task := self.progress.task) is None:
            return f"/learn {self.lesson.number + 1}" if 0 < self.lesson.number < len(lessons()) else "/learn off"
        if self.progress.question:
            return "/answer "
        if task.again and self.progress.last_prompt:
            return self.progress.last_prompt
        if choice := self._choice_to_force:
            return f"/tool-choice {choice}"
        return self._recorded_suggestion(task) if self.from_recording else worded(task.suggest)

    @property
    def _choice_to_force(self) -> str:
        """A teacher writes for a model. The practice vendor reads no descriptions, so it may need forcing."""
        task, session = self.progress.task, self.session
        if self.lesson.number or session.settings.vendor != PRACTICE or not (task and self.progress.missed):
            return ""
        called = [call.name for trip in Evidence(session.conversation).turn for call in trip.calls]
        named = task.given if task.given in session.toolbox.offered else ""
        if task.check not in NEED_A_CALL or (named in called if named else called):
            return ""
        choice = named or "required"
        return "" if choice == session.settings.tool_choice else choice

    @property
    def nudge(self) -> str:
        """After a try that did not pass."""
        if not (self.progress.task and self.progress.missed):
            return ""
        if self._choice_to_force:
            return tr("lesson.force-the-call")
        return worded(self.progress.task.unmet) or tr("lesson.not-yet")

    def _recorded_suggestion(self, task: Task) -> str:
        """In the language of the recorded tools. After a wording that was not recorded, the one that was."""
        exchanges = self.session.conversation.exchanges
        if task.check == "replied_to_rewording" and exchanges and not exchanges[-1].answered:
            rewording = worded(self.lesson.tasks[self.progress.passed - 1].suggest, self._own.lang)
            _, name, description = rewording.split(maxsplit=2)
            if self.session.toolbox.tools[name].description != description:
                return rewording
        return worded(task.suggest, self._own.lang)

    def update(self, *conversations: Conversation) -> None:
        """Look at the chat, or else at a program's conversations."""
        conversations = conversations or (self.session.conversation,)
        state = [(conversation, len(conversation.records)) for conversation in conversations]
        if state != self._seen and self.progress.task:
            self._seen = state
            self.progress.see(*conversations)
            self._forced = self._choice_to_force or self._forced
            self._remember()

    def answer(self, text: str) -> bool:
        self.session.check_idle()
        taken = self.progress.answer(text)
        self._remember()
        return taken

    def _remember(self) -> None:
        home = self.session.config.home
        if self.progress.task is None and self.lesson.name:
            home.remember(lessons=list(dict.fromkeys([*map(str, lessons_done(home)), self.lesson.name])))

    def close(self) -> None:
        """Undo the lesson's toggles, and what its tasks had the user set. All else that the user set stays."""
        session = self.session
        asked_for = ["tool_choice"] if session.settings.tool_choice == self._forced else []
        for task in self.lesson.tasks:
            name, _, value = task.given.partition("=")
            if task.check == "setting" and value.lower() == str(getattr(session.settings, name)).lower():
                asked_for.append(name)
            elif task.check == "reworded":
                asked_for += DEFINITION_FIELDS
        self._loan.give_back(asked_for)
        if self._recorded:
            if self.from_recording:  # the user gave it another model, but it ends with the lesson all the same
                session.setup.take(replace(session.settings, **{key: getattr(self._own, key) for key in WHO_ANSWERS}))
            del session.config.vendors[self._recorded.name]


def _create(name: str, text: str) -> Phrase:
    """Whatever has that name already is the learner's, even an empty file or a link."""
    path = Path(name).absolute()
    if os.path.lexists(path):
        return phrase("lesson.file-kept", name=name)
    write_file(path, text, nothing)
    return phrase("lesson.file-created", name=name)
