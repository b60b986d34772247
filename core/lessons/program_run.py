"""The learner's own program, run under `watch` with the practice vendor in the model's place."""

import sys
from collections.abc import Callable

from ..chat.session import Session
from ..conversation.settings import Settings
from ..conversation.tree import Conversation
from ..vendors.vendor import PRACTICE
from ..watch.watch import Watch, WatchPlan

PATIENCE = 0.1


class ProgramRun:
    def __init__(self, session: Session, file: str, fail: Callable[[Exception], None]) -> None:
        self._session = session
        plan = WatchPlan([sys.executable, file], stand_in=True)  # ours is one Python that is sure to have openai
        self.watch = Watch(session.config, plan, session.supervisor, fail, PATIENCE)
        assert self.watch.program
        self.program = self.watch.program

    @property
    def conversations(self) -> list[Conversation]:
        return [strand.conversation for strand in self.watch.observer.strands.values()]

    async def run(self, changed: Callable[[], None]) -> None:
        session = self._session
        self.watch.observer.changed.append(changed)
        try:
            settings = Settings(PRACTICE, session.config.vendor(PRACTICE).model)
            await self.watch.start(session.client, settings, session.supervisor)
            await self.watch.run_program(changed)
        finally:
            await self.watch.close()
