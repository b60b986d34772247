"""The classic mistakes, made on purpose. Each breaks the latest round of calls and results, on a new branch."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.errors import InputError
from ...base.jsontext import Json, as_dict, dumps, loads
from ...tools.runner import failure
from ..conversation.tree import Conversation
from ..protocols.parts import Call, Result, Text
from ..protocols.protocol import Protocol
from ..vendors.adapting import drop_reasoning, rename_ids

if TYPE_CHECKING:
    from .session import Session

_TELLING = re.compile("result|temp|feels|^low$|^high$")  # the figures that an answer is likely to quote
_NUMBER = re.compile(r"\d+")


@cache
def _texts() -> Json:
    return tomllib.loads((Path(__file__).parent.parent / "doctor" / "mistakes.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Round:
    """The history up to the latest results, in three runs of messages."""

    protocol: Protocol
    before: list[Json]
    reply: list[Json]
    answers: list[Json]
    results: list[Result]
    words: Json
    """What to write into messages, in the chat's language."""

    @property
    def messages(self) -> list[Json]:
        return [*self.before, *self.reply, *self.answers]

    def with_results(self, change: Callable[[Result], Result | None]) -> list[Json]:
        """The history with the round's results changed or, for None, dropped. All else in their messages stays."""
        in_blocks = self.protocol.name == "anthropic"

        def changed(holder: Json) -> list[Json]:
            parts = self.protocol.read({"role": "user", "content": [holder]} if in_blocks else holder)
            if not parts or not isinstance(old := parts[0], Result) or (new := change(old)) == old:
                return [holder]
            written = self.protocol.write([new] if new else [])
            # Anthropic refuses `status` beside `is_error`.
            kept = {key: value for key, value in holder.items() if not in_blocks or key != "status"}
            return [kept | (message["content"][0] if in_blocks else message) for message in written]

        answers = []
        for message in self.answers:
            if not in_blocks:
                answers += changed(message)
            elif blocks := [new for block in message["content"] for new in changed(block)]:
                answers.append(message | {"content": blocks})
        return [*self.before, *self.reply, *answers]


@dataclass(frozen=True)
class Mistake:
    name: str
    make: Callable[[Round], list[Json]]
    """The broken history; the unchanged one if there is nothing to break."""

    def title(self, lang: str) -> str:
        return str(_texts()[self.name][lang]["title"])

    def explanation(self, lang: str) -> str:
        """What was broken, and what to expect from strict and lenient vendors."""
        return str(_texts()[self.name][lang]["explanation"])


def commit_mistake(session: "Session", name: str) -> None:
    """Make the mistake on a new branch. `session.proceed()` then sends it as it is."""
    lang = session.settings.lang
    words = _texts()["words"][lang]
    if name not in MISTAKES:
        raise InputError(words["unknown"].format(name=name, names=", ".join(MISTAKES)))
    session.check_can_send()
    latest = _latest_round(session.conversation, session.history_protocol, words)
    broken = MISTAKES[name].make(latest)
    if broken == latest.messages:
        raise InputError(_texts()[name][lang]["impossible"])
    session.rewrite(broken, MISTAKES[name].explanation(lang), code=name)


def _latest_round(conversation: Conversation, protocol: Protocol, words: Json) -> Round:
    nodes, messages = conversation.nodes, conversation.messages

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
        raise InputError(words["no-round"])
    if {part.id for part in parts if isinstance(part, Call)} != {result.call_id for result in results}:
        raise InputError(words["broken"])
    return Round(protocol, messages[:start], messages[start:middle], messages[middle:end], results, words)


def _drop_result(latest: Round) -> list[Json]:
    return latest.with_results(lambda result: None if result == latest.results[-1] else result)


def _drop_assistant(latest: Round) -> list[Json]:
    return [*latest.before, *latest.answers]


def _corrupt_id(latest: Round) -> list[Json]:
    """The length and alphabet stay, so that a vendor objects to the pairing and not to the id's form."""
    right, taken = latest.results[-1].call_id, dumps(latest.messages)
    wrong = next((right[:-1] + letter for letter in "XYZQ" if f'"{right[:-1]}{letter}"' not in taken), right + "XX")
    return [*latest.messages[:-1], rename_ids(latest.answers[-1], {right: wrong})]


def _interleave(latest: Round) -> list[Json]:
    between = latest.protocol.write([Text("user", latest.words["interruption"])])
    return [*latest.before, *latest.reply, *between, *latest.answers]


def _strip_reasoning(latest: Round) -> list[Json]:
    messages = latest.messages
    stripped = drop_reasoning(messages, latest.protocol)
    # In Responses, items lose their ids even when there is no reasoning item to drop.
    return messages if latest.protocol.name == "responses" and len(stripped) == len(messages) else stripped


def _value(result: Result) -> Any:
    with suppress(ValueError):
        return loads(result.content)
    return result.content


def _python_repr(latest: Round) -> list[Json]:
    def change(result: Result) -> Result:
        return replace(result, content=str(value)) if isinstance(value := _value(result), dict | list) else result

    return latest.with_results(change)


def _escape_unicode(latest: Round) -> list[Json]:
    return latest.with_results(lambda r: r if r.content.isascii() else replace(r, content=json.dumps(_value(r))))


def _tool_fails(latest: Round) -> list[Json]:
    error = failure(latest.words["failure"]).content
    return _change_last_success(latest, lambda result: Result(result.call_id, error, failed=True))


def _tool_lies(latest: Round) -> list[Json]:
    def lie(result: Result) -> Result:
        value = _value(result)
        false = next((new for everywhere in (False, True) if (new := _falsified(value, everywhere)) != value), None)
        text = latest.words["lie"] if false is None else false if value is result.content else dumps(false)
        return replace(result, content=text)

    return _change_last_success(latest, lie)


def _change_last_success(latest: Round, change: Callable[[Result], Result]) -> list[Json]:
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
