"""Starting a session from a file: a recording to continue, or a request captured in the user's own app."""

from dataclasses import fields, replace
from pathlib import Path

from pydantic import TypeAdapter

from ...base import limits
from ...base.errors import InputError
from ...base.files import decode, parse_json, read_bytes, validated
from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ...tools.definitions import read_definitions
from ...tools.runner import failure
from ...tools.tool import BUILT_IN, Tool
from ..config.config import toggles_in
from ..conversation.records import ExchangeEnded, ToolEnded
from ..conversation.settings import LANGUAGES, Settings
from ..conversation.tree import Conversation
from ..loop import close_calls
from ..protocols import PROTOCOLS, recognise
from ..protocols.parts import plain
from ..protocols.protocol import Protocol
from ..recordings.file import is_recording, parse_recording
from ..vendors.adapting import system_of
from ..vendors.vendor import CUSTOM, LOCAL, PRACTICE
from .session import Session

OPENED = "opened file"
EDITABLE = {"name": str, "description": str, "parameters": dict, "enabled": bool, "canned": str}
Document = tuple[bytes, Conversation | tuple[Protocol, Json]]


def read_document(path: Path) -> Document:
    """A file's bytes, and the recording or the request body that they hold. A bare array is made a body."""
    data = read_bytes(path, limits.RECORDING_BYTES)
    if is_recording(data):
        return data, parse_recording(data, path)
    if len(data) > limits.FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {limits.FILE_BYTES // limits.MB} MB. Shorten it.")
    document = parse_json(decode(data, path), path)
    if isinstance(document, dict | list):
        protocol, body = recognise(document)
        if protocol.name == "responses" and not isinstance(body.get("input"), list):
            body = body | {"input": [{"role": "user", "content": body["input"]}] if body.get("input") else []}
        messages = body.get(protocol.array)
        if isinstance(messages, list) and all(isinstance(message, dict) for message in messages):
            return data, (protocol, body)
    raise InputError(f'{path} is not a recording, a request body with "messages" or "input", or an array of messages.')


def open_file(session: Session, path: Path, flags: Json | None = None, read: Document | None = None) -> None:
    """Flags outrank what the file says. No tool is run and no code is loaded."""
    data, document = read or read_document(path)
    if isinstance(document, Conversation):
        restore(session, document, flags or {})
        session.record(*(path, data) if path.is_file() else ())
        settle(session)
    else:
        _open_request(session, *document, path, flags or {})


def restore(session: Session, conversation: Conversation, flags: Json) -> None:
    """Take on a conversation with the settings and tool definitions that it last had."""
    known = {field.name for field in fields(Settings)}
    recorded = {name: value for name, value in conversation.settings.items() if name in known}
    settings = validated(TypeAdapter(Settings), {"vendor": session.settings.vendor} | recorded, "The recorded settings")
    if settings.protocol not in PROTOCOLS or settings.lang not in LANGUAGES or settings.max_rounds < 1:
        raise InputError("The recorded settings name a protocol, language or number of rounds that cannot be used.")
    current, vendor = session.settings, session.config.vendors.get(settings.vendor)
    urls = [exchange.record.url for exchange in conversation.exchanges if exchange.record.vendor == CUSTOM][-1:]
    moved = (
        settings.vendor == CUSTOM and vendor and not all(url.startswith(vendor.url.partition("?")[0]) for url in urls)
    )
    if flags.get("vendor") or flags.get("offline") or moved or not (vendor and vendor.ready):
        settings = replace(settings, vendor=current.vendor, model=current.model, protocol=current.protocol)
    elif settings.vendor == LOCAL and settings.model != current.model:
        settings = replace(settings, model=vendor.model)  # a file must not choose what gets loaded or downloaded
    tools = conversation.tools.tools if conversation.tools else []
    edits = conversation.tools.edits if conversation.tools else {}
    _provide(session, [_recorded_tool(tool) for tool in tools if tool.get("source") != BUILT_IN], edits)
    _adopt(session, conversation, settings, flags)


def settle(session: Session) -> None:
    """End whatever a crash left unfinished, so that the history is one that a vendor accepts."""
    conversation, lost = session.conversation, "toolglass was closed before this finished."
    at = conversation.records[-1].at if conversation.records else 0.0
    for exchange in conversation.exchanges:
        if not exchange.ended:
            conversation.apply(ExchangeEnded(exchange=exchange.record.id, outcome="error", error=lost, at=at))
    for run in conversation.runs:
        if not run.ended:
            conversation.apply(ToolEnded(run=run.record.id, status="cancelled", result=failure(lost).content, at=at))
    close_calls(session, "This call was not run.")


def _recorded_tool(tool: Json) -> Tool:
    canned = tool.get("canned")
    definition = as_str(tool.get("name")), as_str(tool.get("description")), as_dict(tool.get("parameters"))
    return Tool(*definition, source=as_str(tool.get("source")), canned=canned if isinstance(canned, str) else None)


def _provide(session: Session, tools: list[Tool], edits: dict[str, Json]) -> None:
    """Definitions from a file come without code, and give way to tools that the user loaded."""
    toolbox = session.toolbox
    toolbox.edits = {
        key: {name: value for name, value in edit.items() if isinstance(value, EDITABLE.get(name, ()))}
        for key, edit in edits.items()
    }
    toolbox.provide(OPENED, [])
    loaded = {name for name, tool in toolbox.originals.items() if tool.source != BUILT_IN}
    toolbox.provide(OPENED, [tool for tool in tools if tool.name not in loaded])


def _adopt(session: Session, conversation: Conversation, settings: Settings, flags: Json) -> None:
    given = {name: value for name, value in flags.items() if value is not None and name != "vendor"}
    session.take_settings(settings)
    session.begin(conversation)
    session.take_settings(replace(settings, **given))
    session.check_vendor()


def _open_request(session: Session, protocol: Protocol, body: Json, path: Path, flags: Json) -> None:
    body = session.config.secrets.hide_in(body)
    tools = read_definitions(body, path.name) if body.get("tools") or body.get("functions") else []
    if tools or "model" in body:  # a whole request says which tools there are; a bare array does not
        edits: dict[str, Json] = {
            key: {"enabled": False} for key, t in session.toolbox.originals.items() if t.source == BUILT_IN
        }
        _provide(session, tools, {key: edit for key, edit in edits.items() if all(key != tool.name for tool in tools)})
    messages = body[protocol.array]
    ours = (
        "model",
        "tools",
        "functions",
        "function_call",
        "tool_choice",
        "parallel_tool_calls",
        "stream_options",
        "stream",
    )
    definitions = protocol.read_offer(body).definitions
    settings = replace(
        session.settings,
        protocol=protocol.name,
        system=plain(body.get(protocol.system_field)) if protocol.system_field else system_of(messages, protocol) or "",
        strict=bool(definitions) and all(definition.get("strict") is True for definition in definitions),
        extra_body={k: v for k, v in body.items() if k not in (*ours, protocol.array, protocol.system_field)},
        **toggles_in(body, protocol.name),
    )
    if as_str(body.get("model")) and settings.vendor not in (PRACTICE, LOCAL):
        settings = replace(settings, model=body["model"])
    conversation = Conversation()
    conversation.add_messages(protocol.name, messages, "file")
    if len(tools) < len(dicts_in(body.get("tools"))):
        conversation.note("info", "The request's server-side and custom tools are not functions, and are left out.")
    conversation.note("edit", f"Opened {path.name}. It is sent as it stands.")
    _adopt(session, conversation, settings, flags)
    session.record()
    session.save_setup()
