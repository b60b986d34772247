"""From what the worker found in a module to tools. A plain function's docstring gives its descriptions."""

import re
from dataclasses import replace
from pathlib import Path

import docstring_parser

from ...base.jsontext import Json, as_dict
from ..definitions import read_definitions
from ..schemas.structure import inline_refs, rebuilt, without
from ..tool import Tool

HEADINGS = {
    "Args": ("参数", "参数说明", "输入参数", "入参", "參數"),
    "Returns": ("返回", "返回值", "返回结果", "输出", "回傳"),
    "Raises": ("异常", "抛出", "抛出异常"),
    "Examples": ("示例", "例子"),
}
_IN_ENGLISH = {chinese: english for english, names in HEADINGS.items() for chinese in names}
_HEADING = re.compile(rf"({'|'.join(_IN_ENGLISH)}|Args|Returns)\s*[:：]\s*(.*)")
_PARAMETER = re.compile(r"\s*(?:[-*]\s*)?(\w+)\s*(?:[(（][^)）]*[)）])?\s*[:：]\s*(.*)")


def read_tool(told: Json, source: str) -> Tool:
    """It has no code yet."""
    if "entry" in told:
        [tool] = read_definitions([told["entry"]], source)
    elif "definition" in told:
        tool = Tool(**told["definition"])
    else:
        tool = _from_function(told["name"], told["docstring"], told["schema"])
    if "place" not in told:
        return tool
    file, line = Path(told["place"][0]), told["place"][1]
    return replace(tool, place=f"{file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file}:{line}")


def _from_function(name: str, docstring: str, written: Json) -> Tool:
    schema: Json = {"type": "object", "properties": {}} | _untitled(inline_refs(written))
    doc = docstring_parser.parse(_in_google_style(docstring, schema["properties"]))
    for parameter in doc.params:
        if parameter.description and (node := schema["properties"].get(parameter.arg_name)) is not None:
            as_dict(node)["description"] = parameter.description
    return Tool(name, (doc.description or "").strip(), schema)


def _untitled(schema: Json) -> Json:
    """A title repeats the name, at a cost in tokens."""
    return rebuilt(without(schema, "title"), _untitled)


def _in_google_style(docstring: str, parameters: Json) -> str:
    """Chinese headings and colons, as the parser knows them. Under those, people often indent nothing."""
    lines = [line.rstrip() for line in docstring.splitlines()]
    if not any(
        (found := _HEADING.fullmatch(line)) and (found[1] in _IN_ENGLISH or "：" in docstring) for line in lines
    ):
        return "\n".join(lines)
    section, has_entry, written = "", False, [""]  # the parser takes the first line's indent for granted
    for line in lines:
        if heading := _HEADING.fullmatch(line):
            section, has_entry, line = _IN_ENGLISH.get(heading[1], heading[1]), False, heading[2]
            if section == "Args":
                written.append("Args:")
        if not section:
            written.append(line)
        elif section == "Args" and (entry := _PARAMETER.fullmatch(line)) and entry[1] in parameters:
            written.append(f"    {entry[1]}: {entry[2]}")
            has_entry = True
        elif has_entry and line.startswith(" "):
            written.append(f"        {line.strip()}")
        elif line:
            has_entry = False
    return "\n".join(written)
