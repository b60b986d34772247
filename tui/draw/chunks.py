"""The chunks of a stream: what each event adds to the reply is bright, and its envelope is dim."""

import re

from .lines import Span

_STYLES = {
    "content": "text bold",
    "text": "text bold",
    "delta": "text bold",
    "refusal": "text bold",
    "thinking": "text italic",
    "reasoning": "text italic",
    "reasoning_content": "text italic",
    "arguments": "arguments bold",
    "partial_json": "arguments bold",
    "name": "tool bold",
    "finish_reason": "accent bold",
    "stop_reason": "accent bold",
    "message": "error",
}
_MEMBER = re.compile(rf'"({"|".join(_STYLES)})": ?("(?:[^"\\]|\\.)+")')
_EVENT = re.compile(r"(?s).+?(?:\n\r?\n|\Z)")
_KEY = re.compile(r'"\w+":')
_OPENING = re.compile(r"event:[^\n]*|[^{,]{0,12}[{,]?")
KEPT_BEFORE = 24


def events_in(text: str) -> list[str]:
    return _EVENT.findall(text)


def event_spans(event: str, brief: bool) -> list[Span]:
    """With `brief`, an envelope is cut down to the name of its event and the keys that lead to the delta."""
    spans: list[Span] = []
    at = 0
    for found in _MEMBER.finditer(event):
        if _is_news(found[1], event):
            envelope = event[at : found.start(2)]
            key = "arguments" if "arguments.delta" in envelope else found[1]  # the event's type says whose delta it is
            spans += [*_dim(envelope, brief), Span(found[2], _STYLES[key])]
            at = found.end()
    named = event.startswith("event:") and "error" not in event[:40] and "failed" not in event[:40]
    spans += _dim(event[at:], brief and (at > 0 or named), last=True)
    return [span._replace(text=span.text.replace("\r", "␍").replace("\n", "↵")) for span in spans]


def _is_news(key: str, event: str) -> bool:
    """An event with no delta may repeat the reply so far, or the request's tools. It is news only for a call's name."""
    if '"delta"' in event or "data:" not in event:
        return True
    return key in ("name", "message") and '"tools"' not in event and '.done"' not in event


def _dim(envelope: str, brief: bool, last: bool = False) -> list[Span]:
    opening = _OPENING.match(envelope)
    head = opening[0] if opening else ""
    key = None if last else _KEY.search(envelope, max(0, len(envelope) - KEPT_BEFORE))
    tail = envelope[key.start() :] if key else ""
    if not brief or len(head) + len(tail) + 4 >= len(envelope):
        return [Span(envelope, "muted")]
    return [Span(head, "muted"), Span(" ⋯ ", "border", "/fold"), Span(tail, "muted")]
