"""A program under the glass, on the screen."""

import sys
import textwrap
import tomllib
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from recordings import read_recording

from screen import User, new_app
from support import until
from toolglass.base.reporter import Reporter
from toolglass.core.conversation.turns import outcome_of
from toolglass.core.watch.watch import WatchPlan
from toolglass.tui.modes.watch import WatchMode

AGENT = """
    import json, os, httpx
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": "get_weather", "description": "Weather.", "parameters": schema}}]
    while True:
        messages = [{"role": "user", "content": input("Ask: ")}]
        while True:
            body = {"model": "mine", "messages": messages, "tools": tools, "temperature": 0.25}
            reply = httpx.post(os.environ["LLM_BASE_URL"] + "/chat/completions", json=body, timeout=60).json()
            messages.append(message := reply["choices"][0]["message"])
            for call in message.get("tool_calls", []):
                city = json.loads(call["function"]["arguments"])["city"]
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": f"Sunny in {city}"})
            if "tool_calls" not in message:
                break
        print("GOT", message["content"].split(".")[0].replace("\\n", " "))
"""


@asynccontextmanager
async def watched(script=AGENT, ready="» Ask:", size=(160, 48), **flags):
    Path("agent.py").write_text(textwrap.dedent(script))
    app = new_app(offline=True, **flags)
    mode = WatchMode(app, WatchPlan([sys.executable, "agent.py"], stand_in=True))
    await mode.listen(Reporter())
    await app.enter(lambda: mode)
    try:
        async with app.run_test(size=size) as pilot:
            user = User(pilot)
            await user.sees(ready)
            yield user
        assert not app.faults, app.faults[0]
    finally:
        await mode.close()
        await app.session.close()


async def answered(user, count=1):
    await until(lambda: sum("GOT" in line for line in user.app.scene.output) == count)
    await user.app.mode.watch.observer.drain()


async def test_the_input_line_feeds_the_program_and_every_view_shows_its_conversations():
    async with watched() as user:
        await user.enter("Warmer now: Beijing or Oslo?")
        await answered(user)
        await user.sees("your program ran it")
        shows = {
            "wire": "POST http://practice.invalid",
            "timeline": "request 2",
            "tools": "Weather.",
            "compare": "tool_use",
        }
        for view, text in (shows | {"diagram": "runs get_weather", "output": "Ask: Warmer now"}).items():
            await user.enter(f"/view {view}")
            await user.sees(text)
        await user.enter("hello")
        await user.sees("conversation 2 of 2")
        await user.enter("/conversations")
        await user.click("1 Warmer now")
        await user.sees("conversation 1 of 2")
        for command, words in (("/new", "would end the watch"), ("/break", "your program's conversation")):
            await user.enter(command)
            await user.sees(words)
        await user.press("ctrl+d")
        await user.sees("ended with status 1")


async def test_a_held_request_can_be_edited_or_answered_and_each_is_marked():
    async with watched(step=True) as user:
        await user.enter("Weather in Oslo?")
        await user.sees("A request from agent.py:9 is held")
        assert user.messages[0]["content"] == "Weather in Oslo?" and not user.app.scene.conversation.exchanges
        await user.enter("/edit")
        await user.rewrite("Oslo", "Paris")
        await user.press("ctrl+s")
        await user.sees("Sunny in Paris")
        await user.sees("is held")
        await user.enter('/result {"name": "get_weather", "arguments": {"city": "Lima"}}')
        await user.sees("Sunny in Lima")
        await user.sees("is held")
        await user.enter("/result All mine.")
        await answered(user)
        assert "GOT All mine" in user.app.scene.output
        notes = [str(exchange.record.notes[0]) for exchange in user.app.scene.conversation.exchanges]
        assert "you edited this request" in notes[0] and all(
            "you answered in the model's place" in n for n in notes[1:]
        )
        assert len(notes) == 3 and b"Paris" in user.app.scene.conversation.exchanges[0].content


async def test_one_key_takes_a_request_into_the_chat_with_the_results_seen_and_returns():
    async with watched() as user:
        before = user.session.settings, list(user.session.toolbox.offered.values())
        await user.enter("Warmer now: Beijing or Oslo?")
        await answered(user)
        await user.sees("request 2 sent")
        theirs = user.app.scene.conversation
        await user.click("request 1 sent")
        await user.press("ctrl+l", "ctrl+r")
        ours = user.session.conversation
        assert ours.exchanges[0].body == theirs.exchanges[0].body | {
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        assert [run.ended.result for run in ours.runs] == ["Sunny in Beijing", "Sunny in Oslo"]
        await user.enter("/repeat 2")
        await user.sees("the same request, 2 times")
        await user.press("ctrl+l")
        assert user.app.scene.conversation is theirs and len(theirs.exchanges) == 2
        assert (user.session.settings, list(user.session.toolbox.offered.values())) == before


async def test_rewording_a_programs_tool_asks_for_the_choice_again_and_outlasts_a_return():
    async with watched() as user:
        await user.enter("Weather in Oslo?")
        await answered(user)
        await user.sees("request 2 sent")
        await user.press("ctrl+l")
        await user.enter("/describe get_weather")
        await user.press("end", *" Now", "ctrl+r")
        await until(lambda: user.session.conversation.runs and not user.session.busy)
        first = user.session.conversation.exchanges[0].body
        assert [message["role"] for message in first["messages"]] == ["user"]
        assert outcome_of(user.app.scene.before_rerun)[0] == 'get_weather {"city": "Oslo"}'
        await user.press("ctrl+l", "ctrl+l")
        assert user.session.toolbox.offered["get_weather"].description == "Weather. Now"


async def test_the_held_request_is_the_one_taken_into_the_chat():
    async with watched(step=True) as user:
        await user.enter("Weather in Oslo?")
        await until(lambda: user.app.mode.held)
        await user.press("enter")
        await until(lambda: user.app.mode.held and b"Sunny" in user.app.mode.held.flight.content)
        await user.press("ctrl+l")
        assert [node.record.message["role"] for node in user.session.conversation.nodes] == [
            "user",
            "assistant",
            "tool",
        ]


async def test_a_typed_call_with_broken_json_is_refused_and_a_typed_answer_has_its_own_label():
    async with watched(step=True) as user:
        await user.enter("Weather in Oslo?")
        await user.sees("is held")
        await user.enter('/result {"name": "get_weather", "arguments": {"city": "Lima"}')
        await user.sees("starts like JSON but is not valid")
        assert not user.app.mode.held.released.done() and not user.app.scene.conversation.exchanges
        await user.press("ctrl+u")
        await user.enter("/result [1] says sunny.")
        await answered(user)
        await user.sees("you, as the model")
        assert "GOT [1] says sunny" in user.app.scene.output


POST = """
    import os, threading, httpx
    def post(role):
        body = {"model": "m", "messages": [{"role": role, "content": "hello"}]}
        httpx.post(os.environ["LLM_BASE_URL"] + "/chat/completions", json=body, timeout=60)
"""


async def test_the_requests_that_wait_behind_a_held_one_are_counted():
    script = POST + "    for _ in range(3): threading.Thread(target=post, args=['user']).start()"
    async with watched(script, "2 more wait behind it", step=True) as user:
        await user.press("enter")
        await user.sees("1 more waits behind it")


@pytest.mark.parametrize(("call", "shown"), [("post('tool')", "messages"), ("post('user')", "output"), ("0", "output")])
async def test_after_a_crash_the_output_is_shown_unless_the_last_request_explains_it(call, shown):
    async with watched(POST + f"    {call}; 1 / 0", "ended with status 1", (80, 24)) as user:
        await until(lambda: not any(worker.is_running and "_run_program" in worker.name for worker in user.app.workers))
        assert user.app.panes.shown == shown


async def test_why_works_on_the_programs_request():
    async with watched() as user:
        await user.enter("Weather in Oslo?")
        await user.sees("returned Sunny")
        await user.enter("/why get_weather")
        await user.sees("Nothing to explain")
        assert user.app.screen._inquiry.request.body["temperature"] == 0.25


async def test_a_watched_request_becomes_a_case_with_a_copy_of_its_tools():
    async with watched(step=True) as user:
        await user.enter("Weather in Oslo?")
        await user.sees("is held")
        await user.press("ctrl+s")
        await user.enter("get_weather")
        await user.sees("a copy of get_weather")
    suite = tomllib.loads(Path("suite.toml").read_text())
    assert (suite["temperature"], suite["system"], suite["tools"][0]["description"]) == (0.25, "", "Weather.")
    assert suite["cases"] == [{"prompt": "Weather in Oslo?", "expect": "get_weather"}] and "builtin" not in suite


async def test_a_watched_case_names_a_loaded_source_that_gives_the_same_definitions():
    async with watched(step=True) as user:
        await user.session.load_tools([Path("agent.py:tools")])
        await user.enter("Weather in Oslo?")
        await user.sees("is held")
        await user.press("ctrl+s")
        await user.enter("either")
        await user.press("enter", "down", "enter", "ctrl+s")
        await user.sees("Added 1 new case")
    suite = tomllib.loads(Path("suite.toml").read_text())
    assert suite["tools"] == ["agent.py:tools"] and suite["cases"][0]["either"] == [[{"tool": "get_weather"}], []]


async def test_on_a_slide_page_down_lets_a_held_request_go():
    async with watched(step=True) as user:
        await user.enter("Weather in Oslo?")
        await user.press("f10")
        await user.sees("❯ Weather in Oslo?")
        await user.sees("is held")
        await user.press("pagedown")
        await user.sees("Sunny")


async def test_a_request_taken_into_the_chat_is_warned_about_and_is_recorded_only_once_it_is_used():
    script = POST.replace("/chat/completions", "/responses").replace('"messages"', '"input"') + "    post('user')"
    async with watched(script, "ended with status 0") as user:
        folder = user.session.config.home.recordings
        await user.sees("request 1 sent")
        before = set(folder.iterdir())
        await user.enter("/live lmstudio")
        await user.sees("LM Studio is not known to serve")
        await user.press("ctrl+l")
        await user.enter("/live practice")
        assert "not known to serve" not in user.screen and set(folder.iterdir()) == before
        await user.press("ctrl+r")
        [path] = set(folder.iterdir()) - before
        saved, ours = read_recording(path), user.session.conversation
        assert len(saved.exchanges) == 1 and (saved.messages, len(saved.records)) == (ours.messages, len(ours.records))
