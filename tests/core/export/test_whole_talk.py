"""The page and the transcript hold the talk that the replay plays."""

import html
import json
import random
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from support import calls, change, says
from toolglass.base.catalogue import LANGUAGES, in_language
from toolglass.base.errors import InputError
from toolglass.cli.main import main
from toolglass.core.chat.branches import go_back, rerun
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.conversation.entries import Exchange
from toolglass.core.conversation.records import ToolEnded
from toolglass.core.conversation.tree import Conversation
from toolglass.core.export import WHOLE_TALK, export
from toolglass.core.recordings.replay import LONGEST_BEAT, waits_before
from toolglass.core.recordings.talk import Talk, TalkFile


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


def found(pattern, markup):
    return [text_of(each) for each in re.findall(pattern, markup, re.S)]


def arrays_in(page):
    """Each beat's messages, found as the page's script finds them."""
    entries = re.findall(r'(?m)^<div class="entry" id="(.*?)" data-parent="(.*?)".*?>(.*)', page)
    parents = {key: parent for key, parent, _ in entries}
    messages = {key: json.loads(text_of(re.sub('<span class="(index|badge).*?</span>', "", markup)))
                for key, _, markup in entries if 'class="message"' in markup}  # fmt: skip
    for key in re.findall('data-head="(.*?)"', page):
        array = []
        while key in parents:
            array += [messages[key]] if key in messages else []
            key = parents[key]
        yield array[::-1]


async def rehearsed(session, path, chance):
    session.record(path)
    await session.send("What is 1 + 1?")
    for action in chance.sample(["send", "rerun", "drop-result", "tool-lies", "anthropic", "responses"], 4):
        if action == "send":
            await session.send("What is 6 * 7?")
        elif action == "rerun":
            await rerun(session)
        elif action in ("anthropic", "responses"):
            change(session, protocol=action)
        else:
            commit_mistake(session.history, action)
            await session.proceed()
            go_back(session.history)
    await session.close()
    return TalkFile(path)


@pytest.mark.parametrize("seed", range(3))
async def test_both_have_the_beats_chapters_and_captions_of_the_replay(chat, seed):
    chance, lang = random.Random(seed), LANGUAGES[seed % 2]
    talk, other = [await rehearsed(chat(vendor="practice", offline=True), Path(name), chance) for name in "ab"]
    talk.join(other)
    for number in range(5):
        talk.set_caption(chance.choice(talk.all_beats), f"<b>Caption</b> *{number}*")
        talk.set_chapter(chance.choice(talk.all_beats), f"Chapter & {number}")
        talk.set_cut([chance.choice(talk.all_beats)], chance.random() < 0.8)
    markdown, page = (CliRunner().invoke(main, f"export a -f {kind} --lang {lang}").stdout for kind in WHOLE_TALK)
    rendered = MarkdownIt().render(markdown)
    with in_language(lang):
        captions = [beat.words for beat in talk.beats]
    chapters = [beat.chapter for beat in talk.beats if beat.opens_chapter]
    assert found('<p class="caption">(.*?)</p>', page)[1:] == captions
    assert found("(?<!<blockquote>\n)<p><strong>(.*?)</strong>", rendered) == [
        f"{at} · {words}" for at, words in enumerate(captions, 1)
    ]
    assert found('<h3 class="chapter opens">(.*?)</h3>', page) == found("<h2>(Chapter.*?)</h2>", rendered) == chapters
    assert list(arrays_in(page)) == [list(conversation.messages) for _, conversation in talk.walk()]
    assert markdown.count("P->>M") == sum(isinstance(item, Exchange) for beat in talk.beats for item in beat.items)
    assert markdown.count("M--xP: 400") == sum(beat.kind == "refusal" for beat in talk.beats)


async def test_a_result_is_one_line_with_its_string_but_not_what_was_printed_and_a_long_talk_grows_evenly(server, chat):
    session, sizes = chat(), []
    for _ in range(3):
        server.script = [calls(("calculate", {"expression": "6*7"})), says("So.")] * 3
        for _ in range(3):
            await session.send("6*7?")
        sizes.append(len(export(session.conversation, "html", session.config)))
    assert sizes[2] - sizes[1] < 1.05 * (sizes[1] - sizes[0])
    next(record for record in session.conversation.records if isinstance(record, ToolEnded)).printed = "<busy>\n"
    page, markdown = (export(session.conversation, kind, session.config) for kind in ("html", "markdown"))
    assert "<summary>42</summary>" in page and "&quot;result&quot;: 42" in page and "busy" not in page
    assert "→ 42 · " in markdown and '"result": 42' in markdown and "busy" not in markdown


@pytest.mark.parametrize("kind", WHOLE_TALK)
def test_a_talk_with_every_beat_cut_says_so(chat, kind):
    talk = TalkFile(Path("demo"))
    for part in talk.parts:
        talk.set_cut([beat for beat in talk.all_beats if beat.recorded is part], True)
    with pytest.raises(InputError, match="/beats"):
        export(Conversation(), kind, chat(offline=True).config, talk=talk)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_demo_is_a_whole_talk_in_each_language(lang):
    with in_language(lang):
        talk = TalkFile(Path("demo"))
    assert talk.title.isascii() == (lang == "en") and all(beat.caption for beat in talk.beats)
    assert {"refusal", "diagnosis", "return", "conversion"} <= {beat.kind for beat in talk.beats}
    assert len(Talk(talk.parts[:1]).beats) < len(talk.beats) < len(talk.all_beats) and talk.others is None
    assert talk.beats[0].request.record.vendor != "practice" and talk.beats[-1].kind in ("answer", "look")
    for beat in talk.beats:  # the model took minutes
        assert sum(waits_before(talk.script(beat.recorded)[slice(*talk.span_of(beat))])) < LONGEST_BEAT + 0.01
    stored = talk.path.read_text("utf-8")
    assert len(stored) < 250_000 and not re.search(r"/(tmp|home|root|Users|work)/", stored)
