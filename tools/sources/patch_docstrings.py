"""New words in a docstring, in the style that it has: Google, NumPy, Sphinx, or with Chinese headings.

Each function takes the text between the quotes and the margin of its lines, and gives guesses. They are checked later.
"""

import re
from collections.abc import Iterator

from .patch_literals import margin_of
from .python_definitions import HEADINGS

_STEP = "    "
_ARGS = re.compile(rf"\s*(?:Args|Arguments|Parameters|Params|{'|'.join(HEADINGS['Args'])})\s*([:：])\s*")
_CHINESE = "|".join(name for names in HEADINGS.values() for name in names)
_SECTION = re.compile(
    rf"\s*(?:Args|Arguments|Parameters|Returns|Yields|Raises|Examples?|Attributes|{_CHINESE})\s*[:：]"
)
_UNDERLINE = re.compile(r"\s*---+\s*")
_FIELD = re.compile(r"\s*:(param|type|returns?|rtype|raises?)\b")


def with_replaced(doc: str, margin: str, old: str, new: str, parameter: str) -> Iterator[str]:
    """However `old` is wrapped. `parameter` is empty for the tool's own description."""
    matches = list(re.finditer(r"\s+".join(map(re.escape, old.split())), doc))
    if parameter:
        named = re.compile(rf"\b{re.escape(parameter)}\b[^\n]*\s*\Z")
        matches = [found for found in reversed(matches) if named.search(doc[: found.start()])]
    for found in matches:
        first, _, lead = doc[: found.start()].rpartition("\n")
        indent = margin_of(lead) if first else margin
        hanging = indent + _STEP if parameter and lead.strip() else indent
        yield doc[: found.start()] + _hung(new, hanging) + doc[found.end() :]


def with_description(doc: str, margin: str, new: str) -> str:
    rest = f"\n\n{margin}{doc.lstrip()}" if doc.strip() else ""
    return _hung(new, margin) + rest


def with_parameter(doc: str, margin: str, name: str, new: str) -> str:
    lines = doc.rstrip().split("\n")
    closing = doc[len(doc.rstrip()) :] if len(lines) > 1 else f"\n{margin}"
    underlined = [at - 1 for at, line in enumerate(lines) if at and _UNDERLINE.fullmatch(line)]
    if any(map(_FIELD.match, lines)):
        _add_sphinx(lines, margin, name, new)
    elif underlined:
        _add_numpy(lines, margin, name, new, underlined)
    else:
        _add_google(lines, margin, name, new)
    return "\n".join(lines) + closing


def _add_sphinx(lines: list[str], margin: str, name: str, new: str) -> None:
    entry = f"{margin}:param {name}: {_hung(new, margin + _STEP)}"
    if (empty := f"{margin}:param {name}:") in (trimmed := [line.rstrip() for line in lines]):
        lines[trimmed.index(empty)] = entry
        return
    later = (at for at, line in enumerate(lines) if (field := _FIELD.match(line)) and field[1] not in ("param", "type"))
    lines.insert(next(later, len(lines)), entry)


def _add_numpy(lines: list[str], margin: str, name: str, new: str, headings: list[int]) -> None:
    words = margin + _STEP + _hung(new, margin + _STEP)
    start = next((at for at in headings if lines[at].strip() == "Parameters"), None)
    if start is None:
        lines[headings[0] : headings[0]] = [f"{margin}Parameters", f"{margin}----------", margin + name, words, ""]
        return
    end = _before_gap(lines, next((at for at in headings if at > start), len(lines)))
    if listed := [at for at in range(start, end) if lines[at].partition(":")[0].rstrip() == margin + name]:
        lines.insert(listed[0] + 1, words)
    else:
        lines[end:end] = [margin + name, words]


def _add_google(lines: list[str], margin: str, name: str, new: str) -> None:
    sections = [at for at, line in enumerate(lines) if _SECTION.match(line)]
    start = next((at for at, line in enumerate(lines) if _ARGS.fullmatch(line)), None)
    if start is None:
        heading = HEADINGS["Args"][0] if sections and not lines[sections[0]].strip()[0].isascii() else "Args"
        start = _before_gap(lines, sections[0] if sections else len(lines)) + 1
        lines[start - 1 : start - 1] = ["", f"{margin}{heading}:"]
    after = (at for at in range(start + 1, len(lines)) if not lines[at].strip() or _SECTION.match(lines[at]))
    end = next(after, len(lines))
    indent = margin_of(lines[start + 1]) if end > start + 1 else margin + _STEP
    colon = "：" if "：" in lines[start] else ": "
    words = _hung(new, indent + _STEP)
    empty = re.compile(rf"\s*{re.escape(name)}\s*(?:\(.*\))?\s*[:：]\s*")
    if listed := [at for at in range(start, end) if empty.fullmatch(lines[at])]:
        lines[listed[0]] = f"{lines[listed[0]].rstrip()} {words}"
    else:
        lines.insert(end, f"{indent}{name}{colon}{words}")


def _before_gap(lines: list[str], at: int) -> int:
    while at > 1 and not lines[at - 1].strip():
        at -= 1
    return at


def _hung(text: str, margin: str) -> str:
    return re.sub(r"\n(?=[^\n])", f"\n{margin}", text)
