"""What a suite is, whichever kind of file it came from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ...base.jsontext import Json, dumps
from ...tools.tool import Tool
from ...tools.toolbox import ToolEdit
from ..conversation.settings import SettingValues
from ..protocols.parts import plain

NO_CALL = "no call"
BASELINE = "baseline"
EXAMPLE = Path(__file__).with_name("example.toml")
MOST_REPEATS = 100
MOST_REQUESTS = 100_000


@dataclass(frozen=True)
class Expected:
    tool: str
    """Its name in the suite, whatever a variant renames it to."""
    arguments: Json = field(default_factory=dict)
    """A check for each argument that matters; in a BFCL case, the accepted values."""


@dataclass(frozen=True, eq=False)
class Case:
    messages: list[Json]
    """In Chat Completions form."""
    expect: list[Expected]
    """In any order. Empty: no call is right."""
    id: str = ""
    model_written: bool = False
    functions: list[Json] | None = None
    """A BFCL case brings its own tools, in BFCL's dialect."""

    @property
    def prompt(self) -> str:
        return next((plain(m.get("content")) for m in reversed(self.messages) if m.get("role") == "user"), "")

    @property
    def expectation(self) -> str:
        calls = (f"{call.tool} {dumps(call.arguments)}" if call.arguments else call.tool for call in self.expect)
        return " and ".join(calls) or NO_CALL


@dataclass(frozen=True)
class Variant:
    name: str
    settings: SettingValues = field(default_factory=dict)
    """Changes to the chat's Settings, and `temperature`."""
    edits: dict[str, ToolEdit] = field(default_factory=dict)
    """Changed Tool fields, by tool."""


@dataclass(frozen=True)
class Suite:
    path: Path
    tools: list[Tool]
    variants: list[Variant]
    """The first is the one that the others are compared with."""
    cases: list[Case]
    repeats: int = 1
    notes: list[str] = field(default_factory=list)


def choice_label(names: Iterable[str]) -> str:
    """The tools of one reply, in no particular order, as a heading."""
    counts = sorted(Counter(names).items())
    return " + ".join(name if count == 1 else f"{name} ×{count}" for name, count in counts) or NO_CALL
