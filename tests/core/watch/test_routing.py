"""Where a request goes when only a variable routed it. Nothing is sent here."""

import pytest

from toolglass.core.watch.flight import Flight
from toolglass.core.watch.routing import Router

OURS, THEIRS = "sk-in-the-environment-1", "sk-in-the-dotenv-2"
RELAY = "https://relay.invalid/v1"


@pytest.mark.parametrize(
    ("environ", "dotenv", "key", "base"),
    [
        ({"OPENAI_BASE_URL": RELAY}, {"OPENAI_BASE_URL": "https://other.invalid"}, "sk-anything-3", RELAY),
        ({}, {"OPENAI_BASE_URL": RELAY, "OPENAI_API_KEY": THEIRS}, THEIRS, RELAY),
        ({"OPENAI_API_KEY": OURS}, {"OPENAI_BASE_URL": RELAY}, OURS, None),
        ({"OPENAI_API_KEY": OURS}, {}, OURS, "https://api.openai.com/v1"),
        ({"OPENAI_API_KEY": OURS, "OPENAI_API_BASE": RELAY}, {}, OURS, None),
        ({"OPENAI_API_KEY": OURS}, {}, "sk-from-its-own-settings-4", None),
    ],
)
def test_a_key_goes_where_the_program_would_have_sent_it_or_nowhere(environ, dotenv, key, base):
    flight = Flight("POST", "/v1/chat/completions?a=1", [("Authorization", f"Bearer {key}")], b"{}")
    Router(environ, dotenv).route(flight, "OPENAI_BASE_URL")
    if base:
        assert (flight.url, flight.answer) == (f"{base}/chat/completions?a=1", None)
    else:
        assert flight.answer.status == 400 and b"Set OPENAI_BASE_URL" in flight.answer.chunks[0]


def test_anthropics_base_url_has_no_v1():
    flight = Flight("POST", "/v1/messages", [("x-api-key", OURS)], b"{}")
    Router({"ANTHROPIC_API_KEY": OURS}, {}).route(flight, "ANTHROPIC_BASE_URL")
    assert flight.url == "https://api.anthropic.com/v1/messages"
