"""A history as the doctor goes through it: each message with its place, its author, and its raw calls and results."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...base.jsontext import Json, as_dict
from ..protocols.protocol import Protocol, RawCall, RawResult


@dataclass(eq=False, slots=True)
class Examined:
    index: int
    message: Json
    role: str
    calls: list[RawCall]
    results: list[RawResult]

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and not self.results


def read_messages(messages: Sequence[object], protocol: Protocol, start: int = 0) -> list[Examined]:
    return [read_message(index, messages[index], protocol) for index in range(start, len(messages))]


def read_message(index: int, given: object, protocol: Protocol) -> Examined:
    message = as_dict(given)
    role = protocol.author(message)
    calls = protocol.raw_calls(message) if role == "assistant" else []
    return Examined(index, message, role, calls, protocol.raw_results(message))
