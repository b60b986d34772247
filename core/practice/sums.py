"""Finding the arithmetic in a sentence, and writing it as expressions. The working out is the calculator's job."""

import re
from decimal import Decimal
from itertools import accumulate

from .words import SUM_WORDS, has

PREVIOUS = "ans"
"""Stands for the result of the sum before."""

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_VALUES = dict(zip(_SMALL.split(), [*range(20), *range(20, 100, 10)], strict=True))
_VALUES |= dict(zip("零一二三四五六七八九〇两", [*range(10), 0, 2], strict=True))
_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_SCALES |= {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
_DIGITS = r"\d{1,15}(?:\.\d+)?"
_WORD = "|".join(sorted((word for word in _VALUES | _SCALES if word.isascii()), key=len, reverse=True))
_HAN = "".join(word for word in _VALUES | _SCALES if not word.isascii())
_SPELT = re.compile(
    rf"\b(?:{_DIGITS} (?=hundred|thousand|[mb]illion))?(?:{_WORD})(?:(?:[ -]|(?<=[dn]) and )(?:{_WORD}))*\b"
    rf"|(?:(?<![\d.]){_DIGITS}(?=[十百千万亿])|(?<=[十百千万亿]){_DIGITS}|[{_HAN}]){{1,30}}",
    re.A,
)
_DIGIT_WORD = "|".join(word for word, value in _VALUES.items() if value < 10)
_DECIMALS = re.compile(rf"({_SPELT.pattern}|(?<!\d)\d+) ?(?:点|point)((?: ?(?:{_DIGIT_WORD}|\d)(?![a-z]))+)", re.A)

_NUMBER = r"(?:0x[0-9a-f]+|(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|\.\d+)"
_FUNCTION = r"(?:sqrt|abs|round|floor|ceil|min|max|factorial|exp|pow|ln|log(?:10|2)?|a?(?:sin|cos|tan)|radians|degrees)"
_TERM = rf"((?:(?<![\d)] )(?<![\w)])-)?(?<![\d.]){_NUMBER}|(?:\b{_FUNCTION})?\([^()]*\)|\b(?:{PREVIOUS}|pi)\b)"
_C, _F = (
    r"(?:°\s?c\b|℃|(?:degrees? )?(?:celsius|c)\b|摄氏度|度)",
    r"(?:°\s?f\b|℉|(?:degrees? )?(?:fahrenheit|f)\b|华氏度)",
)
_INTO = r"(?:is |converted )?(?:in|to|into|as|是|等于|换算?成|转换?[成为]?)(?:多少|几)? (?:degrees )?"
TO_FAHRENHEIT, TO_CELSIUS = "{} * 9 / 5 + 32", "({} - 32) * 5 / 9"

# Applied in order. In a pattern, N is a number or a bracket, and a space is any amount of space.
_PHRASES = [
    (r"\b(?:that|it|this|the (?:result|answer))\b|结果|它", PREVIOUS),
    (r"(?:\bnegative|负|零下) (?=\d)", "-"),
    (r"[$€£¥￥](?=\d)", ""),
    (r"(?<![\d./^*])(\d+/\d+)(?= (?:divided|over|除|÷|of\b|squared|cubed|to the|的))", r"(\1)"),
    (r"(divided by|over|除以|÷|的) (\d+/\d+)(?![\d./^])", r"\1 (\2)"),
    (rf"N {_C} {_INTO}(?:fahrenheit|华氏度?|°f|\bf\b)", f"({TO_FAHRENHEIT})".format(r"\1")),
    (rf"N {_F} {_INTO}(?:celsius|摄氏度?|°c|\bc\b)", f"({TO_CELSIUS})".format(r"\1")),
    (r"100分之N", r"\1%"),
    (r"N分之N", r"(\2 / \1)"),
    (r"N (?:%|per ?cent) (?:of|tip on) N", r"(\2 * \1 / 100)"),
    (r"N 的 N %", r"(\1 * \2 / 100)"),
    (
        r"(?:the )?(?:square root of|sqrt of|sqrt(?!\()|根号下?|√) N|N 的?(?:算术)?(?:平方根|开平?方|开根号)",
        r"sqrt(\1\2)",
    ),
    (r"(?:the )?factorial of N|N (?:factorial|的?阶乘|!(?!=))", r"factorial(\1\2)"),
    (r"N (?:squared|的?平方|²)|the square of N", r"<\1\2> ** 2"),
    (r"N (?:cubed|的?立方|³)|the cube of N", r"<\1\2> ** 3"),
    (r"N (?:(?:raised )?to the(?: power(?: of)?)?) N(?:st|nd|rd|th)?(?: power)?", r"<\1> ** \2"),
    (r"N 的 N 次[方幂]", r"<\1> ** \2"),
    (r"<(-[^<>]+)>(?=\ \*\*)", r"(\1)"),
    (r"<([^<>]+)>(?=\ \*\*)", r"\1"),
    (r"\b(?:half of|halve) N|N 的1半", r"(\1\2 / 2)"),
    (r"\b(?:double|twice) N", r"(\1 * 2)"),
    (r"N 的 (\(\d+ / \d+\))|(\(\d+/\d+\)) of N", r"(\1\3 * \2\4)"),
    (r"N 的 N 倍", r"(\1 * \2)"),
    (r"\badd N to N", r"(\1 + \2)"),
    (r"\b(?:subtract|take) N from N", r"(\2 - \1)"),
    (r"\bdifference between N and N", r"abs(\1 - \2)"),
    (r"\bmultiply N (?:and|by|with) N", r"(\1 * \2)"),
    (r"\bdivide N by N", r"(\1 / \2)"),
    (r"N [和与跟] N (?:的和|之和|相加)", r"(\1 + \2)"),
    (r"N [和与跟] N (?:的乘?积|相乘)", r"(\1 * \2)"),
    (r"N [和与跟] N 的差", r"abs(\1 - \2)"),
    (r"N 除以 N 的余数", r"(\1 % \2)"),
    (r" (?:\b(?:plus|add)\b|加上?) ", " + "),
    (r" (?:\b(?:minus|subtract)\b|减[去掉]?) ", " - "),
    (r" (?:\b(?:times|multipl(?:y|ied) by)\b|乘[以上]?|[×✕]|(?<=[\d)])(?<!\b0) x (?=[\d(])) ", " * "),
    (r" (?:\bdivided? by\b|(?<=\d) over(?= \d)|除以|÷) ", " / "),  # 3除12 is 4 at school and 0.25 in the street
    (r" \bmod(?:ulo)?\b ", " % "),
    (r"(?<=\*) N%(?! [\d(])|N%(?= \*)", r" (\1\2 / 100)"),
    (r"(?<![\w.])([\d.]+)(?=\()|(\))(?=\()", r"\1\2 * "),
]
_RULES = [
    (re.compile(re.sub(r"(?<!\\) \??", lambda _: r"\s?", pattern).replace("N", _TERM), re.A), written)
    for pattern, written in _PHRASES
]
_LIST = re.compile(rf"\b(add(?: up)?|sum(?: of)?|product of|average of) ((?:{_TERM}(?:,? and |, ))+{_TERM})", re.A)
_PIECE = rf"{_NUMBER}|\b{_FUNCTION}\(|\b(?:pi|e|{PREVIOUS})\b|[-+*/%^() ]"
_SPAN = re.compile(rf"(?<![\w.])(?:{_PIECE}|,(?=[^()]*\)))+", re.A)
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}
_ASK = (
    r"\b(?:calculate|compute|evaluate|eval|work out|calculator(?: on| with| for)?)\b|计算器?(?:计?算)?(?:一下)?|算一下"
)
_CODE = r"__|\blambda\b|\bimport\b|\w\.[a-z_]+\(|[a-z_]\(\s*['\")]|[\[{]|<<|['\"]\s*[*+]|^(?!.*\s[a-z]+\s)[a-z_]+\("


def find_sums(text: str) -> list[str]:
    """The expressions that a sentence asks for, or none if it says anything more.

    Code goes through as it is: refusing it is the tool's job.
    """
    asked = _after(rf"{_ASK}|(?:^|\bwhat(?:'s| is) )(?=__\w+\()", text)
    if asked and has(_CODE, re.sub(_FUNCTION, "", asked)):
        return [asked]
    plain = " ".join(text.translate(_PLAIN).lower().replace("π", "pi").split())
    if has(r"^[^!]*[-+*/x×a-z加减乘] ?\d+!$", re.sub(r"^\D*", "", plain)):
        return []  # "2 + 3!" may be a factorial or a shout
    plain = _DECIMALS.sub(_with_decimals, re.sub("一下|一共|算一算", " ", plain))
    plain = _LIST.sub(_join_list, _SPELT.sub(_in_digits, plain))
    for pattern, written in _RULES:
        plain = pattern.sub(written, plain)
    # "Then times 2" goes on from the last result.
    plain = re.sub(r"(^|\b(?:then|now|and)\b|再|然后|那|,)\s?(?=[*/] |[-+] )", rf"\1; {PREVIOUS} ", plain, flags=re.A)
    spans = [" ".join(span.split()) for span in _SPAN.findall(plain)]
    sums = [_unwrapped(span) for span in spans if span not in ("", PREVIOUS)]
    wanted = has(rf"{_ASK}|=|等于", text)
    if not SUM_WORDS.cover(_SPAN.sub(" ", plain)) or not all(_is_sum(span, wanted) for span in sums):
        return []
    if len(sums) > 1 and has(r"\d ?(?:=|等于|is|是|equals?|的) ?[\d(]|\) ?的", plain):
        return []  # two sides of an equation, or parts of one phrase
    return sums


def asked_outright(text: str) -> str:
    """What follows "calculate", if it is in symbols. The calculator says best what is wrong with it."""
    asked = _after(r"^(?:please )?(?:calculate|compute|evaluate)\b|^请?(?:用计算器)?(?:计算(?!器|机)|算一下)", text)
    return asked if has(r"[-+*/^]", asked) and not has(r"[a-z]{2}|[\u3400-\u9fff]|%|=", asked) else ""


def _is_sum(span: str, wanted: bool) -> bool:
    """Whether it is whole, works something out, and is no date, phone number or saying."""
    if has(r"^\d{4}[-/]\d\d?[-/]\d\d?$|^\d\d?/\d\d?/\d{4}$|\d-0\d", span):
        return False
    if not wanted and has(r"^(?:\d{3,}(?:-\d{3,}){2,}|\d{3}-\d{4}|24/7|9/11|50/50|20/20|7-11)$", span):
        return False
    shape = re.sub(rf"{_NUMBER}|\b(?:pi|e|{PREVIOUS})\b", "n", re.sub(rf"\b{_FUNCTION}\(", "f(", span))
    shape = re.sub(r"\*\*|//|[*/%^]", "*", shape).replace(" ", "")
    operand = r"(?:f?\(|[-+])*n\)*"
    whole = re.fullmatch(rf"{operand}(?:[-+*,]{operand})*", shape) and shape.count("(") == shape.count(")")
    return bool(whole) and (shape.count("n") > 1 or "f" in shape)


def _unwrapped(span: str) -> str:
    """Without brackets around the whole."""
    depths = accumulate({"(": 1, ")": -1}.get(letter, 0) for letter in span[:-1])
    return span[1:-1] if span.startswith("(") and span.endswith(")") and all(depths) else span


def _with_decimals(match: re.Match[str]) -> str:
    """三点一四 and "two point five", before a 万 or a million can take the last digit for its own."""
    digits = (str(_VALUES.get(digit, digit)) for digit in re.findall(rf"{_DIGIT_WORD}|\d", match[2]))
    return f"{_SPELT.sub(_in_digits, match[1])}.{''.join(digits)}"


def _after(pattern: str, text: str) -> str:
    match = re.search(rf"(?:{pattern})(?:\s*(?:to )?(?:{_ASK}))?[\s:：]*(.+)", text.strip(), re.I | re.S | re.A)
    return match[1].rstrip("?？。. ").strip("`") if match else ""


def _join_list(match: re.Match[str]) -> str:
    terms = re.split(",? and |, ", match[2])
    joined = (" * " if match[1] == "product of" else " + ").join(terms)
    return f"(({joined}) / {len(terms)})" if match[1] == "average of" else f"({joined})"


def _in_digits(match: re.Match[str]) -> str:
    """一百二十三, 3.5万 and "two hundred and six" as digits."""
    pieces = re.findall(rf"{_DIGITS}|{_WORD}|[{_HAN}]", match[0], re.A)
    if len(pieces) > 24:
        return match[0]
    if all(piece in _VALUES and _VALUES[piece] < 10 for piece in pieces):
        return "".join(str(_VALUES[piece]) for piece in pieces)  # read out one by one, as after a decimal point
    amounts: list[Decimal] = []
    for piece in pieces:
        if scale := _SCALES.get(piece):
            smaller = [amount for amount in amounts if amount < scale]
            amounts = [amount for amount in amounts if amount >= scale] + [(sum(smaller) or Decimal(1)) * scale]
        else:
            amounts.append(Decimal(_VALUES.get(piece, piece)))
    if not match[0].isascii() and amounts[-1] < 10 and len(pieces) > 1 and pieces[-2] in _SCALES:
        amounts[-1] *= _SCALES[pieces[-2]] // 10  # 两万五 and 2万5 are 25000
    return f"{sum(amounts, Decimal(0)).normalize():f}"
