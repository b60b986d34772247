"""A talk as Markdown, with a Mermaid sequence diagram for each chapter. Whatever was said stays text in both."""

import re
from collections.abc import Iterator

from ...base.catalogue import tr
from ...base.jsontext import dumps
from ...base.text import printable, shorten
from ..conversation.beats import BeatKind
from ..conversation.entries import Run
from ..conversation.glance import result_glance
from ..conversation.records import ExchangeOutcome
from ..conversation.summaries import repair_lines, request_summary, response_summary, run_summary
from ..recordings.talk import Talk
from .labels import label, role_label
from .prose import escaped, fenced, quoted_prose
from .telling import Called, Changed, Converted, Heard, Piece, Remark, Returned, Said, Sent, Told, call_gist, tell

MOST_ARROWS = 200
"""Then the next question starts another diagram: Mermaid draws none of over 50,000 characters."""


def transcript(talk: Talk) -> str:
    blocks = [f"# {_line(talk.title) or 'toolglass'}", _line(talk.opening)]
    arrows: list[str] = []
    who, level = "", "##"
    for told in tell(talk):
        beat = told.beat
        if beat.opens_chapter or (beat.kind is BeatKind.PROMPT and len(arrows) > MOST_ARROWS):
            blocks += _diagram(arrows, level)
            arrows = []
        if beat.opens_chapter:
            blocks.append(f"## {_line(beat.chapter)}")
            who, level = "", "###"
        if who != told.answered_by:
            who = told.answered_by
            blocks.append(f"*{_line(tr('page.answered-by', who=who))}*")
        if told.after_cut:
            blocks.append(f"*{label('cut')}*")
        blocks.append(f"**{told.number} · {_line(beat.words)}**")
        if beat.changes and beat.kind is BeatKind.REQUEST:
            blocks.append(_line(f"{tr('slide.changed')} {' · '.join(map(str, beat.changes))}"))
        blocks += [block for piece in told.pieces for block in _blocks(piece)]
        arrows += _arrows(told)
    return "\n\n".join(filter(None, [*blocks, *_diagram(arrows, level)]))


def _quote(text: str) -> str:
    lines = re.split(r"\r?\n", text)
    return "\n".join(f"> {line}  " if line else ">" for line in map(escaped, lines)).rstrip(" ")


def _line(text: str) -> str:
    return escaped(" ".join(text.split()))


def _blocks(piece: Piece) -> Iterator[str]:
    match piece:
        case Said("assistant", text):
            yield from (f"*{role_label('assistant')}*", quoted_prose(text))
        case Said(role, text):
            yield from (f"*{_line(role_label(role)) or '?'}*", _quote(text))
        case Sent(exchange):
            yield _line(" · ".join(filter(None, [f"→ {request_summary(exchange)}", piece.offer])))
            yield from (_quote(str(note)) for note in exchange.record.notes)
        case Heard(exchange):
            yield _line(f"← {' · '.join(response_summary(exchange))}")
            yield from map(_quote, repair_lines(exchange))
            if exchange.ended and exchange.ended.error:
                yield from (f"*{label('error')}*", _quote(str(exchange.ended.error)))
        case Called(pair, arguments):
            yield f"*{label('call')} {pair.number}* · {_line(pair.call.name)} · {_line(pair.call.id)}"
            yield fenced(arguments, "json")
        case Returned(pair, call_id, content, _, run):
            facts = [piece.glance, run_summary(run) if run else "", call_id]
            yield f"*{label('result')} {pair.number if pair else '?'}* → {_line(' · '.join(filter(None, facts)))}"
            yield fenced(content, "json" if content.startswith(("{", "[")) else "text")
        case Changed(subject, changes):
            sides = [side for place, old, new in changes for side in (("-", place, old), ("+", place, new))]
            lines = [f"{sign} {place}: {text}" if place else f"{sign} {text}" for sign, place, text in sides if text]
            yield from (_line(subject), fenced("\n".join(lines), "diff"))
        case Remark(text):
            yield _quote(text)
        case Converted(messages):
            yield from (fenced(dumps(message.record.message, indent=2), "json") for message in messages)


def _diagram(arrows: list[str], level: str) -> list[str]:
    """Its lanes are in the order of the Diagram view's."""
    if not arrows:
        return []
    lanes = [f"    participant {key[0].upper()} as {label(key)}" for key in ("model", "program", "tool")]
    lines = ["sequenceDiagram", f"    actor U as {label('role_user')}", *lanes, *arrows]
    return [f"{level} {label('sequence')}", fenced("\n".join(lines), "mermaid")]


def _arrow(way: str, text: str) -> str:
    # Mermaid has no quoting, but reads #59; as a character.
    safe = re.sub(r"[^\w ,.()?!'=+*/\-\x80-\U0010ffff]", lambda c: f"#{ord(c[0])};", printable(shorten(text, 80)))
    return f"    {way}: {safe or '…'}"


def _arrows(told: Told) -> Iterator[str]:
    beat = told.beat
    if told.after_cut:
        yield _arrow("Note over M,T", label("cut"))
    if beat.kind in (BeatKind.EDIT, BeatKind.CONVERSION, BeatKind.RETURN, BeatKind.RERUN):
        yield _arrow("Note over P", tr(f"talk.kind-{beat.kind}"))  # nobody was seen to send what these add
        return
    for piece in told.pieces:
        match piece:
            case Said("user", text):
                yield _arrow("U->>P", text)
            case Said("assistant", text) if beat.kind is BeatKind.ANSWER:
                yield from (_arrow("M-->>P", label("answer")), _arrow("P-->>U", text))
            case Sent(exchange):
                yield _arrow("P->>M", " · ".join([request_summary(exchange), *map(str, beat.changes)]))
            case Heard(exchange) if (ended := exchange.ended) and ended.outcome is not ExchangeOutcome.OK:
                status = "" if ended.status in (None, 200) else f"{ended.status} "
                yield _arrow("M--xP", f"{status}{ended.error or tr('summary.cancelled')}")
            case Called(pair):
                yield _arrow("M-->>P", f"{label('call')} {pair.number} · {call_gist(pair)}")
    for item in beat.items_in(told.conversation):
        if isinstance(item, Run):
            yield from _run_arrows(item)


def _run_arrows(run: Run) -> Iterator[str]:
    number = run.pair.number if run.pair else "?"
    if not run.reached_tool:
        yield _arrow("Note over P", f"{label('result')} {number} · {run_summary(run)}")
        return
    yield _arrow("P->>T", f"{label('call')} {number} · {run.record.name}")
    if run.ended:
        yield _arrow("T-->>P", f"{label('result')} {number} · {result_glance(run.ended.result, run.record.arguments)}")
