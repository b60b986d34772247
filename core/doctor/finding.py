"""A finding, and its words in each language. The words are in the catalogue's `finding.toml`."""

from dataclasses import dataclass

from ...base.catalogue import Phrase, phrase
from ...base.text import shorten
from ..conversation.records import NoteKind

ERRORS = (
    "missing-result",
    "orphan-result",
    "result-out-of-order",
    "content-not-string",
    "arguments-not-string",
    "bad-tool-definition",
    "missing-reasoning",
)


MODELS_FAULT = ("bad-json", "schema-violation", "unknown-tool", "repeated-call", "empty-reply")
VENDORS_FAULT = ("leaked-call", "choice-ignored", "parallel-ignored", "duplicate-id.calls", "duplicate-id.reused")
"""By code, or by code and case. Any other finding is the fault of the user's code."""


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

    @property
    def phrase(self) -> Phrase:
        """Where, what is wrong, whose fault it is and how to mend it."""
        name = f"{self.code}.{self.case}"
        if self.code in MODELS_FAULT:
            fault = "model"
        elif self.code in VENDORS_FAULT or name in VENDORS_FAULT:
            fault = "vendor"
        else:
            fault = "code"
        return phrase(
            "doctor.finding",
            place="" if self.index is None else phrase("doctor.place", index=self.index),
            wrong=Phrase(f"finding.{name}", dict(self.details)),
            fault=phrase(f"doctor.{fault}"),
            mend=Phrase(f"finding.{name}.mend", dict(self.details)),
        )


def found(code: str, case: str, index: int | None, *, tolerated: bool = False, **details: object) -> Finding:
    """`tolerated` makes a warning of an error that some strict vendor lets through."""
    brief = tuple((key, shorten(str(value), 160 if key == "why" else 70)) for key, value in details.items())
    return Finding(code, NoteKind.ERROR if code in ERRORS and not tolerated else NoteKind.WARNING, index, case, brief)


def type_name(value: object) -> str:
    """What JSON calls the value's type."""
    names = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "number")
