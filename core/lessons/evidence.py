"""What a recording shows of the learner's work, request by request."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from ...tools.runner import RunStatus
from ..conversation.entries import Exchange, Message, Run
from ..conversation.records import Origin
from ..conversation.tree import Conversation
from ..doctor import examine_request
from ..protocols.offer import Offer
from ..protocols.parts import Call, Part, Result, Text


@dataclass
class RoundTrip:
    """One request, the reply, and the tools that ran for it."""

    exchange: Exchange
    opens_turn: bool = False
    calls: list[Call] = field(default_factory=list)
    text: str = ""
    runs: list[Run] = field(default_factory=list)

    @property
    def status(self) -> int | None:
        return self.exchange.ended.status if self.exchange.ended else None

    @cached_property
    def offer(self) -> Offer:
        return self.exchange.protocol.read_offer(self.exchange.fields)

    @cached_property
    def sent(self) -> list[Part]:
        return [part for message in self.exchange.messages for part in self.exchange.protocol.read(message)]

    @property
    def prompt(self) -> str:
        return next((p.text for p in reversed(self.sent) if isinstance(p, Text) and p.role == "user"), "")

    @property
    def results(self) -> list[Result]:
        return [part for part in self.sent if isinstance(part, Result)]

    @property
    def answered(self) -> bool:
        """Whether a tool's result went back, and the model answered in words."""
        return bool(self.text and not self.calls and self.results)

    @property
    def broken(self) -> bool:
        return any(
            finding.code == "missing-result" for finding in examine_request(self.exchange.body, self.exchange.protocol)
        )

    def ran(self, name: str = "", statuses: Collection[RunStatus] = (RunStatus.OK, RunStatus.CANNED)) -> list[Run]:
        return [r for r in self.runs if r.ended and r.ended.status in statuses and name in ("", r.record.name)]


class Evidence:
    def __init__(self, *conversations: Conversation, skip: int = 0) -> None:
        """A program can have several conversations. `skip` leaves out the requests made before a prediction."""
        self.conversation = conversations[-1]
        rounds = [trip for conversation in conversations for trip in _round_trips(conversation)]
        self.rounds = rounds[skip:]

    @property
    def turn(self) -> list[RoundTrip]:
        """The requests since the last prompt."""
        start = max((at for at, trip in enumerate(self.rounds) if trip.opens_turn), default=0)
        return self.rounds[start:]

    @property
    def prompt(self) -> str:
        return self.rounds[-1].prompt if self.rounds else ""


def _round_trips(conversation: Conversation) -> list[RoundTrip]:
    rounds: list[RoundTrip] = []
    prompted = False
    for item in conversation.items.values():
        if isinstance(item, Exchange):
            rounds.append(RoundTrip(item, opens_turn=prompted))
            prompted = False
        elif isinstance(item, Run) and rounds:
            rounds[-1].runs.append(item)
        elif isinstance(item, Message) and item.is_prompt:
            prompted = True
        elif isinstance(item, Message) and item.record.origin is Origin.MODEL and rounds:
            rounds[-1].calls += [part for part in item.parts if isinstance(part, Call)]
            rounds[-1].text += item.text
    return rounds
