"""A conversation in forms that can leave toolglass. None holds a key, or a character that can steer a terminal."""

from typing import TYPE_CHECKING

from ...base.errors import InputError
from ...base.jsontext import dumps
from ..conversation.records import ChunkReceived
from ..conversation.summaries import printable
from ..conversation.tree import Conversation

if TYPE_CHECKING:
    from ..config.config import Config

FORMATS = {"messages": ".json", "curl": ".sh", "python": ".py", "markdown": ".md", "html": ".html"}
"""Each format, and the ending of its files."""


def export(conversation: Conversation, format: str, config: "Config", request: int | None = None) -> str:
    """The branch on screen, as the text of a file. `request` numbers the exchange for curl; by default the last."""
    if format not in FORMATS:
        raise InputError(f"There is no format named {format}. Choose one of: {', '.join(FORMATS)}.")
    if request is not None and format != "curl":
        raise InputError("A request number goes with the curl format only. Leave it out, or choose curl.")
    if not conversation.path:
        raise InputError("There is nothing to export yet. Send a message first.")
    # Keys go first: once quoted or escaped, they could no longer be recognised.
    records = (record for record in conversation.records if not isinstance(record, ChunkReceived))
    clean = Conversation(type(record)(**config.secrets.hide_in(vars(record))) for record in records)
    match format:
        case "curl":
            from .curl import curl_command

            text = curl_command(clean, config, request)
        case "python":
            from .script import python_script

            text = python_script(clean, config)
        case "markdown":
            from .markdown import transcript

            text = transcript(clean)
        case "html":
            from .page import html_page

            text = html_page(clean)
        case _:
            text = dumps(clean.messages, indent=2)
    return printable(config.secrets.hide(text.rstrip("\n"))) + "\n"
