"""What the model wrote: its calls' names and arguments, calls that it repeats, and calls that ended up as text."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, fault_in, loads, parse_object
from ...tools.schemas.patterns import Allowance
from ...tools.schemas.strict import drop_unset
from ...tools.schemas.validate import UnusableSchema, first_violation
from ..protocols.parts import Text
from ..protocols.protocol import Protocol, RawCall
from .contents import SCANNED
from .definitions import declared_tools, schema_problem
from .finding import Finding, found, type_name
from .messages import Examined

# How model families mark a call in raw text, for the server to parse.
_MARKUP = re.compile(
    r"<tool_call>\s*(?:\[\s*)?(?:\{|<function|[\w.-]+\s*<arg_key>)|<function=[\w.-]+>|<[^<>\n]{0,20}invoke name=\""
    r"|\[TOOL_CALLS\]\s*[\w.-]*[\[{]|<\|python_tag\|>\s*[{\w]|<｜tool▁call▁begin｜>|<\|tool_call_begin\|>|\bto=functions\.\w"
)
_AS_JSON = re.compile(r'\{\s*"name"\s*:\s*"([\w.-]+)"\s*,\s*"(arguments|parameters|input)"\s*:')
_AS_PYTHON = re.compile(r"\[?(?:functions\.)?([\w.-]+)\((?:\w+=|\{).*\)\]?", re.DOTALL)
_ONE_FENCE = re.compile(r"```\w*\n((?:(?!```).)*)```", re.DOTALL)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_ADDS_TOOLS = ("additional_tools", "tool_search_output", "tool_addition")


class CallExaminer:
    def __init__(
        self, body: Json, protocol: Protocol, is_reply: bool, unparsed: Mapping[str, str] | None = None
    ) -> None:
        self._body, self._protocol, self._is_reply, self._unparsed = body, protocol, is_reply, unparsed or {}
        self._tools_added = bool(body.get("prompt"))  # a stored prompt brings its own
        self._allowance = Allowance()  # the screen waits for the doctor

    @cached_property
    def _tools(self) -> dict[str, object]:
        return declared_tools(self._body, self._protocol)

    def examine(self, entries: Sequence[Examined], start: int) -> Iterator[Finding]:
        """The entries before the message `start` only tell which calls were already made."""
        made: Counter[str] = Counter()
        last_made: dict[str, int] = {}
        replies, previous = 0, ""
        for entry in entries:
            if entry.role == "assistant" and previous != "assistant":
                replies += 1
            previous = entry.role
            if entry.is_prompt:
                made, last_made = Counter(), {}
            self._tools_added |= _adds_tools(entry.message)
            for call in entry.calls:
                text = self._arguments(call)
                spelled = f"{call.name} {json.dumps(parse_object(text) or text, sort_keys=True)}"
                if entry.index >= start:
                    yield from self._examine_call(call, entry.index)
                    # Reading again after another call may be wise, and two dice are two calls with no arguments.
                    gap = replies - last_made.get(spelled, -2)
                    if gap == 1 or (gap == 0 and text != "{}") or (gap and made[spelled] > 1):
                        yield found("repeated-call", "call", entry.index, name=call.name)
                made[spelled], last_made[spelled] = made[spelled] + 1, replies
            if entry.role == "assistant" and not entry.calls and entry.index >= start:
                yield from self._examine_text(entry)

    def _arguments(self, call: RawCall) -> str:
        given = self._unparsed.get(call.id, call.arguments)
        if call.free_text:
            return dumps(call.arguments)
        return (given.strip() or "{}") if isinstance(given, str) else dumps(given)

    def _examine_call(self, call: RawCall, index: int) -> Iterator[Finding]:
        grouped = call.wire.get("namespace") or call.wire.get("toolset_name")
        listed = (self._is_reply or bool(self._tools)) and not self._tools_added and not grouped
        if listed and call.name not in self._tools:
            yield found("unknown-tool", "reply" if self._is_reply else "history", index, name=call.name)
        if call.free_text:
            return
        if not isinstance(call.arguments, wanted := self._protocol.arguments_type):
            case = "string" if wanted is str else "object"
            yield found("arguments-not-string", case, index, name=call.name, kind=type_name(call.arguments))
            return
        try:
            arguments = loads(self._arguments(call))
        except ValueError as error:
            yield found("bad-json", "syntax", index, name=call.name, why=fault_in(error))
            return
        schema = None if grouped else self._tools.get(call.name)
        if not isinstance(arguments, dict):
            yield found("bad-json", "not-object", index, name=call.name, kind=type_name(arguments))
        elif isinstance(schema, dict) and not schema_problem(schema):
            with suppress(UnusableSchema):
                as_written = first_violation(schema, arguments, self._allowance)
                if as_written and (why := first_violation(schema, drop_unset(schema, arguments), self._allowance)):
                    yield found("schema-violation", "call", index, name=call.name, why=why)

    def _examine_text(self, entry: Examined) -> Iterator[Finding]:
        parts = self._protocol.read(entry.message)
        text = "".join(part.text for part in parts if isinstance(part, Text))[:SCANNED].strip()
        if self._is_call(text):
            choice = self._body.get("tool_choice")
            forbidden = self._is_reply and "none" in (choice, as_dict(choice).get("type"))
            yield found("leaked-call", "none" if forbidden else "text", entry.index)

    def _is_call(self, text: str) -> bool:
        """Code amid prose is an explanation of a call; a reply that is nothing but that code is an attempt at one."""
        text = fenced[1].strip() if (fenced := _ONE_FENCE.fullmatch(text)) else _CODE.sub("", text)
        if _MARKUP.search(text) or ((python := _AS_PYTHON.fullmatch(text)) and python[1] in self._tools):
            return True
        bare_array = "model" not in self._body and not self._body.get("tools")
        return any(
            call[1] in self._tools or (bare_array and call.start() < 2 and call[2] == "arguments")
            for call in _AS_JSON.finditer(text)
        )


def _adds_tools(message: Json) -> bool:
    holders = (message, *dicts_in(message.get("content")))
    return "tools" in message or any(as_str(holder.get("type")) in _ADDS_TOOLS for holder in holders)
