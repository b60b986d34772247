"""What learners say beside their questions, and how they spell."""

import re

import pytest

from toolglass.core.practice.questions import read_question
from toolglass.core.practice.rules import decide
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.tools.builtin import builtin_tools
from toolglass.tools.runner import run_tool

TOOLS = {tool.name: tool for tool in builtin_tools("en", True, {})}


async def answer(prompt, names=tuple(TOOLS), lang="en"):
    history, offer = [Text("user", prompt)], Offer([TOOLS[name].definition for name in names])
    while (plan := decide(history, offer)).calls:
        for name, arguments in plan.calls:
            call_id, outcome = f"c{len(history)}", await run_tool(TOOLS[name], arguments)
            history += [Call(call_id, name, arguments), Result(call_id, outcome.worded(lang).content)]
    return plan.text


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr("toolglass.tools.builtin.weather.samples.DELAY_SECONDS", 0)


@pytest.mark.parametrize(
    ("prompt", "opening"),
    [
        ("Hi, what tools do you have?", "This request offers `calculate`, `get_weather`."),
        ("你有哪些工具", "这个请求提供了 `calculate`, `get_weather`。"),
        ("what can you do", "I am a small set of rules"),
        ("What's function calling?", "A program sends"),
        ("什么是函数调用？", "程序把消息"),
        ("thanks, that’s great", "You're welcome."),
        ("好的，謝謝", "不客气。"),
        ("thanks, that's wrong", "I did not understand all"),
        ("what tools do you have for gardening", "I did not understand all"),
        ("I love rainy days in London", "I did not understand all"),
        ("I love the rain in London in spring", "I did not understand all"),
        ("rain in London in the next 3 days", "I did not understand that: the weather tool has only"),
    ],
)
async def test_small_talk_is_answered_only_when_it_is_the_whole_prompt(prompt, opening):
    assert (await answer(prompt)).startswith(opening)


async def test_only_the_tools_of_this_request_are_named():
    assert "get_weather" not in await answer("which tools can you use", ["calculate"])
    assert "no tools" in await answer("which tools can you use", [])


@pytest.mark.parametrize(("prompt", "city"), [("wether in Oslo TMRW pls", "Oslo"), ("臺北明天天氣怎麼樣", "台北")])
def test_everyday_spellings_are_read_and_the_prompt_is_kept_as_typed(prompt, city):
    question = read_question([prompt])
    assert (question.cities, question.tomorrow, question.text) == ([city], True, prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "hangzhou天气怎么样",
        "计算 __import__('os').getcwd()",
        "先用错误的参数查一下北京的天气。",
        "用损坏的 JSON 查北京的天气",
    ],
)
async def test_a_chinese_answer_holds_no_english_phrase(prompt):
    assert not re.search("[A-Za-z]{2,} [a-z]{2,}", await answer(prompt, lang="zh"))


def test_an_argument_that_cannot_be_found_is_asked_for_in_a_form_that_works():
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    offer = Offer([{"name": "get_score", "parameters": schema}])
    plan = decide([Text("user", "调用 get_score 查小明")], offer)
    assert not plan.calls and "没看懂" in plan.text and "`get_score name: …`" in plan.text
    assert decide([Text("user", "get_score name: 小明")], offer).calls == [("get_score", '{"name": "小明"}')]
