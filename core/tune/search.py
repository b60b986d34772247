"""gepa's search over the descriptions. It is given the training cases only, and sends nothing but through the ledger.

gepa keeps the rewrites that are best at some case, picks one of them, has it rewritten from a few of its misses, and
scores the new one in full only if it does better on those. It is synchronous, so it runs in a thread and hands each
piece of waiting back to the event loop.
"""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any

from ...base.jsontext import dumps, loads
from ...tools.toolbox import differences
from ..bench.arm import Arm
from ..bench.flaws import Flaw
from ..bench.suite import Case
from ..bench.trial import Trial
from .ledger import Ledger, Stopped
from .split import cost
from .writer import Wording, brief, involved_in, is_miss, read_reply, reply_of

TUNED = "tuned"
TOOLS_A_ROUND = 3
_MISSES_A_ROUND = 3
_PATIENCE = 8
"""So many rounds in a row with no better rewrite end the search."""

Candidate = dict[str, str]
"""Each tool's wording, as JSON text."""
_Work = Callable[[], Awaitable[list[Trial]]]


class _Abandoned(BaseException):
    """Unwinds the thread. gepa would catch an Exception, and try again."""


class Search:
    def __init__(self, ledger: Ledger, start: Arm, writer: Arm, training: list[Case], reserve: int) -> None:
        """`reserve` is the part of the budget that the verdict needs."""
        self.best = start
        self.before: list[Trial] = []
        self.after: list[Trial] = []
        """The training cases under the first wording, and under the best."""
        self.rewrites = self.cut_off = 0
        self._ledger, self._start, self._writer, self._training = ledger, start, writer, training
        self._reserve = reserve
        # From the first wording, or a warning that the writer made up could never be taken back.
        self._kept = {key: Wording.of(tool).kept for key, tool in start.toolbox.tools.items()}
        self._random = random.Random(0)
        self._parent: list[Trial] = []
        self._tried: dict[str, str] = {}
        self._asked = Counter[str]()
        self._stale = 0
        self._failure: Stopped | None = None
        self._jobs = asyncio.Queue[_Work | None]()
        self._answers = SimpleQueue[list[Trial] | None]()

    async def run(self) -> None:
        """Cancel the task to stop: the thread ends at its next request."""
        self.before = self.after = await self._ledger.ask(self._start, self._training)
        if not any(trial.score for trial in self.before):
            raise Stopped("tune.failing", vendor=self._start.vendor.title_words, error=self.before[-1].observed.error)
        if self._is_over(None):
            return
        self._loop = asyncio.get_running_loop()
        thread = self._loop.run_in_executor(None, self._optimize)
        thread.add_done_callback(lambda _: self._jobs.put_nowait(None))
        try:
            while work := await self._jobs.get():
                self._answers.put(await work())
        finally:
            self._answers.put(None)
        await thread

    def _ask(self, arm: Arm, cases: list[Case], repeat: int = 0) -> list[Trial]:
        self._loop.call_soon_threadsafe(self._jobs.put_nowait, partial(self._ledger.ask, arm, cases, repeat))
        if (trials := self._answers.get()) is None:
            raise _Abandoned
        if arm is self._writer and (error := trials[0].observed.error):
            self._failure = Stopped("tune.writer-failed", vendor=arm.vendor.title_words, error=error)
            raise _Abandoned
        return trials

    def _optimize(self) -> None:
        from gepa.api import optimize
        from gepa.strategies.candidate_selector import ParetoCandidateSelector

        self._pareto = ParetoCandidateSelector(self._random)
        adapter: Any = self
        with suppress(_Abandoned):
            optimize(
                {key: dumps(vars(Wording.of(tool))) for key, tool in self._start.toolbox.tools.items()},
                self._training,
                adapter=adapter,
                candidate_selection_strategy=adapter,
                batch_sampler=adapter,
                module_selector=adapter.tools_to_rewrite,
                stop_callbacks=self._is_over,
                logger=SimpleNamespace(log=lambda message: None),
            )
        if self._failure:
            raise self._failure

    def _arm(self, candidate: Candidate) -> Arm:
        toolbox, edits = self._start.toolbox.copy(), {}
        for key, text in candidate.items():
            edits[key] = differences(toolbox.originals[key], Wording(**loads(text)).laid_on(toolbox.tools[key]))
        toolbox.set_edits(edits)
        return replace(self._start, name=TUNED, toolbox=toolbox)

    def _is_over(self, gepa_state: object) -> bool:
        """A round begins only if the budget has room for the dearest way in which it can go."""
        dearest = min(TOOLS_A_ROUND, len(self._start.toolbox.offered)) + cost(self._training)
        to_mend = any(is_miss(trial) and involved_in(trial) for trial in self.after)
        return not to_mend or self._stale >= _PATIENCE or self._ledger.left - self._reserve < dearest

    def tools_to_rewrite(self, state: object, trajectories: list[Trial], *_: object, **__: object) -> list[str]:
        blamed = Counter(key for trial in trajectories if is_miss(trial) for key in involved_in(trial))
        return [key for key, _ in blamed.most_common(TOOLS_A_ROUND)]

    # gepa calls the rest by name.

    def select_candidate_idx(self, state: Any) -> int:
        self._stale += 1
        at = self._pareto.select_candidate_idx(state)
        self._parent = self._ask(self._arm(state.program_candidates[at]), self._training)
        return at

    def next_minibatch_ids(self, loader: object, state: object) -> list[int]:
        """A few misses, and a case that must stay right. gepa's own sampler would often draw no miss at all."""
        misses = [at for at, trial in enumerate(self._parent) if is_miss(trial) and involved_in(trial)]
        others = [at for at in range(len(self._parent)) if at not in misses]
        drawn = self._random.sample(misses, min(_MISSES_A_ROUND, len(misses)))
        return drawn + self._random.sample(others, min(1, len(others)))

    def evaluate(self, batch: list[Case], candidate: Candidate, capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        arm = self._arm(candidate)
        trials = self._ask(arm, batch)
        if len(batch) == len(self._training) and count_right(trials) > count_right(self.after):
            self.best, self.after, self._stale = arm, trials, 0
            self._tried.clear()
        return EvaluationBatch(trials, [float(count_right([trial])) for trial in trials], trials)

    def make_reflective_dataset(self, candidate: Candidate, batch: Any, keys: list[str]) -> Mapping[str, Any]:
        """This round's cases come first, and then the rest of what is known of the wording."""
        drawn = {trial.case for trial in batch.trajectories}
        trials = sorted(self._parent, key=lambda trial: trial.case not in drawn)
        tools = self._arm(candidate).toolbox.tools
        return {
            key: [{"brief": brief(key, tools, trials, self._tried.get(key, ""), self._kept[key].description)}]
            for key in keys
        }

    def propose_new_texts(
        self, candidate: Candidate, briefs: Mapping[str, Sequence[Mapping[str, str]]], keys: list[str]
    ) -> Candidate:
        tools, new = self._arm(candidate).toolbox.tools, {}
        for key in keys:
            text = briefs[key][0]["brief"]
            question = Case([{"role": "user", "content": text}], [], id=key)
            [trial] = self._ask(self._writer, [question], self._asked[text])
            self._asked[text] += 1
            self.rewrites += 1
            wording = read_reply(reply_of(trial), tools[key], self._kept[key])
            if trial.observed.flaw is Flaw.CUT_OFF:
                self.cut_off += 1
            if wording != Wording.of(tools[key]):
                new[key], self._tried[key] = dumps(vars(wording)), wording.description
        return new


def count_right(trials: Sequence[Trial]) -> int:
    return sum(trial.score is not None and trial.score.right for trial in trials)
