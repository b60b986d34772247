"""One reply against one case. No tool runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...base.catalogue import Phrase, Words, phrase
from ...base.errors import ToolError
from ...base.jsontext import parse_object
from ...tools.runner import parse_arguments
from ...tools.schemas.strict import drop_unset
from ...tools.toolbox import Toolbox
from ..protocols.parts import Call
from .bfcl_rules import bfcl_mismatch
from .checks import mismatch
from .flaws import Flaw
from .suite import Case, Expected, choice_label


@dataclass(frozen=True)
class Score:
    chosen: tuple[Words, ...]
    """The tools called, by their names in the suite. One that was not offered is a phrase that says so."""
    right_tool: bool
    fault: Words | None = None
    flaw: Flaw | None = None
    step: int = 0
    """Which of the case's steps was judged: the first that went wrong, or else the last."""
    matched: tuple[Expected, ...] = ()
    """In a right reply, what each call was taken for."""

    @property
    def label(self) -> str:
        """What the model did, as a heading."""
        return str(self.flaw.label if self.flaw else choice_label(self.chosen))

    @property
    def right(self) -> bool:
        return self.fault is None


def score_flawed(case: Case, flaw: Flaw, step: int = 0) -> Score:
    fault = phrase("bench.instead-of", chosen=flaw.label, wanted=case.steps[step].label)
    return _in_step(Score((), False, fault, flaw), case, step)


def score(case: Case, calls: Sequence[Call], toolbox: Toolbox, strict: bool = False, step: int = 0) -> Score:
    chosen, wanted = tuple(_suite_name(call.name, toolbox) for call in calls), case.steps[step]
    if wanted.never:
        # A call to a tool that was not offered is never right.
        banned = [name for name in dict.fromkeys(chosen) if name in wanted.never or isinstance(name, Phrase)]
        fault = phrase("expectation.forbidden", names=banned) if banned else None
        return _in_step(Score(chosen, not banned, fault), case, step)

    def fault_of(expected: Expected, call: Call) -> Words | None:
        tool = toolbox.offered[call.name]
        if case.functions is None:
            try:
                return mismatch(expected.arguments, parse_arguments(tool, call.arguments))
            except ToolError as error:
                return str(error)
        if (arguments := parse_object(call.arguments or "{}")) is None:
            return phrase("expectation.not-object")
        schema = next(function["parameters"] for function in case.functions if function["name"] == call.name)
        arguments = drop_unset(tool.parameters, arguments) if strict else arguments
        return bfcl_mismatch(schema, expected.arguments, arguments)

    def against(option: list[Expected]) -> Score:
        faults = [
            {at: fault_of(expected, call) for at, call in enumerate(calls) if chosen[at] == expected.tool}
            for expected in option
        ]
        taken, fault = _pair_calls(faults)
        return Score(chosen, True, fault, matched=() if fault else tuple(option[taken[at]] for at in sorted(taken)))

    scores = [against(option) for option in wanted.options if Counter(chosen) == Counter(e.tool for e in option)]
    miss = Score(chosen, False, phrase("bench.instead-of", chosen=choice_label(chosen), wanted=wanted.label))
    return _in_step(max(scores, key=lambda found: found.right, default=miss), case, step)


def _in_step(found: Score, case: Case, step: int) -> Score:
    if found.fault and case.then:
        found = replace(found, fault=phrase("expectation.in-step", number=step + 1, fault=found.fault))
    return replace(found, step=step)


def _suite_name(name: str, toolbox: Toolbox) -> Words:
    """A name that this variant renamed or switched off is as wrong as an invented one."""
    return toolbox.key_of(name) if name in toolbox.offered else phrase("expectation.not-offered", name=name or "?")


def _pair_calls(faults: list[dict[int, Words | None]]) -> tuple[dict[int, int], Words | None]:
    """Pair each expected call with a call of its own. A loose check gives way when a tighter one needs its call.

    Returns the expected call that each call was taken for, and the fault of the first that is left over.
    """
    taken: dict[int, int] = {}

    def place(expected: int, tried: set[int]) -> bool:
        for call, fault in faults[expected].items():
            if fault is None and call not in tried:
                tried.add(call)
                if call not in taken or place(taken[call], tried):
                    taken[call] = expected
                    return True
        return False

    unmatched = [expected for expected in range(len(faults)) if not place(expected, set())]
    return taken, next((fault for e in unmatched for call, fault in faults[e].items() if call not in taken), None)
