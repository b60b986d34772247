"""A tool has two halves: a definition that the model reads, and code that only this program runs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..base import limits
from ..base.jsontext import Json

BUILT_IN = "built-in"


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
    enabled: bool = True
    timeout: float = limits.TOOL_SECONDS

    @property
    def definition(self) -> Json:
        """The half that is sent. Each protocol wraps it in its own way."""
        return {"name": self.name, "description": self.description, "parameters": self.parameters}
