"""JSON Schema: checking arguments against one, checking one, and making one strict."""

from .jsontext import Json


def violation(schema: Json, value: object) -> str | None:
    """Why `value` does not fit `schema`, in one short line, or None if it fits."""
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    try:
        # An empty registry keeps jsonschema from fetching a remote $ref.
        validator = validators.validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
        error = exceptions.best_match(validator.iter_errors(value))
    except Exception as fault:  # jsonschema raises whatever a broken schema leads it into
        return f"the schema itself cannot be applied ({str(fault).splitlines()[0][:200] if str(fault) else 'invalid'})"
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path))
    message = error.message if len(error.message) < 300 else f"{error.message[:100]}…{error.message[-180:]}"
    return f"{place}: {message}" if place else message
