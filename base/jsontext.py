"""JSON as toolglass reads and writes it: strict on the way in, readable on the way out."""

import json
import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from . import limits

Json = dict[str, Any]

_CONTAINERS = (dict, list)
_COMPACT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=vars)  # vars: a Phrase


def dumps(value: object, indent: int | None = None) -> str:
    """JSON for people and models: Chinese stays Chinese, and a lone surrogate becomes its escape."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    return text.encode("utf-8", "backslashreplace").decode()


def encode(value: object) -> bytes:
    """Compact UTF-8 JSON: the exact form of request bodies and recording lines."""
    return _COMPACT.encode(value).encode("utf-8", "backslashreplace")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return number


_STRICT = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def loads(text: str) -> Any:
    """Parse strictly. Raises ValueError for bad syntax, NaN, infinity, or nesting past the limit."""
    try:
        value = _STRICT.decode(text)
        if text.count("[") + text.count("{") <= limits.JSON_DEPTH or not _too_deep(value):
            return value
    except RecursionError:
        pass
    raise ValueError(f"JSON is nested more than {limits.JSON_DEPTH} levels deep")


def fault_in(error: ValueError) -> str:
    """What `loads` found. Of JSON that was cut off, Python says only what could have come next, such as a comma."""
    if isinstance(error, json.JSONDecodeError) and 0 < len(error.doc.rstrip()) <= error.pos:
        return "it ends early, with no closing bracket"
    return str(error)


def _too_deep(value: object) -> bool:
    level: list[Any] = [[value]]
    for _ in range(limits.JSON_DEPTH + 1):
        children = chain.from_iterable(item.values() if type(item) is dict else item for item in level)
        if not (level := [child for child in children if type(child) in _CONTAINERS]):
            return False
    return True


def parse_object(text: str) -> Json | None:
    """The object that `text` spells, or None if it spells anything else."""
    try:
        value = loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def alike(a: object, b: object) -> bool:
    """Whether they are the same JSON text. `==` would confuse 1 with true, and miss the order of keys."""
    return a is b or encode(a) == encode(b)


def shared_length(old: Sequence[object], new: Sequence[object]) -> int:
    """How many leading members are alike."""
    for count, (a, b) in enumerate(zip(old, new, strict=False)):
        if a is not b and not alike(a, b):
            return count
    return min(len(old), len(new))


def merge(base: Json, extra: Json) -> Json:
    """`extra` laid over `base`, object by object. Neither is changed."""
    return base | {
        key: merge(as_dict(base.get(key)), value) if isinstance(value, dict) else value for key, value in extra.items()
    }


# Vendors and users put anything anywhere. These read a value as the expected type, or as empty.


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_str(value: object) -> str:
    return value if isinstance(value, str) else ""


def dicts_in(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
