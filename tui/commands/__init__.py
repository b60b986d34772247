"""Every action, once. Completion, the palette, help, the key bindings and the reference are all made from this table.

A name of two words, such as `tool schema`, is an argument of the first that has a row of its own.
A command's handler is the function named for its last word in its group's module, which is imported on first use.
Its help is in `catalogue/help.toml`.
"""

import keyword
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from ...base.catalogue import LANGUAGES, Phrase, phrase
from ...core.protocols import PROTOCOLS

if TYPE_CHECKING:
    from ..app import Toolglass

Handler = Callable[["Toolglass", str], Awaitable[None]]


class Command(NamedTuple):
    group: str
    name: str
    usage: str = ""
    key: str = ""
    in_replay: bool = False
    """Whether it may be used while a recording plays."""

    @property
    def help(self) -> Phrase:
        return phrase(f"help.{self.name}")

    @property
    def summary(self) -> str:
        """Its help for the screen, which has no use for the reference's backticks."""
        return str(self.help).replace("`", "")

    @property
    def keywords(self) -> str:
        """What a search finds it by, in every language."""
        return " ".join([self.name, *self.choices, self.key, *map(self.help.text, LANGUAGES)]).lower()

    @property
    def choices(self) -> list[str]:
        return [
            word for word in self.usage.partition(" ")[0].strip("[]").split("|") if word.islower() and "|" in self.usage
        ]

    @property
    def handler(self) -> Handler:
        name = self.name.split()[-1].replace("-", "_")
        handler: Handler = getattr(
            import_module(f".{self.group}", __name__),
            f"{name}_" if keyword.iskeyword(name) or name in _BUILTINS else name,
        )
        return handler


_BUILTINS = ("help", "open", "next", "type")
_PROTOCOLS = f"[{'|'.join(PROTOCOLS)}]"
_VIEWS = "[messages|wire|timeline|tools|compare|diagram|prompt|output]"
TASKS = {
    "start": [
        Command("lessons", "learn", "[LESSON|FILE]", in_replay=True),
        Command("lessons", "hint"),
        Command("lessons", "answer", "TEXT"),
        Command("help", "help", key="f1", in_replay=True),
        Command("help", "palette", key="ctrl+p", in_replay=True),
        Command("toggles", "lang", "[en|zh]", in_replay=True),
        Command("views", "theme", "[NAME]", in_replay=True),
        Command("chat", "quit", key="ctrl+q", in_replay=True),
    ],
    "chat": [
        Command("chat", "new", key="ctrl+n", in_replay=True),
        Command("chat", "retry", key="ctrl+r"),
        Command("chat", "cancel", key="escape", in_replay=True),
        Command("chat", "system", "[TEXT]"),
        Command("chat", "send", "TEXT"),
        Command("chat", "type", "TEXT", in_replay=True),
    ],
    "model": [
        Command("toggles", "vendor", "[NAME]", key="f2"),
        Command("toggles", "model", "[ID]"),
        Command("toggles", "key"),
        Command("toggles", "protocol", _PROTOCOLS),
        Command("toggles", "offline", "[on|off]"),
    ],
    "request": [
        Command("toggles", "tool-choice", "[auto|none|required|TOOL]", key="f3"),
        Command("toggles", "parallel", "[on|off]", key="f4"),
        Command("toggles", "thinking", "[on|off|default]", key="f8"),
        Command("toggles", "strict", "[on|off]"),
        Command("sampling", "temperature", "[X|default]"),
        Command("sampling", "max-tokens", "[N|default]"),
        Command("toggles", "max-rounds", "N"),
        Command("toggles", "adapt", "[on|off]"),
        Command("toggles", "retry unadapted", "[REQUEST]"),
    ],
    "look": [
        Command(
            "views",
            "view",
            _VIEWS,
            key="ctrl+t",
            in_replay=True,
        ),
        Command("views", "compare", _PROTOCOLS, in_replay=True),
        Command("prompt", "prompt", "[REQUEST]", in_replay=True),
        Command("views", "find", "[TEXT]", in_replay=True),
        Command("views", "zoom", "[chat|panel|off]", key="ctrl+f", in_replay=True),
        Command("views", "show", in_replay=True),
        Command("views", "copy", in_replay=True),
        Command("views", "fold", "[strings|bytes]", in_replay=True),
        Command("views", "end", in_replay=True),
    ],
    "pause": [
        Command("debugger", "step", "[on|off]", key="f9"),
        Command("debugger", "continue", key="ctrl+g"),
        Command("debugger", "always"),
        Command("debugger", "args", "[JSON]"),
        Command("debugger", "refuse", "[REASON]"),
        Command("debugger", "result", "[TEXT]"),
        Command("debugger", "no-run", "[on|off]"),
    ],
    "history": [
        Command("debugger", "edit", "[INDEX]"),
        Command("debugger", "edit insert", "[INDEX]"),
        Command("debugger", "edit delete", "[INDEX]"),
        Command("debugger", "break", "[MISTAKE]"),
        Command("debugger", "back", key="ctrl+y"),
        Command("debugger", "branches"),
    ],
    "tools": [
        Command("tools", "load", "FILE"),
        Command("tools", "describe", "[TOOL] [TEXT]"),
        Command("tools", "tool", "[TOOL]"),
        Command("tools", "tool schema", "[TOOL]"),
        Command("tools", "tool run", "[TOOL]"),
        Command("tools", "tool canned", "[TOOL]"),
        Command("tools", "tool readonly", "[TOOL]"),
        Command("tools", "tool revert", "[TOOL]"),
        Command("tools", "tool save", "[FILE]"),
        Command("tune", "patch", "[TOOL]"),
    ],
    "measure": [
        Command("why", "why", "[TOOL|none] [N]"),
        Command("bench", "repeat", "[N]"),
        Command("bench", "case", "[SUITE]", key="ctrl+s"),
        Command("bench", "case draft", "[SUITE]"),
        Command("bench", "bench", "[SUITE]"),
        Command("tune", "tune", "[SUITE]"),
        Command("bench", "probe"),
        Command("debugger", "conversations", "[N]"),
    ],
    "keep": [
        Command("recordings", "open", "[FILE]", key="ctrl+o", in_replay=True),
        Command("recordings", "rename", "TITLE", in_replay=True),
        Command("export", "export", "[html|markdown|svg|python|curl|powershell|messages] [FILE]", in_replay=True),
    ],
    "talk": [
        Command("recordings", "replay", "[FILE]", in_replay=True),
        Command("recordings", "present", "[on|off]", key="f10", in_replay=True),
        Command("recordings", "next", in_replay=True),
        Command("recordings", "previous", in_replay=True),
        Command("recordings", "play", in_replay=True),
        Command("recordings", "speed", "[faster|slower|FACTOR]", in_replay=True),
        Command("recordings", "turn", "N", in_replay=True),
        Command("recordings", "caption", "[TEXT]", in_replay=True),
        Command("recordings", "beats", "[FILE]", in_replay=True),
        Command("recordings", "live", "[VENDOR]", key="ctrl+l", in_replay=True),
    ],
}
COMMANDS = {command.name: command for commands in TASKS.values() for command in commands}
