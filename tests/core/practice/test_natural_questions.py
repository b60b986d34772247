"""The practice vendor is right, or says that it does not understand. `pytest -n0 -s` prints the counts.

PRACTICE_QUESTIONS names another file of the same form.
"""

import json
import os
from collections import defaultdict
from pathlib import Path

import pytest

from support import ROOT
from toolglass.core.practice.rules import decide
from toolglass.core.protocols.offer import Offer
from toolglass.core.protocols.parts import Call, Result, Text
from toolglass.tools.builtin import builtin_tools
from toolglass.tools.builtin.calculator import calculate
from toolglass.tools.builtin.weather import samples

QUESTIONS = Path(os.environ.get("PRACTICE_QUESTIONS", ROOT / "tests/data/practice-questions.txt"))
TOOLS = [tool.definition for tool in builtin_tools("en", True, {})]
FIELDS = {"order_id": {"type": "string"}, "issue": {"enum": ["refund", "invoice", "login", "other"]}}
EXTRACT = {"name": "extract_order", "parameters": {"type": "object", "properties": FIELDS, "required": list(FIELDS)}}
ADMITS = ("not understand", "没看懂", "only today and tomorrow", "只有今天和明天")


async def run(name, arguments):
    try:
        if name == "calculate":
            return calculate(arguments["expression"])
        return await builtin_tools("en", True, {})[1].run(arguments)
    except Exception as error:
        return {"error": str(error)}


async def last_turn(prompts):
    history = []
    for prompt in prompts:
        history.append(Text("user", prompt))
        results = []
        while (plan := decide(history, Offer(TOOLS))).calls:
            for name, arguments in plan.calls:
                results.append(await run(name, json.loads(arguments)))
                call_id = f"c{len(history)}"
                history += [Call(call_id, name, arguments), Result(call_id, json.dumps(results[-1]))]
        history.append(Text("assistant", plan.text))
    return results, plan.text


async def is_right(wanted, results, answer):
    """Sums done on the way, such as a difference of temperatures, are allowed."""
    if wanted == ["-"]:
        return not results
    if any("error" in result for result in results):
        return False
    cities = [want[1:].split("/") for want in wanted if want.startswith("@")]
    values = [float(want[1:]) for want in wanted if want.startswith("=")]
    looked_up = [result for result in results if "current" in result]
    worked = [float(result["result"]) for result in results if "result" in result]
    if len(cities) != len(looked_up) or (values and worked[-len(values) :] != pytest.approx(values, abs=1e-3)):
        return False
    for city, *how in cities:
        sample = await run("get_weather", {"city": city})
        humidity_and_wind = [(r["current"]["humidity_percent"], r["current"]["wind"]) for r in [sample, *looked_up]]
        for_tomorrow = "tomorrow" in answer or "明天" in answer
        if humidity_and_wind[0] not in humidity_and_wind[1:]:
            return False
        if ("F" in how, "tomorrow" in how) != ("°F" in answer, for_tomorrow):
            return False
    return True


async def judge(question, right):
    """The verdict, and what the vendor did."""
    if right.startswith("#"):
        plan = decide([Text("user", question)], Offer([*TOOLS, EXTRACT], "extract_order"))
        found = list(json.loads(plan.calls[0][1]).values())
        return "right" if found == right[1:].split("/") else "wrong", found
    results, answer = await last_turn(question.split(" >> "))
    if not results and any(words in answer for words in ADMITS):
        return "declined, rightly" if right == "-" else "not understood", ""
    return "right" if await is_right(right.split("; "), results, answer) else "wrong", answer[:150]


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(samples, "DELAY_SECONDS", 0)


async def test_at_most_two_in_a_hundred_are_wrong_and_most_are_understood():
    lines = [line for line in QUESTIONS.read_text("utf-8").splitlines() if not line.startswith("#")]
    verdicts = defaultdict(list)
    for line in lines:
        verdict, did = await judge(*line.rsplit(" | ", 1))
        verdicts[verdict].append(f"{line}   {did!r}")
    for verdict in ("not understood", "wrong"):
        print(f"\n{verdict}:", *verdicts[verdict], sep="\n  ")
    print({verdict: len(found) for verdict, found in verdicts.items()})
    assert len(verdicts["wrong"]) <= 0.02 * len(lines)
    assert len(verdicts["not understood"]) <= 0.15 * len(lines)
