"""Sending, stopping and starting again."""

from dataclasses import replace

from ...base.catalogue import tr
from ...base.errors import InputError
from ...core.chat.branches import is_unfinished, rerun
from ...core.conversation.tree import Conversation
from ..app import Toolglass
from ..modes.chat import ChatMode


async def send(app: Toolglass, text: str) -> None:
    if not text.strip():
        raise InputError("command.nothing-to-send")
    app.panes.follow()
    await app.session.send(text)


async def type_(app: Toolglass, text: str) -> None:
    app.prompt.fill(text)
    app.prompt.focus()


async def retry(app: Toolglass, _: str) -> None:
    session = app.session
    session.check_can_send()
    app.panes.follow()
    if is_unfinished(session.conversation):
        await session.proceed()
    else:
        app.scene.keep_for_comparison()
        await rerun(session)


async def cancel(app: Toolglass, _: str) -> None:
    if not app.session.busy:
        if app.prompt.menu_is_open and app.prompt.has_focus:
            app.prompt.fill("")
        app.scene.selected = None
        app.prompt.focus()
    await app.mode.stop()


async def new(app: Toolglass, _: str) -> None:
    def new_chat() -> ChatMode:
        app.session.follow_language()
        app.session.begin(Conversation())
        app.session.record()
        return ChatMode(app)

    await app.enter(new_chat)


async def system(app: Toolglass, text: str) -> None:
    from ..dialogs.editor import Editor

    if not text:
        edited = await app.push_screen_wait(Editor(tr("toggle.system"), app.session.settings.system))
        if edited is None:
            return
        text = edited[1]
    app.session.configure(replace(app.session.settings, system=text.strip()))
    app.flash(tr("toggle.system-set" if text.strip() else "toggle.no-system"))


async def quit(app: Toolglass, _: str) -> None:
    await app.session.cancel()
    app.exit()
