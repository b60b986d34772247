"""Finding the places in a sentence: the cities that have samples, and others where only a place could stand."""

import re
from dataclasses import dataclass
from functools import cache

from ...tools.builtin.weather.samples import cities, find_city
from .words import COMMON, NOT_PLACES, OTHER_DAYS, REGIONS, WEATHER_WORDS, has

MARK = "\ue000"
"""Stands where a place was."""

_LATIN = "A-Za-zÀ-ɏ"
_WORD = re.compile(rf"(?:St|Ft|Mt)\.|(?:[A-Z]\.){{2,}}|[{_LATIN}_]+(?:(?:-|'(?!s\b))[{_LATIN}]+)*")
_LEAD = rf"(?:\b(?:in|for|at|of|from|to|between|than|about|visiting|compare)|{MARK} ?(?:,|,? ?(?:and|or|vs\.?|&))) ?$"
_LONGEST_NAME = 4
# How the names of Chinese towns, and foreign names in Chinese, mostly end.
_NAME_ZH = r"[\u3400-\u9fff]{1,5}[市县州镇阳山江海城岛川安宁德庄林昌沙湖溪泉斯堡尔顿亚纳特克兰理同坊通兴庆港]"
_NEVER_IN_NAMES = "[什为怎不没别很真好这哪我你他她的了是有说写讲问个些各全每某沿]"


@dataclass(frozen=True)
class Places:
    names: list[str]
    rest: str
    """The sentence, with MARK for each place."""
    all_known: bool


def find_places(text: str) -> list[str]:
    return take_places(text).names


def take_places(text: str) -> Places:
    text = text.replace("’", "'").replace(MARK, " ")
    spans = _known_in_chinese(text)
    spans += _other_in_chinese(_blanked(text, spans))
    spans += _in_latin(_blanked(text, spans))
    names = [text[start:end] for start, end in sorted(spans)]
    distinct = {id(city) if (city := find_city(name)) else name.casefold(): name for name in names}
    known = all(find_city(name.partition(",")[0]) for name in names)
    rest = re.sub(f"{MARK}+", MARK, _blanked(text, spans))
    return Places(list(distinct.values()), _without_areas(rest, names), known)


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in spans:
        text = text[:start] + MARK * (end - start) + text[end:]
    return text


def _without_areas(rest: str, names: list[str]) -> str:
    """The 四川 of 四川成都, and the France of Paris France, say nothing more."""
    for city in filter(None, map(find_city, names)):
        areas = "|".join(map(re.escape, city.region.spellings + city.country.spellings))
        rest = re.sub(rf"(?:{areas})省?的?{MARK}|{MARK} (?:{areas})\b", MARK, rest)
    return rest


@cache
def _areas() -> frozenset[str]:
    named = (spelling for city in cities() for spelling in city.region.spellings + city.country.spellings)
    return REGIONS | {spelling.lower() for spelling in named if not (spelling.isascii() and len(spelling) < 4)}


@cache
def _chinese_names() -> re.Pattern[str]:
    names = (name.removesuffix("市") for city in cities() for name in city.name.chinese.split("/"))
    return re.compile(f"(?:{'|'.join(sorted(names, key=len, reverse=True))})市?")


def _known_in_chinese(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _chinese_names().finditer(text)]


def _other_in_chinese(text: str) -> list[tuple[int, int]]:
    """What the known words leave over, if it looks like a name and does not touch another."""
    left = WEATHER_WORDS.pattern.sub(lambda word: " " * len(word[0]), re.sub("几点", "  ", text))
    found = re.finditer(rf"(?<![\u3400-\u9fff{MARK}]){_NAME_ZH}(?![\u3400-\u9fff{MARK}])", left)
    return [name.span() for name in found if name[0] not in _areas() and not has(_NEVER_IN_NAMES, name[0])]


def _in_latin(text: str) -> list[tuple[int, int]]:
    words = list(_WORD.finditer(text))
    spans: list[tuple[int, int]] = []
    for at, word in enumerate(words):
        start = word.start()
        if text[start] == MARK:
            continue
        run = [word]
        for following in words[at + 1 : at + _LONGEST_NAME]:
            if text[run[-1].end() : following.start()] != " ":
                break
            run.append(following)
        known = (last.end() for last in reversed(run) if find_city(text[start : last.end()]))
        if end := next(known, 0) or _end_of_other(text, run):
            end = _end_of_area(text, end)
            spans.append((start, end))
            text = _blanked(text, spans[-1:])
    return spans


def _end_of_other(text: str, run: list[re.Match[str]]) -> int:
    """Where a name that has no sample ends, or 0 if none starts here."""
    first, before = run[0][0], text[max(0, run[0].start() - 30) : run[0].start()]
    if WEATHER_WORDS.cover(first) or has(OTHER_DAYS, first) or first.lower() in NOT_PLACES:
        return 0
    end = run[0].end()
    if first.islower():
        plain = has(r"\bweather (?:like )?in $", before) and first not in COMMON
        return end if plain and first not in _areas() else 0
    for word in run[1:]:
        if not word[0][0].isupper() or (word[0] != "City" and WEATHER_WORDS.cover(word[0])):
            break
        end = word.end()
    name = text[run[0].start() : end]
    beside_weather = has(r"^(?:'s)? weather|^的?天气", text[end : end + 12]) and name.lower() not in COMMON
    placed = has(_LEAD, before) or (beside_weather and not has(r"\bthe $", before))
    return end if placed and not name.isupper() and name.lower() not in _areas() else 0


def _end_of_area(text: str, end: int) -> int:
    """Paris, Texas is one place, and Paris, Singapore two."""
    for pattern in (rf", ?([{_LATIN}]+ [{_LATIN}]+)", rf", ?([{_LATIN}]+|(?:[A-Z]\.){{2}}(?!\w))"):
        area = re.compile(pattern).match(text, end)
        if area and not find_city(area[1]) and (area[1].lower() in _areas() or re.fullmatch("[A-Z]{2}", area[1])):
            return area.end()
    return end
