"""The two failures that users meet. Both carry a message fit to show as it is.

InputError   a file, flag or setting is wrong; the command line exits with status 2
ToolError    a tool could not do its job; the model gets {"error": message}
"""


class InputError(Exception):
    """Bad input. The message names the cause and the way out."""


class ToolError(Exception):
    """A tool failed in a way that the model may be able to correct."""
