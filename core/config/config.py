"""Where settings come from: flags, then the environment, `.env` in this folder, `config.toml`, and defaults."""

import io
import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from ...base.errors import InputError
from ...base.files import read_text
from ...base.jsontext import Json, as_dict, as_str, parse_object
from ...base.redaction import Secrets
from ..conversation.settings import WHO_ANSWERS, Scope, Settings, SettingValues, names_in, system_prompt
from ..protocols import PROTOCOLS
from ..vendors.request import toggles_in
from ..vendors.vendor import CUSTOM, LOCAL, PRACTICE, Vendor, define, is_loopback, shipped
from .home import Home

WEATHER_URLS = ("OPEN_METEO_GEOCODING_URL", "OPEN_METEO_FORECAST_URL")
HOW_TO_CONNECT = (
    "Set a key such as DEEPSEEK_API_KEY, or LLM_BASE_URL, LLM_API_KEY and LLM_MODEL, in the environment or in .env"
)


class Config:
    """The vendors that can be used, each with its own key, and the defaults for a chat."""

    def __init__(self) -> None:
        self.home = Home()
        self.file: Json = {}
        if self.home.config.exists():
            from .config_file import read_config

            self.file = read_config(self.home.config)
        self._dotenv = _read_dotenv(Path(".env"))
        self.secrets = Secrets()
        self.weather_urls = {
            name: self._url_with_secrets(url) for name in WEATHER_URLS if (url := self._variable(name))
        }
        self.vendors = dict(shipped())
        for name, table in self.file.get("vendors", {}).items():
            self.vendors[name.lower()] = self._own_vendor(name.lower(), table)
        saved = self.home.saved_keys()
        for name, vendor in self.vendors.items():
            variable = next((variable for variable in vendor.keys if self._variable(variable)), "")
            self.set_key(name, self._key(variable) if variable else saved.get(vendor.url, ""), variable)
        self.secrets.add(self._variable("LLM_API_KEY"))
        if self._variable("LLM_BASE_URL"):
            self._add_custom(saved)

    def vendor(self, name: str) -> Vendor:
        wanted = re.sub(r"[.\s]", "", name.lower())
        if found := self.vendors.get(name.lower()) or self.vendors.get(wanted):
            return found
        if wanted == CUSTOM:
            raise InputError("The custom vendor needs LLM_BASE_URL. Set it in the environment or in .env.")
        raise InputError(f"There is no vendor named {name}. Choose one of: {', '.join(self.vendors)}.")

    def ready_vendor(self, name: str) -> Vendor:
        vendor = self.vendor(name)
        if not vendor.ready:
            raise InputError(f"{vendor.title} needs a key. Set {vendor.keys[0]} in the environment or in .env.")
        return vendor

    def set_key(self, name: str, key: str, source: str = "") -> None:
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(f"{source or 'The key'} holds a space or a character that no key has. Copy the key again.")
        self.secrets.add(key)
        self.vendors[name] = replace(self.vendors[name], key=key)

    def settings(self, flags: SettingValues, fall_back: bool = False) -> Settings:
        """A chat's first settings. In `flags`, None means not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        name = given.get("vendor") or (PRACTICE if given.get("offline") else self._starting_vendor())
        if not name and not fall_back:
            raise InputError(f"No vendor is set up. {HOW_TO_CONNECT}; or try --offline, which needs neither.")
        vendor = self.vendor(name or PRACTICE)
        chosen = {name: self.file[name] for name in names_in(Scope.CONFIG) if name in self.file}
        if vendor is not self.vendor(self.file.get("vendor", vendor.name)) or vendor.name == PRACTICE:
            chosen = {k: v for k, v in chosen.items() if k not in WHO_ANSWERS}  # those were another vendor's
        if vendor.name == CUSTOM and self._variable("LLM_MODEL"):
            chosen.pop("model", None)
        last = as_dict(self.home.recall().get("last"))
        if "vendor" not in given and vendor.name != CUSTOM and last.get("vendor") == vendor.name:
            chosen = {"model": as_str(last.get("model")) or vendor.model} | chosen
        chosen |= toggles_in(vendor.extra_body, vendor.traits(vendor.model).protocols[0]) | given
        chosen |= {"vendor": vendor.name}
        model, lang = chosen.setdefault("model", vendor.model), chosen.setdefault("lang", _locale())
        defaults: SettingValues = {"protocol": vendor.traits(model).protocols[0], "system": system_prompt(lang)}
        return Settings(**defaults | chosen)

    def _starting_vendor(self) -> str | None:
        if CUSTOM in self.vendors:
            return CUSTOM
        if named := self.file.get("vendor"):
            return str(named)
        last = self.vendors.get(as_str(as_dict(self.home.recall().get("last")).get("vendor")))
        if last and last.ready:
            return last.name
        return next((vendor.name for vendor in self.vendors.values() if vendor.key), None)

    def _variable(self, name: str) -> str:
        return os.environ.get(name, "").strip() or self._dotenv.get(name, "")

    def _key(self, name: str, trusted: bool = True) -> str:
        """A key variable. `.env` may say `${OTHER}`; an untrusted address gets only what that file spells out."""
        look_up = self._variable if trusted else lambda variable: self._dotenv.get(variable, "")
        reference = re.fullmatch(r"\$\{(\w+)\}", value := look_up(name))
        return look_up(reference[1]) if reference else value

    def _own_vendor(self, name: str, table: Json) -> Vendor:
        if name in (PRACTICE, CUSTOM):
            raise InputError(f"{self.home.config}: the vendor name {name} is taken. Choose another.")
        like = self.vendor(table["like"]) if "like" in table else self.vendors.get(name)
        if "url" in table:
            table = table | {"url": self._base_url(table["url"], f"{self.home.config}: vendors.{name}.url")}
        elif like is None:
            raise InputError(f"{self.home.config}: vendors.{name} needs a url, or `like` naming another vendor.")
        if "key_variable" in table:
            table = table | {"keys": [table["key_variable"]]}
        elif like and like.name != name and table.get("url", like.url) != like.url:
            table = table | {"keys": []}  # behaving like a vendor earns no right to its key
        return define(name, table, like)

    def _add_custom(self, saved: dict[str, str]) -> None:
        url = self._base_url(self._variable("LLM_BASE_URL"), "LLM_BASE_URL")
        candidates = (vendor for vendor in self.vendors.values() if vendor.name not in (PRACTICE, LOCAL))
        like = next((vendor for vendor in candidates if _address(vendor.url) == _address(url)), None)
        trusted = bool(like or is_loopback(url) or os.environ.get("LLM_BASE_URL", "").strip())
        extra = parse_object(self._variable("LLM_EXTRA_BODY") or "{}")
        if extra is None:
            raise InputError('LLM_EXTRA_BODY must be one JSON object, such as {"temperature": 0}. Check its quotes.')
        table: Json = {"title": like.title if like else urlsplit(url).netloc, "url": url, "extra_body": extra}
        table["keys"] = ["LLM_API_KEY"] if like and like.keys else []
        table |= {"model": model} if (model := self._variable("LLM_MODEL")) else {}
        self.vendors = {CUSTOM: define(CUSTOM, table, like)} | self.vendors
        self.set_key(
            CUSTOM, self._key("LLM_API_KEY", trusted) or (like.key if like else saved.get(url, "")), "LLM_API_KEY"
        )

    def _base_url(self, url: str, source: str) -> str:
        try:
            parts = urlsplit(url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        except ValueError:
            sound = False
        if not sound or " " in url:
            raise InputError(
                f"{source} is not a URL. Write it like https://api.deepseek.com or http://localhost:11434/v1."
            )
        if "@" in parts.netloc:
            raise InputError(f"{source} holds a user name or password. Take it out, and set the key in its variable.")
        path = parts.path.rstrip("/")
        for protocol in PROTOCOLS.values():
            path = path.removesuffix(protocol.path)  # people paste the whole endpoint
        return self._url_with_secrets(parts._replace(path=path, fragment="").geturl())

    def _url_with_secrets(self, url: str) -> str:
        for name, value in parse_qsl(url.partition("?")[2]):
            if re.search("key|token|secret|sig", name, re.IGNORECASE):
                self.secrets.add(value)
        return url


def _address(url: str) -> tuple[object, ...]:
    parts = urlsplit(url)
    host = "localhost" if is_loopback(url) else parts.hostname
    return parts.scheme, host, parts.port, parts.path.removesuffix("/v1").removesuffix("/beta")


def _read_dotenv(path: Path) -> dict[str, str]:
    """The file may be someone else's, so nothing in it is expanded or exported."""
    if not path.is_file():
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for binding in parse_stream(io.StringIO(read_text(path), newline=None)):
        if (binding.error or binding.value is None) and (
            ours := re.match(r"\s*(?:\w+\s+|\$env:)?(LLM_[A-Z_]+|[A-Z]+_API_KEY)\b", binding.original.string)
        ):
            raise InputError(f"{path}: the line that sets {ours[1]} cannot be read. Write it as {ours[1]}=value.")
        if binding.key and binding.value:
            values[binding.key.upper()] = binding.value.strip()
    return values


def _locale() -> str:
    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    return "zh" if name.lower().startswith("zh") else "en"
