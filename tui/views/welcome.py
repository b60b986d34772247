"""The empty screen: what this is, what to try, and a sketch of the round trip, whose lanes the Diagram shares."""

from ...base.catalogue import tr
from ...core.vendors.vendor import PRACTICE
from ...tools.tool import BUILT_IN
from ..draw.lines import Line, Span, Target, blank, buttons, fit, say, width_of, wrap
from .view import Scene

# The program stands between the model and the tool, because nothing passes from one to the other without it.
USER, MODEL, PROGRAM, TOOL = range(4)
LANE_STYLES = ("user", "assistant", "accent", "tool")
_ARROW_ENDS = 6
"""The cells between two lifelines that an arrow keeps for itself."""
_MARGINS = 4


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
        needs = Span(tr("screen.welcome-key", title=vendor.label, variable=vendor.keys[0]) + " ", "warning")
        lines += gap + wrap([needs, *buttons((tr("screen.welcome-paste"), "/key"))], width)
    return (
        lines
        + gap
        + wrap(buttons((tr("screen.welcome-learn"), "/learn"), (tr("screen.welcome-demo"), "/replay demo")), width)
    )


def round_trip(width: int) -> list[Line]:
    """Dashed, numbered and with no real value in it, so that nobody takes it for a trace."""
    stops = (USER, PROGRAM, MODEL, PROGRAM, TOOL, PROGRAM, MODEL, PROGRAM, USER)
    lines = [*say(tr("screen.trip-title"), "muted italic", width), lane_names(width)]
    for number in range(1, len(stops)):
        source, target = stops[number - 1], stops[number]
        style = LANE_STYLES[TOOL if target == TOOL else source]
        label = [Span(f"{number} ", f"{style} bold"), Span(tr(f"screen.trip-{number}"))]
        lines += arrow_lines(source, target, wrap(label, label_room(source, target, width)), style, width, "╌")
    return lines


def lifelines(width: int) -> list[int]:
    """The column of each lane."""
    model, tool = max(10, width // 7 + 1), max(width - 3, 31)
    return [2, model, model + round((tool - model) * 0.55), tool]


def label_room(source: int, target: int, width: int, arrow: bool = True) -> int:
    columns = lifelines(width)
    return abs(columns[source] - columns[target]) - 1 - (_ARROW_ENDS if arrow else _MARGINS)


def lane_names(width: int) -> Line:
    names = (tr("screen.lane-user"), tr("screen.lane-model"), tr("screen.lane-program"), tr("screen.lane-tool"))
    spans: list[Span] = []
    for column, name, style in zip(lifelines(width), names, LANE_STYLES, strict=True):
        chip = Span(f" {name} ", f"{style} bold reverse")
        start = min(column - (width_of([chip]) - 1) // 2, width - width_of([chip]))
        spans += [Span(" " * (start - width_of(spans))), chip]
    return Line(spans)


def arrow_lines(source: int, target: int, label: list[Line], style: str, width: int, stroke: str = "─") -> list[Line]:
    """The label's first line rides on the arrow, and the rest hang below it. With no `stroke`, there is no arrow."""
    columns, room = lifelines(width), label_room(source, target, width, arrow=bool(stroke))
    left, right = sorted((columns[source], columns[target]))
    behind = "".join("│" if x in columns else " " for x in range(columns[-1] + 1))
    lines: list[Line] = []
    for line in label:
        words = fit(line.spans, min(line.width, room))
        if lines or not stroke:
            start, end = Span("│   ", "border"), Span(behind[left + 4 + width_of(words) : right + 1], "border")
        else:
            shaft = stroke * (room - width_of(words) + 1)
            ends = (f"├{stroke * 2} ", f" {shaft}▶│") if source < target else (f"│◀{stroke} ", f" {shaft}{stroke}┤")
            start, end = Span(ends[0], style), Span(ends[1], style)
        spans = [Span(behind[:left], "border"), start, *words, end, Span(behind[right + 1 :], "border")]
        lines.append(Line(spans, line.target))
    return lines
