"""A finding, and its words in each language. The words are in `findings.toml`."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...base.jsontext import Json
from ..conversation.summaries import shorten

ERRORS = (
    "missing-result",
    "orphan-result",
    "result-out-of-order",
    "content-not-string",
    "arguments-not-string",
    "bad-tool-definition",
    "missing-reasoning",
)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    """error: strict vendors refuse the request. warning: it goes through, but something is amiss."""
    index: int | None
    """The message's place in the array, or None if no message is concerned. A reply's is the place that it takes."""
    case: str
    """Which of the code's texts applies."""
    details: tuple[tuple[str, str], ...] = ()

    def text(self, lang: str) -> str:
        """Where, what is wrong, whose fault it is and how to mend it."""
        entry, frame = texts()[self.code][self.case], texts()["frame"][lang]
        wrong, mend = (sentence.format_map(dict(self.details)) for sentence in entry[lang])
        place = "" if self.index is None else frame["place"].format(index=self.index)
        return str(frame["finding"].format(place=place, wrong=wrong, fault=frame[entry["fault"]], mend=mend))


def found(code: str, case: str, index: int | None, *, tolerated: bool = False, **details: object) -> Finding:
    """`tolerated` makes a warning of an error that some strict vendor lets through."""
    brief = tuple((key, shorten(str(value), 160 if key == "why" else 70)) for key, value in details.items())
    return Finding(code, "error" if code in ERRORS and not tolerated else "warning", index, case, brief)


def type_name(value: object) -> str:
    """What JSON calls the value's type."""
    names = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "number")


@cache
def texts() -> Json:
    return tomllib.loads(Path(__file__).with_name("findings.toml").read_text("utf-8"))
