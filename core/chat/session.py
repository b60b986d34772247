"""One chat in progress: its settings, tools and conversation, and the commands that an interface sends to it."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.errors import InputError
from ...base.jsontext import Json
from ...tools.builtin import builtin_tools
from ...tools.tool import BUILT_IN
from ...tools.toolbox import Toolbox
from ..config.config import Config, toggles_in
from ..conversation.records import Noted, SettingsChanged, ToolsChanged
from ..conversation.settings import SYSTEM_PROMPTS, Settings
from ..conversation.tree import Conversation
from ..loop import answer_calls, close_calls, run_turn
from ..protocols import PROTOCOLS
from ..protocols.protocol import MODES, Protocol, Reply
from ..recordings.file import Recorder, new_path
from ..vendors.adapting import system_of
from ..vendors.client import Client
from ..vendors.request import Request, build_request
from ..vendors.vendor import PRACTICE, Traits, Vendor
from .approvals import Supervisor
from .history import add_prompt, add_reply, audience, refit

if TYPE_CHECKING:
    from ...tools.sources.loader import Sources


class Session:
    def __init__(self, config: Config, settings: Settings, supervisor: Supervisor | None = None) -> None:
        self.config = config
        self.settings = settings
        self.supervisor = supervisor or Supervisor()
        self.client = Client(config)
        self.toolbox = Toolbox(builtin_tools(settings.lang, settings.offline, config.weather_urls))
        self.approved: set[tuple[str, str]] = set()
        self.recorder: Recorder | None = None
        self.sources: Sources | None = None
        self._task: asyncio.Task[bool] | None = None
        self.begin(Conversation())

    # The conversation and its recording

    def begin(self, conversation: Conversation) -> None:
        """Turn to another conversation. Nothing is saved until `record` is called."""
        if self.recorder:
            self.recorder.close()
        self.conversation, self.recorder = conversation, None
        self._recorded_tools: object = None
        self._fitted: object = audience(self.settings)

    def record(self, path: Path | None = None, existing: bytes = b"") -> None:
        """Save the conversation from now on: in a new file, or after the `existing` bytes of `path`."""
        folder = self.config.home.recordings
        self.recorder = Recorder(path or new_path(folder), lambda text: self.supervisor.report(text), existing, folder)
        for record in [] if existing else self.conversation.records:
            self.recorder(record)
        self.conversation.listeners.append(self.recorder)

    def save_setup(self) -> None:
        """Record the settings and tools, if they have changed."""
        conversation, toolbox = self.conversation, self.toolbox
        if (settings := asdict(self.settings)) != conversation.settings:
            conversation.apply(SettingsChanged(settings=settings))
        if self._recorded_tools is not toolbox.tools:
            self._recorded_tools, known = toolbox.tools, conversation.tools
            tools = [
                t.definition | {"source": Path(t.source).name, "canned": t.canned} for t in toolbox.originals.values()
            ]
            record = ToolsChanged(tools=self.config.secrets.hide_in(tools), edits=dict(toolbox.edits))
            if not known or (known.tools, known.edits) != (record.tools, record.edits):
                conversation.apply(record)

    async def load_tools(
        self, files: Sequence[Path] = (), servers: Sequence[str] = (), check_choice: bool = False
    ) -> None:
        """Add the user's own tools. This is the only way in which code gets loaded."""
        if files or servers:
            from ...tools.sources.loader import Sources

            self.sources = self.sources or Sources(self.toolbox, lambda text: self.supervisor.report(text))
            for path in files:
                await self.sources.add_file(path)
            for server in servers:
                await self.sources.add_mcp(server)
        if check_choice and self.settings.tool_choice not in MODES:
            self.toolbox.key_of(self.settings.tool_choice)

    # Settings

    @property
    def vendor(self) -> Vendor:
        return self.config.vendor(self.settings.vendor)

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.settings.protocol]

    @property
    def history_protocol(self) -> Protocol:
        return PROTOCOLS[self.conversation.protocol or self.settings.protocol]

    @property
    def traits(self) -> Traits:
        return self.vendor.traits(self.settings.model, self.settings.protocol)

    @property
    def thinks(self) -> bool:
        return self.traits.thinks if self.settings.thinking is None else self.settings.thinking

    @property
    def choice_sent(self) -> str | None:
        last = self.conversation.last_exchange
        return last.protocol.read_offer(last.fields).choice if last else None

    def configure(self, **changes: Any) -> None:
        """Change toggles. They take effect with the next request, even in the middle of a turn."""
        old = self.settings
        if "vendor" in changes:
            vendor = self.config.vendor(changes["vendor"])
            if vendor.name != old.vendor:
                first = toggles_in(vendor.extra_body, vendor.traits(vendor.model).protocols[0])
                changes = {"model": vendor.model, "extra_body": {}} | first | changes
            changes["vendor"] = vendor.name
        if changes.get("tool_choice", "auto") not in MODES:
            self.toolbox.key_of(changes["tool_choice"])
        if "lang" in changes and old.system == SYSTEM_PROMPTS[old.lang]:
            changes.setdefault("system", SYSTEM_PROMPTS[changes["lang"]])
        self._refuse_keys(changes)
        new = replace(old, **changes)
        usual = self.config.vendor(new.vendor).traits(new.model).protocols[0]
        if "protocol" not in changes and (new.vendor != old.vendor or usual != self.traits.protocols[0]):
            new = replace(new, protocol=usual)
        self.take_settings(new)
        if not self.busy and (new.protocol, new.system) != (old.protocol, old.system):
            self._fit_history()
        self.save_setup()

    def edit_tool(self, key: str, **changes: Any) -> None:
        self._refuse_keys(changes)
        forced = self.settings.tool_choice == self.toolbox.tools[key].name
        self.toolbox.edit(key, **changes)
        if forced:
            self.settings = replace(self.settings, tool_choice=self.toolbox.tools[key].name)
        self.save_setup()

    def take_settings(self, new: Settings) -> None:
        old, self.settings = self.settings, new
        if (new.lang, new.offline) != (old.lang, old.offline):
            self.toolbox.provide(BUILT_IN, builtin_tools(new.lang, new.offline, self.config.weather_urls))

    def check_vendor(self) -> None:
        """Have the history fitted before the next request if it was last sent to another vendor."""
        last = self.conversation.last_exchange
        if last and last.record.vendor != self.settings.vendor:
            self._fitted = None

    # Commands

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def check_idle(self) -> None:
        if self.busy:
            raise InputError("This turn is still running. Wait, or press Esc to cancel it.")

    def check_can_send(self, text: str = "") -> None:
        self.check_idle()
        self.config.ready_vendor(self.settings.vendor)
        self._refuse_keys([text, self.settings.system])

    async def send(self, text: str) -> bool:
        """Add a prompt and run the turn. False if it failed, was stopped or was cancelled."""
        self.check_can_send(text)
        self.save_setup()
        close_calls(self, "This call was not run.")
        self._fit_history()
        add_prompt(self.conversation, text, self.settings, self.traits)
        return await self.perform(lambda: run_turn(self))

    async def proceed(self) -> bool:
        """Go on from wherever the history ends: run the calls that wait there, then ask the model."""

        async def go_on() -> bool:
            if self.conversation.open_calls:
                await answer_calls(self)
            return await run_turn(self)

        if not any(message.get("role") != "system" for message in self.conversation.messages):
            raise InputError("There is nothing to send yet. Type a message first.")
        return await self.perform(go_on)

    async def perform(self, work: Callable[[], Coroutine[Any, Any, bool]], needs_vendor: bool = True) -> bool:
        """Run one piece of work at a time, so that `cancel` can stop it."""
        self.check_idle()
        if needs_vendor:
            self.check_can_send()
        self._task = task = asyncio.create_task(work())
        try:
            return await task
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            return False

    async def cancel(self) -> None:
        if self._task and not self._task.done():
            self._task.cancel()
            await asyncio.wait([self._task])

    def rewrite(self, messages: list[Json], what: str, code: str = "") -> None:
        """Replace the history, on a new branch. It is sent as it is, however broken."""
        self._refuse_keys(messages)
        protocol = self.history_protocol
        self.conversation.rewrite(protocol.name, messages, Noted(kind="edit", text=what, code=code))
        self._follow_branch()

    def check_out(self, head: int | None) -> None:
        """Move to another branch, or back along this one, with the protocol and system prompt that it has."""
        self.conversation.move_to(head)
        self._follow_branch()
        self.check_vendor()

    def _follow_branch(self) -> None:
        protocol, messages = self.history_protocol, self.conversation.messages
        system = self.settings.system if protocol.system_field or not messages else system_of(messages, protocol) or ""
        spoken = protocol.name if protocol.name in self.traits.protocols else self.settings.protocol
        self.settings = replace(self.settings, system=system, protocol=spoken)
        self._fitted = audience(self.settings)

    async def close(self) -> None:
        await self.cancel()
        await self.client.close()
        if self.sources:
            await self.sources.close()
        if self.recorder:
            self.recorder.close()

    # One round

    async def next_request(self) -> Request:
        vendor, model = await self.client.reach(self.settings, self.supervisor)
        self.settings = replace(self.settings, model=model)
        self._fit_history()
        self.save_setup()
        conversation = self.conversation
        return build_request(
            self.settings, vendor, self.toolbox.definitions, conversation.messages, conversation.mid_turn
        )

    async def ask_model(self) -> Reply:
        """Send the history as it stands. The reply joins it; the doctor's findings join the trace."""
        from ..doctor.live import note_reply_findings, note_request_findings

        if self.settings.step:
            await self.supervisor.before_request()
        conversation = self.conversation
        request, traits, lang, adapt = await self.next_request(), self.traits, self.settings.lang, self.settings.adapt
        reply = await self.client.step(request, conversation)
        note_request_findings(conversation, request, traits, lang)
        if not reply.error and not reply.blank:
            add_reply(conversation, reply, request.protocol, traits if adapt else None)
            if request.vendor.name != PRACTICE:
                self.config.home.remember(last={"vendor": request.vendor.name, "model": request.body["model"]})
        note_reply_findings(conversation, request, reply, lang)
        return reply

    def _fit_history(self) -> None:
        if self.conversation.nodes and (
            self._fitted != audience(self.settings) or self.history_protocol is not self.protocol
        ):
            refit(self.conversation, self.settings, self.traits)
        self._fitted = audience(self.settings)

    def _refuse_keys(self, value: object) -> None:
        if self.config.secrets.hide_in(value) != value:
            raise InputError("That text holds one of your API keys, so it was not used. Take the key out.")
