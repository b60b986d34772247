"""The trace as lines of text, for `toolglass ask`."""

from itertools import takewhile

from ..base.catalogue import tr
from ..base.jsontext import dumps, parse_object
from ..base.text import shorten
from ..core.chat.session import Session
from ..core.conversation.entries import Exchange, Message, Run
from ..core.conversation.records import (
    ExchangeEnded,
    ExchangeStarted,
    MessageAdded,
    Noted,
    NoteKind,
    Origin,
    Record,
    ToolEnded,
)
from ..core.conversation.summaries import manner_of, request_summary, response_summary, run_summary
from ..core.protocols.parts import Call
from ..core.vendors.vendor import PRACTICE
from ..tools.runner import RunStatus
from .headless import diagnostic

NOTE_COLOURS = {NoteKind.ERROR: "red", NoteKind.STOP: "red", NoteKind.WARNING: "yellow"}


class TracePrinter:
    def __init__(self, session: Session) -> None:
        self._items = session.conversation.items
        if session.settings.vendor == PRACTICE:
            diagnostic("The practice vendor follows rules; it is not a language model.", dim=True)

    def __call__(self, record: Record) -> None:
        match record:
            case ExchangeStarted() if isinstance(exchange := self._items[record.id], Exchange):
                diagnostic(f"→ {request_summary(exchange)} to {record.vendor}, {exchange.fields.get('model')}", "cyan")
                for note in record.notes:
                    diagnostic(f"  note: {note}", dim=True)
            case ExchangeEnded() if isinstance(answered := self._items.get(record.exchange), Exchange):
                diagnostic(f"← {' · '.join(response_summary(answered))}", "cyan")
                for repair in record.repairs:
                    diagnostic(f"  {tr('repair.line', repair=repair)}", dim=True)
                if record.error:
                    again = "" if record.retry_in is None else f" (trying again in {record.retry_in:.3g} s)"
                    diagnostic(f"  error: {record.error}{again}", "red")
            case MessageAdded(origin=Origin.MODEL) if isinstance(message := self._items[record.id], Message):
                for pair in message.pairs.values():
                    diagnostic(f"  call {pair.number}: {pair.call.name} {shorten(pair.call.arguments, 500)}")
            case ToolEnded() if isinstance(run := self._items[record.run], Run):
                manner = f" ({manner_of(run)})" if manner_of(run) else ""
                number = run.pair.number if run.pair else ""
                diagnostic(f"  result {number}: {run_summary(run)}{manner} {shorten(record.result, 500)}")
                if record.status is RunStatus.UNREACHABLE:
                    diagnostic("  --offline serves sample weather with no network.", "yellow")
            case Noted():
                diagnostic(f"  {record.code or 'note'}: {record.text}", NOTE_COLOURS.get(record.kind))


def final_answer(session: Session) -> str:
    """The last reply's words; or, when the turn stopped at the calls, one line of JSON for each."""
    reply = list(takewhile(lambda node: node.from_model, reversed(session.conversation.nodes)))[::-1]
    calls: list[Call] = [pair.call for pair in session.conversation.open_calls]
    if not calls:
        return "".join(node.text for node in reply).replace("\r\n", "\n")
    parsed = [(call, parse_object(call.arguments)) for call in calls]
    return "\n".join(
        dumps({"name": call.name, "arguments": call.arguments if got is None else got}) for call, got in parsed
    )
