import json
import re
from pathlib import Path

import pytest

from support import ROOT
from toolglass.base.errors import InputError
from toolglass.core.lessons.course import Course
from toolglass.core.lessons.facts import FACTS
from toolglass.core.lessons.lesson import lessons_done
from toolglass.core.lessons.teachers_file import CHECKS, COMMANDS, read_lesson

TASK = '[[tasks]]\ninstruction = "Do it."\ncheck = "sent"\n'


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def read(text, encoding="utf-8"):
    Path("mine.toml").write_bytes(text.encode(encoding))
    return read_lesson(Path("mine.toml"))


@pytest.mark.parametrize(("name", "encoding"), [("learning.md", "utf-8-sig"), ("learning.zh.md", "gbk")])
async def test_the_documented_lesson_can_be_taken_as_notepad_saves_it(chat, name, encoding):
    example = re.search(r"```toml\n(.*?)```", page(name), re.S)[1]
    session = chat(vendor="practice")
    course = Course(session, read(example.replace("\n", "\r\n"), encoding))
    course.answer("2")
    await session.send(course.suggestion)
    course.update()
    assert course.progress.verdict.right
    assert course.answer(course.progress.question.answers[0]) and course.progress.task is None
    assert Path("lesson_notes.txt").exists() and not lessons_done(session.config.home)
    assert course.suggestion == "/learn off"


@pytest.mark.parametrize("name", ["learning.md", "learning.zh.md"])
def test_every_check_fact_and_command_is_documented(name):
    names = [*CHECKS, *FACTS, *(f"/{command}" for command in COMMANDS)]
    assert [each for each in names if f"`{each}" not in page(name)] == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "tasks"),
        ("tasks = []", "at least one task"),
        ("format = 2\n" + TASK, "format"),
        ('program = "lesson_a.py"\n' + TASK, "program"),
        ('vendor = "openai"\n' + TASK, "vendor"),
        *(
            (f"settings.{key}\n{TASK}", key.split()[0])
            for key in ("run_tools = true", "step = false", "offline = false")
        ),
        *(
            (f'files.{json.dumps(name)} = "x"\n{TASK}', "may not create")
            for name in ("../lesson_a.py", "lesson_a/b.py", "lesson_a.py\n", "openai.py", "my_loop.py", ".env")
        ),
        *(
            (f"{TASK}suggest = {json.dumps(text)}", "task 1: suggest")
            for text in ("/load lesson_a", " ／LOAD x", "、always", "/no-run off", "/step", "~/a.py", "a\n/always")
        ),
        (TASK.replace("sent", "setting") + 'given = "run_tools=true"', "given must be"),
        (TASK.replace("sent", "snet"), "check must be one of"),
        (TASK + 'predict = { text = "?", fact = "colour" }', "fact must be one of"),
        (TASK + 'predict = { text = "?" }', "either a fact or answers"),
        (TASK + 'predict = { text = "?", fact = "requests", choices = ["many"] }', "choices"),
        (TASK + 'ask = { text = "?", answers = ["a"] }', "either an instruction"),
        ('tools = [{ name = "a", description = "", parameters = { type = 1 } }]\n' + TASK, "not a valid schema"),
    ],
)
def test_a_bad_or_overreaching_file_is_refused_with_its_reason(text, said):
    with pytest.raises(InputError, match=said):
        read('title = "Mine"\n' + text)
    assert [path.name for path in Path().iterdir()] == ["mine.toml"]


def test_a_teachers_lesson_leaves_the_users_safety_settings_alone(chat):
    session = chat(vendor="practice", step=True, run_tools=False)
    session.toolbox.set_edits({"calculate": {"enabled": False}})
    tool = 'tools = [{ name = "calculate", description = "", parameters = {} }]\n'
    course = Course(session, read('title = "Mine"\n' + tool + TASK))
    for _ in ("during", "after"):
        assert (session.settings.step, session.settings.run_tools) == (True, False)
        assert "calculate" not in session.toolbox.offered
        course.close()
