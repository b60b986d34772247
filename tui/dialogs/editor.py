"""One piece of text, checked while it is typed."""

from collections.abc import Callable, Iterable

from rich.cells import cell_len
from textual.widget import Widget

from ...base.catalogue import tr
from ...base.errors import InputError
from ..widgets.field import NEW_LINE_KEYS, Field
from ..widgets.surface import Bar
from .dialog import USUAL, WIDEST, Dialog

MOST_CHARS = 200_000
INDENT = "    "


def _indent_of(line: str) -> str:
    return line.removesuffix(line.lstrip())


def next_indent(before: str) -> str:
    """For the line after this Python: as deep, but deeper after a colon and shallower after a return."""
    indent, words = _indent_of(before), before.partition("#")[0].split()
    if words and words[-1].endswith(":"):
        return indent + INDENT
    return indent.removesuffix(INDENT) if words[:1] == ["return"] else indent


class CodeField(Field):
    def takes(self, key: str) -> bool:
        if key not in ("enter", *NEW_LINE_KEYS):
            return False
        row, column = min(self.selection)
        self.replace("\n" + next_indent(self.document[row][:column]), *self.selection, maintain_selection_offset=False)
        return True

    def go_to(self, text: str) -> None:
        """To the line that holds this. Otherwise to the end, where a script does its work."""
        lines = enumerate(self.document.lines)
        found = ((row, len(_indent_of(line))) for row, line in lines if text and text in line)
        self.move_cursor(next(found, self.document.end), center=True)


class Editor(Dialog[tuple[str, str]]):
    """Returns the key that was pressed and the text."""

    def __init__(
        self,
        title: str,
        text: str,
        check: Callable[[str], list[str]] | None = None,
        keys: dict[str, str] | None = None,
        code: bool = False,
        line: str = "",
    ) -> None:
        """`check` returns warnings, which forbid nothing, or raises InputError for text that cannot be used.

        `code` opens at the line that holds `line`.
        """
        if len(text) > MOST_CHARS:
            raise InputError("editor.too-long", most=MOST_CHARS)
        super().__init__(title, keys or {"ctrl+s": tr("dialog.save")})
        self._field = CodeField(text, editor=True) if code else Field(text, editor=True)
        self._check, self._line = check, line
        if code:
            self.heading_rows = 7  # a lesson's hint gives the lines to write
        self._code = self._field.show_line_numbers = code
        self._first = self._may_lose = self._field.text
        """Esc closes at once on the first text, and on the one that the user has been asked about."""

    def body(self) -> Iterable[Widget]:
        return [self._field]

    def body_width(self) -> int:
        return max(USUAL, *(cell_len(line[:WIDEST]) + 2 for line in self._field.text.split("\n")))

    def repaint(self) -> None:
        """The field grows with its text, but never pushes the keys off the screen."""
        super().repaint()
        taken = 2 + sum(len(bar.lines) for bar in self.query(Bar))
        self._field.styles.max_height = max(self.app.size.height - taken, 1)

    def on_mount(self) -> None:
        self._usable()
        if isinstance(self._field, CodeField):
            self.call_after_refresh(self._field.go_to, self._line)

    def on_text_area_changed(self) -> None:
        self._usable()

    def _usable(self) -> bool:
        usable = True
        try:
            warnings = self._check(self._field.text) if self._check else []
            self.remarks = [(f"! {warning}", "warning") for warning in warnings]
            if self._check and not warnings:
                self.remarks = [(tr("editor.parses"), "muted") if self._code else (tr("editor.valid"), "ok")]
        except InputError as error:
            self.remarks, usable = [(f"✗ {error}", "error")], False
        self.repaint()
        return usable

    def _act(self, key: str) -> None:
        """Esc is also how an input method's candidate is dropped, so one press loses nothing."""
        if key == "escape" and self._field.text not in (self._first, self._may_lose):
            self._may_lose = self._field.text
            self.remarks = [(tr("editor.unsaved"), "warning")]
            self.repaint()
        else:
            super()._act(key)

    def pressed(self, key: str) -> None:
        if self._usable():
            self.close((key, self._field.text))
