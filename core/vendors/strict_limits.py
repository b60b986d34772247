"""Strict definitions for a vendor whose strict mode takes less than OpenAI's. Arguments are still checked here."""

from collections.abc import Sequence

from ...base.catalogue import Phrase, phrase
from ...base.jsontext import Json, as_str, dumps
from ...tools.schemas.strict import strict_schema
from ...tools.schemas.structure import rebuilt, walk, without


def strict_definitions(definitions: Sequence[Json], limits: Json) -> tuple[list[Json], list[Phrase]]:
    """The definitions, each strict if it still fits within `limits`, and how they depart from plain strict ones."""
    strict: list[Json] = [d | {"parameters": strict_schema(d["parameters"]), "strict": True} for d in definitions]
    if not limits:
        return strict, []
    sent, reworded, loose = [], [], []
    tools = unions = 0
    for plain, closed in zip(definitions, strict, strict=True):
        schema = _in_words(closed["parameters"], limits)
        own_unions = sum("anyOf" in node for _, node in walk(schema))
        if tools == limits["tools"] or unions + own_unions > limits["unions"]:
            sent.append(without(plain, "strict"))
            loose.append(plain["name"])
            continue
        tools += 1
        unions += own_unions
        sent.append(closed | {"parameters": schema})
        if schema != closed["parameters"]:
            reworded.append(plain["name"])
    notes = []
    if reworded:
        notes.append(phrase("request.bounds-in-words", names=reworded))
    if loose:
        notes.append(phrase("request.not-strict", tools=limits["tools"], unions=limits["unions"], names=loose))
    return sent, notes


def _in_words(node: Json, limits: Json) -> Json:
    """The schema with each refused keyword moved into the description, where the model still reads it."""
    node = rebuilt(node, lambda child: _in_words(child, limits))
    refused = [key for key in node if key in limits["keywords"]]
    if "format" in node and node["format"] not in limits["formats"]:
        refused.append("format")
    if not refused:
        return node
    said = ", ".join(f"{key}: {dumps(node[key])}" for key in refused)
    return without(node, *refused) | {"description": f"{as_str(node.get('description'))} ({said})".strip()}
