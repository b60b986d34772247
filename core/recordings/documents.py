"""Reading what people bring: a recording, or a request captured in their own app."""

from dataclasses import dataclass
from pathlib import Path

from ...base import limits
from ...base.errors import InputError
from ...base.files import decode, parse_json, read_utf8
from ...base.jsontext import Json
from ..conversation.tree import Conversation
from ..protocols import recognise
from ..protocols.protocol import Protocol
from .file import is_recording, parse_conversations


@dataclass(frozen=True)
class RecordingFile:
    data: bytes
    conversations: list[Conversation]


@dataclass(frozen=True)
class RequestFile:
    protocol: Protocol
    body: Json


Document = RecordingFile | RequestFile


def read_document(path: Path) -> Document:
    """A bare array is made a body."""
    data = read_utf8(path, limits.RECORDING_BYTES)
    if is_recording(data):
        return RecordingFile(data, parse_conversations(data, path))
    if len(data) > limits.FILE_BYTES:
        raise InputError("recording.too-large", path=path, mb=limits.FILE_BYTES // limits.MB)
    document = parse_json(decode(data, path), path)
    if isinstance(document, dict | list):
        protocol, body = recognise(document)
        messages = protocol.history_in(body)
        if isinstance(messages, list) and all(isinstance(message, dict) for message in messages):
            return RequestFile(protocol, body | {protocol.history_field: messages})
    raise InputError("recording.not-a-document", path=path)
