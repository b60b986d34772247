"""A finding, and its words in each language. The words are in the catalogue's `finding.toml`."""

from dataclasses import dataclass, replace
from enum import Enum

from ...base.catalogue import Phrase, phrase
from ...base.text import shorten
from ..conversation.records import NoteKind
from ..vendors.vendor import PRACTICE

ERRORS = (
    "missing-result",
    "orphan-result",
    "result-out-of-order",
    "content-not-string",
    "arguments-not-string",
    "bad-tool-definition",
    "missing-reasoning",
    "unknown-form",
    "unreadable",
)


MODELS_FAULT = ("bad-json", "schema-violation", "unknown-tool", "repeated-call", "empty-reply")
VENDORS_FAULT = (
    *("leaked-call", "choice-ignored", "parallel-ignored", "duplicate-id.calls", "duplicate-id.reused"),
    *("lost-in-prompt", "garbled-definition"),
)
"""By code, or by code and case. Any other finding is the fault of the user's code."""


LONGER_DETAILS = {"why": 160, "place": 160, "listed": 1000}


class Sureness(Enum):
    """Each value is the code of its words."""

    CERTAIN = "doctor.refuses"
    REPORTED = "doctor.may-refuse"
    IF_SENT_THERE = "doctor.would-refuse"


@dataclass(frozen=True)
class RefusedBy:
    vendors: tuple[str, ...]
    sureness: Sureness
    source: str


@dataclass(frozen=True)
class Finding:
    code: str
    severity: NoteKind
    """ERROR: strict vendors refuse the request. WARNING: it goes through, but something is amiss."""
    index: int | None
    """The message's place in the array, or None if no message is concerned. A reply's is the place that it takes."""
    case: str
    """Which of the code's texts applies."""
    details: tuple[tuple[str, str], ...] = ()
    refused_by: RefusedBy | None = None

    @property
    def name(self) -> str:
        return f"{self.code}.{self.case}"

    def detail(self, key: str) -> str:
        return dict(self.details).get(key, "")

    def let_through(self) -> "Finding":
        """For a request that was accepted after all, by a relay or by a vendor that has changed its ways."""
        if not self.refused_by or self.refused_by.sureness is not Sureness.CERTAIN:
            return self
        return replace(self, severity=NoteKind.WARNING, refused_by=replace(self.refused_by, sureness=Sureness.REPORTED))

    @property
    def _wrong(self) -> Phrase:
        wrong = Phrase(f"finding.{self.name}", dict(self.details))
        if by := self.refused_by:
            vendors = [phrase("doctor.practice") if name.lower() == PRACTICE else name for name in by.vendors]
            return Phrase(by.sureness.value, {"wrong": wrong, "vendors": vendors})
        return wrong

    @property
    def _mend(self) -> Phrase:
        return Phrase(f"finding.{self.name}.mend", dict(self.details))

    @property
    def warning(self) -> Phrase:
        """For what has not been sent yet, and so is nobody's fault."""
        return phrase("doctor.warning", wrong=self._wrong, mend=self._mend)

    @property
    def phrase(self) -> Phrase:
        """Where, what is wrong, whose fault it is and how to mend it."""
        if self.code in MODELS_FAULT:
            fault = "model"
        elif self.code in VENDORS_FAULT or self.name in VENDORS_FAULT:
            fault = "vendor"
        else:
            fault = "code"
        return phrase(
            "doctor.finding",
            place="" if self.index is None else phrase("doctor.place", index=self.index),
            wrong=self._wrong,
            fault=phrase(f"doctor.{fault}"),
            mend=self._mend,
        )


def found(code: str, case: str, index: int | None, *, tolerated: bool = False, **details: object) -> Finding:
    """`tolerated` makes a warning of an error that some strict vendor lets through."""
    brief = tuple((key, shorten(str(value), LONGER_DETAILS.get(key, 70))) for key, value in details.items())
    return Finding(code, NoteKind.ERROR if code in ERRORS and not tolerated else NoteKind.WARNING, index, case, brief)


def type_name(value: object) -> str:
    """What JSON calls the value's type."""
    names = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "number")
