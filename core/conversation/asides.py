"""The side requests that toolglass makes about an exchange, to learn what the model read and wrote.

Each names its exchange in a header. So a recording holds them as it holds any other side request.
"""

from collections import defaultdict
from collections.abc import Sequence

from ...base.jsontext import Json, as_dict, as_str, parse_object
from .entries import SideRequest
from .patches import text_of
from .records import ExchangeOutcome
from .tree import Conversation

ABOUT = "x-toolglass-prompt"
"""Its value is the exchange's id, which unlike its number stays the same in a replay."""
RENDER_ONLY = "_debug_render_only"


def asides_in(conversation: Conversation) -> dict[str, list[SideRequest]]:
    """By the exchange's id, oldest first."""
    found: dict[str, list[SideRequest]] = defaultdict(list)
    for request in conversation.requests.values():
        if isinstance(request, SideRequest) and ABOUT in request.record.headers:
            found[request.record.headers[ABOUT]].append(request)
    return found


def sent_in(aside: SideRequest) -> Json:
    return parse_object(text_of(aside.content)) or {}


def answer_in(aside: SideRequest) -> Json:
    succeeded = aside.ended and aside.ended.outcome is ExchangeOutcome.OK
    return (parse_object(aside.response) or {}) if succeeded else {}


def rendering(asides: Sequence[SideRequest]) -> tuple[str, Json] | None:
    """The text that the chat template made, and the Chat Completions body that it was made from."""
    for aside in reversed(asides):
        answer = answer_in(aside)
        if text := as_str(answer.get("prompt") or as_dict(answer.get("_debug_info")).get("rendered_template")):
            return text, sent_in(aside)
    return None


def asked_again(asides: Sequence[SideRequest]) -> SideRequest | None:
    """The latest request for the reply's raw tokens."""
    return next((aside for aside in reversed(asides) if sent_in(aside).get("logprobs")), None)
