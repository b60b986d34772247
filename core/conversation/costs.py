"""What requests used and cost, worked out from their recorded replies.

A price comes from the reply, or else from the list bundled with `genai-prices`, which is never fetched anew. That list
is slow to load, so nothing here loads it but `load_prices`, and until then there are no estimates.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from weakref import WeakKeyDictionary

from ...base.jsontext import as_str, parse_object
from ..protocols.recorded import Usage, usage_in
from .entries import Exchange, SideRequest
from .patches import text_of

NOT_BILLED = ("practice", "you", "toolglass", "recording")
"""Who can answer a watched program in its vendor's place."""

Sent = Exchange | SideRequest


@dataclass
class Spent:
    """For one request or many."""

    cached: int = 0
    reasoning: int = 0
    dollars: float | None = None
    estimated: bool = False
    incomplete: bool = False
    """Whether a vendor billed something that has no known price."""


_usages: WeakKeyDictionary[Sent, Usage] = WeakKeyDictionary()
_spent: WeakKeyDictionary[Sent, Spent] = WeakKeyDictionary()
_prices_loaded = False


def may_be_billed(request: Sent) -> bool:
    """Every vendor in the price list has an https address, and no server on this machine does."""
    stood_in = isinstance(request, Exchange) and request.record.vendor in NOT_BILLED
    return request.record.url.startswith("https://") and not stood_in


def needs_prices(requests: Iterable[Sent]) -> bool:
    return not _prices_loaded and any(map(_needs_estimate, requests))


def load_prices(requests: Iterable[Sent] = ()) -> None:
    """For a thread. The estimates for `requests` are made there too, since a long chat has thousands."""
    global _prices_loaded
    import genai_prices.data  # noqa: F401

    _prices_loaded = True
    for request in requests:
        spent_on(request)


def spent_on(request: Sent) -> Spent:
    if known := _spent.get(request):
        return known
    if request.ended is None:
        return Spent()
    usage = _usage(request)
    spent = Spent(usage.cached, usage.reasoning)
    if _needs_estimate(request):
        if not _prices_loaded:
            spent.incomplete = True
            return spent
        spent.dollars = _estimate(request, usage)
        spent.estimated = spent.dollars is not None
    elif not (isinstance(request, Exchange) and request.record.vendor in NOT_BILLED):
        spent.dollars = usage.dollars
    answered = request.ended.status == 200 and (isinstance(request, Exchange) or request.ended.tokens_in is not None)
    spent.incomplete = spent.dollars is None and answered and may_be_billed(request)
    _spent[request] = spent
    return spent


def spent_in_all(requests: Iterable[Sent]) -> Spent:
    total = Spent()
    for spent in map(spent_on, requests):
        total.cached += spent.cached
        total.reasoning += spent.reasoning
        total.estimated |= spent.estimated
        total.incomplete |= spent.incomplete
        if spent.dollars is not None:
            total.dollars = (total.dollars or 0) + spent.dollars
    return total


def _usage(request: Sent) -> Usage:
    if request not in _usages:
        counted = request.ended and (request.ended.tokens_in is not None or request.ended.tokens_out is not None)
        _usages[request] = usage_in(request.response) if counted else Usage()
    return _usages[request]


def _needs_estimate(request: Sent) -> bool:
    ended = request.ended
    counted = ended is not None and ended.tokens_in is not None and ended.tokens_out is not None
    # An export keeps no chunks, and without the reply's cached tokens an estimate would be too high.
    return counted and bool(request.chunks) and may_be_billed(request) and _usage(request).dollars is None


def _estimate(request: Sent, usage: Usage) -> float | None:
    import genai_prices

    assert request.ended is not None
    fields = request.fields if isinstance(request, Exchange) else parse_object(text_of(request.content)) or {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about counts that a model's price has no use for
            counts = genai_prices.Usage(
                input_tokens=request.ended.tokens_in,
                output_tokens=(request.ended.tokens_out or 0) + usage.uncounted,
                cache_read_tokens=usage.cached,
                cache_write_tokens=usage.written,
                cache_write_1h_tokens=usage.written_for_an_hour,
            )
            price = genai_prices.calc_price(
                counts,
                as_str(fields.get("model")),
                provider_api_url=request.record.url,
                genai_request_timestamp=datetime.fromtimestamp(request.record.at, UTC),
            )
    except (LookupError, ValueError, ArithmeticError, OSError):  # not in the list, or figures that do not add up
        return None
    return float(price.total_price)
