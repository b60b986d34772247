"""Keeping a watched conversation in step with what the program sends."""

import json

from ...base.catalogue import language, phrase
from ...base.jsontext import Json, as_str, dumps, parse_object
from ...base.text import shorten
from ...tools.builtin import builtin_tools
from ...tools.runner import RunStatus
from ...tools.tool import PROGRAM
from ...tools.toolbox import DEFINITION_FIELDS
from ..conversation.records import (
    Manner,
    MessageAdded,
    Noted,
    NoteKind,
    Origin,
    SettingsChanged,
    ToolEnded,
    ToolsChanged,
    ToolStarted,
)
from ..conversation.tree import Conversation
from ..conversation.turns import spell
from ..protocols.parts import Result, Thought, plain
from ..protocols.protocol import Protocol
from ..vendors.sampling import sampling_in
from ..vendors.switches import toggles_in
from .matching import prefixes


def catch_up(conversation: Conversation, protocol: Protocol, body: Json, at: float, by_user: bool = False) -> None:
    """Make the conversation's messages those of `body`. `by_user`: they differ because the user edited the request."""
    messages = conversation.secrets.hide_in(body[protocol.history_field])
    known = 0
    if not protocol.continues_stored(body):  # if it does, the earlier messages are on the vendor's side
        known = _rewrite_if_changed(conversation, protocol, messages, by_user)
    for message in messages[known:]:
        _record_runs(conversation, protocol, message, at)
    for message in messages[known:]:
        origin = Origin.EDIT if by_user else _origin(protocol, message)
        conversation.append(MessageAdded(protocol=protocol.name, message=message, origin=origin, at=at))


def _rewrite_if_changed(conversation: Conversation, protocol: Protocol, messages: list[Json], by_user: bool) -> int:
    """Returns how many of `messages` the conversation now holds."""
    old = conversation.messages
    same = 0
    while same < min(len(old), len(messages)) and _same(old[same], messages[same]):
        same += 1
    if same == len(old):
        return same
    # What follows the model's last message is new. The rest takes the place of what was there.
    written = (at + 1 for at in reversed(range(len(messages))) if protocol.author(messages[at]) == "assistant")
    known = len(messages) if by_user else max(same, next(written, 0))
    rewritten = old[:same] + [next((o for o in old[same:] if _same(o, new)), new) for new in messages[same:known]]
    if by_user:
        note = Noted(kind=NoteKind.EDIT, text=phrase("watch.you-edited-history", index=same))
    else:
        note = _how_it_changed(conversation, protocol, same, rewritten)
    conversation.rewrite(protocol.name, rewritten, note, origin=Origin.EDIT if by_user else Origin.CONVERTED)
    return known


def _how_it_changed(conversation: Conversation, protocol: Protocol, index: int, new: list[Json]) -> Noted:
    old, dropped = conversation.messages, conversation.nodes[index:]
    if len(new) == index and all(node.from_model for node in dropped):
        calls = [spell(pair.call) for node in dropped for pair in node.pairs.values()]
        said = shorten(" ".join([*(node.text for node in dropped), *calls]), 200)
        return Noted(kind=NoteKind.EDIT, text=phrase("watch.reply-left-out", said=said))
    kept = set(map(id, new))
    gone = [node for node in dropped if id(node.record.message) not in kept]
    if edited := [node.record.message for node in gone if node.record.origin is Origin.EDIT]:
        said, number = shorten(" ".join(map(dumps, edited)), 300), len(conversation.exchanges)
        return Noted(kind=NoteKind.EDIT, text=phrase("watch.edit-not-kept", number=number, said=said, index=index))
    only_replies = dropped[0].from_model and all(node.from_model for node in gone)
    if not only_replies or prefixes(protocol, old[index:]) != prefixes(protocol, new[index:]):
        return Noted(kind=NoteKind.EDIT, text=phrase("watch.history-changed", index=index))
    lost = sorted(_names(_essence(old[index:])) - _names(_essence(new[index:])))
    if len(new) < len(old) and any(isinstance(part, Thought) for node in dropped for part in node.parts):
        lost = ["reasoning"]
    text = phrase("watch.sent-back-without", fields=lost) if lost else phrase("watch.sent-back-respelled")
    return Noted(kind=NoteKind.CONVERTED, text=text)


def _same(a: Json, b: Json) -> bool:
    return a == b or _essence(a) == _essence(b)


def _essence(value: object, key: str = "") -> object:
    """Without what every SDK changes, and no vendor minds: empty fields, and the spacing of arguments."""
    if isinstance(value, dict):
        return {name: _essence(item, name) for name, item in value.items() if item not in (None, "", [])}
    if isinstance(value, list):
        return [_essence(item) for item in value]
    if key == "arguments" and isinstance(value, str) and (parsed := parse_object(value)) is not None:
        return json.dumps(parsed, sort_keys=True)
    return value


def _names(value: object) -> set[str]:
    if isinstance(value, dict):
        return {*value, *_names(list(value.values()))}
    return {name for item in value for name in _names(item)} if isinstance(value, list) else set()


def _origin(protocol: Protocol, message: Json) -> Origin:
    if protocol.raw_results(message):
        return Origin.TOOL
    authors = {"user": Origin.USER, "system": Origin.SYSTEM, "developer": Origin.SYSTEM}
    return authors.get(protocol.author(message), Origin.FILE)


def _record_runs(conversation: Conversation, protocol: Protocol, message: Json, at: float) -> None:
    """All that we saw is the gap between a call and its result."""
    last = conversation.exchanges[-1].ended if conversation.exchanges else None
    waiting = {pair.call.id: pair for pair in conversation.turn_pairs if not pair.result and not pair.run}
    for result in protocol.read(message):
        if last and isinstance(result, Result) and (pair := waiting.get(result.call_id)):
            call, status = pair.call, RunStatus.ERROR if result.failed else RunStatus.OK
            started = ToolStarted(
                call_id=call.id, name=call.name, arguments=call.arguments, manner=Manner.PROGRAM, at=last.at
            )
            run = conversation.append(started)
            conversation.apply(ToolEnded(run=run.record.id, status=status, result=result.content, at=at))


def record_setup(conversation: Conversation, protocol: Protocol, body: Json, vendor: str, at: float) -> None:
    """The request's settings and tools, as a chat would have recorded them, so that it can be opened and exported."""
    offer = protocol.read_offer(body)
    system = plain(body.get(protocol.system_field or "")) or protocol.system_message_of(body[protocol.history_field])
    settings = {"vendor": vendor, "model": as_str(body.get("model")), "protocol": protocol.name, "system": system or ""}
    settings |= sampling_in(body)
    settings = conversation.secrets.hide_in(settings | toggles_in(body, protocol.name) | {"lang": language()})
    if settings != conversation.settings:
        conversation.apply(SettingsChanged(settings=settings, at=at))
    before = conversation.exchanges[-1].fields if conversation.exchanges else None
    if before is None or before.get("tools") != body.get("tools"):
        tools = [{key: tool.get(key) for key in DEFINITION_FIELDS} | {"source": PROGRAM} for tool in offer.definitions]
        names = {as_str(tool["name"]) for tool in tools}
        ours = [tool.name for tool in builtin_tools(language(), offline=True, env={}) if tool.name not in names]
        conversation.apply(ToolsChanged(tools=tools, edits={name: {"enabled": False} for name in ours}, at=at))
