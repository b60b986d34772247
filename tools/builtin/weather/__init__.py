"""The weather tool: live from Open-Meteo, or from samples."""

from ....base.jsontext import parse_object

SOURCE = "Open-Meteo (https://open-meteo.com/), places by GeoNames; CC BY 4.0"


def is_live_weather(result: str) -> bool:
    """Whether a result holds Open-Meteo's data, which must be credited wherever it is shown."""
    return len(result) < 10_000 and (parse_object(result) or {}).get("source") == SOURCE
