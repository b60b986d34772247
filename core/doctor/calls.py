"""What the model wrote: its calls' names and arguments, calls that it repeats, and calls that ended up as text."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps, loads, parse_object
from ...tools.schemas.validate import drop_unset, violation
from ..protocols.parts import Text
from ..protocols.protocol import Protocol
from .contents import SCANNED
from .definitions import declared_tools, schema_problem
from .finding import Finding, found, type_name
from .messages import CallAt, Step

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


class Writing:
    def __init__(
        self, body: Json, protocol: Protocol, is_reply: bool, unparsed: Mapping[str, str] | None = None
    ) -> None:
        self._body, self._protocol, self._is_reply, self._unparsed = body, protocol, is_reply, unparsed or {}
        self._tools_added = bool(body.get("prompt"))  # a stored prompt brings its own

    @cached_property
    def _tools(self) -> dict[str, object]:
        return declared_tools(self._body, self._protocol.name)

    def examine(self, steps: Sequence[Step], start: int) -> Iterator[Finding]:
        """The steps before the message `start` only tell which calls were already made."""
        made: Counter[str] = Counter()
        last_made: dict[str, int] = {}
        replies, previous = 0, ""
        for step in steps:
            replies += step.role == "assistant" and previous != "assistant"
            previous = step.role
            if step.is_prompt:
                made, last_made = Counter(), {}
            self._tools_added |= _adds_tools(step.message)
            for call in step.calls:
                text = self._arguments(call)
                spelled = f"{call.name} {json.dumps(parse_object(text) or text, sort_keys=True)}"
                if step.index >= start:
                    yield from self._examine_call(call)
                    # Reading again after another call may be wise, and two dice are two calls with no arguments.
                    gap = replies - last_made.get(spelled, -2)
                    if gap == 1 or (gap == 0 and text != "{}") or (gap and made[spelled] > 1):
                        yield found("repeated-call", "call", step.index, name=call.name)
                made[spelled], last_made[spelled] = made[spelled] + 1, replies
            if step.role == "assistant" and not step.calls and step.index >= start:
                yield from self._examine_text(step)

    def _arguments(self, call: CallAt) -> str:
        given = self._unparsed.get(call.id, call.arguments)
        if call.free_text:
            return dumps(call.wire.get("custom", call.wire.get("input")))
        return (given.strip() or "{}") if isinstance(given, str) else dumps(given)

    def _examine_call(self, call: CallAt) -> Iterator[Finding]:
        grouped = call.wire.get("namespace") or call.wire.get("toolset_name")
        listed = (self._is_reply or bool(self._tools)) and not self._tools_added and not grouped
        if listed and call.name not in self._tools:
            yield found("unknown-tool", "reply" if self._is_reply else "history", call.index, name=call.name)
        if call.free_text:
            return
        case, wanted = ("anthropic", dict) if self._protocol.name == "anthropic" else ("openai", str)
        if not isinstance(call.arguments, wanted):
            yield found("arguments-not-string", case, call.index, name=call.name, kind=type_name(call.arguments))
            return
        try:
            arguments = loads(self._arguments(call))
        except ValueError as error:
            yield found("bad-json", "syntax", call.index, name=call.name, why=error)
            return
        schema = None if grouped else self._tools.get(call.name)
        if not isinstance(arguments, dict):
            yield found("bad-json", "not-object", call.index, name=call.name, kind=type_name(arguments))
        elif isinstance(schema, dict) and not schema_problem(schema):
            why = violation(schema, arguments) and violation(schema, drop_unset(schema, arguments))
            if why and not why.startswith("the schema itself"):
                yield found("schema-violation", "call", call.index, name=call.name, why=why)

    def _examine_text(self, step: Step) -> Iterator[Finding]:
        parts = self._protocol.read(step.message)
        text = "".join(part.text for part in parts if isinstance(part, Text))[:SCANNED].strip()
        if self._is_call(text):
            choice = self._body.get("tool_choice")
            forbidden = self._is_reply and "none" in (choice, as_dict(choice).get("type"))
            yield found("leaked-call", "none" if forbidden else "text", step.index)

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
