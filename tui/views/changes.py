"""Results at a glance, and edits as differences: the old struck out, then the new."""

from collections.abc import Sequence

from ...base.catalogue import tr
from ...base.jsontext import parse_object
from ...base.text import shorten
from ...core.conversation.differences import ABSENT, Difference, Edit, MessageChange, differences
from ...core.conversation.entries import Message, Pair
from ...core.conversation.glance import BETWEEN, headline, result_facts, result_glance
from ...core.conversation.summaries import argument_values
from ...core.protocols.parts import Call, Other, Part, Result, Text
from ..draw.lines import Line, Span, Target, say, width_of, wrap, wrap_between

OLD, NEW = "error strike", "ok bold"
ARROW = Span(" → ", "muted")
MOST_SHOWN = 8


def result_spans(result: str, arguments: str, width: int, style: str, before: str | None = None) -> list[Span]:
    """The whole facts that fit on a line. `before` is what the tool gave, if the history now says otherwise."""
    facts = headline(result_facts(result, arguments))
    was = {fact.path: fact for fact in result_facts(before, arguments)} if before is not None else {}
    spans: list[Span] = []
    if before is not None and not any(fact.path in was and fact.path for fact in facts):
        spans, was = [Span(result_glance(before, arguments, width // 2), OLD), ARROW], {}
    for at, fact in enumerate(facts):
        old = was.get(fact.path, fact)
        value = [Span(fact.value, style)] if old == fact else [Span(old.value, OLD), ARROW, Span(fact.value, NEW)]
        label = [Span(f"{fact.label}: ", "muted")] if fact.label else []
        if at and width_of([*spans, Span(BETWEEN), *label, *value]) > width - 2:
            return [*spans, Span(" …", "muted")]
        spans += [Span(BETWEEN if at else "", "muted"), *label, *value]
    return spans


def difference_lines(found: Sequence[Difference], width: int, mark: str, target: Target | None = None) -> list[Line]:
    runs: list[list[Span]] = []
    for difference in found[:MOST_SHOWN]:
        old, new = difference.sides(max(24, width - len(mark) - 8))
        spans = [Span(f"{difference.place}: ", "muted")] if difference.path else []
        if old and new:
            spans += [Span(old, OLD), ARROW, Span(new, NEW)]
        else:
            spans += [Span("− ", "error"), Span(old, OLD)] if old else [Span("+ ", "ok"), Span(new, NEW)]
        runs.append([*spans, Span("   ")])
    lead = [Span(mark, "accent")]
    if runs:
        runs[-1].pop()
    lines = wrap_between(runs, width, lead, [Span(" " * width_of(lead))], target) if runs else []
    return lines + _more(len(found), width, len(mark))


def _more(count: int, width: int, indent: int) -> list[Line]:
    hidden = count - MOST_SHOWN
    return say(tr("view.more-changes", count=hidden), "muted italic", width, " " * indent) if hidden > 0 else []


def argument_lines(pair: Pair, width: int, mark: str, target: Target) -> list[Line]:
    """How the arguments that a tool was run with differ from those in the history."""
    if pair.run is None or pair.run.record.arguments == pair.call.arguments:
        return []
    written, used = pair.call.arguments, pair.run.record.arguments
    if (parsed := parse_object(written)) is not None and parsed == parse_object(used):  # a conversion respelled them
        return []
    return difference_lines(differences(written, used), width, f"{mark}{tr('view.run-with')} ", target)


def edit_lines(edit: Edit, width: int) -> list[Line]:
    """For the chat: each message that the edit touched, and how."""
    lines = [line for change in edit.changes[:MOST_SHOWN] for line in _change_lines(change, width)]
    lines += _more(len(edit.changes), width, 2)
    if edit.left_behind:
        lines += say(tr("view.left-behind", count=edit.left_behind), "muted italic", width, "  ")
    return lines


def _change_lines(change: MessageChange, width: int) -> list[Line]:
    old, new = change.old, change.new
    if old is None or new is None:
        message = old or new
        assert message
        return _part_lines(message, message.parts, width, removed=new is None)
    found = change.differences
    lost = [part for part in old.parts if part not in new.parts]
    if lost and len(new.parts) < len(old.parts) and all(difference.new is ABSENT for difference in found):
        return _part_lines(old, lost, width, removed=True)
    names = [pair.call.name for part in lost if isinstance(part, Result) and (pair := old.pairs.get(part.call_id))]
    title = tr("view.result-of", name=names[0]) if len(names) == 1 else tr("view.message", index=new.index)
    target = Target(("changed", new.record.id), new.record.message, message=new)
    # The last keys are enough here. Messages gives the whole path.
    brief = [Difference(_last_keys(difference), difference.old, difference.new) for difference in found]
    return say(title, "bold", width, "  ", target) + difference_lines(brief, width, "    ", target)


def _last_keys(difference: Difference) -> tuple[str | int, ...]:
    path = difference.path
    return path[-3:] if any(isinstance(step, int) for step in path[-2:]) and len(path) > 3 else path[-1:]


def _part_lines(message: Message, parts: Sequence[Part], width: int, removed: bool) -> list[Line]:
    mark, style = (Span("  − ", "error"), OLD) if removed else (Span("  + ", "ok"), NEW)
    target = Target(("changed", message.record.id), message.record.message)
    gists = [_gist(message, part, width) for part in parts[:MOST_SHOWN]] or [tr("view.message", index=message.index)]
    return [line for gist in gists for line in wrap([Span(gist, style)], width, [mark], target=target)]


def _gist(message: Message, part: Part, width: int) -> str:
    if isinstance(part, Text):
        return f"{part.role}: {shorten(part.text, width)}"
    if isinstance(part, Call):
        return f"{part.name} {argument_values(part.arguments, width)}"
    if isinstance(part, Result):
        pair = message.pairs.get(part.call_id)
        name, arguments = (pair.call.name, pair.call.arguments) if pair else (part.call_id, "")
        return f"{tr('view.result-of', name=name)}: {result_glance(part.content, arguments, width)}"
    return f"[{part.kind}]" if isinstance(part, Other) else f"{tr('view.reasoning')}: {shorten(part.text, width)}"


def struck_out(lines: list[Line]) -> list[Line]:
    """A message's JSON, after its gutter, as something that is no longer sent."""
    for line in lines:
        gutter, *rest = line.spans
        line.spans = [gutter, *(Span(span.text, OLD, span.action) for span in rest)]
    return lines
