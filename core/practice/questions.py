"""What a prompt asks for, read in the light of the prompts before it.

A prompt is understood only if every word of it is accounted for. One word left over may change the meaning of all
the others: "yesterday", "not", "poem".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .places import MARK, Places, take_places
from .sums import PREVIOUS, asked_outright, find_sums
from .words import COMMON, OTHER_DAYS, WEATHER_WORDS, has, respelled

WEATHER = (
    r"\b(?:weather|forecasts?|temperatures?|temps?|umbrella|raincoat|(?:rain|snow)(?:ing|y)?|sunny|cloudy|foggy|wind"
    r"|windy|windier|humid(?:ity)?|(?:warm|cold)(?:er|est)?|coole(?:r|st)|hot(?:ter|test)?|chilly|freezing|outside"
    r"|coat|jacket|how many degrees)\b|_weather"
    r"|天气|气温|温度|温差|湿度|[雨雪伞暖冷热风晴穿]|凉快|[几少](?:[摄华]氏)?度|外套"
)
_ONLY_WEATHER = r"weather|forecast|umbrella|\b(?:rain|snow|in\b|between)|天气|气温|伞|下[雨雪]"
"""Many things are hot or have a temperature, so it takes one of these to make a place of an unknown name."""
_ASKS = (
    r"[?？]|\b(?:what|whats|how|hows|which|check|tell|show|give|get|look|find|compare|use|convert|fetch|know|please)\b"
    r"|(?:^|[,.!] )(?:is|are|will|do|should)\b"
    r"|[吗呢么嘛咋几哪查看算换]|如何|怎样|多[少冷热大高]|告诉|知道|对比|比较|是否|还是"
    r"|(.)[不没]\1"
)
_STATES = r"\b(?:is|are|am|will|like|need)\b|'[sm]\b(?! weather)|[冷热暖雨雪风晴伞穿了好]"
_FOLLOW_UP = (
    r"^\W*(?:ok\W+|thanks\W+)?(?:(?:what|how) about|and|also|now|same for|in|convert)\b|^那|呢\W*$|^(?:再|换|用)"
)
_TODAY, _TOMORROW = r"today|tonight|\bnow\b|今[天日晚早]|现在", "tomorrow|明[天日早晚]"
_CLAUSE_END = r"([;；?？。，!！]|[,.](?!\d)|\b(?:and|also)\b|顺便|另外)"
_SPOIL = re.compile(
    r"(?:,? ?\b(?:but|and) )?(?:\bcall it )?(?:\b(?:with|using|use|write|send|give it|pass) )?(?:some )?"
    r"\b(?:bad|broken|wrong|invalid|malformed|incorrect) (?:json(?: arguments)?|arguments?|args|param(?:eter)?s?)\b"
    r"(?: first)?(?: to\b)?"
    r"|(?:故意|先)*(?:使?用|写|传入?|带)?"
    r"(?:(?:错误|错|坏|损坏|无效|非法|不合法)的?\s*(?:参数|json(?:\s*参数)?)|把?参数写错)",
    re.I | re.A,
)
_UNITS = {
    "fahrenheit": r"fahrenheit|°f|℉|\b(?:in|to) f\b|华氏",
    "kelvin": "kelvin|开尔文",
    "celsius": "celsius|°c|℃|摄氏",
}
_ANY_UNIT = "|".join(_UNITS.values())
_COMPARISONS = {
    "difference": r"difference|how (?:much|many degrees) \w+er\b|温差|[差高低冷热暖和](?:了)?(?:多少|几度)",
    "average": r"average|平均",
    "colder": r"(?:cold|cool|low)e(?:r|st)|[更最比哪谁].*(?:冷|凉|低)",
    "warmer": r"(?:warm|hott|high)e(?:r|st)|compare|[更最比哪谁].*(?:暖|热|高)|比较|对比",
}


@dataclass(frozen=True)
class Question:
    text: str = ""
    """The prompt, less any request for bad arguments."""
    spoil: str = ""
    """How the first call is to be wrong: "json" or "schema"."""
    weather: bool = False
    other_day: bool = False
    """Whether it is about the weather on a day that the tool does not give."""
    cities: list[str] = field(default_factory=list)
    today: bool = False
    tomorrow: bool = False
    rain: bool = False
    unit: str = ""
    convert: bool = False
    """Whether the calculator is to change the unit, rather than the weather tool."""
    comparison: str = ""
    formula: str = ""
    """A sum to do on each temperature."""
    sums: list[str] = field(default_factory=list)

    @property
    def understood(self) -> bool:
        return self.weather or bool(self.sums)


def read_question(prompts: Sequence[str]) -> Question:
    question = Question()
    for prompt in prompts:
        question = _read(prompt, question)
    return question


def clauses(text: str) -> list[str]:
    """The clauses and what parts them, which together are the text."""
    return re.split(_CLAUSE_END, text, flags=re.I | re.A)


def _read(prompt: str, before: Question) -> Question:
    spoil = _SPOIL.search(prompt)
    text = _SPOIL.sub(" ", prompt).strip(" ,，:：") if spoil else prompt
    how = "" if not spoil else "json" if has("json|broken|malformed|坏", spoil[0]) else "schema"
    if how and not has(
        r"\d|\w\w|[\u3400-\u9fff]", re.sub(r"(?i)again|try|now|please|that|do|it|再来|再试|一次|请", "", text)
    ):
        return replace(before, spoil=how)
    question, usual = Question(text, how), respelled(text)
    sums = find_sums(usual)
    if sums and (before.sums or not has(rf"\b{PREVIOUS}\b", sums[0])):
        return replace(question, sums=sums)
    if sums and before.weather and len(sums) == 1 and not (before.convert or before.formula or before.comparison):
        return replace(before, text=text, spoil=how, formula=sums[0], sums=[])
    if weather := _read_weather(question, before):
        return weather
    if outright := asked_outright(text):
        return replace(question, sums=[outright])
    return replace(question, other_day=_asks_about_another_day(usual, before))


def _asks_about_another_day(text: str, before: Question) -> bool:
    """A remark, such as "I love the rain in London in spring", asks about no day."""
    is_remark = has(r"\b(?:i|we)\b|我", text) and not has(_ASKS, text)
    about_weather = before.weather or (has(WEATHER, text) and bool(take_places(text).names))
    return has(OTHER_DAYS, text) and about_weather and not is_remark


def _read_weather(question: Question, before: Question) -> Question | None:
    text, sums = _take_sums(respelled(question.text))
    text, formula = _take_formula(text)
    asks_where = before.weather and not before.cities
    places = take_places(f"in {text}" if asks_where and text.lower().strip(".!") not in COMMON else text)
    rest, cities = places.rest, places.names
    about_weather, unit = has(WEATHER, rest), _last_mentioned(_UNITS, rest)
    today, tomorrow = has(_TODAY, rest), has(_TOMORROW, rest)
    bare = not has(r"[a-z\u3400-\u9fff]", re.sub(rf"(?i){_TODAY}|{_TOMORROW}|{_ANY_UNIT}|度", "", rest))
    follows = before.weather and (asks_where or bare or has(_FOLLOW_UP, text))
    if has(OTHER_DAYS, rest) or not WEATHER_WORDS.cover(rest.replace(MARK, " ")):
        return None
    if not (follows and (cities or unit or today or tomorrow)) and not _asks_about_weather(places, before):
        return None
    if not places.all_known and not has(_ONLY_WEATHER, rest):
        return None
    comparison = next((kind for kind, pattern in _COMPARISONS.items() if has(pattern, rest)), "")
    needs_two = has(r"\b(?:than|which|compared?)\b|[比哪谁]", rest)
    if before.weather and len(cities) == 1 and needs_two:
        cities = [*before.cities[:1], *cities]
    kept = before if follows and not about_weather else Question()
    cities = cities or before.cities
    if len(cities) == 1 and comparison == "average" and not (today or tomorrow):
        return None  # the climate
    if (len(set(cities)) == 1 and needs_two) or (today and tomorrow and (comparison or formula)):
        return None  # only cities are compared, and on one day
    if len(cities) > 1 and has(rf"(?:{_ANY_UNIT}).*{MARK}.*(?:{_ANY_UNIT})", rest):
        return None  # a unit for each city
    return replace(
        question,
        weather=True,
        cities=cities,
        today=has("today|今[天日]", rest),
        tomorrow=tomorrow or (before.tomorrow and not today and (follows or not places.names)),
        rain=has(r"umbrella|\brain|伞|雨", rest) or kept.rain,
        unit=unit or kept.unit,
        convert=has("convert|calculat|计算|换算|[换转][成为]|转换", rest) or kept.convert,
        comparison=comparison or ("" if places.names else kept.comparison),
        formula=formula,
        sums=sums,
    )


def _asks_about_weather(places: Places, before: Question) -> bool:
    """Known words can still make a remark, as "It is cold in Oslo" does, or ask what a word means."""
    rest = places.rest
    if not has(WEATHER, rest) or (has(_STATES, rest) and not has(_ASKS, rest)):
        return False
    if has(r"coat|jacket|umbrella", rest) and not has(r"\b(?:need|bring|take|pack|wear|carry)\b", rest):
        return False
    if places.names:
        return True
    if has(r"\bwhat(?:'s| is| are) (?:an? )?\w+\W*$", rest):
        return False
    return before.weather or has(r"weather|forecast|temperature|umbrella|\bit\b|天|气温|温度|伞|下雨", rest)


def _take_sums(text: str) -> tuple[str, list[str]]:
    """The text without the clauses that are sums of their own, and those sums."""
    rest, sums = "", []
    for clause in clauses(text):
        found = find_sums(clause) if has(r"[\d一二两三四五六七八九十]", clause) else []
        if found and not any(PREVIOUS in expression for expression in found):
            sums += found
        else:
            rest += clause
    return rest, sums


def _take_formula(text: str) -> tuple[str, str]:
    """The text without the "times 2" of "the temperature in Oslo times 2", and that sum."""
    if doubled := re.search(r"(?i)\b(?:double|twice)(?= (?:the|it|that)\b)|的[两2]倍|翻倍", text):
        return text.replace(doubled[0], " "), f"{PREVIOUS} * 2"
    tail = re.search(
        r"(?i)\b(?:times|plus|minus|multipl|divide|add|subtract).*|[乘除加减][以上去]?\s*[\d一二两三四五六七八九十].*",
        text,
    )
    if tail and len(found := find_sums(tail[0])) == 1 and PREVIOUS in found[0]:
        return text[: tail.start()] + "?", found[0]
    return text, ""


def _last_mentioned(patterns: dict[str, str], text: str) -> str:
    """In "from Celsius to Fahrenheit" the last unit is the one wanted."""
    found = [(m.start(), key) for key, pattern in patterns.items() for m in re.finditer(pattern, text, re.I | re.A)]
    return max(found)[1] if found else ""
