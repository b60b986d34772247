"""A conversation on disk: one JSON record a line, appended as things happen."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from ...base import limits
from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.files import decode, read_utf8, validated
from ...base.jsontext import as_str, encode, parse_object
from ..conversation.records import RECORD_TYPES, Manner, Record, ToolStarted
from ..conversation.tree import Conversation

if TYPE_CHECKING:
    from pydantic import TypeAdapter

VERSION = 2
HEADER = encode({"type": "recording", "version": VERSION}) + b"\n"


READABLE = (1, 2)
# All else in version 1 is also version 2: its notes, repairs and errors are plain strings, which are shown as they are.
MANNERS_OF_VERSION_1 = {
    "": Manner.ALONE,
    "in parallel": Manner.TOGETHER,
    "one by one: parallel is off": Manner.PARALLEL_OFF,
    "one by one: it may have side effects": Manner.SIDE_EFFECTS,
}


def line_of(record: Record, conversation: int = 0) -> bytes:
    """`conversation` tells apart several that share a file."""
    place = {"conversation": conversation} if conversation else {}
    return encode({"type": record.type, **place, **vars(record)}) + b"\n"


def is_current(data: bytes) -> bool:
    """Whether lines of this version may follow as they are. Otherwise a new header goes first."""
    return HEADER.rstrip() in data


def is_recording(data: bytes) -> bool:
    first = data[:4096].decode("utf-8-sig", "replace").lstrip().partition("\n")[0]
    return (parse_object(first) or {}).get("type") == "recording"


@cache
def _adapter(kind: str) -> "TypeAdapter[Record]":
    from pydantic import TypeAdapter

    return TypeAdapter(RECORD_TYPES[kind])


def whole_length(data: bytes) -> int:
    """A crash can leave half of the last line. A whole one that only lacks its newline counts."""
    start = data.rfind(b"\n") + 1
    return start if parse_object(data[start:].decode("utf-8-sig", "replace")) is None else len(data)


def parse_conversations(data: bytes, path: Path) -> list[Conversation]:
    """Reading runs nothing. Record types from a later release are passed over, and stay in the file."""
    if not is_recording(data):
        raise InputError("recording.not-one", path=path)
    conversations: dict[int, Conversation] = defaultdict(Conversation, {0: Conversation()})
    torn = whole_length(data) < len(data)
    for number, line in enumerate(BytesIO(data), 1):
        if line.strip() and (line.endswith(b"\n") or not torn):
            try:
                which, record = _parse_line(line, path, number)
                if record:
                    conversations[which].apply(record)
            except KeyError as missing:
                raise InputError("recording.stray-reference", path=path, number=number, missing=missing) from None
    for number, conversation in conversations.items():
        conversation.number = number
    return [conversations[number] for number in sorted(conversations)]


def parse_recording(data: bytes, path: Path) -> Conversation:
    """The file's first conversation, which is the only one in a chat's recording."""
    return parse_conversations(data, path)[0]


def _parse_line(line: bytes, path: Path, number: int) -> tuple[int, Record | None]:
    if line.startswith(b'{"type":"chunk","at"'):  # nine lines in ten, so they take the short way if they can
        with suppress(ValueError):
            return 0, _adapter("chunk").validate_json(line)
    fields, place = parse_object(decode(line, path)), phrase("recording.line", path=path, number=number)
    if fields is None:
        raise InputError("recording.not-an-object", place=place)
    kind, version = as_str(fields.get("type")), fields.get("version")
    if kind == "recording" and version not in READABLE:
        raise InputError("recording.newer", path=path, version=version, ours=VERSION)
    if kind not in RECORD_TYPES:
        return 0, None
    if type(which := fields.get("conversation", 0)) is not int:
        raise InputError("recording.bad-conversation", place=place)
    if kind == ToolStarted.type and isinstance(manner := fields.get("manner"), str):
        fields["manner"] = MANNERS_OF_VERSION_1.get(manner, manner)
    return which, validated(_adapter(kind), fields, place)


def read_conversations(path: Path) -> list[Conversation]:
    return parse_conversations(read_utf8(path, limits.RECORDING_BYTES), path)


def choose_conversation(
    conversations: list[Conversation], path: Path, number: int | None
) -> tuple[Conversation, Phrase | None]:
    """By default the first, and then with words about any others."""
    count = len(conversations)
    if number is None:
        return conversations[0], phrase("recording.which", path=path, count=count) if count > 1 else None
    if number > count:
        raise InputError("recording.no-such-conversation", path=path, number=number, count=count)
    return conversations[number - 1], None


def write_records(records: Iterable[Record]) -> str:
    """The text of a whole recording."""
    return (HEADER + b"".join(map(line_of, records))).decode()
