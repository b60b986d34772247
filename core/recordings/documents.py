"""Reading what people bring: a recording, or requests captured in their own app."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...base import limits
from ...base.errors import InputError
from ...base.files import decode, read_utf8
from ...base.jsontext import loads
from ..conversation.tree import Conversation
from ..protocols.captured.requests import Requests, as_request, find_requests, why_no_request
from .file import is_recording, parse_conversations

_STARTS_AS_JSON = re.compile(r'\s*(\{|\[\s*[{"])')


@dataclass(frozen=True)
class RecordingFile:
    data: bytes
    conversations: list[Conversation]


Document = RecordingFile | Requests


def read_document(path: Path) -> Document:
    """There is at least one conversation or request in it."""
    data = read_utf8(path, limits.RECORDING_BYTES)
    if is_recording(data):
        return RecordingFile(data, parse_conversations(data, path))
    if len(data) > limits.FILE_BYTES:
        raise InputError("recording.too-large", path=path, mb=limits.FILE_BYTES // limits.MB)
    text = decode(data, path)
    requests = find_requests(text)
    if requests.found:
        return requests
    if error := why_no_request(requests, path):
        raise error
    # A file that holds nothing else is taken for a request on less evidence than a stretch of a log.
    try:
        document = loads(text)
    except ValueError as why:
        if "\n" in text.strip() and not _STARTS_AS_JSON.match(text):  # of a log, JSON's complaint says nothing
            raise InputError("reading.none-in-text", path=path) from None
        raise InputError("reading.no-request", path=path, why=why) from None
    if request := as_request(document):
        return Requests([request])
    raise InputError("recording.not-a-document", path=path)
