"""A lesson marks what the learner really did, and says why a try did not pass."""

from dataclasses import replace
from pathlib import Path

import pytest

from toolglass.base.catalogue import in_language
from toolglass.base.errors import InputError
from toolglass.core.chat.branches import rerun
from toolglass.core.conversation.entries import Note
from toolglass.core.lessons.course import Course
from toolglass.core.lessons.lesson import find_lesson
from toolglass.core.lessons.teachers_file import read_lesson
from toolglass.tui.commands.arguments import switch
from toolglass.tui.commands.completion import near_commands
from toolglass.tui.modes.program_lesson import _syntax_warnings

BOOKS = """
title = "查图书"
vendor = "practice"
only_its_tools = true
[[tools]]
name = "find_book"
description = "查询某本书还剩几本。"
parameters = { type = "object", properties = { title = { type = "string" } }, required = ["title"] }
canned = '{"剩余": 12}'
[[tasks]]
instruction = "问一问。"
suggest = "图书馆里《红楼梦》还剩几本？"
check = "round_trip"
[[tasks]]
ask = { text = "还剩几本？", answers = [12] }
"""


def begin(chat, name, passed=0, lang="zh", **settings):
    course = Course(chat(vendor="practice", lang=lang), find_lesson(name))
    course.progress.passed = passed
    change(course, **settings)
    return course


def change(course, **settings):
    course.session.configure(replace(course.session.settings, **settings))
    course.update()


async def send(course, prompt):
    await course.session.send(prompt)
    course.update()


@pytest.mark.parametrize(
    ("lang", "error", "finding"), [("en", "not valid JSON", "ends early"), ("zh", "不是有效的", "提前结束")]
)
async def test_cut_off_json_is_called_that_and_the_model_is_told_in_the_chats_language(chat, lang, error, finding):
    course = begin(chat, "broken-json", lang=lang)
    course.answer("不会")
    await send(course, "用损坏的 JSON 查北京的天气")
    assert '{"city": "北京"' in course.progress.question_text
    conversation = course.session.conversation
    assert error in conversation.exchanges[1].messages[-1]["content"] and len(conversation.runs) == 2
    notes = [item.record for item in conversation.path if isinstance(item, Note)]
    assert finding in next(note.text.text(lang) for note in notes if note.code == "bad-json")


@pytest.mark.parametrize(("lang", "words"), [("en", "was not run"), ("zh", "没有执行")])
async def test_a_call_left_open_is_closed_in_the_chats_language(chat, lang, words):
    course = begin(chat, "extraction", lang=lang, run_tools=False)
    for prompt in ("北京天气", "你好"):
        await send(course, prompt)
    assert words in course.session.conversation.exchanges[-1].messages[-2]["content"]


async def test_a_guess_is_not_marked_on_another_case(chat):
    course = begin(chat, "extraction", tool_choice="extract_order", run_tools=False)
    course.answer("退款")
    await send(course, "订单B-778登录不上去了")
    assert course.progress.verdict.right is None and "(refund)" in course.progress.verdict.words
    assert not course.answer("5") and course.progress.verdict is None


async def test_the_same_again_is_the_learners_own_question_as_a_new_message(chat):
    course = begin(chat, "parallel")
    course.answer("2")
    await send(course, mine := "北京、上海和广州天气怎么样")
    change(course, parallel=False)
    course.answer("4")
    await rerun(course.session)
    course.update()
    assert "ctrl+r" in course.nudge and course.suggestion == mine
    await send(course, mine)
    assert course.progress.verdict.right


@pytest.mark.parametrize(
    ("name", "step", "choice", "beside"),
    [
        ("chain", 1, "auto", "帮我算一下 1/0"),
        ("tool-choice", 2, "none", "你好"),
        ("tool-choice", 4, "required", "北京天气"),
    ],
)
async def test_something_else_than_the_step_gets_a_nudge(chat, name, step, choice, beside):
    course = begin(chat, name, step, tool_choice=choice)
    course.answer("会")
    assert not course.nudge
    await send(course, beside)
    assert course.progress.passed == step and course.nudge
    await send(course, course.suggestion)
    assert course.progress.passed == step + 1 and not course.nudge


async def test_one_of_two_answers_can_be_given_by_denying_the_other(chat):
    course = begin(chat, "anatomy")
    await send(course, "北京天气")
    course.progress.passed = 3
    assert [course.answer(text) for text in ("不是字符串", "不是对象")] == [False, True]


async def test_a_teachers_suggestion_leads_on_with_no_key(chat):
    Path("books.toml").write_text(BOOKS, "utf-8")
    course = Course(chat(vendor="practice"), read_lesson(Path("books.toml")))
    await send(course, course.suggestion)
    assert course.suggestion == "/tool-choice required"
    change(course, tool_choice="required")
    await send(course, course.suggestion)
    assert course.answer("十二本") and course.progress.task is None
    course.close()
    assert course.session.settings.tool_choice == "auto"


def test_every_error_counts_tasks_from_one():
    Path("books.toml").write_text(BOOKS.replace("[12]", "true"), "utf-8")
    with pytest.raises(InputError, match="task 2"):
        read_lesson(Path("books.toml"))


@pytest.mark.parametrize(
    ("result", "passes"), [('{"city": "北京", "temperature": 9}', False), ('{"error": "x"}', True)]
)
def test_a_broken_call_must_be_answered_with_an_error(result, passes):
    from types import SimpleNamespace

    from toolglass.core.lessons.checks import ran_clean
    from toolglass.core.protocols.parts import Call, Result

    call = Call("a", "get_weather", '{"city": "上海"')
    first = SimpleNamespace(calls=[call], results=[], sent=[], answered=False, status=200)
    second = SimpleNamespace(calls=[], results=[Result("a", result)], sent=[call], answered=True, status=200)
    assert ran_clean(SimpleNamespace(rounds=[first, second]), "") is passes


def test_what_a_chinese_keyboard_types_is_understood_or_explained():
    with in_language("zh"):
        for line in ("f（x）", "f(a，b)", "x = “a”", "if x：\n  pass"):
            assert "中文符号" in _syntax_warnings(line)[0]
        assert "中文符号" not in _syntax_warnings("f('（' 1")[0]
        assert near_commands("帮助")[0].name == "help"
    assert (switch("开", False), switch("关", False)) == (True, False)
