"""A string that holds JSON, as arguments and results do. It stays a string, with its quotes and every backslash.

The backslashes recede and the telling values stand out. It breaks and folds between members, if it has several.
"""

import re
from dataclasses import dataclass, field

from ...base.jsontext import dumps, loads
from ...base.text import printable
from ...core.conversation.glance import Path, Rank, headline, result_facts
from .lines import Span, fit, width_of

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],:]|\s+|[^\s"{}\[\],:]+')
GAP = Span("⋯ ", "accent", "/fold")


@dataclass
class _Piece:
    """A member, or the bracket at either end of an object or a list, with the comma after it."""

    path: Path
    spans: list[Span] = field(default_factory=list)
    bracket: bool = False


def embedded_pieces(text: str, style: str, cells: int, arguments: str | None = None) -> list[list[Span]]:
    """Runs of spans that a line may break between, in about `cells` cells. `text` must be an object or a list.

    `arguments` is given if this is a call's result.
    """
    facts = result_facts(text, arguments) if arguments is not None else []
    telling = {fact.path for fact in headline(facts) if fact.rank <= Rank.STATE} if facts else set()
    pieces = _pieces(text, style, telling)
    kept = _kept(pieces, [fact.path for fact in facts], cells)
    members = [at for at, piece in enumerate(pieces) if not piece.bracket]
    if members == [1] and 1 not in kept:  # a lone member, such as an error: its start says more than a gap
        pieces[1].spans = [*fit(pieces[1].spans, max(cells - 6, 1)), GAP]
        kept.add(1)
    runs: list[list[Span]] = []
    for at, piece in enumerate(pieces):
        if at in kept:
            runs.append(piece.spans)
        elif at - 1 in kept:
            runs.append([GAP])
    quote = Span('"', f"{style} bold")
    runs[0], runs[-1] = [quote, *runs[0]], [*runs[-1], quote]
    return runs


def _pieces(text: str, style: str, telling: set[Path]) -> list[_Piece]:
    pieces = [_Piece(())]
    path: list[str | int] = []
    expects_key = starts = False
    for token in _TOKEN.findall(text):
        if token in ("}", "]"):
            path.pop()
            pieces.append(_Piece(tuple(path), bracket=True))
            expects_key = starts = False
        elif starts and not token.isspace():
            pieces.append(_Piece(tuple(path)))
            starts = False
        piece, look = pieces[-1], "muted"
        if token in ("{", "["):
            path.append("" if token == "{" else 0)
            piece.bracket, starts, expects_key = True, True, token == "{"
        elif token == ",":
            starts, expects_key = True, isinstance(path[-1], str)
            if isinstance(path[-1], int):
                path[-1] += 1
        elif expects_key and token[0] == '"':
            path[-1], expects_key = loads(token), False
            piece.path = tuple(path)
        elif token not in (":", "}", "]") and not token.isspace():
            look = "text bold selection" if piece.path in telling else style
        piece.spans += _escaped(token, look)
    return pieces


def _escaped(token: str, style: str) -> list[Span]:
    if token[0] != '"':
        return [Span(printable(dumps(token)[1:-1]), style)]
    quote = Span('\\"', "border")
    return [quote, Span(printable(dumps(token[1:-1])[1:-1]), style), quote]


def _kept(pieces: list[_Piece], wanted: list[Path], cells: int) -> set[int]:
    """The members that fit, the `wanted` first, each with the brackets around it."""
    sizes = [width_of(piece.spans) for piece in pieces]
    if sum(sizes) <= cells:
        return set(range(len(pieces)))
    brackets: dict[Path, list[int]] = {}
    for at, piece in enumerate(pieces):
        if piece.bracket:
            brackets.setdefault(piece.path, []).append(at)
    order = {path: place for place, path in enumerate(wanted)}
    members = [at for at, piece in enumerate(pieces) if not piece.bracket]
    kept = {0, len(pieces) - 1}
    for at in sorted(members, key=lambda at: order.get(pieces[at].path, len(order))):
        path = pieces[at].path
        needed = {at, *(end for depth in range(len(path)) for end in brackets.get(path[:depth], ()))} - kept
        size = sum(sizes[one] for one in needed) + len(GAP.text)
        if size <= cells:
            kept, cells = kept | needed, cells - size
        elif sizes[at] < cells or path not in order:  # one long member must not keep out all that follow it
            break
    return kept
