"""The input line: history on the arrow keys, and completion of slash commands."""

from collections.abc import Callable

from textual.message import Message

from ..draw.lines import Line, Span, fit
from .field import Field

SHOWN = 7
Completion = tuple[str, str]
"""The text that it fills in, and what that does."""


class Prompt(Field):
    class Paged(Message):
        def __init__(self, direction: int) -> None:
            super().__init__()
            self.direction = direction

    class MenuChanged(Message):
        pass

    def __init__(self, complete: Callable[[str], list[Completion]], shortcut: Callable[[str], bool]) -> None:
        """`shortcut` is offered each key first."""
        super().__init__(id="prompt")
        self._shortcut = shortcut
        self._complete = complete
        self.sent: list[str] = []
        self.offer = ""
        """What Tab fills in when the line is empty."""
        self._recalled = 0
        self._draft = ""
        self._menu: list[Completion] = []
        self._choice: int | None = None

    def set_history(self, prompts: list[str]) -> None:
        self.sent, self._recalled = prompts, 0

    def on_text_area_changed(self) -> None:
        self._update_menu()

    def _update_menu(self) -> None:
        text = self.text
        browsing = self._recalled and text == self.sent[-self._recalled]
        menu = self._complete(text) if text.startswith("/") and "\n" not in text and not browsing else []
        if menu != self._menu:
            self._menu, self._choice = menu, None
            self.post_message(self.MenuChanged())

    def menu_lines(self, width: int) -> list[Line]:
        start = max(0, (self._choice or 0) - SHOWN + 1)
        column = min(max((len(text) for text, _ in self._menu), default=0) + 2, width // 2)
        return [
            Line(
                [
                    Span("▸ " if at == self._choice else "  ", "accent"),
                    *fit([Span(text, "accent", f"/type {text}")], column),
                    Span(meaning, "muted"),
                ],
                ground="selection" if at == self._choice else "surface",
            )
            for at, (text, meaning) in list(enumerate(self._menu))[start : start + SHOWN]
        ]

    def takes(self, key: str) -> bool:
        if self._shortcut(key):
            return True
        if key not in ("tab", "up", "down", "pageup", "pagedown"):
            return False
        self._update_menu()
        if key == "tab" and (self._menu or (self.offer and not self.text)):
            self.fill(self._menu[self._choice or 0][0] + " " if self._menu else self.offer)
        elif key in ("up", "down") and self._menu:
            step = 1 if key == "down" else -1
            self._choice = (min(step, 0) if self._choice is None else self._choice + step) % len(self._menu)
            self.post_message(self.MenuChanged())
        elif key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        elif key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(-1)
        elif key in ("pageup", "pagedown"):
            self.post_message(self.Paged(1 if key == "pagedown" else -1))
        else:
            return False
        return True

    def _recall(self, step: int) -> None:
        if 0 <= self._recalled + step <= len(self.sent):
            self._draft = self._draft if self._recalled else self.text
            self._recalled += step
            self.fill(self.sent[-self._recalled] if self._recalled else self._draft)

    def submit(self) -> None:
        text = self.text if self._choice is None else self._menu[self._choice][0]
        if text.strip() and self.sent[-1:] != [text]:
            self.sent.append(text)
        self._recalled = 0
        self.clear()
        self.post_message(self.Submitted(text))
