"""What a suite's TOML may hold, and how its tables become variants. It has no place for a vendor's URL or key."""

from copy import deepcopy
from datetime import date, time
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter

from ...base.catalogue import Phrase, Words, phrase
from ...base.errors import InputError
from ...base.files import validated
from ...base.jsontext import Json, as_dict, dumps, loads
from ...tools.definitions import read_definitions
from ...tools.tool import Tool
from ...tools.toolbox import ToolEdit
from ..config.config_file import with_settings
from ..conversation.settings import WHO_ANSWERS, Scope, SettingValues, names_in
from .suite import MOST_REPEATS, Variant


def as_json(value: Any) -> Any:
    """TOML has no null, so a schema, a history or arguments may be given as JSON text. JSON has no dates."""
    return loads(value if isinstance(value, str) else dumps(_dates_as_text(value)))


def _dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _dates_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_dates_as_text(item) for item in value]
    return value.isoformat() if isinstance(value, date | time) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Object = Annotated[Json, BeforeValidator(as_json)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Several = Annotated[list[str | Json], BeforeValidator(_listed)]


class FileTable(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _SettingsTable(FileTable):
    @property
    def settings(self) -> SettingValues:
        return self.model_dump(include=set(names_in(Scope.SUITE)), exclude_none=True)


if TYPE_CHECKING:
    _Settings = _SettingsTable
else:
    _Settings = with_settings(_SettingsTable, Scope.SUITE)


class SuiteFile(_Settings):
    tools: Several | None = None
    mcp: Names = Field(default_factory=list)
    builtin: Names = Field(default_factory=list)
    builtin_lang: Literal["en", "zh"] | None = None
    tools_off: Names = Field(default_factory=list)
    root: str = "."
    repeats: Annotated[int, Field(ge=1, le=MOST_REPEATS)] = 1
    variants: list[Json] = Field(default_factory=list)
    cases: list[Json] = Field(default_factory=list)
    cases_csv: Names = Field(default_factory=list)


class _Edit(FileTable):
    name: str | None = None
    description: str | None = None
    parameters: Object | None = None
    parameter_descriptions: dict[str, str] = Field(default_factory=dict)
    enabled: bool | None = None


class _Variant(_Settings):
    name: Annotated[str, Field(min_length=1)]
    tools: dict[str, _Edit] = Field(default_factory=dict)


_SUITE, _VARIANT = TypeAdapter(SuiteFile), TypeAdapter(_Variant)


def read_suite_file(data: Json, place: object) -> SuiteFile:
    if isinstance(data.get("cases"), str):
        raise InputError("suite.cases-from-file", place=place, name=data["cases"])
    return validated(_SUITE, data, place)


def read_inline_tools(tables: list[Json], place: str) -> list[Tool]:
    try:
        entries = [as_json(t) | ({"parameters": as_json(t["parameters"])} if "parameters" in t else {}) for t in tables]
    except ValueError as error:
        raise InputError("suite.bad-parameters", place=place, why=error) from None
    for entry in entries:
        # TOML puts a key that follows [[tools]] into that table, where it would be passed over.
        if stray := entry.keys() & SuiteFile.model_fields.keys() - {"strict"}:
            raise InputError("suite.inside-tool", place=place, name=min(stray))
    return read_definitions(entries, place)


def over(lower: SettingValues, upper: SettingValues) -> SettingValues:
    """One layer of settings over another. A model and a protocol belong to their vendor."""
    moved = "vendor" in upper and upper["vendor"] != lower.get("vendor")
    return {name: value for name, value in lower.items() if not (moved and name in WHO_ANSWERS)} | upper


def read_variant(table: Json, place: Phrase, shared: SettingValues, tools: dict[str, Tool]) -> Variant:
    variant, edits = validated(_VARIANT, table, place), {}
    for name, edit in variant.tools.items():
        tool = tool_named(name, tools, place)
        changes = edit.model_dump(exclude={"parameter_descriptions"}, exclude_none=True)
        if edit.parameter_descriptions:
            changes["parameters"] = deepcopy(changes.get("parameters", tool.parameters))
        for parameter, description in edit.parameter_descriptions.items():
            schema = as_dict(changes["parameters"].get("properties")).get(parameter)
            if not isinstance(schema, dict):
                raise InputError("suite.no-parameter", place=place, tool=tool.name, name=parameter)
            schema["description"] = description
        read_definitions([tool.definition | changes], str(place))
        edits[tool.name] = cast(ToolEdit, changes)
    return Variant(variant.name, over(shared, variant.settings), edits)


def tool_named(name: str, tools: dict[str, Tool], place: Phrase, advice: Words = "") -> Tool:
    alike = [tools[name]] if name in tools else [t for key, t in tools.items() if key.lower() == name.strip().lower()]
    if len(alike) != 1:
        if nearest := get_close_matches(name, tools, 1):
            advice = phrase("suite.renamed", name=nearest[0], advice=advice)
        raise InputError("suite.no-tool", place=place, name=name, tools=list(tools), advice=advice)
    return alike[0]
