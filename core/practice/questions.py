"""What a prompt asks for, read in the light of the prompts before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .places import find_places
from .sums import PREVIOUS, asked_outright, find_sums
from .words import has

WEATHER = (
    r"\b(?:weather|forecasts?|temperatures?|temps?|umbrella|raincoat|(?:rain|snow)(?:ing|y)?|sunny|cloudy|foggy|windy"
    r"|humid(?:ity)?|(?:warm|cold|cool)(?:er|est)?|hot(?:ter|test)?|chilly|freezing"
    r"|(?:need|wear|bring|pack|take) a (?:coat|jacket)|how many degrees)\b|_weather"
    r"|天气|气温|温度|温差|湿度|[下有降][雨雪]|伞|暖|[冷热](?:[不吗还多呢]|\W|$)|[更最多][冷热]|凉快|[几少]度|风大|刮风|穿什么|外套"
)
_PLAINLY_WEATHER = r"weather|forecast|temperature|umbrella|\b(?:it|to) (?:rain|snow)|天气|气温|温度|伞|下雨"
_FOLLOW_UP = r"^\W*(?:(?:what|how) about|and|also|now|same for|in|convert)\b|^那|呢\W*$|^(?:再|换成|换算)"
_SPOIL = re.compile(
    r"(?:,? ?\b(?:but|and) )?(?:\b(?:with|using|use|write|send|give it|pass) )?(?:some )?"
    r"\b(?:bad|broken|wrong|invalid|malformed|incorrect) (?:json(?: arguments)?|arguments?|args|param(?:eter)?s?)\b"
    r"(?: first)?(?: to\b)?"
    r"|(?:故意|先)*(?:使?用|写|传入?|带)?(?:(?:错误|错|坏|损坏|无效|非法|不合法)的?\s*(?:参数|json)|把?参数写错)",
    re.I | re.A,
)
_UNITS = {
    "fahrenheit": r"fahrenheit|°f|℉|\b(?:in|to) f\b|华氏",
    "kelvin": "kelvin|开尔文",
    "celsius": "celsius|°c|℃|摄氏",
}
_COMPARISONS = {
    "difference": r"difference|how (?:much|many degrees) \w+er\b|温差|[差高低冷热暖和](?:了)?(?:多少|几度)",
    "average": r"average|\bmean temp|平均",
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
    cities: list[str] = field(default_factory=list)
    tomorrow: bool = False
    rain: bool = False
    unit: str = ""
    convert: bool = False
    """Whether the calculator is to change the unit, rather than the weather tool."""
    comparison: str = ""
    formula: str = ""
    """A sum to do on each temperature."""
    sums: list[str] = field(default_factory=list)


def read_question(prompts: Sequence[str]) -> Question:
    question = Question()
    for prompt in prompts:
        question = _read(prompt, question)
    return question


def _read(prompt: str, before: Question) -> Question:
    spoil = _SPOIL.search(prompt)
    text = _SPOIL.sub(" ", prompt).strip(" ,，:：") if spoil else prompt
    how = "" if not spoil else "json" if has("json|broken|malformed|坏", spoil[0]) else "schema"
    if how and not has(
        r"\d|\w\w|[\u3400-\u9fff]", re.sub(r"(?i)again|try|now|please|that|do|it|再来|再试|一次|请", "", text)
    ):
        return replace(before, spoil=how)
    question = Question(text, how, sums=find_sums(text))
    standalone = [expression for expression in question.sums if PREVIOUS not in expression]
    asks_where = before.weather and not before.cities and len(text.split()) <= 3 and not has(_SMALL_TALK, text)
    follows = before.weather and not question.sums and (has(_FOLLOW_UP, text) or asks_where)
    about_weather = has(WEATHER, text)
    cities = find_places(text, guess=follows or has(_PLAINLY_WEATHER, text))
    unit = _last_mentioned(_UNITS, text)
    if not (follows and (cities or unit or has("tomorrow|today|[今明]天", text))) and not (
        about_weather and (cities or (not standalone and (before.weather or has(_PLAINLY_WEATHER, text))))
    ):
        outright = asked_outright(text)
        return replace(question, sums=question.sums or ([outright] if outright else []))
    comparison = next((kind for kind, pattern in _COMPARISONS.items() if has(pattern, text)), "")
    if before.weather and len(cities) == 1 and has(r"\b(?:there|it) \w+er than|^比|那[里边儿]比", text):
        cities = [*before.cities[:1], *cities]
    kept = before if follows and not about_weather else Question()
    return replace(
        question,
        weather=True,
        cities=cities or before.cities,
        tomorrow=has("tomorrow|明[天日早晚]", text) or (kept.tomorrow and not has(r"today|\bnow|今天|现在", text)),
        rain=has(r"umbrella|\brain|伞|雨", text) or kept.rain,
        unit=unit or kept.unit,
        convert=has("convert|calculat|计算|换算|[换转][成为]|转换", text) or kept.convert,
        comparison=comparison or ("" if cities else kept.comparison),
        formula="" if standalone else _formula(text),
        sums=question.sums if standalone else [],
    )


_SMALL_TALK = r"^\W*(?:hi|hello|hey|thanks?|help|no|never)\b|你好|谢谢|算了"


def _last_mentioned(patterns: dict[str, str], text: str) -> str:
    """In "from Celsius to Fahrenheit" the last unit is the one wanted."""
    found = [(m.start(), key) for key, pattern in patterns.items() for m in re.finditer(pattern, text, re.I | re.A)]
    return max(found)[1] if found else ""


def _formula(text: str) -> str:
    """The "times 2" of "the temperature in Oslo times 2"."""
    if has(r"\b(?:double|twice)\b|[两2]倍|翻倍", text):
        return f"{PREVIOUS} * 2"
    tail = re.search(
        r"\b(?:times|plus|minus|multipl|divide|add|subtract).*|[乘除加减][以上去]?\s*[\d一二两三四五六七八九十].*", text
    )
    return next((found for found in find_sums(tail[0]) if PREVIOUS in found), "") if tail else ""
