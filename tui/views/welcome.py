"""The empty screen: what this is, what to try, and how to connect a real model."""

from ...base.catalogue import tr
from ...core.vendors.vendor import PRACTICE
from ...tools.tool import BUILT_IN
from ..draw.lines import Line, Span, Target, blank, buttons, say, wrap
from .view import Scene


def welcome_lines(scene: Scene, width: int) -> list[Line]:
    vendor = scene.feed.vendor
    lines = say(tr("screen.welcome-idea"), "bold", width)
    if not scene.live:
        return lines
    gap = [blank()] if width < 70 else []  # stacked panes are wide and short
    lines += gap
    has_ours = any(tool.source == BUILT_IN for tool in scene.feed.toolbox.tools.values())
    for example in [tr(f"screen.example-{number}") for number in (1, 2, 3)] if has_ours else []:
        action = f"/send {example}"
        lines += wrap(
            [Span(example, "accent", action)],
            width,
            [Span("› ", "muted")],
            target=Target(example, example, enter=action),
        )
    if vendor.name == PRACTICE:
        lines += gap + say(tr("screen.welcome-practice"), "muted", width)
    elif vendor.fault:
        lines += gap + say(str(vendor.fault), "warning", width)
    elif not vendor.ready:
        needs = Span(tr("screen.welcome-key", title=vendor.title, variable=vendor.keys[0]) + " ", "warning")
        lines += gap + wrap([needs, *buttons((tr("screen.welcome-paste"), "/key"))], width)
    return (
        lines
        + gap
        + wrap(buttons((tr("screen.welcome-learn"), "/learn"), (tr("screen.welcome-demo"), "/replay demo")), width)
    )
