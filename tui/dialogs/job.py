"""A window that fills while something slow runs, and stops it when closed."""

import asyncio
from collections.abc import Awaitable, Callable

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.text import bar
from .viewer import Actions, Viewer


class Job(Viewer):
    shrinks = False  # or it would move with every line that arrives

    def __init__(self, title: str, work: Callable[[], Awaitable[None]], actions: Actions | None = None) -> None:
        super().__init__(title, [], actions)
        self._work = work
        self._repaint_due = False

    def on_mount(self) -> None:
        self.run_worker(self._run())  # a screen's workers are cancelled with it

    async def _run(self) -> None:
        try:
            await self._work()
        except InputError as error:
            self.remarks = [(f"✗ {error}", "error")]
        self.repaint()

    def progress(self, done: int, total: int) -> None:
        self.remarks = [(tr("dialog.progress", bar=bar(done / total, 24), done=done, total=total), "accent")]
        if not self._repaint_due:
            self._repaint_due = True
            asyncio.get_running_loop().call_later(0.1, self.call_later, self.repaint)

    def repaint(self) -> None:
        self._repaint_due = False
        super().repaint()
