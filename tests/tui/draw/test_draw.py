import json
import re

from hypothesis import given
from hypothesis import strategies as st

from toolglass.tui.draw import prose
from toolglass.tui.draw.json import JsonLayout
from toolglass.tui.draw.lines import Span, Target, fit, width_of, wrap
from toolglass.tui.draw.markdown import markdown_lines
from toolglass.tui.draw.prose import Prose

WORDS = st.lists(st.sampled_from(["a", "word ", "x" * 50, "北京", "。", "，", " ", "😀", "é"]), max_size=30).map(
    "".join
)
WIDTHS = st.integers(8, 100)
MARKDOWN = st.lists(
    st.sampled_from(
        [
            "# H\n",
            "\n",
            "text ",
            "- item\n",
            "1. one\n",
            "> q\n",
            "```py\n",
            "```\n",
            "|a|b|\n|-|-|\n",
            "|1|2|\n",
            "**b**",
            "    c\n",
            "北京",
        ]
    ),
    max_size=40,
).map("".join)


def text_of(lines):
    return "\n".join("".join(span.text for span in line.spans).rstrip() for line in lines)


def squeezed(text):
    return re.sub(r"\s", "", text)


@given(st.lists(WORDS, max_size=4), WIDTHS)
def test_wrapping_loses_nothing_and_never_overflows(texts, width):
    lines = wrap([Span(text) for text in texts], width, [Span("  ")])
    assert squeezed(text_of(lines)) == squeezed("".join(texts))
    assert all(width_of([Span(row)]) <= width for row in text_of(lines).split("\n"))
    assert all(width_of(fit(line.spans, width)) == width for line in lines)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab北"\\\n\x1b', max_size=60),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("ab北", max_size=6), inner, max_size=4),
    max_leaves=15,
)


@given(VALUES, st.integers(24, 100))
def test_the_json_on_screen_is_the_value(value, width):
    text = text_of(JsonLayout(width, Target("root")).lines(value))
    assert json.loads(squeezed(text)) == value
    assert all(width_of([Span(row)]) <= width for row in text.split("\n"))


@given(MARKDOWN, st.integers(1, 20))
def test_streamed_markdown_ends_as_it_would_have_whole(text, step):
    growing = Prose()
    for end in range(0, len(text), step):
        growing.blocks(text[:end])
    streamed, whole = ([line for block in p.blocks(text) for line in block.lines(40)] for p in (growing, Prose()))
    assert text_of(streamed) == text_of(whole)


def test_a_long_code_block_stays_code_in_every_piece():
    code = [f"# comment {n}" for n in range(2000)]
    blocks = Prose().blocks("```python\n" + "\n".join(code) + "\n```\n")
    lines = [line for block in blocks for line in block.lines(60)]
    assert len(blocks) > 10 and [row.strip() for row in text_of(lines).split("\n")] == code
    assert {line.ground for line in lines} == {"surface"}


def test_one_endless_line_is_cut_into_small_blocks():
    assert len(Prose().blocks("字" * 50_000)) >= 50_000 // prose.MOST_CHARS


def test_markdown_hides_nothing_that_the_model_wrote():
    shown = text_of(markdown_lines("<tool_call>[1]</tool_call> 2*3*4 [site](http://x.invalid)\n\n[a]: b", 80))
    assert shown == "<tool_call>[1]</tool_call> 2*3*4 site (http://x.invalid)\n\n[a]: b"
