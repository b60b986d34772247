"""The requests that earn a 400, in the manner of OpenAI, Anthropic and DeepSeek.

This shares no code with the doctor, so that each is a check on the other.
"""

import re

from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ...tools.schemas.structure import walk
from ..protocols.offer import MODES
from ..protocols.parts import Call, Result, Text, Thought, new_call_id
from ..protocols.protocol import Protocol
from .streams import THINKING_IDS

NAME = "[a-zA-Z0-9_-]{1,64}"
ROLES = ("system", "developer", "user", "assistant")
TYPES = {str: "a string", list: "an array", dict: "an object", int: "an integer", float: "a decimal", bool: "a boolean"}
NOT_IN_STRICT = ("allOf", "oneOf", "not", "if", "uniqueItems")
REASONING = {"chat": "reasoning_content", "responses": "reasoning", "anthropic": "content[].thinking"}


class Refusal(Exception):
    def __init__(self, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.param, self.code = param, code

    def body(self, protocol: str) -> Json:
        error = {"message": str(self), "type": "invalid_request_error"}
        if protocol == "anthropic":
            return {"type": "error", "error": error, "request_id": f"req_{new_call_id()}"}
        return {"error": error | {"param": self.param, "code": self.code}}


def check(protocol: Protocol, body: Json, thinking: bool) -> None:
    """Raises Refusal at the first fault."""
    anthropic, array = protocol.name == "anthropic", protocol.history_field
    messages = _Field(body, "", anthropic).get(array, list).items()
    if not messages:
        raise Refusal(f"Invalid '{array}': empty array. Expected at least one message.", array, "empty_array")
    _check_tools(protocol, _Field(body, "", anthropic))
    if anthropic:
        _Field(body, "", anthropic).get("max_tokens", int)
    {"chat": _check_chat, "responses": _check_responses, "anthropic": _check_anthropic}[protocol.name](messages)
    if thinking:
        if protocol.read_offer(body).choice not in (None, "auto", "none"):
            raise Refusal("Thinking mode does not support this tool_choice")
        _check_reasoning(protocol, body[array])


class _Field:
    """A value and the path to it, which OpenAI spells as a[0].b and Anthropic as a.0.b."""

    def __init__(self, value: object, path: str, anthropic: bool) -> None:
        self.value, self.path, self.anthropic = value, path, anthropic
        self.fields, self.text = as_dict(value), as_str(value)

    def get(self, key: str, *types: type, optional: bool = False) -> "_Field":
        field = _Field(self.fields.get(key), f"{self.path}.{key}".lstrip("."), self.anthropic)
        if key not in self.fields and not optional:
            if self.anthropic:
                raise Refusal(f"{field.path}: Field required")
            raise Refusal(f"Missing required parameter: '{field.path}'.", field.path, "missing_required_parameter")
        return field if optional and field.value is None else field.expect(*types)

    def expect(self, *types: type) -> "_Field":
        if type(self.value) in types:
            return self
        wanted, got = " or ".join(TYPES[kind] for kind in types), TYPES.get(type(self.value), "null")
        if self.anthropic:
            raise Refusal(f"{self.path}: Input should be {wanted}")
        message = f"Invalid type for '{self.path}': expected {wanted}, but got {got} instead."
        raise Refusal(message, self.path, "invalid_type")

    def items(self) -> list["_Field"]:
        values = self.value if isinstance(self.value, list) else []
        step = "{}.{}" if self.anthropic else "{}[{}]"
        return [_Field(v, step.format(self.path, at), self.anthropic).expect(dict) for at, v in enumerate(values)]

    def one_of(self, *allowed: str) -> str:
        if self.text in allowed:
            return self.text
        listed = ", ".join(f"'{value}'" for value in allowed)
        if self.anthropic:
            raise Refusal(f"{self.path}: Input should be one of {listed}")
        raise Refusal(f"Invalid value: '{self.text}'. Supported values are: {listed}.", self.path, "invalid_value")

    def matching(self, pattern: str) -> str:
        if re.fullmatch(pattern, self.text):
            return self.text
        if self.anthropic:
            raise Refusal(f"{self.path}: String should match pattern '^{pattern}$'")
        message = f"Invalid '{self.path}': string does not match pattern. Expected a string that matches '^{pattern}$'."
        raise Refusal(message, self.path, "invalid_value")

    def content(self, key: str = "content", optional: bool = False) -> list["_Field"]:
        """The parts of a field that must be a string or a list of typed parts."""
        parts = self.get(key, str, list, optional=optional).items()
        for part in parts:
            part.get("type", str)
        return parts


def _check_tools(protocol: Protocol, body: _Field) -> None:
    for tool in body.get("tools", list, optional=True).items():
        if tool.fields.get("type") not in (None, "custom" if body.anthropic else "function"):
            continue  # a server-side tool
        function = tool.get("function", dict) if protocol.name == "chat" else tool
        function.get("name", str).matching(NAME.replace("64", "128") if body.anthropic else NAME)
        schema = function.get("input_schema" if body.anthropic else "parameters", dict, optional=not body.anthropic)
        if "type" in schema.fields:
            schema.get("type", str).one_of("object")
        if function.fields.get("strict") is True:
            _check_strict(function.fields["name"], schema)
    choice = body.get("tool_choice", *((dict,) if body.anthropic else (str, dict)), optional=True)
    if isinstance(choice.value, str):
        choice.one_of(*MODES)
    offer = protocol.read_offer(body.fields)
    forced, names = offer.choice, [definition["name"] for definition in offer.definitions]
    if forced == "required" and not names:
        raise Refusal("Invalid value for 'tool_choice': it is only allowed when 'tools' are specified.", "tool_choice")
    if forced not in (None, *MODES, *names):
        if body.anthropic:
            raise Refusal(f"Tool '{forced}' not found in provided tools")
        raise Refusal(f"Invalid value for 'tool_choice': no function named '{forced}' is in 'tools'.", "tool_choice")


def _check_strict(name: str, schema: _Field) -> None:
    """Strict mode steers each token by the schema, so it takes only a schema that lists every key."""
    for path, node in walk(schema.fields):
        required = node["required"] if isinstance(node.get("required"), list) else []
        optional = [key for key in as_dict(node.get("properties")) if key not in required]
        if refused := [keyword for keyword in NOT_IN_STRICT if keyword in node]:
            fault = f"'{refused[0]}' is not permitted."
        elif node.get("type") == "object" and node.get("additionalProperties") is not False:
            fault = "'additionalProperties' is required to be supplied and to be false."
        elif optional and not schema.anthropic:  # Anthropic's strict mode allows optional properties
            fault = (
                "'required' is required to be supplied and to be an array including every key in properties. "
                f"Missing '{optional[0]}'."
            )
        else:
            continue
        message = f"Invalid schema for function '{name}': In context={tuple(path)}, {fault}"
        raise Refusal(message, schema.path, "invalid_function_parameters")


def _check_chat(messages: list[_Field]) -> None:
    waiting: list[str] = []
    after_calls = False
    for message in messages:
        role = message.get("role", str).one_of(*ROLES, "tool")
        calls = message.get("tool_calls", list, optional=True).items() if role == "assistant" else []
        message.content(optional=bool(calls))
        if role != "tool":
            if waiting:
                break
            for call in calls:
                function = call.get("function", dict)
                function.get("name", str).matching(NAME)
                function.get("arguments", str)
            waiting, after_calls = [call.get("id", str).text for call in calls], bool(calls)
        elif (answered := message.get("tool_call_id", str)).text in waiting:
            waiting.remove(answered.text)
        elif after_calls:
            raise Refusal(
                f"Invalid parameter: 'tool_call_id' of '{answered.text}' not found in 'tool_calls' "
                "of previous message.",
                answered.path,
            )
        else:
            raise Refusal(
                "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
                f"{message.path}.role",
            )
    if waiting:
        raise Refusal(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            f"'tool_call_id'. The following tool_call_ids did not have response messages: {', '.join(waiting)}",
            "messages",
        )


def _check_responses(items: list[_Field]) -> None:
    waiting: list[str] = []
    for item in items:
        match item.fields.get("type", "message"):
            case "message":
                role = item.get("role", str).one_of(*ROLES)
                item.content()
                if waiting and role != "assistant":
                    break
            case "function_call":
                item.get("name", str).matching(NAME)
                item.get("arguments", str)
                waiting.append(item.get("call_id", str).text)
            case "function_call_output":
                item.content("output")
                if (answered := item.get("call_id", str).text) not in waiting:
                    raise Refusal(f"No tool call found for function call output with call_id {answered}.", "input")
                waiting.remove(answered)
    if waiting:
        raise Refusal(f"No tool output found for function call {waiting[0]}.", "input")


def _check_anthropic(messages: list[_Field]) -> None:
    waiting: list[str] = []
    seen: set[str] = set()
    caller = ""
    for message in messages:
        role, blocks = message.get("role", str).one_of("user", "assistant"), message.content()
        for block in blocks:
            if block.fields["type"] != "tool_result":
                if waiting:
                    break  # results must come first in their message
                continue
            block.content(optional=True)
            if (answered := block.get("tool_use_id", str).text) not in waiting or role != "user":
                raise Refusal(
                    f"{block.path}: unexpected `tool_use_id` found in `tool_result` blocks: {answered}. "
                    "Each `tool_result` block must have a corresponding `tool_use` block in the previous message."
                )
            waiting.remove(answered)
        if waiting and not (role == "user" and blocks and all(b.fields["type"] == "tool_result" for b in blocks)):
            break  # user messages in a row count as one, so results may be spread over several
        for block in blocks:
            if block.fields["type"] == "tool_use":
                block.get("name", str)
                block.get("input", dict)
                if (call_id := block.get("id", str).matching("[a-zA-Z0-9_-]+")) in seen:
                    raise Refusal(f"{block.path}: `tool_use` ids must be unique")
                seen.add(call_id)
                waiting.append(call_id)
                caller = message.path
    if waiting:
        raise Refusal(
            f"{caller}: `tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(waiting)}"
            ". Each `tool_use` block must have a corresponding `tool_result` block in the next message."
        )


def _check_reasoning(protocol: Protocol, messages: object) -> None:
    """A call that was made while thinking, in the turn under way, must come back with its reasoning."""
    reasoned = stripped = False
    for part in (part for message in dicts_in(messages) for part in protocol.read(message)):
        match part:
            case Text("user"):
                reasoned = stripped = False
            case Thought() | Result():
                reasoned = isinstance(part, Thought)
            case Call(call_id) if call_id.startswith(THINKING_IDS[protocol.name]) and not reasoned:
                stripped = True
    if stripped:
        raise Refusal(f"The `{REASONING[protocol.name]}` in the thinking mode must be passed back to the API.")
