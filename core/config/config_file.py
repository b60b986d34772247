"""What `config.toml` may hold. Loaded only when there is one, because pydantic is slow to import."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter

from ...base.files import read_toml, validated
from ...base.jsontext import Json, dumps


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _plain_json(value: Json) -> Json:
    try:
        dumps(value)
    except TypeError:
        raise ValueError("dates and times must be quoted") from None
    return value


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of the variable that holds the key, such as MY_API_KEY")
    return name


ProtocolName = Annotated[Literal["chat", "responses", "anthropic"], BeforeValidator(_lower)]
Body = Annotated[Json, AfterValidator(_plain_json)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class VendorTable(_Table):
    url: str | None = None
    like: Annotated[str, BeforeValidator(_lower)] | None = None
    title: str | None = None
    key_variable: Annotated[str, AfterValidator(_variable)] | None = None
    model: str | None = None
    protocols: Annotated[list[ProtocolName], Field(min_length=1)] | None = None
    thinks: bool | None = None
    think_on: Body | None = None
    think_off: Body | None = None
    extra_body: Body | None = None


class ConfigFile(_Table):
    vendor: str | None = None
    model: str | None = None
    protocol: ProtocolName | None = None
    tool_choice: str | None = None
    parallel: bool | None = None
    thinking: bool | None = None
    strict: bool | None = None
    system: str | None = None
    max_rounds: Annotated[int, Field(ge=1)] | None = None
    lang: Annotated[Literal["en", "zh"], BeforeValidator(_lower)] | None = None
    theme: str | None = None
    vendors: dict[str, VendorTable] = {}


def read_config(path: Path) -> Json:
    return validated(TypeAdapter(ConfigFile), read_toml(path), path).model_dump(exclude_none=True)
