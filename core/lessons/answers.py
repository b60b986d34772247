"""Reading a learner's answer as it was meant: ２, 2次, 两次 and "two requests" all say 2."""

import re
import unicodedata
from enum import StrEnum

from ...base.catalogue import tr

YES, NO, NONE = "yes", "no", "none"
LONGEST = 200

_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNTS = {word: number for words in (_NUMBERS, "零一二三四五六七八九十") for number, word in enumerate(words)}
_COUNTS |= {"none": 0, "once": 1, "twice": 2, "两": 2, "俩": 2}
_UNIT = r"[次个条遍] ?(?:http ?)?(?:请求|调用)?|(?:http )?requests?|calls?|times?"
_COUNT = re.compile(rf"(?:一共|总共|共)?(?:需要|要|用了|是)? ?(\w+?) ?(?:{_UNIT})?")
_YES = re.compile(r"y|yes|yeah|yep|true|(?:会|能|是|对|有|可以|接受)[的啊吧]?")
_NO = re.compile(r"n|no|nope|false|否|没有|拒绝|不(?:会|能|是|对|行|可以|接受)?[的啊吧]?")
_FILLER = re.compile(r"^(?:it'?s |it is |是)?(?:an? |the |一个)?(?:json ?(?=\w))?|[ ]?(?:role|message|角色|消息|类型)$")
_SYNONYMS = {"字符串": "string", "str": "string", "对象": "object", "用户": "user", "无": NONE, "没有": NONE}


class Form(StrEnum):
    """What kind of answer a question takes."""

    NUMBER = "number"
    YES_OR_NO = "yes-or-no"
    WORD = "word"


def read_answer(text: str, form: Form) -> str | None:
    """In one spelling for each meaning. None if it is not of that form."""
    text = unicodedata.normalize("NFKC", text[:LONGEST]).strip("\"'`“”‘’「」。.!, \t\n").lower()
    if form is Form.NUMBER:
        word = count[1] if (count := _COUNT.fullmatch(text)) else ""
        number = int(word) if word.isdecimal() else _COUNTS.get(word)
        return None if number is None else str(number)
    if form is Form.YES_OR_NO:
        return YES if _YES.fullmatch(text) else NO if _NO.fullmatch(text) else None
    word = _FILLER.sub("", text) or text
    return _SYNONYMS.get(word, word) or None


def form_of(answer: str) -> Form:
    """For a right answer that a teacher wrote."""
    return next(form for form in Form if form is Form.WORD or read_answer(answer, form))


def shown(answer: str) -> str:
    """Our own three words are in the screen's language."""
    return {YES: tr("lesson.yes"), NO: tr("lesson.no"), NONE: tr("lesson.none")}.get(answer, answer)
