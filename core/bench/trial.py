"""One request of a run, and what came of it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, as_str
from ..conversation.records import MessageAdded, NoteKind, Origin, SettingsChanged, ToolsChanged
from ..conversation.tree import Conversation
from ..protocols.parts import Call
from ..protocols.reply import Reply
from ..recordings.file import parse_recording, write_records
from ..vendors.client import Client
from ..vendors.request import Request
from .arm import Arm
from .flaws import Flaw, flaw_of
from .scoring import Score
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

    def to_row(self) -> Json:
        return vars(self) | {"calls": [[call.id, call.name, call.arguments] for call in self.calls]}

    @classmethod
    def from_row(cls, row: Json, recording: str, path: Path) -> "Observed":
        """An earlier release stored no flaw, so there the reply is read again from its recording."""
        flaw = row["flaw"] if "flaw" in row else _recorded_flaw(recording, path)
        observed = replace(cls(**row), calls=[Call(*call) for call in row["calls"]])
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
            expected=self.case.expectation,
            outcome=self.outcome,
        )
        conversation.note(NoteKind.INFO, verdict)
        return conversation


async def observe(client: Client, request: Request) -> tuple[Observed, str]:
    """Send the request in a conversation of its own. Returns what came, and that conversation's recording."""
    conversation, protocol = Conversation(secrets=client.secrets), request.protocol.name
    conversation.add_messages(protocol, request.body[request.protocol.history_field], Origin.FILE)
    reply = client.secrets.hide_in(await client.send(request, conversation))  # it is stored, and nothing is run
    if not reply.error and not reply.blank:
        for message in reply.messages:
            conversation.append(
                MessageAdded(protocol=protocol, message=message, origin=Origin.MODEL, unparsed=reply.unparsed)
            )
    flaw = flaw_of(request.body, request.protocol, reply)
    exchange = conversation.exchanges[-1]
    observed = Observed(
        reply.calls,
        None if flaw or not reply.error else str(reply.error),
        reply.finish,
        reply.tokens_in,
        reply.tokens_out,
        round(exchange.seconds, 4),
        exchange.record.at,
        flaw,
    )
    return observed, write_records(conversation.records)


def _recorded_flaw(recording: str, path: Path) -> Flaw | None:
    conversation = parse_recording(recording.encode(), path)
    exchange = conversation.exchanges[-1]
    if not (ended := exchange.ended):
        return None
    said = [node.record.message for node in conversation.nodes if node.record.origin is Origin.MODEL]
    return flaw_of(
        exchange.body, exchange.protocol, Reply(said or ended.partial, finish=ended.finish, error=ended.error)
    )
