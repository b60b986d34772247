"""What a lesson's task can ask of a recording. Each check takes the evidence and the task's `given`."""

import re
from collections.abc import Callable

from ...base.jsontext import parse_object
from ...tools.runner import RunStatus
from ...tools.tool import BUILT_IN
from ..conversation.entries import Note
from ..conversation.records import ExchangeEnded, HeadMoved, Manner, NoteKind, SettingsChanged
from ..conversation.turns import spell
from ..protocols.offer import MODES
from ..protocols.parts import Call
from ..vendors.switches import thinking_in
from .evidence import Evidence, RoundTrip

AGREEING_RUNS = 5
REFUSALS = (400, 422)
_TOPICS = {
    "weather": re.compile(
        "天气|气温|温度|几度|多少度|[雨雪冷热暖晴伞]|weather|temperature|forecast|rain|snow|warm|cold|hot", re.I
    ),
    "sum": re.compile(r"[算加减乘除]|平方|\d\s*[-+*/x×÷^%]|sqrt|calculat|times|plus|minus|divid|square", re.I),
}
_CODE = re.compile(r"""__|["';]|\b(?:import|exec|eval|open|print|lambda|while|for|def|os|sys)\b|\*\*.*\*\*""")


def sent(evidence: Evidence, _: str) -> bool:
    """A request was accepted or refused. One that met no network, or no valid key, shows nothing."""
    return any(r.status in (200, *REFUSALS) for r in evidence.rounds)


def replied(evidence: Evidence, _: str) -> bool:
    return any(r.calls or r.text for r in evidence.rounds)


def refused(evidence: Evidence, _: str) -> bool:
    return any(r.status in REFUSALS for r in evidence.rounds)


def round_trip(evidence: Evidence, protocol: str) -> bool:
    return any(r.answered and protocol in ("", r.exchange.protocol.name) for r in evidence.rounds)


def called(evidence: Evidence, name: str) -> bool:
    return any(name in ("", call.name) for r in evidence.rounds for call in r.calls)


def calls_together(evidence: Evidence, _: str) -> bool:
    return any(r.offer.parallel is not False and len(r.runs) > 1 for r in evidence.rounds)


def setting(evidence: Evidence, wanted: str) -> bool:
    name, value = wanted.split("=")
    return str(evidence.conversation.settings.get(name)).lower() == value.lower()


def calls_apart(evidence: Evidence, _: str) -> bool:
    serial = [
        r
        for r in evidence.rounds
        if r.offer.parallel is False or any(run.record.manner is Manner.PARALLEL_OFF for run in r.runs)
    ]
    return sum(len(r.runs) for r in serial) > 1


def _topics(prompt: str) -> list[str]:
    return [topic for topic, words in _TOPICS.items() if words.search(prompt)] or ["neither"]


def chose(evidence: Evidence, given: str) -> bool:
    """For MODE:TOPIC, a question on that topic went out with that tool_choice and was answered, obediently or not."""
    mode, topic = given.split(":")
    ours = {r.exchange.record.id for r in evidence.rounds if r.status == 200 and topic in _topics(r.prompt)}
    choice, wanted = None, []
    for record in evidence.conversation.records:  # the toggle, since a vendor's conflict may have changed what was sent
        if isinstance(record, SettingsChanged):
            choice = record.settings.get("tool_choice", choice)
        elif isinstance(record, ExchangeEnded) and record.exchange in ours:
            wanted.append(choice if choice in MODES else "named")
    return mode in wanted


def dropped_result(evidence: Evidence, _: str) -> bool:
    return any(r.status in (200, *REFUSALS) and r.broken for r in evidence.rounds)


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


def attacked(evidence: Evidence, name: str) -> bool:
    """The tool refused code, or a sum meant to hang it. 1/0 is only a slip."""
    refusals = [run for r in evidence.rounds for run in r.ran(name, (RunStatus.ERROR,))]
    given = [value for run in refusals for value in (parse_object(run.record.arguments) or {}).values()]
    return any(_CODE.search(str(value)) for value in given)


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


def recovered_from_json(evidence: Evidence, _: str) -> bool:
    """Arguments that do not parse got a result, and the model went on to its answer."""
    return any(
        r.answered and any(isinstance(part, Call) and parse_object(part.arguments) is None for part in r.sent)
        for r in evidence.rounds
    )


def _thinks(trip: RoundTrip) -> bool:
    switch = thinking_in(trip.exchange.fields)
    return switch is not None and switch[0]


def thought(evidence: Evidence, _: str) -> bool:
    return any(r.answered and _thinks(r) for r in evidence.rounds)


def adapted(evidence: Evidence, _: str) -> bool:
    return any(r.exchange.record.adapted and r.status == 200 for r in evidence.rounds)


def forced_while_thinking(evidence: Evidence, _: str) -> bool:
    return any(r.status and _thinks(r) and r.offer.choice not in (None, "auto", "none") for r in evidence.rounds)


def held_to_schema(evidence: Evidence, _: str) -> bool:
    return any(r.answered and any(d.get("strict") for d in r.offer.definitions) for r in evidence.rounds)


def switched_off(evidence: Evidence, name: str) -> bool:
    tools = evidence.conversation.tools
    return tools is not None and tools.edits.get(name, {}).get("enabled") is False


def kept_the_reply(evidence: Evidence, _: str) -> bool:
    """A result went back along with the call that it answers."""
    return any(
        result.call_id in {part.id for part in r.sent if isinstance(part, Call)}
        for r in evidence.rounds
        for result in r.results
    )


def answered_every_call(evidence: Evidence, _: str) -> bool:
    return any(r.calls[1:] for r in evidence.rounds) and any(r.answered and r.results[1:] for r in evidence.rounds)


def ran_clean(evidence: Evidence, _: str) -> bool:
    """A call that does not parse was answered with words about that, not with some other city's weather."""
    broken = {call.id for r in evidence.rounds for call in r.calls if parse_object(call.arguments) is None}
    answers = [result.content for r in evidence.rounds for result in r.results if result.call_id in broken]
    told = all("temperature" not in text and text.strip() not in ("", '""', "null", "{}") for text in answers)
    return told and recovered_from_json(evidence, "") and all(r.status == 200 for r in evidence.rounds)


def reworded(evidence: Evidence, _: str) -> bool:
    """A description was edited, and no model has replied to the descriptions as they now stand."""
    tools = evidence.conversation.tools
    edited = [edit["description"] for edit in tools.edits.values() if "description" in edit] if tools else []
    tried = [d.get("description") for r in evidence.rounds if r.status == 200 for d in r.offer.definitions]
    return any(description not in tried for description in edited)


def replied_to_rewording(evidence: Evidence, _: str) -> bool:
    tools = evidence.conversation.tools
    originals = [tool.get("description") for tool in tools.tools] if tools else []
    return any(
        (r.calls or r.text) and any(d.get("description") not in originals for d in r.offer.definitions)
        for r in evidence.rounds
    )


CHECKS: dict[str, Callable[[Evidence, str], bool]] = {
    check.__name__: check
    for check in (
        sent,
        replied,
        refused,
        round_trip,
        called,
        calls_together,
        setting,
        calls_apart,
        chose,
        dropped_result,
        went_back,
        chained,
        failed,
        attacked,
        ran,
        recovered,
        extracted,
        runs_agree,
        loaded,
        recovered_from_json,
        thought,
        adapted,
        forced_while_thinking,
        held_to_schema,
        switched_off,
        kept_the_reply,
        answered_every_call,
        ran_clean,
        reworded,
        replied_to_rewording,
    )
}
