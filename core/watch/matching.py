"""Which conversation a request continues: the one whose history is its longest prefix.

SDKs and frameworks respell a reply when they send it back, so histories are compared by what they say. The system
prompt is left out, since an agent may change it on a hand-off.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from ...base.jsontext import Json
from ..conversation.entries import Exchange, Note
from ..conversation.records import NoteKind
from ..conversation.tree import Conversation
from ..protocols.parts import Call, Result, Text
from ..protocols.protocol import Protocol
from ..protocols.reply import Reply


@dataclass(eq=False)
class Strand:
    """One of the program's conversations."""

    number: int
    conversation: Conversation
    in_flight: object = None
    """Its request that has not ended."""
    failed: bool = False
    """Whether its last request got no reply, so that the same again is a retry."""
    size: int = 0
    keys: list[Hashable] = field(default_factory=list)

    @property
    def went_wrong(self) -> bool:
        """Whether its last request got an error, or a finding of the doctor's."""
        since = takewhile(lambda item: not isinstance(item, Exchange), reversed(self.conversation.path))
        findings = (NoteKind.WARNING, NoteKind.ERROR)
        return self.failed or any(isinstance(item, Note) and item.record.kind in findings for item in since)


def prefixes(protocol: Protocol, messages: Sequence[Json], start: int = 0) -> list[int]:
    """A hash for each prefix of what the messages say. `start` is the hash of what was said before them."""
    found = [start]
    for part in (part for message in messages for part in protocol.read(message)):
        match part:
            case Text("user" | "assistant", text) if text.strip():
                found.append(hash((found[-1], text.strip())))
            case Call(call_id, name):
                found.append(hash((found[-1], call_id, name)))
            case Result(call_id):
                found.append(hash((found[-1], call_id)))
    return found


class Matcher:
    def __init__(self) -> None:
        self._index: dict[Hashable, list[Strand]] = defaultdict(list)

    def busy_with_prefix(self, said: list[int]) -> list[Strand]:
        """Those whose reply may have ended for the program, though not yet for us."""
        return [strand for key in said[1:-1] for strand in self._index.get(("sent", key), ()) if strand.in_flight]

    def find(self, protocol: Protocol, body: Json, said: list[int]) -> Strand | None:
        def idle(key: Hashable) -> list[Strand]:
            return [s for s in self._index.get(key, ()) if not s.in_flight and s.conversation.protocol == protocol.name]

        if protocol.continues_stored(body):
            named = (s for value in body.values() if isinstance(value, str) for s in idle(("id", value)))
            if strand := next(named, None):
                return strand
        for key in reversed(said[1:]):
            if answered := idle(("answered", key)):
                return answered[-1]
            # The very same request is another conversation that began alike, unless it is a retry.
            if sent := [strand for strand in idle(("sent", key)) if key != said[-1] or strand.failed]:
                return self._by_result(protocol, body, idle) or sent[-1]
        return self._by_result(protocol, body, idle)

    def _by_result(self, protocol: Protocol, body: Json, idle: Callable[[Hashable], list[Strand]]) -> Strand | None:
        """Where old messages were trimmed or reworded, the last result still names its call."""
        results = [result for message in body[protocol.history_field][-1:] for result in protocol.raw_results(message)]
        return next((strand for result in results for strand in reversed(idle(("call", result.id)))), None)

    def sent(self, strand: Strand, said: list[int]) -> None:
        self.forget(strand)
        self._add(strand, [("sent", said[-1])])

    def answered(self, strand: Strand, said: list[int], protocol: Protocol, reply: Reply, reply_id: str) -> None:
        keys: list[Hashable] = [("id", reply_id), *(("call", call.id) for call in reply.calls)]
        if (with_reply := prefixes(protocol, reply.messages, said[-1])[-1]) != said[-1]:
            keys.append(("answered", with_reply))
        self._add(strand, keys)

    def forget(self, strand: Strand) -> None:
        for key in strand.keys:
            self._index[key].remove(strand)
            if not self._index[key]:
                del self._index[key]
        strand.keys = []

    def _add(self, strand: Strand, keys: list[Hashable]) -> None:
        strand.keys += keys
        for key in keys:
            self._index[key].append(strand)
