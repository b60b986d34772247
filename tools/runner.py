"""From the JSON that a model wrote to the JSON that goes back: parse, validate, run, serialise."""

import asyncio
import re
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ..base import limits
from ..base.errors import ServiceUnreachable, ToolError
from ..base.jsontext import Json, dumps, loads, parse_object
from .tool import PRINTED, Serialised, Tool


class RunStatus(StrEnum):
    """How a call was answered."""

    OK = "ok"
    ERROR = "error"
    UNREACHABLE = "unreachable"
    """The tool ran, but found no network."""
    CANCELLED = "cancelled"
    TYPED = "typed"
    TYPED_ERROR = "typed-error"
    CANNED = "canned"
    CANNED_ERROR = "canned-error"
    REFUSED = "refused"
    SKIPPED = "skipped"
    """tool_choice or --no-run forbade it, or the turn was cancelled before it started."""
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
    printed: str = ""
    """For the user alone. The model does not get it."""
    error: str = field(default="", compare=False)
    """For a failure of our wording, that in English."""

    def worded(self, lang: str) -> "Outcome":
        """For a chat in that language. What a user's tool returned is never reworded."""
        from ..base.catalogue.glosses import glossed

        return replace(self, content=dumps({"error": glossed(self.error, lang, "toolerror")})) if self.error else self


def failure(message: str, status: RunStatus = RunStatus.ERROR) -> Outcome:
    """Failures are results too: a model that reads one can often correct its call."""
    return Outcome(dumps({"error": message}), status, error=message)


def reports_error(result: str) -> bool:
    """The one rule for whether a result failed: it is an object with something in its "error".

    A fraction does not count. That is a margin, as in {"value": 3.14, "error": 0.01}.
    """
    if not result[:100].lstrip().startswith("{") or '"error"' not in result:
        return False
    error = (parse_object(result) or {}).get("error")
    return bool(error) and not isinstance(error, float)


_WITH_AN_ERROR = {
    RunStatus.OK: RunStatus.ERROR,
    RunStatus.TYPED: RunStatus.TYPED_ERROR,
    RunStatus.CANNED: RunStatus.CANNED_ERROR,
}


def judged(content: str, status: RunStatus = RunStatus.OK) -> Outcome:
    """A result that a tool, the user or a file gave. The tick, `is_error` and the exit status all follow from this."""
    return Outcome(content, _WITH_AN_ERROR[status] if reports_error(content) else status)


def parse_arguments(tool: Tool, text: str) -> Json:
    """The arguments as an object that fits the tool's schema, or a ToolError that says what to change."""
    from .schemas.strict import drop_unset
    from .schemas.validate import violation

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


async def check_call(tool: Tool, arguments: str) -> Json | Outcome:
    """The arguments for `run_checked`, or why it cannot have them. In a thread, since a schema can be slow to apply."""
    try:
        return await asyncio.to_thread(parse_arguments, tool, arguments)
    except ToolError as error:
        return failure(str(error), RunStatus.BAD_ARGUMENTS)


async def run_tool(tool: Tool, arguments: str) -> Outcome:
    """Run one call. Whatever goes wrong, short of a cancel, comes back as an error result."""
    checked = await check_call(tool, arguments)
    return checked if isinstance(checked, Outcome) else await run_checked(tool, checked)


async def run_checked(tool: Tool, arguments: Json, printed: list[str] | None = None) -> Outcome:
    """`printed` is for a caller that wants what was printed even if it cancels the call."""
    printed = [] if printed is None else printed
    token = PRINTED.set(printed)
    try:
        return replace(await _run(tool, arguments), printed=printed_text(printed))
    finally:
        PRINTED.reset(token)


def printed_text(pieces: list[str]) -> str:
    text = "".join(pieces)
    if len(text) <= limits.PRINTED_CHARACTERS:
        return text
    kept = text[: limits.PRINTED_CHARACTERS]
    return kept[:-500] + re.sub(r"[\w.+/=~-]+\Z", "", kept[-500:], flags=re.ASCII) + "…"  # half a key is not masked


async def _run(tool: Tool, arguments: Json) -> Outcome:
    if tool.run is None:
        if tool.canned is None:
            return failure(f"{tool.name} is only a definition: it has no code and no canned result.", RunStatus.NO_CODE)
        canned = next((result for given, result in tool.canned_for if given == arguments), tool.canned)
        return judged(canned, RunStatus.CANNED)
    deadline = asyncio.timeout(tool.timeout)
    try:
        async with deadline:
            value = await tool.run(arguments)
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
    return judged(content)
