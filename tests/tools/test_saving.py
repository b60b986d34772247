import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.jsontext import dumps
from toolglass.tools.builtin import builtin_tools
from toolglass.tools.definitions import read_definitions
from toolglass.tools.runner import run_tool
from toolglass.tools.saving import saved_form
from toolglass.tools.sources.loader import Sources
from toolglass.tools.sources.merging import Merger
from toolglass.tools.tool import Tool
from toolglass.tools.toolbox import Toolbox

SCHEMA = {"type": "object", "properties": {"n": {"const": 1}}}
CHAT = {"type": "function", "function": {"name": "find", "parameters": SCHEMA, "strict": True}, "x-team": "shop"}
ANTHROPIC = {"name": "ship", "description": "Ship it.", "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}}
SEARCH = {"type": "web_search", "filters": {}}
BODY = {"model": "m", "messages": [], "tools": [CHAT, SEARCH, ANTHROPIC], "temperature": 0}
FILE = Path("tools.json")


def loaded(document=None):
    toolbox = Toolbox(builtin_tools("en", True, {}))
    if document is not None:
        Merger(toolbox).provide(str(FILE), read_definitions(json.loads(dumps(document)), str(FILE)))
    return toolbox


def edit(toolbox, key, **fields):
    toolbox.edit(key, replace(toolbox.tools[key], **fields))


def state(toolbox):
    tools = toolbox.tools.values()
    return {t.name: (dumps(t.definition), t.enabled, t.read_only, t.canned, t.run is not None) for t in tools}


async def test_a_built_in_keeps_its_code_under_a_new_name_and_its_switch():
    toolbox = loaded()
    edit(toolbox, "calculate", name="sum", description="Adds.")
    edit(toolbox, "get_weather", enabled=False)
    again = loaded(saved_form(toolbox, {}, FILE))
    assert [(d["name"], d["description"]) for d in again.definitions] == [("sum", "Adds.")]
    assert json.loads((await run_tool(again.offered["sum"], '{"expression": "1+1"}')).content)["result"] == 2


@pytest.mark.parametrize("document", [BODY, CHAT, [ANTHROPIC, SEARCH], {"jsonrpc": "2.0", "result": {"tools": [CHAT]}}])
def test_saving_over_the_loaded_file_with_no_edit_changes_nothing(document):
    assert dumps(saved_form(loaded(document), {FILE: document}, FILE.resolve())) == dumps(document)


def test_an_edit_changes_only_its_own_field_in_the_files_own_form():
    toolbox = loaded(BODY)
    edit(toolbox, "find", enabled=False)
    edit(toolbox, "ship", parameters=(schema := {"type": "object", "properties": {"n": {"const": True}}}))
    tools = [CHAT | {"toolglass": {"enabled": False}}, SEARCH, ANTHROPIC | {"input_schema": schema}]
    assert dumps(saved_form(toolbox, {FILE: BODY}, FILE)) == dumps(BODY | {"tools": tools})
    assert dumps(saved_form(toolbox, {FILE: BODY}, Path("other.json"))[2:]) == dumps(tools)


CANNED = st.none() | st.text() | st.sampled_from(['{"a": "晴"}', '{"a":1}', '"quoted"', "[1]", "null"])
EDIT = st.fixed_dictionaries(
    {},
    optional={
        "description": st.text(),
        "enabled": st.booleans(),
        "read_only": st.booleans(),
        "parameters": st.sampled_from([{"type": "object"}, {"type": "object", "properties": {"n": {"const": True}}}]),
        "canned": CANNED,
        "name": st.just("renamed"),
    },
)
EDITS = st.dictionaries(st.integers(0, 3), EDIT)


@given(st.sampled_from([BODY, CHAT, {"functions": [CHAT["function"]]}]), st.lists(st.tuples(EDITS, st.booleans())))
def test_any_series_of_edits_and_saves_reads_back_the_same(document, rounds):
    for number, (edits, in_place) in enumerate(rounds):
        toolbox = loaded(document)
        for at, key in enumerate(list(toolbox.tools)):
            fields = dict(edits.get(at, {}))
            if "name" in fields:
                fields["name"] += f"_{number}_{at}"
            if toolbox.tools[key].run:
                fields.pop("canned", None)
            edit(toolbox, key, **fields)
        document = saved_form(toolbox, {FILE: document}, FILE if in_place else Path("other.json"))
        assert state(loaded(document)) == state(toolbox)


@pytest.mark.parametrize("order", [1, -1])
async def test_a_python_tool_gets_its_code_back_in_either_order(order):
    Path("mine.py").write_text("def calculate(): return 'mine'")
    sources = Sources(toolbox := loaded(), print)
    await sources.add_file(Path("mine.py"))
    edit(toolbox, "calculate", description="Edited.")
    FILE.write_text(dumps(saved_form(toolbox, {}, FILE)))
    await sources.close()
    assert loaded(json.loads(FILE.read_text())).offered["calculate"].run is None  # not the built-in's code

    sources = Sources(again := loaded(), print)
    for path in [Path("mine.py"), FILE][::order]:
        await sources.add_file(path)
    tool = again.offered["calculate"]
    assert (tool.description, tool.asks, (await run_tool(tool, "{}")).content) == ("Edited.", True, '"mine"')
    await sources.close()


def test_a_reload_applies_what_is_new_and_switches_nothing_back_on():
    document = saved_form(loaded(), {}, FILE)
    merger = Merger(toolbox := loaded())
    merger.provide("f", read_definitions(document, "f"))
    edit(toolbox, "calculate", enabled=False)
    document[0]["function"]["description"] = "New."
    merger.provide("f", read_definitions(document, "f"))
    assert (toolbox.tools["calculate"].description, toolbox.tools["calculate"].enabled) == ("New.", False)


def test_a_saved_edit_does_not_hide_the_files_next_change():
    merger = Merger(toolbox := Toolbox())
    merger.provide("f", [Tool("a", "first", {})])
    edit(toolbox, "a", description="saved")
    for description in ("saved", "later"):
        merger.provide("f", [Tool("a", description, {})])
    assert toolbox.tools["a"].description == "later"


def test_what_nobody_edited_in_a_saved_entry_follows_the_code():
    def with_code(schema, document=None):
        toolbox = Toolbox()
        merger = Merger(toolbox)
        merger.provide("mine.py", [Tool("note", "Old.", schema, run=print), Tool("other", "Old.", schema, run=print)])
        if document:
            merger.provide(str(FILE), read_definitions(json.loads(dumps(document)), str(FILE)))
        return toolbox

    toolbox = with_code({"type": "object"})
    edit(toolbox, "note", description="Mine.")
    document = saved_form(toolbox, {}, FILE)
    later = with_code(SCHEMA, document)
    assert [(d["description"], d["parameters"]) for d in later.definitions] == [("Mine.", SCHEMA), ("Old.", SCHEMA)]
    assert not later.edited("other")
    document = saved_form(later, {FILE: document}, FILE)
    document[1]["function"]["description"] = "Typed in the file."
    latest = with_code({"type": "object", "required": []}, document).tools["other"]
    assert (latest.description, latest.parameters) == ("Typed in the file.", {"type": "object", "required": []})
