"""One run of `toolglass watch`: the relay, the observer, the recording and the program, started and ended together."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import as_str
from ...base.reporter import Reporter
from ..config.config import Config
from ..config.variables import read_dotenv
from ..conversation.settings import Settings
from ..recordings.file import read_conversations
from ..recordings.recorder import Recorder, new_path
from ..vendors.client import Client
from ..vendors.vendor import LOCAL
from .answers import RecordedAnswers
from .observer import Observer
from .program import Program, environment
from .relay import Relay, user_secret
from .routing import Router


@dataclass(frozen=True)
class WatchPlan:
    command: Sequence[str] = ()
    port: int = 0
    record: Path | None = None
    answer_from: Path | None = None
    stand_in: bool = False
    """Whether the settings' vendor answers in place of the program's own."""
    model: str = ""
    python: str | None = None


class Watch:
    def __init__(
        self, config: Config, plan: WatchPlan, reporter: Reporter, fail: Callable[[Exception], None], patience: float
    ) -> None:
        self.plan = plan
        self.program = Program(plan.command, plan.python) if plan.command else None
        self.observer = Observer(config, fail, patience)
        self.recorder: Recorder | None = None
        self.vendor = str(plan.answer_from or "")
        """Who answers in place of the program's own vendor, if anyone does."""
        self._config, self._reporter = config, reporter
        self._answers: RecordedAnswers | None = None
        self._model = plan.model
        self._offline = False
        self._relay: Relay | None = None
        self._reading: asyncio.Task[None] | None = None
        if plan.answer_from:
            self._load_answers(plan.answer_from)
        if plan.record or not plan.answer_from:
            self._record(plan.record)

    @property
    def relay(self) -> Relay:
        assert self._relay
        return self._relay

    @property
    def url(self) -> str:
        """The base URL for a program that is started by hand."""
        return f"{self.relay.url}/v1"

    @property
    def unasked(self) -> int:
        """How many answers of `answer_from` were not asked for."""
        return len(self._answers.unasked) if self._answers else 0

    @property
    def why_nothing_seen(self) -> Phrase:
        if self.program and self.program.status:
            return phrase("watch.failed-early", status=self.program.status)
        return phrase("watch.nothing-seen")

    async def start(self, client: Client, settings: Settings, reporter: Reporter) -> None:
        self._offline = settings.offline
        secret, stand_in = user_secret(self._config.home), None
        if self.plan.stand_in and not self._answers:
            vendor = self._config.ready_vendor(settings.vendor)
            if secret in vendor.url:
                raise InputError("watch.own-address")
            # A server's list of models is asked for only where a program may need one of them as LLM_MODEL.
            if vendor.name == LOCAL or (self.program and not settings.model):
                vendor, settings = await client.reach(vendor, settings, reporter)
                self._config.secrets.add(vendor.key)
            stand_in, self.vendor, self._model = vendor, vendor.name, settings.model
        # A variable that already holds our URL, from an earlier run, says nothing of where the program would go.
        environ, dotenv = (
            {k: v for k, v in given.items() if secret not in v} for given in (os.environ, read_dotenv(Path(".env")))
        )
        self._router = Router(environ, dotenv, stand_in, self.plan.model, self._answers)
        self._relay = Relay(secret, self._router, self.observer)
        await self._relay.start(self.plan.port)
        self._reading = asyncio.create_task(self.observer.run())

    async def run_program(self, changed: Callable[[], None] | None = None) -> int:
        assert self.program
        env = environment(self.relay.url, self._router, self._model, self._offline)
        status = await self.program.run(env, changed)
        await self.observer.drain()
        return status

    async def close(self) -> None:
        if self.program:
            await self.program.end()
        if self._relay:
            await self._relay.close()
        await self.observer.drain()
        if self._reading:
            self._reading.cancel()
        if self.recorder:
            self.recorder.close()

    def _load_answers(self, path: Path) -> None:
        conversations = read_conversations(path)
        self._answers = RecordedAnswers(conversations, str(path), self._config.secrets)
        models = (as_str(e.fields.get("model")) for conversation in conversations for e in conversation.exchanges)
        self._model = self._model or next(models, "")

    def _record(self, path: Path | None) -> None:
        folder = self._config.home.recordings
        if path and (str(path) == "-" or (path.is_file() and path.stat().st_size)):
            raise InputError("headless.record-to-stdout" if str(path) == "-" else "headless.record-exists", path=path)
        if path and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InputError("headless.cannot-record", path=path)
        recorder = self.recorder = Recorder(path or new_path(folder), self._reporter.report, spare=folder)
        self.observer.begun.append(
            lambda strand: strand.conversation.listeners.append(partial(recorder, conversation=strand.number - 1))
        )
