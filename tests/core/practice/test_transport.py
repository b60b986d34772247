import asyncio
import json

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import edit_tool
from toolglass.core.practice import transport
from toolglass.core.protocols import PROTOCOLS
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text, Thought
from toolglass.core.protocols.reply import error_words
from toolglass.tools.builtin import builtin_tools
from toolglass.tools.builtin.weather import samples as weather_samples
from toolglass.tools.schemas.strict import strict_schema

TOOLS = [tool.definition for tool in builtin_tools("en", True, {})]
ASK, CALL = Text("user", "What is 2+2?"), Call("c1", "calculate", '{"expression": "2+2"}')
RESULT = Result("c1", '{"expression": "2+2", "result": 4}')
THINK = {"reasoning_effort": "medium"}


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(transport, "PACE", 0)
    monkeypatch.setattr(weather_samples, "DELAY_SECONDS", 0)


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return PROTOCOLS[request.param]


@pytest.fixture
def talk(chat, protocol):
    """Runs prompts through a real session. Gives the last turn's calls, reply by reply, and its answer."""

    async def run(*prompts, **flags):
        session = chat(offline=True, protocol=protocol.name, **flags)
        for prompt in prompts:
            start = len(session.conversation.messages)
            assert await session.send(prompt)
        parts = [part for message in session.conversation.messages[start:] for part in protocol.read(message)]
        replies = [[]]
        for part in parts:
            if isinstance(part, Call):
                replies[-1].append(part.name)
            elif isinstance(part, Result):
                replies.append([])
        return [reply for reply in replies if reply], parts[-1].text

    return run


def request(protocol, parts, tools=TOOLS, choice=None):
    offer = protocol.write_offer(Offer(tools, choice))
    return {"model": "rules", protocol.history_field: protocol.write(parts)} | offer | protocol.required_fields()


async def post(protocol, body):
    async with httpx2.AsyncClient(transport=transport.PracticeTransport()) as client:
        return await client.post(f"http://practice.invalid/v1{protocol.path}", content=json.dumps(body))


async def reply_to(protocol, body):
    response, fold = await post(protocol, body), protocol.reply_builder()
    assert response.status_code == 200, response.text
    fold.whole(response.json())
    return fold.finish()


async def refusal(protocol, body):
    response = await post(protocol, body)
    assert response.status_code == 400
    assert response.json()["error"]["type"] == "invalid_request_error"
    return error_words(response.json())


def weather(name, temperature):
    return json.dumps({"place": {"name": name}, "current": {"temperature": temperature}, "unit": "°C"})


async def test_the_parallel_toggle_decides_how_calls_are_grouped(talk):
    together, answer = await talk("成都和广州哪边更暖和？")
    assert together == [["get_weather", "get_weather"]]
    assert "**广州**更暖和" in answer and "示例" in answer
    assert await talk("成都和广州哪边更暖和？", parallel=False) == ([["get_weather"], ["get_weather"]], answer)


async def test_weather_is_chained_into_the_calculator_while_thinking_and_strict(talk):
    replies, answer = await talk("用计算器把哈尔滨此刻的温度换成华氏度。", thinking=True, strict=True)
    assert replies == [["get_weather"], ["calculate"]]
    assert "6.5°C" in answer and "43.7°F" in answer


async def test_a_follow_up_goes_on_from_the_last_result(talk):
    assert await talk("What is 3 + 4?", "Multiply that by 6") == ([["calculate"]], "`7 * 6` = **42**")


async def test_tool_choice_is_obeyed(talk):
    replies, answer = await talk("What is 2+2?", tool_choice="none")
    assert replies == [] and "without tools" in answer
    replies, answer = await talk("Hello!", tool_choice="required")
    assert replies == [["calculate"]] and "did not need" in answer
    replies, answer = await talk("Convert the temperature in Harbin to Fahrenheit", tool_choice="calculate")
    assert replies == [["calculate"], ["get_weather"], ["calculate"]] and "43.7°F" in answer


@pytest.mark.parametrize("prompt", ["6 * 7, with bad arguments", "Use broken JSON: 6 * 7", "用错误的参数计算 6 * 7"])
async def test_bad_arguments_are_corrected_from_the_error(talk, prompt):
    replies, answer = await talk(prompt, lang="en" if prompt.isascii() else "zh")
    assert replies == [["calculate"], ["calculate"]]
    assert "**42**" in answer and ("arguments" if prompt.isascii() else "参数不符合") in answer


async def test_other_errors_are_reported_and_not_retried(talk):
    replies, answer = await talk("Calculate 9**9**9")
    assert replies == [["calculate"]] and "too large" in answer


@pytest.mark.parametrize(
    ("prompt", "words"), [("hi", "Hello!"), ("Tell me a joke", "not understand"), ("你好", "你好！")]
)
async def test_small_talk_needs_no_tool(protocol, prompt, words):
    reply = await reply_to(protocol, request(protocol, [Text("user", prompt)]))
    assert not reply.calls and words in reply.text


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ('{"expression": "2+2", "result": 5}', "= **5**"),
        ('{"expression": "2+2", "result": "[x](y)"}', r"\[x\](y)"),
        ("{'expression': '2+2', 'result': 4}", "not JSON, so I can only quote it: `{'expression'"),
        ('{"error": "The user refused to run this call."}', "The user refused"),
    ],
)
async def test_the_answer_is_whatever_the_result_says(protocol, content, shown):
    reply = await reply_to(protocol, request(protocol, [ASK, CALL, Result("c1", content)]))
    assert not reply.calls and shown in reply.text


@pytest.mark.parametrize(
    ("prompt", "expressions"),
    [
        ("Convert the temperatures in Aa and Bb to Fahrenheit", ["-12.5 * 9 / 5 + 32", "3 * 9 / 5 + 32"]),
        ("What is the temperature difference between Aa and Bb?", ["3 - (-12.5)"]),
    ],
)
async def test_chains_take_negative_temperatures(protocol, prompt, expressions):
    calls = [Call(city, "get_weather", json.dumps({"city": city})) for city in ("Aa", "Bb")]
    results = [Result("Aa", weather("Aa", -12.5)), Result("Bb", weather("Bb", 3))]
    reply = await reply_to(protocol, request(protocol, [Text("user", prompt), *calls, *results]))
    assert [json.loads(call.arguments)["expression"] for call in reply.calls] == expressions


@pytest.mark.parametrize(
    ("prompt", "calls"),
    [
        ("What time is it in Tokyo?", [("get_time", {"city": "Tokyo"})]),
        ("现在几点", [("get_time", {})]),
        ("东京现在几点？", [("get_time", {"city": "东京"})]),
        ("Weather in Oslo", [("tool_1", {"city": "Oslo"})]),
        ("17 times 23", [("tool_0", {"expression": "17 * 23"})]),
    ],
)
async def test_renamed_tools_and_the_users_own_are_told_apart(protocol, prompt, calls):
    clock = {"name": "get_time", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
    tools = [clock, *(tool | {"name": f"tool_{at}", "description": ""} for at, tool in enumerate(TOOLS))]
    reply = await reply_to(protocol, request(protocol, [Text("user", prompt)], tools))
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == calls


async def test_a_stream_needs_no_repair_and_says_what_plain_json_says(protocol):
    body, fold = request(protocol, [ASK]) | THINK, protocol.reply_builder()
    response = await post(protocol, body | {"stream": True, "stream_options": {"include_usage": True}})
    for line in response.text.split("\n"):
        if line.startswith("data: {"):
            fold.event(json.loads(line.removeprefix("data: ")))
    streamed, whole = fold.finish(), await reply_to(protocol, body)
    assert (streamed.error, streamed.repairs) == (None, [])
    assert streamed.calls[0].arguments == whole.calls[0].arguments == CALL.arguments
    assert (streamed.tokens_in, streamed.tokens_out) == (whole.tokens_in, whole.tokens_out) > (0, 0)
    assert isinstance(protocol.read(streamed.messages[0])[0], Thought)


async def test_broken_histories_are_refused(protocol):
    assert "c1" in await refusal(protocol, request(protocol, [ASK, CALL]))
    assert "c1" in await refusal(protocol, request(protocol, [ASK, CALL, ASK, RESULT]))
    assert "tool" in await refusal(protocol, request(protocol, [ASK, RESULT]))
    assert "c2" in await refusal(protocol, request(protocol, [ASK, CALL, Result("c2", "4")]))
    assert "string" in await refusal(protocol, request(protocol, [ASK, CALL, Result("c1", {"result": 4})]))
    assert "pattern" in await refusal(protocol, request(protocol, [ASK], [TOOLS[0] | {"name": "a b"}]))
    assert "absent" in await refusal(protocol, request(protocol, [ASK], choice="absent"))


@pytest.mark.parametrize("name", ["chat", "responses"])
async def test_arguments_must_be_a_string(name):
    body = request(PROTOCOLS[name], [ASK, Call("c1", "calculate", {}), RESULT])
    assert "arguments': expected a string" in await refusal(PROTOCOLS[name], body)


async def test_reasoning_must_come_back_only_for_this_turns_calls_made_while_thinking(protocol):
    reply = await reply_to(protocol, request(protocol, [ASK]) | THINK)
    intact = [*protocol.write([ASK]), *reply.messages, *protocol.write([Result(reply.calls[0].id, "4")])]
    stripped = list(filter(None, map(protocol.without_reasoning, intact)))
    body = request(protocol, [ASK, CALL, RESULT])
    assert "must be passed back" in await refusal(protocol, body | THINK | {protocol.history_field: stripped})
    for healthy in (
        THINK,
        THINK | {protocol.history_field: intact},
        THINK | {protocol.history_field: stripped + protocol.write([ASK])},
        {protocol.history_field: stripped},
    ):
        assert (await post(protocol, body | healthy)).status_code == 200


async def test_its_one_model_is_listed():
    async with httpx2.AsyncClient(transport=transport.PracticeTransport()) as client:
        assert (await client.get("http://practice.invalid/v1/models")).json()["data"][0]["id"] == "rules"


KEYS = (
    "type properties required items enum anyOf $ref const default minimum exclusiveMinimum maxLength format city id "
    "expression result error current temperature unit outlook place name role content tool_calls function messages "
    "input tools tool_choice stream text call_id arguments"
)
WORDS = (
    "weather in Oslo and , ( ) - . 2 1e999 times that convert fahrenheit difference average tomorrow calculate tool "
    "bad arguments 天气 北京 和 的 一 万 点 百分之 乘以 呢 hundred object array integer number string user function #"
)
texts = st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=12).flatmap(
    lambda words: st.sampled_from([" ".join(words), "".join(words)])
)
leaves = st.none() | st.booleans() | st.integers() | st.sampled_from([10**400, -1.5, 1e308, "\ud800", *WORDS.split()])
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)
objects = st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=4)
protocols = st.sampled_from(list(PROTOCOLS.values()))


@given(protocols, st.data())
def test_no_body_crashes_it(protocol, data):
    holder = body = request(protocol, [ASK, CALL, RESULT], json.loads(json.dumps(TOOLS)), "calculate")
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = data.draw(values)
    assert asyncio.run(post(protocol, body | data.draw(st.just({}) | objects))).status_code in (200, 400)


@given(protocols, texts, texts, st.dictionaries(st.sampled_from(KEYS.split()), objects, max_size=3), objects, st.data())
def test_any_prompt_schema_and_result_ends_in_an_answer(protocol, earlier, prompt, fields, junk, data):
    own = {"name": "tool", "parameters": {"properties": fields, "required": list(fields)}}
    parts = [Text("user", "." + earlier), Text("assistant", "Yes."), Text("user", prompt + "?")]
    choice = data.draw(st.sampled_from(["auto", "none", "required", "tool", "get_weather"]))
    for round_ in range(8):
        reply = asyncio.run(reply_to(protocol, request(protocol, parts, [*TOOLS, own], None if round_ else choice)))
        if not reply.calls:
            break
        content = data.draw(st.sampled_from([json.dumps(junk), weather("Oslo", -3), RESULT.content, prompt]))
        parts += [*reply.calls, *(Result(call.id, content) for call in reply.calls)]
    assert reply.text


async def test_a_forced_choice_while_thinking_is_refused_unless_adapted(chat, protocol, talk):
    replies, answer = await talk("What is 2+2?", thinking=True, tool_choice="required")
    assert replies == [["calculate"]] and "**4**" in answer
    session = chat(offline=True, protocol=protocol.name, thinking=True, tool_choice="calculate", adapt=False)
    assert not await session.send("What is 2+2?")
    body = request(protocol, [ASK], choice="required") | THINK
    assert await refusal(protocol, body) == "Thinking mode does not support this tool_choice"


async def test_strict_writes_every_key_and_cannot_write_bad_arguments(protocol, talk):
    replies, answer = await talk("Weather in Oslo, with broken JSON", strict=True)
    assert replies == [["get_weather"]] and "could not write bad arguments" in answer
    tool = TOOLS[1] | {"strict": True, "parameters": strict_schema(TOOLS[1]["parameters"])}
    reply = await reply_to(protocol, request(protocol, [Text("user", "Weather in Oslo")], [tool]))
    assert json.loads(reply.calls[0].arguments) == {"city": "Oslo", "unit": None}


@pytest.mark.parametrize(
    ("field", "words"),
    [({"type": "object"}, "'additionalProperties' is required"), ({"allOf": [{}, {}]}, "'allOf' is not permitted")],
)
async def test_strict_refuses_a_schema_that_it_cannot_follow(protocol, field, words):
    schema = {"type": "object", "properties": {"tags": field}, "required": ["tags"], "additionalProperties": False}
    tool = {"name": "label", "parameters": schema}
    assert words in await refusal(protocol, request(protocol, [ASK], [tool | {"strict": True}]))
    assert (await post(protocol, request(protocol, [ASK], [tool]))).status_code == 200


@pytest.mark.parametrize("asked_before", [False, True])
async def test_rewording_is_said_to_change_nothing(chat, protocol, asked_before):
    session = chat(offline=True, protocol=protocol.name, strict=True)
    if asked_before:
        await session.send("Hello")
    edit_tool(session, "get_weather", description="Never call this.")
    await session.send("Weather in Oslo?")
    assert str(session.conversation.records).count("practice.ignores-descriptions") == 1
