"""Text inside Markdown. A model's emphasis, code, lists and tables are drawn. Its HTML, links and images stay text."""

import re
from textwrap import indent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from ...base.text import printable

PROSE = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference", "entity"])
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=:]|(?<=\d)[.)](?= |$)|(?<=\w):(?=//)|(?<=www)\.")
_EMPHASIS = {"strong": "**", "em": "*", "s": "~~"}


def escaped(line: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(line).expandtabs(4).rstrip(" "))
    return re.sub("^ +", lambda indent: "&nbsp;" * len(indent[0]), text)


def fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def quoted_prose(text: str) -> str:
    """It is written afresh from what was parsed, so that no markup gets through but ours."""
    return _quoted(_blocks(SyntaxTreeNode(PROSE.parse(printable(text.replace("\r\n", "\n"))))))


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def _blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(map(_block, parent.children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "fence" | "code_block":
            return fenced(node.content.rstrip("\n"), "text")
        case "blockquote":
            return _quoted(_blocks(node))
        case "bullet_list" | "ordered_list":
            marks = [f"{item.info}. " if item.info else "- " for item in node.children]
            items = zip(marks, node.children, strict=True)
            return "\n".join(mark + indent(_blocks(item), " " * len(mark)).lstrip(" ") for mark, item in items)
        case "table":
            head, *body = [[_inline(cell) for cell in row.children] for part in node.children for row in part.children]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *body])
        case "heading":  # the transcript's own headings are its chapters
            return f"**{_inline(node)}**"
        case "hr":
            return "***"
    return _inline(node)


def _inline(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "  \n"
    # A bar could end a table's cell, and with it the quoting.
    if node.type == "code_inline" and "|" not in node.content and "`" not in node.content:
        return f"`{node.content}`"
    if not node.children:
        before = node.previous_sibling
        mid_line = " " if before and before.type not in ("softbreak", "hardbreak") else ""  # where ":" needs no escape
        return _MARKUP.sub(r"\\\g<0>", mid_line + node.content).removeprefix(mid_line)
    mark = _EMPHASIS.get(node.type, "")
    return mark + "".join(map(_inline, node.children)) + mark
