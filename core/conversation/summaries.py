"""The one-line summaries of an exchange and of a run that the screen, the command line and the exports share."""

from ...base.catalogue import tr
from ...base.jsontext import dumps, parse_object
from ...base.text import duration, shorten
from .entries import Exchange, Run, SideRequest
from .records import ExchangeOutcome, Manner

NOT_MODELS = ("practice", "you", "toolglass")
"""As recordings name them: the practice vendor, the user, and the relay when it refuses a request."""


def argument_values(arguments: str, length: int = 60) -> str:
    """A call's arguments at a glance."""
    parsed = parse_object(arguments) if len(arguments) < 10_000 else None
    values = (value if isinstance(value, str) else dumps(value) for value in (parsed or {}).values())
    return shorten(arguments if parsed is None else ", ".join(values), length)


def request_summary(exchange: Exchange) -> str:
    last, attempt = exchange.carried - 1, exchange.record.attempt
    carried = f"messages 0-{last}" if last > 0 else "message 0" if last == 0 else "no messages"
    summary = f"request {exchange.number}{f' (attempt {attempt})' if attempt > 1 else ''} sent {carried}"
    return f"{summary} · {exchange.record.caller}" if exchange.record.caller else summary


def response_summary(exchange: Exchange | SideRequest) -> list[str]:
    if (ended := exchange.ended) is None:
        return []
    facts = [str(ended.status or "no response"), duration(exchange.seconds)]
    if ended.tokens_in is not None or ended.tokens_out is not None:
        facts.append("→".join("?" if n is None else str(n) for n in (ended.tokens_in, ended.tokens_out)) + " tokens")
    if ended.finish and isinstance(exchange, Exchange):
        facts.append(f'{exchange.protocol.finish_field} "{ended.finish}"')
    if ended.outcome is ExchangeOutcome.CANCELLED:
        facts.append("cancelled")
    return facts


def run_summary(run: Run) -> str:
    return tr(f"run.{run.ended.status}", time=duration(run.seconds)) if run.ended else tr("run.running")


def run_headline(run: Run) -> str:
    if run.record.manner is Manner.PROGRAM:
        return run.record.name[:80]
    return tr("run.ran" if run.reached_tool else "run.answered", name=run.record.name[:80])


def manner_of(run: Run) -> str:
    return "" if run.record.manner is Manner.ALONE else tr(f"run.{run.record.manner}")


def repair_lines(exchange: Exchange) -> list[str]:
    code = "repair.line" if exchange.record.caller is None else "repair.only-shown"
    return [tr(code, repair=repair) for repair in exchange.ended.repairs] if exchange.ended else []


def answerer(exchange: Exchange) -> str:
    """The model that was asked, or whatever stood in for one."""
    vendor = exchange.record.vendor
    if vendor == "you":  # a prompt is labelled "you" too
        return tr("watch.you-as-model")
    return vendor if vendor in NOT_MODELS else str(exchange.fields.get("model"))
