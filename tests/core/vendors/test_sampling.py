"""The temperature and the token cap reach each vendor under its own names, or a note says why not."""

import json
from pathlib import Path

import pytest

from support import change
from toolglass.base.errors import InputError
from toolglass.core.chat.branches import rerun
from toolglass.core.chat.opening import open_file
from toolglass.core.config.config import Config
from toolglass.core.conversation.settings import Settings
from toolglass.core.export.script import python_script
from toolglass.core.vendors.request import build_request
from toolglass.core.vendors.sampling import CAP_FIELDS, sampling_in
from toolglass.core.vendors.vendor import Vendor, shipped


def request(vendor, model, protocol="chat", **values):
    known = shipped().get(vendor) or Vendor(vendor, vendor, "http://127.0.0.1/v1")
    return build_request(Settings(vendor, model, protocol, **values), known, [], [])


def caps(body):
    return {name: body[name] for name in CAP_FIELDS if name in body}


@pytest.mark.parametrize(
    ("vendor", "model", "protocol", "name"),
    [
        ("openai", "gpt-4.1", "chat", "max_completion_tokens"),
        ("openai", "gpt-4.1", "responses", "max_output_tokens"),
        ("anthropic", "claude-haiku-5-5", "anthropic", "max_tokens"),
        ("openrouter", "openai/gpt-4.1", "chat", "max_tokens"),
        ("ollama", "gpt-oss", "chat", "max_tokens"),
        ("custom", "gpt-5.2", "chat", "max_completion_tokens"),
        ("custom", "smol", "chat", "max_tokens"),
    ],
)
def test_the_cap_is_sent_once_under_the_name_that_the_vendor_reads(vendor, model, protocol, name):
    body = request(vendor, model, protocol, max_tokens=60, extra_body={"max_completion_tokens": 9}).body
    assert caps(body) == {name: 60}


def test_unset_sends_nothing_and_leaves_the_extra_body_alone():
    assert sampling_in(request("ollama", "m").body) == {"temperature": None, "max_tokens": None}
    assert request("ollama", "m", extra_body={"temperature": 1}).body["temperature"] == 1
    assert request("ollama", "m", temperature=0.0, extra_body={"temperature": 1}).body["temperature"] == 0


def test_a_refused_temperature_is_left_out_with_a_note_unless_adapting_is_off():
    adapted = request("kimi", "kimi-k3", temperature=0)
    assert "temperature" not in adapted.body and "refuses temperature" in str(adapted.notes[-1])
    assert request("kimi", "kimi-k3", temperature=0, adapt=False).body["temperature"] == 0


def test_openai_takes_a_temperature_only_while_it_does_not_think():
    thinking, plain = (request("openai", "gpt-6-luna", "responses", temperature=0, thinking=t) for t in (None, False))
    assert "temperature" not in thinking.body and "while this model thinks" in str(thinking.notes[-1])
    assert plain.body["temperature"] == 0


def test_a_cap_below_the_thinking_budget_switches_thinking_off_with_a_note():
    low, high = (request("anthropic", "claude-haiku-4-5", "anthropic", thinking=True, max_tokens=n) for n in (60, 9000))
    assert low.body["thinking"] == {"type": "disabled"} and "thinking budget" in str(low.notes[-1])
    assert high.body["thinking"]["budget_tokens"] == 4000


@pytest.mark.parametrize("line", ["temperature = -1", "temperature = nan", "temperature = inf", "max_tokens = 0"])
def test_a_value_out_of_range_in_the_config_is_named(line, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.toml").write_text(line)
    with pytest.raises(InputError, match=line.split()[0]):
        Config()


async def test_an_opened_request_brings_its_sampling_and_a_change_replaces_it(server, chat):
    session, asked = chat(temperature=1.5), [{"role": "user", "content": "Go."}]
    Path("r.json").write_text(
        json.dumps({"model": "m", "messages": asked, "temperature": 0.3, "max_completion_tokens": 50})
    )
    open_file(session, Path("r.json"))
    assert (session.settings.temperature, session.settings.max_tokens) == (0.3, 50)
    await session.proceed()
    assert caps(server.received[-1].body) == {"max_completion_tokens": 50}
    change(session, temperature=None, max_tokens=70)
    await rerun(session)
    assert caps(server.received[-1].body) == {"max_tokens": 70} and "temperature" not in server.received[-1].body
    script = python_script(session.conversation, session.config)
    assert '"max_tokens": 70' in script and "0.3" not in script and "max_completion_tokens" not in script
    change(session, protocol="responses")
    await rerun(session)
    assert caps(server.received[-1].body) == {"max_output_tokens": 70}
    assert "max_completion_tokens" not in str(session.conversation.exchanges[-1].record.notes)
