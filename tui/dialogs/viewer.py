"""Something long to read: help, a value in full, a report."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, cast

from textual.widget import Widget

from ..draw.lines import Block
from ..draw.prose import plain_blocks
from ..views.view import Listing
from ..widgets.pane import Pane
from .dialog import Dialog

if TYPE_CHECKING:
    from ..app import Toolglass


def value_blocks(text: str, is_json: bool) -> list[Block]:
    return plain_blocks(text, language="json" if is_json else "")


class Viewer(Dialog[None]):
    tall = True

    def __init__(self, title: str, blocks: Sequence[Block], keys: dict[str, str] | None = None) -> None:
        """`keys` maps a key to the command that it runs."""
        super().__init__(title, {key: command[1:] for key, command in (keys or {}).items()})
        self.listing = Listing(self.scene, blocks)
        self.pane = Pane(self.listing)

    def body(self) -> Iterable[Widget]:
        return [self.pane]

    def pressed(self, key: str) -> None:
        if key in self.keys:
            cast("Toolglass", self.app).command(f"/{self.keys[key]}")
