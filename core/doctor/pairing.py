"""Whether every call has one result, and every result a call, in the place where the protocol wants it.

Chat Completions wants the results directly after their assistant message. So does Anthropic, which first joins
neighbouring messages of one role. In Responses, OpenAI pairs by id alone, while DeepSeek allows nothing between.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from ...base.jsontext import as_dict
from .finding import Finding, found
from .messages import CallAt, ResultAt, Step


@dataclass
class _Round:
    """The calls of one reply."""

    ended_by: int | None = None
    """The first message after the calls that holds something other than results."""


@dataclass
class _Debt:
    call: CallAt
    round: _Round
    owed: int = 1
    """More than one when calls share an id."""
    answered: bool = False
    running: bool = False


@dataclass
class Pairing:
    protocol: str
    stored: bool
    """Whether earlier calls may be on the vendor's side."""
    _round: _Round = field(default_factory=lambda: _Round(ended_by=-1))
    _debts: list[_Debt] = field(default_factory=list)
    _by_id: dict[str, _Debt] = field(default_factory=dict)
    _strays: list[tuple[ResultAt, bool]] = field(default_factory=list)

    def examine(self, steps: Sequence[Step]) -> Iterator[Finding]:
        previous = ""
        for step in steps:
            continues = step.role == previous == "assistant" and self.protocol != "chat"
            leading = len(step.results) if self.protocol != "anthropic" else _leading_results(step)
            for result in step.results[:leading]:
                yield from self._take_result(result, step)
            if not continues and step.role != "tool" and (not leading or _holds_more(step, leading)):
                self._end_round(step)
            for result in step.results[leading:]:
                yield from self._take_result(result, step)
            if step.role == "assistant" and not continues:
                self._round = _Round()
            for call in step.calls:
                yield from self._take_call(call)
            self.stored |= self.protocol == "responses" and _is_reference(step)
            previous = step.role
        yield from self._unpaired()

    def _end_round(self, step: Step) -> None:
        if self._round.ended_by is None:
            self._round.ended_by = step.index

    def _take_call(self, call: CallAt) -> Iterator[Finding]:
        earlier = self._by_id.get(call.id)
        if not call.id:
            yield found("missing-result", "no-id", call.index, name=call.name)
        elif earlier and earlier.round is self._round:
            earlier.owed += 1
            yield found("duplicate-id", "calls", call.index, id=call.id)
        else:
            if earlier:
                yield found("duplicate-id", "reused", call.index, id=call.id, other=earlier.call.index)
            self._by_id[call.id] = _Debt(call, self._round)
            self._debts.append(self._by_id[call.id])

    def _take_result(self, result: ResultAt, step: Step) -> Iterator[Finding]:
        debt = self._by_id.get(result.id)
        by_id = self.protocol == "responses"
        in_place = debt and (debt.round.ended_by is None or debt.running or debt.call.wire.get("async") is True)
        if debt is None or not (debt.owed or in_place or by_id):
            after_calls = bool(self._debts) and self._debts[-1].round.ended_by is None
            # Responses also takes an output that names its tool and answers no call.
            if not self.stored and (result.id or not by_id or not result.wire.get("name")):
                self._strays.append((result, after_calls and not self._debts[-1].answered))
            return
        if not debt.owed:
            yield found("duplicate-id", "results", result.index, id=result.id)
        elif self.protocol == "anthropic" and step.role != "user":
            yield found("result-out-of-order", "role", result.index, id=result.id)
        elif not in_place:
            other = debt.round.ended_by
            case = "apart" if by_id else "behind-text" if other == result.index else "late"
            yield found("result-out-of-order", case, result.index, tolerated=by_id, id=result.id, other=other)
        # Anthropic keeps a call open for more results while they say "running".
        debt.answered, debt.running = True, self.protocol == "anthropic" and result.wire.get("status") == "running"
        debt.owed = max(0, debt.owed - (not debt.running))

    def _unpaired(self) -> Iterator[Finding]:
        unanswered = {debt.call.id: debt for debt in self._debts if not debt.answered}
        for result, after_calls in self._strays:
            if (debt := unanswered.get(result.id)) and debt.call.index >= result.index:
                debt.answered = True
                yield found("result-out-of-order", "early", result.index, id=result.id, other=debt.call.index)
            elif not result.id:
                key = {"chat": "tool_call_id", "responses": "call_id", "anthropic": "tool_use_id"}[self.protocol]
                yield found("orphan-result", "no-id", result.index, key=key)
            else:
                yield found("orphan-result", "wrong-id" if after_calls else "no-call", result.index, id=result.id)
        for debt in self._debts:
            if not debt.answered and debt.call.wire.get("async") is not True:
                yield found("missing-result", "unanswered", debt.call.index, id=debt.call.id, name=debt.call.name)


def _leading_results(step: Step) -> int:
    blocks = step.message["content"] if step.results else ()
    return len(list(takewhile(lambda block: as_dict(block).get("type") == "tool_result", blocks)))


def _holds_more(step: Step, results: int) -> bool:
    return step.results[0].wire is not step.message and len(step.message["content"]) > results


def _is_reference(step: Step) -> bool:
    """Whether the item stands for stored ones, which may be calls."""
    kind = step.message.get("type")
    return kind in ("item_reference", "compaction") or (kind is None and step.message.keys() - {"type"} == {"id"})
