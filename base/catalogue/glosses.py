"""Words that reach us already in English, such as the system's or a parser's, put into the user's language.

In `cause.toml`, `toolerror.toml` and `refusal.toml`, an entry's English is the very text that arrives, with holes
where it varies. A gloss is only shown, and the English is stored. But `toolerror.toml` is what a Chinese chat sends.
Text that no entry fits stays as it is.
"""

import re
from functools import cache
from string import Formatter

from . import LANGUAGES, Phrase, language, sections

NUMBERS = ("line", "column", "offset", "number")
"""The holes that only digits fill."""
TYPES = ("wanted", "got")
"""The holes of a refusal that name a JSON type, which has an entry of its own."""
LONGEST = 600
"""Anything longer is no message of theirs, and would be slow to match."""
LONGEST_WITH_A_LIST = 4000
"""A tool's error may list fifty tools, and a refusal as many ids."""


def glossed(text: str, lang: str | None = None, section: str = "cause") -> str:
    lang = lang or language()
    if lang != LANGUAGES[0] and len(text) <= (LONGEST if section == "cause" else LONGEST_WITH_A_LIST):
        for name, pattern in _patterns(section).items():
            if found := pattern.fullmatch(text):
                values = found.groupdict()
                if section == "refusal":
                    values |= {hole: glossed(values[hole], lang, section) for hole in TYPES if hole in values}
                return Phrase(f"{section}.{name}", values).text(lang)
    return text


@cache
def _patterns(section: str) -> dict[str, re.Pattern[str]]:
    filling = "(?s:.*?)" if section == "refusal" else ".+?"  # a refusal quotes what was sent, even an empty id
    return {name: _pattern(entry[LANGUAGES[0]], filling) for name, entry in sections()[section]().items()}


def _pattern(template: str, filling: str) -> re.Pattern[str]:
    pattern = ""
    for text, hole, *_ in Formatter().parse(template):
        pattern += re.escape(text).replace("…", ".*")
        if hole:
            pattern += f"(?P<{hole}>[0-9]+)" if hole in NUMBERS else f"(?P<{hole}>{filling})"
    return re.compile(pattern)
