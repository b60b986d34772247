"""The three ways in which model APIs spell the same round trip."""

from ...base.jsontext import Json, as_dict, as_str, dicts_in, parse_object
from .anthropic import Anthropic
from .chat import Chat
from .protocol import Protocol
from .responses import Responses

CHAT = Chat()
"""The default, and the form in which a suite holds its cases."""
PROTOCOLS: dict[str, Protocol] = {protocol.name: protocol for protocol in (CHAT, Responses(), Anthropic())}
ID_KEYS = tuple(dict.fromkeys(key for p in PROTOCOLS.values() for key in (p.result_id_key, p.call_id_key)))
"""Wherever any protocol writes a call's id."""

ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "server_tool_use", "redacted_thinking", "image")


def protocol_at(url: str) -> Protocol | None:
    path = url.partition("?")[0]
    return next((protocol for protocol in PROTOCOLS.values() if path.endswith(protocol.path)), None)


def read_request(url: str, content: bytes) -> tuple[Protocol, Json] | None:
    """A request to a model, with its history as a list of messages. None for any other request."""
    protocol = protocol_at(url)
    body = parse_object(content.decode(errors="replace")) if protocol else None
    messages = protocol.history_in(body) if protocol and body else None
    if protocol and body and isinstance(messages, list) and len(dicts_in(messages)) == len(messages):
        return protocol, body | {protocol.history_field: messages}
    return None


def recognise(document: Json | list[Json]) -> tuple[Protocol, Json]:
    """The protocol of a request body or a bare array, judged by its shape, and the document as a body."""
    if isinstance(document, dict) and "messages" not in document and {"input", "previous_response_id"} & set(document):
        return PROTOCOLS["responses"], document
    body = document if isinstance(document, dict) else {"messages": document}
    messages, tools = dicts_in(body.get("messages")), dicts_in(body.get("tools"))
    blocks = [block for message in messages for block in dicts_in(message.get("content"))]
    kinds = {as_str(block.get("type")) for block in blocks}
    if any(message.get("role") == "tool" or "tool_calls" in message for message in messages):
        return PROTOCOLS["chat"], body
    items = any("type" in message and "role" not in message for message in messages)
    if isinstance(document, list) and (items or kinds & {"input_text", "output_text", "input_image"}):
        return PROTOCOLS["responses"], {"input": document}
    anthropic = (
        kinds & set(ANTHROPIC_BLOCKS)
        or any("signature" in block for block in blocks)
        or (
            not any("function" in tool for tool in tools)
            and (
                "system" in body
                or as_dict(body.get("tool_choice")).get("type") in ("auto", "any", "tool", "none")
                or any("input_schema" in tool or as_str(tool.get("type"))[-8:].isdigit() for tool in tools)
            )
        )
    )
    return PROTOCOLS["anthropic" if anthropic else "chat"], body
