"""A variant made ready to run: its settings, its vendor, its tools, and the request for any case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...base.catalogue import Phrase
from ...base.errors import InputError
from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ...tools.toolbox import Toolbox
from ..config.changes import apply_values
from ..conversation.settings import Settings
from ..protocols import CHAT, PROTOCOLS
from ..protocols.convert import convert
from ..protocols.parts import Result
from ..vendors.adapting import adapt_history
from ..vendors.request import Request, build_request
from ..vendors.vendor import LOCAL, Vendor
from .bfcl import bfcl_tools
from .context import BenchContext
from .suite import Case, Suite, Variant


class ModelNotApproved(InputError):
    """The suite names local models. Ask the user, then prepare it again with `load_models`."""

    def __init__(self, suite: Suite) -> None:
        named = (variant.settings.get("model") for variant in suite.variants)
        self.models = list(dict.fromkeys(filter(None, named)))
        super().__init__("bench.model-not-approved", path=suite.path, models=self.models)


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    settings: Settings
    vendor: Vendor
    toolbox: Toolbox

    @property
    def local_model(self) -> str | None:
        return self.settings.model if self.vendor.name == LOCAL else None

    @property
    def drops_temperature(self) -> bool:
        sent = build_request(self.settings, self.vendor, self.toolbox.definitions, []).body
        return self.settings.temperature is not None and "temperature" not in sent

    def toolbox_for(self, case: Case) -> Toolbox:
        return self.toolbox if case.functions is None else Toolbox(bfcl_tools(case.functions))

    def settings_for(self, case: Case) -> Settings:
        """A history that opens with a system prompt keeps it."""
        own = CHAT.system_message_of(case.messages)
        return self.settings if own is None else replace(self.settings, system=own)

    def request(self, case: Case, later: Sequence[Json] = ()) -> Request:
        """`later` is what has been said since the case's own messages, in this arm's protocol."""
        settings, protocol = self.settings_for(case), PROTOCOLS[self.settings.protocol]
        messages = [self._renamed(message) for message in CHAT.with_system(case.messages, "")]
        changes: list[Phrase] = []
        if protocol is not CHAT:
            messages, changes = convert(messages, CHAT, protocol)
        messages = protocol.with_system([*messages, *later], settings.system)
        if settings.adapt:
            adapted = adapt_history(messages, protocol, self.vendor.traits(settings.model, protocol.name))
            messages, changes = adapted.messages, changes + adapted.changes
        mid_turn = bool(messages) and any(isinstance(part, Result) for part in protocol.read(messages[-1]))
        request = build_request(settings, self.vendor, self.toolbox_for(case).definitions, messages, mid_turn)
        return replace(request, notes=[*changes, *request.notes])

    def _renamed(self, message: Json) -> Json:
        """Earlier calls go by this variant's names, or the history would teach the model a name that is gone."""

        def rename(call: Json) -> Json:
            function = as_dict(call.get("function"))
            tool = self.toolbox.tools.get(as_str(function.get("name")))
            return call | {"function": function | {"name": tool.name}} if tool else call

        calls = dicts_in(message.get("tool_calls"))
        return message | {"tool_calls": list(map(rename, calls))} if calls else message


async def prepare_arm(context: BenchContext, suite: Suite, variant: Variant, load_models: bool) -> Arm:
    own, changes, toolbox = context.settings, dict(variant.settings), Toolbox(suite.tools)
    toolbox.set_edits(variant.edits)
    if forced := toolbox.tools.get(changes.get("tool_choice", "")):
        changes["tool_choice"] = forced.name
    try:
        if len(toolbox.offered) < sum(tool.enabled for tool in toolbox.tools.values()):
            raise InputError("bench.same-name")
        settings = apply_values(own, changes, context.config, toolbox)
        vendor = context.config.vendor(settings.vendor)
        if settings.vendor != own.vendor and settings.offline and vendor.hosted:
            raise InputError("bench.offline", vendor=settings.vendor)
    except InputError as error:
        raise InputError("bench.in-variant", path=suite.path, name=variant.name, error=error) from None
    if settings.vendor == LOCAL and settings.model not in (vendor.model, own.model) and not load_models:
        raise ModelNotApproved(suite)
    vendor, settings = await context.reach(settings)
    return Arm(variant.name, settings, vendor, toolbox)
