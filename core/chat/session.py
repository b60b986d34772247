"""The life cycle of one chat: begin, send, cancel, close."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.catalogue import Words, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, dicts_in
from ...tools.tool import Tool
from ...tools.toolbox import Toolbox
from ..config.changes import change_settings
from ..config.config import Config
from ..conversation.records import NoteKind
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..recordings.recorder import Recorder, new_path
from ..vendors.vendor import Vendor
from .approvals import Approvals, Supervisor
from .setup import Setup

if TYPE_CHECKING:  # what only a turn needs is loaded after the first paint
    from ..vendors.client import Client
    from .history import ChatHistory
    from .model import ChatModel

NOT_RUN = "This call was not run."
"""For the model, as the result of a call that was left waiting."""


class Session:
    def __init__(self, config: Config, settings: Settings, supervisor: Supervisor | None = None) -> None:
        self.config = config
        self.setup = Setup(config, settings)
        self.supervisor = supervisor or Supervisor()
        self.waits_for_sdk = True
        """Turn it off before the client is first used, for a prompt that may come at launch."""
        self.approvals = Approvals()
        self.recorder: Recorder | None = None
        self._task: asyncio.Task[bool] | None = None
        self._history: ChatHistory | None = None
        self._next_lang: str | None = None
        self.lost = 0
        """How many chats were left before the disk had taken all of them."""
        self.begin(Conversation())

    @cached_property
    def client(self) -> "Client":
        from ..vendors.client import Client

        return Client(self.config.secrets, self.waits_for_sdk)

    @property
    def history(self) -> "ChatHistory":
        from .history import ChatHistory

        self._history = self._history or ChatHistory(self.conversation, self.setup)
        return self._history

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @property
    def toolbox(self) -> Toolbox:
        return self.setup.toolbox

    @property
    def vendor(self) -> Vendor:
        return self.setup.vendor

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def unsaved(self) -> bool:
        """Whether the disk has refused some of this chat."""
        return self.recorder is not None and self.recorder.failing

    def tools_as_sent(self) -> list[Json]:
        from .opened_request import next_request

        request = next_request(self.conversation, self.settings, self.vendor, self.toolbox.definitions, [])
        return dicts_in(request.body.get("tools"))

    def begin(self, conversation: Conversation) -> None:
        """Turn to another conversation. Nothing is saved until `record` is called."""
        self._close_recorder()
        self.recorder = None
        conversation.secrets = self.config.secrets
        self.conversation = conversation
        self._history = None

    def record(self, path: Path | None = None, existing: bytes = b"") -> None:
        """Save the conversation from now on: in a new file, or after the `existing` bytes of `path`."""
        folder = self.config.home.recordings
        self.recorder = Recorder(path or new_path(folder), self.report, existing, folder)
        if not existing:
            for record in self.conversation.records:
                self.recorder(record)
        self.conversation.listeners.append(self.recorder)

    def report(self, words: Words) -> None:
        self.supervisor.report(words)

    async def load_tools(self, files: Sequence[Path] = (), servers: Sequence[str] = ()) -> None:
        await self.setup.load_tools(files, servers, self.report)

    def configure(self, wanted: Settings) -> None:
        """The change takes effect with the next request, even in the middle of a turn."""
        old = self.settings
        self.setup.choose(change_settings(old, wanted, self.config, self.toolbox))
        if not self.busy and (self.settings.protocol, self.settings.system) != (old.protocol, old.system):
            self.history.adapt()
        self.setup.record_in(self.conversation)

    def choose_language(self, lang: str) -> None:
        """Our system prompt and tool definitions are in a language too. A chat that has begun keeps the ones it has."""
        self._next_lang = lang
        if not (self.conversation.nodes or self.busy):
            self.configure(replace(self.settings, lang=lang))

    def follow_language(self) -> None:
        """Call this before a new chat begins."""
        if self._next_lang:
            wanted = replace(self.settings, lang=self._next_lang)
            self.setup.take(change_settings(self.settings, wanted, self.config, self.toolbox))

    def edit_tool(self, key: str, wanted: Tool) -> None:
        self.setup.edit_tool(key, wanted)
        self.setup.record_in(self.conversation)

    def check_idle(self) -> None:
        if self.busy:
            raise InputError("chat.busy")

    def check_can_send(self, text: str = "") -> None:
        self.check_idle()
        self.config.ready_vendor(self.settings.vendor)
        self.config.secrets.refuse([text, self.settings.system])

    async def send(self, text: str) -> bool:
        """Add a prompt and run the turn. False if it failed, ran out of rounds or was cancelled."""
        self.check_can_send(text)
        self.setup.record_in(self.conversation)
        self.history.close_calls(NOT_RUN)
        self.history.adapt()
        self.history.add_prompt(text)
        return await self.perform(self._turn)

    async def proceed(self) -> bool:
        """Go on from wherever the history ends: run the calls that wait there, then ask the model."""
        if all(message.get("role") == "system" for message in self.conversation.messages):
            raise InputError("chat.nothing-to-send")
        return await self.perform(self._turn)

    def model(self) -> "ChatModel":
        from .model import ChatModel

        return ChatModel(self.client, self.history, self.supervisor)

    async def _turn(self) -> bool:
        from ..loop import Ending, run_turn
        from .calls import ChatTools

        history, rounds = self.history, self.settings.max_rounds
        tools = ChatTools(self.conversation, self.setup, self.approvals, self.supervisor)
        try:
            if history.open_calls and tools.may_run:
                history.add_results(await tools.run(history.open_calls))
            if history.open_calls:
                ending = Ending.STOPPED_AT_CALLS
            else:
                ending = await run_turn(history, self.model(), tools, rounds)
        except BaseException as error:
            history.close_calls(
                "The user cancelled this call." if isinstance(error, asyncio.CancelledError) else NOT_RUN
            )
            raise
        if ending is Ending.STOPPED_AT_CALLS:
            history.conversation.note(NoteKind.INFO, phrase("chat.stopped-at-calls"))
        elif ending is Ending.OUT_OF_ROUNDS:
            history.conversation.note(NoteKind.STOP, phrase("chat.out-of-rounds", rounds=rounds))
        return ending in (Ending.ANSWERED, Ending.STOPPED_AT_CALLS)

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

    async def close(self) -> None:
        await self.cancel()
        await self.client.close()
        await self.setup.close()
        self._close_recorder()

    def _close_recorder(self) -> None:
        if self.recorder and self.recorder in self.conversation.listeners:
            self.conversation.listeners.remove(self.recorder)
            self.recorder.close()
            if self.recorder.failing:
                self.lost += 1
