"""The temperature and the cap on a reply's tokens: reading them from a body, and writing them in a vendor's words."""

from ...base.jsontext import Json
from ..conversation.settings import Settings, SettingValues
from ..protocols import PROTOCOLS
from .refusals import maker_of
from .vendor import Vendor, shipped

CAP_FIELDS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
SAMPLING_FIELDS = {"temperature": ("temperature",), "max_tokens": CAP_FIELDS}
"""By setting: the names that a body may have for it."""


def sampling_in(body: Json) -> SettingValues:
    """Both settings. A value that a setting cannot hold, such as llama.cpp's -1 for no cap, reads as None."""
    temperature = body.get("temperature", "")
    usable = type(temperature) in (int, float) and 0 <= temperature < float("inf")
    caps = [body[name] for name in CAP_FIELDS if type(body.get(name)) is int and body[name] > 0]
    return {"temperature": temperature if usable else None, "max_tokens": caps[0] if caps else None}


def cap_field(vendor: Vendor, model: str, protocol: str) -> str:
    """A server that we know nothing about is taken to pass the request on to the model's maker."""
    speaker = vendor if vendor.kind else shipped().get(maker_of(model) or "", vendor)
    return speaker.traits(model, protocol).token_cap_field or PROTOCOLS[protocol].token_cap_field


def with_sampling(extra: Json, settings: Settings, vendor: Vendor) -> Json:
    """The extra body, with each setting that has a value in the place of what it said."""
    if (temperature := settings.temperature) is not None:
        extra = extra | {"temperature": int(temperature) if temperature % 1 == 0 else temperature}
    if settings.max_tokens is not None:
        extra = {name: value for name, value in extra.items() if name not in CAP_FIELDS}
        extra[cap_field(vendor, settings.model, settings.protocol)] = settings.max_tokens
    return extra
