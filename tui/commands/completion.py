"""From what is typed in the input line to a command: finding it, and offering what may be meant."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...base.catalogue import tr
from ...base.errors import InputError
from ...themes import theme_names
from ..widgets.prompt import Completion
from . import COMMANDS, Command

if TYPE_CHECKING:
    from ..app import Toolglass

FIRST_IN_CHAT = "learn vendor view step tool-choice break describe load replay export lang help"
FIRST_IN_REPLAY = "next previous play turn live beats caption present view export new help"
FIRST_IN_WATCH = "conversations step live view find zoom show copy export lang quit help"
FREE_TEXT = ("TEXT", "TITLE", "REASON", "JSON", "FILE", "SUITE")
"""In a usage, the arguments in which every character counts as it was typed."""
FILE_COMMANDS = {".py": ["load"], ".json": ["open", "load"], ".toml": ["bench"]}
_HALF_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x3000: ord(" "), ord("。"): ord(".")}
_WHOLE_PATH = r"""(& )?['"“‘]?(/|~[/\\]|[A-Za-z]:[/\\]|file://).{1,1000}\.\w+['"”’]? *"""


def half_width(text: str) -> str:
    """A Chinese input method types its own digits, letters, spaces and full stops."""
    return text.translate(_HALF_WIDTH)


def find_command(text: str) -> tuple[Command, str]:
    """The command that a line names, and its argument."""
    name, argument = _split(text[1:])
    word, rest = _split(argument.lstrip())
    if f"{name} {word}" in COMMANDS:
        name, argument = f"{name} {word}", rest
    if (command := COMMANDS.get(name)) is None:
        near = [f"/{command.name}" for command in near_commands(name[:40])[:3]]
        raise InputError("command.near" if near else "command.unknown", name=name[:40], near=near)
    if not any(word in command.usage for word in FREE_TEXT):
        argument = half_width(argument)
    return command, argument if name in ("send", "type") else argument.strip()


def _split(text: str) -> tuple[str, str]:
    word = re.split(r"\s", text, maxsplit=1)[0]
    return half_width(word).lower().replace("_", "-"), text[len(word) + 1 :]


def near_commands(word: str) -> list[Command]:
    """The likeliest first: those that have the word in their name or arguments, those spelled like it, then by help."""
    from difflib import get_close_matches

    if not word:
        return []
    words = set(word.split("-"))
    named = [c.name for c in COMMANDS.values() if word in (*c.name.split(), *c.choices)]
    reordered = [name for name in COMMANDS if {part.rstrip("s") for part in words} == set(name.split())]
    described = [c.name for c in COMMANDS.values() if re.search(rf"(?<![a-z]){re.escape(word)}", c.keywords)]
    names = named + reordered or get_close_matches(word, COMMANDS, cutoff=0.75) + described
    return [COMMANDS[name] for name in dict.fromkeys(names)]


def complete(app: "Toolglass", text: str) -> list[Completion]:
    if re.fullmatch(_WHOLE_PATH, text) and (offers := _for_dropped_file(app, text.strip())):
        return offers
    if not text.startswith("/"):
        return []
    typed = half_width(text[1:]).lower()
    if " " not in typed:
        names = (
            [name for name in COMMANDS if name.startswith(typed) and " " not in name] if typed else _first(app).split()
        )
        offers = [
            _offer(COMMANDS[name], typed not in COMMANDS) for name in sorted(names, key=lambda name: name != typed)
        ]
        return offers or [_offer(command) for command in near_commands(typed[:40])]
    name = typed.rpartition(" ")[0]
    if name not in COMMANDS:
        return []
    offers = [_offer(command) for command in COMMANDS.values() if command.name.startswith(f"{name} ")]
    offers += [Completion(f"/{name} {word}", about) for word, about in _arguments(app, COMMANDS[name])]
    return [offer for offer in offers if offer.text[1:].lower().startswith(typed)]


def _offer(command: Command, must_choose: bool = False) -> Completion:
    return Completion(f"/{command.name}", command.summary, command.key, must_choose)


def _first(app: "Toolglass") -> str:
    if app.mode.can_send:
        return FIRST_IN_CHAT
    return FIRST_IN_REPLAY if app.mode.takes_replay_keys else FIRST_IN_WATCH


def _for_dropped_file(app: "Toolglass", text: str) -> list[Completion]:
    from .arguments import file_path

    try:
        path = file_path(text)
        if not path.is_file():
            return []
    except (InputError, OSError):
        return []
    watching = not (app.mode.can_send or app.mode.takes_replay_keys)
    names = [] if watching else FILE_COMMANDS.get(path.suffix.lower(), ["open"])
    meanings = {name: COMMANDS[name].summary for name in names}
    meanings["send"] = tr("help.send-path")
    return [Completion(f"/{name} {text}", meaning, must_choose=True) for name, meaning in meanings.items()]


def _arguments(app: "Toolglass", command: Command) -> Iterable[tuple[str, str]]:
    session = app.session
    if command.name == "view":
        yield from ((name, tr(f"screen.view-{name}")) for name in app.panes.names)
        return
    yield from ((word, "") for word in command.choices)
    if command.name == "tool":
        tools = session.toolbox.tools.values()
        yield from ((tool.name, tr("help.switch-off" if tool.enabled else "help.switch-on")) for tool in tools)
    elif "TOOL" in command.usage:
        yield from ((tool.name, tool.description[:100]) for tool in session.toolbox.tools.values())
    elif command.name in ("vendor", "live"):
        yield from ((vendor.name, vendor.label) for vendor in session.config.vendors.values())
    elif command.name == "theme":
        yield from ((name, "") for name in theme_names(session.config.home.themes))
    elif command.name == "replay":
        yield "demo", tr("screen.welcome-demo")
    elif command.name == "break":
        from ...core.chat.mistakes import MISTAKES

        yield from ((name, str(mistake.title)) for name, mistake in MISTAKES.items())
