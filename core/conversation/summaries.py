"""The one-line summaries of an exchange and of a run that the screen, the command line and the exports share."""

from collections.abc import Iterable

from ...base.catalogue import tr
from ...base.jsontext import dumps, parse_object
from ...base.text import duration, shorten
from .entries import Exchange, Run, SideRequest
from .records import ExchangeOutcome, Manner
from .tree import Conversation

NOT_MODELS = ("practice", "you", "toolglass")
"""As recordings name them: the practice vendor, the user, and the relay when it refuses a request."""


def argument_values(arguments: str, length: int = 60) -> str:
    """A call's arguments at a glance."""
    parsed = parse_object(arguments) if len(arguments) < 10_000 else None
    values = (value if isinstance(value, str) else dumps(value) for value in (parsed or {}).values())
    return shorten(arguments if parsed is None else ", ".join(values), length)


def request_summary(exchange: Exchange) -> str:
    last, attempt = exchange.carried - 1, exchange.record.attempt
    carried = "messages" if last > 0 else "one-message" if last == 0 else "no-messages"
    summary = tr(
        "summary.request",
        number=exchange.number,
        attempt=tr("summary.attempt", number=attempt) if attempt > 1 else "",
        carried=tr(f"summary.{carried}", last=last),
    )
    return f"{summary} · {exchange.record.caller}" if exchange.record.caller else summary


def response_summary(exchange: Exchange | SideRequest) -> list[str]:
    if (ended := exchange.ended) is None:
        return []
    facts = [str(ended.status or tr("summary.no-response")), duration(exchange.seconds)]
    if ended.tokens_in is not None or ended.tokens_out is not None:
        sent, received = ("?" if count is None else count for count in (ended.tokens_in, ended.tokens_out))
        facts += [tr("summary.tokens", sent=sent, received=received), *spending([exchange])]
    if ended.finish and isinstance(exchange, Exchange):
        facts.append(f'{exchange.protocol.finish_field} "{ended.finish}"')
    if ended.outcome is ExchangeOutcome.CANCELLED:
        facts.append(tr("summary.cancelled"))
    return facts


def totals(*conversations: Conversation, brief: bool = False) -> list[str]:
    """Of every branch. `brief` leaves out side requests and the kinds of tokens, for a narrow place."""
    facts = [tr("summary.all-requests", count=sum(len(each.exchanges) for each in conversations))]
    if not brief and (others := sum(len(each.requests) - len(each.exchanges) for each in conversations)):
        facts.append(tr("summary.side-requests", count=others))
    if tokens := sum(each.tokens for each in conversations):
        requests = [request for each in conversations for request in each.requests.values()]
        facts += [tr("summary.all-tokens", count=tokens), *spending(requests, brief)]
    return [*facts, duration(sum(each.seconds for each in conversations))]


def spending(requests: Iterable[Exchange | SideRequest], brief: bool = False) -> list[str]:
    """Cached tokens, reasoning tokens and cost: each only if there is some, and it is known."""
    from .costs import spent_in_all

    spent = spent_in_all(requests)
    counts = {} if brief else {"summary.cached": spent.cached, "summary.reasoning": spent.reasoning}
    facts = [tr(code, count=count) for code, count in counts.items() if count]
    if spent.dollars is not None:
        cost = tr("summary.estimate", cost=_dollars(spent.dollars)) if spent.estimated else _dollars(spent.dollars)
        facts.append(tr("summary.at-least", cost=cost) if spent.incomplete else cost)
    return facts


def _dollars(amount: float) -> str:
    """To the cent, or to two figures: a request often costs a hundredth of one."""
    places = 2
    while 0 < amount < 10 ** (1 - places) and places < 8:
        places += 1
    return f"${amount:,.{places}f}"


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
