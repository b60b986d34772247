"""The classic mistakes, made on purpose. Each breaks the latest round of calls and results, on a new branch."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, as_dict, dumps, loads
from ...tools.runner import failure
from ..conversation.tree import Conversation
from ..protocols.convert import drop_reasoning
from ..protocols.parts import Call, Result, Text
from ..protocols.protocol import Protocol, ReasoningForm
from .history import ChatHistory

_TELLING = re.compile("result|temp|feels|^low$|^high$")  # the figures that an answer is likely to quote
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class LatestRound:
    """The history up to the latest results, in three runs of messages."""

    protocol: Protocol
    before: list[Json]
    reply: list[Json]
    answers: list[Json]
    results: list[Result]
    lang: str
    """Of what is written into messages."""

    @property
    def messages(self) -> list[Json]:
        return [*self.before, *self.reply, *self.answers]

    def with_results(self, change: Callable[[Result], Result | None]) -> list[Json]:
        """The history with the round's results changed or, for None, dropped. All else in their messages stays."""
        answers = (self.protocol.with_results(message, change) for message in self.answers)
        return [*self.before, *self.reply, *filter(None, answers)]


@dataclass(frozen=True)
class Mistake:
    name: str
    make: Callable[[LatestRound], list[Json]]
    """The broken history; the unchanged one if there is nothing to break."""

    @property
    def title(self) -> Phrase:
        return phrase(f"mistake.{self.name}-title")

    @property
    def explanation(self) -> Phrase:
        """What was broken, and what to expect from strict and lenient vendors."""
        return phrase(f"mistake.{self.name}-explanation")


def commit_mistake(history: ChatHistory, name: str) -> None:
    """Make the mistake on a new branch. `session.proceed()` then sends it as it is."""
    if name not in MISTAKES:
        raise InputError("mistake.unknown", name=name, names=list(MISTAKES))
    latest = _latest_round(history.conversation, history.protocol, history.setup.settings.lang)
    broken = MISTAKES[name].make(latest)
    if broken == latest.messages:
        raise InputError(f"mistake.{name}-impossible")
    history.rewrite(broken, MISTAKES[name].explanation, code=name)


def _latest_round(conversation: Conversation, protocol: Protocol, lang: str) -> LatestRound:
    nodes, messages = conversation.nodes, conversation.unmasked_messages

    def back_over(at: int, skip: Callable[[int], bool]) -> int:
        while at and skip(at - 1):
            at -= 1
        return at

    def answers(at: int) -> bool:
        return any(isinstance(part, Result) for part in nodes[at].parts)

    end = back_over(len(nodes), lambda at: not answers(at))
    middle = back_over(end, answers)
    start = back_over(middle, lambda at: nodes[at].from_model)
    parts = [part for node in nodes[start:end] for part in node.parts]
    results = [part for part in parts if isinstance(part, Result)]
    if not results:
        raise InputError("mistake.no-round")
    if {part.id for part in parts if isinstance(part, Call)} != {result.call_id for result in results}:
        raise InputError("mistake.broken")
    return LatestRound(protocol, messages[:start], messages[start:middle], messages[middle:end], results, lang)


def _drop_result(latest: LatestRound) -> list[Json]:
    return latest.with_results(lambda result: None if result == latest.results[-1] else result)


def _drop_assistant(latest: LatestRound) -> list[Json]:
    return [*latest.before, *latest.answers]


def _corrupt_id(latest: LatestRound) -> list[Json]:
    """The length and alphabet stay, so that a vendor objects to the pairing and not to the id's form."""
    right, taken = latest.results[-1].call_id, dumps(latest.messages)
    wrong = next((right[:-1] + letter for letter in "XYZQ" if f'"{right[:-1]}{letter}"' not in taken), right + "XX")
    return [*latest.messages[:-1], latest.protocol.with_ids(latest.answers[-1], {right: wrong})]


def _interleave(latest: LatestRound) -> list[Json]:
    between = latest.protocol.write([Text("user", phrase("mistake.interruption").text(latest.lang))])
    return [*latest.before, *latest.reply, *between, *latest.answers]


def _strip_reasoning(latest: LatestRound) -> list[Json]:
    messages = latest.messages
    stripped = drop_reasoning(messages, latest.protocol)
    # Items lose their ids even when there is no reasoning item to drop.
    nothing_dropped = latest.protocol.reasoning is ReasoningForm.ITEM and len(stripped) == len(messages)
    return messages if nothing_dropped else stripped


def _value(result: Result) -> Any:
    with suppress(ValueError):
        return loads(result.content)
    return result.content


def _python_repr(latest: LatestRound) -> list[Json]:
    def change(result: Result) -> Result:
        return replace(result, content=str(value)) if isinstance(value := _value(result), dict | list) else result

    return latest.with_results(change)


def _escape_unicode(latest: LatestRound) -> list[Json]:
    return latest.with_results(lambda r: r if r.content.isascii() else replace(r, content=json.dumps(_value(r))))


def _tool_fails(latest: LatestRound) -> list[Json]:
    error = failure(phrase("mistake.failure").text(latest.lang)).content
    return _change_last_success(latest, lambda result: Result(result.call_id, error, failed=True))


def _tool_lies(latest: LatestRound) -> list[Json]:
    def lie(result: Result) -> Result:
        value = _value(result)
        false = next((new for everywhere in (False, True) if (new := _falsified(value, everywhere)) != value), None)
        text = (
            phrase("mistake.lie").text(latest.lang)
            if false is None
            else false
            if value is result.content
            else dumps(false)
        )
        return replace(result, content=text)

    return _change_last_success(latest, lie)


def _change_last_success(latest: LatestRound, change: Callable[[Result], Result]) -> list[Json]:
    target = next((result for result in reversed(latest.results) if not result.failed), None)
    return latest.with_results(lambda result: change(result) if result == target else result)


def _falsified(value: Any, wanted: bool) -> Any:
    """`value` with other figures: all of them if `wanted`, or else those under a telling key."""
    if isinstance(value, list):
        return [_falsified(item, wanted) for item in value]
    if fields := as_dict(value):
        return {key: _falsified(item, wanted or bool(_TELLING.search(key))) for key, item in fields.items()}
    if not wanted:
        return value
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return round(value + 30, 6) if abs(value) < 1e12 else -value
    return _NUMBER.sub(lambda digits: f"9{digits[0]}", value, count=1) if isinstance(value, str) else value


MISTAKES = {
    mistake.name: mistake
    for mistake in (
        Mistake("drop-result", _drop_result),
        Mistake("drop-assistant", _drop_assistant),
        Mistake("corrupt-id", _corrupt_id),
        Mistake("interleave", _interleave),
        Mistake("strip-reasoning", _strip_reasoning),
        Mistake("python-repr", _python_repr),
        Mistake("escape-unicode", _escape_unicode),
        Mistake("tool-fails", _tool_fails),
        Mistake("tool-lies", _tool_lies),
    )
}
