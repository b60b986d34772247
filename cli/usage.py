"""`--help` and usage errors, in the user's language. Click's own are English, and count Chinese as one cell wide."""

import re
import shutil
from collections.abc import Iterator
from unicodedata import east_asian_width

import click

from ..base.catalogue import is_code, tr
from ..base.catalogue.glosses import glossed
from ..base.text import placeholders_worded

MOST_WIDTH, MOST_NAME_WIDTH = 80, 30
_UNBROKEN = re.compile(r"[（“]*(?:[!-~]+|\S)[，。、；：？！）”]* *")
"""A Latin word or one Chinese character, with the punctuation that must stay on its line."""


def cells(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def summary(command: click.Command) -> str:
    return tr(f"cli.{command.name}").partition("\n")[0]


def option_rows(command: click.Command, context: click.Context) -> Iterator[tuple[str, str]]:
    """How each option is written, and what it does."""
    for option in command.get_params(context):
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            flag = max(option.opts, key=len)
            about = tr(f"cli.{command.name}{flag}") if is_code(f"cli.{command.name}{flag}") else tr(f"cli.{flag}")
            bounds = option.get_help_extra(context).get("range")
            limit = tr("usage.required") if option.required else bounds
            yield placeholders_worded(record[0]), f"{about}  [{limit}]" if limit else about


def help_page(context: click.Context) -> str:
    command, width = context.command, max(50, min(shutil.get_terminal_size().columns, MOST_WIDTH) - 2)
    parts = [_usage(context)]
    for paragraph in tr(f"cli.{command.name}").split("\n\n"):
        parts.append("\n".join(f"  {line}" for line in _wrapped(paragraph, width - 2)))
    parts.append(_table(tr("usage.options"), list(option_rows(command, context)), width))
    if isinstance(command, click.Group):
        listed = filter(None, (command.get_command(context, name) for name in command.list_commands(context)))
        parts.append(_table(tr("usage.commands"), [(str(each.name), summary(each)) for each in listed], width))
    return "\n\n".join(parts)


def usage_error(error: click.UsageError, context: click.Context) -> str:
    context = error.ctx or context
    said = _argument_named(error, glossed(" ".join(error.format_message().split())))
    hint = tr("usage.try-help", command=context.command_path)
    return f"{_usage(context)}\n{hint}\n\n{tr('usage.error', error=said)}"


def _argument_named(error: click.UsageError, said: str) -> str:
    """An argument is named as the usage line names it. A value that the user typed stays as it is."""
    if isinstance(error, click.BadParameter) and isinstance(error.param, click.Argument):
        name = error.param.human_readable_name
        return said.replace(name, placeholders_worded(name), 1)
    return said


def _usage(context: click.Context) -> str:
    pieces = " ".join(context.command.collect_usage_pieces(context))
    return tr("usage.line", command=context.command_path, arguments=placeholders_worded(pieces))


def _table(heading: str, rows: list[tuple[str, str]], width: int) -> str:
    column = min(max(cells(name) for name, _ in rows), MOST_NAME_WIDTH) + 4
    lines = [heading]
    for name, about in rows:
        lead = f"  {name}"
        if cells(lead) + 2 > column:
            lines.append(lead)
            lead = ""
        for line in _wrapped(about, width - column):
            lines.append(padded(lead, column) + line)
            lead = ""
    return "\n".join(lines)


def _wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for piece in _UNBROKEN.findall(text):
        if lines[-1] and cells(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]
