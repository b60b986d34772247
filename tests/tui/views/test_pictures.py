"""The Diagram, the Timeline, Compare and the first screen's sketch."""

import re

import pytest
from rich.cells import cell_len

from support import answers, calls, change, says
from toolglass.base.catalogue import LANGUAGES, in_language
from toolglass.core.chat.branches import change_message, go_back
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.conversation.records import ExchangeEnded, ExchangeOutcome, ExchangeStarted, Origin
from toolglass.core.protocols import PROTOCOLS
from toolglass.tui.views import timeline
from toolglass.tui.views.compare import MARKED, CompareView
from toolglass.tui.views.diagram import DiagramView
from toolglass.tui.views.search import Search
from toolglass.tui.views.timeline import TimelineView
from toolglass.tui.views.view import Scene
from toolglass.tui.views.welcome import lifelines, round_trip

WARMER = "Warmer now: Beijing or Oslo?"


def lines_of(view, width=76):
    return [line for _, line in view.rows(width, 500)]


def text_of(lines):
    return "\n".join("".join(span.text for span in line.spans) for line in lines)


def styled(lines, style):
    return [span.text.strip() for line in lines for span in line.spans if style in span.style]


def at_cell(line, x):
    return "".join(char * cell_len(char) for span in line.spans for char in span.text)[x]


def add_turn(conversation, start, seconds):
    conversation.add_messages("chat", [{"role": "user", "content": "go"}], Origin.USER)
    blank = {"url": "", "headers": {}, "fields": [], "changed": {}, "keep": 0, "added": []}
    sent = conversation.append(ExchangeStarted(vendor="practice", protocol="chat", at=start, **blank))
    conversation.apply(ExchangeEnded(exchange=sent.record.id, outcome=ExchangeOutcome.OK, at=start + seconds))


@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_sketch_fits_a_small_screen_and_is_not_drawn_like_a_trace(lang):
    with in_language(lang):
        lines = round_trip(76)
    assert len(lines) == 10 and max(line.width for line in lines) <= 76
    assert "─" not in text_of(lines) and not any(line.target for line in lines)


@pytest.mark.parametrize("lang", LANGUAGES)
async def test_labels_stay_between_their_lifelines_however_long_or_wide(server, chat, lang):
    server.script = [calls(("calculate", {"expression": "很长\x1b[2J" * 50})), answers({"error": "no " * 99}, 400)]
    session = chat()
    await session.send("问题" * 200)
    with in_language(lang):
        for width in (40, 56, 76, 157):
            user, model, program, tool = lifelines(width)
            for line in lines_of(DiagramView(Scene(session)), width):
                crossed = [] if line.target.key[0] == "words" else [model]  # the user's arrow passes the model by
                assert all(at_cell(line, x) in "│├┤" for x in (user, program, tool, *crossed))
                assert line.width <= width
    shown = text_of(lines_of(DiagramView(Scene(session))))
    assert "\x1b" not in shown and re.search("[问题] ?…", shown) and re.search("(no?| )…", shown)


async def test_the_diagram_rules_off_turns_and_shows_toggles_values_and_errors(chat):
    session = chat(offline=True)
    view = DiagramView(Scene(session))
    await session.send(WARMER)
    assert len(lines_of(view)) <= 13 and "18.3°C" in text_of(lines_of(view))
    change(session, parallel=False)
    await session.send(WARMER)
    commit_mistake(session.history, "drop-result")
    await session.proceed()
    lines = lines_of(view)
    assert re.search(r"── turn 2 ─.*request 3: 7 messages.*parallel off.*request 4", text_of(lines), re.S)
    assert styled(lines, "reverse") == ["parallel off"] and "✗ 400" in styled(lines, "error")


async def test_what_was_edited_in_gets_no_arrow_from_the_model_or_the_tool(server, chat):
    server.script = [calls(("calculate", {"expression": "1+1"})), says("Two.")]
    session = chat()
    await session.send("1+1?")
    change_message(session.history, 3, {"role": "tool", "tool_call_id": "call_0", "content": "three"})
    change_message(session.history, 4, {"role": "assistant", "content": "Mine."})
    rows = text_of(lines_of(DiagramView(Scene(session)))).split("\n")
    edited = [row for row in rows if "three" in row or "Mine." in row]
    assert len(edited) == 2 and all("✎" in row and "◀" not in row for row in edited)


async def test_words_beside_a_call_are_not_the_answer_in_any_protocol(server, chat):
    server.script = [calls(("calculate", {"expression": "1+1"}), content="Let me see."), says("Two.")]
    session = chat()
    await session.send("1+1?")
    for protocol in PROTOCOLS:
        change(session, protocol=protocol)
        shown = text_of(lines_of(DiagramView(Scene(session))))
        assert shown.count("no call") == 1 and "Let me see." in shown


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_requests_and_runs_survive_a_conversion_an_edit_a_mistake_and_the_way_back(chat, protocol):
    session = chat(offline=True, protocol=protocol)
    diagram, bars = DiagramView(Scene(session)), TimelineView(Scene(session))

    def both_show(requests):
        for view, run in ((diagram, " runs "), (bars, "█+")):
            shown = text_of(lines_of(view))
            assert list(map(int, re.findall(r"request (\d+)", shown))) == requests
            assert len(re.findall(run, shown)) == 2

    await session.send(WARMER)
    both_show([1, 2])
    change(session, protocol=next(other for other in reversed(PROTOCOLS) if other != protocol))
    both_show([1, 2])
    first = next(node for node in session.conversation.nodes if node.is_prompt)
    change_message(session.history, first.index, {"role": "user", "content": WARMER.lower()})
    both_show([1, 2])
    commit_mistake(session.history, "drop-result")
    await session.proceed()
    both_show([1, 3])  # the mistake's branch starts before the second request
    go_back(session.history)
    both_show([1, 2])


async def test_turns_share_one_axis_which_grows_with_the_longest(chat):
    session = chat(offline=True)
    view = TimelineView(Scene(session))
    add_turn(session.conversation, 100, 2)
    assert list(map(len, re.findall("━+", text_of(lines_of(view))))) == [48]
    add_turn(session.conversation, 200, 4)
    add_turn(session.conversation, 300, 1)
    lines = lines_of(view)
    assert list(map(len, re.findall("━+", text_of(lines)))) == [24, 48, 12]
    assert text_of(view.header(76)[1:]).index("┬2 s") == text_of(lines[2:3]).rindex("━") + 1


async def test_the_legend_has_every_kind_of_bar_in_its_colour(server, chat):
    wanted = [("calculate", {"expression": text}) for text in ("1+1", "2+2", "1/0")]
    server.script = [calls(*wanted, ("nope", {})), answers({"error": "no"}, 400)]
    session = chat()
    await session.send("go")
    view = TimelineView(Scene(session))

    def kinds(lines):
        return {(s.text[0], s.style) for line in lines for s in line.spans if s.text and s.text[0] in "░▓█▒⊘"}

    assert kinds(lines_of(view, 400)) | {("░", "accent")} == kinds(view.header(400))


async def test_a_repaint_measures_only_the_turns_in_sight(chat, monkeypatch):
    session = chat(offline=True)
    for turn in range(1000):
        add_turn(session.conversation, turn * 10, 1 if turn else 2)
    view, measured, bars = TimelineView(Scene(session)), [], timeline._bars
    view.rows(76, 20)
    monkeypatch.setattr(timeline, "_bars", lambda *given: measured.append(given) or bars(*given))
    add_turn(session.conversation, 10_000, 1)
    assert "━" * 24 + "┊" in text_of(line for _, line in view.rows(76, 20)) and len(measured) < 20


async def test_compare_marks_the_words_that_differ_and_no_others(chat):
    session = chat(offline=True)
    await session.send(WARMER)
    lines = lines_of(CompareView(Scene(session, compare_with="anthropic")), 156)
    marked = {text.strip('"') for text in styled(lines, MARKED)}
    assert {"parameters", "input_schema", "arguments", "input", "tool_call_id", "tool_result", "tool"} <= marked
    assert not {"name", "id", "description", "assistant", "get_weather"} & marked
    assert "message 1 · the same in both" in text_of(lines)


@pytest.mark.parametrize("kind", [TimelineView, DiagramView, CompareView])
async def test_a_search_finds_every_word_and_lays_out_only_where_one_may_be(chat, monkeypatch, kind):
    session = chat(offline=True)
    await session.send(WARMER)
    change(session, parallel=False)
    await session.send("Weather in 北京, with bad arguments")
    view, unaided = kind(Scene(session)), kind(Scene(session))
    monkeypatch.setattr(unaided, "clues_in", lambda index: "")

    def matches(view, text):
        (search := Search(text)).run(view, 120)
        return search.matches

    words = set(re.findall(r"[a-z_]{4,}|北京", text_of(lines_of(unaided, 120)))) - {"more"}  # a fold's own label
    for word in [*sorted(words), "temperature", "request 2", "turn 2"]:
        assert matches(view, word) == matches(unaided, word), word

    laid_out, rows_of = [], view.rows_of
    monkeypatch.setattr(view, "rows_of", lambda *place: laid_out.append(list(rows_of(*place))) or laid_out[-1])
    assert not matches(view, "nowhere") and sum(map(bool, laid_out)) <= 1
