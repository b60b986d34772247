"""What became of each tool's definition in the text that a chat template made.

Most templates print a definition as JSON, which is compared key by key. Others print TypeScript, XML or Python. There
a thing counts as lost only if no trace of it is left, since a false alarm is worse than none.
"""

import html
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...base.jsontext import Json, as_dict, as_str, dicts_in, dumps
from ...tools.schemas.structure import UNIONS, as_list, walk
from ..protocols import CHAT
from ..protocols.parts import Result, Text
from .finding import Finding, found

Place = tuple[int, int]
Loss = tuple[tuple[str, ...], str]
"""The names that lead to a schema, and its keyword that is lost: empty if the whole parameter is."""

SAY_NOTHING = ("$schema", "$id", "$comment", "title", "strict", "additionalProperties")
"""A model loses nothing with these."""
WITH_VALUES = (
    *("pattern", "format", "enum", "const", "default", "examples", "multipleOf", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems"),
)
# What Go and JavaScript print for a value that a template did not turn into JSON.
GARBLE = re.compile(r"<nil>|<no value>|\bmap\[|\b0xc0[0-9a-f]{6,}|\[object Object\]")
_OPENING = re.compile(r'\{\s*"(?:type|name|function|description|parameters)"\s*:')
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\[nrt\\]")
MOST_MISREAD = 200
MOST_NAMED = 12


@dataclass
class Arrival:
    places: dict[str, Place] = field(default_factory=dict)
    """By tool: where its definition stands in the prompt."""
    findings: list[Finding] = field(default_factory=list)


def examine_prompt(prompt: str, body: Json) -> Arrival:
    """`body` is the Chat Completions request that `prompt` was made from."""
    offer = CHAT.read_offer(body)
    tools = {name: tool for tool in offer.definitions if (name := as_str(tool.get("name")))}
    text = _without_messages(prompt, dicts_in(body.get(CHAT.history_field)))
    as_json = _json_definitions(text, tools)
    places = {name: place for name, (place, _) in as_json.items()}
    if others := {name: tool for name, tool in tools.items() if name not in as_json}:
        places |= _other_definitions(_blanked(text, places.values()), others)

    missing = [name for name in tools if name not in places]
    garbled: dict[str, str] = {}
    lost: dict[str, list[str]] = {"parameters": [], "descriptions": [], "keywords": []}
    everywhere = _Words(text)
    for name in (name for name in tools if name in places):
        tool, section = tools[name], text[slice(*places[name])]
        sent, seen = as_dict(tool.get("parameters")), as_json.get(name, (None, {}))[1].get("parameters")
        if (mark := GARBLE.search(section)) and mark[0] not in dumps(tool):
            garbled[name] = mark[0]
            continue
        if isinstance(seen, dict) and "properties" in seen:
            losses = list(_lost_from_json(sent, seen))
        else:
            losses = list(_lost_from_text(sent, _Words(section), everywhere))
        gone = [path for path, keyword in losses if not keyword]
        for path, schema in [((), tool), *walk(sent)]:
            inside_gone = any(path[: len(other)] == other for other in gone)
            if not inside_gone and as_str(schema.get("description")) not in everywhere:
                lost["descriptions"].append(".".join((name, *path)))
        lost["parameters"] += [".".join((name, *path)) for path in gone]
        keywords: dict[str, list[str]] = {}
        for path, keyword in losses:
            if keyword:
                keywords.setdefault(".".join((name, *path)), []).append(keyword)
        lost["keywords"] += [f"{where} ({', '.join(dict.fromkeys(names))})" for where, names in keywords.items()]

    findings = [_finding("lost-in-prompt", case, names) for case, names in lost.items() if names]
    if missing and offer.choice != "none":  # with none, a server may leave the tools out on purpose
        findings.insert(0, _finding("lost-in-prompt", "tools" if places else "every-tool", missing))
    if garbled:
        findings.insert(0, _finding("garbled-definition", "debug-print", list(garbled), next(iter(garbled.values()))))
    return Arrival(places, findings)


def _finding(code: str, case: str, names: list[str], mark: str = "") -> Finding:
    names = list(dict.fromkeys(names))
    more = f", … (+{len(names) - MOST_NAMED})" if len(names) > MOST_NAMED else ""
    return found(code, case, None, listed=", ".join(names[:MOST_NAMED]) + more, mark=mark)


def _without_messages(prompt: str, messages: Sequence[Json]) -> str:
    """The same length, with blanks for what was said: a tool that the user names has not reached the model by that."""
    for part in (part for message in messages for part in CHAT.read(message)):
        said = (part.text if isinstance(part, Text) else part.content if isinstance(part, Result) else "").strip()
        if said and prompt.count(said) == 1:
            prompt = prompt.replace(said, " " * len(said))
    return prompt


def _blanked(text: str, places: Iterable[Place]) -> str:
    for start, end in places:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


class _Words:
    """Text that is searched by its letters and digits alone, since templates escape, wrap and comment as they like."""

    def __init__(self, text: str) -> None:
        self.text = html.unescape(_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text))
        self._spellings = _letters(text), _letters(self.text)

    def __contains__(self, wanted: str) -> bool:
        return any(_letters(wanted) in spelling for spelling in self._spellings)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


# Definitions in JSON


def _json_definitions(text: str, tools: dict[str, Json]) -> dict[str, tuple[Place, Json]]:
    definitions: dict[str, tuple[Place, Json]] = {}
    decoder, at, misread = json.JSONDecoder(strict=False), 0, 0
    while len(definitions) < len(tools) and misread < MOST_MISREAD and (opening := _OPENING.search(text, at)):
        at = opening.end()
        try:
            value, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            misread += 1
            continue
        function = as_dict(value.get("function")) or value
        name = as_str(function.get("name"))
        # An earlier call has the name too, and in Llama's syntax its arguments are called "parameters".
        if name in tools and ("description" in function or "properties" in as_dict(function.get("parameters"))):
            definitions.setdefault(name, ((opening.start(), end), function))
            at = end
    return definitions


def _lost_from_json(sent: Json, seen: Json, path: tuple[str, ...] = ()) -> Iterator[Loss]:
    if "$ref" in sent and seen and "$ref" not in seen:
        return  # the server wrote the reference out
    for key, value in sent.items():
        if key in (*SAY_NOTHING, "description") or value in (None, [], {}):
            continue
        if key == "properties":
            for name, child in as_dict(value).items():
                if name in as_dict(seen.get(key)):
                    yield from _lost_from_json(as_dict(child), as_dict(seen[key][name]), (*path, name))
                else:
                    yield (*path, name), ""
        elif key not in seen:
            if key not in ("$defs", "definitions"):  # a reference that went with them is reported where it stood
                yield path, key
        elif key == "items" or key in UNIONS:
            for ours, theirs in zip(as_list(value), as_list(seen[key]), strict=False):
                yield from _lost_from_json(as_dict(ours), as_dict(theirs), path)


# Definitions in any other syntax


def _other_definitions(text: str, tools: dict[str, Json]) -> dict[str, Place]:
    """Whole lines, from a tool's name and description to the last of its pieces that comes before the next tool."""
    starts = {name: start for name, tool in tools.items() if (start := _start_of(text, name, tool)) is not None}
    order = sorted(starts, key=starts.__getitem__)
    places: dict[str, Place] = {}
    for name, limit in zip(order, [*map(starts.__getitem__, order[1:]), len(text)], strict=False):
        start = end = starts[name]
        for piece in (name, *_pieces(tools[name])):
            if (at := _find_word(text, piece, start, limit)) is not None:
                end = max(end, at + len(piece))
        line_start = text.rfind("\n", 0, start) + 1
        if line_start > max((place[1] for place in places.values()), default=-1):
            start = line_start
        # What stands below the last piece, up to an empty line, is its type and its closing tags.
        closing = re.compile(r"\n\s*\n|<\|[^\"]|\Z").search(text, end, max(limit, end))
        places[name] = (start, closing.start() if closing else end)
    return places


def _start_of(text: str, name: str, tool: Json) -> int | None:
    """The name also turns up in earlier calls and in other descriptions, so the one beside the description is meant."""
    named = [each.start() for each in _word(name).finditer(text)]
    if not named:
        return None
    first_line = as_str(tool.get("description")).strip().partition("\n")[0]
    described = [each.start() for each in re.finditer(re.escape(first_line), text)] if first_line else []
    pairs = [(abs(at - other), min(at, other)) for at in named[:50] for other in described[:200]]
    return min(pairs)[1] if pairs else named[0]


def _pieces(tool: Json) -> Iterator[str]:
    for path, schema in [((), tool), *walk(as_dict(tool.get("parameters")))]:
        yield from path[-1:]
        yield from filter(None, [as_str(schema.get("description")).strip().rpartition("\n")[2].strip()])


def _word(word: str) -> re.Pattern[str]:
    """The word comes first in the pattern, which makes the search of a long prompt many times quicker."""
    return re.compile(rf"{re.escape(word)}(?<![A-Za-z0-9_]{re.escape(word)})(?![A-Za-z0-9_])")


def _find_word(text: str, word: str, start: int, limit: int) -> int | None:
    found_at = _word(word).search(text, start, limit)
    return found_at.start() if found_at else None


def _lost_from_text(sent: Json, section: _Words, everywhere: _Words) -> Iterator[Loss]:
    gone: list[tuple[str, ...]] = []
    for path, schema in walk({key: value for key, value in sent.items() if key not in ("$defs", "definitions")}):
        if any(path[: len(other)] == other for other in gone):
            continue
        if path and not _word(path[-1]).search(everywhere.text):
            gone.append(path)
            yield path, ""
            continue
        for keyword in WITH_VALUES:
            values = [value for value in as_list(schema.get(keyword)) if value is not None]
            if values and keyword not in section and not any(_shows(section, value) for value in values):
                yield path, keyword


def _shows(section: _Words, value: object) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _word(f"{value:.15g}").search(section.text) is not None
    return (value if isinstance(value, str) else dumps(value)) in section
