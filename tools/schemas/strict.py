"""Strict mode, as OpenAI's "Structured Outputs" and DeepSeek's "Tool Calls" guides describe it."""

from typing import Any

from ...base.catalogue import Phrase, Words, phrase
from ...base.jsontext import Json, as_dict, dicts_in
from .structure import allows_null, as_list, inline_refs, possible_shapes, rebuilt, walk, without

_NOTES = ("description", "title", "default")

_REFUSED = {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas", "prefixItems", "uniqueItems"}

_REFUSED_BY_DEEPSEEK = {"minLength", "maxLength", "minItems", "maxItems"}

_DEEPSEEK_FORMATS = ("email", "hostname", "ipv4", "ipv6", "uuid")

_STRICT_DEPTH = 10
_STRICT_PROPERTIES = 5000
_STRICT_ENUM_VALUES = 1000


def strict_schema(schema: Json) -> Json:
    """The schema as strict mode wants it: objects closed, every property required, null standing for "left out".

    An object with free keys stays open, since closing it would forbid all its content. `strict_fault` names it.
    """
    root = inline_refs(schema)
    if "anyOf" not in root and "oneOf" not in root and "allOf" not in root:
        root = {"type": "object"} | root | {"properties": root.get("properties", {})}
    return _strict(root, top=True)


def _strict(node: Json, top: bool = False) -> Json:
    if len(only := dicts_in(node.get("allOf"))) == 1 and not ("properties" in node and "properties" in only[0]):
        return _strict(only[0] | without(node, "allOf"), top)
    if "$ref" in node:  # OpenAI allows nothing beside a $ref
        return {"$ref": node["$ref"]}
    node = rebuilt(node, _strict)
    if node.get("default", ...) is None:
        del node["default"]
    if "oneOf" in node and "anyOf" not in node:
        node = without(node, "oneOf", "discriminator") | {"anyOf": node["oneOf"]}
    if "properties" in node and (node["properties"] or top or node.get("additionalProperties") is False):
        required = as_list(node.get("required"))
        properties = {name: p if name in required else _nullable(as_dict(p)) for name, p in node["properties"].items()}
        node = {"type": "object"} | node
        node |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return _union(node, _branches(node)) if _is_union(node) else node


def _branches(node: Json) -> list[Json]:
    """The node's alternatives, flat and with one type each: DeepSeek refuses a nested anyOf, or "object" in a list."""
    bare = without(node, *_NOTES)
    if list(bare) == ["anyOf"]:
        return [flat for b in dicts_in(bare["anyOf"]) for flat in (_branches(b) if _is_union(b) else [b])]
    if not isinstance(bare.get("type"), list):
        return [bare]
    if "enum" in bare:
        bare["enum"] = [value for value in as_list(bare["enum"]) if value is not None]
    kinds = [kind for kind in bare["type"] if kind != "null" or allows_null(node, {})]
    return [{"type": "null"} if kind == "null" else bare | {"type": kind} for kind in kinds]


def _is_union(node: Json) -> bool:
    return "anyOf" in node or isinstance(node.get("type"), list)


def _union(node: Json, branches: list[Json]) -> Json:
    notes = {key: node[key] for key in _NOTES if key in node}
    return (branches[0] if len(branches) == 1 else {"anyOf": branches} if branches else node) | notes


def _nullable(node: Json) -> Json:
    branches = _branches(node)
    return node if any(b.get("type") == "null" for b in branches) else _union(node, [*branches, {"type": "null"}])


def strict_fault(schema: Json) -> Phrase | None:
    """Why OpenAI's or DeepSeek's strict mode would refuse the schema even after `strict_schema`, or None."""
    strict = strict_schema(schema)
    if strict.get("type") != "object" or "anyOf" in strict:
        return phrase("strict.choice")
    properties = enum_values = 0
    for path, node in walk(strict):
        if fault := _strict_node_fault(node, ".".join(path) or phrase("strict.top"), len(path)):
            return fault
        properties += len(as_dict(node.get("properties")))
        enum_values += len(as_list(node.get("enum")))
    if properties > _STRICT_PROPERTIES or enum_values > _STRICT_ENUM_VALUES:
        return phrase("strict.too-large", properties=_STRICT_PROPERTIES, values=_STRICT_ENUM_VALUES)
    return None


def _strict_node_fault(node: Json, place: Words, depth: int) -> Phrase | None:
    kind = node.get("type")
    if refused := _REFUSED.intersection(node):
        return phrase("strict.keyword", place=place, keyword=min(refused))
    if refused := _REFUSED_BY_DEEPSEEK.intersection(node):
        return phrase("strict.deepseek-keyword", place=place, keyword=min(refused))
    if kind == "string" and "format" in node and node["format"] not in _DEEPSEEK_FORMATS:
        return phrase("strict.deepseek-format", place=place, format=str(node["format"]))
    if kind is None and "anyOf" not in node and "$ref" not in node:
        return phrase("strict.no-type", place=place)
    if kind == "object" and node.get("additionalProperties") is not False:
        return phrase("strict.free-keys", place=place)
    if kind == "array" and not isinstance(node.get("items"), dict):
        return phrase("strict.no-items", place=place)
    if not str(node.get("$ref", "#")).startswith("#"):
        return phrase("strict.elsewhere", place=place)
    return phrase("strict.too-deep", place=place, levels=_STRICT_DEPTH) if depth > _STRICT_DEPTH else None


def drop_unset(schema: Json, arguments: Json) -> Json:
    """The arguments without the nulls that mean "left out": those of optional properties that cannot be null."""

    def clean(nodes: list[Any], value: Any) -> Any:
        if not isinstance(value, dict | list) or not (shapes := possible_shapes(nodes, schema)):
            return value
        if isinstance(value, list):
            return [clean([shape.get("items") for shape in shapes], item) for item in value]
        # Strict mode writes every key of the alternative that it chose.
        shapes = [shape for shape in shapes if as_dict(shape.get("properties")).keys() == value.keys()] or shapes
        kept = {}
        for key, item in value.items():
            owners = [shape for shape in shapes if key in as_dict(shape.get("properties"))]
            declared = [shape["properties"][key] for shape in owners]
            optional = any(key not in as_list(shape.get("required")) for shape in owners)
            if item is not None or not optional or any(allows_null(as_dict(d), schema) for d in declared):
                kept[key] = clean(declared or [shape.get("additionalProperties") for shape in shapes], item)
        return kept

    return as_dict(clean([schema], arguments))
