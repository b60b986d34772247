"""A calculator that is safe to hand to a model: no `eval`, exact where it can be, and quick on every input.

The text is cut into known tokens, parsed by `ast`, and worked out in fractions. What has no exact value is worked
out twice, to 60 and to 120 digits, and trusted only if both agree. This file needs nothing but `ToolError`.
"""

import ast
import decimal
import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from ...base.errors import ToolError

MAX_LENGTH = 1000
MAX_BITS = 10_000
TOO_LARGE = "A number is too large: results must stay below 1.8e308, and the steps before them below 1e3000."
TOO_SMALL = "A number is too small: it underflows below 1e-4000."
TOO_LONG = f"The expression is too long: the limit is {MAX_LENGTH} characters and 199 nested brackets. Split it up."
PI = Decimal(
    "3.14159265358979323846264338327950288419716939937510582097494459230781640628620899862803482534211706798214808651"
    "32823066470938446"
)

# An explicit table, because NFKC would turn 2² into 22.
_PLAIN = (
    {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"), " ")
    | {ord(odd): plain for odd, plain in zip("×✕÷−–", "**/--", strict=True)}
    | {ord("π"): " pi "}
)
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9_])")
_TOKEN = re.compile(
    rf"(?P<number>0x[0-9a-f]+|(?:(?:{_GROUPED.pattern}|{_DIGITS})(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
    r"|(?P<name>(?:math\.)?[a-z_][a-z_0-9]*)|(?P<sign>\*\*|//|[-+*/%^(),])|(?P<other>\S)"
)
_ADVICE = {
    "√": "Write sqrt(16).",
    "!": "Write factorial(5).",
    "⁰¹²³⁴⁵⁶⁷⁸⁹": "Write a power as 2**3.",
    "½⅓¼¾": "Write a fraction as (1 + 1/2).",
    "。": "Write a decimal as 3.5.",
    "十百千万亿": "Write the number in digits: 3万 is 30000.",
    "$¥￥€£元": "Leave out currency signs.",
    "°℃℉": "Leave out units. For an angle write sin(radians(30)).",
    "<>=": "Comparisons, equations and shifts are not supported.",
}
_COMMA = "Write a decimal as 1.5 and a thousand as 1000, and put a space after a comma between arguments."


def calculate(expression: object) -> dict[str, object]:
    """The normalised expression and its result, with "approximate": true if that is rounded. Raises ToolError."""
    if not isinstance(expression, str):
        raise ToolError('expression must be a string, such as "2 * (3 + 4)".')
    if len(expression) > MAX_LENGTH:
        raise ToolError(TOO_LONG)
    text = _normalise(expression)
    tree = _parse(text)
    value, exact = _evaluate(tree, text, 60)
    if not exact:
        rough, value = value, _evaluate(tree, text, 120)[0]
        if abs(rough - value) * 10**18 > abs(value):
            if abs(value) * 10**80 > 1:
                raise ToolError("The result is undefined, or depends on more digits than the calculator keeps.")
            value = Fraction(0)  # nothing but rounding noise, as in sin(pi)
    result = _present(value, exact)
    exact = exact and Fraction(str(result)) == value
    return {"expression": text, "result": result} | ({} if exact else {"approximate": True})


def _normalise(expression: str) -> str:
    """The expression in Python's spelling. Anything that could be read in two ways is refused."""
    plain = expression.translate(_PLAIN).lower().strip().removesuffix("?").rstrip().removesuffix("=")
    if re.search(r"%\s*(?:$|[-+*/%^),]|of\b)", plain):
        raise ToolError("% is ambiguous here. Write 15% of 200 as 200*15/100, and a remainder as 7 % 3 or 7 % (-3).")
    text, previous, end = "", "", 0
    in_call = [False]
    for match in _TOKEN.finditer(plain):
        kind, token = match.lastgroup, match[0].removeprefix("math.")
        if kind == "other":
            advice = next((how for signs, how in _ADVICE.items() if token in signs), "Use numbers and + - * / // % **.")
            raise ToolError(f"The character {token!r} is not allowed. {advice}")
        if kind == "name" and token not in _FUNCTIONS and token not in _CONSTANTS:
            known = " ".join(_CONSTANTS | _FUNCTIONS)
            if token.startswith("x"):  # as in 3x4
                raise ToolError(f"Unknown name {token[:20]!r}. Multiply with *. Known: {known}.")
            raise ToolError(f"Unknown name {token[:20]!r}. Only arithmetic is done. Known: {known}.")
        if (previous in _FUNCTIONS) and token != "(":
            break
        if previous not in _FUNCTIONS and re.search(r"[\w.)]$", previous) and (kind != "sign" or token == "("):
            raise ToolError(
                f"An operator is missing before {token[:20]!r}. Write 2*(3+4), 2*pi, or 1000 with no space."
            )
        if "," in token and in_call[-1] != (token == ","):
            raise ToolError(f"The comma is ambiguous. {_COMMA}")
        if token == "(":
            in_call.append(previous in _FUNCTIONS or in_call[-1])
        elif token == ")" and len(in_call) > 1:
            in_call.pop()
        if kind == "number":
            token = re.sub(r"^0+(?=[0-9])", "", token.replace(",", "").replace("_", ""))
        text += (" " if text and match.start() > end else "") + token.replace("^", "**")
        previous, end = token, match.end()
    if previous in _FUNCTIONS:
        raise ToolError(f"{previous} needs brackets, as in {previous}(2).")
    if not text:
        raise ToolError("The expression is empty. Send one such as 2 * (3 + 4).")
    return text


def _parse(text: str) -> ast.expr:
    try:
        return ast.parse(text, mode="eval").body
    except (RecursionError, MemoryError):
        raise ToolError(TOO_LONG) from None
    except SyntaxError as error:
        if "too many" in error.msg:
            raise ToolError(TOO_LONG) from None
        raise ToolError(
            f"The expression is incomplete or malformed: {error.msg}. Write it as in 2 * (3 + 4)."
        ) from None


def _evaluate(tree: ast.expr, text: str, digits: int) -> tuple[Fraction, bool]:
    """The value, and whether it is exact. The decimal context's Inexact flag notes any rounding below a node."""
    traps = [decimal.Overflow, decimal.Underflow, decimal.InvalidOperation, decimal.DivisionByZero]
    values: dict[ast.AST, Fraction] = {}
    rounded: set[ast.AST] = set()
    try:
        with decimal.localcontext(decimal.Context(digits, Emin=-4000, Emax=3010, traps=traps, flags=[])) as context:
            for node in reversed(list(ast.walk(tree))):  # children before parents, with no recursion
                if isinstance(node, ast.expr) and not (isinstance(node, ast.Name) and node.id in _FUNCTIONS):
                    context.flags[decimal.Inexact] = not rounded.isdisjoint(ast.iter_child_nodes(node))
                    values[node] = _bounded(Fraction(_value(node, values, text)))
                    if context.flags[decimal.Inexact]:
                        rounded.add(node)
            return values[tree], tree not in rounded
    except decimal.Overflow:
        raise ToolError(TOO_LARGE) from None
    except decimal.Underflow:
        raise ToolError(TOO_SMALL) from None
    except ZeroDivisionError:
        raise ToolError("Division by zero.") from None
    except decimal.InvalidOperation:
        raise ToolError("There is no real result: a function got a number outside its domain.") from None


def _value(node: ast.expr, values: dict[ast.AST, Fraction], text: str) -> Fraction | Decimal | int:
    match node:
        case ast.Constant(value=int(whole)):
            return whole
        case ast.Constant():  # from its text, so that 0.1 is one tenth
            literal = text[node.col_offset : node.end_col_offset]
            if abs(scale := int(literal.partition("e")[2] or 0)) > 4000:
                raise ToolError(TOO_LARGE if scale > 0 else TOO_SMALL)
            return Decimal(literal)
        case ast.Name(id=name):
            return _CONSTANTS[name]()
        case ast.UnaryOp(op=sign, operand=operand):
            return -values[operand] if isinstance(sign, ast.USub) else values[operand]
        case ast.BinOp(left=left, op=operator, right=right):
            return _OPERATORS[type(operator)](values[left], values[right])
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            try:
                return _FUNCTIONS[name](*(values[argument] for argument in arguments))
            except TypeError:
                raise ToolError(f"{name} cannot take {len(arguments)} argument(s).") from None
    raise ToolError(f"The expression has a stray comma, star or empty bracket. {_COMMA}")


def _bounded(value: Fraction) -> Fraction:
    if value.numerator.bit_length() - value.denominator.bit_length() >= MAX_BITS - 1:
        raise ToolError(TOO_LARGE)
    return Fraction(_decimal(value)) if value.denominator.bit_length() > MAX_BITS else value


def _present(value: Fraction, exact: bool) -> int | float | str:
    """A JSON number where every reader of JSON would get it right, and otherwise a string."""
    if abs(value) > sys.float_info.max:
        raise ToolError(TOO_LARGE)
    if exact and value.denominator == 1:
        return int(value) if abs(value) <= 2**53 else str(value)
    if 0 < abs(value) < sys.float_info.min:
        with decimal.localcontext(decimal.Context(16)):
            return f"{_decimal(value).normalize():e}"
    number = float(value)
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def _decimal(value: Fraction) -> Decimal:
    return Decimal(value.numerator) / value.denominator


def _settled(value: Fraction) -> Fraction:
    """The value without rounding noise, for steps that jump: floor(sqrt(2)**2) is 2."""
    context = decimal.getcontext()
    if not context.flags[decimal.Inexact]:
        return value
    with decimal.localcontext(prec=context.prec - 10):
        return Fraction(_decimal(value))


def _power(base: Fraction, exponent: Fraction) -> Fraction | Decimal:
    """The size is judged first, because a huge power holds the interpreter and no time-out could stop it."""
    if base < 0 and (exponent := _settled(exponent)).denominator != 1:
        raise ToolError("There is no real result for a fractional power of a negative number. Try -(8**(1/3)).")
    if base in (0, 1, -1):
        return base ** (exponent.numerator if base == 0 else exponent.numerator % 2)
    bits = max(base.numerator.bit_length(), base.denominator.bit_length())
    if exponent.denominator == 1 and (bits - 1) * abs(exponent) <= MAX_BITS:
        return base**exponent.numerator
    if abs(exponent) > 10**40:
        raise ToolError("The exponent is too large.")
    return _decimal(base).sqrt() if exponent == 0.5 else _decimal(base) ** _decimal(exponent)


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as at school: round(2.5) is 3 and round(2.675, 2) is 2.68."""
    if places.denominator != 1 or abs(places) > 100:
        raise ToolError("round takes a whole number of digits from -100 to 100.")
    scale = Fraction(10) ** places.numerator
    return math.floor(_settled(abs(value)) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


def _factorial(value: Fraction) -> int:
    if (value := _settled(value)).denominator != 1 or value < 0:
        raise ToolError("factorial takes a whole number, 0 or more.")
    if value > 1200:
        raise ToolError(TOO_LARGE)
    return math.factorial(value.numerator)


def _positive(value: Fraction) -> Decimal:
    if value <= 0:
        raise ToolError("There is no real result: a logarithm needs a number above zero.")
    return _decimal(value)


def _log(value: Fraction, base: Fraction | None = None) -> Fraction:
    return Fraction(_positive(value).ln()) / (1 if base is None else Fraction(_positive(base).ln()))


def _wave(angle: Fraction, power: int) -> Fraction:
    """The Taylor series of the cosine (from power 0) or the sine (from power 1)."""
    if abs(angle) > 10**30:
        raise ToolError("The angle is too large.")
    x = _decimal(angle).remainder_near(2 * PI)
    total, term = Decimal(0), x if power else Decimal(1)
    while total + term != total:
        total += term
        term *= -x * x / ((power + 1) * (power + 2))
        power += 2
    return Fraction(total)


def _angle(y: Decimal, x: Decimal) -> Decimal:
    """The angle of the point (x, y), x >= 0: halved until it is small, then summed as a series."""
    for _ in range(6):
        x += (x * x + y * y).sqrt()
    total, term, power = Decimal(0), y / x, 1
    step = -term * term
    while total + term != total:
        total += term / power
        term *= step
        power += 2
    return total * 2**6


def _asin(value: Fraction) -> Decimal:
    return _angle(_decimal(value), _decimal(1 - _settled(value) ** 2).sqrt())


_CONSTANTS: dict[str, Callable[[], Decimal]] = {"pi": lambda: +PI, "e": lambda: Decimal(1).exp()}
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction | Decimal | int]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.Div: lambda a, b: a / b,
    ast.FloorDiv: lambda a, b: math.floor(_settled(a / b)),
    ast.Mod: lambda a, b: a - b * math.floor(_settled(a / b)),
    ast.Pow: _power,
}
_FUNCTIONS: dict[str, Callable[..., Fraction | Decimal | int]] = {
    "sqrt": lambda x: _decimal(x).sqrt(),
    "pow": _power,
    "abs": abs,
    "round": _round,
    "floor": lambda x: math.floor(_settled(x)),
    "ceil": lambda x: math.ceil(_settled(x)),
    "min": min,
    "max": max,
    "factorial": _factorial,
    "exp": lambda x: _decimal(x).exp(),
    "log": _log,
    "ln": lambda x: _log(x),
    "log10": lambda x: _positive(x).log10(),
    "log2": lambda x: _log(x, Fraction(2)),
    "sin": lambda x: _wave(x, 1),
    "cos": lambda x: _wave(x, 0),
    "tan": lambda x: _wave(x, 1) / _wave(x, 0),
    "asin": _asin,
    "acos": lambda x: PI / 2 - _asin(x),
    "atan": lambda x: _angle(_decimal(x), Decimal(1)),
    "radians": lambda x: _decimal(x) * PI / 180,
    "degrees": lambda x: _decimal(x) * 180 / PI,
}
