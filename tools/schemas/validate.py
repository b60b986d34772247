"""JSON Schema: checking arguments against one, checking one, and making one strict."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ...base.jsontext import Json, as_dict, dicts_in

if TYPE_CHECKING:
    from jsonschema.exceptions import SchemaError, ValidationError

_DEFINITIONS = ("$defs", "definitions")
_UNIONS = ("anyOf", "oneOf", "allOf")
_NOTES = ("description", "title", "default")
_MOST_INLINED = 200  # references that refer to each other can multiply without end

# Strict mode as OpenAI's "Structured Outputs" and DeepSeek's "Tool Calls" guides describe it.
_REFUSED = {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas", "prefixItems", "uniqueItems"}
_REFUSED_BY_DEEPSEEK = {"minLength", "maxLength", "minItems", "maxItems"}
_DEEPSEEK_FORMATS = ("email", "hostname", "ipv4", "ipv6", "uuid")
_STRICT_DEPTH, _STRICT_PROPERTIES, _STRICT_ENUM_VALUES = 10, 5000, 1000


def violation(schema: Json, value: Any) -> str | None:
    """Why `value` does not fit `schema`, in one short line, or None if it fits."""
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    try:
        # An empty registry keeps jsonschema from fetching a remote $ref.
        validator = validators.validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
        error = exceptions.best_match(validator.iter_errors(value))
    except Exception as fault:  # jsonschema raises whatever a broken schema leads it into
        return f"the schema itself cannot be applied ({str(fault).splitlines()[0][:200] if str(fault) else 'invalid'})"
    return None if error is None else _one_line(error)


def _one_line(error: "SchemaError | ValidationError") -> str:
    place = ".".join(map(str, error.absolute_path))
    message = error.message if len(error.message) < 300 else f"{error.message[:100]}…{error.message[-180:]}"
    return f"{place}: {message}" if place else message


def schema_fault(schema: object) -> str | None:
    """Why `schema` is not a valid JSON Schema, or None if it is one."""
    from jsonschema import Draft202012Validator, exceptions, validators

    if not isinstance(schema, dict):
        return "a schema must be a JSON object"
    if not isinstance(schema.get("$schema", ""), str):
        return "$schema: must be a URL"
    try:
        validators.validator_for(schema, default=Draft202012Validator).check_schema(schema)
    except exceptions.SchemaError as error:
        return _one_line(exceptions.best_match(error.context) or error)
    except (RecursionError, OverflowError, ValueError):
        return "it is too deep or too odd to check"
    for path, node in walk(schema):
        if str(node.get("$ref")).startswith("#/") and _target(node, schema) is None:
            return f"{'.'.join(path) or 'top level'}: $ref {node['$ref']} points to nothing"
    return None


def walk(node: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """A schema and those inside it, each with the names of the properties or definitions that lead to it."""
    yield path, node
    for key, value in node.items():
        if key == "properties" or key in _DEFINITIONS:
            for name, child in as_dict(value).items():
                yield from walk(as_dict(child), (*path, name))
        elif key == "items" or key in _UNIONS:
            for child in [value] if isinstance(value, dict) else dicts_in(value):
                yield from walk(child, path)


def _rebuilt(node: Json, change: Callable[[Json], Json]) -> Json:
    """A copy of `node` with `change` applied to each schema directly inside it."""
    copy = dict(node)
    for key, value in node.items():
        if key == "properties" or key in _DEFINITIONS:
            copy[key] = {name: change(c) if isinstance(c, dict) else c for name, c in as_dict(value).items()}
        elif key in _UNIONS and isinstance(value, list):
            copy[key] = [change(child) if isinstance(child, dict) else child for child in value]
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            copy[key] = change(value)
    return copy


def _without(node: Json, *keys: str) -> Json:
    return {key: value for key, value in node.items() if key not in keys}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _target(node: Json, root: Json) -> Json | None:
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
            target = _target(node, schema)
            if target is not None and node["$ref"] not in open_refs and inlined < _MOST_INLINED and len(open_refs) < 20:
                inlined += 1
                return expand(target | _without(node, "$ref"), (*open_refs, node["$ref"]))
            complete = False
        return _rebuilt(node, lambda child: expand(child, open_refs))

    body = expand(_without(schema, *_DEFINITIONS), ("#",))
    return body if complete else body | {key: schema[key] for key in _DEFINITIONS if key in schema}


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
        return _strict(only[0] | _without(node, "allOf"), top)
    if "$ref" in node:  # OpenAI allows nothing beside a $ref
        return {"$ref": node["$ref"]}
    node = _rebuilt(node, _strict)
    if node.get("default", ...) is None:
        del node["default"]
    if "oneOf" in node and "anyOf" not in node:
        node = _without(node, "oneOf", "discriminator") | {"anyOf": node["oneOf"]}
    if "properties" in node and (node["properties"] or top or node.get("additionalProperties") is False):
        required = _listed(node.get("required"))
        properties = {name: p if name in required else _nullable(as_dict(p)) for name, p in node["properties"].items()}
        node = {"type": "object"} | node
        node |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return _union(node, _branches(node)) if _is_union(node) else node


def _branches(node: Json) -> list[Json]:
    """The node's alternatives, flat and with one type each: DeepSeek refuses a nested anyOf, or "object" in a list."""
    bare = _without(node, *_NOTES)
    if list(bare) == ["anyOf"]:
        return [flat for b in dicts_in(bare["anyOf"]) for flat in (_branches(b) if _is_union(b) else [b])]
    if not isinstance(bare.get("type"), list):
        return [bare]
    if "enum" in bare:
        bare["enum"] = [value for value in _listed(bare["enum"]) if value is not None]
    kinds = [kind for kind in bare["type"] if kind != "null" or _allows_null(node, {})]
    return [{"type": "null"} if kind == "null" else bare | {"type": kind} for kind in kinds]


def _is_union(node: Json) -> bool:
    return "anyOf" in node or isinstance(node.get("type"), list)


def _union(node: Json, branches: list[Json]) -> Json:
    notes = {key: node[key] for key in _NOTES if key in node}
    return (branches[0] if len(branches) == 1 else {"anyOf": branches} if branches else node) | notes


def _nullable(node: Json) -> Json:
    branches = _branches(node)
    return node if any(b.get("type") == "null" for b in branches) else _union(node, [*branches, {"type": "null"}])


def strict_fault(schema: Json) -> str | None:
    """Why OpenAI's or DeepSeek's strict mode would refuse the schema even after `strict_schema`, or None."""
    strict = strict_schema(schema)
    if strict.get("type") != "object" or "anyOf" in strict:
        return "the top level must be one object, not a choice of schemas"
    properties = enum_values = 0
    for path, node in walk(strict):
        if fault := _strict_node_fault(node, len(path)):
            return f"{'.'.join(path) or 'the top level'} {fault}"
        properties += len(as_dict(node.get("properties")))
        enum_values += len(_listed(node.get("enum")))
    if properties > _STRICT_PROPERTIES or enum_values > _STRICT_ENUM_VALUES:
        return f"it has more than {_STRICT_PROPERTIES} properties or {_STRICT_ENUM_VALUES} enum values"
    return None


def _strict_node_fault(node: Json, depth: int) -> str | None:
    kind = node.get("type")
    if refused := _REFUSED.intersection(node):
        return f"uses {min(refused)}"
    if refused := _REFUSED_BY_DEEPSEEK.intersection(node):
        return f"uses {min(refused)} (DeepSeek)"
    if kind == "string" and "format" in node and node["format"] not in _DEEPSEEK_FORMATS:
        return f"uses the format {node['format']} (DeepSeek)"
    if kind is None and "anyOf" not in node and "$ref" not in node:
        return "has no type"
    if kind == "object" and node.get("additionalProperties") is not False:
        return "is an object with free keys; list its properties"
    if kind == "array" and not isinstance(node.get("items"), dict):
        return "is an array that gives no schema for its items"
    if not str(node.get("$ref", "#")).startswith("#"):
        return "refers to a schema elsewhere"
    return f"is nested more than {_STRICT_DEPTH} levels deep" if depth > _STRICT_DEPTH else None


def _shapes(nodes: list[Any], root: Json) -> list[Json]:
    """The nodes and every schema that they may stand for, through references and unions."""
    found: dict[int, Json] = {}
    waiting = dicts_in(nodes)
    while waiting:
        if id(node := waiting.pop()) not in found:
            found[id(node)] = node
            waiting += dicts_in([_target(node, root), *(b for key in _UNIONS for b in _listed(node.get(key)))])
    return list(found.values())


def _allows_null(node: Json, root: Json) -> bool:
    def fits(shape: Json) -> bool:
        return (
            "null" in _listed(shape.get("type", "null"))
            and None in _listed(shape.get("enum", [None]))
            and shape.get("const") is None
        )

    ends = (shape for shape in _shapes([node], root) if shape.keys().isdisjoint(("$ref", *_UNIONS)))
    return fits(node) and any(map(fits, ends))


def drop_unset(schema: Json, arguments: Json) -> Json:
    """The arguments without the nulls that mean "left out": those of optional properties that cannot be null."""

    def clean(nodes: list[Any], value: Any) -> Any:
        if not isinstance(value, dict | list) or not (shapes := _shapes(nodes, schema)):
            return value
        if isinstance(value, list):
            return [clean([shape.get("items") for shape in shapes], item) for item in value]
        # Strict mode writes every key of the alternative that it chose.
        shapes = [shape for shape in shapes if as_dict(shape.get("properties")).keys() == value.keys()] or shapes
        kept = {}
        for key, item in value.items():
            owners = [shape for shape in shapes if key in as_dict(shape.get("properties"))]
            declared = [shape["properties"][key] for shape in owners]
            optional = any(key not in _listed(shape.get("required")) for shape in owners)
            if item is not None or not optional or any(_allows_null(as_dict(d), schema) for d in declared):
                kept[key] = clean(declared or [shape.get("additionalProperties") for shape in shapes], item)
        return kept

    return as_dict(clean([schema], arguments))
