"""Where a request holds a secret, an export has a blank, which a variable fills when the export is run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...base.jsontext import Json
from ...base.redaction import MASK
from ..protocols.protocol import Protocol


@dataclass(frozen=True)
class Blank:
    variable: str


Pieces = list[str | Blank]
"""Text with blanks in it."""


def blank(*names: object) -> Blank:
    """The names always include a word of ours, so that a recording cannot pick one of the user's other variables."""
    return Blank(re.sub(r"[^A-Z0-9]+", "_", "_".join(map(str, names)).upper()).lstrip("0123456789"))


def variables_in(pieces: Iterable[str | Blank | None]) -> list[str]:
    return list(dict.fromkeys(piece.variable for piece in pieces if isinstance(piece, Blank)))


def blanks_in_body(body: Json, protocol: Protocol, prefix: str) -> Iterator[Blank | None]:
    """One for each masked secret, in order. None for one in what the model reads: that is left masked."""
    for field, value in body.items():
        for_model = field in (protocol.history_field, protocol.system_field, "tools")
        yield from [None] * field.count(MASK)
        for path in _masked_paths(value, (field,)):
            yield None if for_model else blank(prefix, "body", *path)


def _masked_paths(value: object, path: tuple[object, ...]) -> Iterator[tuple[object, ...]]:
    if isinstance(value, str):
        yield from [path] * value.count(MASK)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _masked_paths(name, (*path, "name"))
            yield from _masked_paths(item, (*path, name))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from _masked_paths(item, (*path, at))


def with_blanks(text: str, blanks: Iterator[Blank | None]) -> Pieces:
    """`text` with each mask replaced by the next of `blanks`."""
    first, *rest = text.split(MASK)
    pieces: Pieces = [first]
    for after in rest:
        pieces += [next(blanks, None) or MASK, after]
    return [piece for piece in pieces if piece]


def joined(pieces: Pieces) -> Pieces:
    """With text that stands side by side made one piece."""
    result: Pieces = []
    for piece in filter(None, pieces):
        if isinstance(piece, str) and result and isinstance(result[-1], str):
            result[-1] += piece
        else:
            result.append(piece)
    return result
