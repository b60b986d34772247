"""What a suite's table for a case may hold, and how it becomes a Case."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.files import validated
from ...base.jsontext import Json, dumps
from ...tools.tool import Tool
from .checks import checks_fault
from .suite import MOST_STEPS, NO_CALL, Case, Expectation, Expected, Variant
from .suite_file import FileTable, Names, Object, Several, as_json, tool_named

_NO_CALL_WORDS = (NO_CALL, "no_call", "no-call", "none")
_ROLES = ("system", "developer", "user", "assistant", "tool")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(as_json(value))


_Result = Annotated[str, BeforeValidator(_as_text)]


class _Call(FileTable):
    tool: str
    arguments: Object = Field(default_factory=dict)
    result: _Result | None = None


class _Step(FileTable):
    prompt: str = ""
    expect: Several | None = None
    either: Annotated[list[Several], Field(min_length=1)] | None = None
    never: Names = Field(default_factory=list)
    arguments: Object | None = None
    result: _Result | None = None

    @property
    def said(self) -> str:
        return self.prompt.replace("\r\n", "\n").strip()


class _Case(_Step):
    id: str = ""
    group: str = ""
    messages: Annotated[list[Json], BeforeValidator(as_json)] = Field(default_factory=list)
    then: Annotated[list[_Step], Field(max_length=MOST_STEPS - 1)] = Field(default_factory=list)
    model_written: bool = False


_CASE, _CALL = TypeAdapter(_Case), TypeAdapter(_Call)


def read_case(table: Json, place: Phrase, tools: dict[str, Tool], variants: list[Variant]) -> Case:
    case = validated(_CASE, table, place)
    messages = case.messages + ([{"role": "user", "content": case.said}] if case.said else [])
    if not messages:
        raise InputError("suite.no-prompt", place=place)
    if any(message.get("role") not in _ROLES for message in messages) or messages[-1]["role"] not in ("user", "tool"):
        raise InputError("suite.bad-messages", place=place)
    steps: list[Expectation] = []
    for number, step in enumerate([case, *case.then], 1):
        here = phrase("suite.step", place=place, number=number) if case.then else place
        steps.append(_read_step(step, here, tools, variants))
        if number <= len(case.then):
            _check_goes_on(steps[-1], case.then[number - 1], here)
    return Case.of_steps(
        messages, steps, id=case.id.strip(), group=case.group.strip(), model_written=case.model_written
    )


def _read_step(step: _Step, place: Phrase, tools: dict[str, Tool], variants: list[Variant]) -> Expectation:
    if step.expect is not None and step.either:
        raise InputError("suite.expect-or-either", place=place)
    replies = [step.expect] if step.expect is not None else step.either or []
    if not replies and not step.never:
        raise InputError("suite.expects-nothing", place=place)
    options = [_read_calls(reply, place, tools) for reply in replies]
    if step.arguments:
        if [len(calls) for calls in options] != [1] or options[0][0].arguments:
            raise InputError("suite.arguments-for-one", place=place)
        options[0][0].arguments = step.arguments

    def expected(call: _Call) -> Expected:
        tool = tool_named(call.tool, tools, place, phrase("suite.for-none", no_call=NO_CALL))
        schemas = [variant.edits.get(tool.name, {}).get("parameters", tool.parameters) for variant in variants]
        if all(faults := [checks_fault(call.arguments, schema) for schema in schemas]):
            raise InputError("suite.bad-checks", place=place, tool=tool.name, fault=faults[0])
        if tool.name in never:
            raise InputError("suite.expected-and-never", place=place, name=tool.name)
        return Expected(tool.name, call.arguments, step.result if call.result is None else call.result)

    never = [tool_named(name, tools, place).name for name in step.never]
    # Where the right replies are listed, every other tool is ruled out already.
    return Expectation([list(map(expected, calls)) for calls in options], [] if options else never, step.said)


def _read_calls(reply: list[str | Json], place: Phrase, tools: dict[str, Tool]) -> list[_Call]:
    in_expect = phrase("suite.expect", place=place)
    calls = [validated(_CALL, {"tool": call} if isinstance(call, str) else call, in_expect) for call in reply]
    none = len(calls) == 1 and calls[0].tool not in tools and calls[0].tool.strip().lower() in _NO_CALL_WORDS
    return [] if none else calls


def _check_goes_on(step: Expectation, following: _Step, place: Phrase) -> None:
    if step.never:
        raise InputError("suite.never-not-last", place=place)
    if lacking := [call.tool for calls in step.options for call in calls if call.result is None]:
        raise InputError("suite.no-result", place=place, name=lacking[0])
    if [] in step.options and not following.said:
        raise InputError("suite.nothing-follows", place=place)
