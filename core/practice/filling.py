"""Arguments for any tool, from its schema and the words of the prompt."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from ...base.jsontext import Json, as_dict, as_str, dicts_in
from ...tools.builtin.weather.samples import find_city
from .places import find_places
from .sums import find_sums
from .words import COMMON, has, mentions, name_words, spellings

MAX_VALUES, MAX_DEPTH, MAX_ITEMS = 300, 8, 20
PLACE = r"\b(?:city|cities|location|place|town|destination|origin|country|timezone|zone|tz)s?\b"
_ID = r"(?<![\w@.-])(?=[\w-]*\d)[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*(?![\w@])"
_NUMBER = r"(?<![\w.#-])-?\d{1,15}(?:,\d{3})*(?:\.\d{1,15})?(?![\d-])"
_QUOTED = r"(?:(?<=[\"“「`])|(?<=\s'))[^\"“”「」`'\n]+(?=[\"”」`'])"
_PROSE = r"\b(?:query|q|text|message|content|body|summary|description|question|prompt|input|note|reason|comment)\b"
# What a string looks like, by the words of its name or its format.
_SHAPES = {
    r"\be?mail\b": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    r"\b(?:url|uri|link)\b": r"https?://[!-~]*[\w/]",
    r"\b(?:date|day)\b": r"\d{4}[-/]\d\d?[-/]\d\d?|(?:\d{4}年)?\d\d?月\d\d?[日号]|today|tomorrow|[今明]天",
    r"\btime\b(?! zone)": r"\d\d?:\d\d(?: ?[ap]m)?|\d\d? ?[ap]m|\d\d?点半?",
    r"\b(?:phone|mobile|tel)\b": r"\+?\d[\d -]{5,}\d",
    r"\b(?:path|file|filename)\b": r"[\w~./-]*\w\.[A-Za-z]\w*|[~.]?/[\w./-]+",
    r"\b(?:symbol|ticker|currency)\b": r"\b[A-Z]{2,5}\b",
    r"\b(?:id|number|no|code|sku|ref|reference)\b": _ID,
}


def properties(definition: Json) -> Json:
    return as_dict(as_dict(definition.get("parameters")).get("properties"))


def fill(definition: Json, text: str, given: Json | None = None) -> Json:
    """What the prompt does not say is left out, null or empty, as far as the schema allows."""
    schema = as_dict(definition.get("parameters"))
    return _Filler(schema, text.replace(as_str(definition.get("name")), " ")).record(schema, 0, given or {})


def guessed(definition: Json, text: str) -> list[str]:
    """The required choices that the prompt does not settle: it speaks of none of the options, or of several."""
    schema = as_dict(definition.get("parameters"))
    return _Filler(schema, text.replace(as_str(definition.get("name")), " ")).unsettled()


def unread(definition: Json, text: str) -> list[str]:
    """The required strings that want one value, such as a name, and for which there is only the whole prompt."""
    whole = text.replace(as_str(definition.get("name")), " ").strip()
    arguments = fill(definition, text)
    return [key for key, value in arguments.items() if value == whole and not has(_PROSE, " ".join(name_words(key)))]


def _zone_of(place: str) -> str:
    return city.zone if (city := find_city(place)) else _zones().get(place.lower(), place)


@cache
def _zones() -> dict[str, str]:
    return {zone.rpartition("/")[2].replace("_", " ").lower(): zone for zone in sorted(available_timezones())[::-1]}


class _Filler:
    """Each method gives None when the prompt has nothing to offer."""

    def __init__(self, root: Json, text: str) -> None:
        self.root, self.text = root, text
        self.used: set[str] = set()
        self.budget = MAX_VALUES
        self.within: list[object] = []  # a schema may refer to itself

    def record(self, schema: Json, depth: int, given: Json) -> Json:
        fields = {key: self._resolve(value) for key, value in as_dict(schema.get("properties")).items()}
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        self.within.append(schema.get("properties"))
        # What the prompt labels is placed first, so that guesses take only what is left.
        found = {k: given[k] if k in given else self._value(k, field, depth, False) for k, (field, _) in fields.items()}
        for key, (field, nullable) in fields.items():
            if found[key] is None and key in required and not nullable:
                found[key] = self._value(key, field, depth, True)
        self.within.pop()
        return {key: value for key, value in found.items() if value is not None or key in required}

    def unsettled(self) -> list[str]:
        required = self.root["required"] if isinstance(self.root.get("required"), list) else []
        fields = {key: self._resolve(value) for key, value in as_dict(self.root.get("properties")).items()}
        choices = {key: _options(field) for key, (field, nullable) in fields.items() if not nullable}
        return [k for k, among in choices.items() if k in required and among[1:] and len(self._matching(among)) != 1]

    def _resolve(self, given: object) -> tuple[Json, bool]:
        """A schema with its references followed and one branch chosen, and whether it allows null."""
        schema, nullable = as_dict(given), False
        for _ in range(MAX_DEPTH):
            branches = dicts_in(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"))
            nullable |= any(branch.get("type") == "null" for branch in branches)
            inner = next((branch for branch in branches if branch.get("type") != "null"), None)
            if constants := [branch["const"] for branch in branches if "const" in branch]:
                inner = {"enum": constants}
            elif reference := as_str(schema.get("$ref")):
                inner = self.root
                for step in reference.split("/")[1:]:
                    inner = as_dict(inner.get(step))
            if inner is None:
                break
            schema = {k: v for k, v in schema.items() if k not in ("anyOf", "oneOf", "allOf", "$ref")} | inner
        if isinstance(kinds := schema.get("type"), list):
            nullable |= "null" in kinds
            schema = schema | {"type": next((kind for kind in kinds if kind != "null"), "null")}
        return schema, nullable

    def _value(self, name: str, schema: Json, depth: int, needed: bool) -> Any:
        self.budget -= 1
        if self.budget < 0 or depth > MAX_DEPTH or any(schema.get("properties", ()) is p for p in self.within):
            return None
        words = name_words(name)
        if "const" in schema or (needed and schema.get("default") is not None):
            return schema.get("const", schema.get("default")) if needed else None
        if options := _options(schema):
            fallback = next((o for o in options if mentions(str(o), "other")), options[0]) if needed else None
            return next(iter(self._matching(options)), fallback)
        match schema.get("type", "object" if "properties" in schema else "string"):
            case "object":
                used = set(self.used)
                if not needed and all(
                    v is None for v in self.record(schema | {"required": []}, depth + 1, {}).values()
                ):
                    return None
                self.used = used
                return self.record(schema, depth + 1, {})
            case "array":
                return self._array(name, self._resolve(schema.get("items"))[0], depth, needed) or (
                    [] if needed else None
                )
            case "boolean":
                if any(has(spellings(word), self.text) for word in words):
                    return any(mentions(self.text, word) for word in words)
                return False if needed else None
            case "integer" | "number":
                return self._number(words, schema, needed)
            case "string":
                return self._string(words, schema, needed)
        return None

    def _matching(self, options: list[Any]) -> list[Any]:
        """The options that the prompt speaks of, the likeliest first. "Other" is only ever a last resort."""
        scores = [(sum(mentions(self.text, word) for word in name_words(str(o))), o) for o in options[:MAX_VALUES]]
        ranked = sorted(scores, key=lambda pair: -pair[0])
        return [option for score, option in ranked if score and not mentions(str(option), "other")]

    def _take(self, candidates: Iterable[str]) -> str | None:
        taken = next((candidate for candidate in candidates if candidate and candidate not in self.used), None)
        self.used.add(taken or "")
        return taken

    def _all(self, pattern: str) -> list[str]:
        return re.findall(pattern, self.text, re.A)

    def _labelled(self, words: list[str], shape: str, gap: str) -> list[str]:
        return [found for word in words for found in self._all(rf"(?i:{spellings(word)}{gap})({shape})")]

    def _number(self, words: list[str], schema: Json, needed: bool) -> float | None:
        before = [found for word in words for found in self._all(rf"({_NUMBER}) ?(?i:{spellings(word)})")]
        labelled = self._labelled(words, _NUMBER, r"(?: is| of| id| number)?[\s:：=#$号是为]*") + before
        if "id" in words:
            labelled += self._all(r"(?<=#)\d{1,15}")
        elif any(mentions(word, "price") for word in words):
            labelled += self._all(rf"(?<=[$€£¥￥]){_NUMBER}")
        text = self._take(labelled + (self._all(_NUMBER) if needed else []))
        if text is None and not needed:
            return None
        number = float((text or "0").replace(",", ""))
        for key, bound, step in (("minimum", max, 0), ("exclusiveMinimum", max, 1), ("maximum", min, 0)):
            if type(schema.get(key)) in (int, float) and not (step and number > schema[key]):
                number = bound(number, schema[key] + step)
        return int(number) if schema["type"] == "integer" or number == int(number) else number

    def _string(self, words: list[str], schema: Json, needed: bool) -> str | None:
        name = " ".join([*words, as_str(schema.get("format"))])
        if shape := next((shape for kind, shape in _SHAPES.items() if has(kind, name)), None):
            labelled = self._labelled(words, shape, r"(?: (?:id|number|no\.?))?(?: is)?[\s:：=#编号是为]*")
            others = self._all(shape)
            if shape == _ID:  # the longest, and never a small count or a date
                labelled.sort(key=lambda found: len(found) < 3)  # "I ordered 2 lamps, order K-314"
                others = sorted(
                    (o for o in others if len(o) > 3 and not has(r"^\d{4}-\d\d-", o)), key=len, reverse=True
                )
                if others and all(len(found) < 3 and found.isdigit() for found in labelled):
                    labelled = []
            return self._take(labelled + others) or ("" if needed else None)
        stated = self._labelled(words[-1:], r"[^\s,，。;；][^,，。;；\n]*", r"\s*[:：=]\s*")
        candidates = [value.strip("\"'“”. ") for value in stated]
        if has(PLACE, name):
            places = find_places(self.text)
            if has("zone|tz", name):
                named = self._all(r"\b[A-Z][a-z]+/[A-Z]\w+|\bUTC\b")
                places = named + [_zone_of(place) for place in places]
                if needed:
                    places.append("UTC")
            return self._take(candidates + places) or ("" if needed else None)
        if has(r"\b(?:expression|formula)\b", name):
            candidates += find_sums(self.text)
        if has(r"\b(?:name|customer|user|person|author)\b", name):
            candidates += self._all(r"(?:(?i:name is|I am|I'm|this is|called|named) )([A-Z]\w+(?: [A-Z]\w+)*)")
            candidates += self._all(r"(?:我叫|名字是|我是)([\u3400-\u9fff]{2,3})")
        if needed:
            candidates += self._all(_QUOTED) + ([] if has(_PROSE, name) else self._nouns())
        whole = self.text.strip()[: schema["maxLength"] if type(schema.get("maxLength")) is int else None]
        return self._take(candidates) or (whole if needed else None)

    def _nouns(self) -> list[str]:
        """What a count counts ("2 apples"), then proper names."""
        counted = self._all(r"\b\d+ (?:x )?([a-z]{3,})") + self._all(r"\d[个件本杯张台份瓶]([\u3400-\u9fff]+)")
        proper = self._all(r"(?<=[\w,:] )[A-Z]\w+(?: [A-Z]\w+)*")
        return [noun for noun in counted + proper if noun.lower() not in COMMON]

    def _array(self, name: str, item: Json, depth: int, needed: bool) -> list[Any]:
        if options := _options(item):
            return self._matching(options)
        words, text = name_words(name), self.text
        stated = self._labelled(words[-1:], r"[^\n。;；]+", r"\s*[:：=]\s*")
        clauses = re.split(r",\s|[，、和]|\band\b", stated[0] if stated else text)[:MAX_ITEMS]
        values = []
        if "properties" in item:
            if needed or any(mentions(text, word) for word in words):
                for self.text in [clause for clause in clauses if has(_NUMBER, clause)] or [text]:
                    self.used -= set(self._all(_NUMBER))
                    values.append(self._value(name, item, depth + 1, True))
                self.text = text
        elif stated and item.get("type", "string") == "string":
            values = [clause.strip("\"'“”. ") for clause in clauses]
        elif item.get("type") in ("integer", "number") and needed:
            numbers = [number for number in self._all(_NUMBER)[:MAX_ITEMS] if number not in self.used]
            values = [_Filler({}, number)._number([], item, True) for number in numbers]
        elif item.get("type", "string") == "string":
            singular = [word.removesuffix("s") for word in words]
            while len(values) < MAX_ITEMS and (value := self._string(singular, item, False)):
                values.append(value)
            values = values or (self._all(_QUOTED) or self._nouns() if needed else [])
        return [value for value in values if value not in (None, "")]


def _options(schema: Json) -> list[Any]:
    return [option for option in schema["enum"] if option is not None] if isinstance(schema.get("enum"), list) else []
