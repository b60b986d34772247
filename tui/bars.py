"""The toggles above the panes, which more than one mode shows."""

from ..base.catalogue import tr
from ..base.text import shorten
from ..core.chat.setup import Setup
from ..core.vendors.vendor import PRACTICE
from .draw.lines import Line, Span, width_of

ROOMY = 150


def switch_spans(name: str, on: bool) -> list[Span]:
    return [
        Span(tr(f"screen.bar-{name}") + " ", "muted", f"/{name}"),
        Span(tr("screen.on" if on else "screen.off"), "ok bold" if on else "muted", f"/{name}"),
    ]


def toggle_lines(setup: Setup, width: int) -> list[Line]:
    settings = setup.settings

    def menu(name: str, value: str, style: str = "accent") -> list[Span]:
        label = tr(f"screen.bar-{name}") + " " if width >= ROOMY else ""
        return [Span(label, "muted", f"/{name}"), Span(f"{shorten(value, 32)} ▾", f"{style} bold", f"/{name}")]

    def field(name: str, value: str, action: str, style: str = "warning") -> list[Span]:
        """One of the request's own fields, whose name is the same in every language."""
        return [Span(f"{name} ", "muted", action), Span(value, f"{style} bold", action)]

    if setup.vendor.ready:
        vendor = menu("vendor", settings.vendor)
    else:
        lacking = tr("screen.unusable" if setup.vendor.fault else "screen.no-key", vendor=settings.vendor)
        vendor = menu("vendor", lacking, "error")
    choice = settings.tool_choice
    controls = [
        vendor,
        [Span(tr("screen.no-model"), "warning", "/vendor")]
        if settings.vendor == PRACTICE
        else menu("model", settings.model or tr("screen.first-listed")),
        menu("protocol", settings.protocol),
        field("tool_choice", f"{shorten(choice, 32)} ▾", "/tool-choice", "accent" if choice == "auto" else "warning"),
        switch_spans("parallel", settings.parallel),
        switch_spans("thinking", setup.thinks),
        switch_spans("strict", settings.strict),
        switch_spans("step", settings.step),
    ]
    if settings.temperature is not None:
        controls.append(field("temperature", f"{settings.temperature:g}", "/type /temperature "))
    if settings.max_tokens is not None:
        controls.append(field("max_tokens", str(settings.max_tokens), "/type /max-tokens "))
    if not settings.run_tools:
        controls.append(switch_spans("no-run", True))
    if not settings.adapt:
        controls.append(switch_spans("adapt", False))
    if settings.offline:
        controls.append([Span(tr("screen.samples"), "warning", "/offline")])
    lines = [Line([], ground="surface")]
    for control in controls:
        if lines[-1].spans and lines[-1].width + width_of(control) > width:
            lines.append(Line([], ground="surface"))
        lines[-1].spans += [*control, Span("  ")]
    return lines
