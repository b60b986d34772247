"""One failing handler shows an error and leaves the chat alive."""

from typing import Protocol, cast

from textual import events
from textual.message import Message
from textual.message_pump import MessagePump


class _Reporting(Protocol):
    def show_fault(self, error: Exception) -> None: ...


class Contained(MessagePump):
    """Left alone, Textual ends the app at the first exception, and the widget that raised takes no more messages."""

    async def _dispatch_message(self, message: Message) -> None:
        try:
            await super()._dispatch_message(message)
        except Exception as error:
            if isinstance(message, events.Compose):  # there is nothing to leave alive
                raise
            cast(_Reporting, self.app).show_fault(error)
