"""Long text as many small blocks, so that only what is in view is laid out and a stream redraws only its last one."""

import re
from collections.abc import Iterator

from .lines import Block, Line, Span, Target, blank, wrap

MOST_CHARS = 2500
_FENCE = re.compile(r" {0,8}(`{3,}|~{3,})([^`]*)$")
_TABLE_RULE = re.compile(r"[^\n]*\|[^\n]*\n[ |:]*-[-| :]*\n")


def slices(text: str, start: int = 0) -> Iterator[str]:
    """Lines with their newline; one longer than a block is cut, at a space where there is one."""
    while start < len(text):
        limit = start + MOST_CHARS
        end = text.find("\n", start, limit) + 1
        if not end:
            end = limit if limit >= len(text) else text.rfind(" ", start + 1, limit) + 1 or limit
        yield text[start:end]
        start = end


def plain_blocks(
    text: str, style: str = "", mark: str = "", target: Target | None = None, language: str = ""
) -> list[Block]:
    def block(piece: str) -> Block:
        def make(width: int) -> list[Line]:
            from .markdown import highlight

            text, lead = piece.removesuffix("\n"), [Span(mark, "muted")]
            return wrap(highlight(text, language) if language else [Span(text, style)], width, lead, lead, target)

        return Block(make, piece)

    blocks, start = [], 0
    while start < len(text):
        limit = start + MOST_CHARS
        end = limit if limit >= len(text) else text.rfind("\n", start, limit) + 1 or limit
        blocks.append(block(text[start:end]))
        start = end
    return blocks


class Prose:
    """Markdown that may still be growing. It is cut between its top-level blocks, and inside any that is too long."""

    def __init__(self, target: Target | None = None) -> None:
        self.target = target
        self._text = ""
        self._restart()

    def whole_text(self) -> str:
        return self._text

    def _restart(self) -> None:
        self._settled_text = ""
        self._settled: list[Block] = []
        self._carried = ""  # the fence or table head that the next piece continues
        self._gap = False

    def blocks(self, text: str) -> list[Block]:
        self._text = text
        if not text.startswith(self._settled_text):
            self._restart()
        start = at = len(self._settled_text)
        fence, after_blank = self._carried if _FENCE.match(self._carried) else "", False
        for line in slices(text, start):
            new_block = after_blank and not fence and not line[0].isspace()
            if at > start and (new_block or at - start + len(line) > MOST_CHARS):
                piece = self._carried + text[start:at]
                self._settled.append(self._block(piece))
                head = None if new_block else _TABLE_RULE.match(piece)
                self._carried, self._gap, start = (
                    fence or (head[0] if head and len(head[0]) < 500 else ""),
                    new_block,
                    at,
                )
            if (found := _FENCE.match(line)) and not fence:
                fence = f"{found[1][:20]}{found[2].strip()[:40]}\n"
            elif (
                found and not found[2].strip() and found[1][0] == fence[0] and not fence.startswith(found[1] + fence[0])
            ):
                fence = ""
            after_blank, at = not line.strip(), at + len(line)
        self._settled_text = text[:start]
        return [*self._settled, self._block(self._carried + text[start:])]

    def _block(self, source: str) -> Block:
        gap = self._gap

        def make(width: int) -> list[Line]:
            from .markdown import markdown_lines

            lines = ([blank()] if gap else []) + markdown_lines(source, width)
            for line in lines:
                line.target = self.target
            return lines

        return Block(make)
