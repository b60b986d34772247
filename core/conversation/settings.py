"""The toggles of one chat. They are recorded with it, so they name a vendor but never a URL or a key.

This is the only list of them. The flags, `config.toml`, suites and recordings all take theirs from here.
"""

from dataclasses import MISSING, dataclass, field, fields
from enum import Flag, auto
from typing import Any, NamedTuple

from ...base.catalogue import LANGUAGES, phrase
from ...base.errors import InputError
from ...base.jsontext import Json
from ..protocols import CHAT, PROTOCOLS


class Scope(Flag):
    CHAT = auto()
    """Only the chat's commands and flags set it."""
    CONFIG = auto()
    """`config.toml` may set it."""
    SUITE = auto()
    """A suite may set it."""
    REQUEST = auto()
    """It can change what is sent."""


EVERYWHERE = Scope.CONFIG | Scope.SUITE | Scope.REQUEST


class Rule(NamedTuple):
    scope: Scope = Scope.CHAT
    choices: tuple[str, ...] = ()
    least: int | None = None
    safe: bool | None = None
    """For a safety setting, the value under which less can happen. Only the user leaves it."""


def _setting(default: object, rule: Rule) -> Any:
    return field(default=default, metadata={"rule": rule})


def system_prompt(lang: str) -> str:
    return phrase("builtin.system-prompt").text(lang)


@dataclass(frozen=True)
class Settings:
    vendor: str = _setting(MISSING, Rule(EVERYWHERE))
    model: str = _setting("", Rule(EVERYWHERE))
    protocol: str = _setting(CHAT.name, Rule(EVERYWHERE, choices=tuple(PROTOCOLS)))
    tool_choice: str = _setting("auto", Rule(EVERYWHERE))
    parallel: bool = _setting(True, Rule(EVERYWHERE))
    thinking: bool | None = _setting(None, Rule(EVERYWHERE))
    """None leaves it to the vendor."""
    strict: bool = _setting(False, Rule(EVERYWHERE))
    temperature: float | None = _setting(None, Rule(EVERYWHERE, least=0))
    max_tokens: int | None = _setting(None, Rule(EVERYWHERE, least=1))
    """For either, None leaves it to the extra body, or else to the vendor."""
    system: str = _setting(system_prompt("en"), Rule(EVERYWHERE))
    max_rounds: int = _setting(8, Rule(Scope.CONFIG, least=1))
    lang: str = _setting("en", Rule(Scope.CONFIG, choices=LANGUAGES))
    offline: bool = _setting(False, Rule(safe=True))
    run_tools: bool = _setting(True, Rule(safe=False))
    """Off for extraction: stop at the calls and only read their arguments."""
    step: bool = _setting(False, Rule(safe=True))
    adapt: bool = _setting(True, Rule(Scope.REQUEST))
    """Whether to work around a vendor's known conflicts. Off shows its real error."""
    extra_body: Json = field(default_factory=dict, metadata={"rule": Rule(Scope.REQUEST)})
    """More fields for the request, such as top_p."""


RULES: dict[str, Rule] = {setting.name: setting.metadata["rule"] for setting in fields(Settings)}
WHO_ANSWERS = ("vendor", "model", "protocol")
"""A model and a protocol belong to their vendor, so these move together."""

SettingValues = dict[str, Any]
"""Some of the settings, by name: those that flags, a file or a recording give."""


def names_in(scope: Scope) -> list[str]:
    return [name for name, rule in RULES.items() if scope in rule.scope]


def check_settings(settings: Settings) -> None:
    for name, rule in RULES.items():
        value = getattr(settings, name)
        if rule.choices and value not in rule.choices:
            raise InputError("chat.not-a-choice", name=name, value=value, choices=rule.choices)
        if rule.least is not None and value is not None and not rule.least <= value < float("inf"):
            raise InputError("chat.too-small", name=name, least=rule.least)
