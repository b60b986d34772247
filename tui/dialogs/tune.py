"""A tuning run and then its verdict; and a patch, to be read before it is applied."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from ...base.catalogue import Words, tr
from ...base.errors import InputError
from ...base.text import shorten
from ...core.bench.usage import usage_line
from ...core.tune.outcome import Outcome, Verdict
from ...core.tune.tuning import Tuning
from ...core.tune.writer import conversation_of
from ...tools.sources.patch import Patch
from ..draw.lines import Block, Span, blank, say, wrap
from .job import Job
from .trace import Trace
from .viewer import copy_value

Taking = Callable[[Outcome], Awaitable[Words | None]]
"""A way to keep the rewrite. It says what it did."""
_VERDICTS = {Verdict.BETTER: "ok", Verdict.WORSE: "error"}
_SIGNS = {"+": "ok", "-": "error", "@": "accent"}
_MOST_FLIPS = 10


class TuneScreen(Job):
    def __init__(self, tuning: Tuning, takings: dict[str, tuple[str, Taking]]) -> None:
        super().__init__(tr("tune.title", name=tuning.suite.path.name), self._tune)
        self._tuning, self._takings = tuning, takings
        self._outcome: Outcome | None = None
        self._taking = False
        self.listing.blocks = [*_said([tuning.statement], ""), *_said(tuning.notes, "warning")]

    async def _tune(self) -> None:
        self.progress(0, self._tuning.ledger.budget)
        try:
            outcome = self._outcome = await self._tuning.run(progress=self.progress)
        finally:
            self.keys = {"w": tr("tune.exchanges")} if self._tuning.ledger.trials else {}
        used = await asyncio.to_thread(usage_line, outcome.ledger.recordings())
        if outcome.rewritten:
            self.keys = {key: label for key, (label, _) in self._takings.items()} | self.keys
        gained, lost = outcome.pairing.gained[:_MOST_FLIPS], outcome.pairing.lost[:_MOST_FLIPS]
        self.remarks = []
        self.listing.blocks = [
            *_said([outcome.headline], f"{_VERDICTS.get(outcome.verdict, 'warning')} bold"),
            *_said(filter(None, [*outcome.details, used]), "muted"),
            *_said(outcome.notes, "warning"),
            _gap(),
            *map(_diff_line, outcome.diff),
            _gap(),
            *_said((tr("tune.lost", prompt=shorten(case.prompt, 200)) for case in lost), "error"),
            *_said((tr("tune.gained", prompt=shorten(case.prompt, 200)) for case in gained), "muted"),
        ]

    def pressed(self, key: str) -> None:
        if key == "w":
            trials = self._tuning.ledger.trials.values()
            self.app.push_screen(Trace(tr("tune.exchanges"), [partial(conversation_of, trial) for trial in trials]))
        elif self._outcome and key in self._takings and not self._taking:
            self._taking, self.remarks = True, []
            self.repaint()
            # The app's worker, so that closing this cannot stop between writing a file and reloading it.
            self.app.run_worker(self._take(self._takings[key][1], self._outcome))

    async def _take(self, taking: Taking, outcome: Outcome) -> None:
        try:
            done = await taking(outcome)
            self.remarks = [(f"✓ {done}", "ok")] if done else []
        except InputError as error:
            self.remarks = [(f"✗ {error}", "error")]
        self._taking = False
        self.repaint()


class PatchScreen(Job):
    def __init__(self, plan: Callable[[], Awaitable[Patch]]) -> None:
        super().__init__(tr("patch.title"), self._show)
        self.confirmed: Patch | None = None
        self._plan = plan
        self.remarks = [(tr("patch.checking"), "accent")]

    async def _show(self) -> None:
        patch = self._patch = await self._plan()
        hide = self.toolglass.session.config.secrets.hide  # the lines around a change are the user's own code
        notes, diff = [hide(str(note)) for note in patch.notes], list(map(hide, patch.diff))
        self._text = "\n".join([*notes, *diff, ""])
        self.remarks = []
        self.keys = {"a": tr("patch.apply"), "c": tr("patch.copy")} if diff else {"c": tr("patch.copy")}
        self.listing.blocks = [*_said(notes, "warning"), *map(_diff_line, diff)]

    def pressed(self, key: str) -> None:
        if key == "a":
            self.confirmed = self._patch
            self.close()
        elif key == "c":
            self.run_worker(copy_value(self.app, self._text))


def _said(lines: Iterable[Words], style: str) -> list[Block]:
    return [Block(partial(say, str(line), style)) for line in lines]


def _gap() -> Block:
    return Block(lambda width: [blank()])


def _diff_line(line: str) -> Block:
    style = _SIGNS.get(line[:1], "muted")
    return Block(lambda width: wrap([Span(line[1:], style)], width, [Span(line[:1], style)]))
