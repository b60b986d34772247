"""Finding the way around a schema: its children, and what its references point to."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from ...base.jsontext import Json, as_dict, dicts_in

_DEFINITIONS = ("$defs", "definitions")

UNIONS = ("anyOf", "oneOf", "allOf")

_MOST_INLINED = 200  # references that refer to each other can multiply without end


def walk(node: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """A schema and those inside it, each with the names of the properties or definitions that lead to it."""
    yield path, node
    for key, value in node.items():
        if key == "properties" or key in _DEFINITIONS:
            for name, child in as_dict(value).items():
                yield from walk(as_dict(child), (*path, name))
        elif key == "items" or key in UNIONS:
            for child in [value] if isinstance(value, dict) else dicts_in(value):
                yield from walk(child, path)


def rebuilt(node: Json, change: Callable[[Json], Json]) -> Json:
    """A copy of `node` with `change` applied to each schema directly inside it."""
    copy = dict(node)
    for key, value in node.items():
        if key == "properties" or key in _DEFINITIONS:
            copy[key] = {name: change(c) if isinstance(c, dict) else c for name, c in as_dict(value).items()}
        elif key in UNIONS and isinstance(value, list):
            copy[key] = [change(child) if isinstance(child, dict) else child for child in value]
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            copy[key] = change(value)
    return copy


def without(node: Json, *keys: str) -> Json:
    return {key: value for key, value in node.items() if key not in keys}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def ref_target(node: Json, root: Json) -> Json | None:
    """What the node's $ref points to, if that is within `root`."""
    start, *steps = str(node.get("$ref")).split("/")
    found: Any = root if start == "#" else None
    for step in steps:
        children = {str(n): child for n, child in enumerate(found)} if isinstance(found, list) else as_dict(found)
        found = children.get(unquote(step).replace("~1", "/").replace("~0", "~"))
    return None if found is None else as_dict(found)


def inline_refs(schema: Json) -> Json:
    """The same schema with its references written out. A recursive one stays, and so do the definitions then."""
    inlined, complete = 0, True

    def expand(node: Json, open_refs: tuple[str, ...]) -> Json:
        nonlocal inlined, complete
        if "$ref" in node:
            target = ref_target(node, schema)
            if target is not None and node["$ref"] not in open_refs and inlined < _MOST_INLINED and len(open_refs) < 20:
                inlined += 1
                return expand(target | without(node, "$ref"), (*open_refs, node["$ref"]))
            complete = False
        return rebuilt(node, lambda child: expand(child, open_refs))

    body = expand(without(schema, *_DEFINITIONS), ("#",))
    return body if complete else body | {key: schema[key] for key in _DEFINITIONS if key in schema}


def possible_shapes(nodes: list[Any], root: Json) -> list[Json]:
    """The nodes and every schema that they may stand for, through references and unions."""
    found: dict[int, Json] = {}
    waiting = dicts_in(nodes)
    while waiting:
        if id(node := waiting.pop()) not in found:
            found[id(node)] = node
            waiting += dicts_in([ref_target(node, root), *(b for key in UNIONS for b in as_list(node.get(key)))])
    return list(found.values())


def allows_null(node: Json, root: Json) -> bool:
    def fits(shape: Json) -> bool:
        return (
            "null" in as_list(shape.get("type", "null"))
            and None in as_list(shape.get("enum", [None]))
            and shape.get("const") is None
        )

    ends = (shape for shape in possible_shapes([node], root) if shape.keys().isdisjoint(("$ref", *UNIONS)))
    return fits(node) and any(map(fits, ends))
