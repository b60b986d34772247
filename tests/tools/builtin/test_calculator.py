import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.errors import ToolError
from toolglass.base.jsontext import dumps
from toolglass.tools.builtin import builtin_tools
from toolglass.tools.builtin.calculator import calculate

EXACT = {
    "1e999-1e999": 0, "0.1+0.2": 0.3, "1.1*3": 3.3, "0.1+0.2-0.3": 0, "1%0.1": 0, "1e16+1-1e16": 1, "6/3": 2,
    "(2**53+1)/1": "9007199254740993", "1e-400": "1e-400", "-0.0": 0, "2^10": 1024, "2*3^2": 18, "+5": 5, "7//2": 3,
    " 1 +\n2": 3, "1+1=": 2, "１＋２": 3, "（1+2）*3": 9, "3×4": 12, "8÷2": 4, "5−3": 2, "1\xa0+\u200b2": 3,
    "1,000+1": 1001, "1,000*2": 2000, "1，000": 1000, "(1,234.5)": 1234.5, "007+1": 8, "08*2": 16, "1.05+100": 101.05,
    "sqrt(16)": 4, "round(2.675,2)": 2.68, "round(-2.5)": -3, "round(1250, -2)": 1300, "2**100": str(2**100),
    "1**(10**100)": 1, "10**400/10**399": 10, "-2**2": -4, "2**3**2": 512, "-7%3": 2, "7%(-3)": -2, "0**0": 1,
    "1_000+1": 1001, "0x10": 16, "(" * 199 + "1" + ")" * 199: 1, "18.3*1.8+32": 64.94, "+".join("1" * 500): 500,
    "-" * 998 + "1": 1, "max(1, 200)": 200, "Math.SQRT(2.25)": 1.5, "factorial(5)": 120, "log10(1000)": 3,
    "5000000**2": 25 * 10**12, "(-1)**(10**50+1)": -1, "0**0.5": 0, "(-2)**3": -8,
}  # fmt: skip
ROUNDED = {
    "1/3": 1 / 3, "pi*2": math.tau, "1.05**360": float(Fraction("1.05") ** 360), "sin(pi)": 0, "sqrt(2)**2-2": 0,
    "(1+0.05/365)**(365*30)": float((1 + Fraction("0.05") / 365) ** 10950), "floor(sqrt(2)**2)": 2, "log(8, 2)": 3,
    "8**(1/3)": 2, "-(8**(1/3))": -2, "0.5**10000": "5.012372749206452e-3011", "sin(radians(30))": 0.5,
    "degrees(acos(-1))": 180, "acos(1)": 0, "4*atan(1)-pi": 0, "ceil(log2(1024))": 10, "cos(pi/2)": 0,
    "1.0001**20000": float(Fraction("1.0001") ** 20000), "0.12345678901234567890123": 0.12345678901234568,
}  # fmt: skip
REFUSED = {
    "too large": [
        "9**9**9", "9**9**9*0", "(((9**64)**64)**64)**64", "2**(2**33)", "10**4300", "2**20000", "10**4000*10**4000",
        "10**4299", "1e999", "1e308*10", "2.0**10000", "10**400/3", "1e999999999", "3999999**3999999", "exp(1e9)",
        "(9**9999)**9999", "factorial(10**9)", "sin(1e300)", "(1+1e-200)**1e200",
    ],
    "too long": ["-" * 10_000 + "1", "1**" * 5000 + "1", "(" * 300 + "1" + ")" * 300, "1+" * 100_000, "9" * 5000],
    "no real result": ["(-8)**(1/3)", "(-1)**0.5", "(-1)**0.5 % 2", "sqrt(-1)", "log(0)", "asin(2)"],
    "underflows": ["2**-10**9", "1e-999999999", "1e-3000*1e-3000"],
    r"\*15/100": ["100+10%-5", "50%", "200*15%", "15% of 200", "200*15%+10"],
    "comma": ["max(1,000)", "1,5+1", "1,0000", "0,123", "()", "max(*2)"],
    "operator is missing": ["1 000", "1\u200b000", "2(3+4)", "2π", "1.2.3"],
    "Unknown name": ["True+True", "True", "2j", "__import__('os')"],
    "not allowed": ["1 # 2", "1<2", "1<<2", "'a'", "1\0", "1½"],
    "by zero": ["1/0", "5%0", "0**-1", "0**-0.5", "log(2, 1)"],
    "undefined": ["tan(pi/2)", "exp(200)%7"],
    r"\\ud800": ["\ud800"], r"2\*\*3": ["2²"], r"3\.5": ["3。5"], "sqrt": ["√16", "sqrt", "sqrt 4", "sqrt(1, 2)"],
    "factorial": ["5!"], "30000": ["3万*2"], "currency": ["$5+3"], "empty": ["", " = "], "string": [42, None],
    "digits": ["round(1, 10**9)"], "malformed": ["1+", "(1", "1* *2"],
}  # fmt: skip


def short(value):
    return ascii(value)[:30]


@pytest.mark.parametrize(("expression", "result"), [*EXACT.items(), *ROUNDED.items()], ids=short)
def test_gives_the_right_result_and_marks_a_rounded_one(expression, result):
    answer = calculate(expression)
    assert dumps(answer["result"]) == dumps(result)
    assert answer.get("approximate", False) == (expression in ROUNDED)


@pytest.mark.parametrize(("words", "expression"), [(w, e) for w, many in REFUSED.items() for e in many], ids=short)
def test_refuses_briefly_and_says_why(words, expression):
    with pytest.raises(ToolError, match=words) as caught:
        calculate(expression)
    assert len(str(caught.value).encode()) < 300


async def test_the_tool_returns_the_expression_as_it_was_read():
    answer = await builtin_tools("en", True, {})[0].run({"expression": " １,000 × 2^3 ="})
    assert answer == {"expression": "1000 * 2**3", "result": 8000}


@given(st.sampled_from(["sin", "cos", "tan", "atan", "asin", "acos", "exp", "log", "sqrt"]), st.integers(-9999, 9999))
def test_functions_agree_with_the_math_module(name, n):
    x = n / (8192 if name in ("asin", "acos") else 64)
    try:
        expected = getattr(math, name)(x)
    except ValueError:
        with pytest.raises(ToolError):
            calculate(f"{name}({x})")
    else:
        assert calculate(f"{name}({x})")["result"] == pytest.approx(expected, rel=1e-13)


ATOMS = st.sampled_from(["0", "1", "-1", "2", "0.5", "9999", "1e300", "1e2999", "1e-3999", "pi", "e", "1.0001", "1/3"])
NAMES = [
    "sqrt",
    "abs",
    "round",
    "floor",
    "ceil",
    "min",
    "max",
    "factorial",
    "exp",
    "log",
    "log10",
    "log2",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "pow",
    "degrees",
]
TREES = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from(["+", "-", "*", "/", "//", "%", "**"]), inner)
        | st.builds("{}({})".format, st.sampled_from(NAMES), st.lists(inner, min_size=1, max_size=2).map(", ".join))
    ),
)
SOUP = st.lists(ATOMS | st.sampled_from([*"+-*/%^(),._ x", "0x", "1,000", "max(", "math."])).map("".join)


@given(TREES | SOUP | st.text())
def test_any_input_gives_short_json_that_repeats_or_a_tool_error(expression):
    try:
        answer = calculate(expression)
    except ToolError:
        return
    assert len(dumps(answer["result"])) < 320
    assert calculate(answer["expression"]) == answer


def outcome(expression):
    try:
        answer = calculate(expression)
    except ToolError:
        return "refused"
    return answer["result"], answer.get("approximate")


JUMPS = {
    "(2**400)%7": 2, "10**200//3-(10**200-1)/3": 0, "ceil(1+1e-200)": 2, "floor(1-1e-200)": 0, "round(0.5-1e-200)": 0,
    "(-1)**(10**200+1)": -1,
}  # fmt: skip


@pytest.mark.parametrize(("exact", "value"), JUMPS.items())
def test_an_exact_part_stays_exact_beside_a_rounded_one(exact, value):
    assert outcome(f"{exact}+sqrt(2)") == outcome(f"sqrt(2)+{exact}") == outcome(f"{value}+sqrt(2)") != "refused"


PARTS = st.sampled_from([*JUMPS, *ROUNDED]) | TREES


@given(PARTS, PARTS, PARTS, st.sampled_from(["({})+({})", "({})*({})", "max({}, {})"]))
def test_the_order_of_operands_does_not_matter(a, b, c, form):
    assert outcome(form.format(form.format(a, b), c)) == outcome(form.format(c, form.format(b, a)))
