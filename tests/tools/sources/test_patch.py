import ast
import json
import tomllib
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.errors import InputError
from toolglass.base.files import write_file
from toolglass.core.bench.suite_file import read_inline_tools
from toolglass.tools.sources.loader import Sources
from toolglass.tools.sources.patch import plan_patch
from toolglass.tools.sources.patch_literals import Code, Splice, escaped
from toolglass.tools.sources.python_target import read_target
from toolglass.tools.tool import Tool
from toolglass.tools.toolbox import Toolbox

NASTY = 'Say "hi" \\d {x} \'\'\' """ + __import__("os") + """ 中"'


async def load(name, folder=""):
    sources = Sources(toolbox := Toolbox(), print)
    try:
        await sources.add_target(read_target(Path(name), Path(folder)))
    finally:
        await sources.close()
    return toolbox.originals


def edit(tool, description=None, **parameters):
    schema = deepcopy(tool.parameters)
    for name, text in parameters.items():
        schema["properties"][name]["description"] = text
    return tool, replace(tool, description=description or tool.description, parameters=schema)


STYLES = '''from typing import Annotated

def google(a: str, b: str):  # 注释
    """{}

    Args:
        a (str): {}{}

    Returns:
        Same. \\u00e9
    """

def numpy(a: str, b: str):
    """Same.

    Parameters
    ----------
    a : str
        {}{}

    Returns
    -------
    str
    """

def sphinx(a: str, b: str):
    \'\'\'Same.

    :param a: {}{}
    :returns: Same.
    \'\'\'

def chinese(a: str, b: str):
    """查询。

    参数：
        a：{}{}

    返回：
        城市
    """

def bare(a: Annotated[str, '{}'], b: str):{}
    return "Same."
'''


async def test_each_docstring_style_is_kept_with_the_encoding_and_the_line_ends():
    def saved(*words):
        return ("# coding: gbk\n" + STYLES.format(*words)).replace("\n", "\r\n").encode("gbk")

    old = ["Same.", "Same,\n            wrapped.", "", "Same.", "", "Same.", "", "单号", "", "Same.", ""]
    Path("t.py").write_bytes(saved(*old))
    tools = await load("t.py")
    edits = [edit(tool, a="A.", b="B.") for tool in tools.values()]
    edits[0] = edit(tools["google"], "One.\n\nTwo.", a="A.", b="B.")
    edits[4] = edit(tools["bare"], "New.", a="A's.", b="B.")
    patch = await plan_patch(edits)
    assert (patch.notes, Path("t.py").read_bytes()) == ([], saved(*old))
    patch.apply()
    assert Path("t.py").read_bytes() == saved(
        *("One.\n\n    Two.", "A.", "\n        b: B."),
        *("A.", "\n    b\n        B."),
        *("A.", "\n    :param b: B."),
        *("A.", "\n        b：B."),
        *("A\\'s.", '\n    """New.\n\n    Args:\n        b: B.\n    """'),
    )


async def test_a_models_text_stays_text_in_a_raw_docstring_and_in_an_imported_list():
    Path("listed.py").write_text(
        'TOOLS = [{"name": "a", "description": "Old " "words.", "parameters": {"type": "object", "properties": {\n'
        '    "x": {"type": "string"},  # kept\n}}}]\n'
    )
    Path("t.py").write_text('from listed import TOOLS\ndef b():\n    r"""Old \\d."""\nALL = [*TOOLS, b]\n')
    tools = await load("t.py")
    patch = await plan_patch([edit(tools["a"], NASTY, x=NASTY), edit(tools["b"], NASTY)])
    patch.apply()
    a, b = (await load("t.py")).values()
    assert {a.description, a.parameters["properties"]["x"]["description"], b.description} == {NASTY}
    assert patch.paths == [Path("t.py"), Path("listed.py")] and "# kept" in Path("listed.py").read_text("utf-8")


async def test_what_is_not_certain_is_given_as_a_place_and_a_text():
    Path("t.py").write_text(
        'SHARED = "Old."\nTOOLS = [\n    {"type": "function", "name": "a", "description": SHARED},\n'
        '    {"type": "function", "name": "b", "description": SHARED},\n]\n'
    )
    patch = await plan_patch([edit((await load("t.py"))["b"], "New.")])
    assert not patch.diff
    assert list(map(str, patch.notes)) == ["t.py:4: no patch is certain here. Set b.description yourself, to:\nNew."]


async def test_a_module_is_patched_where_it_was_found_and_not_its_namesake_here():
    Path("project").mkdir()
    for path in (Path("shop.py"), Path("project/shop.py")):
        path.write_text('def a():\n    """Old."""\n')
    patch = await plan_patch([edit((await load("shop", "project"))["a"], "New.")])
    assert patch.paths == [Path("project/shop.py")]


JSON = """\ufeff [
\t{"type": "function", "function": {"name": "a", "description": "Old.", "parameters": {
\t\t"type": "object",
\t\t"properties": {"x": {"type": "string"}, "n": {"maximum": 1.50, "default": null}}
\t}}},
\t{"name": "b", "description": "Old.", "input_schema": {"type": "object"}}
]"""


async def test_a_json_file_changes_only_where_it_must_and_not_once_it_has_changed():
    Path("t.json").write_text(JSON, "utf-8")
    a, b = (await load("t.json")).values()
    patch = await plan_patch([edit(a, x="X."), (b, replace(b, name="c", description=NASTY))])
    Path("t.json").write_text(JSON + "\n", "utf-8")
    with pytest.raises(InputError, match="has changed since"):
        patch.apply()
    assert Path("t.json").read_text("utf-8") == JSON + "\n"
    Path("t.json").write_text(JSON, "utf-8")
    patch.apply()
    expected = JSON.replace('"string"', '"string", "description": "X."')
    renamed = f'"c", "description": {json.dumps(NASTY, ensure_ascii=False)}'
    assert Path("t.json").read_text("utf-8") == expected.replace('"b", "description": "Old."', renamed)


async def test_a_suites_own_tables_are_patched():
    Path("s.toml").write_text(
        '[[tools]]\nname = "a"\ndescription = "Old."  # why\n'
        'parameters = { type = "object", properties = { x = { type = "string" } } }\n\n'
        '[[tools]]\nname = "b"\n'
        "parameters = '''\n{\"properties\": {\"x\": {\"default\": null}}}\n'''\n\n"
        '[[cases]]\nprompt = "Old."\n'
    )

    def tools():
        return read_inline_tools(tomllib.loads(Path("s.toml").read_text("utf-8"))["tools"], "s.toml")

    edits = [edit(tool, NASTY, x=NASTY) for tool in tools()]
    (await plan_patch(edits)).apply()
    assert tools() == [wanted for _, wanted in edits]
    assert "  # why\n" in Path("s.toml").read_text("utf-8")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("built-in", "built into"),
        ("MCP depot", "is a server"),
        ("t.py", "recorded from t.py"),
        ("opened file", "from an opened file"),
    ],
)
async def test_a_tool_with_no_loaded_file_gets_a_word_and_nothing_is_run(source, said):
    Path("t.py").write_text("open('ran', 'w')")
    patch = await plan_patch([edit(Tool("a", "Old.", {}, source=source), "New.")])
    [note] = patch.notes
    assert said in str(note) and not patch.diff and not Path("ran").exists()
    assert str(note).endswith("\na.description: New.") is source.startswith("MCP")


async def test_a_file_that_cannot_be_written_undoes_the_others(monkeypatch):
    def write(path, *arguments):
        if path.name == "b.json":
            raise InputError("base.cannot-read", path=path, why="denied")
        write_file(path, *arguments)

    for name in "ab":
        Path(f"{name}.json").write_text(json.dumps([{"name": name, "description": "Old.", "parameters": {}}]))
    before = Path("a.json").read_bytes()
    patch = await plan_patch([edit((await load(f"{name}.json"))[name], "New.") for name in "ab"])
    monkeypatch.setattr("toolglass.tools.sources.patch.write_file", write)
    with pytest.raises(InputError, match="denied"):
        patch.apply()
    assert len(patch.paths) == 2 and Path("a.json").read_bytes() == before


@given(st.text(st.sampled_from("\"'\\\n\r\t\0 a中\u2028\ud800")), st.sampled_from(['"', "'", '"""', "'''"]))
def test_any_text_can_stand_between_any_quotes(text, quote):
    assert ast.literal_eval(quote + escaped(text, quote) + quote) == text


@pytest.mark.parametrize(("text", "safe"), [('"b"', True), ("g()", False), ('"b"), g("c"', False), ('"b") #', False)])
def test_a_splice_may_change_nothing_but_literals(text, safe):
    assert Code('f("a", 1)').only_literals_change(Splice(2, 5, text)) is safe
