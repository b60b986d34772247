"""Every request of a tuning run: counted against the budget, and kept on disk under its content."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from ...base.errors import InputError
from ...base.jsontext import as_str, encode
from ..bench.arm import Arm
from ..bench.context import BenchContext
from ..bench.run import CONCURRENCY, FAILURES_AT_FIRST
from ..bench.store import Store
from ..bench.suite import Case
from ..bench.trial import Observed, Trial, judge, run_case
from .split import cost


class Stopped(InputError):
    """A vendor keeps failing. What it did answer is kept."""


class Ledger:
    def __init__(self, context: BenchContext, arm: Arm, budget: int, fresh: bool) -> None:
        """Reads what earlier runs kept for the arm's model."""
        self.store = Store(context.config.home.data / "tune" / _digest(_who(arm)), fresh)
        self.budget, self.concurrency = budget, CONCURRENCY
        self.progress: Callable[[int, int], None] | None = None
        self.sent = self.reused = 0
        self.trials: dict[str, Trial] = {}
        """Those that this run has used, in order."""
        self._context = context
        self._failures = 0
        self._paid_for: list[int] = []
        self._kept: dict[str, tuple[Observed, int]] = {}
        for offset, row in self.store.rows():
            with suppress(LookupError, TypeError, ValueError, InputError):  # a damaged line is asked again
                observed = Observed.from_row(row["observed"], as_str(row["recording"]), self.store.path)
                if not observed.error:
                    self._kept[row["key"]] = observed, offset

    @property
    def left(self) -> int:
        """A reply from disk counts too. So a repeated run takes the same path, and ends where the first did."""
        return self.budget - self.sent - self.reused

    def recordings(self) -> Iterator[str]:
        """Of what this run has sent."""
        return (as_str(self.store.row_at(offset).get("recording")) for offset in self._paid_for)

    async def ask(self, arm: Arm, cases: list[Case], repeat: int = 0) -> list[Trial]:
        """A trial for each case. The same request is sent again only under another `repeat`."""
        keys = [_digest([_who(arm), arm.request(case).body, _later_steps(case), repeat]) for case in cases]
        new = {key: case for key, case in zip(keys, cases, strict=True) if key not in self.trials}
        assert cost(new.values()) <= self.left, "the caller plans within the budget"
        for key in [key for key in new if key in self._kept]:
            self.reused += self._kept[key][0].requests
            self._use(key, arm, new.pop(key), repeat, *self._kept[key])
        if new:
            await self._send(arm, deque(new.items()), repeat)
        # Two cases can make the very same request, and still expect different things of it.
        used = [(self.trials[key], case) for key, case in zip(keys, cases, strict=True)]
        return [replace(trial, case=case, score=judge(arm, case, trial.observed)) for trial, case in used]

    async def _send(self, arm: Arm, waiting: deque[tuple[str, Case]], repeat: int) -> None:
        if arm.local_model:  # the writer may have taken its place, and it gets a new address each time it is loaded
            arm = replace(arm, vendor=(await self._context.reach(arm.settings))[0])

        async def work() -> None:
            while waiting:
                key, case = waiting.popleft()
                run = await run_case(self._context.client, arm, case)
                self.sent += run.observed.requests
                offset = self.store.add({"key": key, "observed": run.observed.to_row(), "recording": run.recording})
                self._paid_for.append(offset)
                self._use(key, arm, case, repeat, run.observed, offset)
                self._failures = self._failures + 1 if run.observed.error else 0
                if self._failures >= FAILURES_AT_FIRST:
                    raise Stopped("tune.failing", vendor=arm.vendor.title_words, error=run.observed.error)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(self.concurrency, len(waiting))):
                    workers.create_task(work())
        except* InputError as refusals:
            raise refusals.exceptions[0] from None

    def _use(self, key: str, arm: Arm, case: Case, repeat: int, observed: Observed, offset: int) -> None:
        self.trials[key] = Trial(arm, case, repeat, observed, judge(arm, case, observed), self.store, offset)
        if self.progress:
            self.progress(self.sent + self.reused, self.budget)


def _who(arm: Arm) -> list[str]:
    return [arm.vendor.name, "" if arm.local_model else arm.vendor.url, arm.settings.model]  # local's port changes


def _later_steps(case: Case) -> str:
    """What is expected decides how far a case of several steps goes. One of a single step is merely scored anew."""
    return repr(case.steps) if case.then else ""


def _digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:20]
