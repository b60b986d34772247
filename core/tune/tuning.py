"""One tuning run, from sharing out the budget to the verdict. Nothing is printed and no tool runs."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...base.catalogue import Phrase, Words, phrase
from ...base.errors import InputError
from ...base.jsontext import encode
from ..bench.arm import Arm, prepare_arm
from ..bench.context import BenchContext
from ..bench.run import ASK_ABOVE, CONCURRENCY
from ..bench.stats import fewest_cases
from ..bench.suite import MOST_REQUESTS, Case, Suite, Variant
from ..vendors.vendor import PRACTICE
from .ledger import Ledger
from .outcome import Outcome
from .search import Search
from .split import cost, split, within

BUDGET, LEAST_BUDGET = 200, 10
_VERDICT_SHARE = 0.4
_PASSES = 5
"""The search's part of the budget covers so many passes over the training cases."""


@dataclass(frozen=True)
class Tuning:
    suite: Suite
    start: Arm
    writer: Arm
    training: list[Case]
    held_out: list[Case]
    ledger: Ledger
    notes: list[Words]
    """What the user should know before the run, and again beside its verdict."""

    @property
    def must_ask(self) -> bool:
        return self.ledger.budget > ASK_ABOVE and (self.start.vendor.hosted or self.writer.vendor.hosted)

    @property
    def statement(self) -> Phrase:
        """What running can send, and to whom."""
        return phrase(
            "tune.statement",
            budget=self.ledger.budget,
            model=_named(self.start),
            writer=_named(self.writer),
            training=len(self.training),
            held_out=len(self.held_out),
        )

    async def run(self, concurrency: int = CONCURRENCY, progress: Callable[[int, int], None] | None = None) -> Outcome:
        """Calls `progress(used, budget)`. Cancel the task to stop: the same run then costs only what is left."""
        ledger = self.ledger
        ledger.concurrency, ledger.progress = concurrency, progress
        search = Search(ledger, self.start, self.writer, self.training, reserve=2 * cost(self.held_out))
        before, after = [], []
        with ledger.store.writing():
            await search.run()
            if search.best is not self.start:
                before = await ledger.ask(self.start, self.held_out)
                after = await ledger.ask(search.best, self.held_out)
        return Outcome(self.suite, self.start, self.writer, search, before, after, ledger, self.notes)


async def prepare_tuning(
    context: BenchContext,
    suite: Suite,
    budget: int = BUDGET,
    writer: str = "",
    fresh: bool = False,
    load_models: bool = False,
) -> Tuning:
    """Starts from the suite's first variant. `writer` is VENDOR or VENDOR/MODEL, and by default that variant's."""
    if not LEAST_BUDGET <= budget <= MOST_REQUESTS:
        raise InputError("tune.bad-budget", least=LEAST_BUDGET, most=MOST_REQUESTS)
    if not suite.tools:
        raise InputError("tune.own-tools", path=suite.path)
    sides = await asyncio.to_thread(split, suite.cases)
    if not sides.held_out:
        raise InputError("tune.one-group", path=suite.path)
    held_out = within(sides.held_out, int(budget * _VERDICT_SHARE) // 2)
    training = within(sides.training, (budget - 2 * cost(held_out)) // _PASSES)
    if not (held_out and training):
        raise InputError("tune.small-budget", budget=budget)

    start = await prepare_arm(context, suite, suite.variants[0], load_models)
    everything = encode([start.toolbox.definitions, start.settings.system, [case.messages for case in suite.cases]])
    if context.config.secrets.hide(everything.decode()) != everything.decode():
        raise InputError("bench.holds-key", path=suite.path)
    author = await _writer(replace(context, settings=start.settings), suite, writer)

    notes: list[Words] = list(suite.notes)
    if start.vendor.name == PRACTICE:
        notes.append(phrase("tune.practice-measured"))
    if unused := len(suite.cases) - len(training) - len(held_out):
        notes.append(phrase("tune.left-out", count=unused))
    if sides.templated:
        notes.append(phrase("tune.templated"))
    if (groups := len({case.group for case in held_out})) < fewest_cases():
        notes.append(phrase("tune.few-held-out", count=groups, least=fewest_cases()))
    ledger = await asyncio.to_thread(Ledger, context, start, budget, fresh)
    return Tuning(suite, start, author, training, held_out, ledger, notes)


async def _writer(context: BenchContext, suite: Suite, named: str) -> Arm:
    """It gets no tools, and none of the suite's system prompt."""
    vendor, _, model = named.strip().partition("/")
    settings = {"system": "", "tool_choice": "auto", "strict": False, "adapt": True}
    if vendor:
        settings["vendor"] = context.config.vendor(vendor).name
    if model:
        settings["model"] = model
    if settings.get("vendor", context.settings.vendor) == PRACTICE:
        raise InputError("tune.practice-cannot-write")
    return await prepare_arm(context, replace(suite, tools=[]), Variant("writer", settings), load_models=True)


def _named(arm: Arm) -> Phrase:
    return phrase("tune.model-at", model=arm.settings.model, vendor=arm.vendor.title_words)
