"""The last row: the few keys that matter now."""

from typing import TYPE_CHECKING

from ..base.catalogue import tr
from ..core.chat.approvals import Reason
from .commands import COMMANDS
from .draw.lines import Line, Span, width_of

if TYPE_CHECKING:
    from .app import Toolglass

LEAST_HEIGHT = 20
Hint = tuple[str, str, str]
"""The key, its label's name in the catalogue, and the command that a click runs."""


def _bound(name: str, label: str = "") -> Hint:
    return COMMANDS[name].key.replace("escape", "esc"), label or name, f"/{name}"


def _hints(app: "Toolglass") -> list[Hint]:
    """The most needed first: those that do not fit are dropped from the end."""
    mode, pause, view = app.mode, app.pauses.current, _bound("view")
    if app.prompt.menu_is_open:
        return [("↑↓", "choose", ""), ("tab", "complete", ""), ("enter", "run", ""), _bound("palette")]
    if app.focused in (app.panes.chat, app.panes.panel):  # its frame lists the view's own keys
        leave = _bound("cancel") if mode.moving else _bound("cancel", "input")
        return [leave, ("tab", "next-pane", ""), _bound("zoom"), view]
    if pause:
        go_on = _bound("continue", "run") if pause.reason is Reason.APPROVE else ("enter", "continue", "/continue")
        step = [_bound("step", "step-off")] if app.session.settings.step else []
        return [go_on, _bound("cancel"), *step, ("tab", "select", ""), view]
    if mode.takes_replay_keys:
        back, play = ("page up", "previous", "/previous"), ("p", "play", "/play")
        return [("space", "next", "/next"), back, play, _bound("live"), _bound("present"), view]
    if not mode.can_send and not mode.offer:
        return [_bound("live", "take"), _bound("step"), view, _bound("quit"), ("tab", "select", "")]
    if app.session.busy:
        return [_bound("cancel"), view, ("page up", "scroll", "")]
    if mode.asks:
        return [("enter", "answer", ""), ("page up", "scroll", ""), view]
    if mode.offer:
        return [("tab", "suggestion", f"/type {mode.offer}"), ("enter", "send", ""), view]
    if app.scene.conversation.last_exchange:
        return [view, ("tab", "select", ""), _bound("retry"), _bound("new"), _bound("step"), _bound("palette")]
    return [_bound("vendor"), view, _bound("step"), _bound("open"), _bound("quit"), _bound("palette")]


def _spans(hint: Hint) -> list[Span]:
    key, label, action = hint
    return [Span(key, "accent bold", action), Span(" " + tr(f"screen.key-{label}"), "muted", action), Span("  ")]


def footer_lines(app: "Toolglass", width: int) -> list[Line]:
    """A slide has no footer, and neither has a screen with no row to spare."""
    if app.presenting or app.size.height < LEAST_HEIGHT:
        return []
    last = _spans(_bound("help"))[:-1]
    spans, room = [], width - width_of(last)
    for hint in map(_spans, _hints(app)):
        if width_of(hint) > room:
            break
        spans += hint
        room -= width_of(hint)
    return [Line([*spans, Span(" " * room), *last])]
