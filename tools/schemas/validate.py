"""Checking arguments against a schema, and checking a schema."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...base.jsontext import Json
from .structure import ref_target, walk

if TYPE_CHECKING:
    from jsonschema.exceptions import SchemaError, ValidationError


class UnusableSchema(Exception):
    """jsonschema could not apply it."""


def first_violation(schema: Json, value: Any) -> str | None:
    """Why `value` does not fit `schema`, in one short line, or None if it fits. Raises UnusableSchema."""
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    try:
        # An empty registry keeps jsonschema from fetching a remote $ref.
        validator = validators.validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
        error = exceptions.best_match(validator.iter_errors(value))
    except Exception as fault:  # jsonschema raises whatever a broken schema leads it into
        raise UnusableSchema(str(fault).splitlines()[0][:200] if str(fault) else "invalid") from None
    return None if error is None else _one_line(error)


def violation(schema: Json, value: Any) -> str | None:
    """Like `first_violation`, but nothing fits a schema that cannot be applied."""
    try:
        return first_violation(schema, value)
    except UnusableSchema as fault:
        return f"the schema itself cannot be applied ({fault})"


def _one_line(error: "SchemaError | ValidationError") -> str:
    place = ".".join(map(str, error.absolute_path))
    message = error.message if len(error.message) < 300 else f"{error.message[:100]}…{error.message[-180:]}"
    return f"{place}: {message}" if place else message


@dataclass(frozen=True)
class SchemaFault:
    why: str
    in_pattern: bool = False

    def __str__(self) -> str:
        return self.why


def schema_fault(schema: object) -> SchemaFault | None:
    """Why `schema` is not a valid JSON Schema, or None if it is one."""
    from jsonschema import Draft202012Validator, exceptions, validators

    if not isinstance(schema, dict):
        return SchemaFault("a schema must be a JSON object")
    if not isinstance(schema.get("$schema", ""), str):
        return SchemaFault("$schema: must be a URL")
    try:
        validators.validator_for(schema, default=Draft202012Validator).check_schema(schema)
    except exceptions.SchemaError as error:
        best = exceptions.best_match(error.context) or error
        return SchemaFault(_one_line(best), in_pattern=best.validator_value == "regex")
    except (RecursionError, OverflowError, ValueError):
        return SchemaFault("it is too deep or too odd to check")
    for path, node in walk(schema):
        if str(node.get("$ref")).startswith("#/") and ref_target(node, schema) is None:
            return SchemaFault(f"{'.'.join(path) or 'top level'}: $ref {node['$ref']} points to nothing")
    return None
