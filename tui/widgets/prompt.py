"""The input line: history on the arrow keys, and completion of slash commands."""

from collections.abc import Callable
from typing import NamedTuple

from rich.cells import cell_len
from textual.message import Message

from ...core.config.config import Config
from ..draw.lines import Line, Span, fit
from .field import Field

CHINESE_SLASHES = ("、", "／")
"""What the slash key types while a Chinese input method is on."""
SHOWN, KEY_COLUMN = 12, 10
KEEP_AFTER = 1.0
"""Seconds. A prompt goes to the model first, and to the disk afterwards."""


class Completion(NamedTuple):
    text: str
    meaning: str
    key: str = ""
    must_choose: bool = False
    """Whether the line is no use as it stands, so that Enter completes it, as Tab does."""


class Prompt(Field):
    class Paged(Message):
        def __init__(self, direction: int) -> None:
            super().__init__()
            self.direction = direction

    class MenuChanged(Message):
        pass

    def __init__(
        self, config: Config, complete: Callable[[str], list[Completion]], shortcut: Callable[[str], bool]
    ) -> None:
        """`shortcut` is offered each key first."""
        super().__init__(id="prompt")
        self._config = config
        self._shortcut = shortcut
        self._complete = complete
        self.sent: list[str] = []
        self._unsaved: list[str] = []
        self._earlier: list[str] | None = None
        """The prompts of earlier runs, which are read on first need."""
        self.offer = ""
        """What Tab fills in when the line is empty."""
        self._recalled = 0
        self._draft = ""
        self._menu: list[Completion] = []
        self._choice: int | None = None

    def set_history(self, prompts: list[str]) -> None:
        self.sent, self._recalled = prompts, 0

    @property
    def menu_is_open(self) -> bool:
        return bool(self._menu)

    @property
    def _history(self) -> list[str]:
        if self._earlier is None:
            from ...core.config.prompt_history import earlier_prompts

            self._earlier = earlier_prompts(self._config)
        sent = set(self.sent)
        return [text for text in self._earlier if text not in sent] + self.sent

    def _keep(self) -> None:
        if self._unsaved:
            from ...core.config.prompt_history import keep_prompts

            keep_prompts(self._config, self._unsaved)
            self._unsaved = []

    def on_unmount(self) -> None:
        self._keep()

    def on_text_area_changed(self) -> None:
        self._update_menu()

    def _update_menu(self) -> None:
        if self.text.startswith(CHINESE_SLASHES):
            self.replace("/", (0, 0), (0, 1))
        text = self.text
        browsing = self._recalled and text == self._history[-self._recalled]
        menu = [] if browsing or "\n" in text else self._complete(text)
        if menu != self._menu:
            self._menu, self._choice = menu, None
            self.post_message(self.MenuChanged())

    def menu_lines(self, width: int) -> list[Line]:
        room = min(SHOWN, self.app.size.height // 2)
        start = max(0, (self._choice or 0) - room + 1)
        column = min(max((cell_len(offer.text) for offer in self._menu), default=0) + 2, width // 2)
        about = min(max((cell_len(offer.meaning) for offer in self._menu), default=0) + KEY_COLUMN, width - column - 1)
        lines = []
        for at, offer in enumerate(self._menu[start : start + room], start):
            action, key = f"/type {offer.text}", f" {offer.key}" if offer.key else ""
            spans = [
                Span("▸ " if at == self._choice else "  ", "accent"),
                *fit([Span(offer.text, "accent", action)], column - 1),
                *fit([Span(f" {offer.meaning}", "muted", action)], about - len(key)),
                Span(key, "warning"),
            ]
            lines.append(Line(spans, ground="selection" if at == self._choice else "surface"))
        return lines

    def takes(self, key: str) -> bool:
        if self._shortcut(key):
            return True
        if key not in ("tab", "enter", "up", "down", "pageup", "pagedown"):
            return False
        self._update_menu()
        if key == "enter" and self._choice is None and self._menu and self._menu[0].must_choose:
            self.fill(self._menu[0].text)
        elif key == "tab" and (self._menu or (self.offer and not self.text)):
            self.fill(self._menu[self._choice or 0].text + " " if self._menu else self.offer)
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
        if 0 <= self._recalled + step <= len(history := self._history):
            self._draft = self._draft if self._recalled else self.text
            self._recalled += step
            self.fill(history[-self._recalled] if self._recalled else self._draft)

    def submit(self) -> None:
        text = self.text if self._choice is None else self._menu[self._choice].text
        if text.strip() and self.sent[-1:] != [text]:
            self.sent.append(text)
            self._unsaved.append(text)
            self.set_timer(KEEP_AFTER, self._keep)
        self._recalled = 0
        self.clear()
        self.post_message(self.Submitted(text))
