"""From the JSON that a model wrote to the JSON that goes back: parse, validate, run, serialise."""

import asyncio
from dataclasses import dataclass

from ..base import limits
from ..base.errors import ToolError
from ..base.jsontext import Json, dumps, loads
from .schemas.validate import drop_unset, violation
from .tool import Serialised, Tool


@dataclass(frozen=True)
class Outcome:
    content: str
    status: str = "ok"
    """ok or error when the tool ran; typed or canned when it was stood in for; else refused, skipped or cancelled."""


def failure(message: str, status: str = "error") -> Outcome:
    """Failures are results too: a model that reads one can often correct its call."""
    return Outcome(dumps({"error": message}), status)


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
    deadline = asyncio.timeout(None)
    try:
        parsed = parse_arguments(tool, arguments)
        if tool.run is None:
            if tool.canned is None:
                raise ToolError(f"{tool.name} is only a definition: it has no code and no canned result.")
            return Outcome(tool.canned, "canned")
        async with asyncio.timeout(tool.timeout) as deadline:
            value = await tool.run(parsed)
        content = value.text if isinstance(value, Serialised) else dumps(value)
    except ToolError as error:
        return failure(str(error))
    except Exception as error:
        if deadline.expired():
            return failure(f"{tool.name} gave no result within {tool.timeout:g} seconds and was stopped.")
        return failure(f"{type(error).__name__}: {error}")
    if len(content.encode()) > limits.RESULT_BYTES:
        return failure(limits.RESULT_TOO_LARGE)
    return Outcome(content)
