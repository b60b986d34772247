"""Keeping a rewrite: as a variant of its suite, or as a patch to the tools' source."""

from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...tools.sources.patch import Patch, plan_patch
from ..bench.context import BenchContext
from ..bench.saving import add_variant
from ..bench.suite import EXAMPLE, Suite
from .outcome import Outcome, Verdict
from .search import TUNED
from .writer import Wording


def check_can_save(suite: Suite) -> None:
    if suite.path.resolve() == EXAMPLE.resolve():
        raise InputError("tune.example", path=EXAMPLE)
    if suite.path.suffix.lower() != ".toml":
        raise InputError("tune.only-toml", path=suite.path)


def check_can_patch(suite: Suite) -> None:
    if suite.path.resolve() == EXAMPLE.resolve() and all(tool.source == str(suite.path) for tool in suite.tools):
        raise InputError("tune.example", path=EXAMPLE)


async def save_variant(context: BenchContext, outcome: Outcome, load_code: bool) -> Phrase:
    check_can_save(outcome.suite)
    name = await add_variant(context, outcome.suite.path, TUNED, outcome.variant_tools, load_code)
    return phrase("tune.saved", name=name, path=outcome.suite.path)


async def source_patch(context: BenchContext, outcome: Outcome) -> Patch:
    check_can_patch(outcome.suite)
    edits = [pair for pair in outcome.against_source if Path(pair[0].source).resolve() != EXAMPLE.resolve()]
    patch = await plan_patch(edits, context.python)
    if len(edits) < len(outcome.against_source):
        patch.notes.append(phrase("tune.example", path=EXAMPLE))
    if patch.notes and patch.diff:
        patch.notes.append(phrase("tune.in-part"))
    return patch


def why_not_unasked(patch: Patch, outcome: Outcome) -> Phrase | None:
    """With nobody to read the diff, only the very wording that proved better is written, and nothing is lost."""
    if outcome.verdict is not Verdict.BETTER:
        return phrase("patch.not-better")
    if patch.notes or not patch.diff:
        return phrase("patch.not-whole")
    # The search keeps these, but the variant that it began with need not have.
    if names := [old.name for old, new in outcome.against_source if not Wording.of(new).holds(Wording.of(old).kept)]:
        return phrase("patch.would-drop", names=names)
    return None
