"""What a tool returned, as JSON."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
import math
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID


def serialise(result: object) -> bytes:
    """Many tools end in `return json.dumps(...)`. That is JSON already, and is not wrapped in a string again."""
    with suppress(ValueError, RecursionError):
        if isinstance(result, str) and isinstance(parsed := json.loads(result), (dict, list)):
            json.dumps(parsed, allow_nan=False)
            return result.encode()
    return json.dumps(jsonable(result), ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def jsonable(value: Any, strict: bool = False) -> Any:
    """What JSON has no form for becomes its `str`, or if `strict` a TypeError."""
    if isinstance(value, enum.Enum):
        return jsonable(value.value, strict)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {_key(key): jsonable(item, strict) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset, deque)) or (isinstance(value, Iterator) and not strict):
        return [jsonable(item, strict) for item in value]
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, (bytes, bytearray)):
        return value.decode()
    if hasattr(type(value), "__pydantic_serializer__"):
        core = sys.modules["pydantic_core"]
        return jsonable(core.to_jsonable_python(value, fallback=str))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: jsonable(getattr(value, field.name), strict) for field in dataclasses.fields(value)}
    if strict and not isinstance(value, (Decimal, UUID, PurePath)):
        raise TypeError(type(value).__name__)
    return str(value)


def _key(key: object) -> str:
    plain = jsonable(key)
    return plain if isinstance(plain, str) else json.dumps(plain)
