"""What to try when a vendor refuses the key or the model. Each vendor says so in its own way."""

import re
from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from urllib.parse import urlsplit

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import as_str, dicts_in
from ..protocols.reply import Reply
from .request import Request
from .vendor import Vendor, twins

MOST_LISTED = 30
_BAD_KEY = re.compile("API key not valid|valid API key|API key expired", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"\bmodel\b.{0,120}(not (be )?found|not exist|no longer|deprecated|decommissioned|retired)"
    r"|(invalid|unknown|no such|not a valid|not found the|supported API) model|模型不存在",
    re.IGNORECASE,
)


def refuses_key(reply: Reply) -> bool:
    if reply.status == 400:  # Gemini's status for a bad key
        reasons = [detail.get("reason") for detail in dicts_in(reply.error_details.get("details"))]
        return "API_KEY_INVALID" in reasons or bool(_BAD_KEY.search(as_str(reply.error)))
    return reply.status == 401


def refuses_model(reply: Reply) -> bool:
    words = as_str(reply.error)
    if reply.error_details.get("code") == "model_not_found" or (reply.status == 404 and "model" in words.lower()):
        return True
    return reply.status in (400, 403, 404, 410, 422) and bool(_UNKNOWN_MODEL.search(words))


def wrong_path(request: Request, reply: Reply) -> Phrase | None:
    """A server says little of a path that it does not have. OpenRouter's 404 for a model without tools is no such."""
    if reply.status not in (404, 405) or refuses_model(reply) or "tool" in as_str(reply.error).lower():
        return None
    return phrase("vendor.wrong-path", path=urlsplit(request.url).path, protocol=request.protocol.title)


async def advise(vendor: Vendor, model: str, reply: Reply, models: Callable[[], Awaitable[list[str]]]) -> Phrase | None:
    """`models` asks the vendor for its list. The key is never tried at another address: that is the user's choice."""
    if refuses_key(reply):
        if others := [twin for twin in twins(vendor) if twin.hosted]:
            return phrase("vendor.other-region", vendor=vendor.title_words, others=name_twins(others))
        return phrase("vendor.key-refused", vendor=vendor.title_words)
    if not refuses_model(reply):
        return None
    try:
        listed = await models()
    except InputError:
        return None  # the refusal itself is already on show
    if not listed or model in listed:
        return None
    nearest = get_close_matches(model, listed, MOST_LISTED, cutoff=0)
    return phrase("vendor.models", vendor=vendor.title_words, model=model, count=len(listed), names=nearest)


def name_twins(others: list[Vendor]) -> list[str]:
    return [f"{twin.name} ({urlsplit(twin.url).netloc})" for twin in others]
