"""The two tools that every chat starts with. Their code loads on the first call, to keep start-up quick."""

import asyncio
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from ...base.catalogue import phrase
from ...base.jsontext import Json
from ..tool import Tool

if TYPE_CHECKING:
    from .weather.open_meteo import OpenMeteo


def builtin_tools(lang: str, offline: bool, env: Mapping[str, str]) -> list[Tool]:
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

    expression = {"type": "string", "description": phrase("builtin.expression").text(lang)}
    city = {"type": "string", "description": phrase("builtin.city").text(lang)}
    unit = {"type": "string", "enum": ["celsius", "fahrenheit"], "description": phrase("builtin.unit").text(lang)}
    return [
        Tool(
            "calculate",
            phrase("builtin.calculate").text(lang),
            _schema({"expression": expression}, "expression"),
            calculate,
        ),
        Tool(
            "get_weather",
            phrase("builtin.get_weather").text(lang),
            _schema({"city": city, "unit": unit}, "city"),
            get_weather,
        ),
    ]


def _schema(properties: Json, required: str) -> Json:
    return {"type": "object", "properties": properties, "required": [required], "additionalProperties": False}
