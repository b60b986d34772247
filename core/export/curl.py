"""One request as a shell command that sends the same bytes."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, repeat

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.jsontext import as_str, parse_object
from ...base.redaction import MASK
from ...base.text import printable
from ..config.config import Config
from ..conversation.entries import Exchange
from ..conversation.patches import bytes_of, text_of
from ..conversation.tree import Conversation
from ..protocols.protocol import Protocol
from .blanks import Blank, Pieces, blanks_in_body, joined, variables_in, with_blanks
from .destination import Destination, destination

OPTIONS = "--silent --show-error --no-buffer --globoff"


@dataclass(frozen=True)
class CurlRequest:
    """What a command must send, whichever shell it is written for."""

    to: Destination
    protocol: Protocol
    headers: dict[str, Pieces]
    body: Pieces

    @property
    def needed(self) -> list[str]:
        """The variables without which it must not be sent."""
        return [*self.to.blanks, *variables_in(self.body)]

    def comments(self) -> Iterator[str]:
        """No quote or bracket in these: an interactive zsh does not take them for comments."""
        if self.to.stand_in:
            yield self.to.stand_in
            yield tr("export.set-server")
        elif not self.to.url:
            yield self.to.how_to_address
        if self.needed:
            yield tr("export.set-secrets", names=self.needed)
        if MASK in self.body:
            yield tr("export.key-hidden")


def curl_request(conversation: Conversation, config: Config, number: int | None) -> CurlRequest:
    exchange = _chosen(conversation, number)
    protocol, tools = exchange.protocol, exchange.protocol.read_offer(exchange.fields).definitions
    strict = any(tool.get("strict") is True for tool in tools)
    to = destination(config, exchange.record.vendor, as_str(exchange.fields.get("model")), protocol.name, strict)
    text = config.secrets.hide(text_of(exchange.content))
    body = with_blanks(text, blanks_in_body(parse_object(text) or {}, protocol, to.prefix))
    usual = {"content-type": "application/json"} | protocol.headers(MASK if to.variable else "")
    headers = {name: with_blanks(value, repeat(Blank(to.variable))) for name, value in usual.items()}
    return CurlRequest(to, protocol, headers | to.headers, body)


def posix_command(request: CurlRequest) -> str:
    lines = [f"# {comment}" for comment in request.comments()]
    steps, url = _url(request.to, request.protocol)
    if request.needed:
        steps.insert(0, ": " + " ".join(f'"${{{variable}:?}}"' for variable in request.needed))
    lines += [f"{step} &&" for step in steps]
    body = " ".join(_quoted(piece) if isinstance(piece, str) else _word([piece]) for piece in request.body)
    # The body goes through a pipe, since an argument is limited in size and printf is built into the shell.
    command = [
        f"printf %s {body}",
        f"| curl {OPTIONS} --url {url}",
        *(f"--header {_header(name, value)}" for name, value in request.headers.items()),
        "--data-binary @-",
    ]
    return "\n".join([*lines, " \\\n  ".join(command)])


def _url(to: Destination, protocol: Protocol) -> tuple[list[str], str]:
    """The commands that work out the URL, and then the URL."""
    drop, add = to.ending
    if not to.url_variables:
        return [], _word([protocol.url(to.url.removesuffix(drop) + add), *to.query])
    given = _word([to.url, *to.query]) if to.url else ""
    for variable in reversed(to.url_variables):
        given = f"${{{variable}:-{given}}}" if given else f"${{{variable}:?}}"
    steps = [f"url={given}", r"base=${url%%\?*}", 'query=${url#"$base"}']
    steps += [f"base=${{base%{shlex.quote(end)}}}" for end in ("/", protocol.path, drop) if end]
    return [steps[0], " && ".join(steps[1:])], f'"$base"{shlex.quote(add + protocol.path)}"$query"'


def _header(name: str, value: Pieces) -> str:
    match pieces := joined([f"{name}: ", *value]):
        case [str(text), Blank(variable)] if re.fullmatch(r"[\w :-]+", text):  # as one would type it
            return f'"{text}${variable}"'
    return _word(pieces)


def _word(pieces: Pieces) -> str:
    return "".join(f'"${p.variable}"' if isinstance(p, Blank) else shlex.quote(p) for p in pieces if p)


def _chosen(conversation: Conversation, number: int | None) -> Exchange:
    if number is None:
        if last := next((s.item for s in reversed(conversation.story) if isinstance(s.item, Exchange)), None):
            return last
        raise InputError("export.nothing-sent")
    return conversation.exchange_numbered(number)


def _quoted(text: str) -> str:
    """Shell words that add up to `text`. Characters that could steer a terminal are spelled in octal."""
    unsafe = {character for character in set(text) if printable(character) != character}
    runs = ((odd, "".join(run)) for odd, run in groupby(text, unsafe.__contains__))
    return " ".join(
        "\"$(printf '" + "".join(f"\\{byte:03o}" for byte in bytes_of(run)) + "')\"" if odd else shlex.quote(run)
        for odd, run in runs
    )
