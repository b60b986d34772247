"""From a Python function to a tool definition: type hints give the schema, and the docstring the descriptions."""

import inspect
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Annotated, Any, get_type_hints

import docstring_parser
from pydantic import ConfigDict, Field, create_model

from ...base.jsontext import Json, as_dict
from ..schemas.structure import inline_refs, walk


def public_functions(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """The functions that the module defines itself, decorated or not, whose names have no leading underscore."""
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_")
        and callable(value)
        and inspect.isfunction(plain := inspect.unwrap(value))
        and plain.__module__ == module.__name__
    }


class Function:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._function = function
        every = inspect.signature(function).parameters.values()
        # Fields get neutral names, because pydantic reserves some that make good parameters: schema, json, copy.
        self._fields = {f"p{n}": p for n, p in enumerate(every) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        written = {field: Any if p.annotation is p.empty else p.annotation for field, p in self._fields.items()}
        scope = inspect.unwrap(function).__globals__
        hints = get_type_hints(SimpleNamespace(__annotations__=written), scope, include_extras=True)
        fields: Json = {
            field: (Annotated[hints[field], Field(alias=p.name)], ... if p.default is p.empty else p.default)
            for field, p in self._fields.items()
        }
        config = ConfigDict(extra="allow" if any(p.kind is p.VAR_KEYWORD for p in every) else "forbid")
        self._model = create_model(name, __config__=config, __module__=function.__module__, **fields)

        doc = docstring_parser.parse("\n".join(map(str.rstrip, (inspect.getdoc(function) or "").splitlines())))
        schema: Json = {"type": "object", "properties": {}} | inline_refs(self._model.model_json_schema())
        for _, node in walk(schema):
            node.pop("title", None)  # it repeats the name, at a cost in tokens
        for parameter in doc.params:
            if parameter.description and (node := schema["properties"].get(parameter.arg_name)) is not None:
                as_dict(node)["description"] = parameter.description
        self.definition = {"name": name, "description": (doc.description or "").strip(), "parameters": schema}

    def __call__(self, arguments: Json) -> Any:
        """Call the function with the types that it asks for: models, enums, dates."""
        values = self._model.model_validate(arguments)
        named = {p.name: vars(values)[field] for field, p in self._fields.items()}
        positional = [named.pop(p.name) for p in self._fields.values() if p.kind is p.POSITIONAL_ONLY]
        return self._function(*positional, **named, **(values.model_extra or {}))
