"""What a question can be about. The right answer is read from the recording, so it holds for any vendor."""

from collections.abc import Callable
from dataclasses import dataclass

from ...base.jsontext import parse_object
from ..protocols.parts import Call, Thought, plain
from .answers import NO, NONE, YES, Form
from .evidence import RoundTrip

Turn = list[RoundTrip]


@dataclass(frozen=True)
class Fact:
    form: Form
    read: Callable[[Turn, str], list[str]]
    """From a turn and what follows the colon in the fact's name: the right answers, the one to show first."""
    either: tuple[str, ...] = ()
    """Its possible answers, if there are only two."""


def _whether(true: object) -> list[str]:
    return [YES if true else NO]


def _calls(turn: Turn) -> list[Call]:
    return [call for trip in turn for call in trip.calls]


def _requests(turn: Turn, _: str) -> list[str]:
    return [str(sum(trip.exchange.record.attempt == 1 for trip in turn))]


def _argument(turn: Turn, name: str) -> list[str]:
    given = (parse_object(call.arguments) or {} for call in _calls(turn))
    return [plain(arguments[name]) for arguments in given if name in arguments][:1] or [NONE]


def _first_call_ran(turn: Turn, _: str) -> list[str]:
    return _whether(any(run.reached_tool for trip in turn[:1] for run in trip.runs[:1]))


def _thinking_sent(turn: Turn, _: str) -> list[str]:
    return _whether(any(isinstance(part, Thought) for trip in turn for part in trip.sent))


def _ids(turn: Turn, _: str) -> list[str]:
    return [text for call in _calls(turn) for text in (call.id[-4:], call.id)]


def _finish(turn: Turn, _: str) -> list[str]:
    return [trip.exchange.ended.finish or NONE for trip in turn if trip.calls and trip.exchange.ended]


def _arguments_type(turn: Turn, _: str) -> list[str]:
    return ["object" if trip.exchange.protocol.arguments_type is dict else "string" for trip in turn]


FACTS = {
    "requests": Fact(Form.NUMBER, _requests),
    "calls": Fact(Form.NUMBER, lambda turn, _: [str(len(_calls(turn)))]),
    "called": Fact(Form.YES_OR_NO, lambda turn, _: _whether(_calls(turn))),
    "accepted": Fact(Form.YES_OR_NO, lambda turn, _: _whether(turn and turn[-1].status == 200)),
    "first-call-ran": Fact(Form.YES_OR_NO, _first_call_ran),
    "thinking-sent": Fact(Form.YES_OR_NO, _thinking_sent),
    "tool": Fact(Form.WORD, lambda turn, _: [call.name for call in _calls(turn)][:1] or [NONE]),
    "argument": Fact(Form.WORD, _argument),
    "id": Fact(Form.WORD, _ids),
    "finish": Fact(Form.WORD, _finish),
    "arguments-type": Fact(Form.WORD, _arguments_type, ("object", "string")),
}
