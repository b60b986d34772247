"""Something long to read: help, a value in full, a report."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from textual.app import App
from textual.widget import Widget

from ...base.jsontext import dumps
from ...base.text import counted
from ..draw.lines import Block
from ..draw.prose import plain_blocks
from ..views.view import Listing
from ..widgets.pane import Pane
from .dialog import Dialog

Actions = dict[str, tuple[str, Callable[[], object]]]
"""By key: its label, and what it does."""


class Viewer(Dialog[None]):
    shape = "tall"

    def __init__(self, title: str, blocks: Sequence[Block], actions: Actions | None = None) -> None:
        self._actions = actions or {}
        super().__init__(title, {key: label for key, (label, _) in self._actions.items()})
        self.listing = Listing(self.scene, blocks)

    def body(self) -> Iterable[Widget]:
        return [Pane(self.listing)]

    def pressed(self, key: str) -> None:
        if key in self._actions:
            self._actions[key][1]()


def as_text(value: object) -> str:
    value = value() if callable(value) else value
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else dumps(value, indent=2)


async def copy_value(app: App[Any], value: object) -> int:
    import pyperclip

    text = await asyncio.to_thread(as_text, value)
    app.copy_to_clipboard(text)  # macOS Terminal and a default tmux ignore this, hence pyperclip too
    with suppress(pyperclip.PyperclipException):
        await asyncio.to_thread(pyperclip.copy, text)
    return len(text)


async def show_value(app: App[Any], value: object, title: str = "") -> None:
    text = await asyncio.to_thread(as_text, value)
    blocks = plain_blocks(text, language="json" if text.startswith(("{", "[")) else "")
    copy = ("copy", lambda: app.run_worker(copy_value(app, text)))
    app.push_screen(Viewer(title or counted(len(text), "character"), blocks, {"c": copy}))
