"""The trace as lines of text, for `toolglass ask` and `toolglass watch --headless`."""

from collections.abc import Callable
from itertools import takewhile
from threading import Thread
from urllib.parse import urlsplit

from ..base.catalogue import tr
from ..base.jsontext import dumps, parse_object
from ..base.text import shorten
from ..core.chat.session import Session
from ..core.conversation.costs import load_prices, may_be_billed, needs_prices
from ..core.conversation.entries import Exchange, Message, Run, SideRequest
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
from ..core.conversation.summaries import (
    NOT_MODELS,
    manner_of,
    repair_lines,
    request_summary,
    response_summary,
    run_summary,
    totals,
)
from ..core.conversation.tree import Conversation
from ..core.protocols.parts import Call
from ..core.vendors.vendor import LOCAL, PRACTICE
from ..tools.runner import RunStatus
from .headless import diagnostic

NOTE_COLOURS = {NoteKind.ERROR: "red", NoteKind.STOP: "red", NoteKind.WARNING: "yellow"}


def warn_of_practice(vendor: str) -> None:
    if vendor == PRACTICE:
        diagnostic(tr("headless.practice"), dim=True)


class TracePrinter:
    def __init__(self, conversation: Conversation, prefix: Callable[[], str] = str) -> None:
        """`prefix` starts each line, to tell conversations apart."""
        self._items, self._requests, self._prefix = conversation.items, conversation.requests, prefix
        self._loading: Thread | None = None

    def _print(self, text: str, colour: str | None = None, dim: bool = False) -> None:
        diagnostic(self._prefix() + text, colour, dim)

    def __call__(self, record: Record) -> None:
        match record:
            case ExchangeStarted() if isinstance(exchange := self._items[record.id], Exchange):
                if may_be_billed(exchange) and not self._loading:  # while the vendor is at work
                    self._loading = Thread(target=load_prices)
                    self._loading.start()
                summary, model = request_summary(exchange), str(exchange.fields.get("model"))
                sent = tr("summary.sent-to", summary=summary, recipient=_recipient(record), model=model)
                self._print(f"→ {sent}", "cyan")
                for note in record.notes:
                    self._print(f"  {tr('summary.note', note=note)}", dim=True)
            case ExchangeEnded() if isinstance(answered := self._items.get(record.exchange), Exchange):
                if needs_prices([answered]):
                    load_prices()
                self._print(f"← {' · '.join(response_summary(answered))}", "cyan")
                for repair in repair_lines(answered):
                    self._print(f"  {repair}", dim=True)
                if record.error:
                    code = "summary.error" if record.retry_in is None else "summary.error-retry"
                    self._print(f"  {tr(code, error=record.error, seconds=record.retry_in)}", "red")
            case ExchangeEnded() if isinstance(side := self._requests[record.exchange], SideRequest):
                if needs_prices([side]):
                    load_prices()
                facts = [f"{side.record.method} {side.record.url}", *response_summary(side), str(record.error or "")]
                self._print(f"↔ {' · '.join(filter(None, facts))}", dim=True)
            case MessageAdded(origin=Origin.MODEL) if isinstance(message := self._items[record.id], Message):
                for pair in message.pairs.values():
                    call = f"{pair.call.name} {shorten(pair.call.arguments, 500)}"
                    self._print(f"  {tr('summary.call', number=pair.number, call=call)}")
            case ToolEnded() if isinstance(run := self._items[record.run], Run):
                manner = tr("summary.manner", manner=manner_of(run)) if manner_of(run) else ""
                number = run.pair.number if run.pair else ""
                result = f"{run_summary(run)}{manner} {shorten(record.result, 500)}"
                self._print(f"  {tr('summary.result', number=number, result=result)}")
                for line in record.printed.splitlines():
                    self._print(f"    {tr('project.printed')}{line}", dim=True)
                if record.status is RunStatus.UNREACHABLE:
                    self._print(f"  {tr('summary.try-offline')}", "yellow")
            case Noted():
                said = f"{record.code}: {record.text}" if record.code else tr("summary.note", note=record.text)
                self._print(f"  {said}", NOTE_COLOURS.get(record.kind))


def print_totals(*conversations: Conversation) -> None:
    """A single request has said it all in its own line."""
    if sum(len(conversation.requests) for conversation in conversations) > 1:
        diagnostic(tr("summary.in-all", facts=totals(*conversations)), dim=True)


def _recipient(record: ExchangeStarted) -> str:
    """Another program's vendor is only a guess from the address, so the address is what is said."""
    if record.caller is None or record.vendor in (*NOT_MODELS, "recording", LOCAL):
        return record.vendor
    return urlsplit(record.url).netloc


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
