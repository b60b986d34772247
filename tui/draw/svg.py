"""Rows of a screen as an SVG picture that needs nothing from outside, and whose text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

CELL_WIDTH, CELL_HEIGHT, BASELINE, FONT_SIZE, MARGIN = 12, 24, 18, 20, 12
FONTS = "Menlo, 'DejaVu Sans Mono', Consolas, 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', monospace"
# A monospaced font has ASCII and box lines. Any other character may come from a font of any width, and is placed alone.
_PIECE = re.compile("([ -~\u2500-\u259f]+|.)[\u0300-\u036f\ufe0f]*(\u200d.\ufe0f?)*")
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def svg_of(rows: Sequence[Iterable[Segment]], columns: int, background: str, title: str) -> str:
    width, height = columns * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN
    size = f'width="{width}" height="{height}"'
    grounds, texts = [], []
    for number, row in enumerate(rows):
        x, y, spans = MARGIN, MARGIN + number * CELL_HEIGHT, []
        for text, style, _ in row:
            ink, ground = _colours(style or Style(), background)
            length = cell_len(text) * CELL_WIDTH
            if ground != background.lower():
                grounds.append(f'<rect x="{x}" y="{y}" width="{length}" height="{CELL_HEIGHT}" fill="{ground}"/>')
            if text.strip():
                spans.append(f'<tspan fill="{ink}"{_looks(style or Style())}>{"".join(_placed(text, x))}</tspan>')
            x += length
        if spans:
            # Chromium does not inherit xml:space.
            texts.append(f'<text y="{y + BASELINE}" xml:space="preserve">{"".join(spans)}</text>')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {size}>',
            f"<title>{_text(title)}</title>",
            f'<rect {size} fill="{background}"/>',
            f'<g shape-rendering="crispEdges">{"".join(grounds)}</g>',
            f'<g font-family="{FONTS}" font-size="{FONT_SIZE}">',
            *texts,
            "</g></svg>\n",
        ]
    )


def _colours(style: Style, background: str) -> tuple[str, str]:
    ink, ground = (c.get_truecolor().hex if c else background.lower() for c in (style.color, style.bgcolor))
    return (ground, ink) if style.reverse else (ink, ground)


def _looks(style: Style) -> str:
    looks = {
        ' font-weight="bold"': style.bold,
        ' font-style="italic"': style.italic,
        ' text-decoration="line-through"': style.strike,
        ' text-decoration="underline"': style.underline and not style.strike,
    }
    return "".join(attribute for attribute, wanted in looks.items() if wanted)


def _placed(text: str, x: int) -> Iterator[str]:
    for piece in _PIECE.finditer(text.rstrip() + (" " if text.endswith(" ") else "")):
        length = cell_len(piece[0]) * CELL_WIDTH
        stretched = f' textLength="{length}"' if len(piece[1]) > 1 else ""
        yield f'<tspan x="{x}"{stretched}>{_text(piece[0])}</tspan>'
        x += length


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text), quote=False)
