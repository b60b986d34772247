"""All that a view may read. It can send nothing and change nothing."""

import typing
from collections.abc import Mapping

from ...base.errors import InputError
from ...base.jsontext import Json, dicts_in
from ...core.config.recorded import recorded_settings, recorded_toolbox
from ...core.conversation.settings import Settings
from ...core.conversation.tree import Conversation
from ...core.vendors.vendor import PRACTICE, Vendor
from ...tools.toolbox import Toolbox


class Feed(typing.Protocol):
    """A session is one."""

    @property
    def conversation(self) -> Conversation: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def toolbox(self) -> Toolbox: ...

    @property
    def vendor(self) -> Vendor: ...

    @property
    def busy(self) -> bool: ...

    def tools_as_sent(self) -> list[Json]:
        """The request's `tools` field."""
        ...


class RecordedFeed:
    """A conversation that is only looked at, with the settings and tools that it holds so far."""

    def __init__(self, conversation: Conversation, vendors: Mapping[str, Vendor]) -> None:
        self.conversation = conversation
        self._vendors = vendors
        self._basis: tuple[object, object] = (None, None)

    @property
    def settings(self) -> Settings:
        self._catch_up()
        return self._settings

    @property
    def toolbox(self) -> Toolbox:
        self._catch_up()
        return self._toolbox

    @property
    def vendor(self) -> Vendor:
        name = self.settings.vendor
        return self._vendors.get(name) or Vendor(name, name, "")

    @property
    def busy(self) -> bool:
        return False

    def tools_as_sent(self) -> list[Json]:
        from ...core.vendors.request import build_request

        if exchange := self.conversation.last_exchange:
            return dicts_in(exchange.fields.get("tools"))
        return dicts_in(build_request(self.settings, self.vendor, self.toolbox.definitions, []).body.get("tools"))

    def _catch_up(self) -> None:
        conversation = self.conversation
        if self._basis[0] is not conversation.settings or self._basis[1] is not conversation.tools:
            self._basis = (conversation.settings, conversation.tools)
            try:
                self._settings = recorded_settings(conversation)
            except InputError:  # the messages can be shown all the same
                self._settings = Settings(PRACTICE)
            self._toolbox = recorded_toolbox(conversation, self._settings)
