"""Containers that their children cover. Textual would draw their backgrounds for every frame all the same."""

from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget


class Covered(Widget):
    def render_lines(self, crop: Region) -> list[Strip]:
        return [Strip.blank(crop.width)] * crop.height


class CoveredScreen(Screen[None], Covered):
    pass
