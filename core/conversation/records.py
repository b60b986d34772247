"""What happens in a chat, as the records that a recording holds. `docs/recording-format.md` is the specification.

Records with an `id` and a `parent` are the entries of a tree; the path to its head is the branch on screen.
"""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, dataclass_transform

from ...base.catalogue import Words
from ...base.jsontext import Json
from ...tools.runner import RunStatus
from .patches import Patch
from .settings import SettingValues

_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Unix time that never runs backwards."""
    return round(_EPOCH + time.monotonic(), 4)


class Origin(StrEnum):
    """Who put a message into the history."""

    USER = "user"
    SYSTEM = "system"
    MODEL = "model"
    TOOL = "tool"
    EDIT = "edit"
    COPY = "copy"
    """Taken unchanged to a new branch."""
    CONVERTED = "converted"
    FILE = "file"


class NoteKind(StrEnum):
    INFO = "info"
    STOP = "stop"
    EDIT = "edit"
    CONVERTED = "converted"
    WARNING = "warning"
    ERROR = "error"


class ExchangeOutcome(StrEnum):
    OK = "ok"
    ERROR = "error"
    CANCELLED = "cancelled"


class Manner(StrEnum):
    """How a call ran beside the other calls of its reply."""

    ALONE = "alone"
    TOGETHER = "together"
    PARALLEL_OFF = "parallel-off"
    SIDE_EFFECTS = "side-effects"
    PROGRAM = "program"
    """A watched program answered the call, and we saw only the gap until its result."""


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
@dataclass(kw_only=True, eq=False, repr=False)
class Record:
    """Each kind is a dataclass. They share one `==` and one `repr`, since writing a pair for each slows the launch."""

    type: ClassVar[str]
    at: float = field(default_factory=now, kw_only=True)

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would work one out
        dataclass(cls, kw_only=True, eq=False, repr=False)

    def __eq__(self, other: object) -> bool:
        return self.__class__ is other.__class__ and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}({vars(self)})"


class Entry(Record):
    id: int = 0
    parent: int | None = None


class MessageAdded(Entry):
    type = "message"
    protocol: str
    message: Json
    origin: Origin
    unparsed: dict[str, str] = field(default_factory=dict)
    """Arguments as the model wrote them, by call id, where the message had to hold {} instead."""


class ExchangeStarted(Entry):
    type = "exchange_started"
    vendor: str
    protocol: str
    url: str
    headers: dict[str, str]
    fields: list[str]
    """The body's keys, in order."""
    changed: Json
    """The fields, history aside, that differ from the previous exchange's."""
    keep: int
    added: list[Json]
    """The history is the first `keep` messages of the previous exchange's, then these."""
    content: Patch | None = None
    """The bytes, told against the previous exchange's. None if they are the body as toolglass writes JSON."""
    notes: list[Words] = field(default_factory=list)
    adapted: bool = False
    attempt: int = 1
    caller: str | None = None
    """For a watched program's request: the file and line that sent it, or "" if those are not known."""
    number: int | None = None
    """Given where requests before it are left out, as in a talk, so that it keeps its number. Otherwise the next."""


class SideRequestStarted(Record):
    """A request that carries no history, such as one for the list of models. It is on no branch."""

    type = "side_request"
    id: int = 0
    method: str
    url: str
    headers: dict[str, str]
    content: Patch
    """The bytes, told against none."""


class ChunkReceived(Record):
    type = "chunk"
    exchange: int
    text: str


class ExchangeEnded(Record):
    type = "exchange_ended"
    exchange: int
    outcome: ExchangeOutcome
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    error: Words | None = None
    finish: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    repairs: list[Words] = field(default_factory=list)
    partial: list[Json] = field(default_factory=list)
    """What had arrived of a reply that failed. It is shown, but never joins the history."""
    retry_in: float | None = None


class ToolStarted(Entry):
    type = "tool_started"
    call_id: str
    name: str
    arguments: str
    manner: Manner = Manner.ALONE


class ToolEnded(Record):
    type = "tool_ended"
    run: int
    status: RunStatus
    result: str
    printed: str = ""


class Noted(Entry):
    type = "note"
    kind: NoteKind
    text: Words
    code: str = ""
    """For a finding, the doctor's code; for an edit, the mistake that was made on purpose."""
    source: int | None = None
    """For an edit or a conversion, the head of the branch that it was made from."""


class HeadMoved(Record):
    type = "head"
    head: int | None


class SettingsChanged(Record):
    type = "settings"
    settings: SettingValues


class ToolsChanged(Record):
    type = "tools"
    tools: list[Json]
    """Each tool as its source gave it: name, description, parameters, source and canned. Never code."""
    edits: dict[str, Json]


class RequestOpened(Record):
    """The chat began from someone's request. That body is what is sent, but for what the user has changed since."""

    type = "opened"
    protocol: str
    fields: Json
    """The body, with null for its history."""
    settings: SettingValues
    definitions: list[Json]
    """The settings and definitions that it was read as. A change is a difference from these."""


class Titled(Record):
    type = "title"
    title: str


class Captioned(Record):
    type = "caption"
    beat: str
    text: str


class ChapterTitled(Record):
    type = "chapter"
    beat: str
    title: str


class BeatsCut(Record):
    type = "cut"
    beats: list[str]
    cut: bool
    """False restores them."""


class ViewChanged(Record):
    """What the screen shows from here on. The defaults are those of a new chat."""

    type = "view"
    view: str = "messages"
    zoom: str = "off"
    compare: str = ""
    """In the Compare view, the other protocol."""

    def shows_same(self, other: "ViewChanged") -> bool:
        return (self.view, self.zoom, self.compare) == (other.view, other.zoom, other.compare)


class Joined(Record):
    """This conversation was appended to the file's talk, and plays after those before it."""

    type = "joined"


class Copied(Record):
    """The records above came from a replay, and the chat went on from there."""

    type = "copy"


RECORD_TYPES: dict[str, type[Record]] = {
    kind.type: kind for kind in (*Entry.__subclasses__(), *Record.__subclasses__()) if kind is not Entry
}
