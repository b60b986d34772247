"""What the page, the transcript and the pictures leave out, and the numbers that they keep."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from support import calls, change, says
from toolglass.base.errors import InputError
from toolglass.core.chat.branches import change_message, rerun
from toolglass.core.conversation.records import ToolEnded, ViewChanged
from toolglass.core.export import WHOLE_TALK, export
from toolglass.core.export.handout import handout
from toolglass.core.export.prose import quoted_prose
from toolglass.core.recordings.replay import Replay
from toolglass.core.recordings.talk import Talk, TalkFile
from toolglass.themes import load_theme
from toolglass.tui.slides.picture import DRAWN_VIEWS, picture
from toolglass.tui.slides.slide import slide_of

PATH = Path("talk.jsonl")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def handouts(talk, config):
    page, markdown = (export(talk.parts[0], kind, config, talk=talk) for kind in ("html", "markdown"))
    public, theme = handout(talk, config), load_theme("dark", config.home.themes)
    assert [beat.key for beat in public.beats] == [beat.key for beat in talk.beats]
    slides = [slide_of(public, beat) for beat in [None, *public.beats]]
    return page, markdown, re.sub("<[^>]*>", "", "".join(picture(slide, theme) for slide in slides))


def look_at_every_view(session):
    for at, view in enumerate(DRAWN_VIEWS):
        session.conversation.apply(ViewChanged(view=view, zoom="panel", at=10 * at))
    session.conversation.apply(ViewChanged(zoom="chat", at=100))


@pytest.mark.parametrize("home", ["/home/ada", "C:\\Users\\ada张"])
async def test_the_home_folder_is_masked_and_what_a_tool_printed_is_left_out(server, chat, monkeypatch, home):
    server.script = [calls(("calculate", {"expression": f"{home}/sum"})), says(f"No {home}/sum")]
    session = chat()
    await session.send(f"Open {home}/sum")
    next(record for record in session.conversation.records if isinstance(record, ToolEnded)).printed = "hunter2"
    look_at_every_view(session)
    monkeypatch.setattr(Path, "home", lambda: Path(home))
    for text in handouts(Talk([session.conversation]), session.config):
        assert not re.search(r"home/ada|Users\W+ada|hunter2", text) and re.search(r"••\\?~/sum", text)


@pytest.mark.parametrize(("first", "then"), [("chat", "anthropic"), ("anthropic", "responses"), ("responses", "chat")])
@pytest.mark.parametrize("cut", [1, 2])
async def test_a_cut_turn_is_counted_and_never_quoted_even_after_a_conversion(chat, first, then, cut):
    session = chat(vendor="practice", offline=True, protocol=first)
    session.record(PATH)
    for turn in (1, 2):
        await session.send("What is 5550199 + 1?" if turn == cut else "What is 6 * 7?")
    change(session, protocol=then)
    await session.send("What is 2 + 2?")
    look_at_every_view(session)
    await session.close()
    talk = TalkFile(PATH)
    talk.set_cut(talk.turn_of(next(beat for beat in talk.beats if beat.turn == cut)), True)
    assert "conversion" in [beat.kind for beat in talk.beats]
    page, *others = handouts(talk, session.config)
    for text in (page, *others):
        assert not re.search("555,?0199|555,?0200", text) and "42" in text
    assert page.count("4 messages of a cut turn") == (2 if cut == 1 else 1)  # in each protocol that a beat shows it in


async def test_a_request_has_one_number_in_the_handout_the_replay_a_live_copy_and_curl(chat):
    session = chat(vendor="practice", offline=True)
    session.record(PATH)
    await session.send("Wether in Tokio?")
    change_message(session.history, 1, {"role": "user", "content": "What is 6 * 7?"}, cut=True)
    await session.proceed()
    await rerun(session)
    await session.close()
    last = len(session.conversation.exchanges)
    replay = Replay(PATH)
    replay.seek(99)
    for kind in WHOLE_TALK:
        text = export(replay.recorded, kind, session.config, talk=replay.talk)
        assert set(re.findall(r"request (\d) sent", text)) == {str(last - 1), str(last)} and "Tokio" not in text
    copy = replay.fork()
    assert [exchange.number for exchange in copy.exchanges] == [last - 1, last]
    assert export(copy, "curl", session.config, last) == export(replay.recorded, "curl", session.config, last)
    with pytest.raises(InputError, match="left out"):
        export(copy, "curl", session.config, 1)


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_a_live_copy_keeps_the_cuts_from_whichever_beat_it_is_made(chat, protocol):
    session = chat(vendor="practice", offline=True, protocol=protocol)
    session.record(PATH)
    await session.send("What is 5550199 + 1?")
    change(session, protocol="responses" if protocol == "chat" else "chat")
    await session.send("What is 6 * 7?")
    await session.close()
    replay = Replay(PATH)
    replay.talk.set_cut(replay.talk.turn_of(replay.beats[0]), True)
    for position in range(1, len(replay.beats) + 1):
        replay.seek(position, afresh=True)
        copy = replay.fork()
        assert "5550199" in repr(copy.messages)
        assert not re.search("555,?0199|555,?0200", "".join(handouts(Talk([copy]), session.config)))
    assert [beat.key for beat in Talk([copy]).beats] == [beat.key for beat in replay.beats]


def test_an_answer_keeps_its_emphasis_lists_code_and_tables():
    page = MARKDOWN.render(quoted_prose("- **Oslo**: `7`\n  1. cold\n\n|a|b|\n|-|-|\n|1|2|\n\n```\n<b>\n```"))
    for part in ("<li>", "<strong>Oslo</strong>: <code>7</code>", "<ol>", "<td>2</td>", "&lt;b&gt;\n</code>"):
        assert part in page


@given(
    st.lists(st.sampled_from([*"\\`*_|~#!-> \n\r", "<b>", "[a](b)", "```", "1. ", "|-|\n", "<http://a>"])).map("".join)
)
def test_no_answer_brings_its_own_html_links_or_images(text):
    page = MARKDOWN.render(quoted_prose(text))
    assert not re.search(r"<(b|a|img|http)\b", page)
