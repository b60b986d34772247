"""Live weather from Open-Meteo: one request finds the place, and a second gets its forecast."""

import asyncio
import re
import ssl
from collections.abc import Mapping
from functools import cache

import httpx

from ....base import limits
from ....base.errors import ServiceUnreachable, ToolError
from ....base.jsontext import Json, as_dict, as_str, dicts_in, parse_object
from . import SOURCE
from .report import HAN, Query, bare_name, describe, lies_in, report

GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"
UNREACHABLE = "The weather service cannot be reached"

_FORECAST = {  # nine variables: more than ten would count as several calls
    "current": "temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m",
    "daily": "weather_code,temperature_2m_min,temperature_2m_max,precipitation_probability_max",
    "forecast_days": 2,
    "timezone": "auto",  # or "today" would be Greenwich's
}
# The language decides which names are searched, so it follows the name's script. Kana outranks Han.
_SCRIPTS = {"ja": "[ぁ-ヿ]", "zh": HAN.pattern, "ko": "[가-힣]", "ru": "[Ѐ-ӿ]", "el": "[Α-ω]", "ar": "[\u0600-\u06ff]"}


class OpenMeteo:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._geocoding_url = env.get("OPEN_METEO_GEOCODING_URL") or GEOCODING_URL
        self._forecast_url = env.get("OPEN_METEO_FORECAST_URL") or FORECAST_URL
        self._slots = asyncio.Semaphore(2)  # the service queues only a few requests for each address, then says 429
        self._places: dict[tuple[str, ...], list[Json]] = {}

    async def get_weather(self, query: Query) -> Json:
        key = (query.name, *query.within)
        if key not in self._places:
            self._places[key] = await self._find(query)
        place, *others = self._places[key]
        where = {axis: place.get(axis, 0) for axis in ("latitude", "longitude")}  # a zero is left out of the reply
        forecast = await self._get(self._forecast_url, where | _FORECAST | {"temperature_unit": query.unit})
        if not as_dict(forecast.get("current")):
            raise ToolError("The weather service's answer holds no current weather. Try again later.")
        result = report(query, place, forecast)
        if not _is_town(place):
            result["note"] = "This is one point in a country or a landmark, not a city."
        elif _population(place) < 20_000 and not query.within:
            result["note"] = "This is a small place. If a large city was meant, call again with its English name."
        if alternatives := _labels(others, 3):
            result["alternatives"] = alternatives
        return result | {"source": SOURCE}

    async def _find(self, query: Query) -> list[Json]:
        """The places that fit, best first."""
        places = await self._search(query, query.within[:1], 10)  # the service reads one qualifier only
        if query.within and not places:
            anywhere = await self._search(query, (), 100)
            places = [place for place in anywhere if lies_in(place, query.within[0])]
            if anywhere and not places:
                found = "; ".join(_labels(anywhere, 5))
                raise ToolError(f"No {query.name} was found in {query.within[0]}. Call again with one of: {found}.")
        if not places:
            raise ToolError(
                f"No place named {query.name} was found. Check the spelling or try its English name. "
                "Give the city first, and any region or country after a comma: Paris, Texas."
            )
        return sorted(places, key=lambda place: not all(lies_in(place, area) for area in query.within[1:]))

    async def _search(self, query: Query, within: tuple[str, ...], count: int) -> list[Json]:
        name = query.name
        language = next((code for code, script in _SCRIPTS.items() if re.search(script, name)), "en")
        spellings = [name]
        if language == "zh":  # a city is stored either with 市 or without, and the other form may match a village
            spellings.append(name[:-1] if name.endswith("市") and len(name) > 2 else f"{name}市")
        found: list[Json] = []
        for spelling in spellings:
            parameters = {"name": ", ".join((spelling, *within)), "count": count, "language": language}
            hits = dicts_in((await self._get(self._geocoding_url, parameters)).get("results"))
            found = _ranked(found + [hit for hit in hits if hit.get("id") not in [p.get("id") for p in found]], name)
            if found and _population(found[0]) >= 500_000:
                break
        return found

    async def _get(self, url: str, parameters: Json) -> Json:
        """Errors never quote the URL, which may hold a paid plan's key."""
        try:
            tls = await asyncio.to_thread(_tls)
            async with self._slots, httpx.AsyncClient(verify=tls, timeout=limits.CONNECT_SECONDS) as client:
                response = await client.get(httpx.URL(url).copy_merge_params(parameters))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServiceUnreachable(
                f"{UNREACHABLE} ({type(error).__name__}). There is no weather data to give."
            ) from None
        body, status = parse_object(response.text), response.status_code
        reason = as_str(as_dict(body).get("reason"))[:200]
        if status >= 500 or (body is None and status != 429):  # also a Wi-Fi login page, or a reply cut short
            raise ServiceUnreachable(f"{UNREACHABLE} (HTTP {status}: {reason or 'no usable answer'}).")
        if body is None or status != 200 or body.get("error"):
            raise ToolError(f"The weather service refused the request (HTTP {status}): {reason or 'no reason given'}")
        return body


@cache
def _tls() -> ssl.SSLContext:
    """The system's certificates, as for vendors. httpx by itself would refuse an office proxy's."""
    import httpx2

    return httpx2.create_ssl_context()


def _population(place: Json) -> int:
    return count if isinstance(count := place.get("population"), int) else 0


def _is_town(place: Json) -> bool:
    return as_str(place.get("feature_code", "PPL")).startswith("PPL")


def _ranked(places: list[Json], name: str) -> list[Json]:
    """An exact name wins, except that a hamlet loses to a metropolis found by another of its names (Peking)."""
    towns = [place for place in places if _is_town(place) and bare_name(place.get("name")) == bare_name(name)]

    def weight(place: Json) -> int:
        if not _is_town(place) and any(town.get("country_code") == place.get("country_code") for town in towns):
            return 0  # Luxembourg means the city
        return max(_population(place), 1000) * (1000 if bare_name(place.get("name")) == bare_name(name) else 1)

    return sorted(places, key=weight, reverse=True)


def _labels(places: list[Json], most: int) -> list[str]:
    """Each place as text that can be passed back as `city`."""
    return list(dict.fromkeys(", ".join(filter(None, map(as_str, describe(p).values()))) for p in places))[:most]
