"""Each turn as a waterfall: parallel calls lie above one another, serial ones step to the right."""

from collections.abc import Sequence
from itertools import takewhile

from ...base.text import duration, shorten
from ...core.conversation.entries import Exchange, Message, Run
from ...core.conversation.records import ExchangeOutcome
from ...core.conversation.story import StepKind
from ..draw.lines import Block, Line, Span, Target, blank, fit, pair_mark, say
from .view import View

LONGEST_GAP = 1.0  # a longer one is the user thinking, and would squash the bars


class TimelineView(View):
    def count(self) -> int:
        return len(self.scene.conversation.story) or 1

    def header(self, width: int) -> list[Line]:
        legend = [("░░", "accent", "waiting"), ("▓▓", "assistant", "streaming"), ("██", "tool", "tool on this machine")]
        return [Line([span for bar, style, name in legend for span in (Span(bar, style), Span(f" {name}  ", "muted"))])]

    def group(self, index: int) -> Sequence[Block]:
        story = self.scene.conversation.story
        if not story:
            return [Block(lambda width: [blank(), *say("Nothing has been sent yet.", "muted", width)])]
        if index and story[index].kind is not StepKind.PROMPT:
            return ()
        turn = takewhile(
            lambda step: step.kind is not StepKind.PROMPT, (story[at] for at in range(index + 1, len(story)))
        )
        steps = [step.item for step in turn if isinstance(step.item, Exchange | Run)]
        first = story[index].item
        title = shorten(first.text, 200) if isinstance(first, Message) and first.is_prompt else ""
        state = (len(steps), all(step.ended for step in steps) or self.scene.now)
        return self.cached(
            first, state, lambda: [Block(lambda width: self._turn(title, steps, width))] if steps else []
        )

    def _turn(self, title: str, steps: list[Exchange | Run], width: int) -> list[Line]:
        origin = reached = steps[0].record.at
        spans_of_time = []
        for step in steps:
            start, end = step.record.at, max(step.record.at, step.ended.at if step.ended else self.scene.now)
            origin += start - reached if start - reached > LONGEST_GAP else 0
            first = step.chunks[0].at if isinstance(step, Exchange) and step.chunks else end
            spans_of_time.append((start - origin, first - origin, end - origin))
            reached = max(reached, end)
        total, label_width = max(reached - origin, 0.001), min(18, width // 3)
        room = max(width - label_width - 9, 2)
        lines = [blank(), Line([*fit([Span(title, "user bold")], width - 9), Span(f"{duration(total):>9}", "bold")])]
        for step, times in zip(steps, spans_of_time, strict=True):
            left, middle, right = (max(0, min(round(time / total * room), room)) for time in times)
            left = min(left, room - 1)
            right = max(right, left + 1)
            if isinstance(step, Exchange):
                failed = step.ended and step.ended.outcome is not ExchangeOutcome.OK
                label = [Span(f"request {step.number}{' ✗' if failed else ''}", "error" if failed else "accent")]
                middle = max(left, min(middle, right - 1)) if step.chunks else right
                bar = [Span("░" * (middle - left), "accent"), Span("▓" * (right - middle), "assistant")]
                target = Target(("request", step.record.id), lambda step=step: step.body)
            else:
                mark = pair_mark(step.pair.number) if step.pair else Span("", "tool")
                label = [mark, Span(step.record.name, mark.style)]
                bar = [Span(("█" if step.reached_tool else "⊘") * (right - left), mark.style)]
                target = Target(("run", step.record.id), step.ended.result if step.ended else "", step.pair)
            track = [Span("·" * left, "border"), *bar, Span("·" * (room - right), "border")]
            lines.append(
                Line(
                    [
                        *fit(label, label_width - 1),
                        Span(" "),
                        *track,
                        Span(f"{duration(times[2] - times[0]):>9}", "muted"),
                    ],
                    target,
                )
            )
        return lines
