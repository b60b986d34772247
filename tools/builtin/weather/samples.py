"""Weather with no network: made-up samples for large cities, each result marked as a sample."""

import asyncio
import json
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ....base.errors import ToolError
from ....base.files import read_toml
from ....base.jsontext import Json
from .report import HAN, Query, bare_name, lies_in, report

DELAY_SECONDS = 0.3  # long enough for the timeline to show calls overlapping
SOURCE = ("Made-up offline sample, not real weather", "虚构的离线示例数据，不是真实天气")
EXAMPLES = ("Beijing", "Tokyo", "Oslo", "Nairobi", "New York", "Lima", "Sydney")


@dataclass(frozen=True)
class Name:
    """Each language's spellings, parted by slashes, with the usual one first."""

    english: str
    chinese: str

    def usual(self, chinese: bool = False) -> str:
        return (self.chinese if chinese else self.english).partition("/")[0]

    @property
    def spellings(self) -> list[str]:
        return [spelling for spelling in f"{self.english}/{self.chinese}".split("/") if spelling]


@dataclass(frozen=True)
class City:
    name: Name
    region: Name
    country: Name
    code: str
    zone: str
    figures: list[str]
    """Now, today and tomorrow, as `samples.toml` writes them."""

    def weather(self) -> list[list[float]]:
        return [[json.loads(number) for number in group.split()] for group in self.figures]

    def place(self, chinese: bool) -> Json:
        return {
            "name": self.name.usual(chinese),
            "admin1": self.region.usual(chinese) or None,
            "country": self.country.usual(chinese),
            "country_code": self.code,
        }

    def lies_in(self, area: str) -> bool:
        names = self.region.spellings + self.country.spellings
        return bare_name(area) in map(bare_name, names) or lies_in(self.place(False), area)


@cache
def _samples() -> Json:
    return read_toml(Path(__file__).with_suffix(".toml"))


@cache
def cities() -> list[City]:
    def rows(table: str) -> list[list[str]]:
        return [line.split("|") for line in _samples()[table].splitlines()]

    countries = {code: Name(english, chinese) for code, english, chinese in rows("countries")}
    return [
        City(Name(english, chinese), Name(region, region_zh), countries[code], code, zone, figures)
        for english, chinese, region, region_zh, code, zone, *figures in rows("cities")
    ]


@cache
def _by_name() -> dict[str, City]:
    return {bare_name(spelling): city for city in cities() for spelling in city.name.spellings}


def find_city(name: str) -> City | None:
    return _by_name().get(bare_name(name))


def _no_sample(query: Query, chinese: bool) -> ToolError:
    near = get_close_matches(bare_name(query.name), _by_name(), n=2, cutoff=0.75)
    offered = [_by_name()[bare_name(name)] for name in (*near, *EXAMPLES)]
    names = ", ".join(dict.fromkeys(city.name.usual(chinese) for city in offered))
    asked = ", ".join((query.name, *query.within))
    return ToolError(f"There is no offline sample for {asked}. There are {len(cities())} cities, such as {names}.")


async def get_weather(query: Query) -> Json:
    await asyncio.sleep(DELAY_SECONDS)
    samples, asked_in_chinese = _samples(), bool(HAN.search(query.name))
    city = find_city(query.name)
    if city is None or not all(map(city.lies_in, query.within)):
        raise _no_sample(query, asked_in_chinese)

    def degrees(celsius: float) -> float:
        return celsius if query.unit == "celsius" else round(celsius * 1.8 + 32, 1)

    (code, temperature, feels_like, humidity, wind), *days = city.weather()
    codes, lows, highs, rain_chances = map(list, zip(*days, strict=True))
    current = {
        "time": samples["time"],
        "weather_code": code,
        "temperature_2m": degrees(temperature),
        "apparent_temperature": degrees(feels_like),
        "relative_humidity_2m": humidity,
        "wind_speed_10m": wind,
    }
    daily = {
        "time": samples["dates"],
        "weather_code": codes,
        "temperature_2m_min": list(map(degrees, lows)),
        "temperature_2m_max": list(map(degrees, highs)),
        "precipitation_probability_max": rain_chances,
    }
    result = report(query, city.place(asked_in_chinese), {"current": current, "daily": daily})
    return result | {"sample": True, "source": SOURCE[query.chinese]}
