"""Pieces that more than one view shows."""

from ...base.catalogue import tr
from ...base.text import shorten
from ...core.conversation.entries import Exchange, Note, Run, SideRequest
from ...core.conversation.records import ExchangeOutcome, NoteKind
from ...core.conversation.summaries import run_summary
from ...tools.runner import RunStatus
from ..draw.lines import Block, Line, Span, Target, buttons, say, wrap
from .view import Scene

NOTE_LOOKS = {
    NoteKind.ERROR: ("✗ ", "error"),
    NoteKind.WARNING: ("! ", "warning"),
    NoteKind.STOP: ("■ ", "warning"),
    NoteKind.EDIT: ("✎ ", "accent"),
}


STATUS_STYLES = {
    RunStatus.OK: "ok",
    RunStatus.CANNED: "ok",
    RunStatus.TYPED: "accent",
    RunStatus.REFUSED: "warning",
    RunStatus.SKIPPED: "warning",
    RunStatus.CANCELLED: "warning",
}


def printed_lines(run: Run, width: int, most: int, target: Target) -> list[Line]:
    """The first lines of what the tool's code printed."""
    printed = run.ended.printed.splitlines() if run.ended else []
    shown = [f"{tr('project.printed')}{shorten(line, 2 * width)}" for line in printed[:most]]
    if len(printed) > most:
        shown.append(tr("project.more-lines", count=len(printed) - most))
    return [line for text in shown for line in say(text, "muted", width, "  │ ", target)]


def run_status(scene: Scene, run: Run) -> Span:
    if run.ended is None:
        return Span(f"{scene.spinner} {run_summary(run)}", "accent")
    return Span(run_summary(run), STATUS_STYLES.get(run.ended.status, "error"))


def note_block(note: Note) -> Block:
    record = note.record
    mark, style = NOTE_LOOKS.get(record.kind, ("· ", "muted"))
    code = [Span(f"{record.code} ", f"{style} bold")] if record.code else []
    target = Target(("note", record.id), str(record.text))
    text = Span(str(record.text)[:4000], "" if record.code else style)
    return Block(lambda width: wrap([*code, text], width, [Span(mark, style)], target=target))


def failure_lines(exchange: Exchange | SideRequest, width: int, offer_retry: bool = False) -> list[Line]:
    ended = exchange.ended
    if ended is None or ended.outcome is ExchangeOutcome.OK:
        return []
    words = f"{ended.status}: {ended.error}" if ended.status not in (None, 200) else str(ended.error)
    lines = (
        say(words, "error", width, "✗ ", Target(("error", exchange.record.id), str(ended.error)))
        if ended.error
        else say("Cancelled.", "warning", width, "⊘ ")
    )
    if ended.partial:
        lines += say("The unfinished reply is not part of the history.", "muted", width, "  ")
    if ended.retry_in is not None:
        lines += say(f"Next attempt after {ended.retry_in:.3g} s; Esc cancels.", "muted", width, "  ")
    if offer_retry:
        choices = [("retry · ctrl+r", "/retry")]
        if ended.status in (401, 403):
            choices.append(("enter a key", "/key"))
        lines += wrap(buttons(*choices), width, [Span("  ")])
    return lines
