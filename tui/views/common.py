"""Pieces that more than one view shows."""

from collections.abc import Sequence

from ...base.jsontext import Json
from ...core.conversation.entries import Exchange, Item, Message, Note, Run
from ...core.conversation.summaries import run_summary
from ..draw.lines import Block, Line, Span, Target, buttons, say, wrap
from .view import Scene

NOTE_LOOKS = {
    "error": ("✗ ", "error"),
    "warning": ("! ", "warning"),
    "stop": ("■ ", "warning"),
    "edit": ("✎ ", "accent"),
}
STATUS_STYLES = {"ok": "ok", "typed": "accent", "canned": "ok", "error": "error"}


def arriving(scene: Scene, exchange: Exchange) -> list[Json]:
    """The reply while it streams, or as far as it got before it failed."""
    if exchange.fold:
        messages: list[Json] = scene.session.config.secrets.hide_in(exchange.fold.messages())
        return messages
    return exchange.ended.partial if exchange.ended else []


def reply_to(path: Sequence[Item], index: int) -> list[Message]:
    """The messages that the exchange at `index` added."""
    messages = []
    for at in range(index + 1, len(path)):
        item = path[at]
        if isinstance(item, Message) and item.record.origin == "model":
            messages.append(item)
        elif not isinstance(item, Note):
            break
    return messages


def run_status(scene: Scene, run: Run) -> Span:
    if run.ended is None:
        return Span(f"{scene.spinner} running", "accent")
    return Span(run_summary(run), STATUS_STYLES.get(run.ended.status, "warning"))


def note_block(note: Note) -> Block:
    record = note.record
    mark, style = NOTE_LOOKS.get(record.kind, ("· ", "muted"))
    code = [Span(f"{record.code} ", f"{style} bold")] if record.code else []
    target = Target(("note", record.id), record.text)
    text = Span(record.text[:4000], "" if record.code else style)
    return Block(lambda width: wrap([*code, text], width, [Span(mark, style)], target=target))


def failure_lines(exchange: Exchange, width: int, offer_retry: bool = False) -> list[Line]:
    ended = exchange.ended
    if ended is None or ended.outcome == "ok":
        return []
    words = f"{ended.status}: {ended.error}" if ended.status not in (None, 200) else ended.error
    lines = (
        say(words, "error", width, "✗ ", Target(("error", exchange.record.id), ended.error))
        if ended.error and words
        else say("Cancelled.", "warning", width, "⊘ ")
    )
    if ended.partial:
        lines += say("The unfinished reply is not part of the history.", "muted", width, "  ")
    if ended.retry_in is not None:
        lines += say(f"Next attempt after {ended.retry_in:.3g} s; Esc cancels.", "muted", width, "  ")
    if offer_retry:
        choices = [("retry · ctrl+r", "/retry")] + [("enter a key", "/key")] * (ended.status in (401, 403))
        lines += wrap(buttons(*choices), width, [Span("  ")])
    return lines
