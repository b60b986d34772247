"""Copies of a request's body, each with one thing changed and all else as it was."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, alike, as_dict, dicts_in
from ..protocols.offer import tool_name
from ..protocols.protocol import Protocol, swapped

MOST_RIVALS = 2
MOST_EXPERIMENTS = 9 + 4 * MOST_RIVALS
"""The system prompt, two parts of the history, three swaps, the expected tool's three parts; and four for a rival."""


class Cause(StrEnum):
    """Of two that are equally strong, the earlier is named first: taking a tool's words away moves a close call
    whatever decided it, while a change of order or context leaves the tools as they are."""

    ORDER = "order"
    SYSTEM = "system"
    HISTORY = "history"
    DESCRIPTION = "description"
    NAME = "name"
    PARAMETERS = "parameters"


TOOL_PARTS = (Cause.DESCRIPTION, Cause.NAME, Cause.PARAMETERS)
EXAMPLES = ("input_examples",)  # Anthropic refuses examples that do not fit the schema, so they go where it goes


@dataclass(frozen=True, eq=False)
class Experiment:
    cause: Cause
    change: Phrase
    suspect: Phrase
    """What is to blame if this change moves the choice."""
    body: Json = field(repr=False)
    tool: str | None = None
    """The one to mend."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """New names, by the old."""
    removed: object = field(default=None, repr=False)
    """The system prompt or the messages that it leaves out."""
    is_swap: bool = False
    """Whether two tools exchange a part."""

    def explains(self, other: "Experiment") -> bool:
        """Whether, if this is a cause, the other would move the choice for that reason alone.

        A swap changes two tools, and can undo a cause of any kind. A new name also defeats words that use the old one.
        """
        if self.is_swap or other.is_swap:
            return not self.is_swap
        return bool(other.renamed) and any(map(_mentions(other.renamed).search, _texts_in(self.removed)))


class Designer:
    """`expected` is None where the model should have answered in words."""

    def __init__(self, protocol: Protocol, body: Json, expected: str | None) -> None:
        self._protocol, self._body, self._expected = protocol, body, expected
        self._messages: list[Json] = body[protocol.history_field]
        self._tools: list[object] = body["tools"]
        self._names = [tool_name(tool) for tool in self._tools]

    def waves(self, rivals: Sequence[str]) -> list[list[Experiment]]:
        """The later waves are for when the first shows nothing."""
        first = [*self._orders(rivals), *self._without_system(), *self._without_history()]
        later = []
        for rival in rivals:
            first += self._blanks(rival)
        if self._expected and rivals:
            later = [self._swaps(self._expected, rivals[0]), self._blanks(self._expected)]
        elif self._expected:
            first += self._blanks(self._expected)
        return [[each for each in wave if not alike(each.body, self._body)] for wave in (first, *later)]

    # The order

    def _orders(self, rivals: Sequence[str]) -> list[Experiment]:
        if self._expected and rivals:
            return [self._change_places(self._expected, rival) for rival in rivals]
        return [self._to_other_end(name) for name in ([self._expected] if self._expected else rivals)]

    def _change_places(self, expected: str, rival: str) -> Experiment:
        tools, one, other = list(self._tools), self._names.index(expected), self._names.index(rival)
        tools[one], tools[other] = tools[other], tools[one]
        return self._reordered(tools, phrase("why.swap-places", tool=expected, rival=rival), rival)

    def _to_other_end(self, name: str) -> Experiment:
        others = list(self._tools)
        moved = others.pop(self._names.index(name))
        if self._names[0] == name:
            return self._reordered([*others, moved], phrase("why.move-last", tool=name), name)
        return self._reordered([moved, *others], phrase("why.move-first", tool=name), name)

    def _reordered(self, tools: list[object], change: Phrase, name: str) -> Experiment:
        return Experiment(Cause.ORDER, change, phrase("why.the-order"), self._body | {"tools": tools}, name)

    # The context

    def _without_system(self) -> list[Experiment]:
        system_field = self._protocol.system_field or ""
        removed = [message for message in self._messages if _is_system(message)]
        if self._body.get(system_field):
            removed.append({system_field: self._body[system_field]})
        kept = [message for message in self._messages if not _is_system(message)]
        if not removed or not kept:
            return []
        body = {key: value for key, value in self._with_history(kept).items() if key != system_field}
        return [Experiment(Cause.SYSTEM, phrase("why.no-system"), phrase("why.the-system"), body, removed=removed)]

    def _without_history(self) -> list[Experiment]:
        prompts = [at for at, message in enumerate(self._messages) if self._is_prompt(message)]
        if not prompts:
            return []
        start = last = prompts[-1]
        while start - 1 in prompts:  # a question can come in several messages
            start -= 1
        if all(map(_is_system, self._messages[:start])):  # no model has spoken, so those are all the history there is
            start = last
        return [
            self._without(range(start), phrase("why.no-earlier"), phrase("why.the-earlier")),
            self._without(range(last + 1, len(self._messages)), phrase("why.no-steps"), phrase("why.the-steps")),
        ]

    def _without(self, places: range, change: Phrase, suspect: Phrase) -> Experiment:
        kept = [message for at, message in enumerate(self._messages) if at not in places or _is_system(message)]
        removed = [self._messages[at] for at in places if not _is_system(self._messages[at])]
        return Experiment(Cause.HISTORY, change, suspect, self._with_history(kept), removed=removed)

    def _is_prompt(self, message: Json) -> bool:
        return message.get("role") == "user" and not self._protocol.raw_results(message)

    def _with_history(self, messages: list[Json]) -> Json:
        return self._body | {self._protocol.history_field: messages}

    # A tool's name, description and parameters

    def _blanks(self, name: str) -> list[Experiment]:
        definition, schema_key = self._definition(name), self._protocol.definitions.schema_key
        neutral = next(free for number in count(1) if (free := f"tool_{number}") not in self._names)
        schema, bodies = as_dict(definition.get(schema_key)), {Cause.NAME: self._rename({name: neutral})}
        if definition.get("description"):
            bodies[Cause.DESCRIPTION] = self._redefine({name: definition | {"description": ""}})
        if schema.get("properties") or schema.keys() & {"$ref", "anyOf", "oneOf", "allOf"}:
            empty: Json = {"type": "object", "properties": {}}
            if definition.get("strict") or schema.get("additionalProperties") is False:
                empty |= {"required": [], "additionalProperties": False}
            bodies[Cause.PARAMETERS] = self._redefine({name: _with_fields(definition, {schema_key: empty}, EXAMPLES)})
        return [
            Experiment(
                part,
                phrase(f"why.blank-{part}", tool=name, neutral=neutral),
                phrase(f"why.one-{part}", tool=name),
                bodies[part],
                name,
                {name: neutral} if part is Cause.NAME else {},
            )
            for part in TOOL_PARTS
            if part in bodies
        ]

    def _swaps(self, expected: str, rival: str) -> list[Experiment]:
        ours, theirs = self._definition(expected), self._definition(rival)
        names = {expected: rival, rival: expected}

        def exchange(*keys: str) -> Json:
            def taking(taker: Json, giver: Json) -> Json:
                return _with_fields(taker, {key: giver[key] for key in keys if key in giver}, keys)

            return self._redefine({expected: taking(ours, theirs), rival: taking(theirs, ours)})

        bodies = {
            Cause.DESCRIPTION: exchange("description"),
            Cause.NAME: self._system_follows(self._rename(names), names),
            Cause.PARAMETERS: exchange(self._protocol.definitions.schema_key, "strict", *EXAMPLES),
        }
        return [
            Experiment(
                part,
                phrase(f"why.swap-{part}", tool=expected, rival=rival),
                phrase(f"why.both-{part}", tool=expected, rival=rival),
                body,
                expected,
                names if part is Cause.NAME else {},
                is_swap=True,
            )
            for part, body in bodies.items()
        ]

    def _definition(self, name: str) -> Json:
        tool = as_dict(self._tools[self._names.index(name)])
        return as_dict(tool.get("function", tool))

    def _redefine(self, definitions: Mapping[str, Json]) -> Json:
        tools = list(self._tools)
        for name, definition in definitions.items():
            tool = as_dict(tools[at := self._names.index(name)])
            tools[at] = tool | {"function": definition} if "function" in tool else definition
        return self._body | {"tools": tools}

    def _rename(self, names: Mapping[str, str]) -> Json:
        """Earlier calls and `tool_choice` follow, or they would speak of a tool that is gone. Prose is left alone."""

        def in_message(message: Json) -> Json:
            calls = [(call.wire, _renamed(call.wire, names)) for call in self._protocol.raw_calls(message)]
            results = [(result.wire, _renamed(result.wire, names)) for result in self._protocol.raw_results(message)]
            return swapped(message, calls + results) or message

        body = self._redefine({old: self._definition(old) | {"name": new} for old, new in names.items()})
        if isinstance(choice := body.get("tool_choice"), dict):
            body["tool_choice"] = _renamed(choice, names)
        return body | {self._protocol.history_field: list(map(in_message, self._messages))}

    def _system_follows(self, body: Json, names: Mapping[str, str]) -> Json:
        """After a swap of names, "prefer X" would order the other tool, and the name would get the blame."""
        history, system = self._protocol.history_field, self._protocol.system_field
        messages = [_reworded(message, names) if _is_system(message) else message for message in body[history]]
        own = {system: _reworded(body[system], names)} if system and system in body else {}
        return body | {history: messages} | own


def _mentions(names: Iterable[str]) -> re.Pattern[str]:
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?<![A-Za-z0-9_])(?:{either})(?![A-Za-z0-9_])")


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _reworded(value: object, names: Mapping[str, str]) -> object:
    """A message or its content, with the new names in its prose."""
    if isinstance(value, list):
        return [_reworded(block, names) for block in value]
    if isinstance(value, dict):
        return value | {key: _reworded(value[key], names) for key in ("content", "text") if key in value}
    return _mentions(names).sub(lambda found: names[found[0]], value) if isinstance(value, str) else value


def _is_system(message: Json) -> bool:
    return message.get("role") in ("system", "developer")


def _with_fields(definition: Json, fields: Json, replacing: Sequence[str]) -> Json:
    """Keys keep their places, since the model reads them in order."""
    return {key: value for key, value in definition.items() if key in fields or key not in replacing} | fields


def _renamed(holder: Json, names: Mapping[str, str]) -> Json:
    """A call, a result or a `tool_choice`, wherever in it the name stands."""
    new = dict(holder)
    if isinstance(name := holder.get("name"), str):
        new["name"] = names.get(name, name)
    for key in ("function", "allowed_tools"):
        if isinstance(holder.get(key), dict):
            new[key] = _renamed(holder[key], names)
    if "tools" in holder:
        new["tools"] = [_renamed(tool, names) for tool in dicts_in(holder["tools"])]
    return new
