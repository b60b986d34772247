"""What the input line offers while a command is being typed."""

from collections.abc import Iterable

from ...core.chat.session import Session
from ...themes import theme_names
from . import COMMANDS, Command


def complete(session: Session, text: str) -> list[tuple[str, str]]:
    name, space, start = text[1:].lower().partition(" ")
    if not space:
        return [
            (f"/{c.name}", c.help)
            for c in sorted(COMMANDS.values(), key=lambda c: c.name != name)
            if c.name.startswith(name)
        ]
    if name not in COMMANDS:
        return []
    return [
        (f"/{name} {word}", about)
        for word, about in _arguments(session, COMMANDS[name])
        if word.lower().startswith(start)
    ]


def _arguments(session: Session, command: Command) -> Iterable[tuple[str, str]]:
    yield from ((word, "") for word in command.choices)
    if "TOOL" in command.usage:
        yield from ((tool.name, tool.description[:100]) for tool in session.toolbox.tools.values())
    elif command.name in ("vendor", "live"):
        yield from ((vendor.name, vendor.title) for vendor in session.config.vendors.values())
    elif command.name == "theme":
        yield from ((name, "") for name in theme_names(session.config.home.themes))
    elif command.name == "break":
        from ...core.chat.mistakes import MISTAKES

        yield from ((name, str(mistake.title)) for name, mistake in MISTAKES.items())
