"""The lines above the panes that more than one mode shows: the toggles, who is live, and what a beat means."""

from ..base.text import shorten
from ..core.chat.setup import Setup
from ..core.conversation.beats import Beat
from ..core.conversation.settings import Settings
from ..core.vendors.vendor import PRACTICE
from .draw.lines import Line, Span, say, width_of

ROOMY = 150


def beat_lines(beat: Beat | None, width: int, caption: str = "") -> list[Line]:
    text = caption or (str(beat.kind.meaning) if beat else "")
    return [Line(line.spans, ground="selection") for line in say(text, "bold", width)]


def live_spans(settings: Settings) -> list[Span]:
    who = "practice: rules, not a language model" if settings.vendor == PRACTICE else settings.model
    return [Span(" LIVE ", "error bold reverse"), Span(f" {who}", "bold", "/vendor")]


def toggle_lines(setup: Setup, width: int) -> list[Line]:
    settings, roomy = setup.settings, width >= ROOMY

    def menu(name: str, value: str, style: str = "accent", label: bool = roomy) -> list[Span]:
        action = f"/{name.replace('_', '-')}"
        return [
            Span(f"{name} " if label else "", "muted", action),
            Span(f"{shorten(value, 32)} ▾", f"{style} bold", action),
        ]

    def switch(name: str, on: bool) -> list[Span]:
        return [
            Span(f"{name} ", "muted", f"/{name}"),
            Span("● on" if on else "○ off", "ok bold" if on else "muted", f"/{name}"),
        ]

    ready, lack = setup.vendor.ready, "unusable" if setup.vendor.fault else "no key"
    controls = [
        menu("vendor", settings.vendor if ready else f"{settings.vendor} ({lack})", "accent" if ready else "error"),
        [Span("not a language model", "warning", "/vendor")]
        if settings.vendor == PRACTICE
        else menu("model", settings.model or "first listed"),
        menu("protocol", settings.protocol),
        menu(
            "tool_choice", settings.tool_choice, "accent" if settings.tool_choice == "auto" else "warning", label=True
        ),
        switch("parallel", settings.parallel),
        switch("thinking", setup.thinks),
        switch("strict", settings.strict),
        switch("step", settings.step),
    ]
    if not settings.run_tools:
        controls.append(switch("no-run", True))
    if not settings.adapt:
        controls.append(switch("adapt", False))
    if settings.offline:
        controls.append([Span("sample weather", "warning", "/offline")])
    lines = [Line([], ground="surface")]
    for control in controls:
        if lines[-1].spans and lines[-1].width + width_of(control) > width:
            lines.append(Line([], ground="surface"))
        lines[-1].spans += [*control, Span("  ")]
    return lines
