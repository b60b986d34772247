"""What a message says, whichever protocol spells it.

History is always stored as wire dicts. Parts are a way of reading those: for the chat pane, the doctor, and conversion.
"""

import random
import string
from dataclasses import dataclass

from ...base.jsontext import dicts_in, dumps
from ...tools.runner import reports_error


@dataclass(frozen=True, slots=True)
class Text:
    role: str
    text: str


@dataclass(frozen=True, slots=True)
class Thought:
    text: str


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Result:
    call_id: str
    content: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Other:
    """Something that only its own protocol can say: an image, a server-side tool, a signature."""

    kind: str


Part = Text | Thought | Call | Result | Other


def new_call_id() -> str:
    """Nine letters or digits: the one form that every vendor accepts."""
    return "".join(random.SystemRandom().choices(string.ascii_letters + string.digits, k=9))


def plain(value: object) -> str:
    """Arguments or a result as text, whether they came as a string, as text parts or as something else."""
    if value is None or isinstance(value, str):
        return value or ""
    texts = [part.get("text") for part in dicts_in(value)]
    return "".join(map(str, texts)) if texts and all(isinstance(text, str) for text in texts) else dumps(value)


def read_result(call_id: object, content: object, failed: bool = False) -> Result:
    text = plain(content)
    return Result(plain(call_id), text, failed or reports_error(text))


def read_content(role: str, content: object) -> list[Part]:
    """A `content` field: a string, or a list of typed parts."""
    if isinstance(content, str):
        # Servers that do not separate reasoning leave it at the start of the text.
        if role == "assistant" and content[:40].lstrip().startswith("<think>"):
            thought, _, content = content.lstrip().removeprefix("<think>").partition("</think>")
            return [Thought(thought.strip()), *([Text(role, content.lstrip())] if content.strip() else [])]
        return [Text(role, content)] if content else []
    parts: list[Part] = []
    for part in dicts_in(content):
        kind = plain(part.get("type"))
        if kind in ("text", "input_text", "output_text", "refusal"):
            parts += read_content(role, plain(part.get("text", part.get("refusal"))))
        elif kind in ("thinking", "redacted_thinking"):
            parts.append(Thought(plain(part.get("thinking") or "")))
        else:
            parts.append(Other(kind))
    return parts
