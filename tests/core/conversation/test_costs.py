"""Cached tokens, reasoning tokens and cost, from recorded replies."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import SHARED, needs_shared
from toolglass.base.redaction import Secrets
from toolglass.core.conversation import costs
from toolglass.core.conversation.summaries import response_summary, spending, totals
from toolglass.core.conversation.tree import Conversation
from toolglass.core.protocols import CHAT
from toolglass.core.protocols.recorded import reply_in, usage_in
from toolglass.core.vendors.tap import Sender, Tap

OPENAI = "https://api.openai.com/v1/chat/completions"
COUNTS = {"prompt_tokens": 1000, "completion_tokens": 100}


def answered(conversation, usage, url=OPENAI, model="gpt-4o-2024-08-06", vendor="openai"):
    body = {"model": model, "messages": []}
    text = f"data: {json.dumps({'choices': [{'finish_reason': 'stop'}], 'usage': usage})}\r\n\r\n"
    tap = Tap(conversation, Secrets())
    tap.start("POST", url, {}, b"{}", Sender(vendor), (CHAT, body))
    tap.chunk(text[:50])
    tap.chunk(text[50:])
    reply = reply_in(text, CHAT, body)
    reply.status = 200
    tap.end(reply, {})
    return conversation.exchanges[-1]


@needs_shared
@pytest.mark.parametrize(
    ("name", "cached", "reasoning"),
    [
        ("deepseek-chat-thinking-1", 512, 60),
        ("deepseek-responses-stream", 256, 14),
        ("groq-chat-stream", 0, 23),
        ("openai-responses-reasoning-stream", 0, 448),
        ("anthropic-thinking-server-tool-stream", 0, 0),
    ],
)
def test_real_replies_give_their_cached_and_reasoning_tokens(name, cached, reasoning):
    response = json.loads((SHARED / "recorded" / f"{name}.json").read_text("utf-8"))["response"]
    usage = usage_in(response if isinstance(response, str) else json.dumps(response, indent=1))
    assert (usage.cached, usage.reasoning, usage.dollars) == (cached, reasoning, None)


def test_counts_are_gathered_from_the_start_and_the_end_of_a_stream_and_never_from_arguments():
    events = [
        {"message": {"usage": {"cache_read_input_tokens": 7, "cache_creation_input_tokens": 3}}},
        {"content_block": {"input": {"usage": {"cost": 5}}}},
        {"usage": {"cache_read_input_tokens": None, "output_tokens_details": {"thinking_tokens": 9}}},
    ]
    usage = usage_in("".join(f"event: x\ndata: {json.dumps(event)}\n\n" for event in events))
    assert (usage.cached, usage.written, usage.reasoning, usage.dollars) == (7, 3, 9, None)


def test_the_vendors_own_cost_is_not_an_estimate():
    own_key = {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}
    assert spending([answered(Conversation(), COUNTS | own_key)]) == ["$0.021"]
    assert spending([answered(Conversation(), COUNTS | own_key | {"is_byok": False})]) == ["$0.0010"]
    assert spending([answered(Conversation(), COUNTS | own_key, vendor="recording")]) == []


def test_an_estimate_counts_the_cache_and_hidden_reasoning_and_a_total_says_when_some_is_unknown():
    conversation = Conversation()
    known = answered(conversation, COUNTS | {"total_tokens": 1200, "prompt_tokens_details": {"cached_tokens": 800}})
    costs.load_prices()
    # 200 in at $2.50 a million, 800 cached at $1.25, and 200 out at $10.
    assert response_summary(known)[2:6] == ["1000→100 tokens", "800 cached", "100 reasoning", "$0.0035 est."]
    answered(conversation, COUNTS, url="http://127.0.0.1:1/v1/chat/completions")
    assert "$0.0035 est." in totals(conversation)
    assert spending([answered(conversation, COUNTS, model="no-such-model")]) == []
    assert totals(conversation, brief=True)[:3] == ["3 requests", "3,300 tokens", "≥ $0.0035 est."]


def test_showing_a_request_never_loads_the_prices():
    code = "import sys, toolglass.core.conversation.costs; assert 'genai_prices' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not costs.may_be_billed(answered(Conversation(), COUNTS, url="http://localhost:11434/v1/chat/completions"))


KEYS = st.sampled_from(["cost", "cached_tokens", "total_tokens", "prompt_tokens_details", "is_byok", *COUNTS])
VALUES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@given(st.dictionaries(KEYS, VALUES | st.dictionaries(KEYS, VALUES)))
def test_any_usage_can_be_summed_up(usage):
    assert all("-" not in fact for fact in spending([answered(Conversation(), usage)]))
