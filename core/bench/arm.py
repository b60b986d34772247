"""A variant made ready to run: its settings, its vendor, its tools, and the request for any case."""

from dataclasses import dataclass, replace

from ...base.errors import InputError
from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ...tools.toolbox import Toolbox
from ..chat.session import Session
from ..conversation.settings import Settings
from ..protocols import PROTOCOLS
from ..vendors.adapting import convert, fit, system_of, with_system
from ..vendors.request import Request, build_request
from ..vendors.vendor import LOCAL, Vendor
from .bfcl import bfcl_tools
from .suite import Case, Suite, Variant

CHAT = PROTOCOLS["chat"]


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    settings: Settings
    vendor: Vendor
    toolbox: Toolbox

    def toolbox_for(self, case: Case) -> Toolbox:
        return self.toolbox if case.functions is None else Toolbox(bfcl_tools(case.functions))

    def settings_for(self, case: Case) -> Settings:
        """A history that opens with a system prompt keeps it."""
        own = system_of(case.messages, CHAT)
        return self.settings if own is None else replace(self.settings, system=own)

    def request(self, case: Case) -> Request:
        settings, protocol = self.settings_for(case), PROTOCOLS[self.settings.protocol]
        messages = [self._renamed(message) for message in with_system(case.messages, CHAT, "")]
        messages, lost = (messages, []) if protocol is CHAT else convert(messages, CHAT, protocol)
        messages, fitted = with_system(messages, protocol, settings.system), list[str]()
        if settings.adapt:
            messages, fitted = fit(messages, protocol, self.vendor.traits(settings.model, protocol.name))
        definitions, mid_turn = self.toolbox_for(case).definitions, case.messages[-1].get("role") == "tool"
        request = build_request(settings, self.vendor, definitions, messages, mid_turn)
        return replace(request, notes=[*lost, *fitted, *request.notes])

    def _renamed(self, message: Json) -> Json:
        """Earlier calls go by this variant's names, or the history would teach the model a name that is gone."""

        def rename(call: Json) -> Json:
            function = as_dict(call.get("function"))
            tool = self.toolbox.tools.get(as_str(function.get("name")))
            return call | {"function": function | {"name": tool.name}} if tool else call

        calls = dicts_in(message.get("tool_calls"))
        return message | {"tool_calls": list(map(rename, calls))} if calls else message


async def prepare_arm(session: Session, suite: Suite, variant: Variant) -> Arm:
    # A session of its own, so that a variant changes settings by the same rules as the chat does.
    scratch, changes = Session(session.config, session.settings), dict(variant.settings)
    scratch.toolbox = Toolbox(suite.tools)
    scratch.toolbox.edits = variant.edits
    scratch.toolbox.provide(str(suite.path), [])
    temperature = changes.pop("temperature", None)
    try:
        if len(scratch.toolbox.offered) < sum(tool.enabled for tool in scratch.toolbox.tools.values()):
            raise InputError("Two tools end up with one name. Choose different names.")
        scratch.configure(**changes)
        settings = scratch.settings
        if settings.vendor != session.settings.vendor and settings.offline and scratch.vendor.hosted:
            raise InputError(f"It names {settings.vendor}, which is not on this machine. Run it without --offline.")
        if settings.vendor == LOCAL and settings.model not in (scratch.vendor.model, session.settings.model):
            raise InputError("A suite must not choose what gets loaded or downloaded. Name the model with --model.")
    except InputError as error:
        raise InputError(f"{suite.path}, variant {variant.name}: {error}") from None
    vendor, model = await session.client.reach(settings, session.supervisor)
    extra = settings.extra_body | ({} if temperature is None else {"temperature": temperature})
    return Arm(variant.name, replace(settings, model=model, extra_body=extra), vendor, scratch.toolbox)
