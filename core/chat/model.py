"""The model, as the loop asks it: the chat's settings become a request, and the doctor listens."""

from functools import partial

from ...base.catalogue import phrase
from ...base.jsontext import Json, as_dict, as_str
from ..conversation.records import NoteKind
from ..protocols.reply import Reply
from ..vendors.adapting import adapt_reply
from ..vendors.advice import advise, wrong_path
from ..vendors.client import Client
from ..vendors.vendor import PRACTICE
from .approvals import Supervisor
from .history import ChatHistory
from .opened_request import next_request


class ChatModel:
    def __init__(self, client: Client, history: ChatHistory, supervisor: Supervisor) -> None:
        self._client, self._history, self._supervisor = client, history, supervisor
        self._setup = history.setup
        self._vendor = self._setup.vendor

    async def ready(self) -> None:
        if self._setup.settings.step:
            await self._supervisor.before_request()
        await self.connect()

    async def connect(self) -> None:
        """Reach the vendor, and adapt the history to it."""
        setup, asked = self._setup, None
        while asked is not setup.settings:  # reaching can be slow, and the user may change a setting meanwhile
            asked = setup.settings
            vendor = setup.config.ready_vendor(asked.vendor)
            self._vendor, reached = await self._client.reach(vendor, asked, self._supervisor)
        setup.take(reached)
        self._history.adapt()
        setup.record_in(self._history.conversation)

    async def ask(self, messages: list[Json], definitions: list[Json]) -> Reply:
        from ..doctor.live import listen

        conversation, settings, traits = self._history.conversation, self._setup.settings, self._setup.traits
        request = next_request(conversation, settings, self._vendor, definitions, messages)
        if self._vendor.name == PRACTICE and self._reworded(definitions):
            conversation.note(NoteKind.INFO, phrase("practice.ignores-descriptions"))
        reply = await self._client.send(request, conversation, partial(listen, conversation, traits))
        models = partial(self._client.models, self._vendor, settings.protocol)
        if advice := wrong_path(request, reply) or await advise(self._vendor, settings.model, reply, models):
            conversation.note(NoteKind.INFO, advice)
        if reply.error or reply.blank:
            return reply
        if self._vendor.name != PRACTICE and not self._vendor.transport:
            self._setup.config.home.remember(last={"vendor": self._vendor.name, "model": settings.model})
        return adapt_reply(reply, request.protocol, traits) if settings.adapt else reply

    def _reworded(self, definitions: list[Json]) -> bool:
        """Whether a description differs from that in the last request, or before any, from that in its source."""
        if exchanges := self._history.conversation.exchanges:
            earlier = exchanges[-1].protocol.read_offer(exchanges[-1].fields).definitions
        else:
            earlier = [tool.definition for tool in self._setup.toolbox.originals.values()]
        before = {definition["name"]: _descriptions(definition) for definition in earlier}
        return any(d["name"] in before and before[d["name"]] != _descriptions(d) for d in definitions)


def _descriptions(definition: Json) -> list[str]:
    parameters = as_dict(as_dict(definition.get("parameters")).get("properties"))
    described = (as_str(as_dict(each).get("description")) for each in (definition, *parameters.values()))
    return [description for description in described if description]
