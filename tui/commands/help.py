"""Help, by task, and the palette."""

from ...base.catalogue import tr
from ...base.text import placeholders_worded
from ..app import Toolglass
from ..dialogs.picker import Option, Picker
from ..dialogs.viewer import Viewer
from ..draw.lines import Block, Line, Span, blank, fit, rule, width_of, wrap
from . import COMMANDS, TASKS

KEYS = ("enter", "ctrl+j", "up, down", "tab", "page up, down")
NAME_COLUMN, KEY_COLUMN = 26, 8


def _heading(title: str) -> Block:
    return Block(lambda width: rule([Span(title, "bold")], "border", width))


def _entry(name: list[Span], meaning: str, key: str = "") -> Block:
    def make(width: int) -> list[Line]:
        column = min(NAME_COLUMN, width // 3)
        short = width_of(name) < column
        about = [Span(meaning)] if short else [Span(meaning), *name[1:]]
        lines = wrap(about, width - KEY_COLUMN if key else width, fit(name if short else name[:1], column))
        lines[0].spans = [*fit(lines[0].spans, width - len(key)), Span(key, "warning")]
        return lines

    return Block(make)


async def help_(app: Toolglass, _: str) -> None:
    def search() -> None:
        viewer.close()
        app.command("/palette")

    blocks = []
    for task, commands in TASKS.items():
        blocks.append(_heading(tr(f"help.task-{task}")))
        for command in commands:
            name = [Span(f"/{command.name}", "accent"), Span(f" {placeholders_worded(command.usage)}", "muted")]
            blocks.append(_entry(name, command.summary, command.key))
        blocks.append(Block(lambda _: [blank()]))
    blocks.append(_heading(tr("help.keys")))
    blocks += [_entry([Span(key, "warning")], tr(f"help.key-{key}")) for key in KEYS]
    viewer = Viewer(tr("help.title"), blocks, {"ctrl+p": (tr("help.search"), search)})
    await app.push_screen_wait(viewer)


async def palette(app: Toolglass, _: str) -> None:
    options = [Option(c.name, f"/{c.name}", c.summary, keywords=c.keywords, key=c.key) for c in COMMANDS.values()]
    if picked := await app.push_screen_wait(Picker(tr("help.commands"), options)):
        needs_more = COMMANDS[picked.value].usage[:1] not in ("", "[")
        app.command(f"/type /{picked.value} " if needs_more else f"/{picked.value}")
