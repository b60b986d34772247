"""JSON values as compact Python source. JSON's string escapes are all Python's too, so text stays text."""

from ...base.jsontext import dumps

WIDTH = 118
LONG_LINE = 140
STEP = 4


class Code(str):
    """Source text of our own, which `literal` leaves as it is."""


def call(function: str, /, *arguments: object, **keywords: object) -> Code:
    given = [*map(_one_line, arguments), *(f"{name}={_one_line(value)}" for name, value in keywords.items())]
    return Code(f"{function}({', '.join(given)})")


def literal(value: object, column: int = 0, indent: int = 0) -> str:
    """`value`, to be written from `column` on a line that is indented by `indent`."""
    line = _one_line(value)
    if not value or not isinstance(value, dict | list) or column + _cells(line) <= _room_for(value):
        return line
    items, inner = _items(value), indent + STEP
    if isinstance(value, list) or isinstance(items[0][1], dict):  # things of a kind, such as tools: one to a row
        rows = [" " * inner + label + literal(item, inner + len(label), inner) + ",\n" for label, item in items]
        return f"{line[0]}\n{''.join(rows)}{' ' * indent}{line[-1]}"

    text = " " * column + "{"
    for at, (label, item) in enumerate(items):
        used = _cells(text.rpartition("\n")[2])
        wraps = at == 1 and isinstance(item, dict)  # as in {"type": "object", "properties": {
        if at == 0 or wraps or used + _cells(f", {label}{_one_line(item)}") <= WIDTH:
            before = f", {label}" if at else label
            text += before + literal(item, used + len(before), indent)
        else:
            text += ",\n" + " " * inner + label + literal(item, inner + len(label), inner)
    return text[column:] + "}"


def _room_for(value: dict[str, object] | list[object]) -> int:
    """One argument's schema reads best on one line, even a long one."""
    is_innermost = isinstance(value, dict) and not any(isinstance(item, dict | Code) for item in value.values())
    return LONG_LINE if is_innermost else WIDTH


def _items(value: dict[str, object] | list[object]) -> list[tuple[str, object]]:
    """Each member, with what is written before it."""
    if isinstance(value, dict):
        return [(f"{_one_line(key)}: ", item) for key, item in value.items()]
    return [("", item) for item in value]


def _one_line(value: object) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Code) else dumps(value)
    if not isinstance(value, dict | list):
        return repr(value)
    members = ", ".join(label + _one_line(item) for label, item in _items(value))
    return f"{{{members}}}" if isinstance(value, dict) else f"[{members}]"


def _cells(text: str) -> int:
    """Near enough: GBK spends two bytes on a Chinese character, which takes two cells."""
    return len(text.encode("gbk", "replace"))
