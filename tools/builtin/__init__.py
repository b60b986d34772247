"""The two tools that every chat starts with. Their code loads on the first call, to keep start-up quick."""

import asyncio
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from ...base.jsontext import Json
from ..tool import Tool

if TYPE_CHECKING:
    from .weather.open_meteo import OpenMeteo

UNREACHABLE = "The weather service cannot be reached"
"""How the error begins when Open-Meteo gives no answer."""

# Kept short: with the operators and functions listed, a small model wrote more broken expressions. An error lists them.
_TEXTS = {
    "en": {
        "calculate": "Work out an arithmetic expression. Use it for any calculation instead of computing yourself.",
        "expression": "The expression to work out, such as 12 * (3 + 4).",
        "get_weather": "Get a city's current weather and its forecast for today and tomorrow.",
        "city": "The city's name, such as Lima.",
        "unit": "The temperature unit. The default is celsius.",
    },
    "zh": {
        "calculate": "计算一个算术表达式。凡是需要计算都用它，不要心算。",
        "expression": "要计算的表达式，例如 12 * (3 + 4)。",
        "get_weather": "查询一个城市的当前天气，以及今天和明天的预报。",
        "city": "一个城市的中文名或英文名。有重名时，在后面加逗号和所在的省或国家。",
        "unit": "温度单位，默认为 celsius（摄氏度）。",
    },
}


def builtin_tools(lang: str, offline: bool, env: Mapping[str, str]) -> list[Tool]:
    text = _TEXTS.get(lang, _TEXTS["en"])

    @cache
    def service() -> "OpenMeteo":
        from .weather.open_meteo import OpenMeteo

        return OpenMeteo(env)

    # A user may edit the schemas, so neither tool counts on the arguments that it gets.
    async def calculate(arguments: Json) -> Json:
        from . import calculator

        # Each step is short, but a thousand characters of costly ones would hold up the screen.
        return await asyncio.to_thread(calculator.calculate, arguments.get("expression"))

    async def get_weather(arguments: Json) -> Json:
        from .weather import report as weather
        from .weather import samples as weather_samples

        query = weather.read_query(arguments, lang)
        return await (weather_samples.get_weather(query) if offline else service().get_weather(query))

    expression = {"type": "string", "description": text["expression"]}
    city = {"type": "string", "description": text["city"]}
    unit = {"type": "string", "enum": ["celsius", "fahrenheit"], "description": text["unit"]}
    return [
        Tool("calculate", text["calculate"], _schema({"expression": expression}, "expression"), calculate),
        Tool("get_weather", text["get_weather"], _schema({"city": city, "unit": unit}, "city"), get_weather),
    ]


def _schema(properties: Json, required: str) -> Json:
    return {"type": "object", "properties": properties, "required": [required], "additionalProperties": False}
