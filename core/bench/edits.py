"""The chat's tool edits as a variant of a suite. It lasts for one run; the suite's file is left alone."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count
from typing import cast

from ...base.catalogue import tr
from ...base.jsontext import alike
from ...tools.toolbox import DEFINITION_FIELDS, Toolbox, ToolEdit
from .suite import Suite, Variant

EDITED = "edited"


def definition_edits(toolbox: Toolbox, keys: Collection[str]) -> dict[str, ToolEdit]:
    """The edits of these tools that a model would read."""
    edits = {
        key: cast(ToolEdit, {field: new for field, new in edit.items() if field in DEFINITION_FIELDS})
        for key, edit in toolbox.edits.items()
        if key in keys
    }
    return {key: edit for key, edit in edits.items() if edit}


def with_chat_edits(suite: Suite, toolbox: Toolbox) -> Suite:
    """The new variant is the first one plus the edits, so that comparing the two measures the edits alone."""
    first = suite.variants[0]
    edits = dict(first.edits)
    for key, edit in definition_edits(toolbox, [tool.name for tool in suite.tools]).items():
        edits[key] = {**edits.get(key, {}), **edit}
    if any(variant.settings == first.settings and _same(variant.edits, edits) for variant in suite.variants):
        return suite
    name = free_name(EDITED, suite)
    note = tr("bench.chat-edits", name=name, first=first.name)
    return replace(suite, variants=[*suite.variants, Variant(name, first.settings, edits)], notes=[*suite.notes, note])


def free_name(wanted: str, suite: Suite) -> str:
    taken = {variant.name for variant in suite.variants}
    names = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _same(one: dict[str, ToolEdit], other: dict[str, ToolEdit]) -> bool:
    """A schema's order reaches the model; the order in which tools and fields were edited does not."""

    def flat(edits: dict[str, ToolEdit]) -> list[list[object]]:
        return [[key, field, new] for key in sorted(edits) for field, new in sorted(edits[key].items())]

    return alike(flat(one), flat(other))
