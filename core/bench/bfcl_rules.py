"""How the Berkeley Function Calling Leaderboard judges a call's arguments in its Python categories.

The rules are those of its AST checker, quirks included, so that a score here means what it means there.
"""

import re
from typing import Any

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, as_dict, as_str, dumps
from ...base.text import shorten

OMITTED = ""
"""Among the accepted values: the argument may be left out."""

_TYPES: dict[str, type] = {
    "integer": int,
    "float": float,
    "boolean": bool,
    "array": list,
    "tuple": list,
    "dict": dict,
}


def bfcl_mismatch(schema: Json, answer: Json, arguments: Json) -> Phrase | None:
    """The first fault, in words. `schema` is in BFCL's dialect; `answer` lists each argument's accepted values."""
    properties = as_dict(schema.get("properties"))
    for name in (*schema.get("required", ()), *(name for name in answer if OMITTED not in answer[name])):
        if name not in arguments:
            return phrase("expectation.missing", name=name)
    for name, value in arguments.items():
        if name not in properties or name not in answer:
            return phrase("expectation.unexpected", name=name)
        if not _accepted(as_dict(properties[name]), answer[name], value):
            given, wanted = shorten(dumps(value), 80), shorten(dumps(answer[name]), 80)
            return phrase("expectation.not-among", name=name, value=given, wanted=wanted)
    return None


def _declared(schema: Json) -> type:
    return _TYPES.get(as_str(schema.get("type")), str)


def _answered(accepted: list[Any]) -> type | None:
    return next((type(value) for value in accepted if value != OMITTED), None)


def _accepted(schema: Json, accepted: list[Any], value: Any) -> bool:
    declared, answered = _declared(schema), _answered(accepted)
    item = _declared(as_dict(schema.get("items")))
    kind = float if declared is float and type(value) is int else type(value)
    if kind not in (declared, answered):
        return False
    if kind is declared is list and not any(_items_fit(item, option, value) for option in accepted):
        return False
    if answered not in (None, declared):  # the answer names a variable, or breaks its own schema
        return value in accepted
    if declared is dict:
        return any(_object_fits(option, value) for option in accepted)
    if declared is list:
        lists = [option or [] for option in accepted if isinstance(option, list) or option == OMITTED]
        if item is dict:
            return any(len(option) == len(value) and all(map(_object_fits, option, value)) for option in lists)
        return list(map(_loose, value)) in [list(map(_loose, option)) for option in lists]
    return _loose(value) in map(_loose, accepted)


def _items_fit(item: type, option: object, value: list[Any]) -> bool:
    return not isinstance(option, list) or all(type(element) in (item, _answered(option)) for element in value)


def _object_fits(option: object, value: object) -> bool:
    if not isinstance(option, dict) or not isinstance(value, dict):
        return False
    accepted = {key: values if isinstance(values, list) else [values] for key, values in option.items()}
    return all(_loose(item) in map(_loose, accepted.get(key, ())) for key, item in value.items()) and all(
        key in value or OMITTED in values for key, values in accepted.items()
    )


def _loose(value: object) -> object:
    return re.sub(r"[ ,./\-_*^]", "", value).lower().replace("'", '"') if isinstance(value, str) else value
