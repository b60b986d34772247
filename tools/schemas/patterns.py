"""Regular expressions that someone else wrote. Python's `re` cannot be stopped, and some patterns take years."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

import regex

from ...base import limits

_MOST_UNROLLED = 20_000
_PIECE = re.compile(r"\{(?P<count>\d+)(?:,\d*)?\}|\\.|\[(?:\\.|[^\\\[\]])*\]|.", re.DOTALL)


class PatternTooSlow(Exception):
    def __init__(self, pattern: str) -> None:
        super().__init__(f"the pattern {pattern[:100]} took more than {limits.PATTERN_SECONDS:g} seconds to match")


@dataclass
class Allowance:
    """Time that several matches share, so that many slow ones cost no more than one."""

    seconds: float = limits.PATTERN_SECONDS


_allowance: ContextVar[Allowance] = ContextVar("allowance")


@contextmanager
def sharing(allowance: Allowance) -> Iterator[None]:
    token = _allowance.set(allowance)
    try:
        yield
    finally:
        _allowance.reset(token)


@lru_cache(512)
def compiled(pattern: str, ignore_case: bool = False) -> "regex.Pattern[str]":
    """Raises ValueError for what is no pattern."""
    if _unrolled_size(pattern) > _MOST_UNROLLED:
        raise ValueError("it repeats too many times")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None


def search(pattern: str, text: str, ignore_case: bool = False) -> bool:
    """Whether the pattern occurs in the text. Raises PatternTooSlow."""
    matcher, allowance = compiled(pattern, ignore_case), _allowance.get(Allowance())
    if allowance.seconds <= 0:
        raise PatternTooSlow(pattern)
    started = time.thread_time()  # not the clock on the wall: a busy machine must not fail a sound pattern
    try:
        return matcher.search(text, timeout=allowance.seconds, concurrent=True) is not None
    except (TimeoutError, MemoryError):
        raise PatternTooSlow(pattern) from None
    finally:
        allowance.seconds -= time.thread_time() - started


def _unrolled_size(pattern: str) -> int:
    """`regex` compiles x{n} as n copies of x, with no time limit, so x{99999999} would take all the memory there is."""
    groups: list[list[int]] = [[0]]  # the size of each piece, in each group that is open
    for piece in _PIECE.finditer(pattern):
        if piece[0] == "(":
            groups.append([0])
        elif piece[0] == ")" and len(groups) > 1:
            closed = groups.pop()
            groups[-1].append(sum(closed))
        elif piece["count"]:
            groups[-1][-1] *= max(1, int(piece["count"]))
        else:
            groups[-1].append(1)
    return sum(map(sum, groups))
