"""One try at a case, and what came of it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, as_str, shared_length
from ..conversation.records import MessageAdded, NoteKind, Origin, SettingsChanged, ToolsChanged
from ..conversation.tree import Conversation
from ..protocols.parts import Call, Part, Result, Text
from ..protocols.reply import Reply
from ..recordings.file import parse_recording, write_records
from ..vendors.advice import wrong_path
from ..vendors.client import Client
from ..vendors.request import Request
from .arm import Arm
from .flaws import Flaw, flaw_of
from .scoring import Score, score, score_flawed
from .store import Store
from .suite import Case


@dataclass(frozen=True)
class Observed:
    """What the model did, before it is judged."""

    calls: list[Call]
    error: str | None
    """The request failed, which says nothing about the model."""
    finish: str | None
    tokens_in: int | None
    tokens_out: int | None
    seconds: float
    """Of the last attempt alone."""
    at: float
    flaw: Flaw | None = None
    earlier: list[list[Call]] = field(default_factory=list)
    """In a case of several steps, the calls of the replies before this one. Tokens and seconds are of them all."""

    @property
    def requests(self) -> int:
        return len(self.earlier) + 1

    def to_row(self) -> Json:
        def rows(calls: list[Call]) -> list[list[str]]:
            return [[call.id, call.name, call.arguments] for call in calls]

        return vars(self) | {"calls": rows(self.calls), "earlier": list(map(rows, self.earlier))}

    @classmethod
    def from_row(cls, row: Json, recording: str, path: Path) -> "Observed":
        """An earlier release stored no flaw, so there the reply is read again from its recording."""
        flaw = row["flaw"] if "flaw" in row else _recorded_flaw(recording, path)
        *earlier, calls = ([Call(*call) for call in reply] for reply in (*row.get("earlier", ()), row["calls"]))
        observed = replace(cls(**row), calls=calls, earlier=earlier)
        return replace(observed, error=None, flaw=Flaw(flaw)) if flaw else observed


@dataclass(frozen=True, eq=False)
class Trial:
    arm: Arm = field(repr=False)
    case: Case
    repeat: int
    observed: Observed
    score: Score | None
    """None if the request failed."""
    store: Store = field(repr=False)
    offset: int

    @property
    def outcome(self) -> Phrase:
        if self.score is None:
            return phrase("bench.failed", error=self.observed.error)
        return phrase("bench.right") if self.score.right else phrase("bench.wrong", fault=self.score.fault)

    def conversation(self) -> Conversation:
        """The messages, exchanges and reply as recorded, with the variant's settings and tools, and the score."""
        recording = as_str(self.store.row_at(self.offset).get("recording"))
        records = parse_recording(recording.encode(), self.store.path).records
        tools = [d | {"source": "bench", "canned": None} for d in self.arm.toolbox_for(self.case).definitions]
        settings, at = asdict(self.arm.settings_for(self.case)), records[0].at
        setup = [SettingsChanged(settings=settings, at=at), ToolsChanged(tools=tools, edits={}, at=at)]
        conversation = Conversation([*setup, *records])
        verdict = phrase(
            "bench.trial",
            case=self.case.id,
            variant=self.arm.name,
            repeat=self.repeat + 1,
            expected=self.case.expected,
            outcome=self.outcome,
        )
        conversation.note(NoteKind.INFO, verdict)
        return conversation


@dataclass(frozen=True)
class CaseRun:
    observed: Observed
    score: Score | None
    """None if a request failed."""
    recording: str
    """Of every step."""
    notes: list[Phrase]
    """How the requests had to differ from the settings."""


async def run_case(client: Client, arm: Arm, case: Case) -> CaseRun:
    """Ask a case, step by step, until a reply is wrong or the case ends. Its results are canned: no tool runs."""
    conversation = Conversation(secrets=client.secrets)
    later: list[Json] = []
    notes: list[Phrase] = []
    before: Observed | None = None
    while True:
        request = arm.request(case, later)
        notes += request.notes
        observed, said = await _send(client, request, conversation)
        observed = _after(before, observed) if before else observed
        judged = judge(arm, case, observed)
        if not judged or not judged.right or observed.requests == len(case.steps):
            return CaseRun(observed, judged, write_records(conversation.records), notes)
        pairs = zip(observed.calls, judged.matched, strict=True)
        answers: list[Part] = [Result(call.id, expected.result or "") for call, expected in pairs]
        if prompt := case.steps[observed.requests].prompt:
            answers.append(Text("user", prompt))
        later += [*said, *request.protocol.write(answers)]
        before = observed


def judge(arm: Arm, case: Case, observed: Observed) -> Score | None:
    """The last reply decides, since a case goes on only while its replies are right."""
    step = len(observed.earlier)
    if observed.flaw:
        return score_flawed(case, observed.flaw, step)
    return None if observed.error else score(case, observed.calls, arm.toolbox_for(case), arm.settings.strict, step)


async def observe(client: Client, request: Request) -> tuple[Observed, str]:
    """Send the request in a conversation of its own. Returns what came, and that conversation's recording."""
    conversation = Conversation(secrets=client.secrets)
    observed, _ = await _send(client, request, conversation)
    return observed, write_records(conversation.records)


async def _send(client: Client, request: Request, conversation: Conversation) -> tuple[Observed, list[Json]]:
    protocol, history = request.protocol.name, request.body[request.protocol.history_field]
    shared = shared_length(conversation.unmasked_messages, history)
    if shared < len(conversation.nodes):  # the vendor needed an earlier message changed
        conversation.move_to(conversation.nodes[shared].record.parent)
    conversation.add_messages(protocol, history[shared:], Origin.FILE)
    reply = client.secrets.hide_in(await client.send(request, conversation))  # it is stored, and nothing is run
    if not reply.error and not reply.blank:
        for message in reply.messages:
            conversation.append(
                MessageAdded(protocol=protocol, message=message, origin=Origin.MODEL, unparsed=reply.unparsed)
            )
    flaw = flaw_of(request.body, request.protocol, reply)
    exchange = conversation.exchanges[-1]
    advice = client.secrets.hide_in(wrong_path(request, reply))
    error = f"{reply.error}. {advice}" if advice else str(reply.error)
    observed = Observed(
        reply.calls,
        None if flaw or not reply.error else error,
        reply.finish,
        reply.tokens_in,
        reply.tokens_out,
        round(exchange.seconds, 4),
        exchange.record.at,
        flaw,
    )
    return observed, reply.messages


def _after(before: Observed, latest: Observed) -> Observed:
    def total(one: int | None, other: int | None) -> int | None:
        return None if one is None or other is None else one + other

    return replace(
        latest,
        earlier=[*before.earlier, before.calls],
        tokens_in=total(before.tokens_in, latest.tokens_in),
        tokens_out=total(before.tokens_out, latest.tokens_out),
        seconds=round(before.seconds + latest.seconds, 4),
        at=before.at,
    )


def _recorded_flaw(recording: str, path: Path) -> Flaw | None:
    conversation = parse_recording(recording.encode(), path)
    exchange = conversation.exchanges[-1]
    if not (ended := exchange.ended):
        return None
    said = [node.record.message for node in conversation.nodes if node.record.origin is Origin.MODEL]
    return flaw_of(
        exchange.body, exchange.protocol, Reply(said or ended.partial, finish=ended.finish, error=ended.error)
    )
