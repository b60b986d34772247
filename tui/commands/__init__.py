"""Every action, once. Completion, the palette, help, the key bindings and the reference are all made from this table.

A command's handler is the function of the same name in its group's module, which is imported on first use.
"""

import keyword
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from ...core.protocols import PROTOCOLS

if TYPE_CHECKING:
    from ..app import Toolglass

Handler = Callable[["Toolglass", str], Awaitable[None]]

GROUPS = {
    "chat": "Chat",
    "toggles": "Vendor and toggles",
    "sampling": "Sampling",
    "views": "Looking",
    "prompt": "What the model reads",
    "debugger": "Debugger",
    "tools": "Tools",
    "bench": "Measuring",
    "why": "Finding the cause",
    "tune": "Mending descriptions",
    "lessons": "Lessons",
    "recordings": "Recordings and talks",
}


@dataclass(frozen=True)
class Command:
    group: str
    name: str
    usage: str
    help: str
    key: str = ""
    in_replay: bool = False
    """Whether it may be used while a recording plays."""

    @property
    def choices(self) -> list[str]:
        return [
            word for word in self.usage.partition(" ")[0].strip("[]").split("|") if word.islower() and "|" in self.usage
        ]

    @property
    def handler(self) -> Handler:
        name = self.name.replace("-", "_")
        handler: Handler = getattr(
            import_module(f".{self.group}", __name__),
            f"{name}_" if keyword.iskeyword(name) or name in _BUILTINS else name,
        )
        return handler


_BUILTINS = ("help", "open", "next", "type")
_PROTOCOLS = f"[{'|'.join(PROTOCOLS)}]"
_TABLE = [
    Command("chat", "help", "", "List every command and key", "f1", True),
    Command("chat", "palette", "", "Search the commands", "ctrl+p", True),
    Command("chat", "new", "", "Start a new chat", "ctrl+n", True),
    Command("chat", "retry", "", "Send again after a failure, or rerun the last turn on a new branch", "ctrl+r"),
    Command("chat", "cancel", "", "Stop the reply or the tools", "escape", True),
    Command("chat", "system", "[TEXT]", "Edit the system prompt"),
    Command("chat", "send", "TEXT", "Send a message, even one that starts with /"),
    Command("chat", "type", "TEXT", "Put text in the input line without sending it", "", True),
    Command("chat", "quit", "", "Leave; so does a second ctrl+c", "ctrl+q", True),
    Command("toggles", "vendor", "[NAME]", "Choose who answers", "f2"),
    Command("toggles", "model", "[ID]", "Choose from the vendor's models, or type one"),
    Command("toggles", "key", "", "Paste the vendor's key into a masked field"),
    Command("toggles", "protocol", _PROTOCOLS, "Switch the API; the history is converted"),
    Command("toggles", "tool-choice", "[auto|none|required|TOOL]", "Whether the model may or must call a tool", "f3"),
    Command("toggles", "parallel", "[on|off]", "Allow several calls in one reply, and run them together", "f4"),
    Command("toggles", "thinking", "[on|off|default]", "Switch the model's reasoning", "f8"),
    Command("toggles", "strict", "[on|off]", "Send strict schemas"),
    Command("toggles", "adapt", "[on|off]", "Work around the vendor's known conflicts"),
    Command("toggles", "unadapted", "[REQUEST]", "Send an adapted request again, unchanged"),
    Command("toggles", "offline", "[on|off]", "Serve the weather from bundled samples"),
    Command("toggles", "max-rounds", "N", "Requests in one turn, at most"),
    Command("toggles", "lang", "[en|zh]", "The language of lessons, findings and built-in tools"),
    Command("sampling", "temperature", "[X|default]", "How freely the model picks its tokens"),
    Command("sampling", "max-tokens", "[N|default]", "Tokens in one reply, at most"),
    Command("prompt", "prompt", "[REQUEST]", "Ask the server for the text that the model reads and writes"),
    Command("views", "find", "[TEXT]", "Search the trace, or go to the next match", "", True),
    Command(
        "views",
        "view",
        "[messages|wire|timeline|tools|compare|diagram|prompt|output]",
        "Show a view, or the next one",
        "ctrl+t",
        True,
    ),
    Command("views", "compare", _PROTOCOLS, "Put this chat beside another protocol", "", True),
    Command("views", "zoom", "[chat|panel|off]", "Give one pane the whole screen", "ctrl+f", True),
    Command("views", "show", "", "Open the selection in full", "", True),
    Command("views", "copy", "", "Copy the selection, or else the last answer", "", True),
    Command("views", "fold", "", "Fold or unfold the selection, or else all reasoning", "", True),
    Command("views", "end", "", "Follow the end again", "", True),
    Command("views", "theme", "[NAME]", "Change the colours", "", True),
    Command("debugger", "step", "[on|off]", "Pause before each request and before tools run", "f9"),
    Command("debugger", "continue", "", "Go on from a pause, or from wherever the history ends", "ctrl+g"),
    Command("debugger", "always", "", "At a pause: run this tool without asking again"),
    Command("debugger", "args", "[JSON]", "At a pause: edit the arguments, then run"),
    Command("debugger", "refuse", "[REASON]", "At a pause: refuse the call"),
    Command("debugger", "result", "[TEXT]", "At a pause: type the result by hand"),
    Command("debugger", "edit", "[INDEX]", "Edit a message, on a new branch"),
    Command("debugger", "insert", "[INDEX]", "Insert a message before this one, on a new branch"),
    Command("debugger", "delete", "[INDEX]", "Delete a message, on a new branch"),
    Command("debugger", "break", "[MISTAKE]", "Make a classic mistake and send it unrepaired"),
    Command("debugger", "back", "", "Return to the branch before the last edit or mistake", "ctrl+y"),
    Command("debugger", "branches", "", "Move to another branch"),
    Command("debugger", "conversations", "[N]", "Watch: show another of the program's conversations"),
    Command("debugger", "no-run", "[on|off]", "Stop at the calls and only read their arguments"),
    Command("tools", "load", "FILE", "Add your own tools from a .py or .json file"),
    Command("tools", "tool", "[TOOL]", "Switch a tool on or off"),
    Command("tools", "describe", "[TOOL]", "Edit a tool's name and descriptions"),
    Command("tools", "schema", "[TOOL]", "Edit a tool's whole schema"),
    Command("tools", "revert", "[TOOL]", "Undo the edits to a tool"),
    Command("tools", "run", "[TOOL]", "Run a tool alone, from a form"),
    Command("tools", "canned", "[TOOL]", "Set the result of a tool that has no code"),
    Command("tools", "readonly", "[TOOL]", "Mark a tool as safe to run beside others"),
    Command("tools", "save-tools", "[FILE]", "Save the definitions as a tools file"),
    Command("bench", "repeat", "[N]", "Send the turn's first request N times and count the answers"),
    Command("bench", "probe", "", "Test what this vendor and model really obey"),
    Command("bench", "case", "[SUITE]", "Add this turn to a suite as a case", "ctrl+s"),
    Command("bench", "draft", "[SUITE]", "Have the model draft paraphrases and near misses of this turn"),
    Command("bench", "bench", "[SUITE]", "Run a suite and compare its variants"),
    Command("why", "why", "[TOOL|none]", "Find what made the model choose as it did"),
    Command("tune", "tune", "[SUITE]", "Have a model rewrite descriptions, and test them on held-out cases"),
    Command("tune", "patch", "[TOOL]", "Show the edits as a patch to your source, and apply it"),
    Command("lessons", "learn", "[LESSON]", "Start a lesson; `off` leaves it", "", True),
    Command("lessons", "hint", "", "Get a hint for this step"),
    Command("lessons", "answer", "TEXT", "Answer a lesson's question"),
    Command("recordings", "open", "[FILE]", "Browse your recordings, or open a recording or request", "ctrl+o", True),
    Command("recordings", "rename", "TITLE", "Give this chat a title"),
    Command(
        "recordings", "export", "[messages|curl|python|markdown|html] [FILE]", "Write this chat to a file", "", True
    ),
    Command("recordings", "present", "[on|off]", "Presenter mode", "f10", True),
    Command("recordings", "replay", "[FILE]", "Replay a recording, `demo`, or this chat", "", True),
    Command("recordings", "next", "", "Replay: the next beat (space, page down)", "", True),
    Command("recordings", "previous", "", "Replay: the beat before (page up)", "", True),
    Command("recordings", "play", "", "Replay: play or pause (p)", "", True),
    Command("recordings", "speed", "[faster|slower|FACTOR]", "Replay: change the speed (+, -)", "", True),
    Command("recordings", "turn", "N", "Replay: jump to a turn", "", True),
    Command("recordings", "caption", "[TEXT]", "Replay: caption this beat", "", True),
    Command("recordings", "beats", "", "Replay: cut, caption and order the talk", "", True),
    Command("recordings", "live", "[VENDOR]", "Go live from this beat or watched request, or return", "ctrl+l", True),
]
COMMANDS = {command.name: command for command in _TABLE}
