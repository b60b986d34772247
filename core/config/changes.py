"""What else changes when a setting does. These functions change nothing themselves."""

from dataclasses import replace

from ...tools.toolbox import Toolbox
from ..conversation.settings import Settings, SettingValues, check_settings, system_prompt
from ..protocols.offer import MODES
from ..vendors.switches import toggles_in
from .config import Config


def change_settings(old: Settings, wanted: Settings, config: Config, toolbox: Toolbox) -> Settings:
    """`wanted`, checked. Whatever it leaves as it was follows a new vendor, model or language."""
    check_settings(wanted)
    config.secrets.refuse({name: value for name, value in vars(wanted).items() if value != getattr(old, name)})
    if wanted.tool_choice not in (*MODES, old.tool_choice):
        toolbox.key_of(wanted.tool_choice)
    vendor = config.vendor(wanted.vendor)
    following: SettingValues = {}
    if vendor.name != old.vendor:
        following = {"model": vendor.model, "extra_body": {}}
        following |= toggles_in(vendor.extra_body, vendor.traits(vendor.model).protocols[0])
    if old.system == system_prompt(old.lang):
        following["system"] = system_prompt(wanted.lang)
    untouched = {name: value for name, value in following.items() if getattr(wanted, name) == getattr(old, name)}
    new = replace(wanted, vendor=vendor.name, **untouched)
    usual = vendor.traits(new.model).protocols[0]
    if new.protocol == old.protocol and (new.vendor != old.vendor or usual != vendor.traits(old.model).protocols[0]):
        new = replace(new, protocol=usual)
    return new


def apply_values(settings: Settings, values: SettingValues, config: Config, toolbox: Toolbox) -> Settings:
    """The vendor first and the model next, so that what follows from them never outranks a value that was given."""
    for names in (("vendor",), ("model",), values.keys() - {"vendor", "model"}):
        wanted = replace(settings, **{name: values[name] for name in names if name in values})
        settings = change_settings(settings, wanted, config, toolbox)
    return settings
