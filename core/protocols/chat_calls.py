"""Deciding which call each streamed `tool_calls` fragment belongs to.

By the book, a call's first fragment has its index, id and name, and later ones the index and more argument text.
In practice any of the three can be absent, blank, repeated, late or split. Each departure is reported as a repair.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import pairwise

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, as_dict, dumps, parse_object
from .parts import plain
from .reply import Pieces


@dataclass
class Slot:
    index: int | None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    fields: Json = field(default_factory=lambda: {"id": "", "type": "function"})

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def complete(self) -> bool:
        return parse_object(self.text) is not None

    def wire(self) -> Json:
        return self.fields | {"function": {"name": self.name, "arguments": Pieces(self.pieces)}}


class CallFragments:
    def __init__(self, tool_names: Collection[str], repaired: Callable[[Phrase], None]) -> None:
        self.slots: list[Slot] = []
        self._by_index: dict[int | None, Slot] = {}
        self._by_id: dict[str, Slot] = {}
        self._tool_names = tool_names
        self._repaired = repaired

    def take(self, fragment: Json) -> None:
        function = as_dict(fragment.get("function"))
        call_id, name = plain(fragment.get("id")).strip(), plain(function.get("name"))
        given, arguments = fragment.get("index"), function.get("arguments")
        index = int(given) if isinstance(given, int | str) and str(given).isdecimal() and len(str(given)) < 9 else None
        if index is None:
            self._repaired(phrase("repair.no-index"))
        if arguments is not None and not isinstance(arguments, str):
            self._repaired(phrase("repair.arguments-not-string"))
            arguments = dumps(arguments)

        slot = self._find(index, call_id, name)
        if slot is None:
            if index is not None and index in self._by_index:
                self._repaired(phrase("repair.shared-index"))
            self.slots.append(slot := Slot(index))
        self._by_index[index] = self._by_index[None] = slot
        if call_id and not slot.fields["id"]:
            slot.fields["id"], self._by_id[call_id] = call_id, slot
        if name and slot.name:
            self._repaired(phrase("repair.split-name"))
        if name:
            slot.name = name if name.startswith(slot.name) else slot.name + name
        if arguments:
            slot.pieces.append(arguments)
        slot.fields |= {k: v for k, v in fragment.items() if v and k not in ("index", "id", "type", "function")}

    def _find(self, index: int | None, call_id: str, name: str) -> Slot | None:
        """The call that a fragment continues, or None if it starts one."""
        slot = self._by_index.get(index)
        if call_id in self._by_id and (slot is None or slot.fields["id"] != call_id):
            if slot is None and name and (self._by_id[call_id].complete or not self._by_id[call_id].pieces):
                return None  # a new index and a name: a second call under the same id
            if slot is None or slot.fields["id"]:
                slot = self._by_id[call_id]
        elif slot is None:
            return None
        elif call_id and slot.fields["id"] not in ("", call_id):
            if name or slot.complete:
                return None
            self._repaired(phrase("repair.changing-id"))
        if name and slot.name:
            both_known = name in self._tool_names and slot.name in self._tool_names
            if name != slot.name and (both_known or slot.complete):
                return None
            if call_id and not slot.fields["id"] and slot.complete and slot is not self._by_id.get(call_id):
                return None
        return slot

    def mend(self, cut_short: bool) -> None:
        indexes = [slot.index for slot in self.slots]
        if None not in indexes and len(set(indexes)) == len(indexes):
            self.slots.sort(key=lambda slot: slot.index or 0)
        named: list[Slot] = []
        for slot in self.slots:
            if slot.name or (slot.pieces and (not named or named[-1].complete)):
                named.append(slot)
            elif slot.pieces:
                self._repaired(phrase("repair.new-index"))
                named[-1].pieces += slot.pieces
            else:
                self._repaired(phrase("repair.empty-fragment"))
        self.slots = named if cut_short else [call for slot in named for call in self._untangle(slot)]

    def _untangle(self, slot: Slot) -> list[Slot]:
        """Arguments that do not parse may be several whole objects. Half-written ones are never completed."""
        if not slot.text.strip():
            self._repaired(phrase("repair.empty-arguments"))
            slot.pieces = ["{}"]
        if slot.complete:
            return [slot]
        growing = all(len(a) < len(b) and b.startswith(a) for a, b in pairwise(slot.pieces))
        if growing and parse_object(slot.pieces[-1]) is not None:
            self._repaired(phrase("repair.restated"))
            slot.pieces = slot.pieces[-1:]
            return [slot]
        objects = _whole_objects(slot.text)
        if len(objects) < 2:
            return [slot]
        if slot.fields["id"]:  # one id means one call, so a placeholder or a copy is no second call
            objects = list(dict.fromkeys(text for text in objects if text != "{}")) or ["{}"]
        self._repaired(phrase("repair.sent-twice" if len(objects) == 1 else "repair.glued"))
        slot.pieces = objects[:1]
        return [slot, *(Slot(slot.index, slot.name, [text]) for text in objects[1:])]


def _whole_objects(text: str) -> list[str]:
    """`text` as a run of JSON objects, or nothing if any of it is something else."""
    objects = []
    while text := text.strip():
        try:
            value, end = json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            return []
        if not isinstance(value, dict):
            return []
        objects.append(text[:end])
        text = text[end:]
    return objects
