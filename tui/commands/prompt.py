"""Asking the server what the model read and wrote."""

from ...core.prompt.asking import ask_about
from ..app import Toolglass
from ..modes.watch import WatchMode
from ..views.prompt import PromptView, opening_request
from .arguments import whole_number


async def prompt(app: Toolglass, number: str) -> None:
    """By default about the selected request, or else the one that opened the latest turn. A replay only shows."""
    scene, session = app.scene, app.session
    conversation = scene.conversation
    exchange = scene.selected_exchange or opening_request(scene)
    if number and conversation.exchanges:
        exchange = conversation.exchange_numbered(whole_number(number, 1, conversation.last_number))
    app.panes.show("prompt")
    if exchange is None:
        return
    if isinstance(view := app.panes.panel.view, PromptView):
        view.go_to(exchange)
    watching = isinstance(app.mode, WatchMode) and not scene.live

    async def ask() -> bool:
        await ask_about(
            exchange, conversation, session.config, session.client, session.settings, session.supervisor, watching
        )
        return True

    if scene.live or watching:
        await session.perform(ask, needs_vendor=False)
