"""A text box in which Enter submits, and nothing pasted can submit or steer the terminal."""

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import TextArea

from ...base.text import printable
from .contained import Contained

NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")
# Textual runs a binding after later letters have been typed, so on a busy machine Backspace erases the wrong one.
EDITING = {
    key: binding.action
    for binding in Binding.make_bindings(TextArea.BINDINGS)
    if binding.action.startswith(("delete", "cursor"))
    for key in binding.key.split(",")
}


class Field(Contained, TextArea):
    class Submitted(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, text: str = "", placeholder: str = "", editor: bool = False, id: str | None = None) -> None:
        """In an `editor`, Enter adds a line."""
        super().__init__(printable(text), highlight_cursor_line=False, id=id, classes="editor" if editor else None)
        self.cursor_blink = False  # an idle app should not repaint
        self._editor = editor
        self._restyled = True
        self.hint(placeholder)
        if not editor or "\n" not in text:
            self.move_cursor(self.document.end)

    def notify_style_update(self) -> None:
        self._restyled = True
        super().notify_style_update()

    def render_lines(self, crop: Region) -> list[Strip]:
        """TextArea works out its colours anew for every frame of the screen. Once after each change is enough."""
        if self._restyled:
            self._restyled = False
            return super().render_lines(crop)
        return ScrollView.render_lines(self, crop)

    def hint(self, text: str) -> None:
        if str(self.placeholder) != (text := printable(text)):
            self.placeholder = Content(text)  # a str would be parsed as markup

    def fill(self, text: str) -> None:
        self.replace(printable(text), (0, 0), self.document.end)
        self.move_cursor(self.document.end)

    async def on_key(self, event: events.Key) -> None:
        key, (row, column) = event.key, self.cursor_location
        if self.takes(key):
            pass
        elif key in EDITING:
            await self.run_action(EDITING[key])
        elif key == "enter" and not self._editor and self.document[row][:column].endswith("\\"):
            self.replace("\n", (row, column - 1), (row, column))
        elif key == "enter" and not self._editor:
            self.submit()
        elif key in NEW_LINE_KEYS:
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        else:
            return
        event.stop()
        event.prevent_default()

    def takes(self, key: str) -> bool:
        """For subclasses: act on a key, and say so."""
        return False

    def submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def on_paste(self, event: events.Paste) -> None:
        event.text = printable(event.text.replace("\r\n", "\n").replace("\r", "\n"))
