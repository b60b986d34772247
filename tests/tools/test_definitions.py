import pytest

from toolglass.base.errors import InputError
from toolglass.tools.definitions import read_definitions
from toolglass.tools.tool import Tool

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
HEAD = {"name": "find", "description": "查找"}
LEGACY = HEAD | {"parameters": SCHEMA}
CHAT = {"type": "function", "function": LEGACY}
MCP = HEAD | {"inputSchema": SCHEMA, "outputSchema": {"type": "object"}, "annotations": {}}
NOT_FUNCTIONS = [
    {"type": "web_search"},
    {"type": "web_search_20250305", "name": "web_search"},
    {"type": "custom", "name": "shell", "format": {"type": "text"}},
]


@pytest.mark.parametrize(
    "data",
    [
        CHAT,
        [LEGACY],
        [LEGACY | {"type": "function", "strict": True}, *NOT_FUNCTIONS],
        HEAD | {"type": "custom", "input_schema": SCHEMA},
        {"model": "m", "messages": [], "tools": [CHAT]},
        {"messages": [], "functions": [LEGACY], "tools": None},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [MCP]}},
    ],
)
def test_every_form_gives_the_same_tool(data):
    assert read_definitions(data, "f.json") == [Tool("find", "查找", SCHEMA, source="f.json")]


def test_parameters_and_tools_may_be_absent():
    assert read_definitions(HEAD, "f")[0].parameters == {"type": "object", "properties": {}}
    assert read_definitions({"messages": []}, "f") == []


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (HEAD | {"paramters": SCHEMA}, 'tool find: "paramters" is not a known key. Did you mean "parameters"'),
        ({"type": "function", "function": HEAD | {"Parameters": SCHEMA}}, "Did you mean"),
        ({"name": "a", "descripton": "b"}, 'mean "description"'),
        (HEAD | {"args": SCHEMA}, 'has "args" but no "parameters"'),
        (HEAD | SCHEMA, 'has "properties" but no'),
        (HEAD | {"parameters": {"type": "object", "propertes": {}}}, 'mean "properties"'),
        (HEAD | {"parameters": {"type": "dict"}}, "not a valid JSON Schema"),
        (HEAD | {"parameters": SCHEMA["properties"]}, "must have the form"),
        (HEAD | {"parameters": "{}"}, "must be a JSON object"),
        ([CHAT, LEGACY], "two tools named find"),
        ([CHAT, {}], 'tool 2: it has no "name"'),
        ({"tools": CHAT}, "must be lists"),
        ([1], "must be an object"),
        ("text", "no tool definitions"),
    ],
)
def test_a_mistake_is_named_rather_than_read_as_nothing(data, words):
    with pytest.raises(InputError, match=words):
        read_definitions(data, "f.json")
