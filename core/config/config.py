"""Where settings come from: flags, then the environment, `.env` in this folder, `config.toml`, and defaults."""

from ...base.errors import InputError
from ...base.jsontext import Json, as_dict, as_str
from ...base.redaction import Secrets, secrets_in_query
from ..conversation.settings import WHO_ANSWERS, Scope, Settings, SettingValues, names_in, system_prompt
from ..vendors.switches import toggles_in
from ..vendors.vendor import CUSTOM, PRACTICE, Vendor
from .directory import Directory
from .home import Home
from .language import remembered_language
from .variables import Variables

WEATHER_URLS = ("OPEN_METEO_GEOCODING_URL", "OPEN_METEO_FORECAST_URL")


class Config:
    """The vendors that can be used, each with its own key, and the defaults for a chat."""

    def __init__(self) -> None:
        self.home = Home()
        self.file: Json = {}
        if self.home.config.exists():
            from .config_file import read_config

            self.file = read_config(self.home.config)
        self._variables = variables = Variables()
        self.weather_urls = {name: url for name in WEATHER_URLS if (url := variables.get(name))}
        self.secrets = Secrets(secret for url in self.weather_urls.values() for secret in secrets_in_query(url))
        self._directory = Directory(self.file.get("vendors", {}), variables, self.home, self.secrets)
        self.vendors = self._directory.vendors

    def vendor(self, name: str) -> Vendor:
        return self._directory.find(name)

    def ready_vendor(self, name: str) -> Vendor:
        vendor = self.vendor(name)
        if vendor.fault:
            raise InputError("config.unusable", why=vendor.fault)
        if not vendor.ready:
            raise InputError("config.needs-key", vendor=vendor.label, variable=vendor.keys[0])
        return vendor

    def set_key(self, name: str, key: str) -> None:
        self._directory.set_key(name, key)

    def settings(self, flags: SettingValues, fall_back: bool = False) -> Settings:
        """A chat's first settings. In `flags`, None means not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        name = given.get("vendor") or (PRACTICE if given.get("offline") else self._starting_vendor())
        if not name and not fall_back:
            raise InputError("config.no-vendor")
        vendor = self.vendor(name or PRACTICE)
        chosen = {name: self.file[name] for name in names_in(Scope.CONFIG) if name in self.file}
        if vendor is not self.vendor(self.file.get("vendor", vendor.name)) or vendor.name == PRACTICE:
            chosen = {k: v for k, v in chosen.items() if k not in WHO_ANSWERS}  # those were another vendor's
        if vendor.name == CUSTOM and self._variables.get("LLM_MODEL"):
            chosen.pop("model", None)
        last = as_dict(self.home.recall().get("last"))
        if "vendor" not in given and vendor.name != CUSTOM and last.get("vendor") == vendor.name:
            chosen = {"model": as_str(last.get("model")) or vendor.model} | chosen
        chosen |= toggles_in(vendor.extra_body, vendor.traits(vendor.model).protocols[0]) | given
        chosen |= {"vendor": vendor.name}
        model = chosen.setdefault("model", vendor.model)
        lang = chosen["lang"] = chosen.get("lang") or remembered_language(self.home)
        defaults: SettingValues = {"protocol": vendor.traits(model).protocols[0], "system": system_prompt(lang)}
        return Settings(**defaults | chosen)

    def _starting_vendor(self) -> str | None:
        if CUSTOM in self.vendors:
            return CUSTOM
        if named := self.file.get("vendor"):
            return str(named)
        last = self.vendors.get(as_str(as_dict(self.home.recall().get("last")).get("vendor")))
        if last and (last.ready or last.fault):
            return last.name
        # A key that cannot be used counts too: the user should hear of it, and not be answered by someone else.
        with_key = [vendor for vendor in self.vendors.values() if vendor.key or vendor.name in self._directory.withheld]
        # Twins read each other's variables, and each lists its own first: ZAI_API_KEY means the international one.
        with_key.sort(key=lambda vendor: len(vendor.keys) > 1 and not self._variables.get(vendor.keys[0]))
        return with_key[0].name if with_key else None
