"""From the JSON that a model wrote to the JSON that goes back: parse, validate, run, serialise."""

import asyncio
import re
from dataclasses import dataclass
from enum import StrEnum

from ..base import limits
from ..base.errors import ServiceUnreachable, ToolError
from ..base.jsontext import Json, dumps, loads
from .schemas.strict import drop_unset
from .schemas.validate import violation
from .tool import Serialised, Tool

_REPORTS_ERROR = re.compile(r'\s*\{\s*"error"\s*:(?!\s*(?:null|false|0\s*[,}]|""|\[\s*\]|\{\s*\}))')


class RunStatus(StrEnum):
    """How a call was answered."""

    OK = "ok"
    ERROR = "error"
    UNREACHABLE = "unreachable"
    """The tool ran, but found no network."""
    CANCELLED = "cancelled"
    TYPED = "typed"
    CANNED = "canned"
    REFUSED = "refused"
    SKIPPED = "skipped"
    """tool_choice was none."""
    UNKNOWN_TOOL = "unknown-tool"
    BAD_ARGUMENTS = "bad-arguments"
    NO_CODE = "no-code"

    @property
    def reached_tool(self) -> bool:
        """Whether the tool's code was started."""
        return self in (RunStatus.OK, RunStatus.ERROR, RunStatus.UNREACHABLE, RunStatus.CANCELLED)

    @property
    def failed(self) -> bool:
        return self not in (RunStatus.OK, RunStatus.TYPED, RunStatus.CANNED)


@dataclass(frozen=True)
class Outcome:
    content: str
    status: RunStatus = RunStatus.OK


def failure(message: str, status: RunStatus = RunStatus.ERROR) -> Outcome:
    """Failures are results too: a model that reads one can often correct its call."""
    return Outcome(dumps({"error": message}), status)


def reports_error(result: str) -> bool:
    """The one rule for a result's own word: an object whose first key is "error", with something in it."""
    return _REPORTS_ERROR.match(result) is not None


def parse_arguments(tool: Tool, text: str) -> Json:
    """The arguments as an object that fits the tool's schema, or a ToolError that says what to change."""
    try:
        arguments = loads(text) if text.strip() else {}
    except ValueError as error:
        raise ToolError(f"The arguments are not valid JSON: {error}. Call again with one JSON object.") from None
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be one JSON object, with a key for each parameter.")
    arguments = drop_unset(tool.parameters, arguments)
    if fault := violation(tool.parameters, arguments):
        raise ToolError(f"The arguments do not fit the schema of {tool.name}: {fault}")
    return arguments


async def run_tool(tool: Tool, arguments: str) -> Outcome:
    """Run one call. Whatever goes wrong, short of a cancel, comes back as an error result."""
    try:
        parsed = parse_arguments(tool, arguments)
    except ToolError as error:
        return failure(str(error), RunStatus.BAD_ARGUMENTS)
    if tool.run is None:
        if tool.canned is None:
            return failure(f"{tool.name} is only a definition: it has no code and no canned result.", RunStatus.NO_CODE)
        return Outcome(tool.canned, RunStatus.CANNED)
    deadline = asyncio.timeout(tool.timeout)
    try:
        async with deadline:
            value = await tool.run(parsed)
        content = value.text if isinstance(value, Serialised) else dumps(value)
    except ServiceUnreachable as error:
        return failure(str(error), RunStatus.UNREACHABLE)
    except ToolError as error:
        return failure(str(error))
    except Exception as error:
        if deadline.expired():
            return failure(f"{tool.name} gave no result within {tool.timeout:g} seconds and was stopped.")
        return failure(f"{type(error).__name__}: {error}")
    if len(content.encode()) > limits.RESULT_BYTES:
        return failure(limits.RESULT_TOO_LARGE)
    return Outcome(content, RunStatus.ERROR if reports_error(content) else RunStatus.OK)
