"""Every test gets an empty home, no keys, and no network beyond loopback."""

import ipaddress
import os
import socket
import sys

import pytest
from hypothesis import HealthCheck, settings

from toolglass.base.catalogue import use_language

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("quick"), max_examples=5000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

OURS = ("LLM_", "OPENAI_", "ANTHROPIC_", "OPEN_METEO_", "TOOLGLASS_", "HF_", "LC_", "LANGUAGE", "NO_COLOR")
CLOSED_PORT = "http://127.0.0.1:9"

if sys.platform == "win32":  # Wine refuses these options, which Anthropic's SDK sets unless they are None
    socket.TCP_KEEPIDLE = socket.TCP_KEEPINTVL = socket.TCP_KEEPCNT = None


def _require_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        allowed = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        pytest.fail(f"a test tried to reach {host}")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(OURS) or name.upper().endswith(("_API_KEY", "_API_TOKEN", "_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TOOLGLASS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    # Child processes escape the socket guard below, so their defaults point at loopback too.
    for name in ("OPEN_METEO_GEOCODING_URL", "OPEN_METEO_FORECAST_URL", "HF_ENDPOINT"):
        monkeypatch.setenv(name, CLOSED_PORT)
    monkeypatch.chdir(tmp_path)
    use_language("en")
    monkeypatch.setattr("pyperclip.copy", lambda text: None)

    connect, lookup = socket.socket.connect, socket.getaddrinfo

    def guarded_connect(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6):
            _require_loopback(address[0])
        return connect(self, address)

    def guarded_lookup(host, *args, **kwargs):
        _require_loopback(host)
        return lookup(host, *args, **kwargs)

    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_lookup)


@pytest.fixture
def server(monkeypatch):
    """A scripted model on loopback, set up as the custom vendor."""
    from support import KEY, ModelServer

    running = ModelServer()
    monkeypatch.setenv("LLM_BASE_URL", running.url)
    monkeypatch.setenv("LLM_API_KEY", KEY)
    monkeypatch.setenv("LLM_MODEL", "mock")
    yield running
    running.stop()


@pytest.fixture
def upstream():
    """A watched program's own vendor, which toolglass knows nothing of."""
    from support import ModelServer

    running = ModelServer()
    yield running
    running.stop()


@pytest.fixture
async def chat():
    """Makes sessions from flags, and closes them afterwards."""
    from support import new_session

    sessions = []
    yield lambda supervisor=None, **flags: sessions.append(new_session(supervisor, **flags)) or sessions[-1]
    for session in sessions:
        await session.close()


@pytest.fixture(autouse=True)
def practice_at_once(monkeypatch):
    from toolglass.core.practice import transport
    from toolglass.tools.builtin.weather import samples as weather_samples

    monkeypatch.setattr(transport, "PACE", 0)
    monkeypatch.setattr(weather_samples, "DELAY_SECONDS", 0.02)
