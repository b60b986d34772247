"""Weather with no network: made-up samples for a few cities, each result marked as a sample."""

import asyncio
from functools import cache
from pathlib import Path

from ....base.errors import ToolError
from ....base.files import read_toml
from ....base.jsontext import Json
from .report import HAN, Query, bare_name, lies_in, report

DELAY_SECONDS = 0.3  # long enough for the timeline to show calls overlapping
SOURCE = ("Made-up offline sample, not real weather", "虚构的离线示例数据，不是真实天气")


@cache
def _samples() -> Json:
    return read_toml(Path(__file__).with_suffix(".toml"))


def _place(city: Json, chinese: bool) -> Json:
    name, region, country = city["zh" if chinese else "en"]
    return {"name": name, "admin1": region, "country": country, "country_code": city["code"]}


def _fits(city: Json, query: Query) -> bool:
    names = (city["en"][0], city["zh"][0], *city.get("also", ()))
    return bare_name(query.name) in map(bare_name, names) and all(
        lies_in(_place(city, False), area) or lies_in(_place(city, True), area) or bare_name(area) == city.get("state")
        for area in query.within
    )


async def get_weather(query: Query) -> Json:
    await asyncio.sleep(DELAY_SECONDS)
    samples, asked_in_chinese = _samples(), bool(HAN.search(query.name))
    city = next((city for city in samples["cities"] if _fits(city, query)), None)
    if city is None:
        names = ", ".join(_place(city, asked_in_chinese)["name"] for city in samples["cities"])
        raise ToolError(f"There is no offline sample for {', '.join((query.name, *query.within))}. There are: {names}.")

    def degrees(celsius: float) -> float:
        return celsius if query.unit == "celsius" else round(celsius * 1.8 + 32, 1)

    code, temperature, feels_like, humidity, wind = city["now"]
    codes, lows, highs, rain_chances = map(list, zip(*city["days"], strict=True))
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
    result = report(query, _place(city, asked_in_chinese), {"current": current, "daily": daily})
    return result | {"sample": True, "source": SOURCE[query.chinese]}
