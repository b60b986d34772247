"""One reply against one case. No tool runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...base.catalogue import Words, phrase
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
    chosen: tuple[str, ...]
    """The tools called, by their names in the suite."""
    right_tool: bool
    fault: Words | None = None
    flaw: Flaw | None = None

    @property
    def label(self) -> str:
        """What the model did, as a heading."""
        return f"({self.flaw})" if self.flaw else choice_label(self.chosen)

    @property
    def right(self) -> bool:
        return self.fault is None


def score_flawed(case: Case, flaw: Flaw) -> Score:
    wanted = choice_label(expected.tool for expected in case.expect)
    return Score((), False, phrase("bench.instead-of", chosen=f"({flaw})", wanted=wanted), flaw)


def score(case: Case, calls: Sequence[Call], toolbox: Toolbox, strict: bool = False) -> Score:
    chosen = tuple(_suite_name(call.name, toolbox) for call in calls)
    wanted = [expected.tool for expected in case.expect]
    if sorted(chosen) != sorted(wanted):
        return Score(
            chosen, False, phrase("bench.instead-of", chosen=choice_label(chosen), wanted=choice_label(wanted))
        )

    def fault(expected: Expected, call: Call) -> str | None:
        tool = toolbox.offered[call.name]
        if case.functions is None:
            try:
                return mismatch(expected.arguments, parse_arguments(tool, call.arguments))
            except ToolError as error:
                return str(error)
        if (arguments := parse_object(call.arguments or "{}")) is None:
            return "the arguments are not a JSON object"
        schema = next(function["parameters"] for function in case.functions if function["name"] == call.name)
        arguments = drop_unset(tool.parameters, arguments) if strict else arguments
        return bfcl_mismatch(schema, expected.arguments, arguments)

    faults = [
        {at: fault(expected, call) for at, call in enumerate(calls) if chosen[at] == expected.tool}
        for expected in case.expect
    ]
    return Score(chosen, True, _first_unmatched(faults))


def _suite_name(name: str, toolbox: Toolbox) -> str:
    """A name that this variant renamed or switched off is as wrong as an invented one."""
    return toolbox.key_of(name) if name in toolbox.offered else f"{name or '?'} (not offered)"


def _first_unmatched(faults: list[dict[int, str | None]]) -> str | None:
    """Pair each expected call with a call of its own. A loose check gives way when a tighter one needs its call."""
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
    return next((fault for e in unmatched for call, fault in faults[e].items() if call not in taken), None)
