"""What a definition costs, and the few faults in one that can be named with certainty."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..base.catalogue import tr
from ..base.jsontext import Json, as_dict, as_str, dumps
from .schemas.strict import strict_fault
from .tool import LEGAL_NAME, Tool

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PIECE = re.compile(rf"[A-Za-z]{{1,8}}|[0-9]{{1,3}}|[!-/:-@\[-`{{-~]{{1,3}}|[^\s{_CJK}]")
_CJK_CHARACTER = re.compile(f"[{_CJK}]")
_WORD = re.compile(f"[{_CJK}]|[^\\W_{_CJK}]+")
_ALIKE = 0.8  # the share of their words that two near-identical descriptions have in common


def estimate_tokens(definition: Json) -> int:
    """Roughly the tokens in the definition's JSON. Each vendor has its own tokenizer, and its own wrapping."""
    text = dumps(definition)
    return len(_PIECE.findall(text)) + math.ceil(0.7 * len(_CJK_CHARACTER.findall(text)))


def hints(tools: Sequence[Tool]) -> dict[str, list[str]]:
    """The hints for each tool, by name; an empty list where there are none."""
    words = {tool.name: _WORD.findall(tool.description.lower()) for tool in tools}
    found = {tool.name: list(_own_hints(tool, words[tool.name])) for tool in tools}
    for name, twin in _twins({tool.name: set(words[tool.name]) for tool in tools if tool.enabled}).items():
        found[name].append(f"Its description is nearly the same as that of {twin}. Say when to use which.")
    return found


def _own_hints(tool: Tool, words: list[str]) -> Iterator[str]:
    if tool.name_at_source:
        yield tr("tools.name-at-source", name=tool.name_at_source)
    if not LEGAL_NAME.fullmatch(tool.name):
        yield "OpenAI and others refuse this name. Use up to 64 of a-z, A-Z, 0-9, _ and -."
    if not words:
        yield "It has no description, so the model has only its name to go by."
    elif len(words) == 1 or (len(words) == 2 and all(map(_CJK_CHARACTER.match, words))):
        yield "Its description is one word. Say what it does and when to use it."
    properties = as_dict(tool.parameters.get("properties"))
    if bare := [name for name, schema in properties.items() if not _described(as_dict(schema))]:
        yield f"Parameters with no description: {', '.join(bare)}."
    if fault := strict_fault(tool.parameters):
        yield f"Strict mode would refuse this schema: {fault}."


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
