"""Pieces that more than one view shows."""

from ...base.catalogue import tr
from ...base.text import shorten
from ...core.conversation.entries import Exchange, Note, Pair, Run, SideRequest
from ...core.conversation.records import ExchangeOutcome, NoteKind
from ...core.conversation.summaries import run_summary
from ...core.vendors.vendor import PRACTICE
from ...tools.runner import RunStatus
from ..draw.lines import Block, Line, Span, Target, buttons, say, width_of, wrap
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


def result_of(pair: Pair) -> str | None:
    """As the history has it, or else as the tool gave it."""
    if pair.result:
        return pair.result.content
    return pair.run.ended.result if pair.run and pair.run.ended else None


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


def with_switch(line: Line, label: str, fold: str, width: int) -> Line:
    """The line with a label at its right end that turns a fold over, if there is room."""
    switch = Span(label, "muted italic", f"/fold {fold}")
    if (gap := width - line.width - width_of([switch])) > 1:
        line.spans += [Span(" " * gap), switch]
    return line


def failure_text(exchange: Exchange | SideRequest) -> str:
    """What a search finds in a failure."""
    if not exchange.ended or not exchange.ended.error:
        return ""
    return f"{exchange.ended.status}: {exchange.ended.error} {_translation(exchange)}".rstrip()


def _translation(exchange: Exchange | SideRequest) -> str:
    """A well-known refusal in the user's language, or nothing."""
    from ...base.catalogue.glosses import glossed

    said = str(exchange.ended.error) if exchange.ended and exchange.ended.status == 400 else ""
    gloss = glossed(said, section="refusal")
    return gloss if gloss != said else ""


def translation_lines(exchange: Exchange | SideRequest, width: int) -> list[Line]:
    """To go beneath the original, which is the evidence."""
    gloss = _translation(exchange)
    return say(tr("view.translation", text=gloss), "muted", width, "  ") if gloss else []


def failure_lines(
    exchange: Exchange | SideRequest, width: int, offer_retry: bool = False, most: int | None = None, exact: bool = True
) -> list[Line]:
    """`most` limits the lines of the error's own words.

    Unless `exact`, a translation stands in for the practice vendor's words. A real vendor's always stay.
    """
    ended = exchange.ended
    if ended is None or ended.outcome is ExchangeOutcome.OK:
        return []
    words = f"{ended.status}: {ended.error}" if ended.status not in (None, 200) else str(ended.error)
    target = Target(("error", exchange.record.id), str(ended.error))
    imitated = isinstance(exchange, Exchange) and exchange.record.vendor == PRACTICE
    if not ended.error:
        lines = say(tr("view.cancelled"), "warning", width, "⊘ ")
    elif imitated and not exact and (gloss := _translation(exchange)):
        lines = say(tr("view.translated", status=ended.status, text=gloss), "error", width, "✗ ", target)[:most]
        lines += say(tr("view.original"), "muted", width, "  ")
    else:
        lines = say(words, "error", width, "✗ ", target)[:most] + translation_lines(exchange, width)
    if ended.partial:
        lines += say(tr("view.unfinished"), "muted", width, "  ")
    if ended.retry_in is not None:
        lines += say(tr("view.next-attempt", seconds=ended.retry_in), "muted", width, "  ")
    if offer_retry:
        choices = [(tr("view.retry"), "/retry")]
        if ended.status in (401, 403):
            choices.append((tr("view.enter-key"), "/key"))
        lines += wrap(buttons(*choices), width, [Span("  ")])
    return lines
