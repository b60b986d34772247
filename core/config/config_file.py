"""What `config.toml` may hold. Loaded only when there is one, because pydantic is slow to import."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, create_model

from ...base.catalogue import tr
from ...base.files import read_toml, validated
from ...base.jsontext import Json, dumps
from ..conversation.settings import RULES, Scope, Settings, names_in
from ..protocols import PROTOCOLS


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _plain_json(value: Json) -> Json:
    try:
        dumps(value)
    except TypeError:
        raise ValueError(tr("vendor.quote-dates")) from None
    return value


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError(tr("vendor.give-variable"))
    return name


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError(tr("vendor.header-name"))
    if name.lower() in ("host", "content-length", "transfer-encoding"):
        raise ValueError(tr("vendor.header-ours"))
    return name


def _one_of(choices: tuple[str, ...]) -> Any:
    return Annotated[Literal[choices], BeforeValidator(_lower)]


def _protocol(name: str) -> str:
    if name not in PROTOCOLS:
        raise ValueError(tr("vendor.give-protocol", names=list(PROTOCOLS)))
    return name


M = TypeVar("M", bound=BaseModel)
ProtocolName = Annotated[str, BeforeValidator(_lower), AfterValidator(_protocol)]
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
    headers: dict[Annotated[str, AfterValidator(_header_name)], str] | None = None


class _Others(_Table):
    theme: str | None = None
    vendors: dict[str, VendorTable] = {}


def with_settings(base: type[M], scope: Scope) -> type[M]:
    """A model of a TOML table that may also hold each setting of `scope`."""
    settings: dict[str, Any] = {}
    for name in names_in(scope):
        rule = RULES[name]
        kind = _one_of(rule.choices) if rule.choices else Settings.__annotations__[name]
        if rule.least is not None:
            kind = Annotated[kind, Field(ge=rule.least, allow_inf_nan=False)]
        settings[name] = (kind | None, None)
    return create_model(base.__name__, __base__=base, **settings)


def read_config(path: Path) -> Json:
    return validated(TypeAdapter(with_settings(_Others, Scope.CONFIG)), read_toml(path), path).model_dump(
        exclude_none=True
    )
