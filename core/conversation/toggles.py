"""Which toggles differ between two requests. It reads their bodies, so it tells only what was really sent."""

from collections.abc import Iterator

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, as_str, dumps
from ...base.text import shorten
from ..protocols.offer import Offer
from .entries import Exchange

_ANY_OFFER = Offer([{"name": "any", "description": "", "parameters": {}}], "auto", parallel=True)
_MOST_NAMES = 3


def changed_toggles(before: Exchange | None, after: Exchange) -> list[Phrase]:
    """A few words for each change, such as "parallel off". A first request is held against the APIs' defaults."""
    new = after.protocol.read_offer(after.fields)
    if before is None:
        return list(_offer_changes(Offer(), new))
    old = before.protocol.read_offer(before.fields)
    changes = []
    if after.record.vendor != before.record.vendor:
        changes.append(phrase("toggled.vendor", name=_brief(after.record.vendor)))
    if after.fields.get("model") != before.fields.get("model"):
        changes.append(phrase("toggled.model", name=_brief(after.fields.get("model"))))
    if after.protocol is not before.protocol:
        changes.append(phrase("toggled.protocol", name=after.protocol.name))
    changes += _offer_changes(old, new)
    changes += _tool_changes(old, new)
    if _system_prompt_differs(before, after):
        changes.append(phrase("toggled.system"))
    return [*changes, *_field_changes(_other_fields(before), _other_fields(after))]


def _offer_changes(old: Offer, new: Offer) -> Iterator[Phrase]:
    if not new.definitions:
        return
    if (new.choice or "auto") != (old.choice or "auto"):
        yield phrase("toggled.field", name="tool_choice", value=_brief(new.choice or "auto"))
    # Under "none" there are no calls, and one protocol has no place to say whether they may be parallel.
    if new.choice != "none" and (new.parallel is False) != (old.parallel is False):
        yield phrase("toggled.parallel-off" if new.parallel is False else "toggled.parallel-on")
    if _is_strict(new) != _is_strict(old):
        yield phrase("toggled.strict-on" if _is_strict(new) else "toggled.strict-off")


def _is_strict(offer: Offer) -> bool:
    return any(tool.get("strict") is True for tool in offer.definitions)


def _tool_changes(old: Offer, new: Offer) -> Iterator[Phrase]:
    was, now = ({as_str(tool.get("name")): tool for tool in offer.definitions} for offer in (old, new))
    if added := [name for name in now if name not in was]:
        yield phrase("toggled.tools-on", names=_few(added))
    if removed := [name for name in was if name not in now]:
        yield phrase("toggled.tools-off", names=_few(removed))
    # Strict mode rewrites every schema, which is no edit of the user's.
    keys = ("description", "parameters") if _is_strict(new) == _is_strict(old) else ("description",)
    if edited := [name for name in now if name in was and any(_differs(was[name], now[name], key) for key in keys)]:
        yield phrase("toggled.tools-edited", names=_few(edited))


def _differs(old: Json, new: Json, key: str) -> bool:
    return (old.get(key) or None) != (new.get(key) or None)


def _few(names: list[str]) -> list[Words]:
    if len(names) > _MOST_NAMES:
        return [phrase("toggled.tools", count=len(names))]
    return list(map(_brief, names))


def _system_prompt_differs(before: Exchange, after: Exchange) -> bool:
    same_first_message = after.previous is before and after.record.keep > 0 and after.protocol is before.protocol
    if same_first_message and not after.protocol.system_field:
        return False  # without putting two whole histories together
    return _system_prompt(after) != _system_prompt(before)


def _system_prompt(exchange: Exchange) -> object:
    protocol = exchange.protocol
    if protocol.system_field:
        return exchange.fields.get(protocol.system_field) or ""
    return protocol.system_message_of(exchange.messages) or ""


def _other_fields(exchange: Exchange) -> Json:
    """Thinking, sampling and the like, without what its protocol always sends."""
    protocol = exchange.protocol
    told = {"model", protocol.system_field, *protocol.write_offer(_ANY_OFFER)}
    usual = protocol.write_body("", "", [], Offer()) | protocol.usage_fields()
    return {name: value for name, value in exchange.fields.items() if name not in told and value != usual.get(name)}


def _field_changes(old: Json, new: Json) -> Iterator[Phrase]:
    for name in new | old:
        if name not in new:
            yield phrase("toggled.unset", name=_brief(name))
        elif new[name] != old.get(name):
            yield phrase("toggled.field", name=_brief(name), value=_brief(new[name]))


def _brief(value: object) -> str:
    """`{"type": "enabled"}` reads "enabled"."""
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return shorten(value if isinstance(value, str) else dumps(value), 40)
