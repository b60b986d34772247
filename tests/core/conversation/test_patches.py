import json

from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.jsontext import encode
from toolglass.core.conversation.patches import apply_patch, bytes_of, make_patch, text_of

PIECES = st.lists(st.sampled_from(["a" * 60, "北京" * 40, "0123456789" * 9, "x", "{", "\udc80"]), max_size=12).map(
    "".join
)


@given(PIECES, PIECES)
def test_a_patch_gives_back_the_new_text(old, new):
    assert apply_patch(old, make_patch(old, new)) == new


@given(st.binary())
def test_any_bytes_survive_as_json_text(content):
    assert bytes_of(json.loads(encode(text_of(content)))) == content
