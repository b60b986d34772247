"""Markdown as lines. HTML stays text and links stay visible, since the trace is evidence."""

from collections.abc import Sequence
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from pygments.util import ClassNotFound

from .lines import Line, Span, blank, fit, width_of, wrap

EMPHASIS = {"strong": "bold", "em": "italic", "s": "strike", "link": "accent underline", "image": "accent"}
SYNTAX = (
    (Token.Comment, "muted italic"),
    (Token.Keyword, "assistant"),
    (Token.Operator.Word, "assistant"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Function, "accent"),
    (Token.Name.Class, "accent"),
    (Token.Name.Builtin, "key"),
    (Token.Name.Tag, "key"),
    (Token.Generic.Inserted, "ok"),
    (Token.Generic.Deleted, "error"),
)
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")


def markdown_lines(source: str, width: int) -> list[Line]:
    return _blocks(SyntaxTreeNode(_PARSER.parse(source)).children, width)


def _blocks(nodes: Sequence[SyntaxTreeNode], width: int, tight: bool = False) -> list[Line]:
    lines: list[Line] = []
    for node in nodes:
        if lines and not tight:
            lines.append(blank())
        lines += _block(node, max(width, 4))
    return lines


def _block(node: SyntaxTreeNode, width: int) -> list[Line]:
    match node.type:
        case "heading":
            return wrap(_inline(node, "accent bold"), width)
        case "fence" | "code_block":
            lines = wrap(
                highlight(node.content.removesuffix("\n"), node.info.strip().partition(" ")[0]), width, [Span(" ")]
            )
            return [Line(line.spans, ground="surface") for line in lines]
        case "bullet_list" | "ordered_list":
            lines = []
            for at, item in enumerate(node.children):
                mark = f"{int(node.attrs.get('start', 1)) + at}. " if node.type == "ordered_list" else "• "
                inner = _blocks(item.children, width - len(mark), tight=True) or [blank()]
                lines += _indented(inner, Span(mark, "accent"), Span(" " * len(mark)))
            return lines
        case "blockquote":
            return _indented(_blocks(node.children, width - 2), Span("▎ ", "muted"), Span("▎ ", "muted"))
        case "table":
            return _table(node, width)
        case "hr":
            return [Line([Span("─" * width, "border")])]
    return wrap(_inline(node, ""), width)


def _indented(lines: list[Line], first: Span, rest: Span) -> list[Line]:
    return [Line([rest if at else first, *line.spans], ground=line.ground) for at, line in enumerate(lines)]


def _inline(node: SyntaxTreeNode, style: str) -> list[Span]:
    spans = []
    for child in node.children:
        if child.type == "text":
            spans.append(Span(child.content, style))
        elif child.type == "code_inline":
            spans.append(Span(child.content, f"{style} number surface"))
        elif child.type in ("softbreak", "hardbreak"):
            spans.append(Span("\n"))
        else:
            # "2*3*4" is arithmetic, not emphasis.
            before = spans[-1].text[-1:] if spans else ""
            literal = [Span(child.markup, style)] if child.type in ("em", "strong") and before.isdigit() else []
            inner = _inline(child, style if literal else f"{style} {EMPHASIS.get(child.type, '')}")
            address = child.attrs.get("href") or child.attrs.get("src")
            shown = [Span(f" ({address})", "muted")] if address and child.markup != "autolink" else []
            spans += [*literal, *inner, *literal, *shown]
    return spans


def _table(node: SyntaxTreeNode, width: int) -> list[Line]:
    rows = [
        [_inline(cell, "bold" if cell.type == "th" else "") for cell in row.children]
        for part in node.children
        for row in part.children
    ]
    widths = [max(2, min(width, max(map(width_of, column)))) for column in zip(*rows, strict=True)]
    if 7 * len(widths) - 3 > width:  # too many columns to stand side by side
        return [
            line for row in rows for line in wrap([s for cell in row for s in (*cell, Span(" │ ", "border"))], width)
        ]
    while sum(widths) + 3 * (len(widths) - 1) > width:
        widths[widths.index(max(widths))] -= 1
    lines = []
    for row in rows:
        cells = [wrap(cell, room) for cell, room in zip(row, widths, strict=True)]
        for depth in range(max(map(len, cells))):
            texts = (
                fit(cell[depth].spans if depth < len(cell) else (), room)
                for cell, room in zip(cells, widths, strict=True)
            )
            lines.append(Line([span for text in texts for span in (*text, Span(" │ ", "border"))][:-1]))
        if row is rows[0]:
            lines.append(Line([Span("─┼─".join("─" * room for room in widths), "border")]))
    return lines


def highlight(code: str, language: str) -> list[Span]:
    lexer = _lexer(language.lower())
    return [Span(text, _syntax_style(kind)) for kind, text in lexer.get_tokens(code)] if lexer else [Span(code)]


@lru_cache(32)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False, ensurenl=False) if language else None
    except ClassNotFound:
        return None


@cache
def _syntax_style(kind: tuple[str, ...]) -> str:
    return next((style for family, style in SYNTAX if kind[: len(family)] == family), "")
