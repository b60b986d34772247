"""Sending, stopping and starting again; help and the palette."""

from dataclasses import replace

from ...base.errors import InputError
from ...core.chat.branches import is_unfinished, rerun
from ...core.conversation.tree import Conversation
from ..app import Toolglass
from ..draw.lines import Block, Line, Span, blank, fit, rule, wrap
from ..modes.chat import ChatMode
from . import COMMANDS, GROUPS

KEYS = (
    ("enter", "Send"),
    ("ctrl+j", "Add a line; so do shift+enter and a trailing \\"),
    ("up, down", "Earlier prompts"),
    ("tab", "Complete a command, or move between the input line and the panes"),
    ("page up, down", "Scroll both panes"),
    ("in a pane", "↑↓ select, ←→ step through its nodes, enter folds, o opens, c copies; the frame lists the rest"),
)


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
        app.scene.selected = None
        app.prompt.focus()
    await app.mode.stop()


async def new(app: Toolglass, _: str) -> None:
    def new_chat() -> ChatMode:
        app.session.begin(Conversation())
        app.session.record()
        return ChatMode(app)

    await app.enter(new_chat)


async def system(app: Toolglass, text: str) -> None:
    from ..dialogs.editor import Editor

    if not text:
        edited = await app.push_screen_wait(Editor("System prompt", app.session.settings.system))
        if edited is None:
            return
        text = edited[1]
    app.session.configure(replace(app.session.settings, system=text.strip()))
    app.flash("The system prompt is set." if text.strip() else "No system prompt will be sent.")


async def quit(app: Toolglass, _: str) -> None:
    await app.session.cancel()
    app.exit()


async def help_(app: Toolglass, _: str) -> None:
    from ..dialogs.viewer import Viewer

    def heading(title: str) -> Block:
        gap = [] if title == "Keys" else [blank()]
        return Block(lambda width: gap + rule([Span(title, "bold")], "border", width))

    def entry(name: str, meaning: str, key: str = "") -> Block:
        def make(width: int) -> list[Line]:
            return wrap(
                [Span(meaning), Span(f"  {key}", "warning")], width, fit([Span(name, "accent")], min(26, width // 3))
            )

        return Block(make)

    blocks = [heading("Keys"), *(entry(*row) for row in KEYS)]
    for group, title in GROUPS.items():
        commands = [command for command in COMMANDS.values() if command.group == group]
        blocks += [
            heading(title),
            *(entry(f"/{c.name} {c.usage if len(c.usage) < 14 else '[…]'}", c.help, c.key) for c in commands),
        ]
    await app.push_screen_wait(Viewer("Help", blocks))


async def palette(app: Toolglass, _: str) -> None:
    from ..dialogs.picker import Option, Picker

    options = [Option(c.name, f"/{c.name}", c.help + (f"  ({c.key})" if c.key else "")) for c in COMMANDS.values()]
    if picked := await app.push_screen_wait(Picker("Commands", options)):
        needs_more = COMMANDS[picked.value].usage[:1] not in ("", "[")
        app.command(f"/type /{picked.value} " if needs_more else f"/{picked.value}")
