"""Changing one literal in a text and nothing else. JSON is written as Python's literals are, so this serves both."""

import ast
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from ...base.jsontext import dumps
from ..definitions import SCHEMA_KEYS

_QUOTED = re.compile(r"""([rRuU]?)(\"\"\"|'''|"|')(.*)(?:\2)""", re.DOTALL)
_LITERAL_PARTS = (ast.Constant, ast.Dict, ast.List, ast.Tuple, ast.UnaryOp, ast.USub, ast.Load, ast.Expr, ast.keyword)


class Change(NamedTuple):
    """One difference between two definitions."""

    path: tuple[str, ...]
    old: object
    """None if the key is new."""
    new: object


class Splice(NamedTuple):
    start: int
    end: int
    text: str


Spelling = Callable[[object, int | None], str]
"""Writes a value, on one line or with an indent."""


class Code:
    """A text and its syntax tree."""

    def __init__(self, text: str) -> None:
        self.text = text
        with warnings.catch_warnings(action="ignore"):  # of odd escapes, which are the user's own affair
            self.tree = ast.parse(text)
        self._lines = [line.decode() for line in text.encode().splitlines(keepends=True)]  # only where Python does
        self._starts = [0, *accumulate(map(len, self._lines))]

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        def offset(line: int, utf8_column: int) -> int:
            return self._starts[line - 1] + len(self._lines[line - 1].encode()[:utf8_column].decode())

        return offset(node.lineno, node.col_offset), offset(node.end_lineno or 1, node.end_col_offset or 0)

    def source(self, node: ast.expr) -> str:
        return self.text[slice(*self.span(node))]

    def margin(self, node: ast.expr | ast.stmt) -> str:
        """The indentation of the line on which it starts."""
        return margin_of(self._lines[node.lineno - 1])

    def spliced(self, splice: Splice) -> str:
        return self.text[: splice.start] + splice.text + self.text[splice.end :]

    def only_literals_change(self, splice: Splice) -> bool:
        """Whether the tree stays as it is, but for literals within the splice."""
        try:
            after = Code(self.spliced(splice))
            new_end = splice.start + len(splice.text)
            before = self._outline(self.tree, splice.start, splice.end)
            return list(before) == list(after._outline(after.tree, splice.start, new_end))
        except (SyntaxError, ValueError, RecursionError):
            return False

    def _outline(self, node: ast.AST, start: int, end: int) -> Iterator[str]:
        if isinstance(node, ast.expr | ast.stmt | ast.keyword):
            own_start, own_end = self.span(node)
            if start <= own_start and own_end <= end:
                if not all(isinstance(part, _LITERAL_PARTS) for part in ast.walk(node)):
                    raise ValueError("code, not a literal")
                return
        yield type(node).__name__
        for name, value in ast.iter_fields(node):
            yield name
            for item in value if isinstance(value, list) else [value]:
                yield from self._outline(item, start, end) if isinstance(item, ast.AST) else [repr(item)]


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def quoting_of(source: str) -> tuple[str, str, str]:
    """A string literal's prefix, its quote, and what is between the quotes."""
    found = _QUOTED.fullmatch(source)
    return (found[1], found[2], found[3]) if found else ("", '"', "")


def escaped(text: str, quote: str) -> str:
    """`text` as it must stand between these quotes."""

    def spelled(character: str) -> str:
        layout = unicodedata.category(character) == "Zs" or (len(quote) == 3 and character in "\n\t")
        return character if layout or (character.isprintable() and character != "\\") else repr(character)[1:-1]

    body, mark = "".join(map(spelled, text)), quote[0]
    if len(quote) == 1:
        return body.replace(mark, f"\\{mark}")
    return re.sub(rf"{mark}{{3,}}|{mark}+\Z", lambda run: f"\\{mark}" * len(run[0]), body)


def string_splice(code: Code, node: ast.expr, new: str) -> Iterator[Splice]:
    """A string literal with another value, in the quotes that it has. One that was cut into lines is cut again."""
    source = code.source(node)
    if source.count("#") > (text_of(node) or "").count("#"):  # a comment between its parts would be lost
        return
    quote, pieces = quoting_of(source)[1], [new]
    if len(quote) == 1 and len(lines := source.split("\n")) > 1:
        width = max(40, *(len(line.strip()) for line in lines))
        pieces = textwrap.wrap(new, width, expand_tabs=False, replace_whitespace=False, drop_whitespace=False) or pieces
    gap = "\n" + margin_of(source.split("\n")[-1])
    yield Splice(*code.span(node), gap.join(f"{quote}{escaped(piece, quote)}{quote}" for piece in pieces))


def entries_named(code: Code, name: str) -> list[ast.Dict]:
    """The dicts that may be this tool's definition."""
    return [node for node in ast.walk(code.tree) if isinstance(node, ast.Dict) and text_of(_at(node, "name")) == name]


def locate(entry: ast.expr, path: tuple[str, ...]) -> tuple[ast.expr, tuple[str, ...]]:
    """The deepest node along the path, and what is left of the path."""
    node = entry
    for at, key in enumerate(path):
        spellings = SCHEMA_KEYS if path[: at + 1] == ("parameters",) else [key]
        if not (inner := next(filter(None, (_at(node, spelling) for spelling in spellings)), None)):
            return node, path[at:]
        node = inner
    return node, ()


def value_splice(code: Code, entry: ast.expr, path: tuple[str, ...], new: object, spell: Spelling) -> Iterator[Splice]:
    """Set a value within a dict literal, laid out as its neighbours are."""
    node, left = locate(entry, path)
    indent = 2 if node.lineno != node.end_lineno else None
    if isinstance(node, ast.Dict) and node.values and code.margin(node.values[-1]) != code.margin(node):
        indent = len(code.margin(node.values[-1]).expandtabs(4)) - len(code.margin(node).expandtabs(4))

    def laid_out(value: object, margin: str) -> str:
        text = spell(value, indent)
        if indent and "\t" in margin:
            text = re.sub(r"(?m)^ +", lambda spaces: "\t" * (len(spaces[0]) // indent), text)
        return text.replace("\n", f"\n{margin}")

    if not left:
        yield Splice(*code.span(node), laid_out(new, code.margin(node)))
    elif len(left) == 1 and isinstance(node, ast.Dict):
        if not node.values:
            yield Splice(*code.span(node), spell({left[0]: new}, None))
        elif last_key := node.keys[-1]:
            end, margin = code.span(node.values[-1])[1], code.margin(last_key)
            on_own_line = code.text[: code.span(last_key)[0]].endswith(f"\n{margin}")
            gap = f"\n{margin}" if on_own_line else " "
            yield Splice(end, end, f",{gap}{spell(left[0], None)}: {laid_out(new, margin)}")


def as_python(value: object, indent: int | None) -> str:
    words = {"true": "True", "false": "False", "null": "None"}
    return re.sub(r'"(?:[^"\\]|\\.)*"|\w+', lambda token: words.get(token[0], token[0]), dumps(value, indent))


def _at(node: ast.expr, key: str) -> ast.expr | None:
    if not isinstance(node, ast.Dict):
        return None
    return {text_of(name): value for name, value in zip(node.keys, node.values, strict=True)}.get(key)
