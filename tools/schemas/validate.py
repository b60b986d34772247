"""Checking arguments against a schema, and checking a schema."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from ...base.jsontext import Json
from .structure import ref_target, walk

if TYPE_CHECKING:
    from jsonschema import FormatChecker
    from jsonschema.exceptions import SchemaError, ValidationError

    from .patterns import Allowance


class UnusableSchema(Exception):
    """jsonschema could not apply it."""


@cache
def _limit_patterns() -> None:
    """jsonschema has no hook for this. It calls `re.search` for four keywords, from these three modules."""
    from jsonschema import _keywords, _legacy_keywords, _utils

    from . import patterns

    for module in (_keywords, _legacy_keywords, _utils):
        vars(module)["re"] = patterns


def first_violation(schema: Json, value: Any, allowance: "Allowance | None" = None) -> str | None:
    """Why `value` does not fit `schema`, in one short line, or None if it fits. Raises UnusableSchema."""
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    from .patterns import Allowance, sharing

    _limit_patterns()
    try:
        # An empty registry keeps jsonschema from fetching a remote $ref.
        validator = validators.validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
        with sharing(allowance or Allowance()):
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


@cache
def _pattern_checker() -> "FormatChecker":
    from jsonschema import FormatChecker

    from .patterns import compiled

    checker = FormatChecker(())
    checker.checks("regex", raises=ValueError)(lambda text: not isinstance(text, str) or bool(compiled(text)))
    return checker


def schema_fault(schema: object) -> SchemaFault | None:
    """Why `schema` is not a valid JSON Schema, or None if it is one."""
    from jsonschema import Draft202012Validator, exceptions, validators

    if not isinstance(schema, dict):
        return SchemaFault("a schema must be a JSON object")
    if not isinstance(schema.get("$schema", ""), str):
        return SchemaFault("$schema: must be a URL")
    try:
        dialect: Any = validators.validator_for(schema, default=Draft202012Validator)
        dialect.check_schema(schema, format_checker=_pattern_checker())
    except exceptions.SchemaError as error:
        best = exceptions.best_match(error.context) or error
        return SchemaFault(_one_line(best), in_pattern=best.validator_value == "regex")
    except (RecursionError, OverflowError, ValueError):
        return SchemaFault("it is too deep or too odd to check")
    for path, node in walk(schema):
        if str(node.get("$ref")).startswith("#/") and ref_target(node, schema) is None:
            return SchemaFault(f"{'.'.join(path) or 'top level'}: $ref {node['$ref']} points to nothing")
    return None
