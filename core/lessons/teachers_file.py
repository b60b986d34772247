"""A teacher's own lesson. The file is a stranger's: it can run no code and loosen no safety setting."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, JsonValue, Tag, TypeAdapter

from ...base import limits
from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.files import decode, parse_toml, read_raw, validated
from ...base.jsontext import dicts_in
from ...tools.schemas.validate import schema_fault
from ...tools.tool import LEGAL_NAME
from ..protocols import PROTOCOLS
from ..protocols.offer import MODES
from .answers import Form, read_answer
from .facts import FACTS
from .lesson import Lesson, Question, Task, Wording, lesson_from
from .progress import form_for

CHECKS = (
    "sent",
    "replied",
    "refused",
    "called",
    "ran",
    "failed",
    "round_trip",
    "calls_together",
    "calls_apart",
    "recovered",
    "extracted",
    "runs_agree",
    "dropped_result",
    "went_back",
    "reworded",
    "setting",
)
SETTINGS = ("tool_choice", "parallel", "thinking", "strict", "protocol")
COMMANDS = (
    "tool-choice",
    "parallel",
    "thinking",
    "strict",
    "protocol",
    "temperature",
    "describe",
    "break",
    "back",
    "retry",
    "repeat",
    "view",
    "compare",
    "no-run on",
    "step on",
)
"""Tab and Enter run a suggestion, so it may be none that loads, writes, approves or changes who is asked."""

FILE_NAME = re.compile(r"lesson_[A-Za-z0-9_-]{1,40}\.(py|txt|md|json|csv)")
"""The prefix keeps out every name that something runs or obeys unasked, such as conftest.py or openai.py."""
_ENDS_IN_A_FILE = re.compile(r"\.(py|json|toml)\W*$")
"""The input line takes that for a dropped file, and offers to load it."""

_Short = Annotated[str, Field(max_length=600)]
_Answer = Annotated[_Short, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
_Text = Annotated[
    Annotated[_Short, Tag("text")] | Annotated[dict[Literal["en", "zh"], _Short], Tag("languages")],
    Discriminator(lambda value: "languages" if isinstance(value, dict) else "text"),  # one error, not one for each form
]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Question(_Table):
    text: _Text
    fact: _Short = ""
    answers: list[_Answer] = []
    choices: list[_Answer] = Field([], max_length=8)
    why: _Text = ""


class _Task(_Table):
    instruction: _Text = ""
    check: _Short = ""
    given: _Short = ""
    suggest: _Text = ""
    hint: _Text = ""
    predict: _Question | None = None
    ask: _Question | None = None


class _Tool(_Table):
    name: str
    description: Wording
    parameters: dict[str, JsonValue]
    canned: str | None = None


class _Settings(_Table):
    system: str = ""
    tool_choice: str = ""
    parallel: bool = True
    thinking: bool = False
    strict: bool = False
    run_tools: Literal[False] = False


class _Lesson(_Table):
    format: Literal[1] = 1
    title: _Text
    goal: _Text = ""
    conclusion: _Text = ""
    view: Literal["messages", "wire", "timeline", "tools", "compare", "diagram"] = "messages"
    vendor: Literal["yours", "practice"] = "yours"
    only_its_tools: bool = False
    settings: _Settings = _Settings()
    tools: list[_Tool] = Field([], max_length=50)
    files: dict[str, Wording] = Field({}, max_length=10)
    tasks: list[_Task] = Field(max_length=40)


def read_lesson(path: Path) -> Lesson:
    text = decode(read_raw(path, limits.LESSON_BYTES), path).replace("\r\n", "\n")
    written = parse_toml(text, path)
    for number, one in enumerate(dicts_in(written.get("tasks")), 1):  # pydantic would count them from 0
        validated(TypeAdapter(_Task), one, phrase("lesson.task-of", path=path, number=number))
    table = validated(TypeAdapter(_Lesson), written, path).model_dump(exclude_unset=True)
    table.pop("format", None)
    table["runs_tools"] = any(task.get("check") in ("ran", "failed", "round_trip") for task in table["tasks"])
    lesson = lesson_from(table)
    if fault := _fault(lesson):
        raise InputError("lesson.bad-file", path=path, fault=fault)
    for number, task in enumerate(lesson.tasks, 1):
        if fault := _task_fault(task):
            raise InputError("lesson.bad-task", path=path, number=number, fault=fault)
    return lesson


def _fault(lesson: Lesson) -> Phrase | None:
    if not lesson.tasks:
        return phrase("lesson.no-tasks")
    for name in lesson.files:
        if not FILE_NAME.fullmatch(name):
            return phrase("lesson.bad-file-name", name=name[:80])
    names = [tool.name for tool in lesson.tools]
    for tool in lesson.tools:
        if not LEGAL_NAME.fullmatch(tool.name) or names.count(tool.name) > 1:
            return phrase("lesson.bad-tool-name", name=tool.name[:80])
        if fault := schema_fault(tool.parameters):
            return phrase("lesson.bad-schema", name=tool.name, fault=fault)
    if lesson.settings.get("tool_choice", "auto") not in (*MODES, *names):
        return phrase("lesson.not-one-of", key="settings.tool_choice", choices=[*MODES, *names])
    return None


def _task_fault(task: Task) -> Phrase | None:
    if task.ask and (task.check or task.predict or task.instruction or task.suggest):
        return phrase("lesson.ask-or-do")
    if not task.ask and not task.instruction:
        return phrase("lesson.ask-or-do")
    if not task.ask and task.check not in CHECKS:
        return phrase("lesson.not-one-of", key="check", choices=CHECKS)
    if task.check == "setting" and not _may_ask_for(task.given):
        return phrase("lesson.bad-setting", names=SETTINGS)
    if task.check == "round_trip" and task.given not in ("", *PROTOCOLS):
        return phrase("lesson.not-one-of", key="given", choices=list(PROTOCOLS))
    suggestions = [task.suggest] if isinstance(task.suggest, str) else task.suggest.values()
    if not all(map(_may_suggest, suggestions)):
        return phrase("lesson.bad-suggestion", commands=[f"/{name}" for name in COMMANDS])
    question = task.ask or task.predict
    return _question_fault(question) if question else None


def _may_ask_for(given: str) -> bool:
    name, _, value = given.partition("=")
    return given in ("run_tools=false", "step=true") or (name in SETTINGS and value != "" and "=" not in value)


def _may_suggest(text: str) -> bool:
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    if not text.isprintable() or _ENDS_IN_A_FILE.search(plain):
        return False
    if not plain.startswith(("/", "、")):
        return True
    return any(plain[1:] == name or plain[1:].startswith(f"{name} ") for name in COMMANDS)


def _question_fault(question: Question) -> Phrase | None:
    if bool(question.fact) == bool(question.answers) or not all(read_answer(a, Form.WORD) for a in question.answers):
        return phrase("lesson.fact-or-answers")
    if question.fact and question.fact.partition(":")[0] not in FACTS:
        return phrase("lesson.not-one-of", key="fact", choices=list(FACTS))
    if not all(read_answer(choice, form_for(question)) for choice in question.choices):
        return phrase("lesson.bad-choices")
    if question.choices and question.answers and not set(question.answers) & set(question.choices):
        return phrase("lesson.not-one-of", key="answers", choices=question.choices)
    return None
