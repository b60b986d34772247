"""One request as a shell command that sends the same bytes."""

import shlex
from itertools import groupby

from ...base.errors import InputError
from ...base.jsontext import as_str
from ...base.text import printable
from ..config.config import Config
from ..conversation.entries import Exchange
from ..conversation.patches import bytes_of, text_of
from ..conversation.tree import Conversation
from .destination import destination


def curl_command(conversation: Conversation, config: Config, number: int | None) -> str:
    exchange = _chosen(conversation, number)
    protocol, tools = exchange.protocol, exchange.protocol.read_offer(exchange.fields).definitions
    strict = any(tool.get("strict") is True for tool in tools)
    to = destination(config, exchange.record.vendor, as_str(exchange.fields.get("model")), protocol.name, strict)
    if to.url:
        url = shlex.quote(protocol.url(to.url))
    else:
        url = f'"${{LLM_BASE_URL%{"/v1" if to.strict_path else "/"}}}{to.strict_path}{protocol.path}"'
    headers = {"content-type": "application/json"} | protocol.headers(to.variable and f"${to.variable}")
    # No quote or bracket in these: an interactive zsh does not take them for comments.
    advice = "Set LLM_BASE_URL and LLM_API_KEY, and put a model of that server in the body."
    comments = f"# {to.stand_in}\n# {advice}\n" if to.stand_in else ""
    # The body goes through a pipe, since an argument is limited in size and printf is built into the shell.
    return comments + " \\\n  ".join(
        [
            f"printf %s {_quoted(text_of(exchange.content))}",
            f"| curl --silent --show-error --no-buffer --globoff --url {url}",
            *(f'--header "{name}: {value}"' for name, value in headers.items()),
            "--data-binary @-",
        ]
    )


def _chosen(conversation: Conversation, number: int | None) -> Exchange:
    every = conversation.exchanges
    if number is None:
        if last := next((s.item for s in reversed(conversation.story) if isinstance(s.item, Exchange)), None):
            return last
        raise InputError("export.nothing-sent")
    if not 1 <= number <= len(every):
        raise InputError("export.no-request", number=number, count=len(every))
    return every[number - 1]


def _quoted(text: str) -> str:
    """Shell words that add up to `text`. Characters that could steer a terminal are spelled in octal."""
    unsafe = {character for character in set(text) if printable(character) != character}
    runs = ((odd, "".join(run)) for odd, run in groupby(text, unsafe.__contains__))
    return " ".join(
        "\"$(printf '" + "".join(f"\\{byte:03o}" for byte in bytes_of(run)) + "')\"" if odd else shlex.quote(run)
        for odd, run in runs
    )
