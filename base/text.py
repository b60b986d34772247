"""Text and figures made fit to show."""

import re

from .catalogue import is_code, tr

# C0 and C1 controls but tab and newline; bidirectional controls; line separators; halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal. The escapes are JSON's, so JSON stays valid and keeps its meaning."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def shorten(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def placeholders_worded(usage: str) -> str:
    """`[TOOL|none]`, with TOOL in the user's language."""
    words = re.split(r"([A-Z]+)", usage)
    return "".join(tr(f"placeholder.{word}") if is_code(f"placeholder.{word}") else word for word in words)


def bar(share: float, width: int = 10) -> str:
    return ("█" * round(share * width)).ljust(width, "░")


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return tr("summary.milliseconds", time=f"{seconds * 1000:.0f}" if seconds >= 0.001 else "<1")
    return tr("summary.seconds", time=f"{seconds:.2f}" if seconds < 10 else f"{seconds:.1f}")
