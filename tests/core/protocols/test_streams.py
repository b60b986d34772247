"""Odd but real stream shapes, recorded traffic, and the kinds that they are samples of."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import ROOT, SHARED, Canned, answers, event, needs_shared
from toolglass.base.jsontext import encode
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.framing import describe_failure, read_reply

SAMPLES = sorted((ROOT / "tests/data/streams").glob("*.json"))
TOOLS = {"calculate", "get_weather"}


async def fold_text(protocol, *chunks):
    async def stream():
        for chunk in chunks:
            yield chunk

    fold = PROTOCOLS[protocol].reply_builder(TOOLS)
    await read_reply(stream(), fold)
    return fold.finish()


def fold_events(protocol, events):
    fold = PROTOCOLS[protocol].reply_builder(TOOLS)
    for data in events:
        fold.event(data)
        fold.messages()
    return fold.finish()


def fold_fragments(fragments, finish="tool_calls"):
    chunks = [{"choices": [{"delta": {"tool_calls": [fragment]}}]} for fragment in fragments]
    return fold_events("chat", [*chunks, {"choices": [{"finish_reason": finish}]}])


def piece(index=None, id=None, name=None, arguments=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def meaning(calls):
    return [(call.name, json.loads(call.arguments)) for call in calls]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
async def test_sample_stream_gives_its_expected_result(path, server, chat):
    case = json.loads(path.read_text("utf-8"))
    server.script = [Canned([case["body"]], case["status"], {"content-type": case["content_type"]})]
    session, expect = chat(), case["expect"]
    assert await session.send("go") != expect.get("error", False)
    ran = [(run.record.name, json.loads(run.record.arguments)) for run in session.conversation.runs]
    assert ran == [(call["name"], json.loads(call["arguments"] or "{}")) for call in expect["calls"]]
    assert all(text in server.received[-1].content.decode() for text in expect.get("echo", ()))
    assert "".join(chunk.text for chunk in session.conversation.exchanges[0].chunks) == case["body"]
    if "text" in expect:
        assert session.conversation.nodes[2].text == expect["text"]


RECORDED = {
    "anthropic-thinking-1": ["get_user_country"],
    "anthropic-thinking-2": "Mexico City",
    "anthropic-thinking-server-tool-stream": "428,330,955",
    "anthropic-tool-stream": ["get_weather"],
    "deepseek-chat-thinking-1": ["load_capability"],
    "deepseek-chat-thinking-2": ["get_player_name", "roll_dice"],
    "deepseek-responses-stream": ["get_temperature"],
    "groq-400": ValueError("Tool call validation failed"),
    "groq-chat-stream": ["get_something_by_name"],
    "groq-error-in-stream": ValueError("Tool call validation failed"),
    "openai-chat-stream": ["get_capital"],
    "openai-responses-400": ValueError("Item 'rs_"),
    "openai-responses-reasoning-stream": ["final_result"],
    "openai-responses-stream": ["get_capital"],
}


@needs_shared
@pytest.mark.parametrize("name", RECORDED)
async def test_recorded_body_parses(name):
    case, expected = json.loads((SHARED / f"recorded/{name}.json").read_text("utf-8")), RECORDED[name]
    text = case["response"] if isinstance(case["response"], str) else json.dumps(case["response"])
    reply = await fold_text(case["protocol"], text)
    if isinstance(expected, ValueError):
        assert (reply.error if case["status"] == 200 else describe_failure(400, text)).startswith(str(expected))
        assert reply.calls == []
    elif isinstance(expected, str):
        assert (reply.error, reply.calls) == (None, []) and expected in reply.text
    else:
        assert [name for name, _ in meaning(reply.calls)] == expected
        assert (reply.error, reply.repairs) == (None, []) and reply.tokens_in and reply.tokens_out


A, B = '{"expression": "1"}', '{"expression": "2"}'
ONE, TWO = (
    [("calculate", {"expression": "1"})],
    [("calculate", {"expression": "1"}), ("calculate", {"expression": "2"})],
)
ODD_FRAGMENTS = {
    "late id": ([piece(0, None, "calculate", A[:5]), piece(0, "a", None, A[5:])], ONE),
    "late name": ([piece(0, "a", None, A[:5]), piece(0, None, "calculate", A[5:])], ONE),
    "blank id and name": ([piece(0, "a", "calculate", A[:5]), piece(0, "", "", A[5:])], ONE),
    "split name": ([piece(0, "a", "calc"), piece(0, None, "ulate"), piece(0, None, None, A)], ONE),
    "growing name": ([piece(0, "a", "calc"), piece(0, None, "calculate"), piece(0, None, None, A)], ONE),
    "id changes": ([piece(0, "a", "calculate", A[:5]), piece(0, "b", None, A[5:])], ONE),
    "index changes": (
        [piece(0, "a", "calculate", A[:5]), piece(1, None, None, A[5:9]), piece(2, None, None, A[9:])],
        ONE,
    ),
    "index changes under one id": ([piece(0, "a", "calculate", A[:5]), piece(1, "a", None, A[5:])], ONE),
    "index as text": ([piece("0", "a", "calculate", A[:5]), piece(0, None, None, A[5:])], ONE),
    "cumulative": ([piece(0, "a", "calculate", A[:5]), piece(0, None, None, A[:9]), piece(0, None, None, A)], ONE),
    "sent twice": (
        [piece(0, "a", "calculate", A[:5]), piece(0, None, None, A[5:]), piece(0, "a", "calculate", A)],
        ONE,
    ),
    "placeholder first": ([piece(0, "a", "calculate", "{}"), piece(0, None, None, A)], ONE),
    "empty last fragment": ([piece(0, "a", "calculate", A), piece(1, "", "", "")], ONE),
    "out of order": ([piece(1, "b", "calculate", B), piece(0, "a", "calculate", A)], TWO),
    "one id twice": ([piece(0, "a", "calculate", A), piece(1, "a", "calculate", B)], TWO),
    "one id twice, in fragments": (
        [piece(0, "a", "calculate"), piece(0, "a", None, A), piece(1, "a", "calculate"), piece(1, "a", None, B)],
        TWO,
    ),
    "no index or id": ([piece(name="calculate"), piece(arguments=A), piece(name="calculate"), piece(arguments=B)], TWO),
    "interleaved by id": (
        [
            piece(0, "a", "calculate", A[:5]),
            piece(0, "b", "calculate", B[:5]),
            piece(0, "a", None, A[5:]),
            piece(0, "b", None, B[5:]),
        ],
        TWO,
    ),
    "two tools, one index": (
        [piece(0, None, "get_weather", ""), piece(0, None, "calculate", A)],
        [("get_weather", {}), *ONE],
    ),
}


@pytest.mark.parametrize("name", ODD_FRAGMENTS)
def test_odd_fragments_give_the_calls_that_were_meant(name):
    fragments, expected = ODD_FRAGMENTS[name]
    reply = fold_fragments(fragments)
    assert meaning(reply.calls) == expected
    assert len({call.id for call in reply.calls if call.id}) == len(expected)


@pytest.mark.parametrize("arguments", ["", '{"expression": "12', A + '{"expr'])
def test_arguments_cut_by_the_token_limit_never_run(arguments):
    reply = fold_fragments([piece(0, "a", "calculate", arguments)], "length")
    assert reply.calls == [] and "token limit" in str(reply.error)


def test_responses_as_llama_cpp_streams_it_with_only_a_call_id():
    events = []
    for call_id, arguments in (("fc_a", A), ("fc_b", B)):
        item = {"type": "function_call", "call_id": call_id, "name": "calculate", "arguments": ""}
        events.append({"type": "response.output_item.added", "item": item})
        events.append({"type": "response.function_call_arguments.delta", "item_id": call_id, "delta": arguments})
    assert meaning(fold_events("responses", [*events, {"type": "response.completed"}]).calls) == TWO


ARGUMENTS = st.dictionaries(
    st.text(max_size=4), st.text(max_size=8) | st.dictionaries(st.text(max_size=2), st.integers())
)


@given(st.lists(ARGUMENTS, min_size=1, max_size=4), st.integers(1, 9), st.sampled_from(list(PROTOCOLS)), st.randoms())
def test_any_split_and_interleaving_gives_the_same_calls(wanted, size, protocol, random):
    def opening(at):
        return {
            "chat": {"choices": [{"delta": {"tool_calls": [piece(at, f"c{at}", "calculate")]}}]},
            "anthropic": {
                "type": "content_block_start",
                "index": at,
                "content_block": {"type": "tool_use", "id": f"c{at}", "name": "calculate", "input": {}},
            },
            "responses": {
                "type": "response.output_item.added",
                "output_index": at,
                "item": {"type": "function_call", "call_id": f"c{at}", "name": "calculate"},
            },
        }[protocol]

    def more(at, text):
        return {
            "chat": {"choices": [{"delta": {"tool_calls": [piece(at, arguments=text)]}}]},
            "anthropic": {"type": "content_block_delta", "index": at, "delta": {"partial_json": text}},
            "responses": {"type": "response.function_call_arguments.delta", "output_index": at, "delta": text},
        }[protocol]

    texts = [json.dumps(arguments) for arguments in wanted]
    queues = [[more(at, text[i : i + size]) for i in range(0, len(text), size)] for at, text in enumerate(texts)]
    events = [opening(at) for at in range(len(texts))]
    while queues := [queue for queue in queues if queue]:
        events.append(random.choice(queues).pop(0))
    events += [{"choices": [{"finish_reason": "tool_calls"}]}, {"type": "message_stop"}, {"type": "response.completed"}]
    assert meaning(fold_events(protocol, events).calls) == [("calculate", arguments) for arguments in wanted]


KEYS = "choices delta message content tool_calls function name arguments id index type item item_id output_index response output status usage content_block partial_json text thinking input call_id reasoning_details summary finish_reason stop_reason".split()  # noqa: E501, SIM905
TYPES = "content_block_start content_block_delta message_delta message_stop tool_use text thinking function_call message reasoning response.output_item.added response.output_item.done response.output_text.delta response.function_call_arguments.delta response.function_call_arguments.done response.reasoning_summary_text.delta response.completed".split()  # noqa: E501, SIM905
LEAVES = (
    st.none() | st.booleans() | st.integers(-1, 2) | st.sampled_from([*TYPES, "", "{", "}", A, "calculate", "\ud83d"])
)
JUNK = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner), max_leaves=10
)
EVENTS = st.builds(
    lambda kind, at, inner: (
        {"type": kind, "index": at, "output_index": at, "choices": [{"delta": inner, "message": inner}]}
        | dict.fromkeys(("item", "content_block", "delta"), inner)
        | {"response": {"output": [inner]}, "content": [inner], "output": [inner]}
    ),
    st.sampled_from(TYPES),
    LEAVES,
    st.builds(
        lambda a, b: a | b,
        st.dictionaries(st.sampled_from(KEYS), JUNK, max_size=4),
        st.fixed_dictionaries({"type": st.sampled_from(TYPES)}),
    ),
)


@given(st.sampled_from(list(PROTOCOLS)), st.lists(EVENTS, max_size=5), st.booleans())
def test_no_event_makes_a_fold_raise(protocol, events, as_document):
    fold = PROTOCOLS[protocol].reply_builder(TOOLS)
    for data in json.loads(json.dumps(events)):
        (fold.whole if as_document else fold.event)(data)
        fold.messages()
    fold.ended = True
    reply = fold.finish()
    assert encode(reply.messages) and all(call.id and call.name for call in reply.calls)
    assert len({call.id for call in reply.calls}) == len(reply.calls)


HELLO = event({"content": "你好"}) + event({}, "stop")
FRAMINGS = {
    "CRLF": HELLO.replace("\n", "\r\n"),
    "BOM": "\ufeff" + HELLO,
    "no space": HELLO.replace("data: ", "data:"),
    "no last blank line": HELLO.rstrip(),
    "no blank lines": HELLO.replace("\n\n", "\n"),
    "JSON lines": HELLO.replace("data: ", ""),
    "keep-alive data": "data: ping\n\n" + HELLO,
    "only [DONE]": event({"content": "你好"}) + "data: [DONE]\n\n",
    "plain JSON": '\n\n {"choices": [{"message": {"content": "你好"}, "finish_reason": "stop"}]}',
}


@pytest.mark.parametrize("name", FRAMINGS)
async def test_any_framing_in_any_pieces(name):
    for chunks in ([FRAMINGS[name]], FRAMINGS[name]):
        reply = await fold_text("chat", *chunks)
        assert (reply.text, reply.error) == ("你好", None)


async def test_a_damaged_event_is_never_papered_over():
    parts = [event({"tool_calls": [piece(0, "a", "calculate", text)]}) for text in ('{"expression": "1', "00", '"}')]
    reply = await fold_text("chat", parts[0], parts[1][:40] + "\n\n", parts[2], event({}, "tool_calls"))
    assert reply.calls == [] and "not valid JSON" in str(reply.error)


async def test_an_emoji_split_between_chunks_is_whole_again():
    reply = await fold_text("chat", event({"content": "\ud83d"}), event({"content": "\ude00"}), event({}, "stop"))
    assert reply.text == "😀"


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "the words", "type": "x"}, "request_id": "1"},
        {"type": "error", "error": {"type": "x", "message": "the words"}},
        [{"error": {"code": 400, "message": "the words"}}],
        {"error": {"message": "Provider returned error", "metadata": {"raw": '{"error": {"message": "the words"}}'}}},
        {"object": "error", "message": "the words"},
        {"object": "error", "message": {"detail": [{"msg": "the words"}]}},
        {"error": "the words"},
    ],
)
async def test_every_error_shape_yields_the_vendors_words(body, server, chat):
    server.script = [answers(body, 400)]
    session = chat()
    assert not await session.send("hi")
    error = session.conversation.exchanges[0].ended.error
    assert error.endswith("the words") and "{" not in error


@pytest.mark.parametrize("status", [200, 404])
async def test_a_web_page_is_called_one(status, server, chat):
    server.script = [Canned(["<!doctype html><title>Hotel &amp; Wi-Fi</title>"], status, {"content-type": "text/html"})]
    session = chat()
    assert not await session.send("hi")
    assert 'web page ("Hotel & Wi-Fi")' in str(session.conversation.exchanges[0].ended.error)
