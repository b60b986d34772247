import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.text import printable
from toolglass.core.tune.writer import LONGEST, Wording, read_reply
from toolglass.tools.tool import Tool

TOOL = Tool("kb", "Old.", {"type": "object", "properties": {"topic": {"type": "string"}}})
NEW = "Read a policy. Use it for: returns."


@pytest.mark.parametrize(
    "reply",
    [
        NEW,
        f'"{NEW}"',
        f"kb: {NEW}",
        f"**New description:** {NEW}\n\nThis is clearer, because it says more.",
        f"Sure!\n\nHere is the improved description:\n\n> {NEW}",
        f"Here you go:\n```text\n{NEW}\n```\nAnything else?",
        f"<think>Hm. Old?</think>\n{NEW}",
        f"新的描述：{NEW}",
        f"### kb\n{NEW}\n\nExplanation: it is better.",
        f'{{"name": "kb", "description": "{NEW}"}}',
        "Read a policy.\nUse it for: returns.",
    ],
)
def test_the_description_is_found_in_a_sloppy_reply(reply):
    assert read_reply(reply, TOOL) == Wording(NEW, {"topic": ""})


@pytest.mark.parametrize("reply", ["", "...", "<think>Let me see", '{"description": "cut', "Here it is:"])
def test_a_reply_with_no_description_changes_nothing(reply):
    assert read_reply(reply, TOOL) == Wording.of(TOOL)


def test_parameters_come_on_lines_of_their_own():
    reply = f"{NEW}\nParameters:\n- `topic` (string): The policy.\n- invented: No."
    assert read_reply(reply, TOOL) == Wording(NEW, {"topic": "The policy."})


@given(st.lists(st.sampled_from(["```", "\n", "topic:", '"', "\x1b", "Word. " * 99, "description:"]) | st.text()))
def test_any_reply_gives_a_printable_description(pieces):
    wording = read_reply("".join(pieces), TOOL)
    assert 0 < len(wording.description) <= LONGEST and printable(wording.description) == wording.description
    assert wording.parameters.keys() == {"topic"}


@pytest.mark.parametrize(
    "kept",
    [
        "\n\nIt moves real funds.\n\nNote:\n    Over 500 needs approval.",
        "\nIRREVERSIBLE: it moves real funds.",
        " Warning: slow.",
        " Never call it unasked.",
        "\n- only on weekdays",
        "\n注意：不可撤销。",
    ],
)
@pytest.mark.parametrize("repeats_it", [False, True])
def test_only_the_opening_is_rewritten(kept, repeats_it):
    old, new = f"Old,\nand wrapped.{kept}", f"{NEW} {' '.join(kept.split())}" if repeats_it else NEW
    tool = Tool("kb", old, {"properties": {"topic": {"description": old}}})
    assert read_reply(f"{new}\ntopic: {new}", tool) == Wording(NEW + kept, {"topic": NEW + kept})
