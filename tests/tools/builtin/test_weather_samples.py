from zoneinfo import available_timezones

import pytest

from toolglass.base.errors import ToolError
from toolglass.tools.builtin.weather import samples
from toolglass.tools.builtin.weather.report import CONDITIONS, read_query


async def ask(city):
    return await samples.get_weather(read_query({"city": city}, "en"))


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(samples, "DELAY_SECONDS", 0)


def test_every_city_has_its_own_names_a_real_zone_and_weather_that_hangs_together():
    zones = available_timezones()
    for city in samples.cities():
        assert all(samples.find_city(spelling) is city for spelling in city.name.spellings)
        assert city.zone in zones
        (code, celsius, feels_like, humidity, _), today, tomorrow = city.weather()
        assert today[1] <= celsius <= today[2] and tomorrow[1] < tomorrow[2]
        assert abs(feels_like - celsius) < 8 and 0 < humidity <= 100
        assert {code, today[0], tomorrow[0]} <= CONDITIONS.keys()
    continents = {city.zone.partition("/")[0] for city in samples.cities()}
    assert continents >= {"Africa", "America", "Antarctica", "Asia", "Australia", "Europe"}


async def test_other_spellings_reach_the_city_and_a_slip_gets_a_suggestion():
    for spelling in ("sao paulo", "São Paulo, Brazil", "圣保罗"):
        assert (await ask(spelling))["place"]["name"] in ("São Paulo", "圣保罗")
    assert (await ask("Bombay"))["place"] == {"name": "Mumbai", "region": None, "country": "India"}
    assert (await ask("Istanbul, Turkey"))["sample"] and (await ask("Austin, TX"))["sample"]
    with pytest.raises(ToolError, match="such as Melbourne"):
        await ask("Melborne")
