"""A request of a conversation, and making a case of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from ...base.errors import InputError, ToolError
from ...base.jsontext import Json
from ...tools.runner import parse_arguments
from ...tools.toolbox import Toolbox
from ..conversation.entries import Exchange, Item, Message
from ..conversation.tree import Conversation
from ..conversation.turns import last_asking, rest_of_turn
from ..protocols import CHAT
from ..protocols.parts import Call, Other, Part, Result
from ..protocols.protocol import Protocol
from .checks import check_for
from .suite import MOST_STEPS, NO_CALL, Case, Expectation, Expected


@dataclass(frozen=True)
class _Reply:
    calls: list[Call]
    results: dict[str, str] = field(default_factory=dict)
    """By call id."""


@dataclass(frozen=True)
class Moment:
    """The history that a request carries, and what the model did from there to the end of the turn."""

    history: list[Part]
    replies: list[_Reply] = field(default_factory=list)

    @classmethod
    def before(cls, messages: list[Json], protocol: Protocol, later: Sequence[Item] = ()) -> "Moment":
        return cls([part for message in messages for part in protocol.read(message)], _replies(later))

    @classmethod
    def of_turn(cls, conversation: Conversation) -> "Moment":
        """The first request of the latest turn, which is where the model chose."""
        asking = last_asking(conversation.path)
        end = sum(isinstance(item, Message) for item in conversation.path_to(asking.record.id)) if asking else 0
        nodes = conversation.nodes
        return cls([part for node in nodes[:end] for part in node.parts], _replies(nodes[end:]))

    @classmethod
    def of_request(cls, conversation: Conversation, exchange: Exchange) -> "Moment":
        path = conversation.path
        if exchange not in path:
            paths = (conversation.path_to(last.record.id) for last in reversed(conversation.branches))
            path = next(path for path in paths if exchange in path)
        return cls.before(exchange.messages, exchange.protocol, rest_of_turn(path, exchange))

    def case_as_done(self, toolbox: Toolbox, steps: int = 1) -> Case:
        """It expects what the model did in so many replies. The results that it got are the canned ones."""
        messages, replies = self.messages(toolbox), self.replies[:steps]
        if not replies:
            raise InputError("bench.not-answered", no_call=NO_CALL)
        replies[-1] = _Reply(replies[-1].calls)
        calls = [[_as_called(call, reply.results.get(call.id), toolbox) for call in reply.calls] for reply in replies]
        return Case.of_steps(messages, [Expectation([made]) for made in calls])

    @property
    def steps(self) -> int:
        """How many replies follow one another with a result for every call in between."""
        for number, reply in enumerate(self.replies[:MOST_STEPS], 1):
            if not reply.calls or any(call.id not in reply.results for call in reply.calls):
                return number
        return min(len(self.replies), MOST_STEPS)

    def messages(self, toolbox: Toolbox) -> list[Json]:
        """As a case holds them."""
        if any(isinstance(part, Other) and part.kind in ("image", "image_url", "input_image") for part in self.history):
            raise InputError("bench.has-image")
        if not (messages := CHAT.with_system(CHAT.write([_unedited(part, toolbox) for part in self.history]), "")):
            raise InputError("bench.no-turn")
        return messages


def _replies(items: Sequence[Item]) -> list[_Reply]:
    replies: list[_Reply] = []
    messages = (item for item in items if isinstance(item, Message))
    for from_model, run in groupby(messages, lambda message: message.from_model):
        parts = [(message, part) for message in run for part in message.parts]
        if from_model:
            replies.append(_Reply([message.pairs[part.id].call for message, part in parts if isinstance(part, Call)]))
        elif replies:
            replies[-1].results.update({part.call_id: part.content for _, part in parts if isinstance(part, Result)})
    return replies


def _unedited(part: Part, toolbox: Toolbox) -> Part:
    """A suite knows a tool by its original name; a new name belongs to a variant."""
    renamed = isinstance(part, Call) and part.name in toolbox.offered
    return replace(part, name=toolbox.key_of(part.name)) if isinstance(part, Call) and renamed else part


def _as_called(call: Call, result: str | None, toolbox: Toolbox) -> Expected:
    key = toolbox.key_of(call.name)
    with suppress(ToolError):  # arguments that break the schema are nothing to expect
        arguments = parse_arguments(toolbox.tools[key], call.arguments)
        known = toolbox.tools[key].parameters.get("properties") or arguments
        return Expected(key, {name: check_for(value) for name, value in arguments.items() if name in known}, result)
    return Expected(key, result=result)
