"""What a definition costs, and the few faults in one that can be named with certainty."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..base.catalogue import Phrase, phrase, tr
from ..base.jsontext import Json, as_dict, as_str, dumps
from .schemas.strict import strict_fault
from .tool import LEGAL_NAME, Tool

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PIECE = re.compile(rf"[A-Za-z]{{1,8}}|[0-9]{{1,3}}|[!-/:-@\[-`{{-~]{{1,3}}|[^\s{_CJK}]")
_CJK_CHARACTER = re.compile(f"[{_CJK}]")
_WORD = re.compile(f"[{_CJK}]|[^\\W_{_CJK}]+")
_FEWEST_COMMON = 4  # a hint that fewer tools share is as quickly read at each
_ALIKE = 0.8  # the share of their words that two near-identical descriptions have in common


def estimate_tokens(definition: Json) -> int:
    """Roughly the tokens in the definition's JSON. Each vendor has its own tokenizer, and its own wrapping."""
    text = dumps(definition)
    return len(_PIECE.findall(text)) + math.ceil(0.7 * len(_CJK_CHARACTER.findall(text)))


class Advice(NamedTuple):
    general: list[str]
    """What is true of the list as a whole, or of most of its tools."""
    own: dict[str, list[str]]
    """The rest, by tool name, with the gravest first."""


def hints(tools: Sequence[Tool]) -> dict[str, list[str]]:
    """The hints for each tool, by name; an empty list where there are none."""
    return {name: list(map(str, found)) for name, found in _ranked_hints(tools).items()}


def advise(tools: Sequence[Tool], warnings: Mapping[str, list[Phrase]]) -> Advice:
    """`warnings` are a vendor's, by tool name, or under "" for the whole list. They outrank our hints."""
    found = _ranked_hints(tools)
    holders: defaultdict[str, dict[str, Phrase]] = defaultdict(dict)
    for name, own in found.items():
        for hint in own:
            holders[hint.code].setdefault(name, hint)
    common = {code: held for code, held in holders.items() if _is_most(len(held), len(tools))}
    shared, refusals = _shared_refusals({name: warnings.get(name, []) for name in found})
    general = list(map(str, [*warnings.get("", ()), *shared]))
    for held in common.values():
        name, hint = next(iter(held.items()))
        general.append(tr("project.common-hint", count=len(held), total=len(tools), name=name, hint=hint))
    own_hints = {
        name: [*map(str, refusals[name]), *(str(hint) for hint in own if hint.code not in common)]
        for name, own in found.items()
    }
    return Advice(general, own_hints)


def _is_most(count: int, total: int) -> bool:
    return count >= _FEWEST_COMMON and 2 * count > total


def _shared_refusals(refusals: dict[str, list[Phrase]]) -> tuple[list[Phrase], dict[str, list[Phrase]]]:
    """Those that read the same for all or most tools, each said once, and those that are left for each tool.

    A refusal has to be mended in every tool that has it, so the tools that are spared are named.
    """
    holders: defaultdict[str, dict[str, Phrase]] = defaultdict(dict)
    for name, own in refusals.items():
        for refusal in own:
            holders[str(_nameless(refusal, name))][name] = refusal
    shared, left = [], {name: list(own) for name, own in refusals.items()}
    for held in holders.values():
        spared = [name for name in refusals if name not in held]
        if not (_is_most(len(held), len(refusals)) or (len(held) > 1 and not spared)):
            continue
        first = next(iter(held.values()))
        if spared:
            shared.append(phrase("toolview.most-refused", count=len(held), spared=spared, refusal=first))
        else:
            shared.append(phrase("toolview.all-refused", count=len(held), refusal=first))
        for name, refusal in held.items():
            left[name].remove(refusal)
    return shared, left


def _nameless(said: Phrase, name: str) -> Phrase:
    """Without the tool's name, which also starts a place such as `track_parcel.numbers`."""
    values = {key: _nameless(value, name) if isinstance(value, Phrase) else value for key, value in said.values.items()}
    return Phrase(said.code, values | {"tool": "", "place": str(values.get("place", "")).removeprefix(name)})


def _ranked_hints(tools: Sequence[Tool]) -> dict[str, list[Phrase]]:
    words = {tool.name: _WORD.findall(tool.description.lower()) for tool in tools}
    twins = _twins({tool.name: set(words[tool.name]) for tool in tools if tool.enabled})
    return {tool.name: list(_own_hints(tool, words[tool.name], twins.get(tool.name))) for tool in tools}


def _own_hints(tool: Tool, words: list[str], twin: str | None) -> Iterator[Phrase]:
    if not LEGAL_NAME.fullmatch(tool.name):
        yield phrase("project.illegal-name")
    if tool.name_at_source:
        yield phrase("tools.name-at-source", name=tool.name_at_source)
    if not words:
        yield phrase("project.no-description")
    elif len(words) == 1 or (len(words) == 2 and all(map(_CJK_CHARACTER.match, words))):
        yield phrase("project.one-word")
    if twin:
        yield phrase("project.twin", twin=twin)
    properties = as_dict(tool.parameters.get("properties"))
    if bare := [name for name, schema in properties.items() if not _described(as_dict(schema))]:
        yield phrase("project.bare-parameters", names=bare)
    if fault := strict_fault(tool.parameters):
        yield phrase("project.not-strict", fault=fault)


def _described(schema: Json) -> bool:
    return bool(as_str(schema.get("description")).strip()) or "$ref" in schema


def _twins(words: dict[str, set[str]]) -> dict[str, str]:
    """For each description that has a near copy, the name of one such copy.

    Two sets that are this alike must share one of their rarest words, so only such pairs are compared.
    """
    counts = Counter(word for own in words.values() for word in own)
    rank = {word: place for place, (word, _) in enumerate(counts.most_common())}
    holders: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
    twins: dict[str, str] = {}
    for name, own in words.items():
        ranks = sorted((rank[word] for word in own), reverse=True)
        bits = sum(1 << place for place in ranks)
        rarest = ranks[: len(own) - math.ceil(_ALIKE * len(own) - 1e-9) + 1]
        for other, other_bits in {held: mask for place in rarest for held, mask in holders[place]}.items():
            if name in twins and other in twins:
                continue
            if (bits & other_bits).bit_count() >= _ALIKE * (bits | other_bits).bit_count():
                twins.setdefault(name, other)
                twins.setdefault(other, name)
        for place in rarest:
            holders[place].append((name, bits))
    return twins
