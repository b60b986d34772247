"""A result shows what matters, an edit shows as a difference, and any text can be found."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screen import running
from toolglass.base.catalogue import in_language
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.protocols import PROTOCOLS
from toolglass.tui.draw.embedded import embedded_pieces
from toolglass.tui.views.chat import ChatView
from toolglass.tui.views.messages import MessagesView
from toolglass.tui.views.search import pattern_for
from toolglass.tui.views.view import EXACT, Scene
from toolglass.tui.views.wire import WireView

TEXT = st.text('a北😀"\\<,{', max_size=6)
VALUES = st.recursive(TEXT | st.integers(), lambda v: st.lists(v, max_size=3) | st.dictionaries(TEXT, v, max_size=3))


def drawn(view, style=""):
    spans = (span for _, line in view.forward((0, 0, 0), 76) for span in line.spans)
    return "".join(span.text for span in spans if style in span.style)


@given(st.dictionaries(TEXT, VALUES, max_size=3), st.booleans(), st.sampled_from([None, 1]))
def test_json_in_a_string_is_drawn_as_that_very_string(value, escaped, indent):
    text = json.dumps(value, ensure_ascii=escaped, indent=indent)
    assert json.loads("".join(span.text for run in embedded_pieces(text, "", 10**6, "") for span in run)) == text


@given(TEXT.filter(bool), st.booleans())
def test_text_is_found_however_json_spells_it(text, escaped):
    once = json.dumps(text, ensure_ascii=escaped)
    assert all(pattern_for(text).search(spelled) for spelled in (text, once, json.dumps(once)))


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_the_point_shows_in_chat_messages_and_wire(chat, protocol):
    session = chat(protocol=protocol, offline=True)
    await session.send("What is the weather in Oslo?")
    scene, healthy = Scene(session), session.conversation.head
    assert "→ 7.2°C · light rain" in drawn(ChatView(scene))
    folded = drawn(MessagesView(scene))
    assert r"\"temperature\": 7.2" in folded and "⋯" in folded
    wire = WireView(scene)
    wire.rows(76, 48)
    assert "get_weather" in drawn(wire, "tool bold") and "city" in drawn(wire, "arguments bold").replace('"', "")
    scene.fold(EXACT)
    assert session.conversation.exchanges[0].content[:40].decode() in drawn(WireView(scene))

    for mistake, struck in (("tool-lies", "7.2"), ("drop-result", "7.2"), ("drop-assistant", "get_weather")):
        session.history.check_out(healthy)
        commit_mistake(session.history, mistake)
        assert all(struck in drawn(view(scene), "strike") for view in (ChatView, MessagesView)), mistake


async def test_finding_folded_text_and_opening_the_result_that_holds_it():
    async with running(size=(80, 24), offline=True) as user:
        await user.enter("What is the weather in Oslo?")
        await user.enter("/find RAIN_chance")
        await user.sees("2/2  folded:")
        await user.press("n")
        await user.sees("1/2  folded:")
        await user.press("o")
        await user.sees("result of get_weather Oslo")
        await user.sees('"rain_chance_percent": 80')
        await user.press("escape", "/")
        await user.enter("nowhere")
        await user.sees("“nowhere” is not in")


async def test_a_bar_marks_the_current_step_without_colour():
    async with running(offline=True) as user:
        await user.enter("What is 6 * 7?")
        scene, pane = user.app.scene, user.app.panes.panel
        scene.spotlight = {scene.conversation.nodes[1]}
        pane.paint()
        marked = [row for row in pane.text.splitlines() if row.startswith("│┃")]
        assert len(marked) == 1 and "6 * 7?" in marked[0]


async def test_a_result_that_is_replaced_whole_is_one_change(chat):
    session = chat(offline=True)
    await session.send("Weather in Oslo")
    commit_mistake(session.history, "tool-fails")
    view = ChatView(Scene(session))
    assert "content: " in drawn(view) and "outlook: " not in drawn(view)
    assert drawn(view, "ok bold").startswith('{"error": ')


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("mistake", ["drop-result", "drop-assistant", "corrupt-id", "strip-reasoning"])
async def test_a_refusal_is_translated_for_the_practice_vendor_and_glossed_for_a_real_one(chat, protocol, mistake):
    session = chat(offline=True, protocol=protocol, thinking=True)
    await session.send("2 + 2")
    commit_mistake(session.history, mistake)
    assert not await session.proceed()
    view, said = ChatView(Scene(session)), str(session.conversation.last_exchange.ended.error)
    assert "in short" not in drawn(view)
    if mistake == "drop-assistant" and protocol != "responses":
        assert "Its reply is not on this branch" in drawn(view)
    with in_language("zh"):
        for pane in (view, MessagesView(Scene(session))):
            assert said[:25] not in drawn(pane) and "（译文）" in drawn(pane, "error") and "“报文”" in drawn(pane)
            assert said in [line.target.value for _, line in pane.forward((0, 0, 0), 76) if line.target]
        assert said[:15] in drawn(WireView(Scene(session)), "error")
        exchange = session.conversation.last_exchange
        exchange.record = replace(exchange.record, vendor="openai")
        view = ChatView(Scene(session))
        assert said[:15] in drawn(view, "error") and drawn(view).count("大意：") == 1
