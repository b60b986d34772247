"""The views and the exports tell one story, and it survives conversions and edits."""

import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import read_recording

from support import answers, calls, change, new_session, says
from toolglass.core.chat.branches import change_message
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.conversation.entries import Exchange, Run
from toolglass.core.conversation.records import Captioned
from toolglass.core.conversation.story import StepKind
from toolglass.core.export import export
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.recordings.talk import Talk
from toolglass.tui.views.chat import ChatView
from toolglass.tui.views.diagram import DiagramView
from toolglass.tui.views.messages import MessagesView
from toolglass.tui.views.timeline import TimelineView
from toolglass.tui.views.view import Scene

PROMPTS = ["What is 6 * 7?", "Warmer now: Beijing or Oslo?", "Weather in Paris, with bad arguments", "hello"]


def drawn(view, session):
    return "\n".join("".join(span.text for span in line.spans) for _, line in view(Scene(session)).rows(200, 2000))


def told(session):
    """By teller: the numbers of the requests, and how many calls reached a tool."""
    conversation = session.conversation
    diagram, timeline, chat = (drawn(view, session) for view in (DiagramView, TimelineView, ChatView))
    markdown, page = (export(conversation, name, session.config) for name in ("markdown", "html"))
    items = [step.item for step in conversation.story]

    def numbers(pattern, text):
        return [int(number) for number in re.findall(pattern, text)]

    return {
        "story": (
            [item.number for item in items if isinstance(item, Exchange)],
            sum(isinstance(item, Run) and item.reached_tool for item in items),
        ),
        "diagram": (numbers(r"request (\d+):", diagram), diagram.count(" runs ")),
        "timeline": (numbers(r"request (\d+)", timeline), len(re.findall("█+", timeline))),
        "mermaid": (numbers(r"P->>M: request (\d+)", markdown), markdown.count("P->>T:")),
        "page": (numbers(r"→ request (\d+)", page), len(re.findall(r'class="run">.*?</span>\w+ ✓', page))),
        "chat": (
            [item.number for item in items if isinstance(item, Exchange)][: len(re.findall("^practice", chat, re.M))],
            len(re.findall(r"✓ [<\d]", chat)),
        ),
    }


@settings(max_examples=max(25, settings().max_examples // 10))
@given(st.lists(st.sampled_from([*PROMPTS, *PROTOCOLS, "system", "edit"]), max_size=7), st.booleans())
def test_every_teller_has_every_request_and_run_whatever_was_converted_or_edited(actions, thinking):
    async def play():
        session = new_session(offline=True, thinking=thinking)
        session.record()
        await session.send(PROMPTS[1])
        for at, action in enumerate(actions):
            if action in PROTOCOLS:
                change(session, protocol=action)
            elif action == "system":
                change(session, system=f"Prompt {at}")
            elif action == "edit":
                first = next(node for node in session.conversation.nodes if node.is_prompt)
                change_message(session.history, first.index, {"role": "user", "content": f"Edit {at}"})
            else:
                await session.send(action)
        await session.close()
        return session

    session = asyncio.run(play())
    conversation = session.conversation
    ran = sum(run.ended.status == "ok" for run in conversation.runs)
    truth = (list(range(1, len(conversation.exchanges) + 1)), ran)
    assert told(session) == dict.fromkeys(told(session), truth)
    assert all(step.request for step in conversation.story if step.kind in (StepKind.CALLS, StepKind.ANSWER))
    reopened = read_recording(session.recorder.path)
    assert [(s.kind, s.ids) for s in reopened.story] == [(s.kind, s.ids) for s in conversation.story]


async def test_a_conversion_keeps_the_beats_their_captions_and_a_failed_request(server, chat):
    server.script = [calls(("calculate", {"expression": "1+1"})), says("Two."), answers({"error": "no"}, 400)]
    session = chat()
    await session.send("1+1?")
    await session.send("And?")
    conversation = session.conversation
    before = Talk([conversation]).beats
    captions = {beat.key: f"caption {at}" for at, beat in enumerate(before)}
    for key, text in captions.items():
        conversation.apply(Captioned(beat=key, text=text))
    for count, protocol in enumerate(("anthropic", "responses", "chat"), 1):
        change(session, protocol=protocol)
        after = Talk([conversation]).beats
        assert [beat.kind for beat in after] == [beat.kind for beat in before] + ["conversion"] * count
        assert [beat.caption for beat in after] == [*captions.values()] + [""] * count


async def test_a_call_that_never_reached_a_tool_is_not_drawn_as_run(server, chat):
    server.script = [calls(("nope", {}), ("calculate", "{oops"))]
    session = chat()
    await session.send("go")
    messages = drawn(MessagesView, session)
    assert "not run: no such tool" in messages and "not run: bad arguments" in messages
    assert "run on this machine" not in messages and " runs " not in drawn(DiagramView, session)
    assert "P->>T" not in export(session.conversation, "markdown", session.config)


async def test_an_edited_reply_is_not_credited_to_the_model(server, chat):
    session = chat()
    await session.send("go")
    change_message(session.history, 2, {"role": "assistant", "content": "Mine."})
    kinds = [(step.kind, step.request) for step in session.conversation.story[2:]]
    assert kinds == [("request", None), ("edit", None), ("answer", None)]
    assert "holds no answer" not in drawn(ChatView, session)


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_stripped_reasoning_shows_the_calls_and_then_the_400(chat, protocol):
    session = chat(offline=True, thinking=True, protocol=protocol)
    await session.send(PROMPTS[1])
    commit_mistake(session.history, "strip-reasoning")
    await session.proceed()
    shown = drawn(ChatView, session)
    assert "holds no answer" not in shown and re.search("get_weather Beijing.*get_weather Oslo.*400: ", shown, re.S)


@pytest.mark.parametrize("words", ["Done.", "go"])
async def test_a_system_prompt_is_not_taken_for_a_message_with_the_same_words(server, chat, words):
    session = chat()
    await session.send("go")
    change(session, system=words)
    story = session.conversation.story
    assert [step.kind for step in story[:4]] == ["system", "prompt", "request", "answer"]
    assert not story[1].supplied and story[3].request and "request 1" in drawn(TimelineView, session)
