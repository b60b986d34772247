"""What live and sample weather share: reading the question, matching place names, and the shape of the result."""

import re
import unicodedata
from dataclasses import dataclass

from ....base.errors import ToolError
from ....base.jsontext import Json, as_dict, as_str

HAN = re.compile("[\u3400-\u9fff]")
CONDITIONS = {
    0: ("clear", "晴"),
    1: ("mostly clear", "大致晴"),
    2: ("partly cloudy", "多云"),
    3: ("overcast", "阴"),
    45: ("fog", "雾"),
    48: ("rime fog", "冻雾"),
    51: ("light drizzle", "小毛毛雨"),
    53: ("moderate drizzle", "中等毛毛雨"),
    55: ("dense drizzle", "浓毛毛雨"),
    56: ("light freezing drizzle", "轻冻毛毛雨"),
    57: ("dense freezing drizzle", "浓冻毛毛雨"),
    61: ("light rain", "小雨"),
    63: ("moderate rain", "中雨"),
    65: ("heavy rain", "大雨"),
    66: ("light freezing rain", "小冻雨"),
    67: ("heavy freezing rain", "大冻雨"),
    71: ("light snow", "小雪"),
    73: ("moderate snow", "中雪"),
    75: ("heavy snow", "大雪"),
    77: ("snow grains", "米雪"),
    80: ("light showers", "小阵雨"),
    81: ("moderate showers", "中阵雨"),
    82: ("violent showers", "强阵雨"),
    85: ("light snow showers", "小阵雪"),
    86: ("heavy snow showers", "大阵雪"),
    95: ("thunderstorm", "雷暴"),
    96: ("thunderstorm with light hail", "雷暴伴小冰雹"),
    97: ("heavy thunderstorm", "强雷暴"),
    99: ("thunderstorm with heavy hail", "雷暴伴大冰雹"),
}
# Everyday names of countries, which a place's own record may spell otherwise or in another language.
_COUNTRIES = {
    "CN": ("china", "prc", "中国"),
    "US": ("usa", "america", "unitedstates", "unitedstatesofamerica", "美国"),
    "GB": ("uk", "britain", "greatbritain", "unitedkingdom", "英国"),
    "KR": ("korea", "southkorea", "韩国"),
    "AE": ("uae", "阿联酋"),
    "NL": ("netherlands", "holland", "荷兰"),
}


@dataclass(frozen=True)
class Query:
    name: str
    within: tuple[str, ...]
    """The regions or countries given after commas."""
    unit: str
    chinese: bool


def read_query(arguments: Json, lang: str) -> Query:
    city, unit = as_str(arguments.get("city")), arguments.get("unit") or "celsius"
    name, *within = (" ".join(part.split()) for part in city.replace("，", ",").split(","))
    if not 2 <= len(name) <= len(city) <= 200 or not name.isprintable() or not "".join(within).isprintable():
        raise ToolError("city must be the name of one city, 2 to 200 characters long, such as Oslo or 北京.")
    if unit not in ("celsius", "fahrenheit"):
        raise ToolError("unit must be celsius or fahrenheit.")
    return Query(name, tuple(filter(None, within)), unit, lang == "zh" or bool(HAN.search(name)))


def bare_name(name: object) -> str:
    """A name without case, accents, punctuation, or a closing 市 or 省."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", as_str(name)))).casefold()
    return re.sub("(?<=..)[市省]$", "", letters)


def lies_in(place: Json, area: str) -> bool:
    names = {bare_name(place.get(key)) for key in ("country", "country_code", "admin1", "admin2")} - {""}
    return bare_name(area) in names or bare_name(area) in _COUNTRIES.get(as_str(place.get("country_code")), ())


def describe(place: Json) -> Json:
    return {"name": place.get("name"), "region": place.get("admin1"), "country": place.get("country")}


def report(query: Query, place: Json, forecast: Json) -> Json:
    """The result, from a place and a forecast in Open-Meteo's form. Any value may be null there, and stays null."""

    def condition(code: object) -> str:
        known = CONDITIONS.get(int(code)) if isinstance(code, int | float) else None
        return (known or ("unknown", "未知"))[query.chinese]

    def daily(key: str, day: int) -> object:
        values = as_dict(forecast.get("daily")).get(key)
        return values[day] if isinstance(values, list) and day < len(values) else None

    now, units = as_dict(forecast.get("current")), as_dict(forecast.get("current_units"))
    wind = now.get("wind_speed_10m")
    return {
        "place": describe(place),
        "current": {
            "time": now.get("time"),
            "temperature": now.get("temperature_2m"),
            "feels_like": now.get("apparent_temperature"),
            "condition": condition(now.get("weather_code")),
            "humidity_percent": now.get("relative_humidity_2m"),
            "wind": None if wind is None else f"{wind} {units.get('wind_speed_10m', 'km/h')}",
        },
        "unit": units.get("temperature_2m") or ("°C" if query.unit == "celsius" else "°F"),
        "outlook": [
            {
                "day": label,
                "date": daily("time", day),
                "condition": condition(daily("weather_code", day)),
                "low": daily("temperature_2m_min", day),
                "high": daily("temperature_2m_max", day),
                "rain_chance_percent": daily("precipitation_probability_max", day),
            }
            for day, label in enumerate(("today", "tomorrow"))
        ],
    }
