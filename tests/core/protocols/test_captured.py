"""Requests as people hold them."""

import json
import pprint
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base import limits
from toolglass.core.protocols.captured.requests import choose_request, find_requests

KEY = "sk-theirs-9876543210fedcba"
URL = "https://llm.invalid/v1/chat/completions"
BODY = {
    "model": "m",
    "messages": [{"role": "user", "content": 'It\'s "北京" $HOME \\ ^ {[\ncurl -d x'}],
    "stream": True,
}


def har(body, url=URL):
    request = {"url": url, "headers": [{"name": "x-api-key", "value": KEY}], "postData": {"text": json.dumps(body)}}
    reply = {"content": {"text": json.dumps(BODY)}}
    return json.dumps({"log": {"entries": [{"request": request, "response": reply}]}}, indent=1)


def for_cmd(body):
    quoted = json.dumps(body).replace("\\", "\\\\").replace('"', '\\"')
    escaped = "".join(f"^{char}" if char in '^"\\{}[]$' else char for char in quoted)
    return f'curl ^"{URL}^" ^\n  -H ^"Authorization: Bearer {KEY}^" ^\n  --data-raw ^"{escaped}^"'


def ansi(body):
    return "$'" + json.dumps(body).replace("\\", "\\\\").replace("'", "\\'") + "'"


FORMS = {
    "json": lambda body: json.dumps(body, indent=2),
    "printed": repr,
    "pprint": lambda body: pprint.pformat(body, width=50),
    "log": lambda body: f"[10:01] it's up (pid=3)\n[10:02] DEBUG sending {json.dumps(body)} to x\nbye",
    "fenced": lambda body: f"Why?\n```json\n{json.dumps(body, indent=0)}\n```",
    "sdk log": lambda body: f"Request options: { ({'headers': {'Authorization': KEY}, 'json_data': body})!r}",
    "json log": lambda body: json.dumps({"level": "debug", "msg": f"body={json.dumps(body)}"}) + '\n{"level": "info"}',
    "bytes": lambda body: f"send: {json.dumps(body).encode()!r}",
    "string": lambda body: f"msg=request body={json.dumps(json.dumps(body))}",
    "call": lambda body: (
        f"client.create({', '.join(f'{k}={v!r}' for k, v in body.items())}, api_key={KEY!r}, n=NOT_GIVEN)"
    ),
    "batch": lambda body: json.dumps({"custom_id": "1", "url": "/v1/chat/completions", "body": body}),
    "har": har,
    "curl": lambda body: (
        f"$ curl {URL} \\\n -H 'Authorization: Bearer {KEY}' -d {shlex.quote(json.dumps(body))} | jq ."
    ),
    "curl from a browser": lambda body: f"curl '{URL}?key={KEY}' --data-raw {ansi(body)}",
    "curl for cmd": for_cmd,
    "curl with a heredoc": lambda body: f"curl -s {URL} --json=@- <<'EOF'\n{json.dumps(body, indent=1)}\nEOF\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_form_gives_the_body_and_no_key(form, newline):
    requests = find_requests(FORMS[form](BODY).replace("\n", newline))
    assert [request.body for request in requests.found] == [BODY]
    assert not requests.unreadable
    assert KEY not in repr(requests)


@given(st.sampled_from(list(FORMS)), st.text(st.sampled_from("a 北'\"\\\n{}[]()<>^$`|;#=:,"), max_size=12))
def test_any_words_come_back_the_same(form, words):
    body = {"model": "m", "messages": [{"role": "user", "content": words}]}
    assert [request.body for request in find_requests(FORMS[form](body)).found] == [body]


@pytest.mark.parametrize("form", FORMS)
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9), st.text("'\"\\\n{}[]()<>^$*.-0\0é=", max_size=3))))
def test_no_damage_makes_a_reader_raise(form, changes):
    text = FORMS[form](BODY)
    for at, length, new in changes[:5]:
        text = text[: at % (len(text) + 1)] + new + text[at % (len(text) + 1) + length :]
    for request in find_requests(text).found:
        assert all(isinstance(message, dict) for message in request.body[request.protocol.history_field])


@pytest.mark.parametrize("form", ["curl", "har", "sdk log", "curl from a browser", "curl for cmd", "call"])
def test_a_key_that_the_body_repeats_is_masked(form):
    [request] = find_requests(FORMS[form](BODY | {"user": KEY})).found
    assert request.body["user"] == "[key hidden]"


def test_sdk_objects_become_the_fields_that_they_set():
    [request] = find_requests(
        "[{'role': <Role.USER: 'user'>, 'content': '<b c>'}, {'role': 'assistant', 'content': "
        "[ToolUseBlock(id='t', caller=None, input={'a': None}, name='f', type='tool_use')]}]"
    ).found
    assert request.protocol.name == "anthropic"
    assert request.body["messages"] == [
        {"role": "user", "content": "<b c>"},
        {"role": "assistant", "content": [{"id": "t", "input": {"a": None}, "name": "f", "type": "tool_use"}]},
    ]


def test_nothing_is_run_expanded_or_opened():
    Path("body.json").write_text(json.dumps(BODY))
    for text in ("[{'role': 'user', 'content': open('ran', 'w').name}]", f"curl {URL} $(touch ran) -d @body.json"):
        requests = find_requests(text)
        assert (len(requests.found), len(requests.unreadable)) == (0, 1)
    assert not Path("ran").exists()


def test_a_row_that_is_cut_short_costs_only_its_own_line():
    row = json.dumps(BODY)
    requests = find_requests("\n".join([row, row[:55], "", row, row[:-1], row]))
    assert [request.line for request in requests.found] == [1, 4, 6]
    assert [each.line for each in requests.unreadable] == [2, 5]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(BODY)[:-1] + ",}",
        f"curl {URL} -d '{json.dumps(BODY)[:50]}",
        "[{'role': 'user', 'content': 'a'}, ...]",
        "[{'role': 'user', 'content': " + "[" * 5000 + "]" * 5000 + "}]",
        "[{'role': 'user', 'content': '" + "a" * limits.LITERAL_BYTES + "'}]",
    ],
    ids=["comma", "quote", "ellipsis", "deep", "long"],
)
def test_a_broken_request_is_not_read_in_part(text):
    requests = find_requests(text)
    assert (len(requests.found), len(requests.unreadable)) == (0, 1)


@pytest.mark.parametrize(
    "text",
    [
        'Sort these: [{"name": "Ada", "role": "admin"}, {"name": "Bo", "role": "user"}]',
        '{"input": "abc", "output": "cba"}',
        '{"messages": ["hi", "ho"]}',
        "What does {'role': role} do? And curl -s, isn't that quiet?",
        har({"model": "text-embedding-3", "input": "x"}, "https://llm.invalid/v1/embeddings"),
    ],
)
def test_other_json_is_no_request(text):
    requests = find_requests(text)
    assert not (requests.found or requests.unreadable or requests.foreign)


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("{'messages': [HumanMessage(content='hi', additional_kwargs={})]}", "LangChain"),
        ('[{"lc": 1, "type": "constructor", "kwargs": {"content": "hi"}}]', "LangChain"),
        ('[{"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a"}]}]', "Vercel AI SDK"),
        ('{"messages": [{"role": "user", "parts": [{"type": "text", "text": "hi"}]}]}', "Vercel AI SDK"),
        ('{"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}', "Gemini"),
        ('{"contents": [{"parts": [{"text": "hi"}]}]}', "Gemini"),
        ('[{"kind": "request", "parts": [{"part_kind": "user-prompt"}]}]', "pydantic-ai"),
    ],
)
def test_a_frameworks_own_form_is_named(text, form):
    requests = find_requests(text)
    assert (requests.found, requests.foreign) == ([], form)


def test_the_request_that_failed_in_a_har_file_is_named():
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Go."}]})
    entries = [{"request": {"postData": {"text": body}}, "response": {"status": status}} for status in (200, 400)]
    _, hint = choose_request(find_requests(json.dumps({"log": {"entries": entries}})), "a.har", None)
    assert "Request 2 got a 400: --conversation 2" in str(hint)
