"""The environment, and under it `.env` in this folder. That file may be someone else's, so it is never exported."""

import io
import os
import re
from pathlib import Path

from ...base.errors import InputError
from ...base.files import read_text

REFERENCE = re.compile(r"\$\{(\w+)\}")


class Variables:
    def __init__(self) -> None:
        self._file = read_dotenv(Path(".env"))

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
    if not path.is_file():
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for binding in parse_stream(io.StringIO(read_text(path), newline=None)):
        if (binding.error or binding.value is None) and (
            ours := re.match(
                r"\s*(?:\w+\s+|\$env:)?(LLM_[A-Z_]+|[A-Z]+_API_KEY|(?:OPENAI|ANTHROPIC)_(?:BASE_URL|API_BASE))\b",
                binding.original.string,
            )
        ):
            raise InputError("config.unreadable-line", path=path, variable=ours[1])
        if binding.key and binding.value:
            values[binding.key.upper()] = binding.value.strip()
    return values
