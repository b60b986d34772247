"""The environment, and under it `.env` in this folder. That file may be someone else's, so it is never exported."""

import io
import os
import re
from pathlib import Path

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.files import read_text

REFERENCE = re.compile(r"\$\{(\w+)\}")
UNREADABLE = "\0"
"""The value of a line that cannot be read. Its vendor is chosen as usual, and fails when it is used."""
_OURS = re.compile(r"\s*(?:\w+\s+|\$env:)?(LLM_[A-Z_]+|[A-Z]+_API_KEY|(?:OPENAI|ANTHROPIC)_(?:BASE_URL|API_BASE))\b")


class Variables:
    def __init__(self) -> None:
        values, self._faults = _parse(Path(".env"))
        self._file = dict.fromkeys(self._faults, UNREADABLE) | values

    def fault(self, name: str) -> Phrase | None:
        """Why the variable's value is not known."""
        return self._faults.get(name) if self.get(name) == UNREADABLE else None

    def get(self, name: str) -> str:
        return self.in_environment(name) or self.in_file(name)

    def in_environment(self, name: str) -> str:
        return os.environ.get(name, "").strip()

    def in_file(self, name: str) -> str:
        """`${OTHER}` is followed only within the file. One that leads out of it is left as it is written."""
        value = self._file.get(name, "")
        reference = REFERENCE.fullmatch(value)
        return self._file.get(reference[1].upper(), value) if reference else value


def read_dotenv(path: Path) -> dict[str, str]:
    """As much of it as can be read."""
    return _parse(path)[0]


def _parse(path: Path) -> tuple[dict[str, str], dict[str, Phrase]]:
    """The values, and what is wrong with each of our variables that has none."""
    if not path.is_file():
        return {}, {}
    from dotenv.parser import parse_stream

    try:
        text = read_text(path)
    except InputError as error:  # it may name a vendor that outranks all others, so none of those is assumed
        return {}, {"LLM_BASE_URL": phrase("config.unreadable-file", error=error)}
    values, faults = {}, {}
    for binding in parse_stream(io.StringIO(text, newline=None)):
        if (binding.error or binding.value is None) and (ours := _OURS.match(binding.original.string)):
            faults[ours[1]] = phrase("config.unreadable-line", path=path, variable=ours[1])
        if binding.key and binding.value:
            values[binding.key.upper()] = binding.value.strip()
    return values, faults
