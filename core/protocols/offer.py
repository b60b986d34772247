"""The tools in a request, and how the model may use them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...base.jsontext import Json, as_dict, as_str, dicts_in

MODES = ("auto", "none", "required")


@dataclass(frozen=True)
class Offer:
    """The tools in a request and how they may be used. None leaves a field out."""

    definitions: Sequence[Json] = ()
    choice: str | None = None
    """One of MODES, or a tool's name."""
    parallel: bool | None = None


def read_openai_offer(body: Json) -> Offer:
    """Chat Completions nests each function under "function" and Responses does not; they agree on the rest."""
    tools = [tool for tool in dicts_in(body.get("tools")) if tool.get("type", "function") == "function"]
    choice, parallel = body.get("tool_choice"), body.get("parallel_tool_calls")
    if isinstance(choice, dict):
        choice = as_dict(choice.get("function", choice)).get("name")
    return Offer(
        [as_dict(tool.get("function", tool)) for tool in tools],
        "required" if choice == "any" else as_str(choice) or None,
        parallel if isinstance(parallel, bool) else None,
    )


def present(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def tool_name(tool: object) -> str:
    """Of an entry of `tools`, in any protocol."""
    return as_str(as_dict(as_dict(tool).get("function", tool)).get("name"))
