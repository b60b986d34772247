import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from planted import PLANTED, RIGHT, Seen, body_in

from support import answers, bench_context, calls, change
from toolglass.cli.main import main
from toolglass.core.protocols import CHAT, PROTOCOLS, protocol_at
from toolglass.core.recordings.file import read_conversations
from toolglass.core.why.subject import address, request_of_turn, subject_of


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def why(body, *arguments, expect=RIGHT):
    Path("request.json").write_text(body if isinstance(body, str) else json.dumps(body))
    return run("why", "request.json", "--expect", expect, *arguments)


def by_description(request):
    protocol = protocol_at(request.path)
    name = PLANTED["description", "weighs cues"](Seen.of(protocol, request.body))
    call = {"id": "c9", "type": "function", "function": {"name": name, "arguments": "{}"}}
    item = {"type": "function_call", "call_id": "c9", **call["function"]}
    block = {"type": "tool_use", "id": "c9", "name": name, "input": {}}
    replies = {
        "chat": {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}]},
        "responses": {"status": "completed", "output": [item]},
        "anthropic": {"stop_reason": "tool_use", "content": [block]},
    }
    return answers(replies[protocol.name])


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_the_request_goes_as_it_stands_and_every_exchange_is_kept(server, protocol):
    server.otherwise = by_description
    body = body_in(protocol) | {"model": "theirs", "stream": False}
    done = why(body, "--json", "--concurrency", 1)
    found = json.loads(done.stdout)
    assert (done.exit_code, found["causes"]) == (0, ["description"])
    assert done.stderr.startswith("At most 60 requests to theirs")
    assert server.received[0].body == body and list(server.received[0].body) == list(body)
    kept = [each.exchanges[0].content for each in read_conversations(Path(found["recording"]))]
    assert sorted(kept) == sorted(request.content for request in server.received)
    for number in found["experiments"][0]["conversations"]:
        assert b"anything" not in kept[number - 1]
    exported = run("export", found["recording"], "--format", "curl", "--conversation", number).stdout
    assert "get_order" in exported and "anything" not in exported


def test_a_curl_command_goes_to_our_vendor_and_its_text_stays_text(server, upstream):
    server.otherwise = lambda request: calls(("[/x]\x1b[2J", {}))
    done = why(f"curl {upstream.url}/chat/completions -d {shlex.quote(json.dumps(body_in()))}", expect="GET_ORDER")
    assert done.stdout.startswith("No single cause: the model picks [/x]\\u001b[2J") and "\x1b" not in done.stdout
    assert "remove the system prompt" in done.stdout and not upstream.received


def test_a_recording_is_asked_of_its_own_vendor_unless_told_otherwise(server):
    run("ask", "--offline", "What is 2+3?")
    recording = next(Path("home").rglob("*.jsonl"))
    done = run("why", recording, "--expect", "calculate")
    assert "request 1 of 2" in done.stderr and "fixed rules" in done.stderr and not server.received
    assert done.stdout.startswith("Nothing to explain")
    done = run("why", recording, "--expect", "none", "--request", 2, "--vendor", "custom")
    assert "may choose differently" in done.stderr
    assert (server.received[0].body["model"], server.received[0].body["messages"][-1]["role"]) == ("mock", "tool")
    assert run("why", recording, "--expect", "none", "--request", 3).exit_code == 2


def test_the_reply_in_question_and_signed_reasoning_are_left_out_and_that_is_said(server):
    server.otherwise, body = by_description, body_in(PROTOCOLS["anthropic"])
    body["messages"][1]["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": "s"})
    body["messages"].append({"role": "assistant", "content": "Wrong."})
    done = why(body)
    assert "ends with the model's reply" in done.stderr and "reasoning is signed" in done.stderr
    assert server.received[0].body["messages"] == body_in(PROTOCOLS["anthropic"])["messages"]


def test_a_vendor_that_refuses_gives_no_finding(server):
    server.otherwise = lambda request: answers({"error": {"message": "bad key"}}, 401)
    done = why(body_in(), "--json")
    assert (done.exit_code, json.loads(done.stdout)["causes"], len(server.received)) == (1, [], 5)
    assert "bad key" in done.stderr


@pytest.mark.parametrize(
    ("body", "arguments", "words"),
    [
        (body_in()["messages"], [], "offers no tools"),
        (body_in() | {"tools": body_in()["tools"][:1]}, [], "does not offer get_order"),
        (body_in(), ["--system", "Hi"], "sent as it stands"),
        (body_in(PROTOCOLS["responses"]) | {"conversation": "conv_1"}, [], "added to it"),
        (body_in(CHAT) | {"tools": [*body_in()["tools"], {"type": "web_search"}]}, [], "Add --yes"),
    ],
)
def test_what_cannot_or_should_not_be_sent_is_not(server, body, arguments, words):
    done = why(body, *arguments)
    assert (done.exit_code, server.received) == (2, []) and words in done.stderr


async def test_the_turns_request_is_found_after_a_switch_of_protocol(chat):
    session = chat(offline=True)
    await session.send("What is 2+3?")
    change(session, protocol="anthropic")
    assert request_of_turn(session.conversation) is session.conversation.exchanges[0]


def test_what_it_used_is_said(server):
    reply = {"choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}]}
    server.otherwise = lambda request: answers(reply | {"usage": {"prompt_tokens": 100, "completion_tokens": 3}})
    assert "Used: 515 tokens" in why(body_in(), expect="none").stderr and len(server.received) == 5


async def test_a_vendors_own_secret_is_sent_again_and_not_its_mask(server, chat):
    secret, session = "sk-extra-0123456789abcdefghij", chat()
    vendors, extra = session.config.vendors, {"auth": {"api_key": secret}}
    vendors["custom"] = replace(vendors["custom"], extra_body=extra)
    session.config.secrets.add(secret)
    change(session, extra_body={"auth": {"user": "me"}})
    await session.send("Hi")
    subject = subject_of(session.conversation.exchanges[0])
    assert secret not in str(subject.body)
    assert (await address(bench_context(session), subject, {})).body == server.received[0].body
    assert server.received[0].body["auth"] == {"api_key": secret, "user": "me"}
