"""Views, the selection, and colours."""

from ...base.errors import InputError
from ...base.text import counted
from ...core.protocols import PROTOCOLS
from ...themes import load_theme, theme_names
from ..app import Toolglass
from ..dialogs.picker import Option, Picker
from ..dialogs.viewer import copy_value, show_value
from ..views.view import ALL_REASONING
from .arguments import one_of


async def view(app: Toolglass, name: str) -> None:
    names = app.panes.names
    app.panes.show(one_of(name, names) if name else names[(names.index(app.panes.shown) + 1) % len(names)])


async def compare(app: Toolglass, name: str) -> None:
    scene = app.scene
    others = [other for other in reversed(PROTOCOLS) if other != scene.protocol.name]
    if name:
        scene.compare_with = one_of(name, others)
    elif app.panes.shown == "compare":
        scene.compare_with = others[0] if scene.compare_with == others[1] else others[1]
    app.panes.show("compare")


async def zoom(app: Toolglass, which: str) -> None:
    panes = app.panes
    default = "off" if panes.zoomed != "off" else "chat" if panes.chat.has_focus else "panel"
    panes.zoom(one_of(which, ("chat", "panel", "off")) if which else default)


def _selection(app: Toolglass) -> object:
    if app.scene.selected:
        return app.scene.node[1]
    answers = (node.text for node in reversed(app.scene.conversation.nodes) if node.from_model and node.text)
    if answer := next(answers, None):
        return answer
    raise InputError("command.select-first")


async def show(app: Toolglass, _: str) -> None:
    await show_value(app, _selection(app))


async def copy(app: Toolglass, _: str) -> None:
    app.flash(f"Copied {counted(await copy_value(app, _selection(app)), 'character')}.")


async def fold(app: Toolglass, _: str) -> None:
    app.scene.unfolded ^= {app.scene.selected.key if app.scene.selected else ALL_REASONING}


async def end(app: Toolglass, _: str) -> None:
    app.panes.follow()


async def theme(app: Toolglass, name: str) -> None:
    home = app.session.config.home
    if not name:
        options = [Option(name, name) for name in theme_names(home.themes)]
        if not (picked := await app.push_screen_wait(Picker("Theme", options, app.palette.theme.name))):
            return
        name = picked.value
    app.use_theme(chosen := load_theme(name, home.themes))
    home.remember(theme=chosen.name)
