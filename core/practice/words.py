"""Finding words in a prompt, in English and Chinese."""

import re
from pathlib import Path

from ...base.files import read_toml
from ...tools.builtin.weather.report import HAN

_WORDS = read_toml(Path(__file__).with_suffix(".toml"))
COMMON = frozenset(_WORDS["common"].split())
NOT_PLACES = frozenset(_WORDS["not_places"].split())
REGIONS = frozenset(region.strip() for region in _WORDS["regions"].split(","))
VAGUE = frozenset(_WORDS["vague"].split())
IDEAS: list[list[str]] = [line.split(", ") for line in _WORDS["synonyms"]]
OTHER_DAYS = (
    r"\b(?:yesterday|day after|(?:mon|tues|wednes|thurs|fri|satur|sun)day|week(?:end)?s?|months?|years?|ago|last"
    r"|(?:\d+|two|three|four|five|six|seven|ten|few|next|coming) days"
    r"|january|february|march|april|may(?! i)|june|july|august|september|october|november|december"
    r"|spring|summer|autumn|fall|winter|christmas|easter|halloween|thanksgiving)\b"
    r"|昨|[前后几两三五七\d]天|周[一二三四五六日天末]|[上下这本一]个?[周月]|星期|礼拜|[\d一二三四五六七八九十][月号]|[去明今]年"
    r"|[春夏秋冬][天季]|未来|最近|春节|国庆|元旦|过年"
)

_USUAL = {other: usual for usual, others in _WORDS["spellings"].items() for other in others.split()}
_SIMPLIFIED = str.maketrans(_WORDS["traditional"], _WORDS["simplified"])


class Vocabulary:
    """The words and phrases that may stand around what a prompt asks for."""

    def __init__(self, *lists: str) -> None:
        words = sorted({word.strip() for name in lists for word in _WORDS[name].split(",")}, key=len, reverse=True)
        english = "|".join(re.escape(word) for word in words if not HAN.search(word))
        chinese = "|".join(word for word in words if HAN.search(word))
        self.pattern = re.compile(rf"(?<![a-z_])(?:{english})(?:'s)?(?![a-z_])|{chinese}", re.I)

    def cover(self, text: str) -> bool:
        """Whether nothing but punctuation is left without them. Quoted words are talked about, not asked."""
        left = self.pattern.sub(" ", " ".join(text.replace("’", "'").split()))
        return not re.search(r"[\w\"“”「」%<>√]", left)


SUM_WORDS = Vocabulary("polite", "around_sums")
WEATHER_WORDS = Vocabulary("polite", "around_weather")


def has(pattern: str, text: str) -> bool:
    """With ASCII word boundaries, so that an English word ends where Chinese begins."""
    return re.search(pattern, text, re.I | re.A) is not None


def respelled(text: str) -> str:
    """With the usual spelling of each word, so that the rules need know only that one."""
    words = "|".join(other if HAN.search(other) else rf"\b{other}\b" for other in _USUAL)
    return re.sub(words, lambda found: _USUAL[found[0].lower()], text.translate(_SIMPLIFIED), flags=re.I | re.A)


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
        rf"(?:\b(?:not?(?: need| want| asking| looking)?(?: for| to)?|don'?t (?:want|need)(?: to)?|instead of)\s+"
        rf"(?:an? |the |my |any )?|(?:不是|不要|不用|不需要|不想|无需|不必|别|不)[要开]?){spellings(word)}",
        " ",
        text.lower(),
    )
    return len(re.findall(spellings(word), text)) + len(re.findall(spellings(word, synonyms=False), text))
