"""Each lesson, by key presses. Before each step the learner has not acted, so the step must still be open."""

from pathlib import Path

import pytest

from screen import running
from support import until
from toolglass.core.lessons.lesson import find_lesson, lessons, lessons_done

RUN_SECONDS = 90  # a second Python has to import openai
ANSWERS = {"requests": "２次", "finish": "tool_calls", "arguments-type": "JSON字符串"}


async def do_step(user):
    progress = user.app.mode.course.progress
    step = progress.task
    if step.ask:
        await user.press("tab", "enter")
        await user.enter({"requests": "4"}.get(step.ask.fact, "yes"))
        assert progress.task is step
        conversation = user.session.conversation
        known = ANSWERS | {"id": "".join(pair.call.id[-4:] for pair in conversation.turn_pairs[:1])}
        known |= {} if user.session.settings.run_tools else {"requests": "一次"}
        await user.enter(known.get(step.ask.fact) or step.ask.answers[0])
        assert progress.verdict.right
        return
    if step.predict:
        await user.press("tab", "enter")
        assert progress.question and "tab" not in user.screen.rstrip().splitlines()[-1]
        await user.enter(next(iter(progress.choices), "两次"))
    await user.press("tab", "enter")
    if step.check == "ran":
        await user.press("ctrl+g")
    await user.settle()
    assert bool(progress.verdict) == bool(step.predict), user.screen


async def complete(user, lesson):
    await user.enter(f"/learn {lesson.number}")
    for at in range(len(lesson.tasks)):
        assert user.app.mode.course.progress.passed == at, user.screen
        assert lesson.name not in lessons_done(user.session.config.home)
        await do_step(user)
    assert user.app.mode.course.progress.task is None, user.screen
    assert lesson.name in lessons_done(user.session.config.home)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("lesson", lessons()[:10], ids=lambda lesson: lesson.name)
async def test_a_lesson_works_with_no_key_and_no_network(lesson, lang):
    async with running((80, 24), lang=lang) as user:
        await complete(user, lesson)
        await user.enter("/learn off")
        assert (user.session.settings.tool_choice, user.session.settings.offline) == ("auto", False)


async def test_the_description_lesson_keeps_the_users_own_model(server):
    async with running() as user:
        await complete(user, find_lesson("description"))
        assert len(user.session.conversation.exchanges) == len(server.received) == 3
        assert {exchange.record.vendor for exchange in user.session.conversation.exchanges} == {"custom"}
        await user.enter("/learn off")
        assert list(user.session.toolbox.offered) == ["calculate", "get_weather"]


async def test_the_description_lesson_says_what_is_recorded_and_invents_no_reply():
    async with running((80, 24)) as user:
        await user.enter("/learn 11")
        await user.sees("Not live")
        await do_step(user)
        await user.sees("As you predicted: search")
        await user.enter("/repeat 5")
        await user.sees("would measure nothing")
        for line in ("/describe lookup My own words.", "search", "/retry"):
            await user.enter(line)
        await user.sees("was not recorded")
        assert user.app.mode.course.progress.passed == 2
        await user.press("tab", "enter", "tab", "enter")
        await user.sees("You predicted search; the trace says lookup")
        assert any(getattr(item, "answered", False) for item in user.app.scene.before_rerun)
        await user.enter("/model other")
        await user.enter("/learn off")
        assert (user.session.settings.vendor, user.session.settings.run_tools) == ("practice", True)
        assert "last" not in user.session.config.home.recall()


async def test_the_learner_mends_their_own_loop_under_watch():
    async with running((80, 24), lang="zh") as user:
        await user.enter("/learn 15")
        progress = user.app.mode.course.progress
        await user.press("ctrl+r", wait=False)
        await until(lambda: progress.passed, RUN_SECONDS)
        await user.settle()
        await user.sees("orphan-result")
        assert progress.passed == 1
        await user.press("tab", "enter")
        field = user.app.screen.query_one("CodeField")
        assert field.cursor_location == (30, 8)
        field.insert("messages.append(message)")
        await user.press("enter")
        assert "\n        messages.append(message)\n        for call in" in field.text
        await user.press("escape")
        await user.sees("还没有保存")
        await user.rewrite("[:1]", "")
        parsing = "    arguments = json.loads(call.function.arguments)"
        await user.rewrite(parsing, user.app.mode.course.lesson.tasks[-1].hint["zh"].partition("\n")[2])
        await user.press("ctrl+s", wait=False)
        await until(lambda: progress.task is None, RUN_SECONDS)
        await user.sees("●●●●")
        assert "参数不是有效的 JSON" in user.app.mode.feed.conversation.last_exchange.response
        assert "own-loop" in lessons_done(user.session.config.home)
        await user.enter("/learn 15")
        await user.sees("没有改动它")
        assert "messages.append(message)" in Path("my_loop.py").read_text("utf-8")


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
        assert user.app.mode.course.progress.passed == 1


@pytest.mark.parametrize("lesson", lessons()[:10], ids=lambda lesson: lesson.name)
async def test_a_lesson_names_every_setting_that_stands_in_its_way(lesson):
    async with running(run_tools=False) as user:
        for command in ("/tool calculate", "/tool get_weather", f"/learn {lesson.number}"):
            await user.enter(command)
        for _, command in user.app.mode.course.obstacles:
            await user.enter(command)
        for _ in lesson.tasks:
            if user.app.mode.course.progress.task:  # no-run was on already, which passes the task that asks for it
                await do_step(user)
        assert user.app.mode.course.progress.task is None, user.screen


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


async def test_the_editor_shows_a_hints_code_whole_above_the_line_to_mend():
    async with running((80, 24), lang="zh") as user:
        await user.enter("/learn 15")
        user.app.mode.course.progress.passed = 3
        for command in ("/hint", "/edit"):
            await user.enter(command)
        await user.sees('return {"error": "参数不是有效的 JSON，请重写。"}')
        assert "键名要用 error" in user.screen and "def run(call):" in user.screen
        assert user.app.screen.query_one("CodeField").cursor_location == (19, 4)
