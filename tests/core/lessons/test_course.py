"""Lessons without a screen."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.errors import InputError
from toolglass.core.chat.branches import rerun, resend_unadapted
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.lessons.answers import Form, read_answer
from toolglass.core.lessons.course import Course
from toolglass.core.lessons.lesson import find_lesson, lessons, worded


@pytest.mark.parametrize(
    ("form", "meaning", "spellings"),
    [
        (Form.NUMBER, "1", ["只用了一次", "只有一次", "就一次", "仅需1次", "才一次", "一共只发了一次请求"]),
        (Form.NUMBER, "2", ["2", "２", "两次", "二", "2次请求", "Two requests.", "twice", "一共两次。", " 02 "]),
        (Form.NUMBER, "1", ["一次", "一", "once"]),
        (Form.NUMBER, None, ["", "2 or 3", "两三次", "问一下天气", "三万", "What is 1 + 1?", "-2", "2.5"]),
        (Form.NUMBER, "3", ["我猜三次吧", "应该是3次", "I think 3 requests"]),
        (Form.NUMBER, "12", ["十二", "十二本", "１２本", "还剩12本", "12 books"]),
        (Form.YES_OR_NO, "no", ["不会接受", "看不到", "不带", "应该不会吧"]),
        (Form.YES_OR_NO, None, ["不知道", "不一定"]),
        (Form.WORD, "3楼", ["三楼", "3楼", "在三楼"]),
        (Form.WORD, "toolcalls", ["tool calls", "tool_calls"]),
        (Form.WORD, "null", ["空值", "null"]),
        (Form.WORD, "lookup", ["应该是lookup吧"]),
        (Form.WORD, ",", ["，"]),
        (Form.YES_OR_NO, "yes", ["会接受", "看得到", "Y", "会", "会的。", "可以"]),
        (Form.YES_OR_NO, "no", ["No!", "不会", "不", "否"]),
        (Form.YES_OR_NO, None, ["会不会", "maybe", ""]),
        (Form.WORD, "string", ["JSON字符串", "a JSON string", "“字符串”", "是字符串", "ＳＴＲＩＮＧ"]),
        (Form.WORD, "user", ['"user"', "the user role", "用户消息"]),
    ],
)
def test_an_answer_is_read_as_it_was_meant(form, meaning, spellings):
    assert [read_answer(text, form) for text in spellings] == [meaning] * len(spellings)


@given(st.text())
def test_any_text_is_a_number_or_is_not(text):
    assert (read_answer(text, Form.NUMBER) or "0").isascii()


def test_numbers_and_names_stay_and_every_chat_lesson_asks_something():
    first = "round-trip anatomy parallel tool-choice missing-result chain bad-arguments extraction anthropic own-tool"
    assert [lesson.name for lesson in lessons()[:11]] == [*first.split(), "description"]
    assert find_lesson("１３").name == "thinking"
    assert all(lesson.program or any(task.ask or task.predict for task in lesson.tasks) for lesson in lessons())


async def test_a_count_is_of_the_last_question_and_three_misses_give_the_answer(chat):
    session = chat(vendor="practice")
    course = Course(session, lessons()[0])
    for _ in range(2):
        await session.send("What is 2 + 2?")
    course.update()
    with pytest.raises(InputError, match="number"):
        course.answer("many")
    assert [course.answer(text) for text in ("4", "1", "3")] == [False, False, True]
    assert (course.progress.verdict.right, course.progress.verdict.words) == (False, "The answer is “2”. ")


async def test_what_was_sent_before_a_prediction_does_not_test_it(chat):
    session = chat(vendor="practice")
    course = Course(session, find_lesson("parallel"))
    await session.send("Warmer now: Beijing or Oslo?")
    course.update()
    course.answer("1")
    await session.send("Hello!")
    course.update()
    assert course.progress.passed == 0
    await session.send("Warmer now: Beijing or Oslo?")
    course.update()
    assert course.progress.verdict.words.startswith("You predicted 1; the trace says 2.")


async def follow(session, suggestion):
    def change(name, value):
        session.configure(replace(session.settings, **{name: value}))

    def edit(name, **fields):
        session.edit_tool(name, replace(session.toolbox.tools[name], **fields))

    match suggestion.split(maxsplit=2):
        case ["/thinking" | "/strict" as name, "on"]:
            change(name[1:], True)
        case ["/tool-choice", choice]:
            change("tool_choice", choice)
        case ["/tool", name]:
            edit(name, enabled=False)
        case ["/describe", name, text]:
            edit(name, description=text)
        case ["/break", name]:
            session.healthy = session.conversation.head
            commit_mistake(session.history, name)
            await session.proceed()
        case ["/back"]:
            session.conversation.move_to(session.healthy)
        case ["/retry"]:
            await rerun(session)
        case ["/retry", "unadapted"]:
            await resend_unadapted(session, [e for e in session.conversation.exchanges if e.record.adapted][-1])
        case _:
            await session.send(suggestion)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(
    ("name", "truths"),
    [
        ("description", ["search", "lookup", "search"]),
        ("broken-json", ["no", "}"]),
        ("thinking", ["yes", "no", "no"]),
        ("strict", ["no", "yes", "null"]),
    ],
)
async def test_a_real_trouble_shows_with_no_key(chat, name, truths, lang):
    session = chat(vendor="practice", lang=lang, temperature=1.5, strict=True)
    own, course, truths = session.settings, Course(session, find_lesson(name)), list(truths)
    for at, task in enumerate(course.lesson.tasks):
        course.update()
        assert course.progress.passed == at
        if task.ask or task.predict:
            course.answer(truths.pop(0))
        if not task.ask:
            await follow(session, worded(task.suggest, lang))
        course.update()
        assert not (task.ask or task.predict) or course.progress.verdict.right
    assert course.progress.task is None
    course.close()
    assert session.settings == own


def test_a_lesson_creates_its_file_and_never_replaces_one(chat):
    Course(chat(vendor="practice"), find_lesson("own-tool"))
    compile(Path("my_clock.py").read_text("utf-8"), "my_clock.py", "exec")
    Path("my_clock.py").write_text("")
    Course(chat(vendor="practice"), find_lesson("own-tool"))
    assert Path("my_clock.py").read_text() == ""
