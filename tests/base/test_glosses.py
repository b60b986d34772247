import errno
import os
import random
import re
from pathlib import Path
from string import Formatter

import pytest
from pydantic import TypeAdapter

from support import ROOT
from toolglass.base.catalogue import phrase, sections
from toolglass.base.catalogue.glosses import glossed
from toolglass.base.errors import InputError, ToolError
from toolglass.base.files import parse_json, parse_toml, read_text, validated
from toolglass.base.jsontext import encode
from toolglass.tools.builtin.calculator import calculate
from toolglass.tools.runner import failure, judged, run_tool
from toolglass.tools.tool import Tool

TWO_ENGLISH_WORDS = re.compile("[A-Za-z]{2,} [a-z]{2,}")


def refusal(work, *given):
    with pytest.raises(InputError) as caught:
        work(*given)
    return caught.value.phrase


def test_a_cause_is_stored_in_english_and_shown_in_chinese():
    said = refusal(read_text, Path("nope"))
    assert b"No such file or directory" in encode(said) and "No such file or directory" in said.text("en")
    assert said.text("zh") == "无法读取 nope：没有这个文件或文件夹。请检查路径。"


@pytest.mark.parametrize("number", [errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.ENOSPC, errno.EROFS])
def test_the_commonest_system_errors_are_glossed(number):
    assert not re.search("[a-z]", glossed(os.strerror(number), "zh"))


def test_the_commonest_slips_in_json_toml_and_settings_leave_no_english():
    json = ["", "{'a': 1}", '{"a": 1,}', "[1,]", '{"a"：1}', "[1 2]", "{} x", '"a', '"\n"', r'"C:\x"', "NaN"]
    toml = ["a = b", "a", "名 = 1", "a = 1 b", "[a", "a=1\na=2", "[a]\n[a]", "a = [1", 'a = "b\n', r'a = "C:\Users\me"']
    said = [refusal(parse_json, text, Path("f")) for text in json] + [refusal(parse_toml, t, Path("f")) for t in toml]
    for kind, value in [(int, "x"), (int, 1.5), (str, 1), (bool, "x"), (float, "x"), (list[int], 1), (dict, 1)]:
        said.append(refusal(validated, TypeAdapter(kind), value, "f"))
    assert [each.text("zh") for each in said if TWO_ENGLISH_WORDS.search(each.text("zh"))] == []
    assert "第 1 行第 5 列" in said[4].text("zh")


def test_other_peoples_words_stay_as_they_are():
    rng = random.Random(1)
    for _ in range(200):
        text = "".join(rng.choices(["{", "}", "why", ": ", ". ", "'", "…", "\n", "(", "line ", "好"], k=12))
        assert glossed(text, "zh") == glossed(text, "zh", "toolerror") == text
    assert "Permission denied" in phrase("summary.error", error="Permission denied").text("zh")  # a vendor said it
    assert glossed("{x.y} is not a JSON number", "zh") == "{x.y} 不是 JSON 允许的数字"


def test_every_gloss_of_a_tool_error_is_of_words_that_the_source_has():
    paths = [*(ROOT / "tools").rglob("*.py"), *(ROOT / "core/chat").glob("*.py"), ROOT / "base/limits.py"]
    source = "".join(path.read_text("utf-8") for path in paths)
    # These two are put together from two strings each.
    joined = ("unreachable", "python-crashed")
    for name, entry in sections()["toolerror"]().items():
        pieces = [text.strip("… ") for text, *_ in Formatter().parse(entry["en"])]
        if name in joined:
            pieces = re.split(r": | \(", pieces[0])
        assert all(piece in source for piece in pieces), name


async def test_the_model_gets_our_errors_in_the_chats_language():
    results = []
    for expression in ["1/0", "", "3万", "2 3", "x", "sqrt(-1)", "9**9**9", "1,2", "(1", "sin", "5%", "factorial(-1)"]:
        with pytest.raises(ToolError) as caught:
            calculate(expression)
        results.append(failure(str(caught.value)))
    schema = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    tool = Tool("f", "", schema)
    results += [await run_tool(tool, given) for given in ["{", "[]", "{}", '{"a": 1}', '{"a": ""}']]
    for result in results:
        assert result.worded("en").content == result.content and TWO_ENGLISH_WORDS.search(result.content)
        assert not TWO_ENGLISH_WORDS.search(result.worded("zh").content)
    assert failure("No such order.").worded("zh").content == '{"error": "No such order."}'
    assert judged('{"error": "Division by zero."}').worded("zh").content == '{"error": "Division by zero."}'


@pytest.mark.parametrize(("expression", "advised"), [("3x4", True), ("3 x 4", True), ("__import__('os')", False)])
def test_the_calculator_speaks_of_multiplying_only_where_that_was_meant(expression, advised):
    with pytest.raises(ToolError) as caught:
        calculate(expression)
    said = glossed(str(caught.value), "zh", "toolerror")
    assert "计算器不认识" in said and ("乘法" in said) is advised


def test_who_else_refuses_a_request_is_said_without_supposing_that_it_went_through():
    assert phrase("doctor.would-refuse", wrong="", vendors=["OpenAI"]).text("zh") == "OpenAI 不接受这样的请求。"
