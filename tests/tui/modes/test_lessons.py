"""Each lesson, by key presses. Before each step the learner has not acted, so the step must still be open."""

import os
from pathlib import Path

import pytest

from screen import running
from toolglass.core.lessons.lesson import lessons, lessons_done


async def do_step(user):
    step = user.app.mode.course.task
    if step.check == "loaded":
        Path("my_tools.py").write_text(step.instruction["en"].partition("\n")[2])
    if step.check == "answered":
        await user.enter("/answer wrong")
        assert user.app.mode.course.task is step
    await user.press("tab")
    if step.check == "answered":
        call_id = user.session.conversation.turn_pairs[0].call.id[-4:]
        await user.type(
            {"requests": "2", "id": call_id, "finish": "tool_calls", "arguments": "string", "result-role": "user"}[
                step.given
            ]
        )
    await user.press("enter")
    if step.check == "ran":
        await user.press("ctrl+g")
    if step.check == "reworded":
        await user.press("ctrl+u")
        await user.enter("Gets data.")
    await user.settle()


async def complete(user, lesson):
    await user.enter(f"/learn {lesson.number}")
    for at in range(len(lesson.tasks)):
        assert user.app.mode.course.passed == at, user.screen
        assert lesson.name not in lessons_done(user.session.config.home)
        await do_step(user)
    assert user.app.mode.course.task is None, user.screen
    assert lesson.name in lessons_done(user.session.config.home)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("lesson", lessons()[:-1], ids=lambda lesson: lesson.name)
async def test_a_lesson_works_with_no_key_and_no_network(lesson, lang):
    async with running((80, 24), lang=lang) as user:
        await complete(user, lesson)
        await user.enter("/learn off")
        assert (user.session.settings.tool_choice, user.session.settings.offline) == ("auto", False)


async def test_the_description_lesson_needs_a_real_model(server):
    async with running() as user:
        await complete(user, lessons()[-1])
    del os.environ["LLM_BASE_URL"]
    async with running(vendor="practice") as user:
        await user.enter("/learn description")
        await do_step(user)
        assert user.app.mode.course.passed == 0
        await user.sees("needs a real model")


async def test_a_lenient_vendors_200_passes_and_is_explained(server):
    from support import calls

    server.script = [calls(("get_weather", {"city": "Beijing"}))]
    async with running() as user:
        await complete(user, lessons()[4])
        await user.sees("This vendor answered 200")
