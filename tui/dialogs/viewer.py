"""Something long to read: help, a value in full, a report."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from textual.app import App
from textual.widget import Widget

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ...core.conversation.differences import held_in
from ...core.conversation.summaries import argument_values
from ..draw.lines import Block
from ..draw.prose import plain_blocks
from ..views.common import result_of
from ..views.view import Listing, Scene
from ..widgets.pane import ASK_TO_FIND, Pane
from .dialog import Dialog
from .form import Form, FormField

Actions = dict[str, tuple[str, Callable[[], object]]]
"""By key: its label, and what it does."""


class Viewer(Dialog[None]):
    shape = "tall"

    def __init__(self, title: str, blocks: Sequence[Block], actions: Actions | None = None) -> None:
        self._actions = actions or {}
        super().__init__(title, {key: label for key, (label, _) in self._actions.items()})
        self.listing = Listing(self.scene, blocks)
        self.pane = Pane(self.listing)

    def body(self) -> Iterable[Widget]:
        return [self.pane]

    def pressed(self, key: str) -> None:
        if key in (ASK_TO_FIND, "/"):
            self.app.push_screen(Form(tr("view.find"), [FormField("")], {"enter": tr("view.find")}), self._find)
        elif key in self._actions:
            self._actions[key][1]()

    def _find(self, answer: tuple[str, list[str]] | None) -> None:
        if answer:
            self.pane.find(answer[1][0].strip())
            self.repaint()


class ValueViewer(Viewer):
    """A value in full. A string that holds JSON can be read decoded, and is copied as it is."""

    def __init__(self, title: str, text: str, decoded: str | None, sought: str) -> None:
        actions: Actions = {"c": (tr("view.copy"), lambda: self.app.run_worker(copy_value(self.app, text)))}
        if decoded:
            actions["x"] = (tr("view.decoded-or-not"), self._switch)
        super().__init__(title, [], actions)
        self.keys["/"] = tr("view.find")
        self._text, self._decoded, self._sought = text, decoded, sought
        self._show(decoded or text)

    def on_mount(self) -> None:
        if self._sought:
            self.call_after_refresh(self.pane.find, self._sought)

    def _show(self, text: str) -> None:
        self._shown = text
        self.pane.view = Listing(self.scene, plain_blocks(text, language="json" if text.startswith(("{", "[")) else ""))
        self.remarks = [] if text is self._text else [(tr("view.decoded", count=len(self._text)), "muted")]

    def _switch(self) -> None:
        self._show(self._decoded if self._decoded and self._shown is self._text else self._text)
        self.repaint()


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


async def show_value(app: App[Any], value: object, title: str = "", decode: bool = True, sought: str = "") -> None:
    text = await asyncio.to_thread(as_text, value)
    held = held_in(text) if decode and isinstance(value, str) else None
    decoded = dumps(held, indent=2) if held else None
    app.push_screen(ValueViewer(title or tr("view.characters", count=len(text)), text, decoded, sought))


async def show_selection(app: App[Any], scene: Scene, sought: str = "") -> None:
    """A result opens as the result, not as the message that carries it. Bytes from the wire stay as they are."""
    selected, value = scene.selected, scene.node[1]
    if selected is None or selected.pair is None or selected.depth:
        return await show_value(app, value, decode=bool(selected and selected.message), sought=sought)
    pair, message = selected.pair, selected.message
    result = result_of(pair)
    name = f"{pair.call.name} {argument_values(pair.call.arguments)}".strip()
    if result is not None and (value is result or (message and not message.from_model)):
        return await show_value(app, result, tr("view.result-of", name=name), sought=sought)
    return await show_value(app, value, tr("view.call-of", name=name), sought=sought)
