import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.jsontext import alike
from toolglass.core.chat.branches import change_message
from toolglass.core.chat.mistakes import commit_mistake
from toolglass.core.conversation.differences import differences, edit_of
from toolglass.core.conversation.entries import Note
from toolglass.core.protocols import PROTOCOLS


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({"content": '{"t": 7.2, "u": 1}'}, {"content": '{"t": 37.2, "u": 1}'}, ["content.t: 7.2 → 37.2"]),
        ({"a": None}, {"b": None}, ["a: − null", "b: + null"]),
        ([1, 2, 3], [1, 3], ["[1]: − 2"]),
        (1, True, ["1 → true"]),
        ('["北"]', '["\\u5317"]', ['"["北"]" → "["\\u5317"]"']),
        ("x" * 90 + "a", "x" * 90 + "b", [f"…{'x' * 12}a → …{'x' * 12}b"]),
    ],
)
def test_a_difference_is_the_smallest_member_that_changed(old, new, said):
    assert list(map(str, differences(old, new))) == said


VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.0, "", "[1]", "[ 1]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "role"]), inner),
    max_leaves=6,
)


@given(VALUES, VALUES)
def test_no_change_is_missed_and_none_is_made_up(old, new):
    found = differences(old, new)
    assert bool(found) != alike(old, new)
    assert all(len(set(difference.sides(1000))) == 2 for difference in found)


def last_edit(conversation):
    notes = [item for item in conversation.path if isinstance(item, Note) and item.record.source]
    return edit_of(conversation, notes[-1])


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_an_edit_is_told_apart_from_the_replies_that_it_leaves_behind(chat, protocol):
    session = chat(protocol=protocol, offline=True)
    await session.send("What is 6 * 7?")
    conversation, healthy = session.conversation, session.conversation.head
    result = conversation.nodes[-2]

    commit_mistake(session.history, "tool-lies")
    edit = last_edit(conversation)
    assert [(d.path[-1], d.old, d.new) for c in edit.changes for d in c.differences] == [("result", 42, 72)]
    assert edit.left_behind == 1

    session.history.check_out(healthy)
    commit_mistake(session.history, "drop-result")
    assert [(change.old, change.new) for change in last_edit(conversation).changes] == [(result, None)]

    session.history.check_out(healthy)
    change_message(session.history, result.index, {"role": "user", "content": "wait"}, insert=True)
    assert [(change.old, change.new.text) for change in last_edit(conversation).changes] == [(None, "wait")]
