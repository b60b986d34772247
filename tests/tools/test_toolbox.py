from dataclasses import replace

import pytest

from toolglass.base.errors import InputError
from toolglass.tools.tool import Tool
from toolglass.tools.toolbox import Toolbox


@pytest.fixture
def box():
    return Toolbox([Tool("a", "first", {}), Tool("b", "second", {})])


def test_an_edit_survives_a_rename_and_a_reload_until_reverted(box):
    box.edit("a", replace(box.tools["a"], name="z", description="mine"))
    box.provide("file", [Tool("a", "newer", {"type": "object"})])
    assert box.definitions[0] == {"name": "z", "description": "mine", "parameters": {"type": "object"}}
    assert (box.key_of("z"), box.edited("a")) == ("a", True)
    box.edit("a", replace(box.tools["a"], **box.originals["a"].definition))
    assert (box.offered["a"].description, box.edited("a")) == ("newer", False)


def test_a_tool_that_is_switched_off_is_not_sent(box):
    box.edit("a", replace(box.tools["a"], enabled=False))
    assert [definition["name"] for definition in box.definitions] == ["b"]
    assert not box.edited("a")


def test_taken_and_unknown_names_are_refused(box):
    with pytest.raises(InputError, match="already named b"):
        box.edit("a", replace(box.tools["a"], name="b"))
    with pytest.raises(InputError, match="The tools are: a, b"):
        box.key_of("c")


def test_a_rename_gives_way_to_a_new_tool_of_that_name(box):
    box.edit("a", replace(box.tools["a"], name="z", description="mine"))
    box.provide("file", [Tool("z", "new", {})])
    assert {name: tool.description for name, tool in box.offered.items()} == {"a": "mine", "b": "second", "z": "new"}
