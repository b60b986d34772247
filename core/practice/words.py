"""Finding words in a prompt, in English and Chinese."""

import re
from pathlib import Path

from ...base.files import read_toml
from ...tools.builtin.weather.report import HAN

_WORDS = read_toml(Path(__file__).with_suffix(".toml"))
COMMON = frozenset(_WORDS["common"].split())
COMMON_ZH = re.compile("|".join(sorted(_WORDS["common_zh"].split(), key=len, reverse=True)))
REGIONS = frozenset(region.strip() for region in _WORDS["regions"].split(","))
VAGUE = frozenset(_WORDS["vague"].split())
IDEAS: list[list[str]] = [line.split(", ") for line in _WORDS["synonyms"]]


def has(pattern: str, text: str) -> bool:
    """With ASCII word boundaries, so that an English word ends where Chinese begins."""
    return re.search(pattern, text, re.I | re.A) is not None


def is_chinese(text: str) -> bool:
    """An English question may name a city in Chinese, and a Chinese one may hold code."""
    english = sum(len(word) > 1 and word in COMMON for word in re.findall(r"\w+", text.lower(), re.A))
    return len(HAN.findall(text)) > 2 * english


def name_words(name: str) -> list[str]:
    """The telling words of an identifier: getOrderId gives order and id."""
    words = re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower())
    return [word for word in words if word not in VAGUE] or words


def spellings(word: str, synonyms: bool = True) -> str:
    """A pattern for a word and for those that mean the same."""
    forms = {word, word.removesuffix("s") if len(word) > 3 else word}
    if synonyms:
        forms |= {other for idea in IDEAS if forms & set(idea) for other in idea}
    patterns = (
        rf"(?<![a-z]){re.escape(form)}{'(?:s|es|d|ed|ing|ly)?' * (len(form) > 2)}(?![a-z])"
        if form.isascii()
        else re.escape(form)
        for form in sorted(forms, key=lambda form: (-len(form), form))
    )
    return f"(?:{'|'.join(patterns)})"


def mentions(text: str, word: str) -> int:
    """How strongly the text speaks of a word. The word itself counts double; "not a refund" does not count."""
    text = re.sub(
        rf"(?:\b(?:not|no|don't (?:want|need))\s+(?:an? |the )?|不是|不要|不用|不需要|不){spellings(word)}",
        " ",
        text.lower(),
    )
    return len(re.findall(spellings(word), text)) + len(re.findall(spellings(word, synonyms=False), text))
