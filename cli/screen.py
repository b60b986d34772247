"""Starting the TUI. Bad flags and files are reported here, before the screen is taken over."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.catalogue import tr, use_language
from ..base.errors import InputError
from .flags import Flags
from .start import fail

if TYPE_CHECKING:
    from ..core.config.config import Config
    from ..core.watch.watch import WatchPlan
    from ..themes import Theme


def in_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def on_signal(act: Callable[[int], object]) -> None:
    """When we are told to end, or the terminal goes away. Windows has no such signals."""
    import asyncio

    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, act, number)


def chosen_theme(flag: str | None, config: "Config") -> "Theme":
    from ..base.jsontext import as_str
    from ..themes import load_theme

    asked = flag or config.file.get("theme")
    try:
        return load_theme(asked or as_str(config.home.recall().get("theme")) or "dark", config.home.themes)
    except InputError:
        if asked:
            raise
        return load_theme("dark", config.home.themes)  # the remembered one is gone


def launch(
    flags: Flags,
    opening: Path | None = None,
    replaying: Path | None = None,
    first: str = "",
    watching: "WatchPlan | None" = None,
    conversation: int | None = None,
) -> None:
    """`first` is a slash command to run once the screen is up."""
    gc.disable()  # start-up only allocates; the app switches it back on
    os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")  # that mode loses Chinese input in iTerm2
    os.environ.setdefault("TEXTUAL_FPS", "240")  # a repaint waits for the next tick; we set the frame rate ourselves
    import asyncio

    from ..core.chat.session import Session
    from ..core.config.config import Config
    from ..tui.app import Toolglass
    from ..tui.modes.chat import ChatMode

    config = Config()
    session = Session(config, config.settings(flags.settings, fall_back=True))
    use_language(session.settings.lang)
    theme = chosen_theme(flags.theme, config)

    async def run() -> int:
        watch = None
        try:
            app = Toolglass(session, theme, [first] if first else [])
            await flags.load_tools(session)
            if not (opening or replaying):
                session.setup.check_choice()
            if opening:
                from ..core.chat.opening import open_file

                await app.enter(lambda: ChatMode(app, open_file(session, opening, flags.settings, number=conversation)))
            elif replaying:
                from ..core.recordings.replay import Replay
                from ..tui.modes.replay import ReplayMode

                await app.enter(lambda: ReplayMode(app, Replay(replaying, conversation)))
            elif watching:
                from ..tui.modes.watch import WatchMode
                from .headless import Terminal

                watch = WatchMode(app, watching)
                await watch.listen(Terminal())  # before the screen is up, so that a bad port or vendor is plain text
                await app.enter(lambda: watch)
            else:
                session.record()
            if flags.present:
                app.present(True)
            if not in_terminal():
                raise InputError("command.no-terminal")
            on_signal(lambda number: app.exit(return_code=128 + number))  # so that the terminal is restored
            await app.run_async()
            return app.return_code or 0
        finally:
            gc.enable()
            if watch:
                from .watch import say_where_recorded

                await watch.close()
                say_where_recorded(watch.watch)
            await session.close()

    status = asyncio.run(run())
    if session.lost:
        fail(tr("command.lost"), status=1)
    sys.exit(status)
