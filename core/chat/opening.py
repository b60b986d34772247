"""Starting a chat from a file: a recording to continue, or a request captured in the user's own app.

The file's settings and tools are on loan to that chat. It can make a safety setting stricter, and never looser.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, alike, as_str, parse_object
from ...tools.definitions import read_definitions
from ...tools.runner import RunStatus, failure
from ...tools.tool import BUILT_IN, OPENED, Tool
from ...tools.toolbox import ToolEdit
from ..config.recorded import recorded_edits, recorded_settings, recorded_tools
from ..conversation.entries import Pair
from ..conversation.records import (
    Entry,
    ExchangeEnded,
    ExchangeOutcome,
    NoteKind,
    Origin,
    Record,
    RequestOpened,
    SideRequestStarted,
    ToolEnded,
)
from ..conversation.settings import RULES, Scope, Settings, SettingValues, names_in
from ..conversation.tree import Conversation
from ..protocols.captured.requests import RequestFile, Requests, choose_request
from ..protocols.parts import plain
from ..recordings.documents import Document, read_document
from ..recordings.file import choose_conversation
from ..vendors.sampling import sampling_in
from ..vendors.switches import thinking_in, toggles_in
from ..vendors.vendor import CUSTOM, LOCAL, PRACTICE, Vendor
from .history import ChatHistory
from .loan import Loan
from .session import NOT_RUN, Session

MOST_INVALID = 5


def open_file(
    session: Session,
    path: Path,
    flags: SettingValues | None = None,
    read: Document | None = None,
    number: int | None = None,
) -> Loan:
    """Flags outrank what the file says. `number` picks a conversation or request. Nothing is run or loaded."""
    document = read or read_document(path)
    if isinstance(document, Requests):
        return open_found(session, document, path.name, flags or {}, number)
    conversation, others = choose_conversation(document.conversations, path, number)
    loan = take_up(session, conversation, flags or {})
    if len(document.conversations) > 1:
        copy = phrase("recording.goes-on-alone")
        session.report(phrase("recording.which-alone", which=others, copy=copy) if others else copy)
    # A program's recording may be what its tests answer from, so the chat goes on in a copy.
    if path.is_file() and len(document.conversations) == 1 and not conversation.watched:
        session.record(path, document.data)
    else:
        session.record()
    end_unfinished(session.history)
    return loan


def open_found(session: Session, requests: Requests, name: str, flags: SettingValues, number: int | None) -> Loan:
    """One of the requests that were found in a file or a paste."""
    request, others = choose_request(requests, name, number)
    loan = open_request(session, request, name, flags)
    session.record()
    if requests.unreadable:
        lines = [each.line for each in requests.unreadable[:10]]
        session.conversation.note(NoteKind.WARNING, phrase("reading.passed-over", path=name, lines=lines))
    if others:
        session.report(others)
    return loan


def take_up(session: Session, conversation: Conversation, flags: SettingValues) -> Loan:
    """Take on a conversation with the settings and tool definitions that it last had."""
    current = session.settings
    settings = recorded_settings(conversation, current.vendor)
    vendor = session.config.vendors.get(settings.vendor)
    stays = flags.get("vendor") or (current.offline and vendor is not session.vendor)
    if stays or not (vendor and (vendor.ready or vendor.fault)) or _has_moved(vendor, conversation):
        settings = replace(settings, vendor=current.vendor, model=current.model, protocol=current.protocol)
    elif settings.vendor == LOCAL and settings.model != current.model:
        settings = replace(settings, model=vendor.model)  # a file must not choose what gets loaded or downloaded
    return _adopt(session, conversation, settings, flags, recorded_tools(conversation), recorded_edits(conversation))


def _has_moved(vendor: Vendor, conversation: Conversation) -> bool:
    """Today's custom vendor, or relay, need not be the recording's."""
    urls = [exchange.record.url for exchange in conversation.exchanges if exchange.record.vendor == vendor.name]
    return (
        (vendor.name == CUSTOM or bool(vendor.url_variables))
        and bool(urls)
        and not urls[-1].startswith(vendor.url.partition("?")[0])
    )


def end_unfinished(history: ChatHistory) -> None:
    """End whatever a crash left unfinished, so that the history is one that a vendor accepts."""
    conversation, lost = history.conversation, phrase("reply.interrupted")
    at = conversation.records[-1].at if conversation.records else 0.0
    for key, request in conversation.requests.items():
        if not request.ended:
            conversation.apply(ExchangeEnded(exchange=key, outcome=ExchangeOutcome.ERROR, error=lost, at=at))
    for run in conversation.runs:
        if not run.ended:
            result = failure(lost.text(str(conversation.settings.get("lang", "en")))).content
            conversation.apply(ToolEnded(run=run.record.id, status=RunStatus.CANCELLED, result=result, at=at))
    history.close_calls(NOT_RUN)


def _adopt(
    session: Session,
    conversation: Conversation,
    settings: Settings,
    flags: SettingValues,
    tools: list[Tool],
    edits: dict[str, ToolEdit],
) -> Loan:
    """Definitions from a file come without code, and give way to tools that the user loaded, as edited."""
    toolbox, loan = session.toolbox, Loan(session.setup, OPENED)
    opened = {tool.name for tool in toolbox.provided_by(OPENED)}
    loaded = {name for name, tool in toolbox.originals.items() if tool.source != BUILT_IN} - opened
    for key, tool in toolbox.tools.items():
        if key in loaded and key in toolbox.edits:
            edits[key] = toolbox.edits[key] | edits.get(key, {})
        if not tool.enabled:
            edits[key] = {**edits.get(key, {}), "enabled": False}
    safe = {name: rule.safe for name, rule in RULES.items() if rule.safe is not None}
    held: SettingValues = {name: value for name, value in safe.items() if getattr(session.settings, name) == value}
    given = {name: value for name, value in flags.items() if value is not None and name != "vendor"}
    session.setup.take(settings)
    session.begin(conversation)  # which notes the settings that the history was written for
    loan.impose(replace(settings, **held | given), [tool for tool in tools if tool.name not in loaded], edits)
    session.history.check_vendor()
    had_code = (t for t in toolbox.provided_by(OPENED) if t.needs_loader or t.source.lower().endswith(".py"))
    if files := sorted({tool.source for tool in had_code}):
        session.report(phrase("opened.no-code", files=files))
    if stricter := [
        name for name, value in safe.items() if name not in held | given and getattr(settings, name) == value
    ]:
        session.report(phrase("opened.stricter", settings=[phrase(f"opened.safe-{name}") for name in stricter]))
    return loan


def open_request(
    session: Session, document: RequestFile, name: str, flags: SettingValues, seen: Sequence[Pair] = ()
) -> Loan:
    """The results of the calls in `seen` become canned ones. Nothing is recorded yet."""
    from ..doctor.live import note_opened

    protocol, body = document.protocol, document.body
    tools, invalid = _tools_in(body, name)
    tools = [_with_results(tool, seen) for tool in tools]
    settings = _settings_in(document, session.settings)
    edits = dict(session.toolbox.edits)
    conversation = Conversation(secrets=session.config.secrets)
    if body.keys() != {protocol.history_field}:  # a whole request says which tools there are; a bare array does not
        built_in = {key for key, tool in session.toolbox.originals.items() if tool.source == BUILT_IN}
        edits = {key: {**edits.get(key, {}), "enabled": False} for key in built_in - {tool.name for tool in tools}}
        fields, definitions = body | {protocol.history_field: None}, [tool.definition for tool in tools]
        as_read = asdict(replace(settings, model=as_str(body.get("model"))) if settings.vendor == LOCAL else settings)
        conversation.apply(
            RequestOpened(protocol=protocol.name, fields=fields, settings=as_read, definitions=definitions)
        )
    conversation.add_messages(protocol.name, body[protocol.history_field], Origin.FILE)
    loan = _adopt(session, conversation, settings, flags, tools, edits)
    conversation.note(NoteKind.EDIT, _how_it_is_sent(session, name))
    note_opened(conversation, body, protocol)
    for error in invalid[:MOST_INVALID]:
        conversation.note(NoteKind.WARNING, phrase("reading.invalid-tool", error=error))
    if warning := protocol_warning(session):
        conversation.note(NoteKind.WARNING, warning)
    session.setup.record_in(conversation)
    return loan


def protocol_warning(session: Session) -> Phrase | None:
    """An opened request keeps its protocol, whichever vendor it is to be sent to."""
    setup = session.setup
    if setup.protocol.name in setup.traits.protocols:
        return None
    return phrase("opened.not-served", vendor=setup.vendor.title_words, protocol=setup.protocol.title)


def record_once_used(session: Session) -> None:
    """For a chat that begins as a copy: if it is only looked at, it leaves no file."""
    conversation = session.conversation

    def begin(record: Record) -> None:
        if isinstance(record, Entry | SideRequestStarted) and session.conversation is conversation:
            # A new list: the old one is being called, and `record` saves this record with the earlier ones.
            conversation.listeners = [listener for listener in conversation.listeners if listener is not begin]
            session.record()

    conversation.listeners.append(begin)


def _tools_in(body: Json, name: str) -> tuple[list[Tool], list[InputError]]:
    """A definition that is not valid stays in the request alone: the user may want to see the vendor refuse it."""
    tools: dict[str, Tool] = {}
    invalid = []
    for key in ("tools", "functions"):
        given = body.get(key) or []
        for entries in [[entry] for entry in given] if isinstance(given, list) else [given]:
            try:
                for tool in read_definitions({key: entries}, name):
                    if tools.setdefault(tool.name, tool) is not tool:
                        raise InputError("tools.twice", source=name, name=tool.name)
            except InputError as error:
                invalid.append(error)
    return list(tools.values()), invalid


def _with_results(tool: Tool, seen: Sequence[Pair]) -> Tool:
    """A call like one that was seen gets that call's result, and any other call the latest."""
    results = [
        (pair.call.arguments, pair.result.content) for pair in seen if pair.call.name == tool.name and pair.result
    ]
    by_arguments = tuple((parse_object(arguments) or {}, result) for arguments, result in reversed(results))
    return replace(tool, canned=results[-1][1], canned_for=by_arguments) if results else tool


def _settings_in(document: RequestFile, own: Settings) -> Settings:
    protocol, body = document.protocol, document.body
    system = plain(body.get(protocol.system_field or "")) or protocol.system_message_of(body[protocol.history_field])
    settings = replace(own, protocol=protocol.name, system=system or "")
    if body.keys() == {protocol.history_field}:
        return settings
    definitions, thinking = protocol.read_offer(body).definitions, thinking_in(body)
    if as_str(body.get("model")) and own.vendor not in (PRACTICE, LOCAL):
        settings = replace(settings, model=body["model"])
    unsaid: SettingValues = {"tool_choice": "auto", "parallel": True, "thinking": None}
    return replace(
        settings,
        strict=bool(definitions) and all(definition.get("strict") is True for definition in definitions),
        extra_body={key: body[key] for key in thinking[1]} if thinking else {},  # the toggle keeps the file's spelling
        **unsaid | toggles_in(body, protocol.name) | sampling_in(body),
    )


def _how_it_is_sent(session: Session, name: str) -> Phrase:
    """Flags, tools that the user loaded and tools that are off all outrank the file, and that is said."""
    opened, offered = session.conversation.opened, session.toolbox.offered
    if opened is None:
        return phrase("history.opened", name=name)
    theirs = {as_str(definition.get("name")): definition for definition in opened.definitions}
    differing = {
        "opened.replaced": [
            key for key in theirs if key in offered and not alike(offered[key].definition, theirs[key])
        ],
        "opened.added": [key for key in offered if key not in theirs],
        "opened.off": [key for key in theirs if key not in offered],
        "opened.flags": [
            key
            for key in names_in(Scope.SUITE)
            if key != "vendor" and getattr(session.settings, key) != opened.settings[key]
        ],
    }
    changes = [phrase(code, names=names) for code, names in differing.items() if names]
    return phrase("opened.changed", name=name, changes=changes) if changes else phrase("history.opened", name=name)
