"""From the text of a response to a reply, whether it is an event stream, one JSON document or an error page."""

import html
import re
from collections.abc import AsyncIterator

from ...base import limits
from ...base.jsontext import Json, as_dict, dicts_in, loads, parse_object
from .protocol import Fold, error_words


class VendorError(Exception):
    """The exchange failed without an answer from the vendor, or with one that cannot be used."""


class Dropped(VendorError):
    """The server closed the connection without a word, as happens to one that was kept alive. Worth another attempt."""


def describe_failure(status: int, text: str) -> str:
    """The vendor's own words from an error body."""
    if 300 <= status < 400:
        return (
            "The server redirects to another address, and the key is not sent there. Use that address as the base URL."
        )
    if text.lstrip().startswith("<"):
        title = re.search(r"<(?:title|h1)[^>]{0,200}>([^<]{1,200})", text[:20_000], re.IGNORECASE)
        named = f' ("{" ".join(html.unescape(title[1]).split())}")' if title else ""
        return f"The server sent a web page{named}, not an API reply. Check the base URL, and any proxy or Wi-Fi login."
    try:
        words = error_words(loads(text.strip().removeprefix("data:")))
    except ValueError:
        words = text.strip()
    return words[:2000] or "The server sent an empty reply."


async def read_reply(chunks: AsyncIterator[str], fold: Fold) -> None:
    """Feed a 200 response to `fold`. Its first character tells its form: servers mislabel the content type."""
    opening = ""
    async for chunk in chunks:
        if opening := (opening + chunk).lstrip("\ufeff \t\r\n"):
            break
    if opening[:1] in ("{", "[", "<", ""):
        _read_document(opening + "".join([chunk async for chunk in chunks]), fold)
    else:
        await _read_events(opening, chunks, fold)


def _read_document(text: str, fold: Fold) -> None:
    if (document := parse_object(text)) is not None:
        if not _failed(document, fold):
            fold.whole(document)
    else:
        for line in text.split("\n"):
            if (event := parse_object(line)) is not None and not _failed(event, fold):
                fold.repaired("the events came as JSON lines, without SSE framing")
                fold.event(event)
    if not (fold.ended or fold.reply.finish or fold.reply.error or fold.messages()):
        fold.reply.error = describe_failure(200, text)


async def _read_events(opening: str, chunks: AsyncIterator[str], fold: Fold) -> None:
    import httpx2

    async def content() -> AsyncIterator[bytes]:
        yield opening.encode()
        async for chunk in chunks:
            yield chunk.encode()
        yield b"\n\n"  # some servers close without the last event's blank line

    headers, request = {"content-type": "text/event-stream"}, httpx2.Request("POST", "/")
    response = httpx2.Response(200, headers=headers, content=content(), request=request)
    seen = damaged = False
    try:
        async for event in httpx2.EventSource(response, limits.EVENT_BYTES):
            seen = True
            if (data := parse_object(event.data)) is not None:
                if not _failed(data, fold, event.event):
                    fold.event(data if "type" in data else data | {"type": event.event})
            elif event.event == "error":
                fold.reply.error = describe_failure(200, event.data)
            elif event.event != "ping":
                damaged |= not _read_odd_event(event.data, fold)
            if fold.reply.error:
                return
    except httpx2.SSEError:
        raise VendorError(f"One event passed the limit of {limits.EVENT_BYTES // limits.MB} MB.") from None
    if not seen:
        fold.reply.error = f"The reply holds no events: {describe_failure(200, opening)[:200]}"
    elif damaged and (fold.ended or fold.reply.finish):
        # The lost event may have held part of the arguments, and the rest could still parse.
        fold.reply.error = "An event in the stream is not valid JSON, so the reply cannot be trusted."


def _read_odd_event(text: str, fold: Fold) -> bool:
    """Take an event that is not one JSON object; False if part of the reply was lost with it."""
    for line in map(str.strip, text.split("\n")):
        if line == "[DONE]":
            fold.ended = True
        elif (data := parse_object(line)) is not None:
            fold.repaired("events came without blank lines between them")
            if not _failed(data, fold):
                fold.event(data)
        elif line.startswith("{") or line.endswith("}"):
            return False
        elif line:
            fold.repaired("an event that is not JSON was passed over")
    return True


def _failed(data: Json, fold: Fold, event: str = "") -> bool:
    """Vendors also report errors under status 200."""
    if data.get("error") or "error" in (event, data.get("type"), data.get("object")):
        fold.reply.error = error_words(data)[:2000]
    for choice in dicts_in(data.get("choices")):
        if as_dict(choice.get("error")):  # OpenRouter
            fold.reply.error = error_words(choice["error"])[:2000]
    return fold.reply.error is not None
