"""Reading a learner's answer as it was meant: ２, 2次, 两次 and "two requests" all say 2."""

import re
import unicodedata
from enum import StrEnum

from ...base.catalogue import tr

YES, NO, NONE = "yes", "no", "none"
LONGEST = 200

_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNTS = {word: number for number, word in enumerate(_NUMBERS)} | {"none": 0, "once": 1, "twice": 2}
_DIGITS = {digit: number for number, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "俩": 2}
_PLACES = {"十": 10, "百": 100, "千": 1000}
_NUMERAL = re.compile("(?:[一二两三四五六七八九]?[十百千]零?)+[一二三四五六七八九]?|[零一二两俩三四五六七八九]")
_HEDGE = re.compile(
    r"^(?:(?:我猜|我觉得|我认为|我想|我选|答案|应该|大概|可能|也许|肯定|当然|一共|总共"
    r"|i think |i guess |maybe |probably )[, ]*)+"
    r"|(?<=.)[吧啊呢呀]$"
)
_UNIT = r"(?:http ?)?(?:(?![万亿半多])[一-鿿]){1,5}(?: ?http ?请求)?|(?:http )?[a-z]+"
_LEAD = "[共还只就才仅]{0,3}(?:需要?|要|是|有|(?:剩下?|用|花|发[送出]?|请求|调用)了?)?"
_COUNT = re.compile(rf"{_LEAD} ?([0-9]+|[a-z]+\b) ?(?:{_UNIT})?")
_VERB = "(?:接受|带|调用|执行|运行|传|发送?|看到|看见)(?:回去|回|上|工具)?"
_YES = re.compile(rf"y|yes|yeah|yep|true|it (?:will|does)|(?:(?:会|能|可以)?{_VERB}|会|能|是|对|有|可以|看得[到见])的?")
_NO = re.compile(
    rf"n|no|nope|false|it (?:won'?t|will not|doesn'?t|does not)"
    rf"|否|没有|会?拒绝|(?:看不[到见]|不(?:会|能|是|对|行|可以)?(?:{_VERB})?)的?"
)
_FILLER = re.compile(
    r"^(?:it'?s |it is |是)?在?(?:an? |the |一个)?(?:json ?(?=\w))?|[ ]?(?:role|message|角色|消息|类型)$"
)
_DENIAL = re.compile(r"(?:不是|(?:it'?s |it is )?not )(.+)")
_SYNONYMS = {"字符串": "string", "str": "string", "对象": "object", "用户": "user", "无": NONE, "没有": NONE}
_SYNONYMS |= {"空": "null", "空值": "null", "空的": "null"}


class Form(StrEnum):
    """What kind of answer a question takes."""

    NUMBER = "number"
    YES_OR_NO = "yes-or-no"
    WORD = "word"


def _plain(text: str) -> str:
    """A mark that stands alone is the answer, and stays."""
    text = unicodedata.normalize("NFKC", text[:LONGEST]).strip().lower()
    text = text.strip("\"'`“”‘’「」。.!?, ") or text
    return _HEDGE.sub("", text).strip() or text


def _in_digits(numeral: re.Match[str]) -> str:
    total = digit = 0
    for character in numeral[0]:
        if character in _PLACES:
            total, digit = total + (digit or 1) * _PLACES[character], 0
        else:
            digit = _DIGITS[character]
    return f"{total + digit} "  # the space keeps 两三 from being 23


def read_answer(text: str, form: Form) -> str | None:
    """In one spelling for each meaning. None if it is not of that form."""
    text = _plain(text)
    if form is Form.NUMBER:
        word = count[1] if (count := _COUNT.fullmatch(_NUMERAL.sub(_in_digits, text))) else ""
        number = int(word) if word.isdecimal() else _COUNTS.get(word)
        return None if number is None else str(number)
    if form is Form.YES_OR_NO:
        return YES if _YES.fullmatch(text) else NO if _NO.fullmatch(text) else None
    word = _FILLER.sub("", text) or text
    word = _NUMERAL.sub(_in_digits, _SYNONYMS.get(word, word))
    return re.sub(r"[\s_]", "", word) or word or None


def other_of(text: str, two: list[str]) -> str:
    """Where there are two possible answers, "not an object" gives the other. Any other text stays as it is."""
    if len(two) == 2 and (denial := _DENIAL.fullmatch(_plain(text))):
        left = [one for one in two if read_answer(one, Form.WORD) != read_answer(denial[1], Form.WORD)]
        if len(left) == 1:
            return left[0]
    return text


def form_of(answer: str) -> Form:
    """For a right answer that a teacher wrote. 三楼 and 3d start with a number, but are words."""
    bare = re.sub(r" ?(?:[次个条遍](?:请求|调用)?|requests?|calls?|times?)$", "", _plain(answer))
    if re.fullmatch("[0-9]+", bare) or bare in _COUNTS or _NUMERAL.fullmatch(bare):
        return Form.NUMBER
    return Form.YES_OR_NO if read_answer(answer, Form.YES_OR_NO) else Form.WORD


def shown(answer: str) -> str:
    """Our own three words are in the screen's language."""
    return {YES: tr("lesson.yes"), NO: tr("lesson.no"), NONE: tr("lesson.none")}.get(answer, answer)
