"""From the text of a response to a reply, whether it is an event stream, one JSON document or an error page."""

import html
import re
from collections.abc import AsyncIterator
from contextlib import suppress

from ...base import limits
from ...base.catalogue import Words, phrase
from ...base.jsontext import Json, as_dict, dicts_in, loads, parse_object
from .reply import Reply, ReplyBuilder, error_object, error_words


class VendorError(Exception):
    """The exchange failed without an answer from the vendor, or with one that cannot be used."""

    def __init__(self, words: Words) -> None:
        super().__init__(words)
        self.words = words


class Dropped(VendorError):
    """The server closed the connection without a word, as happens to one that was kept alive. Worth another attempt."""


def describe_failure(status: int, text: str) -> Words:
    """The vendor's own words from an error body."""
    if 300 <= status < 400:
        return phrase("reply.redirect")
    if text.lstrip().startswith("<"):
        title = re.search(r"<(?:title|h1)[^>]{0,200}>([^<]{1,200})", text[:20_000], re.IGNORECASE)
        named = f' ("{" ".join(html.unescape(title[1]).split())}")' if title else ""
        return phrase("reply.web-page", title=named)
    try:
        words = error_words(loads(text.strip().removeprefix("data:")))
    except ValueError:
        words = text.strip()
    return words[:2000] or phrase("reply.empty")


def read_failure(status: int, text: str, reply: Reply) -> None:
    """Take a response whose status is not a success."""
    reply.error = describe_failure(status, text)
    with suppress(ValueError):
        reply.error_details = error_object(loads(text.strip().removeprefix("data:")))


async def read_reply(chunks: AsyncIterator[str], builder: ReplyBuilder) -> None:
    """Feed a 200 response to `builder`. Its first character tells its form: servers mislabel the content type."""
    opening = ""
    async for chunk in chunks:
        if opening := (opening + chunk).lstrip("\ufeff \t\r\n"):
            break
    if opening[:1] in ("{", "[", "<", ""):
        _read_document(opening + "".join([chunk async for chunk in chunks]), builder)
    else:
        await _read_events(opening, chunks, builder)


def _read_document(text: str, builder: ReplyBuilder) -> None:
    if (document := parse_object(text)) is not None:
        if not _failed(document, builder):
            builder.whole(document)
    else:
        for line in text.split("\n"):
            if (event := parse_object(line)) is not None and not _failed(event, builder):
                builder.repaired(phrase("repair.json-lines"))
                builder.event(event)
    if not (builder.ended or builder.reply.finish or builder.reply.error or builder.messages()):
        builder.reply.error = describe_failure(200, text)


async def _read_events(opening: str, chunks: AsyncIterator[str], builder: ReplyBuilder) -> None:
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
                may_fail = "error" in event.data or event.event == "error"  # quicker than looking through each event
                if not (may_fail and _failed(data, builder, event.event)):
                    builder.event(data if "type" in data else data | {"type": event.event})
            elif event.event == "error":
                builder.reply.error = describe_failure(200, event.data)
            elif event.event != "ping":
                damaged |= not _read_odd_event(event.data, builder)
            if builder.reply.error:
                return
    except httpx2.SSEError:
        raise VendorError(phrase("reply.event-limit", mb=limits.EVENT_BYTES // limits.MB)) from None
    if not seen:
        builder.reply.error = phrase("reply.no-events", said=describe_failure(200, opening[:200]))
    elif damaged and (builder.ended or builder.reply.finish):
        # The lost event may have held part of the arguments, and the rest could still parse.
        builder.reply.error = phrase("reply.damaged-event")


def _read_odd_event(text: str, builder: ReplyBuilder) -> bool:
    """Take an event that is not one JSON object; False if part of the reply was lost with it."""
    for line in map(str.strip, text.split("\n")):
        if line == "[DONE]":
            builder.ended = True
        elif (data := parse_object(line)) is not None:
            builder.repaired(phrase("repair.no-blank-lines"))
            if not _failed(data, builder):
                builder.event(data)
        elif line.startswith("{") or line.endswith("}"):
            return False
        elif line:
            builder.repaired(phrase("repair.not-json"))
    return True


def _failed(data: Json, builder: ReplyBuilder, event: str = "") -> bool:
    """Vendors also report errors under status 200."""
    if data.get("error") or "error" in (event, data.get("type"), data.get("object")):
        builder.failed(data)
        builder.stopped(data.get("status") if data.get("object") == "response" else None)
    for choice in dicts_in(data.get("choices")):
        if as_dict(choice.get("error")):  # OpenRouter
            builder.failed(choice["error"])
    return builder.reply.error is not None
