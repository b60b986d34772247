"""A tool has two halves: a definition that the model reads, and code that only this program runs."""

import re
import zlib
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..base import limits
from ..base.catalogue import Phrase
from ..base.jsontext import Json, alike, encode

BUILT_IN = "built-in"
LESSON = "lesson"
OPENED = "opened file"
"""The toolbox's source for definitions that came with a file."""
PROGRAM = "your program"
"""The source of a watched program's tools."""
FOLLOWS_CODE = ("description", "parameters")
LONGEST_NAME = 64
LEGAL_NAME = re.compile(f"[A-Za-z0-9_-]{{1,{LONGEST_NAME}}}")
PRINTED: ContextVar[list[str]] = ContextVar("printed")
"""Where the running call's code leaves what it prints."""


class ToolAddress(NamedTuple):
    """Which tool of which source, in words that stay true in another folder."""

    source: str
    name: str

    @classmethod
    def of(cls, source: str, name: str) -> "ToolAddress":
        """shop/tools.py, tools.py:TOOLS and shop.tools are one source."""
        if source.startswith("MCP ") or source == BUILT_IN or source.lower().endswith(".json"):
            return cls(Path(source).name, name)
        file = Path(source).name.partition(":")[0]
        return cls(file if file.lower().endswith(".py") else f"{file.rpartition('.')[2]}.py", name)


@dataclass(frozen=True)
class Serialised:
    """A result that is JSON text already. Parsing a large one only to write it again would stall the screen."""

    text: str


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    run: Callable[[Json], Awaitable[object]] | None = None
    """Takes validated arguments and returns a JSON value, or raises ToolError. None: there is no code."""
    source: str = BUILT_IN
    asks: bool = False
    """Whether the user must approve each run."""
    read_only: bool = True
    """Whether it may run at the same time as other calls."""
    canned: str | None = None
    """The result to give when there is no code."""
    canned_for: tuple[tuple[Json, str], ...] = ()
    """Results for particular arguments. They outrank `canned`."""
    enabled: bool = True
    timeout: float = limits.TOOL_SECONDS
    version: str = ""
    """Changes whenever the code may have. An approval is for one version."""
    name_at_source: str = ""
    """What its MCP server or Python file calls it, if it cannot be sent under that name."""
    stands_for: ToolAddress | None = None
    """For a saved definition, the tool that has its code."""
    copied: tuple[str, ...] = ()
    """For a saved definition, the checksum of each field that was saved as that code had it."""
    place: str = ""
    """The file and line of its code."""
    module_root: str = ""
    """If its source is a module's name, the folder in which that was found."""
    runs_in: Phrase | None = None
    """Says which Python runs it."""
    needs_loader: bool = False
    """Whether it takes more to run it than importing one file and calling a function there."""

    def __eq__(self, other: object) -> bool:
        """To Python 1 equals true, but not to a schema."""
        return isinstance(other, Tool) and vars(self) == vars(other) and alike(self.parameters, other.parameters)

    def checksum(self, field: str) -> str:
        return f"{zlib.crc32(encode([field, getattr(self, field)])):08x}"

    @property
    def origin(self) -> ToolAddress:
        return ToolAddress.of(self.source, self.name)

    @property
    def definition(self) -> Json:
        """The half that is sent. Each protocol wraps it in its own way."""
        return {"name": self.name, "description": self.description, "parameters": self.parameters}
