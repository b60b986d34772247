"""A conversation in forms that can leave toolglass. None holds a key, or a character that can steer a terminal."""

from ...base.catalogue import in_language
from ...base.errors import InputError
from ...base.jsontext import dumps
from ...base.text import printable
from ..config.config import Config
from ..conversation.records import ChunkReceived
from ..conversation.tree import Conversation

FORMATS = {
    "messages": ".json",
    "curl": ".sh",
    "powershell": ".ps1",
    "python": ".py",
    "markdown": ".md",
    "html": ".html",
}
"""Each format, and the ending of its files."""
ONE_REQUEST = ("curl", "powershell")


def export(conversation: Conversation, format: str, config: Config, request: int | None = None) -> str:
    """The branch on screen, as the text of a file. `request` numbers the exchange for curl; by default the last."""
    if format not in FORMATS:
        raise InputError("export.no-format", name=format, formats=list(FORMATS))
    if request is not None and format not in ONE_REQUEST:
        raise InputError("export.request-needs-curl")
    if not conversation.path:
        raise InputError("export.empty")
    # A key may have been set since this was recorded. Once quoted or escaped, it could no longer be recognised.
    records = (record for record in conversation.records if not isinstance(record, ChunkReceived))
    clean = Conversation(records, config.secrets)
    if (
        format in ONE_REQUEST
    ):  # it masks the whole body: another program's is stored in pieces, which masking would shift
        clean = conversation
    with in_language("zh" if clean.settings.get("lang") == "zh" else "en"):
        return printable(config.secrets.hide(_render(clean, format, config, request)).rstrip("\n")) + "\n"


def _render(conversation: Conversation, format: str, config: Config, request: int | None) -> str:
    match format:
        case "curl":
            from .curl import curl_request, posix_command

            return posix_command(curl_request(conversation, config, request))
        case "powershell":
            from .curl import curl_request
            from .powershell import powershell_command

            return powershell_command(curl_request(conversation, config, request))
        case "python":
            from .script import python_script

            return python_script(conversation, config)
        case "markdown":
            from .markdown import transcript

            return transcript(conversation)
        case "html":
            from .page import html_page

            return html_page(conversation)
    return dumps(conversation.messages, indent=2)
