"""A call's arguments in a few lines, for someone who must approve it. No argument may crowd out another."""

from collections.abc import Iterator

from rich.cells import cell_len, chop_cells

from ...base.catalogue import tr
from ...base.jsontext import Json, dumps, parse_object
from .lines import Line, Span, clean, width_of

INDENT = "    "
GAP = "   "
NAME_STYLE = "bold"
LONGEST_NAME = 28
SHORTEST_VALUE = 8
GLANCE = 60
"""A list or an object that is longer than this is taken apart, since any of its members may be the one that matters."""
MOST_ITEMS = 10

Argument = tuple[str, str]


def argument_lines(text: str, width: int, rows: int) -> list[Line]:
    """At most `rows` lines: each argument on lines of its own if there is room, and otherwise several to a line."""
    arguments = parse_object(text)
    if arguments is None:
        return _stacked([("", text)], width, rows)
    whole = [(name, dumps(value)) for name, value in arguments.items()]
    for shown in (list(_taken_apart(arguments)), whole):
        if len(shown) <= rows:
            return _stacked(shown, width, rows)
        for cells in [*range(width // 2, SHORTEST_VALUE, -2), SHORTEST_VALUE]:
            if len(lines := _packed(shown, width, rows, cells)) <= rows:
                return lines
    lines = _packed(whole, width, rows, SHORTEST_VALUE)[: rows - 1]
    hidden = len(whole) - sum(span.style == NAME_STYLE for line in lines for span in line.spans)
    return [*lines, Line([Span(INDENT), Span(tr("pause.more-arguments", count=hidden), "warning bold", "/args")])]


def _taken_apart(members: Json, path: str = "") -> Iterator[Argument]:
    for name, value in members.items():
        text = dumps(value)
        if len(text) > GLANCE and isinstance(value, dict):
            yield from _taken_apart(value, f"{path}{name}.")
        elif len(text) > GLANCE and isinstance(value, list) and len(value) <= MOST_ITEMS:
            yield from _taken_apart({f"{name}[{at}]": item for at, item in enumerate(value)}, path)
        else:
            yield path + name, text


def _label(name: str) -> list[Span]:
    return [Span(f"{_shortened(name, LONGEST_NAME)}: " if name else "", NAME_STYLE)]


def _room(name: str, width: int) -> int:
    return max(SHORTEST_VALUE, width - len(INDENT) - width_of(_label(name)))


def _stacked(arguments: list[Argument], width: int, rows: int) -> list[Line]:
    """Each argument on its own line, and the long ones on more while `rows` lasts."""
    needs_more = [cell_len(value[: width * 2]) > _room(name, width) for name, value in arguments]
    each = 1 + min(2, (rows - len(arguments)) // max(1, sum(needs_more)))
    lines = []
    for name, value in arguments:
        room, label = _room(name, width), _label(name)
        cells = room * each - (each - 1)  # a wide character that does not fit at the end of a line leaves a cell empty
        size = tr("pause.full-length", count=len(value))
        shows_size = len(value) > cells and room >= 2 * cell_len(size)  # an ellipsis is easy to miss in a paragraph
        for piece in chop_cells(_shortened(value, cells - cell_len(size) if shows_size else cells), room):
            lines.append(Line([Span(INDENT), *label, Span(piece, "arguments")]))
            label = [Span(" " * width_of(label))]
        if shows_size:
            lines[-1].spans.append(Span(size, "muted italic", "/args"))
    return lines


def _packed(arguments: list[Argument], width: int, rows: int, cells: int) -> list[Line]:
    """It gives up one line past `rows`."""
    lines: list[Line] = []
    for name, value in arguments:
        if len(lines) > rows:
            break
        spans = [*_label(name), Span(_shortened(value, min(cells, _room(name, width))), "arguments")]
        if lines and lines[-1].width + len(GAP) + width_of(spans) <= width:
            lines[-1].spans += [Span(GAP), *spans]
        else:
            lines.append(Line([Span(INDENT), *spans]))
    return lines


def _shortened(text: str, cells: int) -> str:
    """The middle goes, because the end of an address or a path says as much as its start."""
    text = text if len(text) <= cells * 4 else f"{text[: cells * 2]}…{text[-cells * 2 :]}"
    text = clean(text).replace("\n", " ")
    if cell_len(text) <= cells:
        return text
    head = chop_cells(text, cells // 2)[0]
    tail = chop_cells(text[::-1], cells - 1 - cell_len(head))[0][::-1]
    return f"{head}…{tail}"
