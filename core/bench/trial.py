"""One request of a run, and what came of it."""

from dataclasses import asdict, dataclass, field, replace

from ...base.jsontext import Json, as_str, parse_object
from ..conversation.records import MessageAdded, NoteKind, Origin, SettingsChanged, ToolsChanged
from ..conversation.tree import Conversation
from ..protocols.parts import Call
from ..protocols.reply import CUT_SHORT, Reply
from ..recordings.file import parse_recording, write_records
from ..vendors.client import Client
from ..vendors.request import Request
from .arm import Arm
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

    def to_row(self) -> Json:
        return vars(self) | {"calls": [[call.id, call.name, call.arguments] for call in self.calls]}

    @classmethod
    def from_row(cls, row: Json) -> "Observed":
        return replace(cls(**row), calls=[Call(*call) for call in row["calls"]])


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
    def outcome(self) -> str:
        if self.score is None:
            return f"request failed: {self.observed.error}"
        return "right" if self.score.right else f"wrong: {self.score.fault}"

    def conversation(self) -> Conversation:
        """The messages, exchanges and reply as recorded, with the variant's settings and tools, and the score."""
        recording = as_str(self.store.row_at(self.offset).get("recording"))
        records = parse_recording(recording.encode(), self.store.path).records
        tools = [d | {"source": "bench", "canned": None} for d in self.arm.toolbox_for(self.case).definitions]
        settings, at = asdict(self.arm.settings_for(self.case)), records[0].at
        setup = [SettingsChanged(settings=settings, at=at), ToolsChanged(tools=tools, edits={}, at=at)]
        conversation = Conversation([*setup, *records])
        where = f"Bench case {self.case.id}, variant {self.arm.name}, repeat {self.repeat + 1}"
        conversation.note(NoteKind.INFO, f"{where}. Expected {self.case.expectation}; {self.outcome}")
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
    broken, exchange = _broken_calls(reply, request), conversation.exchanges[-1]
    observed = Observed(
        broken or reply.calls,
        None if broken or not reply.error else str(reply.error),
        reply.finish,
        reply.tokens_in,
        reply.tokens_out,
        round(exchange.seconds, 4),
        exchange.record.at,
    )
    return observed, write_records(conversation.records)


def _broken_calls(reply: Reply, request: Request) -> list[Call]:
    """A reply that arrived whole, with a call that is nameless or ran into the token limit, is the model's miss."""
    if not reply.error or not reply.finish:
        return []
    parts = (part for message in reply.messages for part in request.protocol.read(message))
    calls = [Call(p.id, p.name, reply.unparsed.get(p.id, p.arguments)) for p in parts if isinstance(p, Call)]
    cut = reply.finish in CUT_SHORT and any(parse_object(call.arguments) is None for call in calls)
    return calls if cut or not all(call.name for call in calls) else []
