"""Legal JSON Schema that some vendor refuses in a tool. Each rule yields the details of every place that breaks it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ...base.jsontext import Json, as_dict, as_str
from ...tools.schemas.structure import UNIONS, as_list, walk
from ..vendors.refusals import Refusal
from ..vendors.vendor import Traits


@dataclass
class Function:
    name: str
    schema: Json
    strict: bool

    @cached_property
    def nodes(self) -> list[tuple[str, Json]]:
        """Each schema within, with its place, such as `track_parcel.numbers`."""
        return [(".".join((self.name, *path)), node) for path, node in walk(self.schema)]

    @cached_property
    def properties(self) -> list[tuple[str, object]]:
        return [
            (f"{place}.{name}", child)
            for place, node in self.nodes
            for name, child in as_dict(node.get("properties")).items()
        ]

    @property
    def strict_nodes(self) -> list[tuple[str, Json]]:
        return self.nodes if self.strict else []


def _no_items(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.nodes:
        if "array" in as_list(node.get("type")) and node.keys().isdisjoint(("items", "prefixItems", "$ref", *UNIONS)):
            yield {"place": place}


def _root_keyword(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    return ({"place": function.name, "keyword": name} for name in refusal.names if name in function.schema)


def _root_type(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    if "properties" in function.schema and "type" not in function.schema:
        yield {"place": function.name}


def _property_name(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    # Every report is about the outermost properties.
    for name in as_dict(function.schema.get("properties")):
        if not re.fullmatch(refusal.pattern, name):
            yield {"place": f"{function.name}.{name}", "pattern": refusal.pattern}


def _untyped(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.properties:
        if isinstance(node, dict) and node and node.keys().isdisjoint(("type", "$ref", *UNIONS)):
            yield {"place": place}


def _type_beside_union(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    return ({"place": place} for place, node in function.nodes if "anyOf" in node and "type" in node)


def _tuple_items(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.nodes:
        if isinstance(node.get("items"), list) or node.get("items") is False:
            yield {"place": place}


def _required_unknown(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.nodes:
        if isinstance(node.get("properties"), dict) and node.keys().isdisjoint(("$ref", *UNIONS)):
            names = filter(as_str, as_list(node.get("required")))
            yield from ({"place": f"{place}.{name}"} for name in names if name not in node["properties"])


def _boolean_property(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    return ({"place": place} for place, node in function.properties if isinstance(node, bool))


def _reference(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.nodes:
        if (target := as_str(node.get("$ref"))) not in ("", "#") and not target.startswith("#/$defs/"):
            yield {"place": place, "target": target}


def _unanchored_pattern(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.nodes:
        if (pattern := as_str(node.get("pattern"))) and not (pattern.startswith("^") and pattern.endswith("$")):
            yield {"place": place}


def _name_start(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    if function.name[:1].isdigit():
        yield {"place": function.name}


def _strict_optional(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.strict_nodes:
        required = set(map(as_str, as_list(node.get("required"))))
        yield from ({"place": f"{place}.{name}"} for name in as_dict(node.get("properties")) if name not in required)


def _strict_open(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.strict_nodes:
        if "object" in as_list(node.get("type")) and node.get("additionalProperties") is not False:
            yield {"place": place}


def _strict_keyword(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.strict_nodes:
        yield from ({"place": place, "keyword": name} for name in refusal.names if name in node)


def _strict_limits(function: Function, refusal: Refusal, traits: Traits) -> Iterator[Json]:
    for place, node in function.strict_nodes:
        for name in traits.strict_limits.get("keywords", ()):
            if name in node and not (name == "minItems" and node[name] in (0, 1)):
                yield {"place": place, "keyword": name}


SCHEMA_RULES: dict[str, Callable[[Function, Refusal, Traits], Iterator[Json]]] = {
    "refused-schema.no-items": _no_items,
    "refused-schema.root-keyword": _root_keyword,
    "refused-schema.root-type": _root_type,
    "refused-schema.property-name": _property_name,
    "refused-schema.untyped": _untyped,
    "refused-schema.type-beside-union": _type_beside_union,
    "refused-schema.tuple-items": _tuple_items,
    "refused-schema.required-unknown": _required_unknown,
    "refused-schema.boolean-property": _boolean_property,
    "refused-schema.reference": _reference,
    "refused-schema.unanchored-pattern": _unanchored_pattern,
    "refused-schema.name-start": _name_start,
    "refused-schema.strict-optional": _strict_optional,
    "refused-schema.strict-open": _strict_open,
    "refused-schema.strict-keyword": _strict_keyword,
    "refused-schema.strict-limits": _strict_limits,
}
