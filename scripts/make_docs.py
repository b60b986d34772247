"""Fill the generated parts of the docs from the code. A test fails when they are out of date."""

import re
from pathlib import Path

import click

from toolglass.base import limits
from toolglass.base.catalogue import tr
from toolglass.cli.main import COMMANDS as SUBCOMMANDS
from toolglass.cli.main import main
from toolglass.cli.usage import option_rows, summary
from toolglass.core.vendors.vendor import LOCAL, PRACTICE, Vendor, shipped
from toolglass.tui.commands import TASKS
from toolglass.tui.commands.help import KEYS
from toolglass.tui.dialogs.editor import MOST_CHARS

DOCS = Path(__file__).parent.parent / "docs"
FEATURES = {
    "none": "`none`",
    "required": "`required`",
    "named": "a named choice",
    "parallel": "the parallel flag",
    "user-after-result": "a user message after a result",
    "unparsable-arguments": "unparsable arguments in the history",
}


def table(*rows: tuple[str, ...]) -> str:
    head, *body = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows)
    return "\n".join([head, "|" + "---|" * len(rows[0]), *body])


def cli() -> str:
    context = click.Context(main)

    def options(command: click.Command) -> list[tuple[str, str]]:
        return [(f"`{name}`", about) for name, about in option_rows(command, context) if not name.endswith("--help")]

    shared, rows = options(main), [("`toolglass`", "Open the chat.", "")]
    for command in filter(None, (main.get_command(context, name) for name in SUBCOMMANDS)):
        usage = " ".join([str(command.name), *command.collect_usage_pieces(context)[1:]])
        own = "<br>".join(" ".join(option) for option in options(command) if option not in shared)
        rows.append((f"`toolglass {usage}`", summary(command), own))
    return f"{table(('Command', 'Does', 'Its own options'), *rows)}\n\n{table(('Option', 'Meaning'), *shared)}"


def commands() -> str:
    rows = []
    for task, listed in TASKS.items():
        rows.append((f"**{tr(f'help.task-{task}')}**", "", ""))
        rows += [(f"`/{c.name} {c.usage}`".replace(" `", "`"), c.key, str(c.help)) for c in listed]
    keys = [(key, tr(f"help.key-{key}")) for key in KEYS]
    return f"{table(('Key', 'Does'), *keys)}\n\n{table(('Command', 'Key', 'Does'), *rows)}"


def limit_table() -> str:
    def size(count: int) -> str:
        return f"{count // limits.MB} MB"

    return table(
        ("What", "Limit"),
        ("A request, tools, suite or settings file", size(limits.FILE_BYTES)),
        ("One printed Python value in a log", size(limits.LITERAL_BYTES)),
        ("A lesson file", size(limits.LESSON_BYTES)),
        ("A recording", size(limits.RECORDING_BYTES)),
        (
            "A watched request that is kept; conversations in memory",
            f"{size(limits.FILE_BYTES)}; about {size(limits.WATCHED_BYTES)}",
        ),
        ("JSON nesting", f"{limits.JSON_DEPTH} levels"),
        ("One streamed event", size(limits.EVENT_BYTES)),
        (
            "One reply, as sent",
            f"{size(limits.REPLY_BYTES)}, {limits.REPLY_CHUNKS:,} chunks, {limits.REPLY_SECONDS:g} s",
        ),
        ("Connecting; silence in a reply", f"{limits.CONNECT_SECONDS:g} s; {limits.STALL_SECONDS:g} s"),
        ("One tool call", f"{size(limits.RESULT_BYTES)}, {limits.TOOL_SECONDS:g} s"),
        ("The patterns of one schema or suite check", f"{limits.PATTERN_SECONDS:g} s"),
        ("Loading a Python file or starting an MCP server", f"{limits.SOURCE_SECONDS:g} s"),
        ("A message in the editor", f"{MOST_CHARS:,} characters"),
    )


def vendor_row(vendor: Vendor) -> tuple[str, ...]:
    protocols = vendor.traits(vendor.model).protocols
    traits = vendor.traits(vendor.model, protocols[0])
    faults = {
        "cannot take": [*traits.refuses, *traits.refuses_fields],
        "while thinking, refuses": traits.refuses_when_thinking,
        "ignores": traits.ignores,
    }
    conflicts = [
        f"{verb} {', '.join(FEATURES.get(name, name) for name in names)}" for verb, names in faults.items() if names
    ]
    return (
        f"`{vendor.name}`",
        "on this machine" if vendor.name in (PRACTICE, LOCAL) else f"`{vendor.url}`",
        " or ".join(f"`{key}`" for key in vendor.keys) or "none",
        f"`{vendor.model}`" if vendor.model else "the first listed",
        ", ".join(protocols),
        "switch" if traits.think_off else "always" if traits.thinks else "no switch",
        "; ".join(conflicts),
        f"yes: {vendor.tried}" if vendor.tried else "no",
        vendor.checked,
    )


def vendors() -> str:
    head = ("Vendor", "Base URL", "Key", "Default model", "Protocols", "Thinking", "Known conflicts")
    return table((*head, "Tried live", "Last checked"), *map(vendor_row, shipped().values()))


def filled(text: str) -> str:
    parts = {"cli": cli, "commands": commands, "limits": limit_table, "vendors": vendors}
    return re.sub(
        r"<!-- (\w+) -->.*?<!-- /\1 -->",
        lambda m: f"<!-- {m[1]} -->\n\n{parts[m[1]]()}\n\n<!-- /{m[1]} -->",
        text,
        flags=re.S,
    )


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
