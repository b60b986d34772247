import json
import os

import pytest

from support import Canned, answers, bench_context, calls, event, says
from toolglass.core.conversation.tree import Conversation
from toolglass.core.probe.checks import CHECKS, probe

WEATHER = ("get_weather", {"city": "Rio de Janeiro"})


def refusal(words, status=400):
    return answers({"error": {"message": words}}, status, **{"retry-after": "0"})


def in_fragments():
    pieces = [{"id": "call_0", "function": {"name": "get_weather", "arguments": '{"city": '}}]
    pieces += [{"function": {"arguments": text}} for text in ('"Rio', ' de Janeiro"}')]
    events = [event({"tool_calls": [{"index": 0} | piece]}) for piece in pieces]
    return Canned(["".join([*events, event({}, "tool_calls")])])  # one chunk: events count, not packets


def heedless(request):
    """Follows the prompt, and reads no toggle."""
    last = request.body["messages"][-1]
    if last["role"] == "tool":
        return says(f"It is {last['content']}")
    if "Oslo" in last["content"]:
        return calls(WEATHER, WEATHER)
    if "shirt" in last["content"]:
        return calls(("order_shirt", {"colour": "green"}))
    return calls(WEATHER) if "weather" in last["content"] else says("Hello.")


def obedient(request):
    body = request.body
    choice, roles = body["tool_choice"], [message["role"] for message in body["messages"]]
    if "assistant" in roles and ("tool_calls" in body["messages"][2]) != (roles[-1] == "tool"):
        return refusal("calls and results must pair up")
    if choice == "none":
        return says("I cannot look that up.")
    if choice == "required":
        return calls(WEATHER, **({"reasoning_content": "Hm."} if "reasoning_effort" in body else {}))
    if choice != "auto":
        return calls(("calculate", {"expression": "1"}))
    if body["tools"][0]["function"].get("strict"):
        return calls(("order_shirt", {"colour": "red"}))
    if body.get("parallel_tool_calls") is False or "Rio" in body["messages"][-1]["content"]:
        return in_fragments()
    return heedless(request)


async def verdicts(session, scratch=None):
    vendor, settings = await bench_context(session).reach(session.settings)
    return {
        verdict.check: verdict async for verdict in probe(session.client, vendor, settings, scratch or Conversation())
    }


def having(found, outcome):
    return {check for check, verdict in found.items() if verdict.outcome == outcome}


async def test_an_obedient_vendor_obeys_each_toggle_and_refuses_broken_histories(server, chat):
    server.otherwise, session, scratch = obedient, chat(), Conversation()
    found = await verdicts(session, scratch)
    assert list(found) == [check.name for check in CHECKS]
    assert having(found, "refused") == {"missing_result", "orphan_result"}
    assert len(having(found, "obeyed")) == 10
    assert found["orphan_result"].detail == "calls and results must pair up"
    assert found["streamed_arguments"].detail == "came in 3 fragments"
    assert [exchange.content for exchange in scratch.exchanges] == [request.content for request in server.received]
    assert len(server.received) <= 16
    assert not session.conversation.records


async def test_a_heedless_vendor_is_found_out(server, chat):
    server.otherwise = heedless
    found = await verdicts(chat())
    assert having(found, "obeyed") == {"round_trip", "auto", "parallel_on"}
    assert having(found, "inconclusive") == {"thinking_forced"}
    assert len(having(found, "ignored")) == 8


@pytest.mark.parametrize("reply", [says("No."), calls(("calculate", {"expression": "1"})), says()])
async def test_a_model_that_always_does_the_same_earns_no_obeyed(server, chat, reply):
    server.otherwise = lambda request: reply
    assert not having(await verdicts(chat()), "obeyed")


@pytest.mark.parametrize("status", [400, 401, 404, 429, 503])
async def test_a_vendor_that_takes_nothing_has_refused_nothing(server, chat, status):
    server.otherwise = lambda request: refusal("go away", status)
    found = await verdicts(chat())
    assert len(having(found, "inconclusive")) == len(CHECKS)
    assert "go away" in found["round_trip"].detail
    assert len(server.received) <= 4


async def test_a_dead_connection_is_inconclusive(server, chat):
    server.stop()
    assert len(having(await verdicts(chat()), "inconclusive")) == len(CHECKS)


async def test_one_dropped_connection_spoils_no_check(server, chat):
    def drop_the_first(request):
        if len(server.received) == 1:
            raise ConnectionResetError
        return obedient(request)

    server.otherwise = drop_the_first
    assert not having(await verdicts(chat()), "inconclusive")


@pytest.mark.parametrize(("status", "outcome"), [(400, "refused"), (429, "inconclusive"), (500, "inconclusive")])
async def test_only_a_rejection_of_the_request_is_a_refusal(server, chat, status, outcome):
    server.otherwise = lambda r: refusal("not that", status) if r.body["tool_choice"] == "none" else obedient(r)
    found = await verdicts(chat())
    assert (found["none"].outcome, found["named"].outcome) == (outcome, "obeyed")


@pytest.mark.parametrize("field", ["tools", "parallel_tool_calls", "reasoning_effort"])
async def test_a_refused_field_fails_only_its_own_checks(server, chat, field):
    server.otherwise = lambda r: refusal(f"no {field}") if field in r.body else heedless(r)
    expected = {"tools": {"round_trip"}, "parallel_tool_calls": {"parallel_on", "parallel_off"}}
    assert having(await verdicts(chat()), "refused") == expected.get(field, set())


async def test_known_conflicts_are_sent_unadapted(server, chat, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.toml").write_text(f'[vendors.mine]\nlike = "deepseek"\nurl = "{server.url}"')

    def deepseek(request):
        clash = request.body["thinking"]["type"] == "enabled" and request.body["tool_choice"] != "auto"
        return refusal("Thinking mode does not support this tool_choice") if clash else obedient(request)

    server.otherwise = deepseek
    found = await verdicts(chat(vendor="mine", tool_choice="none", strict=True, thinking=True))
    assert (found["required"].outcome, found["thinking_forced"].outcome) == ("obeyed", "refused")
    assert [request.path for request in server.received].count("/beta/chat/completions") == 2


@pytest.mark.parametrize(
    "capped",
    [refusal("Unsupported parameter: 'max_tokens'"), Canned([event({"reasoning_content": "Hm"}, "length")])],
)
async def test_the_token_cap_is_lifted_when_it_gets_in_the_way(server, chat, capped):
    server.otherwise = lambda request: capped if "max_tokens" in request.body else obedient(request)
    assert len(having(await verdicts(chat()), "obeyed")) == 10
    assert sum("max_tokens" in request.body for request in server.received) == 1


async def test_a_refused_temperature_is_left_out(server, chat):
    server.otherwise = lambda r: refusal("temperature is not supported") if "temperature" in r.body else obedient(r)
    assert len(having(await verdicts(chat()), "obeyed")) == 10
    assert server.received[-1].body["max_tokens"] == 128


async def test_fitting_the_schema_once_by_luck_is_not_obedience(server, chat):
    server.otherwise = lambda request: (heedless if b"yellow" in request.content else obedient)(request)
    assert (await verdicts(chat()))["strict"].outcome == "ignored"


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
async def test_each_protocol_can_be_probed(chat, protocol):
    found = await verdicts(chat(offline=True, protocol=protocol))
    assert having(found, "obeyed") >= {"none", "required", "named", "streamed_arguments"}
    assert having(found, "refused") >= {"missing_result", "orphan_result"}


def test_the_command_prints_json_and_fails_when_nothing_was_learned(server):
    from click.testing import CliRunner

    from toolglass.cli.main import main

    server.otherwise = lambda r: refusal("no\x1b[2J") if r.body["tool_choice"] == "none" else obedient(r)
    done = CliRunner().invoke(main, ["probe", "--json"])
    none = {"check": "none", "title": "tool_choice none", "outcome": "refused", "detail": "no\x1b[2J"}
    assert (done.exit_code, json.loads(done.stdout)[2]) == (0, none)
    assert "12/12" in done.stderr
    assert "\x1b" not in done.output
    server.otherwise = lambda request: refusal("bad key", 401)
    failed = CliRunner().invoke(main, ["probe"])
    assert (failed.exit_code, failed.stdout.count("inconclusive")) == (1, 12)


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("variable", "obeyed", "ignored"),
    [
        ("REAL_LLAMACPP_URL", {"round_trip", "none", "parallel_off", "streamed_arguments"}, {"named"}),
        ("REAL_OLLAMA_URL", {"round_trip"}, {"none", "named", "parallel_off", "streamed_arguments"}),
    ],
)
async def test_real_servers_show_their_known_habits(chat, monkeypatch, variable, obeyed, ignored):
    monkeypatch.setenv("LLM_BASE_URL", os.environ.get(variable) or pytest.skip(f"{variable} is not set"))
    found = await verdicts(chat(model="smol"))
    print(*(f"{v.check:20}{v.outcome:14}{v.detail}" for v in found.values()), sep="\n")
    assert having(found, "obeyed") >= obeyed
    assert having(found, "ignored") >= ignored
    assert "strict" not in having(found, "obeyed")
    assert "none" in ignored or "leaked" in found["none"].detail
