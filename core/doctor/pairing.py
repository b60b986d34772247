"""Whether every call has one result, and every result a call, in the place where the protocol wants it.

Chat Completions wants the results directly after their assistant message. So does Anthropic, which first joins
neighbouring messages of one role. In Responses, OpenAI pairs by id alone, while DeepSeek allows nothing between.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from ...base.jsontext import as_dict
from ..protocols.protocol import Protocol, RawCall, RawResult
from .finding import Finding, found
from .messages import Examined


@dataclass
class _Batch:
    """The calls of one reply."""

    ended_by: int | None = None
    """The first message after the calls that holds something other than results."""


@dataclass
class _Debt:
    call: RawCall
    index: int
    batch: _Batch
    owed: int = 1
    """More than one when calls share an id."""
    answered: bool = False
    running: bool = False


@dataclass
class Pairing:
    protocol: Protocol
    stored: bool
    """Whether earlier calls may be on the vendor's side."""
    _batch: _Batch = field(default_factory=lambda: _Batch(ended_by=-1))
    _debts: list[_Debt] = field(default_factory=list)
    _by_id: dict[str, _Debt] = field(default_factory=dict)
    _strays: list[tuple[RawResult, int, bool]] = field(default_factory=list)
    """Results that answer no call: each with its place, and whether it comes straight after calls."""

    def examine(self, entries: Sequence[Examined]) -> Iterator[Finding]:
        previous, rules = "", self.protocol.pairing
        for entry in entries:
            continues = entry.role == previous == "assistant" and rules.reply_spans_messages
            leading = _leading_results(entry) if rules.results_in_user_message else len(entry.results)
            for result in entry.results[:leading]:
                yield from self._take_result(result, entry)
            if not continues and entry.role != "tool" and (not leading or _holds_more(entry, leading)):
                self._end_batch(entry)
            for result in entry.results[leading:]:
                yield from self._take_result(result, entry)
            if entry.role == "assistant" and not continues:
                self._batch = _Batch()
            for call in entry.calls:
                yield from self._take_call(call, entry.index)
            self.stored |= self.protocol.refers_to_stored(entry.message)
            previous = entry.role
        yield from self._unpaired()

    def _end_batch(self, entry: Examined) -> None:
        if self._batch.ended_by is None:
            self._batch.ended_by = entry.index

    def _take_call(self, call: RawCall, index: int) -> Iterator[Finding]:
        earlier = self._by_id.get(call.id)
        if not call.id:
            yield found("missing-result", "no-id", index, name=call.name)
        elif earlier and earlier.batch is self._batch:
            earlier.owed += 1
            yield found("duplicate-id", "calls", index, id=call.id)
        else:
            if earlier:
                yield found("duplicate-id", "reused", index, id=call.id, other=earlier.index)
            self._by_id[call.id] = _Debt(call, index, self._batch)
            self._debts.append(self._by_id[call.id])

    def _take_result(self, result: RawResult, entry: Examined) -> Iterator[Finding]:
        debt = self._by_id.get(result.id)
        rules, index = self.protocol.pairing, entry.index
        by_id = rules.by_id_alone
        in_place = debt and (debt.batch.ended_by is None or debt.running or debt.call.wire.get("async") is True)
        if debt is None or not (debt.owed or in_place or by_id):
            after_calls = bool(self._debts) and self._debts[-1].batch.ended_by is None
            # Responses also takes an output that names its tool and answers no call.
            if not self.stored and (result.id or not by_id or not result.wire.get("name")):
                self._strays.append((result, index, after_calls and not self._debts[-1].answered))
            return
        if not debt.owed:
            yield found("duplicate-id", "results", index, id=result.id)
        elif rules.results_in_user_message and entry.role != "user":
            yield found("result-out-of-order", "role", index, id=result.id)
        elif not in_place:
            other = debt.batch.ended_by
            case = "apart" if by_id else "behind-text" if other == index else "late"
            yield found("result-out-of-order", case, index, tolerated=by_id, id=result.id, other=other)
        debt.answered = True
        debt.running = self.protocol.stays_open(result)
        if debt.owed and not debt.running:
            debt.owed -= 1

    def _unpaired(self) -> Iterator[Finding]:
        unanswered = {debt.call.id: debt for debt in self._debts if not debt.answered}
        for result, index, after_calls in self._strays:
            if (debt := unanswered.get(result.id)) and debt.index >= index:
                debt.answered = True
                yield found("result-out-of-order", "early", index, id=result.id, other=debt.index)
            elif not result.id:
                yield found("orphan-result", "no-id", index, key=self.protocol.result_id_key)
            else:
                yield found("orphan-result", "wrong-id" if after_calls else "no-call", index, id=result.id)
        for debt in self._debts:
            if not debt.answered and debt.call.wire.get("async") is not True:
                yield found("missing-result", "unanswered", debt.index, id=debt.call.id, name=debt.call.name)


def _leading_results(entry: Examined) -> int:
    blocks = entry.message["content"] if entry.results else ()
    return len(list(takewhile(lambda block: as_dict(block).get("type") == "tool_result", blocks)))


def _holds_more(entry: Examined, results: int) -> bool:
    return entry.results[0].wire is not entry.message and len(entry.message["content"]) > results
