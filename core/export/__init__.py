"""A conversation in forms that can leave toolglass. None holds a key, or a character that can steer a terminal."""

from ...base.errors import InputError
from ...base.jsontext import dumps
from ...base.text import printable
from ..config.config import Config
from ..conversation.records import ChunkReceived
from ..conversation.tree import Conversation
from ..recordings.talk import Talk
from .handout import handout

FORMATS = {
    "messages": ".json",
    "curl": ".sh",
    "powershell": ".ps1",
    "python": ".py",
    "markdown": ".md",
    "html": ".html",
}
"""Each format that is made here, and the ending of its files."""
PICTURE = "svg"
"""One beat as the screen draws it, so `tui/slides/picture.py` makes it."""
ENDINGS = FORMATS | {PICTURE: ".svg"}
ONE_REQUEST = ("curl", "powershell")
WHOLE_TALK = ("markdown", "html")


def export(
    conversation: Conversation, format: str, config: Config, request: int | None = None, talk: Talk | None = None
) -> str:
    """The text of a file, worded in the screen's language.

    `request` numbers the exchange for ONE_REQUEST; by default the last. `talk` is the one that the conversation is a
    part of, for WHOLE_TALK. The other formats hold the branch on screen.
    """
    if format not in FORMATS:
        raise InputError("export.no-format", name=format, formats=list(ENDINGS))
    if request is not None and format not in ONE_REQUEST:
        raise InputError("export.request-needs-curl")
    if format in WHOLE_TALK:
        text = _document(handout(talk or Talk([conversation]), config), format)
    elif not conversation.path:
        raise InputError("export.empty")
    elif format in ONE_REQUEST:
        # This masks the whole body: another program's is stored in pieces, which masking would shift.
        text = _command(conversation, format, config, request)
    else:
        records = (record for record in conversation.records if not isinstance(record, ChunkReceived))
        text = _branch(Conversation(records, config.secrets), format, config)
    return printable(config.secrets.hide(text).rstrip("\n")) + "\n"


def _document(talk: Talk, format: str) -> str:
    if format == "markdown":
        from .markdown import transcript

        return transcript(talk)
    from .page import html_page

    return html_page(talk)


def _command(conversation: Conversation, format: str, config: Config, request: int | None) -> str:
    from .curl import curl_request, posix_command
    from .powershell import powershell_command

    spell = posix_command if format == "curl" else powershell_command
    return spell(curl_request(conversation, config, request))


def _branch(conversation: Conversation, format: str, config: Config) -> str:
    if format == "python":
        from .script import python_script

        return python_script(conversation, config)
    return dumps(conversation.messages, indent=2)
