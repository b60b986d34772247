"""A beat as a picture: its slide, in the view that the speaker had on it."""

from importlib import import_module

from ...base.redaction import home_spellings
from ...core.conversation.records import ViewChanged
from ...core.protocols import PROTOCOLS
from ...themes import Theme
from ..draw.lines import Line, blank, concealed, fit
from ..draw.palette import Palette
from ..draw.svg import svg_of
from ..views.feed import RecordedFeed
from ..views.view import Scene, View
from .slide import CAPTION_ROWS, Slide, banner_line, caption_lines, question_lines, slide_lines

COLUMNS, ROWS = 84, 23
"""With its margin, the picture is 16:9."""
DRAWN_VIEWS = ("messages", "wire", "timeline", "tools", "compare", "diagram", "prompt")
RAW_VIEWS = ("wire", "prompt")
"""They show bytes, from which a cut turn cannot be taken out."""


def picture(slide: Slide, theme: Theme) -> str:
    palette = Palette(theme)
    before, concealed[:] = list(concealed), home_spellings()  # for Wire, which shows chunks as they came
    try:
        rows = [palette.segments(fit(line.spans, COLUMNS), line.ground) for line in _lines(slide)]
    finally:
        concealed[:] = before
    return svg_of(rows, COLUMNS, theme.colours["background"], slide.caption)


def _lines(slide: Slide) -> list[Line]:
    shown = slide.beat.view if slide.beat else ViewChanged()
    beat, items = slide.beat, slide.conversation.items
    quotes_cut_turn = beat and beat.view_name in RAW_VIEWS and not beat.withheld.isdisjoint(items)
    if quotes_cut_turn or shown.shows_same(ViewChanged()) or shown.view not in DRAWN_VIEWS:
        return slide_lines(slide, COLUMNS, ROWS)
    scene = Scene(RecordedFeed(slide.conversation, {}))
    scene.spotlight = set()  # as on the stage: it is for an audience
    if shown.compare in PROTOCOLS:
        scene.compare_with = shown.compare
    name = "chat" if shown.zoom == "chat" else shown.view
    view: View = getattr(import_module(f"..views.{name}", __package__), f"{name.title()}View")(scene)
    head = [banner_line(slide, COLUMNS), *question_lines(slide, COLUMNS), *view.header(COLUMNS)]
    foot = caption_lines(slide, COLUMNS, CAPTION_ROWS)
    room = ROWS - len(head) - len(foot)
    body = [line for _, line in view.rows(COLUMNS, room)]
    return [*head, *body, *(blank() for _ in range(room - len(body))), *foot]
