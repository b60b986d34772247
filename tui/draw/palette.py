"""From style names to colours, and from lines to the strips that Textual paints."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.theme import Theme as TextualTheme

from ...themes import GROUNDS, Theme
from .lines import Span

ATTRIBUTES = ("bold", "italic", "underline", "strike", "reverse")


class Palette:
    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self._styles: dict[tuple[str, str, bool], Style] = {}

    def strip(self, spans: Iterable[Span], width: int) -> Strip:
        return self.join([self.segments(spans)], width)

    def blank(self, width: int) -> Strip:
        return Strip.blank(width, self._style("", "background", False))

    def segments(self, spans: Iterable[Span], ground: str = "background", dimmed: bool = False) -> list[Segment]:
        """The spans must have been through `fit`, which makes their text safe."""
        return [Segment(span.text, self._style(span.style, ground, dimmed)) for span in spans if span.text]

    def join(self, runs: Iterable[list[Segment]], width: int) -> Strip:
        return Strip(Segment.simplify(segment for run in runs for segment in run), width)

    def _style(self, names: str, ground: str, dimmed: bool) -> Style:
        key = (names, ground, dimmed)
        if key not in self._styles:
            colours, pairs = self.theme.colours, self.theme.pairs
            colour, attributes = colours["text"], set()
            for name in names.split():
                if name in ATTRIBUTES:
                    attributes.add(name)
                elif name in GROUNDS:
                    ground = name
                else:
                    colour = pairs[(int(name[4:]) - 1) % len(pairs)] if name.startswith("pair") else colours[name]
            if dimmed:
                colour, attributes = colours["muted"], attributes - {"bold"}
            self._styles[key] = Style.parse(f"{' '.join(attributes)} {colour} on {colours[ground]}")
        return self._styles[key]

    def for_textual(self) -> TextualTheme:
        colours = self.theme.colours
        return TextualTheme(
            name=f"toolglass-{abs(hash(str(self.theme)))}",
            primary=colours["accent"],
            secondary=colours["muted"],
            foreground=colours["text"],
            background=colours["background"],
            surface=colours["surface"],
            dark=self.theme.dark,
        )
