"""What a run's requests used. They are in no conversation on screen, so no other total has them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ...base.catalogue import tr
from ..conversation.costs import Sent, load_prices, needs_prices
from ..conversation.summaries import spending
from ..recordings.file import parse_recording


def usage_line(recordings: Iterable[str]) -> str:
    """Tokens, and the cost if that is known. Empty if the vendor counted nothing. For a thread: prices load slowly."""
    tokens = 0

    def requests() -> Iterator[Sent]:
        nonlocal tokens
        for recording in recordings:
            conversation = parse_recording(recording.encode(), Path())
            tokens += conversation.tokens
            if needs_prices(conversation.exchanges):
                load_prices()
            yield from conversation.exchanges

    facts = spending(requests())
    return tr("bench.used", facts=[tr("summary.all-tokens", count=tokens), *facts]) if tokens else ""
