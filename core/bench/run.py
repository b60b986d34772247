"""Sending variants x cases x repeats. Nothing is printed and no tool runs."""

import asyncio
import hashlib
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ...base.catalogue import phrase, tr
from ...base.errors import InputError
from ...base.jsontext import as_str, encode
from ..conversation.settings import Scope, names_in
from ..vendors.request import build_request
from ..vendors.sampling import SAMPLING_FIELDS
from ..vendors.vendor import LOCAL, PRACTICE
from .arm import Arm, prepare_arm
from .context import BenchContext
from .scoring import Score
from .store import Store
from .suite import MOST_REPEATS, MOST_REQUESTS, Suite
from .trial import Observed, Trial, judge, run_case

CONCURRENCY = 4
ASK_ABOVE = 200
FAILURES_AT_FIRST, FAILURES_LATER = 5, 20
"""So many failures in a row stop the run: before a variant's first answer, and after it."""

_Key = tuple[int, int, int]
"""Variant, case and repeat."""


async def prepare(
    context: BenchContext, suite: Suite, repeats: int | None = None, fresh: bool = False, load_models: bool = False
) -> "Bench":
    """Settle every variant's vendor and model, and take up an unfinished run of the same experiment."""
    repeats = suite.repeats if repeats is None else repeats
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError("bench.bad-repeats", limit=MOST_REPEATS)
    if (total := len(suite.variants) * sum(len(case.steps) for case in suite.cases) * repeats) > MOST_REQUESTS:
        raise InputError("bench.too-many-requests", total=total, limit=MOST_REQUESTS)
    arms = [await prepare_arm(context, suite, variant, load_models) for variant in suite.variants]
    experiment = _experiment(suite, arms, repeats)
    if context.config.secrets.hide(experiment) != experiment:
        raise InputError("bench.holds-key", path=suite.path)
    addresses = ["" if arm.vendor.name == LOCAL else arm.vendor.url for arm in arms]  # local's port changes each time
    key = hashlib.sha256(encode([experiment, addresses])).hexdigest()[:20]
    store = Store(context.config.home.data / "bench" / key, fresh)
    return await asyncio.to_thread(Bench, context, suite, arms, repeats, store)


def _experiment(suite: Suite, arms: list[Arm], repeats: int) -> str:
    """All that the results depend on, the vendors' addresses aside."""
    unseen = set(names_in(Scope.REQUEST)) - SAMPLING_FIELDS.keys()  # the body below shows those
    variants = [
        [
            arm.name,
            {name: value for name, value in vars(arm.settings).items() if name in unseen},
            list(arm.toolbox.tools),
            build_request(arm.settings, arm.vendor, arm.toolbox.definitions, []).body,
        ]
        for arm in arms
    ]
    cases = [[case.messages, case.expectation, case.functions] for case in suite.cases]
    cases += [[repr(case.steps)] for case in suite.cases if case.then]
    return encode([variants, cases, repeats]).decode()


class Bench:
    def __init__(self, context: BenchContext, suite: Suite, arms: list[Arm], repeats: int, store: Store) -> None:
        self.suite, self.arms, self.repeats, self.store = suite, arms, repeats, store
        self.total = len(arms) * len(suite.cases) * repeats
        self.stopped: str | None = None
        """Why the run gave up, in the vendor's words."""
        self.request_notes: dict[str, None] = {}
        self._context = context
        self._reached = list(arms)
        self._trials: dict[_Key, Trial] = {}
        for offset, row in store.rows():
            with suppress(LookupError, TypeError, ValueError, InputError):  # a damaged line is asked again
                observed = Observed.from_row(row["observed"], as_str(row["recording"]), store.path)
                arm, case, repeat = row["trial"]
                self._keep((arm, case, repeat), observed, judge(arms[arm], suite.cases[case], observed), offset)
        kept = [trial.observed.at for trial in self.trials if trial.score]
        self.resumed, self._begun = len(kept), min(kept, default=0.0)

    @property
    def trials(self) -> list[Trial]:
        """The latest try at each request, failed ones included."""
        return [self._trials[key] for key in sorted(self._trials)]

    @property
    def remaining(self) -> int:
        return len(self._waiting())

    @property
    def must_ask(self) -> bool:
        return self._requests_for([key for key in self._waiting() if self.arms[key[0]].vendor.hosted]) > ASK_ABOVE

    @property
    def statement(self) -> str:
        """What running will send, and to whom."""
        count = self._requests_for(self._waiting())
        models = dict.fromkeys((arm.settings.model, arm.vendor.title_words) for arm in self.arms)
        return tr(
            "bench.statement",
            requests=phrase("bench.requests" if count == self.remaining else "bench.most-requests", count=count),
            models=[phrase("bench.model-at", model=model, vendor=vendor) for model, vendor in models],
            variants=phrase("bench.variants", count=len(self.arms)),
            cases=phrase("bench.cases", count=len(self.suite.cases)),
            repeats=phrase("bench.repeats", count=self.repeats),
        )

    def _requests_for(self, keys: list[_Key]) -> int:
        """At most: a case ends at its first wrong step."""
        return sum(1 + len(self.suite.cases[case].then) for _, case, _ in keys)

    @property
    def warnings(self) -> list[str]:
        """What the user should know before the run, and again beside its figures."""
        warnings = [tr("bench.practice")] if any(arm.vendor.name == PRACTICE for arm in self.arms) else []
        if self.resumed:
            begun = time.strftime("%Y-%m-%d %H:%M", time.localtime(self._begun))
            warnings.append(tr("bench.resumed", count=self.resumed, begun=begun))
        for arm in self.arms:
            if (choice := arm.settings.tool_choice) != "auto":
                warnings.append(tr("bench.forced", name=arm.name, choice=choice))
            if arm.drops_temperature:
                warnings.append(tr("bench.no-temperature", name=arm.name, vendor=arm.vendor.title_words))
        if len(self._local_models()) > 1:
            warnings.append(tr("bench.in-turn"))
        return warnings + self.suite.notes

    async def run(self, concurrency: int = CONCURRENCY, progress: Callable[[int, int], None] | None = None) -> None:
        """Send what has no answer yet, calling `progress(done, total)`. Cancel the task to stop: nothing is lost."""
        waiting, failures = deque[_Key](), Counter[int]()
        answered = {key[0] for key, trial in self._trials.items() if trial.score}
        errors, starting = dict[int, str](), asyncio.Lock()
        done, self.stopped = self.total - self.remaining, None

        def hopeless() -> list[int]:
            return [a for a, n in failures.items() if n >= (FAILURES_LATER if a in answered else FAILURES_AT_FIRST)]

        async def work() -> None:
            nonlocal done
            while True:
                # One start a pass of the event loop: requests in step each wait for all the others' parsing.
                async with starting:
                    await asyncio.sleep(0)
                if not waiting or hopeless():
                    return
                key = waiting.popleft()
                if error := (await self._try(key)).observed.error:
                    failures[key[0]] += 1
                    errors[key[0]] = error
                else:
                    failures[key[0]] = 0
                    answered.add(key[0])
                done += 1
                if progress:
                    progress(done, self.total)

        async def send_waiting() -> None:
            # Failures come back sooner than answers, so the requests still under way get the last word.
            while waiting and not hopeless():
                try:
                    async with asyncio.TaskGroup() as workers:
                        for _ in range(min(max(concurrency, 1), len(waiting))):
                            workers.create_task(work())
                except* InputError as refusals:
                    raise refusals.exceptions[0] from None

        with self.store.writing():
            if progress:
                progress(done, self.total)
            for batch in self._batches():
                if not waiting:  # or the batch before was given up
                    await self._load_model(batch)
                    waiting.extend(batch)
                    await send_waiting()
            if failed := (hopeless() if waiting else [arm for arm in errors if arm not in answered]):
                arm, count = self.arms[failed[0]], failures[failed[0]]
                self.stopped = tr(
                    "bench.gave-up", count=count, vendor=arm.vendor.title_words, name=arm.name, error=errors[failed[0]]
                )
            elif not self.remaining:
                self.store.finish()

    def _waiting(self) -> list[_Key]:
        """Variants take turns, and turns at going first, so that a vendor's drift or cache favours none."""
        count = len(self.arms)
        keys = [
            ((turn + case + repeat) % count, case, repeat)
            for repeat in range(self.repeats)
            for case in range(len(self.suite.cases))
            for turn in range(count)
        ]
        untried = [key for key in keys if key not in self._trials]
        return untried + [key for key in keys if key in self._trials and not self._trials[key].score]

    def _local_models(self) -> list[str]:
        """The one that `prepare` left loaded comes first."""
        return list(dict.fromkeys(arm.local_model for arm in reversed(self.arms) if arm.local_model))

    def _batches(self) -> list[list[_Key]]:
        """The local vendor holds one model at a time, so each gets a batch. Other vendors' requests join the first."""
        models = self._local_models()
        places = [models.index(arm.local_model) if arm.local_model else 0 for arm in self.arms]
        waiting = self._waiting()
        batches = ([key for key in waiting if places[key[0]] == place] for place in sorted(set(places)))
        return [batch for batch in batches if batch]

    async def _load_model(self, batch: list[_Key]) -> None:
        """A local model gets a new address and key each time that it is loaded."""
        for at in {key[0] for key in batch}:
            if (arm := self.arms[at]).local_model:
                vendor, _ = await self._context.reach(arm.settings)
                self._reached[at] = replace(arm, vendor=vendor)

    async def _try(self, key: _Key) -> Trial:
        run = await run_case(self._context.client, self._reached[key[0]], self.suite.cases[key[1]])
        self.request_notes |= dict.fromkeys(map(str, run.notes))
        offset = self.store.add({"trial": key, "observed": run.observed.to_row(), "recording": run.recording})
        return self._keep(key, run.observed, run.score, offset)

    def _keep(self, key: _Key, observed: Observed, judged: Score | None, offset: int) -> Trial:
        arm, case = self.arms[key[0]], self.suite.cases[key[1]]
        self._trials[key] = Trial(arm, case, key[2], observed, judged, self.store, offset)
        return self._trials[key]
