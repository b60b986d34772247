"""A talk as it may be handed out: with no key, no home folder, nothing that a tool printed, and no cut turn's words.

This is done to the records, before anything is quoted, escaped or shortened and could no longer be recognised.
"""

from dataclasses import replace
from functools import partial

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.redaction import home_spellings, with_strings, without_home
from ..config.config import Config
from ..conversation.records import ChunkReceived, ExchangeEnded, MessageAdded, Noted, Record, ToolEnded, ToolStarted
from ..conversation.tree import Conversation
from ..protocols import ID_KEYS
from ..recordings.talk import Talk

_SHAPE = ("role", "type", "name", *ID_KEYS)
"""The keys that say what kind of message it is, and pair a call with its result."""


def handout(talk: Talk, config: Config) -> Talk:
    if not talk.beats:
        raise InputError("export.all-cut" if talk.all_beats else "export.empty")
    withheld = {beat.recorded: beat.withheld for beat in talk.all_beats}
    mask = partial(without_home, spellings=home_spellings())
    parts = []
    for part in talk.parts:
        records = (public(record, withheld.get(part, set())) for record in part.records)
        masked = (each if isinstance(each, ChunkReceived) else with_strings(each, mask) for each in records)
        parts.append(Conversation(masked, config.secrets))
    return Talk(parts)


def public(record: Record, withheld: set[int]) -> Record:
    """Without what a tool printed, or the words of the entries in `withheld`."""
    match record:
        case ToolEnded():
            return replace(record, printed="", result=tr("page.withheld") if record.run in withheld else record.result)
        case MessageAdded() if record.id in withheld:
            message = {key: _blank(key, value) for key, value in record.message.items()}
            return replace(record, message=message, unparsed={})
        case ToolStarted() if record.id in withheld:
            return replace(record, arguments="{}")
        case Noted() if record.id in withheld:
            return replace(record, text=tr("page.withheld"))
        case ExchangeEnded() if record.exchange in withheld:
            return replace(record, error=record.error and tr("page.withheld"), partial=[], repairs=[])
        case ChunkReceived() if record.exchange in withheld:
            return replace(record, text="")
    return record


def _blank(key: str, value: object) -> object:
    """The same shape, with a mark in place of each text."""
    if key in ("arguments", "input"):
        return "{}" if isinstance(value, str) else {}
    if isinstance(value, dict):
        return {name: _blank(name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_blank(key, item) for item in value]
    return tr("page.withheld") if isinstance(value, str) and value and key not in _SHAPE else value
