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
LONGEST = 600
"""Anything longer is no message of theirs, and would be slow to match."""
LONGEST_FOR_A_MODEL = 4000
"""Ours may list fifty tools."""


def glossed(text: str, lang: str | None = None, section: str = "cause") -> str:
    lang = lang or language()
    if lang != LANGUAGES[0] and len(text) <= (LONGEST_FOR_A_MODEL if section == "toolerror" else LONGEST):
        for name, pattern in _patterns(section).items():
            if found := pattern.fullmatch(text):
                return Phrase(f"{section}.{name}", found.groupdict()).text(lang)
    return text


@cache
def _patterns(section: str) -> dict[str, re.Pattern[str]]:
    return {name: _pattern(entry[LANGUAGES[0]]) for name, entry in sections()[section]().items()}


def _pattern(template: str) -> re.Pattern[str]:
    pattern = ""
    for text, hole, *_ in Formatter().parse(template):
        pattern += re.escape(text).replace("…", ".*")
        if hole:
            pattern += f"(?P<{hole}>[0-9]+)" if hole in NUMBERS else f"(?P<{hole}>.+?)"
    return re.compile(pattern)
