"""A suite's argument checks. A plain value is one to equal; a table of the words below is a test to pass."""

from collections.abc import Callable
from typing import Any, TypeGuard

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, as_dict, dumps
from ...base.text import shorten
from ...tools.schemas import patterns
from ...tools.schemas.validate import violation


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _identical(wanted: Any, value: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(value, dict):
        return wanted.keys() == value.keys() and all(_identical(wanted[key], value[key]) for key in wanted)
    if isinstance(wanted, list) and isinstance(value, list):
        return len(wanted) == len(value) and all(map(_identical, wanted, value))
    return bool(wanted == value) and isinstance(wanted, bool) == isinstance(value, bool)


def _contains(wanted: Any, value: Any) -> bool:
    if isinstance(value, list):
        return any(passes(wanted, item) for item in value)
    return isinstance(value, str) and isinstance(wanted, str) and _folded(wanted) in _folded(value)


_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "equals": _identical,
    "one_of": lambda options, value: any(passes(option, value) for option in options),
    "contains": _contains,
    "matches": lambda pattern, value: isinstance(value, str) and patterns.search(pattern, value, ignore_case=True),
    "between": lambda ends, value: _is_number(value) and ends[0] <= value <= ends[1],
    "absent": lambda absent, value: not absent,
    "optional": lambda optional, value: True,
}


def _is_test(check: object) -> TypeGuard[Json]:
    return isinstance(check, dict) and bool(check) and check.keys() <= _TESTS.keys()


def passes(check: Any, value: Any) -> bool:
    if _is_test(check):
        return all(_TESTS[word](operand, value) for word, operand in check.items())
    if isinstance(check, dict):
        return isinstance(value, dict) and _first_miss(check, value) is None
    if isinstance(check, list):
        return isinstance(value, list) and len(check) == len(value) and all(map(passes, check, value))
    if isinstance(check, str) and isinstance(value, str):
        return _folded(check) == _folded(value)
    return _identical(check, value)


def mismatch(checks: Json, arguments: Json) -> Words | None:
    """The first argument that fails its check, in words. One that has no check may be anything."""
    try:
        with patterns.sharing(patterns.Allowance()):
            return _first_miss(checks, arguments)
    except patterns.PatternTooSlow as error:
        return str(error)


def _first_miss(checks: Json, arguments: Json) -> Phrase | None:
    for name, check in checks.items():
        if name not in arguments:
            if not (_is_test(check) and (check.get("absent") or check.get("optional"))):
                return phrase("expectation.missing", name=name)
        elif not passes(check, arguments[name]):
            value, wanted = shorten(dumps(arguments[name]), 80), shorten(dumps(check), 80)
            return phrase("expectation.differs", name=name, value=value, wanted=wanted)
    return None


def check_for(value: Any) -> Any:
    """A check that `value` passes, even if it happens to look like a test."""
    return {"equals": value} if isinstance(value, dict | list) else value


def checks_fault(checks: Json, schema: Json) -> Phrase | None:
    """Why these checks are a slip of the pen, which would otherwise be counted as the model's miss."""
    properties = as_dict(schema.get("properties"))
    for name, check in checks.items():
        if properties and name not in properties and not schema.get("additionalProperties"):
            return phrase("expectation.no-parameter", name=name, names=list(properties))
        if fault := _fault(check, as_dict(properties.get(name))):
            return phrase("expectation.of-parameter", name=name, fault=fault)
    return None


def _fault(check: Any, schema: Json) -> Phrase | None:
    if _is_test(check):
        return next(filter(None, (_operand_fault(word, operand, schema) for word, operand in check.items())), None)
    if "type" in schema and violation({"type": schema["type"]}, check):
        return phrase("expectation.type", value=shorten(dumps(check), 60), kind=schema["type"], tests=list(_TESTS))
    if isinstance(check, list):
        return next(filter(None, (_fault(item, as_dict(schema.get("items"))) for item in check)), None)
    return checks_fault(check, schema) if isinstance(check, dict) else None


def _operand_fault(word: str, operand: Any, schema: Json) -> Phrase | None:
    match word, operand:
        case "one_of", [_, *_]:
            return next(filter(None, (_fault(option, schema) for option in operand)), None)
        case "one_of", _:
            return phrase("expectation.one-of")
        case "between", [low, high] if _is_number(low) and _is_number(high) and low <= high:
            return None
        case "between", _:
            return phrase("expectation.between")
        case "matches", _:
            try:
                patterns.compiled(operand)
            except (ValueError, TypeError) as error:
                return phrase("expectation.matches", why=error)
        case "contains", _:
            return _fault(operand, as_dict(schema.get("items")) if schema.get("type") != "string" else schema)
        case "absent" | "optional", _ if not isinstance(operand, bool):
            return phrase("expectation.flag", word=word)
    return None
