"""Finding the places in a sentence, from its grammar alone."""

import re
from dataclasses import dataclass
from itertools import groupby

from ...tools.builtin.weather.report import HAN
from .words import COMMON, COMMON_ZH, REGIONS, has, is_chinese

_TOKEN = re.compile(r"(?:[A-Z]\.){2,}|\b(?:[Ss]t|[Ff]t|[Mm]t)\.|\w+(?:['-]\w+)*|\S")
_LEADS = ("in", "for", "at", "of", "between", "than", "about", "visiting", "compare")
_JOINS = ("and", "or", ",", "&", "/", "vs", "versus")


@dataclass
class _Candidate:
    name: str
    sure: bool


def find_places(text: str, guess: bool = True) -> list[str]:
    """With `guess`, leftover words count as a place when nothing is plainly one."""
    chinese = is_chinese(text)
    found = _chinese(text) if chinese else _english(text.replace("’", "'"))
    guess = guess and (chinese or len(found) == 1)
    names = [c.name for c in found if c.sure] or [c.name for c in found[:1] if guess]
    return list({name.casefold(): name for name in names if 1 < len(name) <= 60}.values())


def _english(text: str) -> list[_Candidate]:
    tokens = [re.sub("'(?:s|m|d|ll|re|ve)$", "", token, flags=re.I) for token in _TOKEN.findall(text)]
    # Capitals mark a name (Nice, Hot Springs) only in a sentence whose other words have none.
    cased = any(token in COMMON for token in tokens)

    def word(at: int) -> str:
        return tokens[at].lower() if 0 <= at < len(tokens) else ""

    def capital(at: int) -> bool:
        return cased and tokens[at][0].isupper() and word(at - 1) not in ("", ".", "?", "!")

    def in_name(at: int) -> bool:
        if not tokens[at][0].isalpha() or word(at).endswith("n't") or "_" in word(at):
            return False
        if word(at) not in COMMON or (cased and tokens[at].isupper() and len(word(at)) == 2 and word(at - 1) == ","):
            return True
        if word(at) == "city":
            return word(at - 1).isalpha() and word(at - 1) not in COMMON
        if word(at) in ("of", "on", "am"):  # Port of Spain, Frankfurt am Main
            return 0 < at < len(tokens) - 1 and all(capital(n) and word(n) not in COMMON for n in (at - 1, at + 1))
        unit_or_day = has(r"^(?:celsius|centigrade|fahrenheit|kelvin|tomorrow|tonight|\w+day|.)$", word(at))
        listed = word(at - 1) in (*_LEADS, "and", "or") or (word(at - 1) == "," and word(at + 1) in _JOINS)
        return capital(at) and listed and not unit_or_day

    found: list[_Candidate] = []
    end = -2
    for is_name, group in groupby(range(len(tokens)), in_name):
        run = list(group)
        if not is_name or (word(run[0] - 1) in ("a", "an", "my", "your") and not capital(run[0])):
            continue
        if any(map(capital, run)):  # "sunny old Oslo" and "Oslo tmrw" keep the name alone
            marked = [at for at in run if not tokens[at].islower()]
            run = list(range(marked[0], marked[-1] + 1))
        name, before = " ".join(tokens[at] for at in run), word(run[0] - 1)
        joined = bool(found) and all(word(at) in (*_JOINS, ".") for at in range(end, run[0])) and before != "."
        if joined and before == "," and (name.lower() in REGIONS or re.fullmatch(r"([A-Z]\.?){2}", name)):
            found[-1].name += f", {name}"
        elif joined and not (name.islower() and cased and not found[-1].name.islower() and before == ","):
            found[-1].sure = True
            found.append(_Candidate(name, True))
        else:
            led = before in _LEADS and not (name.islower() and any(c.sure and not c.name.islower() for c in found))
            about = has("^(?:weather|forecast|temperature|warm|cold|hot|cooler|sunny|windy)", word(run[-1] + 1))
            found.append(_Candidate(name, led or about or capital(run[0]) or bool(HAN.search(name))))
        end = run[-1] + 1
    return found


def _chinese(text: str) -> list[_Candidate]:
    """Known words become "|" and joining words "&". 和 and 比 join only whole names: 呼和浩特, 阿布扎比."""
    text = re.sub(r"^那(?!么)(?=.*呢)|\w*_\w*", " ", text.strip(), flags=re.A)
    text = re.sub("[、/]|还是|或者|以及|还有", "&", text)
    text = re.sub("(?<=[去在到])(?=\\w)", "&", text)
    text = COMMON_ZH.sub("|", text)
    text = re.sub(r"(?<=[|&，,\s])[和跟与比](?=\s?\w\w)|[和跟与](?=[|&\s])", "&", text)
    for join in ("和跟与", "比或及"):
        text = re.sub(rf"(\w{{2,20}}?)[{join}](?=\w\w)", r"\1&", text)
    found: list[_Candidate] = []
    for match in re.finditer(r"[\u3400-\u9fff]{2,}|[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ.' -]*[A-Za-zÀ-ɏ]", text):
        before, after = text[: match.start()].rstrip(), text[match.end() :].lstrip()
        listed = re.match(r"[，,]?\s*\w", after) is not None or re.search(r"\w[，,]?$", before) is not None
        opens_clause = has(r"(?:^|[，,。？?；;])\|*$", before) and after.startswith("|")
        found.append(_Candidate(match[0], before.endswith("&") or after.startswith("&") or listed or opens_clause))
    return found
