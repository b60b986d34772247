import asyncio
import json
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest

from toolglass.tools.builtin import builtin_tools
from toolglass.tools.builtin.weather import samples as weather_samples
from toolglass.tools.builtin.weather.open_meteo import UNREACHABLE
from toolglass.tools.builtin.weather.report import CONDITIONS
from toolglass.tools.lint import hints
from toolglass.tools.runner import run_tool


def place(number, name, region, country, population, **more):
    return {"id": number, "name": name, "admin1": region, "country": country, "population": population} | {
        "latitude": number, "longitude": 2.5, "feature_code": "PPL", **more
    }  # fmt: skip


PARIS = place(1, "Paris", "Île-de-France", "France", 2_138_551, country_code="FR")
TEXAS = place(2, "Paris", "Texas", "United States", 24_782, country_code="US")
INDEX = {
    ("en", "Paris"): [TEXAS, PARIS],
    ("en", "Paris, TX"): [TEXAS],
    ("zh", "北京"): [place(3, "北京", "重庆", "中国", 0)],
    ("zh", "北京市"): [place(4, "北京市", "北京", "中国", 18_000_000)],
    ("zh", "杭州"): [place(5, "杭州", "浙江", "中国", 9_000_000)],
    ("en", "Peking"): [place(6, "Peking", "Bavaria", "Germany", 0), place(7, "Beijing", "", "China", 18_000_000)],
    ("en", "Bath"): [place(8, "Bathinda", "Punjab", "India", 285_000), place(9, "Bath", "England", "UK", 94_000)],
    ("en", "Null Island"): [{"id": 10, "name": "Null Island"}],
}


class Service:
    """Open-Meteo as its documentation describes it."""

    def __init__(self):
        self.requests, self.reply, self.active, self.most_active = [], None, 0, 0
        self.current = {"time": "2026-10-19T18:45", "temperature_2m": 0, "weather_code": 0, "wind_speed_10m": 0}

    def answer(self, path, query):
        if path == "/search":
            hits = INDEX.get((query["language"], query["name"]))
            return {"results": hits} if hits else {"generationtime_ms": 0.1}
        units = {"temperature_2m": "°F" if query["temperature_unit"] == "fahrenheit" else "°C", "wind_speed_10m": "kn"}
        daily = {"time": ["2026-10-19", "2026-10-20"], "weather_code": [None, 61], "temperature_2m_max": [3]}
        return {"current": self.current, "current_units": units, "daily": daily}

    async def serve(self, reader, writer):
        url = urlsplit((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        self.requests.append(query := dict(parse_qsl(url.query)))
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        await asyncio.sleep(0.005)
        self.active -= 1
        status, body = self.reply or (200, json.dumps(self.answer(url.path, query)))
        writer.write(f"HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{body}".encode())
        writer.close()

    async def ask(self, city, **more):
        return json.loads((await run_tool(self.tool, json.dumps({"city": city, **more}))).content)


@pytest.fixture
async def service():
    service = Service()
    async with await asyncio.start_server(service.serve, "127.0.0.1", 0) as service.server:
        base = f"http://127.0.0.1:{service.server.sockets[0].getsockname()[1]}"
        env = {"OPEN_METEO_GEOCODING_URL": f"{base}/search?apikey=secret", "OPEN_METEO_FORECAST_URL": f"{base}/now"}
        service.tool = builtin_tools("en", False, env)[1]
        yield service


async def test_reports_the_resolved_place_with_zeros_and_nulls_intact(service):
    result = await service.ask(" Paris ", unit="fahrenheit")
    assert result["place"] == {"name": "Paris", "region": "Île-de-France", "country": "France"}
    assert result["alternatives"] == ["Paris, Texas, United States"]
    assert [result["current"][key] for key in ("temperature", "condition", "wind", "feels_like")] == [
        0, "clear", "0 kn", None
    ]  # fmt: skip
    assert [(day["condition"], day["high"]) for day in result["outlook"]] == [("unknown", 3), ("light rain", None)]
    assert result["unit"] == "°F"
    assert "https://open-meteo.com/" in result["source"]
    assert service.requests[0]["apikey"] == "secret"
    assert service.requests[1]["timezone"] == "auto"
    assert len(CONDITIONS) == 29


@pytest.mark.parametrize(("code", "words"), [(96, "thunderstorm with light hail"), (97, "heavy thunderstorm")])
async def test_thunderstorms_are_named_as_open_meteo_means_them(service, code, words):
    service.current["weather_code"] = code
    assert (await service.ask("Paris"))["current"]["condition"] == words


@pytest.mark.parametrize(
    ("city", "latitude"),
    {
        "Paris, TX": 2, "Paris，texas": 2, "Paris, USA": 2, "Paris, Texas, United States": 2, "北京": 4, "杭州市": 5,
        "杭州，浙江省": 5, "Peking": 7, "Bath": 9, "Null Island": 0,
    }.items(),
)  # fmt: skip
async def test_finds_the_place_that_was_meant(service, city, latitude):
    result = await service.ask(city)
    assert service.requests[-1]["latitude"] == str(latitude)
    assert result["current"]["condition"] == ("晴" if city[0] in "北杭" else "clear")
    assert ("note" in result) == (city == "Null Island")


@pytest.mark.parametrize(
    ("city", "words"),
    [("Paris, Peru", "Paris, Texas, United"), ("Paris Texas", "after a comma"), ("x", "2 to 200"), ("a\ud800", "2 to")],
    ids=ascii,
)
async def test_no_match_is_an_error_rather_than_a_guess(service, city, words):
    assert words in (await service.ask(city))["error"]


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (429, '{"error": true, "reason": "Daily limit"}', "The weather service refused the request (HTTP 429): Daily"),
        (503, '{"error": true, "reason": "Overloaded"}', UNREACHABLE),
        (200, '{"results": [Unexpected error', UNREACHABLE),
        (302, "<html>Log in to the Wi-Fi", UNREACHABLE),
    ],
)
async def test_a_failing_service_is_not_taken_for_an_unknown_city(service, status, body, words):
    service.reply = (status, body)
    assert (await service.ask("Paris"))["error"].startswith(words)
    assert len(service.requests) == 1


async def test_an_unreachable_service_says_so_without_its_url(service):
    service.server.close()
    error = (await service.ask("Paris"))["error"]
    assert error.startswith(UNREACHABLE)
    assert "secret" not in error


async def test_places_are_cached_and_at_most_two_requests_run_at_once(service):
    await service.ask("Paris")
    await asyncio.gather(*(service.ask("Paris") for _ in range(6)))
    assert len(service.requests) == 8
    assert service.most_active <= 2


@pytest.fixture
def sample(monkeypatch):
    monkeypatch.setattr(weather_samples, "DELAY_SECONDS", 0)
    return lambda city, lang="en", **more: builtin_tools(lang, True, {})[1].run({"city": city, **more})


async def test_samples_have_the_live_shape_and_are_marked(service, sample):
    live, made_up = await service.ask("Bath"), await sample("oslo", unit="fahrenheit")
    assert made_up.keys() - {"sample"} == live.keys() - {"alternatives"}
    assert made_up["current"].keys() == live["current"].keys()
    assert (made_up["sample"], made_up["current"]["temperature"], made_up["unit"]) == (True, 45.0, "°F")
    assert "Made-up" in made_up["source"]
    assert (await sample("Oslo", "zh"))["current"]["condition"] == "小雨"


async def test_samples_answer_to_every_spelling_and_to_nothing_else(sample):
    for city in ("北京", "北京市", "BEIJING", "Beijing, China", "北京，中国", "beijing, cn"):
        assert (await sample(city))["current"]["temperature"] == 18.3
    for city in ("Xian", "New York City, USA", "new york, NY", "London, UK", "成都, 四川省", "Hong Kong, China"):
        assert (await sample(city))["sample"]
    for city in ("Atlantis", "Paris, Texas"):
        with pytest.raises(Exception, match=r"no offline sample.*Beijing.*Oslo"):
            await sample(city)


def test_the_definitions_are_clean_and_load_nothing_heavy():
    for lang in ("en", "zh"):
        assert hints(builtin_tools(lang, True, {})) == {"calculate": [], "get_weather": []}
    script = (
        "import sys, toolglass.tools.builtin as b, toolglass.tools.sources; b.builtin_tools('en', False, {}); "
        "print({'httpx', 'pydantic', 'jsonschema', 'mcp', 'toolglass.tools.calculator'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
