"""Finding the tokens at which the model decided."""

import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from prompt_servers import CAPTURED

from toolglass.core.prompt.odds import Token, forks_in, tokens_in
from toolglass.core.protocols import CHAT
from toolglass.core.protocols.parts import Call
from toolglass.core.protocols.recorded import reply_in
from toolglass.core.protocols.reply import Reply


def forks(pieces, tools, called=(), text="", thought=""):
    """A piece is a token, or a token and its rival."""
    tokens = [
        Token(p, 1) if isinstance(p, str) else Token(p[0], 0.6, [Token(p[0], 0.6), Token(p[1], 0.4)]) for p in pieces
    ]
    reply = Reply([{"role": "assistant", "reasoning_content": thought}], [Call("c", n, "{}") for n in called], text)
    return [[(o.token.text, str(o.leads_to)) for o in fork.options] for fork in forks_in(tokens, reply, tools)]


def test_a_real_call_is_decided_at_its_first_token_and_where_the_names_part():
    response = json.dumps(CAPTURED["ollama"]["logprobs"])
    call, which = forks_in(tokens_in(response), reply_in(response, CHAT, {}), ["get_weather", "get_time"])
    assert [(o.token.text, round(o.token.chance, 2)) for o in call.options[:2]] == [("<", 0.93), ("The", 0.07)]
    assert [(o.token.text, o.leads_to) for o in which.options[:2]] == [("weather", "get_weather"), ("time", "get_time")]


def test_a_name_in_the_reasoning_or_in_the_words_decides_nothing():
    pieces = ["<think>", "Use", " add", "</think>", "\n\n", "I", " add", ".", ("<call>", " It"), ('"add', '"sub'), '"']
    found = forks(pieces, ["add", "sub"], ["add"], text="I add.", thought="Use add")
    assert found == [[("<call>", "a call"), (" It", "")], [('"add', "add"), ('"sub', "sub")]]


def test_the_token_after_a_name_decides_if_another_name_goes_on():
    found = forks(["<call>", "get", ('"', "_all"), "get", ("_all", '"')], ["get", "get_all"], ["get", "get_all"])
    assert found[1:] == [[('"', "get"), ("_all", "get_all")], [("_all", "get_all"), ('"', "get")]]


def test_an_answer_has_one_fork_and_a_call_without_its_tokens_has_none():
    assert forks([("Hi", "<call>"), "!"], ["add"], text="Hi!") == [[("Hi", "an answer"), ("<call>", "")]]
    assert forks(["Hi", "!"], [], text="Hi!") == forks(["Hi", "!"], ["add"], ["add"], text="Hi!") == []


def test_a_character_that_is_split_between_tokens_is_put_together():
    entries = [{"token": "?", "bytes": list(part), "logprob": 0} for part in (b"\xe5\x8c", b"\x97")]
    stream = "".join(f"data: {json.dumps({'choices': [{'logprobs': {'content': [e]}}]})}\n\n" for e in entries)
    assert [token.text for token in tokens_in(stream)] == ["", "北"]


@given(st.sets(st.integers(0, 30)))
def test_however_the_text_is_cut_the_last_fork_leaves_the_tool_that_was_called(cuts):
    raw, edges = '<c>{"name": "get_time", "a": 1}', sorted({0, *cuts, 31})
    pieces = [raw[start:end] for start, end in pairwise(edges)]
    assert forks(pieces, ["get_time", "get_times", "put"], ["get_time"])[-1][0][1] == "get_time"
