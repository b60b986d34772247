"""Cases from a spreadsheet: a prompt, the expected tool and, if they matter, its arguments as JSON."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...base.catalogue import Phrase, phrase, tr
from ...base.errors import InputError
from ...base.files import read_text
from ...base.jsontext import Json, loads
from .suite import NO_CALL

_HEADINGS = {
    "prompt": "prompt",
    "expect": "expect",
    "expected": "expect",
    "expected_tool": "expect",
    "tool": "expect",
    "arguments": "arguments",
    "expected_arguments": "arguments",
    "args": "arguments",
    "id": "id",
    "group": "group",
    "model_written": "model_written",
}
_MOST_TITLE_ROWS = 20


def read_cases_csv(path: Path, notes: list[str]) -> Iterator[tuple[Phrase, Json]]:
    """Each row's place in the file, and the row as the table that a suite would hold."""
    text = read_text(path)
    separator, header_line, header = _find_header(text, path)
    columns = _columns(header)
    if twice := next((name for name in columns if name and columns.count(name) > 1), None):
        raise InputError("suite.two-columns", path=path, name=twice)
    if unused := [heading for heading, name in zip(header, columns, strict=True) if heading and not name]:
        notes.append(tr("suite.unused-columns", file=path.name, names=unused))
    for line, row in _rows(text, separator, path):
        if line <= header_line or not any(row) or _columns(row) == columns:
            continue
        place = phrase("suite.line", path=path, number=line)
        if any(row[max(at for at, heading in enumerate(header, 1) if heading) :]):
            raise InputError("suite.too-many-cells", place=place)
        yield place, _case({name: cell for name, cell in zip(columns, row, strict=False) if name and cell}, place)


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError("suite.bad-row", path=path, number=line, why=error) from None


def _columns(row: list[str]) -> list[str | None]:
    return [_HEADINGS.get(re.sub(r"[\s-]+", "_", cell.lower())) for cell in row]


def _find_header(text: str, path: Path) -> tuple[str, int, list[str]]:
    for separator in ",;\t|":
        with suppress(InputError):
            for line, row in islice(_rows(text, separator, path), _MOST_TITLE_ROWS):
                if {"prompt", "expect"} <= set(_columns(row)):
                    return separator, line, row
    raise InputError("suite.no-header", path=path)


def _tools(cell: str) -> list[str]:
    return [name.strip() for name in cell.split("+")]


def _case(cells: Json, place: Phrase) -> Json:
    if "expect" not in cells:
        raise InputError("suite.no-expect", place=place, no_call=NO_CALL)
    wanted, never = re.subn(r"(?i)^never\s+", "", cells["expect"])
    options = re.split(r"(?i)\s+or\s+", wanted)
    if never or len(options) > 1:
        del cells["expect"]
        return cells | ({"never": options} if never else {"either": [_tools(option) for option in options]})
    tools = _tools(wanted)
    try:
        given = loads(cells.pop("arguments", "[]"))
    except ValueError as error:
        raise InputError("suite.arguments-not-json", place=place, why=error) from None
    arguments: list[object] = given if isinstance(given, list) else [given]
    if len(tools) == 1 and len(arguments) == 1:
        return cells | {"arguments": arguments[0]}
    if arguments and len(arguments) != len(tools):
        raise InputError("suite.arguments-per-call", place=place)
    calls = zip(tools, arguments or [{}] * len(tools), strict=True)
    return cells | {"expect": [{"tool": tool, "arguments": checks} for tool, checks in calls]}
