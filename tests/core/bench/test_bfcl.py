import json

import pytest

from support import SHARED, calls, needs_shared, says
from toolglass.base.errors import InputError
from toolglass.core.bench.bfcl import bfcl_tools, read_bfcl
from toolglass.core.bench.bfcl_rules import bfcl_mismatch
from toolglass.core.bench.report import Report
from toolglass.core.bench.scoring import score
from toolglass.core.protocols.parts import Call
from toolglass.tools.toolbox import Toolbox

CATEGORIES = ["simple_python", "multiple", "parallel", "irrelevance"]


def published(accepted):
    """The first accepted value of each argument."""

    def value(option):
        if isinstance(option, dict) and all(isinstance(values, list) for values in option.values()):
            return published(option)
        return [value(item) for item in option] if isinstance(option, list) else option

    given = {name: [option for option in options if option != ""] for name, options in accepted.items()}
    return {name: value(options[0]) for name, options in given.items() if options}


def spoiled(arguments):
    name, value = next(iter(arguments.items()), ("extra", 0))
    wrong = value + 1000 if type(value) in (int, float) else [*value, *value[:1], 7] if type(value) is list else "zzz"
    return arguments | {name: wrong}


def replies(case, change):
    return [(expected.tool, json.dumps(change(published(expected.arguments)))) for expected in reversed(case.expect)]


@needs_shared
@pytest.mark.parametrize("category", CATEGORIES)
def test_the_published_answers_are_right_and_spoiled_ones_are_not(category):
    def right(case, change):
        made = [Call("id", *reply) for reply in replies(case, change)]
        return score(case, made, Toolbox(bfcl_tools(case.functions))).right

    cases = read_bfcl(SHARED / "bfcl" / f"BFCL_v4_{category}.json")
    assert [case.id for case in cases if not right(case, dict)] == []
    assert [case.id for case in cases if case.expect and right(case, spoiled)] == []


@needs_shared
@pytest.mark.usefixtures("slow")
@pytest.mark.parametrize("change", [dict, spoiled])
@pytest.mark.parametrize("category", CATEGORIES)
async def test_whole_files_through_a_server(server, ready, category, change):
    bench = await ready(SHARED / "bfcl" / f"BFCL_v4_{category}.json")
    server.script = [calls(*replies(case, change)) if case.expect else says("No.") for case in bench.suite.cases]
    await bench.run(1)
    missed = [trial.case.id for trial in bench.trials if not trial.score.right]
    assert missed == ([] if change is dict else [c.id for c in bench.suite.cases if c.expect])


@pytest.mark.parametrize(
    ("schema", "accepted", "good", "bad"),
    [
        ({"type": "string"}, ["New York, NY"], "new_york ny", "New York"),
        ({"type": "float"}, [2.0], 2, "2"),
        ({"type": "integer"}, [2], 2, 2.0),
        ({"type": "boolean"}, [True], True, 1),
        ({"type": "array", "items": {"type": "string"}}, [["A b", "c"]], ["ab", "C"], ["c", "ab"]),
        ({"type": "array", "items": {"type": "float"}}, [[1.0, 2.5]], [1.0, 2.5], [1, 2.5]),
        ({"type": "array", "items": {"type": "float"}}, ["data['x']"], "data['x']", "DATA['x']"),
        ({"type": "dict"}, [{"a": ["x"], "b": ["", 1]}], {"a": "X"}, {"a": "x", "c": 1}),
        ({"type": "array", "items": {"type": "dict"}}, [[{"a": [1, 2]}]], [{"a": 2}], [{}]),
    ],
)
def test_values_are_compared_as_bfcl_does(schema, accepted, good, bad):
    def fault(**arguments):
        return bfcl_mismatch({"properties": {"x": schema, "y": schema}}, {"x": accepted}, arguments)

    assert fault(x=good) is None
    assert str(fault(x=bad)).startswith("x is ")
    assert (str(fault()), str(fault(x=good, y=good))) == ("x is missing", "y is not expected")


@pytest.fixture
def questions(tmp_path):
    schema = {"type": "dict", "properties": {"n": {"type": "float"}}, "required": ["n"]}
    question = [[{"role": "user", "content": "Root of 4?"}]]
    line = {"id": "simple_0", "question": question, "function": [{"name": "math.root", "parameters": schema}]}
    (tmp_path / "q.json").write_text(json.dumps(line))
    (tmp_path / "possible_answer").mkdir()
    (tmp_path / "possible_answer/q.json").write_text(
        '{"id": "simple_0", "ground_truth": [{"math.root": {"n": [4.0]}}]}'
    )
    return tmp_path / "q.json"


async def test_a_question_is_sent_with_its_own_tools_and_no_system_prompt(server, ready, questions):
    server.script = [calls(("math_root", {"n": 4}))]
    await (bench := await ready(questions)).run()
    body = server.received[0].body
    assert body["messages"] == [{"role": "user", "content": "Root of 4?"}]
    schema = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}
    assert [tool["function"] for tool in body["tools"]] == [
        {"name": "math_root", "description": "", "parameters": schema}
    ]
    assert Report(bench).shortfall(1) is None


def test_files_that_cannot_be_scored_are_refused(questions):
    answers = questions.parent / "possible_answer/q.json"
    with pytest.raises(InputError, match="holds BFCL's answers"):
        read_bfcl(answers)
    answers.unlink()
    with pytest.raises(InputError, match="answers are missing"):
        read_bfcl(questions)
    questions.write_text(questions.read_text().replace("simple_0", "simple_java_0"))
    with pytest.raises(InputError, match="single-turn Python"):
        read_bfcl(questions)
