"""Sending an opened request as it stands.

Building it again from the toggles would mend, reorder or drop things, and the user opened it to see what the vendor
makes of those. So it is built twice, as it was opened and as things are now, and only the difference is carried over.
"""

from dataclasses import replace

from ...base.catalogue import phrase
from ...base.jsontext import Json, alike
from ..config.recorded import read_settings
from ..conversation.records import Origin
from ..conversation.settings import Settings, SettingValues
from ..conversation.tree import Conversation
from ..protocols.offer import tool_name
from ..vendors.request import STREAMING, Request, build_request
from ..vendors.sampling import SAMPLING_FIELDS, sampling_in
from ..vendors.vendor import Vendor

LEGACY_TOOLS = ("functions", "function_call")


def next_request(
    conversation: Conversation, settings: Settings, vendor: Vendor, definitions: list[Json], messages: list[Json]
) -> Request:
    """Of any chat, whether or not it began from a request."""
    opened = conversation.opened
    if opened is None:
        return build_request(settings, vendor, definitions, messages, conversation.mid_turn)
    if opened.protocol != settings.protocol:
        request = build_request(settings, vendor, definitions, messages, conversation.mid_turn)
        sent = {*request.body, *_spellings(sampling_in(request.body), unlike={})}
        left_out = [key for key, value in opened.fields.items() if key not in sent and value is not None]
        if left_out:
            request.notes.append(phrase("opened.left-out", fields=left_out))
        return request
    # A forced choice holds for the file's own request, even if that is from the middle of a turn.
    mid_turn = conversation.mid_turn and any(node.record.origin is Origin.MODEL for node in conversation.nodes)
    now = build_request(settings, vendor, definitions, messages, mid_turn)
    as_opened = [d for d in opened.definitions if "name" in d and isinstance(d.get("parameters"), dict)]
    then = build_request(read_settings(opened.settings), vendor, as_opened, [])
    body, changed = _carry_over(opened.fields, then, now, _spellings(vars(settings), unlike=opened.settings))
    notes = [note for note in now.notes if note not in then.notes]
    adapted = now.adapted and bool(notes)
    if changed:
        notes.append(phrase("opened.differs", fields=changed))
    return replace(now, body=body, notes=notes, adapted=adapted)


def _spellings(values: SettingValues, unlike: SettingValues) -> list[str]:
    """Every name that a body may have for the sampling settings in which the two differ."""
    return [key for name, keys in SAMPLING_FIELDS.items() if values[name] != unlike.get(name) for key in keys]


def _carry_over(fields: Json, then: Request, now: Request, outdated: list[str]) -> tuple[Json, list[str]]:
    """The body to send, and the names of the fields in which it departs from the file."""
    ours = (now.protocol.history_field, *STREAMING)
    body = dict(fields)
    for key in [*(then.body | now.body), *outdated]:
        same = alike(then.body.get(key), now.body.get(key)) and key not in outdated
        if key in ours or (same and (key in body or key != "model")):
            continue
        value = now.body.get(key)
        if key == "tools" and isinstance(fields.get(key), list):
            value = _merge_tools(fields[key], then.body.get(key, []), value or []) or None
        if value is None:
            body.pop(key, None)
        else:
            body[key] = value
    if not alike(body.get("tools"), fields.get("tools")):
        body = {key: value for key, value in body.items() if key not in LEGACY_TOOLS}
    changed = sorted(key for key in fields | body if not alike(fields.get(key), body.get(key)))
    body = {key: value for key, value in body.items() if key not in STREAMING or key in now.body}
    return body | {key: now.body[key] for key in ours if key in now.body}, changed


def _merge_tools(original: list[object], then: list[Json], now: list[Json]) -> list[object]:
    """Each tool keeps its place and all that the user did not touch. A vendor's own tools stay as they are."""
    before, after = ({tool_name(tool): tool for tool in tools} for tools in (then, now))
    gone, new = [name for name in before if name not in after], [name for name in after if name not in before]
    renamed = dict(zip(gone, new, strict=True)) if len(gone) == len(new) else {}
    merged = []
    for tool in original:
        name = tool_name(tool)
        if name not in before:
            merged.append(tool)
        elif (wanted := after.pop(renamed.get(name, name), None)) is not None:
            merged.append(_merge(tool, before[name], wanted))
    return [*merged, *after.values()]


def _merge(original: object, before: object, after: object) -> object:
    if alike(before, after):
        return original
    if not (isinstance(original, dict) and isinstance(before, dict) and isinstance(after, dict)):
        return after
    merged = {key: value for key, value in original.items() if key in after or key not in before}
    for key, value in after.items():
        if key not in before or not alike(before[key], value):
            merged[key] = _merge(original.get(key), before[key], value) if key in before else value
    return merged
