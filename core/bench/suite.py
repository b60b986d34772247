"""What a suite is, whichever kind of file it came from."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, dumps, encode
from ...base.text import shorten
from ...tools.tool import Tool
from ...tools.toolbox import ToolEdit
from ..conversation.settings import SettingValues
from ..protocols.parts import plain

NO_CALL = "no call"
BASELINE = "baseline"
EXAMPLE = Path(__file__).with_name("example.toml")
MOST_REPEATS = 100
MOST_REQUESTS = 100_000
MOST_STEPS = 50


@dataclass(frozen=True)
class Expected:
    tool: str
    """Its name in the suite, whatever a variant renames it to."""
    arguments: Json = field(default_factory=dict)
    """A check for each argument that matters; in a BFCL case, the accepted values."""
    result: str | None = None
    """What the model is told that the call returned, if the case goes on."""


@dataclass(frozen=True)
class Expectation:
    """What one reply must do."""

    options: list[list[Expected]]
    """Any one of these is right. Each is the calls of a whole reply, in any order."""
    never: list[str] = field(default_factory=list)
    """In place of options: any reply is right that calls none of these tools."""
    prompt: str = ""
    """What the user says first, in a later step."""

    @property
    def label(self) -> Words:
        """The tools alone."""
        return self._worded([choice_label(call.tool for call in calls) for calls in self.options])

    @property
    def words(self) -> Words:
        return self._worded([_calls_in_words(calls) for calls in self.options])

    def _worded(self, options: list[Words]) -> Words:
        if self.never:
            return phrase("expectation.never", names=self.never)
        return options[0] if len(options) == 1 else phrase("expectation.either", options=options)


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
    group: str = ""
    """Paraphrases of one prompt share it, and are one piece of evidence."""
    alternatives: list[list[Expected]] = field(default_factory=list)
    """Other replies that are as right as `expect`."""
    never: list[str] = field(default_factory=list)
    """In place of `expect`: any reply is right that calls none of these tools."""
    then: list[Expectation] = field(default_factory=list)
    """The later replies."""

    @classmethod
    def of_steps(cls, messages: list[Json], steps: list[Expectation], **fields: Any) -> "Case":
        expect, *alternatives = steps[0].options or [[]]
        return cls(messages, expect, alternatives=alternatives, never=steps[0].never, then=steps[1:], **fields)

    @property
    def steps(self) -> list[Expectation]:
        """One for each request."""
        return [Expectation([] if self.never else [self.expect, *self.alternatives], self.never), *self.then]

    @property
    def key(self) -> str:
        """Stands for what is asked, wherever the case is in its file."""
        return hashlib.sha256(encode([self.messages, self.functions])).hexdigest()[:16]

    @property
    def prompt(self) -> str:
        return next((plain(m.get("content")) for m in reversed(self.messages) if m.get("role") == "user"), "")

    @property
    def own_group(self) -> str:
        """The group that its paraphrases are given. A case is in the group that is named after its prompt."""
        return self.group or shorten(self.prompt, 60)

    @property
    def expected_tools(self) -> set[str]:
        return {call.tool for step in self.steps for calls in step.options for call in calls}

    @property
    def expected(self) -> Phrase:
        return phrase("expectation.steps", steps=[step.words for step in self.steps])

    @property
    def expectation(self) -> str:
        """For a model to read."""
        return self.expected.text("en")


@dataclass(frozen=True)
class Variant:
    name: str
    settings: SettingValues = field(default_factory=dict)
    """Changes to the chat's Settings."""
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


def choice_label(names: Iterable[Words]) -> Phrase:
    """The tools of one reply, in no particular order, as a heading."""
    counts = sorted(Counter(names).items(), key=lambda pair: str(pair[0]))
    labels = [name if count == 1 else phrase("expectation.times", name=name, times=count) for name, count in counts]
    return phrase("expectation.tools", names=labels) if labels else phrase("expectation.no-call")


def _calls_in_words(calls: list[Expected]) -> Phrase:
    spelled = [f"{call.tool} {dumps(call.arguments)}" if call.arguments else call.tool for call in calls]
    return phrase("expectation.calls", calls=spelled) if calls else phrase("expectation.no-call")
