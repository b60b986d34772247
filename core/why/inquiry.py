"""Sending the experiments, a round at a time, until each is shown to be a cause or let go. No tool runs."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ..bench.run import ASK_ABOVE, CONCURRENCY
from ..bench.trial import Observed
from ..protocols.offer import MODES
from ..vendors.request import Request
from .evidence import Tally, is_promising, is_shown
from .experiments import MOST_EXPERIMENTS, MOST_RIVALS, Designer, Experiment
from .subject import runs_at_vendor

BUDGET = 60
SMALLEST_BUDGET, LARGEST_BUDGET = 20, 2000
FIRST_LOOK = 5
"""How often the request is sent unchanged before anything else."""
USUALLY = 0.8
EVEN_ODDS, GLANCE, LOOK, LONG_LOOK = 1, 3, 20, 100
"""The odds against a change at which it is let go. For a steady model, the last three are 1, 2 and 3 misses."""
MOST_FAILURES = 3

Send = Callable[[Request], Awaitable[tuple[Observed, str]]]
"""The bench's `observe`, with its client."""


class Verdict(StrEnum):
    CAUSE = "cause"
    NO_EFFECT = "no-effect"
    UNDECIDED = "undecided"
    FAILED = "failed"
    INDIRECT = "indirect"
    """It moves the choice, but another cause explains that."""
    DIVERTED = "diverted"
    """It stops the wrong pick, and another wrong pick follows."""


@dataclass(frozen=True)
class Sample:
    observed: Observed
    recording: str = field(repr=False)
    picked: tuple[str, ...]
    """The tools that were called, by their names in the original request."""
    hit: bool

    def repeats(self, picked: tuple[str, ...]) -> bool:
        """Whether it is a miss that calls one of these tools, or like them calls none."""
        return not self.hit and (self.picked == picked or not set(self.picked).isdisjoint(picked))


@dataclass(eq=False)
class Series:
    """One body, sent several times."""

    request: Request = field(repr=False)
    samples: list[Sample] = field(default_factory=list)

    @property
    def answers(self) -> list[Sample]:
        return [sample for sample in self.samples if not sample.observed.error]

    @property
    def errors(self) -> list[str]:
        return [sample.observed.error for sample in self.samples if sample.observed.error]

    @property
    def tally(self) -> Tally:
        hits = sum(sample.hit for sample in self.answers)
        return Tally(hits, len(self.answers) - hits)

    @property
    def misses(self) -> list[Sample]:
        return [sample for sample in self.answers if not sample.hit]

    @property
    def failing(self) -> bool:
        return len(self.samples) >= MOST_FAILURES and all(s.observed.error for s in self.samples[-MOST_FAILURES:])


class Inquiry:
    def __init__(self, request: Request, expected: str | None, send: Send, budget: int = BUDGET) -> None:
        self.request, self.expected, self.budget = request, expected, budget
        self.notes = request.notes
        self.unchanged = Series(replace(request, notes=[]))
        self.tried: dict[Experiment, Series] = {}
        self.sent = 0
        self.cut_short = False
        """Whether the budget ran out with some experiment unsettled."""
        self._send = send
        self._offer = request.protocol.read_offer(request.body)
        self._offered = {definition.get("name") for definition in self._offer.definitions if definition.get("name")}
        self._shown: set[Experiment] = set()
        self._diverting: set[Experiment] = set()
        self._wrong_pick: tuple[str, ...] = ()

    # Before it runs

    @property
    def forced(self) -> str | None:
        """The `tool_choice`, if it leaves the model no way to make the expected choice, or no other."""
        choice, request = self._offer.choice, self.request
        if choice in (None, "auto") or (choice == "required" and self.expected):
            return None
        ignored = request.vendor.traits(request.body["model"], request.protocol.name).ignores
        return None if (choice if choice in MODES else "named") in ignored else choice

    @property
    def statement(self) -> Phrase:
        model, vendor = self.request.body["model"], self.request.vendor.title_words
        return phrase("why.statement", count=0 if self.forced else self.budget, model=model, vendor=vendor)

    @property
    def warnings(self) -> list[Phrase]:
        return [*self.notes, phrase("why.vendor-tools")] if runs_at_vendor(self.request) else self.notes

    @property
    def must_ask(self) -> bool:
        costly = self.request.vendor.hosted and self.budget > ASK_ABOVE
        return not self.forced and (costly or runs_at_vendor(self.request))

    # What is known so far

    @property
    def reproduces(self) -> bool:
        return self.unchanged.tally.rate < USUALLY

    def verdict(self, experiment: Experiment) -> Verdict:
        series = self.tried[experiment]
        if experiment in self._shown | self._diverting:
            # A context that the wrong pick depends on explains as much as one whose removal mends it.
            contexts = [each for each in self.tried if each.removed and each.explains(experiment)]
            if any(each.explains(experiment) for each in self._shown) or self._diverting.intersection(contexts):
                return Verdict.INDIRECT
            if any(map(self._may_divert, contexts)):
                return Verdict.UNDECIDED
            return Verdict.CAUSE if experiment in self._shown else Verdict.DIVERTED
        if not is_promising(self.unchanged.tally, series.tally, LOOK):
            return Verdict.NO_EFFECT
        return Verdict.FAILED if series.failing else Verdict.UNDECIDED

    def recordings(self) -> list[str]:
        return [sample.recording for series in (self.unchanged, *self.tried.values()) for sample in series.samples]

    def other_picks(self, experiment: Experiment) -> list[Sample]:
        """The replies that were neither as expected nor the usual wrong pick."""
        return [sample for sample in self.tried[experiment].misses if not sample.repeats(self._wrong_pick)]

    def _stopped(self, series: Series) -> Tally:
        """Here a hit is any reply but the usual wrong pick."""
        same = sum(sample.repeats(self._wrong_pick) for sample in series.answers)
        return Tally(len(series.answers) - same, same)

    def _may_divert(self, experiment: Experiment) -> bool:
        series = self.tried.get(experiment)
        if series is None or experiment in self._shown | self._diverting or not self.other_picks(experiment):
            return False
        return is_promising(self._stopped(self.unchanged), self._stopped(series), GLANCE)

    # Running

    async def run(self, concurrency: int = CONCURRENCY, progress: Callable[[int, int], None] | None = None) -> None:
        """`progress` hears of each reply, with the most that there can be. Cancel the task to stop."""
        self._room, self._progress = asyncio.Semaphore(concurrency), progress
        if self.forced:
            return
        await self._look_at_unchanged(FIRST_LOOK)
        if self.unchanged.tally.misses and not self.reproduces:
            await self._look_at_unchanged(2 * FIRST_LOOK)
        if self.unchanged.failing or not self.reproduces:
            return
        if usual := Counter(sample.picked for sample in self.unchanged.misses).most_common(1):
            self._wrong_pick = usual[0][0]
        waves = Designer(self.request.protocol, self.request.body, self.expected).waves(self._rivals())
        contexts = [each for each in waves[0] if each.removed]
        for patience in (GLANCE, LOOK, LONG_LOOK):
            for wave in waves:
                if not self._shown:
                    await self._settle(wave, patience)
                    await self._follow_other_picks(contexts)
        # There may be a second cause, or a plainer one.
        await self._settle(waves[0], LOOK)
        await self._settle([each for each in contexts if any(map(each.explains, self._shown))], LONG_LOOK)
        await self._follow_other_picks(contexts if self._shown or self._diverting else waves[0])
        unsettled = any(self._is_open(each, LOOK) for wave in waves for each in wave)
        self.cut_short = unsettled or any(map(self._may_divert, contexts))

    async def _look_at_unchanged(self, answers: int) -> None:
        while (missing := answers - self.unchanged.tally.total) > 0 and self._can_go_on:
            await self._round([None] * missing)

    @property
    def _can_go_on(self) -> bool:
        return self.sent < self.budget and not self.unchanged.failing

    def _rivals(self) -> list[str]:
        """The tools that were picked instead, however many are offered. A stray pick is not worth four experiments."""
        picks = Counter(name for sample in self.unchanged.misses for name in sample.picked or [""]).most_common()
        usual = [name for name, times in picks if times > 1] or [name for name, _ in picks[:1]]
        return [name for name in usual if name in self._offered][:MOST_RIVALS]

    async def _settle(self, wave: list[Experiment], patience: int) -> None:
        while self._can_go_on and (going := [each for each in wave if self._is_open(each, patience)]):
            # Follow up what looks like a cause before the budget goes on what does not.
            going = [each for each in going if each in self.tried and self._is_open(each, EVEN_ODDS)] or going
            await self._look_again(going)

    async def _follow_other_picks(self, experiments: list[Experiment]) -> None:
        while self._can_go_on and (
            going := [each for each in experiments if self._may_divert(each) and not self.tried[each].failing]
        ):
            await self._look_again(going)

    async def _look_again(self, going: list[Experiment]) -> None:
        # The unchanged request keeps step with the longest series, so that a vendor's drift touches both.
        longest = max(self.tried[each].tally.total if each in self.tried else 0 for each in going)
        await self._round([*going, None] if longest >= self.unchanged.tally.total else [*going])
        for each, series in self.tried.items():
            if is_shown(self.unchanged.tally, series.tally, MOST_EXPERIMENTS):
                self._shown.add(each)
            elif len(self.other_picks(each)) > series.tally.hits and is_shown(
                self._stopped(self.unchanged), self._stopped(series), MOST_EXPERIMENTS
            ):
                self._diverting.add(each)

    def _is_open(self, experiment: Experiment, patience: int) -> bool:
        if (series := self.tried.get(experiment)) is None:
            return not (experiment.is_swap and experiment.renamed and self._names_from_memory())
        settled = experiment in self._shown or series.failing
        return not settled and is_promising(self.unchanged.tally, series.tally, patience)

    def _names_from_memory(self) -> bool:
        """A model that calls a name which is no longer offered would seem to be set right by a swap of names."""
        return any(
            call.name in experiment.renamed and call.name not in experiment.renamed.values()
            for experiment, series in self.tried.items()
            for sample in series.answers
            for call in sample.observed.calls
        )

    async def _round(self, experiments: list[Experiment | None]) -> None:
        """One request for each. None is the unchanged request."""
        try:
            async with asyncio.TaskGroup() as group:
                for experiment in experiments[: self.budget - self.sent]:
                    group.create_task(self._try(experiment))
        except* InputError as refusals:
            raise refusals.exceptions[0] from None

    async def _try(self, experiment: Experiment | None) -> None:
        series = self._series_of(experiment) if experiment else self.unchanged
        async with self._room:
            observed, recording = await self._send(series.request)
        new_names = experiment.renamed if experiment else {}
        old_names = {new: old for old, new in new_names.items()}
        called = [call.name for call in observed.calls]
        as_expected = new_names.get(self.expected, self.expected) in called if self.expected else not called
        picked = tuple(dict.fromkeys(old_names.get(name, name) for name in called))
        series.samples.append(
            Sample(observed, recording, picked, as_expected and not (observed.error or observed.flaw))
        )
        self.sent += 1
        if self._progress:
            self._progress(self.sent, self.budget)

    def _series_of(self, experiment: Experiment) -> Series:
        if experiment not in self.tried:
            note = phrase("why.changed", change=experiment.change)
            self.tried[experiment] = Series(replace(self.request, body=experiment.body, notes=[note]))
        return self.tried[experiment]
