"""Views, the selection, and colours."""

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.protocols import PROTOCOLS
from ...themes import load_theme, theme_names
from ..app import Toolglass
from ..dialogs.picker import Option, Picker
from ..dialogs.viewer import copy_value, show_selection, show_value
from ..draw.json import DECODED
from ..views.view import EXACT
from ..widgets.pane import Pane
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
    if app.scene.selected is None:
        await show_value(app, _selection(app))
        return
    search = app.focused.search if isinstance(app.focused, Pane) else None
    hidden = search and search.current and search.current.excerpt
    await show_selection(app, app.scene, search.text if search and hidden else "")


async def copy(app: Toolglass, _: str) -> None:
    app.flash(tr("view.copied", count=await copy_value(app, _selection(app))))


async def fold(app: Toolglass, what: str) -> None:
    app.scene.fold(one_of(what, (DECODED, EXACT)) if what else None)


async def find(app: Toolglass, text: str) -> None:
    """It looks first in the pane from which it was asked for, and then in the other."""
    asked, app.scene.asked_to_find = app.scene.asked_to_find, None
    panes = [pane for pane in (app.panes.panel, app.panes.chat) if pane.display]
    panes.sort(key=lambda pane: not (pane.has_focus or pane.view is asked))
    if text:
        for pane in panes:
            pane.search = None
    elif not any(pane.search for pane in panes):
        raise InputError("view.find-what")
    if not any(pane.find(text) for pane in panes):
        sought = next(pane.search.text for pane in panes if pane.search)
        raise InputError("view.not-found", text=sought[:60])


async def end(app: Toolglass, _: str) -> None:
    app.panes.follow()


async def theme(app: Toolglass, name: str) -> None:
    home = app.session.config.home
    if not name:
        options = [Option(name, name) for name in theme_names(home.themes)]
        if not (picked := await app.push_screen_wait(Picker(tr("view.theme"), options, app.palette.theme.name))):
            return
        name = picked.value
    app.use_theme(chosen := load_theme(name, home.themes))
    home.remember(theme=chosen.name)
