"""What vendors are known to answer with a 400. The data is in `refusals.toml`; the doctor looks for each rule."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...base.jsontext import Json


@dataclass(frozen=True)
class Refusal:
    rule: str
    """The code and case of its finding."""
    source: str
    certain: bool = True
    """False where reports disagree, or where it depends on what a request does not show, such as a header."""
    dialect: bool = False
    """An ordinary request for another vendor would break it, so it is not mentioned unless this vendor is in view."""
    protocol: str | None = None
    model: str = ""
    limit: int = 0
    pattern: str = ""
    names: Sequence[str] = ()
    """The keywords or fields concerned."""


@cache
def _table() -> Json:
    return tomllib.loads(Path(__file__).with_name("refusals.toml").read_text("utf-8"))


@cache
def all_refusals(kind: str) -> tuple[Refusal, ...]:
    return tuple(Refusal(**entry) for entry in _table().get(kind, {}).get("refuses", ()))


def refusals_of(kind: str, model: str, protocol: str | None) -> tuple[Refusal, ...]:
    return tuple(r for r in all_refusals(kind) if r.protocol in (None, protocol) and re.search(r.model, model))


def maker_of(model: str) -> str | None:
    """The vendor that a model's name suggests. Others may serve it too."""
    return next(
        (kind for kind, entry in _table().items() if "models" in entry and re.search(entry["models"], model)), None
    )
