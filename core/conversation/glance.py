"""A tool's result at a glance: `18.3°C · clear`. The chat, the diagram, the trace and the exports share this rule.

It chooses and orders, and never computes: each value shown is in the result. The answer comes first, then the other
members with their keys, then bookkeeping. What only repeats an argument is left out.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from ...base.catalogue import tr
from ...base.jsontext import Json, dumps, loads, parse_object
from ...base.text import shorten
from ...tools.runner import reports_error

MOST_PARSED = 200_000
"""A longer result is shown by its start, since parsing it would hold up the screen."""
MOST_MEMBERS = 200
LONGEST_VALUE = 200
BETWEEN = " · "

# Keys that add nothing to their value, so that it can stand alone.
ANSWER_KEYS = ("result", "answer", "value", "output", "text", "content")
STATE_KEYS = ("status", "state", "condition", "conditions", "summary", "message")
NAME_KEYS = ("name", "title")
UNIT_KEYS = ("unit", "units", "currency")
_BOOKKEEPING = re.compile(r"(^|_)(id|uuid|url|at)$|^(time|timestamp|source|note|ok|success|type|object|meta|metadata)$")
_DEGREES = ("°c", "°f", "celsius", "fahrenheit")

Path = tuple[str | int, ...]


class Rank(IntEnum):
    ANSWER = 0
    STATE = 1
    DETAIL = 2
    SUBJECT = 3
    """More about what was asked for, such as the country of the city."""
    BOOKKEEPING = 4
    ECHO = 5


@dataclass(frozen=True)
class Fact:
    path: Path
    label: str
    """Its key, or "" if the value speaks for itself."""
    value: str
    rank: Rank = Rank.ANSWER

    def __str__(self) -> str:
        return f"{self.label}: {self.value}" if self.label else self.value


def result_glance(result: str, arguments: str = "", length: int = 60) -> str:
    """The answer if one stands out, and otherwise as many whole facts as fit in `length` characters."""
    facts = headline(result_facts(result, arguments))
    while len(facts) > 1 and len(BETWEEN.join(map(str, facts))) > length:
        facts.pop()
    return shorten(BETWEEN.join(map(str, facts)), length)


def headline(facts: list[Fact]) -> list[Fact]:
    """The leading facts that are worth a line by themselves."""
    least = Rank.STATE if facts[0].rank is Rank.ANSWER else max(facts[0].rank, Rank.SUBJECT)
    return [fact for fact in facts[:8] if fact.rank <= least]


def result_facts(result: str, arguments: str = "") -> list[Fact]:
    """What a result says, the most telling first. There is always at least one."""
    as_text = [Fact((), "", shorten(result, LONGEST_VALUE) or '""')]
    if len(result) > MOST_PARSED:
        return as_text
    try:
        value = loads(result)
    except ValueError:
        return as_text
    if isinstance(value, list):
        return [Fact((), "", _spelled(value))]
    if not isinstance(value, dict):
        return [Fact((), "", _spelled(value))] if isinstance(value, str) else as_text
    if reports_error(result):
        error = value["error"]
        said = error.get("message", error) if isinstance(error, dict) else error
        return [Fact(("error",), "", tr("summary.error", error=_spelled(said)))]
    asked = parse_object(arguments) if len(arguments) < MOST_PARSED else None
    facts = sorted(_facts(value, asked or {}), key=lambda fact: fact.rank)
    return [fact for fact in facts if fact.rank is not Rank.ECHO] or facts or as_text


def _facts(result: Json, asked: Json) -> Iterator[Fact]:
    leaves = dict(islice(_leaves(result, ()), MOST_MEMBERS))
    words = {_bare(value) for value in asked.values() if isinstance(value, str)}
    echoes = {path for path, value in leaves.items() if _echoes(path[-1], value, asked, words)}
    subjects = {path[:-1] for path in echoes if len(path) > 1 and path[-1] in NAME_KEYS}
    uses = Counter(path[-1] for path in leaves)
    figure, unit = _measure({path: v for path, v in leaves.items() if path not in echoes or path[-1] in UNIT_KEYS})
    for path, value in leaves.items():
        key, text = path[-1], _spelled(value)
        label = key if uses[key] == 1 else ".".join(path[-2:])
        # "condition" speaks for itself, but not beside another, and a bare number or "true" rarely does.
        in_words = uses[key] == 1 and isinstance(value, str)
        if path == unit:
            continue
        if path == figure:
            symbol = str(leaves[unit])
            label = "" if key in ANSWER_KEYS or symbol.lower() in _DEGREES else label
            yield Fact(path, label, text + (symbol if symbol[0] in "°%" else f" {symbol}"))
        elif path in echoes:
            yield Fact(path, label, text, Rank.ECHO)
        elif key in ANSWER_KEYS and len(path) == 1:
            yield Fact(path, "", text)
        elif any(_BOOKKEEPING.search(name.lower()) for name in path):
            yield Fact(path, label, text, Rank.BOOKKEEPING)
        elif key in STATE_KEYS and in_words:
            yield Fact(path, "", text, Rank.STATE)
        else:
            rank = Rank.SUBJECT if path[:-1] in subjects or key in asked else Rank.DETAIL
            yield Fact(path, "" if key in NAME_KEYS and in_words else label, text, rank)


def _leaves(members: Json, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in members.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*path, key))
        elif value is not None or key in ANSWER_KEYS:
            yield (*path, key), value


def _bare(text: str) -> str:
    return "".join(text[:LONGEST_VALUE].split()).casefold()


def _echoes(key: str, value: object, asked: Json, words: set[str]) -> bool:
    """A number echoes only under the argument's own name: 2 + 0 is 2, and that is news."""
    if isinstance(value, str) and key not in (*ANSWER_KEYS, *STATE_KEYS):
        return _bare(value) in words
    return key in asked and asked[key] == value


def _measure(leaves: dict[tuple[str, ...], object]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The paths of a figure and of its unit, where there is no doubt that they belong together."""
    units = [path for path, value in leaves.items() if path[-1] in UNIT_KEYS and isinstance(value, str) and value]
    if len(units) != 1 or len(symbol := str(leaves[units[0]])) > 12:
        return (), ()
    scope = units[0][:-1]
    figures = [path for path, value in leaves.items() if type(value) in (int, float) and path[: len(scope)] == scope]
    if symbol.lower() in _DEGREES:
        names = ["temperature", "temp", *ANSWER_KEYS]
    elif units[0][-1] == "currency":
        names = ["amount", "price", "balance", *ANSWER_KEYS]
    else:
        names = ["amount", "quantity", "distance", "length", "weight", "duration", "speed", *ANSWER_KEYS]
    named = [path for path in figures if path[-1] in names]
    return (named[0], units[0]) if len(named) == 1 else ((), ())


def _spelled(value: object) -> str:
    if isinstance(value, str):
        return shorten(value, LONGEST_VALUE) or dumps(value[:20])
    if not isinstance(value, list) or not value:
        return shorten(dumps(value), LONGEST_VALUE)
    items = ", ".join(map(_item, value[:8])) + (", …" if len(value) > 8 else "")
    if len(value) <= 4 and not isinstance(value[0], dict | list):
        return shorten(items, LONGEST_VALUE)
    return shorten(tr("glance.items", count=len(value), items=items), LONGEST_VALUE)


def _item(value: object) -> str:
    """A member of a list goes by its name, or else by its most telling fact."""
    if not isinstance(value, dict) or not (facts := list(_facts(value, {}))):
        return shorten(value if isinstance(value, str) else dumps(value), 40)
    return shorten(str(min(facts, key=lambda fact: (fact.path[-1] not in NAME_KEYS, fact.rank))), 40)
