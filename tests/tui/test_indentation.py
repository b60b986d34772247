import pytest

from toolglass.tui.dialogs.editor import next_indent


@pytest.mark.parametrize(
    ("before", "depth"),
    [("", 0), ("    ", 4), ("    a = 1", 4), ("    try:", 8), ("if a:  # why", 4), ("# so:", 0), ("    return a", 0)],
)
def test_a_new_line_of_code_is_indented_as_python_would_have_it(before, depth):
    assert next_indent(before) == " " * depth
