"""The few words and figures that the screen, the command line and the exports all use for the same thing."""

import re

from ...base.jsontext import dumps, parse_object
from .entries import Exchange, Run

# C0 and C1 controls but tab and newline; bidirectional controls; line separators; halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

STATUS_MARKS = {"ok": "✓", "typed": "✎", "canned": "✓", "error": "✗", "refused": "⊘", "skipped": "⊘", "cancelled": "⊘"}


def printable(text: str) -> str:
    """Text that cannot steer a terminal. The escapes are JSON's, so JSON stays valid and keeps its meaning."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def shorten(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def bar(share: float, width: int = 10) -> str:
    return ("█" * round(share * width)).ljust(width, "░")


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"


def argument_values(arguments: str, length: int = 60) -> str:
    """A call's arguments at a glance."""
    parsed = parse_object(arguments) if len(arguments) < 10_000 else None
    values = (value if isinstance(value, str) else dumps(value) for value in (parsed or {}).values())
    return shorten(arguments if parsed is None else ", ".join(values), length)


def request_summary(exchange: Exchange) -> str:
    last, attempt = exchange.carried - 1, exchange.record.attempt
    carried = f"messages 0-{last}" if last > 0 else "message 0" if last == 0 else "no messages"
    return f"request {exchange.number}{f' (attempt {attempt})' if attempt > 1 else ''} sent {carried}"


def response_summary(exchange: Exchange) -> list[str]:
    if (ended := exchange.ended) is None:
        return []
    facts = [str(ended.status or "no response"), duration(exchange.seconds)]
    if ended.tokens_in is not None or ended.tokens_out is not None:
        facts.append("→".join("?" if n is None else str(n) for n in (ended.tokens_in, ended.tokens_out)) + " tokens")
    if ended.finish:
        facts.append(f'{exchange.protocol.finish_field} "{ended.finish}"')
    return facts + ["cancelled"] * (ended.outcome == "cancelled")


def run_summary(run: Run) -> str:
    if run.ended is None:
        return "running"
    status = run.ended.status
    words = {"ok": duration(run.seconds), "typed": "typed by you", "canned": "canned result", "skipped": "not run"}
    return f"{STATUS_MARKS.get(status, '?')} {words.get(status, status)}"
