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
            {"requests": "２次", "id": call_id, "finish": "tool_calls", "arguments": "string", "result-role": "user"}[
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
        await user.enter("/learn off")
        assert not user.session.toolbox.edited("get_weather")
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


async def test_a_lesson_holds_the_users_safety_settings_and_names_what_undoes_them():
    async with running(run_tools=False, step=True) as user:
        for command in ("/tool calculate", "/learn 1"):
            await user.enter(command)
        settings = user.session.settings
        assert (settings.run_tools, settings.step, list(user.session.toolbox.offered)) == (False, True, ["get_weather"])
        await user.click("/no-run off")
        await user.click("/tool calculate")
        assert "This lesson" not in user.screen
        await user.enter("/step off")
        await do_step(user)
        assert user.app.mode.course.passed == 1


@pytest.mark.parametrize("lesson", lessons()[:-1], ids=lambda lesson: lesson.name)
async def test_a_lesson_names_every_setting_that_stands_in_its_way(lesson):
    async with running(run_tools=False) as user:
        for command in ("/tool calculate", "/tool get_weather", f"/learn {lesson.number}"):
            await user.enter(command)
        for _, command in user.app.mode.course.obstacles:
            await user.enter(command)
        for _ in lesson.tasks:
            if user.app.mode.course.task:  # no-run was on already, which passes the task that asks for it
                await do_step(user)
        assert user.app.mode.course.task is None, user.screen


async def test_leaving_undoes_what_the_lesson_asked_for_and_nothing_else():
    async with running() as user:
        during = ["/tool-choice extract_order", "/no-run on", "/step on", "/parallel off", "/tool calculate"]
        for command in ("/learn extraction", *during, "/offline off", "/offline on", "/learn off"):
            await user.enter(command)
        settings = user.session.settings
        assert (settings.tool_choice, settings.run_tools) == ("auto", True)
        assert (settings.step, settings.parallel, settings.offline) == (True, False, True)
        assert list(user.session.toolbox.offered) == ["get_weather"]
        for command in ("/learn 1", "/no-run on", "/learn off"):
            await user.enter(command)
        assert not user.session.settings.run_tools
