"""The two failures that users meet.

InputError   a file, flag or setting is wrong; the command line exits with status 2
ToolError    a tool could not do its job; the model gets {"error": message}
"""

from .catalogue import Phrase


class InputError(Exception):
    """Bad input. Its words in the catalogue name the cause and the way out."""

    def __init__(self, code: str, /, **values: object) -> None:
        self.phrase = Phrase(code, values)
        super().__init__(self.phrase)


class ToolError(Exception):
    """A tool failed in a way that the model may be able to correct. The message is for the model, not the user."""


class ServiceUnreachable(ToolError):
    """The tool needs the network, and got no answer."""
