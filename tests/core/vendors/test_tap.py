"""The tap with another program's traffic: any bytes, any path, several conversations in one file."""

import json
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import KEY
from toolglass.base.redaction import MASK, Secrets
from toolglass.core.conversation.tree import Conversation
from toolglass.core.protocols import read_request
from toolglass.core.protocols.reply import Reply
from toolglass.core.recordings.file import parse_conversations
from toolglass.core.recordings.recorder import Recorder
from toolglass.core.vendors.tap import Sender, Tap

URL = "http://127.0.0.1:1/v1/chat/completions"
SPELLINGS = [
    lambda body: json.dumps(body).encode(),
    lambda body: json.dumps(body, indent=2, ensure_ascii=False).encode(),
    lambda body: json.dumps(body, sort_keys=True).replace("0.5", "5E-1").encode() + b"\r\n",
    lambda body: json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(),
]


class Recording:
    def __init__(self, count):
        self.path = Path("run.jsonl")
        self.path.unlink(missing_ok=True)
        self.recorder = Recorder(self.path, pytest.fail)
        self.conversations = [Conversation() for _ in range(count)]
        for number, conversation in enumerate(self.conversations):
            conversation.listeners.append(partial(self.recorder, conversation=number))

    def start(self, which, content, method="POST", url=URL, headers=None):
        tap = Tap(self.conversations[which], Secrets([KEY]))
        tap.start(
            method,
            url,
            headers or {},
            content,
            Sender("custom"),
            read_request(url, content) if method == "POST" else None,
        )
        return tap

    def reopened(self):
        self.recorder.close()
        return parse_conversations(self.path.read_bytes(), self.path)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(SPELLINGS), st.text(max_size=80)), max_size=12))
def test_interleaved_conversations_keep_their_own_exact_bytes_and_chunks(requests):
    run, histories, sent, taps = Recording(3), [[], [], []], [[], [], []], []
    for which, spell, text in [(0, SPELLINGS[0], "a"), (1, SPELLINGS[1], "b"), (2, SPELLINGS[2], "c"), *requests]:
        histories[which].append({"role": "user", "content": text})
        sent[which].append(spell({"model": "m", "messages": histories[which], "temperature": 0.5}))
        taps.append((which, run.start(which, sent[which][-1])))
    for which, tap in reversed(taps):
        tap.chunk(f"reply to {which}")
        tap.end(Reply(status=200), {})
    for conversations in (run.conversations, run.reopened()):
        for which, conversation in enumerate(conversations):
            assert [exchange.content for exchange in conversation.exchanges] == sent[which]
            assert conversation.exchanges[-1].messages == histories[which]
            assert {chunk.text for e in conversation.exchanges for chunk in e.chunks} == {f"reply to {which}"}


@given(st.binary(), st.sampled_from(["GET", "DELETE", "POST"]), st.sampled_from([URL, "http://127.0.0.1:1/v1/models"]))
def test_any_other_request_is_kept_whole_and_joins_no_branch(content, method, url):
    run = Recording(1)
    run.start(0, content, method, url).end(Reply(status=404), {})
    (conversation,) = run.reopened()
    (request,) = conversation.requests.values()
    assert (request.record.method, request.record.url, request.content) == (method, url, content)
    assert request.ended.status == 404 and not conversation.path


def test_the_file_grows_linearly_though_conversations_interleave_and_a_field_changes_before_the_history():
    run, histories, sizes = Recording(2), [[], []], []
    tools = [{"name": f"tool_{n}", "description": "Does a thing. " * 20} for n in range(10)]
    for turn in range(100):
        for which in (0, 1):
            histories[which].append({"role": "user", "content": "Say the same long thing again. " * 10})
            body = {"request": turn, "messages": histories[which], "tools": tools, "seed": turn}
            run.start(which, json.dumps(body).encode()).end(Reply(status=200), {})
        sizes.append(run.path.stat().st_size)
    assert sizes[99] - sizes[79] < 1.2 * (sizes[29] - sizes[9])
    assert run.reopened()[1].exchanges[-1].content == json.dumps(body).encode()


def test_keys_are_masked_in_headers_by_name_and_in_the_url_and_body_by_value():
    run = Recording(1)
    body = json.dumps({"messages": [{"role": "user", "content": KEY}]}).encode()
    run.start(0, body, url=f"{URL}?key={KEY}", headers={"Authorization": "Bearer unknown-1", "api-key": "unknown-2"})
    exchange = run.reopened()[0].exchanges[0]
    assert exchange.content == body.replace(KEY.encode(), MASK.encode())
    assert exchange.record.headers == {"Authorization": "Bearer ••••", "api-key": "••••"}
    assert KEY not in run.path.read_text("utf-8")
