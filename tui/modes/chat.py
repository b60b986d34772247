"""The ordinary chat. The other modes start from it."""

import time
from typing import TYPE_CHECKING

from textual.keys import key_to_character

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.chat.approvals import Reason
from ...core.chat.loan import Loan
from ...core.conversation.entries import Item, Note
from ...core.conversation.records import NoteKind
from ..bars import toggle_lines
from ..commands import Command, Handler
from ..draw.lines import Line
from ..views.feed import Feed
from ..widgets.prompt import CHINESE_SLASHES
from .keys import BLANK_SCREEN, PAGE_KEYS, WITHIN_A_WORD

if TYPE_CHECKING:
    from ..app import Toolglass
    from ..slides.slide import Slide


class ChatMode:
    takes_replay_keys = False

    def __init__(self, app: "Toolglass", loan: Loan | None = None) -> None:
        """`loan` holds the settings and tools of a file that was opened."""
        self.app = app
        self._loan = loan
        self._last_key_at = 0.0
        if loan:
            app.prompt.set_history([node.text for node in app.session.conversation.nodes if node.is_prompt])

    @property
    def feed(self) -> Feed:
        return self.app.session

    @property
    def can_send(self) -> bool:
        """False while only a recording is shown."""
        return True

    @property
    def offer(self) -> str:
        """What Tab types into the empty input line."""
        return ""

    @property
    def asks(self) -> bool:
        """Whether what is typed is taken as the answer to a question."""
        return False

    @property
    def hint(self) -> str:
        if self.clicker_in_use and any(map(_is_mistake, self.app.session.conversation.path)):
            return tr("slide.broken")
        return f"tab: {self.offer}" if self.offer else tr("screen.prompt-hint")

    def handler_for(self, command: Command) -> Handler:
        """Raises InputError for a command that cannot be used in this mode."""
        if not self.can_send and not command.in_replay:
            raise InputError("screen.in-replay")
        return command.handler

    def check_text(self, text: str) -> None:
        """Raises InputError if a line that is no command cannot be taken now."""
        if not self.can_send:
            raise InputError("screen.in-replay")
        self.app.session.check_can_send(text)

    def takes_request(self, text: str) -> bool:
        """If the line holds a request, ask what to do with it, and say so."""
        from ...core.protocols.captured.requests import find_requests, may_hold_request

        if not (self.can_send and may_hold_request(text)):
            return False
        requests = find_requests(text)
        if not (requests.found or requests.foreign or requests.unreadable):
            return False
        from ..commands.pasting import offer

        self.app.run_worker(offer(self.app, text, requests), group="command")
        return True

    def on_empty_enter(self) -> None:
        pause = self.app.pauses.current
        if pause and pause.reason is not Reason.APPROVE:  # a stray Enter must not run the user's code
            self.app.command("/continue")

    def start(self) -> None:
        """Called once, when the screen is up."""

    def takes(self, key: str) -> bool:
        """Act on a key before the input line does, and say so."""
        self._drop_strays(key)
        if command := self.command_for(key):
            self.app.command(command)
            return True
        return not self.app.prompt.text and self.is_stray(key_to_character(key) or "")

    def _drop_strays(self, key: str) -> None:
        """A `b` may be a clicker's or the start of a word. Only the next key can tell."""
        if not self.clicker_in_use:
            return
        prompt, before, self._last_key_at = self.app.prompt, self._last_key_at, time.monotonic()
        text, character = prompt.text, key_to_character(key) or ""
        if not text or text.strip("".join(BLANK_SCREEN)):
            return
        starts_anew = key in (*PAGE_KEYS, "enter") or character in ("/", *CHINESE_SLASHES)
        # "BBC" and "B.C." are words. "bW" and "b." are not.
        no_word = text.islower() and (character == "." or (character.isalpha() and not character.islower()))
        if starts_anew or no_word or self._last_key_at - before > WITHIN_A_WORD:
            prompt.clear()

    def command_for(self, key: str) -> str:
        """What one of a talk's keys does just now, if anything."""
        return "/continue" if key == "pagedown" and self.clicker_in_use and self.at_a_step else ""

    @property
    def clicker_in_use(self) -> bool:
        return self.app.presenting

    @property
    def at_a_step(self) -> bool:
        """Whether it waits only to be told to go on. A clicker must never approve the user's code."""
        pause = self.app.pauses.current
        return pause is not None and pause.reason is Reason.STEP

    def is_stray(self, character: str) -> bool:
        """Whether a character that would start the input line came from a clicker, and not from a typist."""
        return self.clicker_in_use and character in BLANK_SCREEN and (self.moving or not character.isalpha())

    def slide(self) -> "Slide | None":
        """None while the conversation is going on, when the slide is its latest beat."""
        return None

    def update(self) -> None:
        """Called before each paint."""

    def top_lines(self, width: int) -> list[Line]:
        app = self.app
        return app.stage.head_lines(width) if app.stage else toggle_lines(app.session.setup, width)

    def bottom_lines(self, width: int, taken: int) -> list[Line]:
        """`taken` lines of the bar are in use already."""
        stage, pauses = self.app.stage, self.app.pauses
        if stage and not (pauses.current and pauses.current.call):  # a call's pause has words of its own
            return stage.foot_lines(width) + pauses.lines(width, taken)
        return pauses.lines(width, taken)

    @property
    def unsaved(self) -> bool:
        return self.app.session.unsaved

    @property
    def moving(self) -> bool:
        return self.app.session.busy

    async def stop(self) -> None:
        await self.app.session.cancel()

    def leave(self) -> None:
        """Undo what this mode changed."""
        if self._loan:
            self._loan.give_back()


def _is_mistake(item: Item) -> bool:
    return isinstance(item, Note) and item.record.kind is NoteKind.EDIT and bool(item.record.code)
