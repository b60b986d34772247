"""The lines above and below the panes: toggles, the lesson, the replay's caption, pauses and notices."""

from typing import TYPE_CHECKING

from ..core.conversation.beats import MEANINGS, Beat
from ..core.conversation.summaries import shorten
from ..core.vendors.vendor import PRACTICE
from .draw.lines import Line, Span, buttons, say, width_of, wrap

if TYPE_CHECKING:
    from ..core.lessons import Course
    from .app import Toolglass

ROOMY = 150


def top_lines(app: "Toolglass", width: int) -> list[Line]:
    lines = app.player.lines(width)
    if not app.presenting and not app.player.active:
        lines = _toggles(app, width) + lines
    elif not app.player.active:
        lines = lines or _presenting(app, width)
        lines += step_line(app.current_beat, app.session.settings.lang, width)
    return lines + (_lesson(app.course, width) if app.course else [])


def bottom_lines(app: "Toolglass", width: int) -> list[Line]:
    text, style = app.notice
    return (say(text, style, width) if text else []) + (app.prompt.menu_lines(width) or app.pauses.lines(width))


def step_line(beat: Beat | None, lang: str, width: int, caption: str = "") -> list[Line]:
    text = caption or (MEANINGS[lang][beat.kind] if beat else "")
    return [Line(line.spans, ground="selection") for line in say(text, "bold", width)]


def _presenting(app: "Toolglass", width: int) -> list[Line]:
    session = app.session
    who = "practice: rules, not a language model" if session.settings.vendor == PRACTICE else session.settings.model
    return [Line([Span(" LIVE ", "error bold reverse"), Span(f" {who}", "bold", "/vendor")])]


def _toggles(app: "Toolglass", width: int) -> list[Line]:
    session, settings, roomy = app.session, app.session.settings, width >= ROOMY

    def menu(name: str, value: str, style: str = "accent", label: bool = roomy) -> list[Span]:
        action = f"/{name.replace('_', '-')}"
        return [Span(f"{name} " * label, "muted", action), Span(f"{shorten(value, 32)} ▾", f"{style} bold", action)]

    def switch(name: str, on: bool) -> list[Span]:
        return [
            Span(f"{name} ", "muted", f"/{name}"),
            Span("● on" if on else "○ off", "ok bold" if on else "muted", f"/{name}"),
        ]

    ready = session.vendor.ready
    controls = [
        menu("vendor", settings.vendor + " (no key)" * (not ready), "accent" if ready else "error"),
        [Span("not a language model", "warning", "/vendor")]
        if settings.vendor == PRACTICE
        else menu("model", settings.model or "first listed"),
        menu("protocol", settings.protocol),
        menu(
            "tool_choice", settings.tool_choice, "accent" if settings.tool_choice == "auto" else "warning", label=True
        ),
        switch("parallel", settings.parallel),
        switch("thinking", session.thinks),
        switch("strict", settings.strict),
        switch("step", settings.step),
        *([switch("no-run", True)] * (not settings.run_tools)),
        *([switch("adapt", False)] * (not settings.adapt)),
        *([[Span("sample weather", "warning", "/offline")]] * settings.offline),
    ]
    lines = [Line([], ground="surface")]
    for control in controls:
        if lines[-1].spans and lines[-1].width + width_of(control) > width:
            lines.append(Line([], ground="surface"))
        lines[-1].spans += [*control, Span("  ")]
    return lines


def _lesson(course: "Course", width: int) -> list[Line]:
    lesson, lang = course.lesson, course.lang
    marks = "●" * course.passed + "○" * (len(lesson.steps) - course.passed)
    title = [Span(f"{lesson.number}. {lesson.title[lang]} ", "accent bold"), Span(f"{marks} ", "ok")]
    if course.step:
        lines = wrap([*title, *buttons(("/hint", "/hint"), ("/learn off", "/learn off"))], width)
        lines += say(lesson.goal[lang], "muted", width) * (course.passed == 0)
        lines += say(course.step.task[lang], "bold", width)
    else:
        lines = wrap([*title, *buttons((course.suggestion, course.suggestion))], width) + say(
            course.conclusion, "ok", width, "✓ "
        )
    return [Line(line.spans, ground="selection") for line in lines]


def prompt_hint(app: "Toolglass") -> str:
    if app.player.active:
        return "" if app.presenting else "space next · page up back · p play · ctrl+l go live · / commands"
    if app.prompt.offer:
        return f"tab: {app.prompt.offer}"
    return "提问，或输入 / 查看命令" if app.session.settings.lang == "zh" else "ask something, or / for commands"
