"""What a lesson's task can ask of a recording. Each check takes the evidence and the task's `given`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from ...base.jsontext import as_str, dumps, parse_object
from ...tools.runner import RunStatus
from ...tools.tool import BUILT_IN
from ..conversation.entries import Exchange, Message, Note, Run
from ..conversation.records import HeadMoved, Manner, NoteKind, Origin
from ..conversation.tree import Conversation
from ..conversation.turns import spell
from ..doctor import examine_request
from ..protocols.offer import MODES, Offer
from ..protocols.parts import Call, Result
from ..vendors.vendor import PRACTICE

AGREEING_RUNS = 5


@dataclass
class RoundTrip:
    """One request, the reply, and the tools that ran for it."""

    exchange: Exchange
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
    def results(self) -> list[Result]:
        parts = (part for message in self.exchange.messages for part in self.exchange.protocol.read(message))
        return [part for part in parts if isinstance(part, Result)]

    @property
    def broken(self) -> bool:
        return any(
            finding.code == "missing-result" for finding in examine_request(self.exchange.body, self.exchange.protocol)
        )

    def ran(self, name: str = "", statuses: Collection[RunStatus] = (RunStatus.OK,)) -> list[Run]:
        return [r for r in self.runs if r.ended and r.ended.status in statuses and name in ("", r.record.name)]


class Evidence:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.rounds: list[RoundTrip] = []
        self.answers: list[str] = []
        for item in conversation.items.values():
            if isinstance(item, Exchange):
                self.rounds.append(RoundTrip(item))
            elif isinstance(item, Note) and item.record.code == "answer":
                self.answers.append(_plain_answer(str(item.record.text)))
            elif isinstance(item, Run) and self.rounds:
                self.rounds[-1].runs.append(item)
            elif isinstance(item, Message) and item.record.origin is Origin.MODEL:
                self.rounds[-1].calls += [part for part in item.parts if isinstance(part, Call)]
                self.rounds[-1].text += item.text


def _plain_answer(text: str) -> str:
    """２, 2次, 两次 and "two requests" all say 2."""
    text = unicodedata.normalize("NFKC", text).strip("\"'`“”‘’「」。.! ").lower()
    count = re.fullmatch(r"(\d+|two|[两二]) ?(?:[次个条](?:请求)?|requests?|times)?", text)
    return text if count is None else count[1] if count[1].isdigit() else "2"


def round_trip(evidence: Evidence, protocol: str) -> bool:
    """A tool's result went back, and the model answered in words."""
    return any(
        r.text and not r.calls and r.results and protocol in ("", r.exchange.protocol.name) for r in evidence.rounds
    )


def answered(evidence: Evidence, question: str) -> bool:
    calling = [r for r in evidence.rounds if r.calls and r.exchange.ended]
    as_objects = {r.exchange.protocol.arguments_type is dict for r in calling}
    right = {
        "requests": {str(len(evidence.rounds)), "2"},
        "id": {text for r in calling for call in r.calls for text in (call.id, call.id[-4:])},
        "finish": {r.exchange.ended.finish or "" for r in calling if r.exchange.ended},
        "arguments": {
            word for is_object in as_objects for word in (("object", "对象") if is_object else ("string", "字符串"))
        },
        "result-role": {"user"},
    }[question]
    return any(answer.lower() in evidence.answers for answer in right if answer)


def calls_together(evidence: Evidence, _: str) -> bool:
    return any(r.offer.parallel is not False and len(r.runs) > 1 for r in evidence.rounds)


def setting(evidence: Evidence, wanted: str) -> bool:
    name, value = wanted.split("=")
    return str(evidence.conversation.settings.get(name)) == value


def calls_apart(evidence: Evidence, _: str) -> bool:
    serial = [
        r
        for r in evidence.rounds
        if r.offer.parallel is False or any(run.record.manner is Manner.PARALLEL_OFF for run in r.runs)
    ]
    return sum(len(r.runs) for r in serial) > 1


def chose(evidence: Evidence, mode: str) -> bool:
    """A request went out with this tool_choice and was answered, obediently or not."""
    choice, wanted = None, []
    for record in evidence.conversation.records:  # the toggle, since a vendor's conflict may have changed what was sent
        choice = getattr(record, "settings", {}).get("tool_choice", choice)
        if getattr(record, "status", None) == 200:
            wanted.append(choice if choice in MODES else "named")
    return mode in wanted


def dropped_result(evidence: Evidence, _: str) -> bool:
    return any(r.status in (200, 400, 422) and r.broken for r in evidence.rounds)


def went_back(evidence: Evidence, _: str) -> bool:
    conversation = evidence.conversation
    moved = any(isinstance(record, HeadMoved) for record in conversation.records)
    return moved and not any(isinstance(item, Note) and item.record.kind is NoteKind.EDIT for item in conversation.path)


def chained(evidence: Evidence, _: str) -> bool:
    return any(
        r.ran("calculate") and any('"temperature"' in result.content for result in r.results) for r in evidence.rounds
    )


def failed(evidence: Evidence, name: str) -> bool:
    return any(r.ran(name, (RunStatus.ERROR, RunStatus.BAD_ARGUMENTS)) for r in evidence.rounds)


def ran(evidence: Evidence, name: str) -> bool:
    return any(r.ran(name) for r in evidence.rounds)


def recovered(evidence: Evidence, _: str) -> bool:
    return any(r.ran() and r.results and r.results[-1].failed for r in evidence.rounds)


def _extractions(evidence: Evidence, name: str) -> list[RoundTrip]:
    return [
        r for r in evidence.rounds if not r.runs and any(c.name == name and parse_object(c.arguments) for c in r.calls)
    ]


def extracted(evidence: Evidence, name: str) -> bool:
    return bool(_extractions(evidence, name))


def runs_agree(evidence: Evidence, name: str) -> bool:
    rounds = _extractions(evidence, name)
    latest = [r for r in evidence.rounds if rounds and r.exchange.content == rounds[-1].exchange.content][
        -AGREEING_RUNS:
    ]
    return (
        len(latest) == AGREEING_RUNS
        and all(r in rounds for r in latest)
        and len({spell(r.calls[0]) for r in latest}) == 1
    )


def loaded(evidence: Evidence, name: str) -> bool:
    tools = evidence.conversation.tools
    return tools is not None and any(t.get("name") == name and t.get("source") != BUILT_IN for t in tools.tools)


def real_answer(evidence: Evidence, _: str) -> bool:
    return any(r.status == 200 and r.exchange.record.vendor != PRACTICE for r in evidence.rounds)


def reworded(evidence: Evidence, _: str) -> bool:
    tools = evidence.conversation.tools
    return tools is not None and any("description" in edit for edit in tools.edits.values())


def measured(evidence: Evidence, wordings: str) -> bool:
    """One question went to a real model five times under each of this many sets of descriptions."""
    real = [r for r in evidence.rounds if r.status == 200 and r.exchange.record.vendor != PRACTICE]
    sent = Counter(
        (dumps(r.exchange.messages), tuple(as_str(d.get("description")) for d in r.offer.definitions)) for r in real
    )
    questions = Counter(question for (question, _), count in sent.items() if count >= AGREEING_RUNS)
    return any(count >= int(wordings) for count in questions.values())


CHECKS: dict[str, Callable[[Evidence, str], bool]] = {
    check.__name__: check
    for check in (
        round_trip,
        answered,
        calls_together,
        setting,
        calls_apart,
        chose,
        dropped_result,
        went_back,
        chained,
        failed,
        ran,
        recovered,
        extracted,
        runs_agree,
        loaded,
        real_answer,
        reworded,
        measured,
    )
}
