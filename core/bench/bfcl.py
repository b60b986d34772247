"""Reading a question file of the Berkeley Function Calling Leaderboard, with the answers beside it."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, TypeAdapter

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.files import read_text, validated
from ...base.jsontext import Json, as_str, parse_object
from ...tools.schemas.structure import walk
from ...tools.tool import Tool
from .suite import Case, Expected

_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_OTHER_RULES = ("java", "multi_turn", "live_relevance", "memory", "web_search")


def _sound(schema: Json) -> Json:
    required = schema.get("required", [])
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        raise ValueError('"required" must be a list of names')
    return schema


class _Function(BaseModel):
    name: str
    description: str = ""
    parameters: Annotated[Json, AfterValidator(_sound)]


class _Question(BaseModel):
    id: str
    question: list[list[Json]]
    function: list[_Function]


class _Answer(BaseModel):
    id: str
    ground_truth: list[dict[str, dict[str, list[Any]]]]


def read_bfcl(path: Path) -> list[Case]:
    answers_path = path.parent / "possible_answer" / path.name
    answers: dict[str, _Answer] | None = None
    cases, adapter = [], TypeAdapter(_Question)
    for place, line in _lines(path):
        if "ground_truth" in line:
            raise InputError("suite.bfcl-answers-given", path=path)
        if any(word in as_str(line.get("id")) for word in _OTHER_RULES) or _is_multi_turn(line):
            raise InputError("suite.bfcl-kind", place=place)
        question, expect = validated(adapter, line, phrase("suite.bfcl-not-question", place=place)), []
        functions = [vars(f) | {"name": _sent_name(f.name)} for f in question.function]
        if "irrelevance" not in question.id:
            answers = _read_answers(answers_path) if answers is None else answers
            if question.id not in answers:
                raise InputError("suite.bfcl-no-answer", path=answers_path, id=question.id)
            calls = answers[question.id].ground_truth
            expect = [Expected(_sent_name(name), accepted) for call in calls for name, accepted in call.items()]
        if unknown := {call.tool for call in expect} - {function["name"] for function in functions}:
            raise InputError("suite.bfcl-not-offered", place=place, name=min(unknown))
        cases.append(Case(question.question[0], expect, question.id, functions=functions))
    return cases


def bfcl_tools(functions: list[Json]) -> list[Tool]:
    """The functions with JSON Schema's names for their types."""
    tools = []
    for function in functions:
        schema = deepcopy(function["parameters"])
        for _, node in walk(schema):
            if as_str(node.get("type")) in _JSON_TYPES:
                node["type"] = _JSON_TYPES[node["type"]]
        tools.append(Tool(function["name"], function["description"], schema, source="BFCL"))
    return tools


def _is_multi_turn(line: Json) -> bool:
    return isinstance(turns := line.get("question"), list) and len(turns) != 1


def _sent_name(name: str) -> str:
    return name.replace(".", "_")  # vendors refuse a dot


def _read_answers(path: Path) -> dict[str, _Answer]:
    if not path.is_file():
        raise InputError("suite.bfcl-answers-missing", path=path)
    adapter = TypeAdapter(_Answer)
    return {answer.id: answer for answer in (validated(adapter, line, place) for place, line in _lines(path))}


def _lines(path: Path) -> Iterator[tuple[Phrase, Json]]:
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip():
            if (line := parse_object(text)) is None:
                raise InputError("suite.bfcl-not-object", path=path, number=number)
            yield phrase("suite.line", path=path, number=number), line
