import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screen import running
from support import calls
from toolglass.base.text import printable
from toolglass.tui.draw.arguments import argument_lines

LETTER = {"body": "Dear all, 会议改到周五。\n" * 400, "to": "everyone@example.com", "signature": "Li " * 300}


async def pause_at(user, server, arguments):
    Path("mine.py").write_text("def mail(**fields): return 'sent'")
    server.script = [calls(("mail", arguments))]
    await user.enter("/load mine.py")
    await user.enter("go")
    await user.sees("/always")
    return user.screen.partition("‖")[2]


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
@pytest.mark.parametrize("arguments", [LETTER, {"letter": LETTER}])
async def test_an_approval_shows_every_argument(arguments, size, lang, server):
    async with running(size, lang=lang) as user:
        shown = await pause_at(user, server, arguments)
        assert all(words in shown for words in ('body: "Dear all', 'to: "everyone@example.com"', 'signature: "Li'))
        assert "902" in shown  # the full length of what was cut


@pytest.mark.parametrize("count", [9, 25, 500])
async def test_many_arguments_leave_the_buttons_on_the_screen(count, server):
    async with running((80, 24)) as user:
        shown = await pause_at(user, server, {f"a{n}": "x" * 200 for n in range(count)})
        assert "[/refuse]" in shown
        seen = sum(f" a{n}: " in shown for n in range(count))
        assert seen == count if count < 500 else f"and {count - seen} more arguments" in shown
        user.app.flash("A long notice. " * 12)
        await user.settle()
        assert "[/refuse]" in user.screen


async def test_the_pause_says_when_the_code_changed_or_the_tool_is_off(server):
    async with running() as user:
        await pause_at(user, server, {})
        await user.enter("/always")
        await user.sees("Done.")
        Path("mine.py").write_text("def mail(**fields): return 'sent twice'")
        server.script = [calls(("mail", {}))]
        await user.enter("again")
        await user.sees("has changed since you allowed it")
        await user.enter("/tool mail")
        await user.sees("will not run")
        await user.press("ctrl+g")
        await user.sees("⊘ not run")


VALUES = st.recursive(
    st.text() | st.integers() | st.text("长x\n").map(lambda text: text * 90),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(st.dictionaries(st.text(), VALUES).map(json.dumps) | st.text(), st.integers(56, 200), st.integers(1, 20))
def test_arguments_never_overflow_their_room(text, width, rows):
    lines = argument_lines(text, width, rows)
    assert len(lines) <= rows and all(line.width <= width for line in lines)
    assert all(printable(span.text) == span.text for line in lines for span in line.spans)
